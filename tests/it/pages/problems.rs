//! Tests the problems page, the errors on a version's overview, and that their advice works.

use std::fs;

use regex::Regex;

use crate::support::*;

const UPSTREAM: &str =
    "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.invalid'}]\n";
const UNKNOWN_FUNCTION: &str = "{{ toYAML .Values }}\n";

fn page(server: &Server, path: &str) -> String {
    server.get(path).is(200).text()
}

/// Returns the help of the only finding that `/api/v1/problems` lists.
#[track_caller]
fn only_help(server: &Server) -> String {
    let helps = column(&server.json("/api/v1/problems")["findings"], "help");
    assert_eq!(helps.len(), 1, "{helps:?}");
    helps[0].clone()
}

#[track_caller]
fn captured<const N: usize>(pattern: &str, text: &str) -> [String; N] {
    let captures = Regex::new(pattern).unwrap().captures(text);
    let (_, groups) = captures.unwrap_or_else(|| panic!("{text}")).extract::<N>();
    groups.map(str::to_owned)
}

fn set_version(repo: &Repo, folder: &str, version: &str) {
    let path = format!("{folder}/Chart.yaml");
    let manifest = fs::read_to_string(repo.path().join(&path)).unwrap();
    let line = Regex::new("(?m)^version: .*").unwrap();
    repo.write(
        &path,
        &*line.replace(&manifest, format!("version: {version}")),
    );
}

/// Has a cause of each kind, in current and in older versions.
fn registry() -> Repo {
    let repo = Repo::new();
    for version in ["1.0.0", "1.1.0", "1.2.0"] {
        repo.chart_at(&format!("types/app/{version}"), "app", version, UPSTREAM);
    }
    repo.chart("typo", "1.0.0")
        .write("types/typo/1.0.0/templates/a.yaml", UNKNOWN_FUNCTION)
        .chart("typo", "1.1.0")
        .chart("strict", "1.0.0")
        .write(
            "types/strict/1.0.0/values.schema.json",
            r#"{"properties": {"greeting": {"type": "integer"}}}"#,
        )
        .write(
            "types/lib/1.0.0/kcl.mod",
            "[package]\nname = \"lib\"\nversion = \"1.0.0\"\n",
        )
        .write("types/lib/1.0.0/main.k", "import nowhere\n")
        .chart("gone", "1.0.0")
        .write("types/gone/1.0.0/values.yaml", "a: [")
        .commit("Publish");
    repo.remove("types/gone/1.0.0")
        .chart("gone", "1.0.1")
        .commit("Fix");
    repo
}

#[test]
fn findings_are_totalled_and_grouped_with_current_versions_first() {
    let snapshot = Snapshot::new("pages/problems");
    let repo = registry();
    let server = Server::start(&repo);
    for path in ["/problems/", "/problems/?q=app+1.1.0", "/problems/settled/"] {
        snapshot.page(path, &page(&server, path));
    }
    let problems = page(&server, "/problems/");
    assert_contains(&problems, &["<code>charthouse vendor</code>"]);
    assert!(!problems.contains('`') && !problems.contains("types/gone/"));
    // Monitors count these, so served versions are not among them.
    let listed = server.json("/api/v1/problems");
    assert_eq!(
        column(&listed["findings"], "name"),
        ["app", "app", "app", "gone"]
    );
    assert_eq!(server.json("/api/v1/status")["problems"], 4);
}

#[test]
fn an_overview_states_its_errors_unless_they_are_waived() {
    let repo = registry();
    let server = Server::start(&repo);
    for (version, line) in [
        ("typo/1.0.0", "source/templates/a.yaml/#L1"),
        ("strict/1.0.0", "source/values.yaml/#L2"),
        ("lib/1.0.0", "source/main.k/#L1"),
    ] {
        let overview = page(&server, &format!("/types/{version}/"));
        let (before_usage, _) = overview.split_once("class=\"usage\"").unwrap();
        assert_contains(before_usage, &["This version has 1 error.", line]);
    }
    assert!(!page(&server, "/types/typo/1.1.0/").contains("version-errors"));

    repo.write("charthouse.yaml", "rules: {defaults-invalid: warning}\n")
        .write("types/typo/type.yaml", "yanked: {1.0.0: Broken.}\n")
        .commit("Settle");
    server.sync();
    assert!(!page(&server, "/types/strict/1.0.0/").contains("version-errors"));
    let problems = page(&server, "/problems/");
    assert!(!problems.contains("types/strict/") && !problems.contains("types/typo/"));
    assert_contains(page(&server, "/problems/settled/"), &["typo 1.0.0"]);
}

#[test]
fn the_advice_for_a_version_folder_works() {
    const MOVE: &str = r"(rename|copy) the folder to (\S+) and set its version to ([\d.]+)";
    let repo = Repo::new();
    repo.chart("app", "2.0.4")
        .chart_at("types/app/2.0.3", "app", "2.0.2", "")
        .commit("Publish");
    let server = Server::start(&repo);
    let advice = captured(MOVE, &only_help(&server));
    assert_eq!(captured(MOVE, &page(&server, "/problems/")), advice);
    assert_eq!(captured(MOVE, &page(&server, "/types/app/2.0.3/")), advice);

    // The advice stays the same for someone who has edited the folder in vain.
    set_version(&repo, "types/app/2.0.3", "2.0.3");
    repo.commit("Edit");
    server.sync();
    for help in column(&server.json("/api/v1/problems")["findings"], "help") {
        assert_eq!(captured(MOVE, &help), advice);
    }

    let [verb, folder, version] = advice;
    assert_eq!(verb, "rename");
    repo.git(&["mv", "types/app/2.0.3", &folder]);
    set_version(&repo, &folder, &version);
    repo.commit("Follow the advice");
    server.sync();
    server.archive("app", &version).is(200);
    assert_contains(page(&server, "/problems/"), &["No problems"]);
}

#[test]
fn the_advice_for_a_working_folder_works() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [charts/*]\n")
        .chart_at("charts/app", "app", "2.0.3", "")
        .write("charts/app/values.yaml", "a: [")
        .commit("Publish");
    let server = Server::start(&repo);
    let [folder, version] = captured(r"set the version in (\S+) to ([\d.]+)", &only_help(&server));
    set_version(&repo, &folder, &version);
    repo.write("charts/app/values.yaml", "a: []\n")
        .commit("Follow the advice");
    server.sync();
    server.archive("app", &version).is(200);
    assert_contains(page(&server, "/problems/"), &["No problems"]);
    assert_contains(page(&server, "/problems/settled/"), &["app 2.0.3"]);
}

fn check_filter(browser: &Browser, url: &str) {
    let wait_for_rows = |expected: &[&str]| {
        wait_for("the rows", || {
            (browser.texts(".cause h4 a") == expected).then_some(())
        });
    };
    browser.open(&format!("{url}/problems/"));
    wait_for_rows(&[
        "strict 1.0.0",
        "lib 1.0.0",
        "app 1.2.0",
        "typo 1.0.0",
        "app 1.1.0",
    ]);
    browser.fill("#problem-filter [name=q]", "toyaml");
    wait_for_rows(&["typo 1.0.0"]);
    browser.fill("#problem-filter [name=q]", "nothing like it");
    browser.wait_for_text("main", "No problem matches");
    browser.fill("#problem-filter [name=q]", "app");
    wait_for_rows(&["app 1.2.0", "app 1.1.0"]);
    browser.open(&format!("{url}/problems/"));
    browser.click(".effects [data-status=errors]");
    wait_for_rows(&["strict 1.0.0", "lib 1.0.0", "typo 1.0.0"]);
    browser.click(".footnote a");
    wait_for_rows(&["gone 1.0.0"]);
    assert_eq!(browser.console_errors(), [""; 0]);
}

#[test]
fn the_filter_works_on_a_server_and_in_an_export() {
    let (repo, site) = (registry(), temp_dir());
    let (Some(browser), Some(nginx)) = (Browser::start(), Nginx::serve(site.path())) else {
        return;
    };
    check_filter(&browser, &Server::start(&repo).url);
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    check_filter(&browser, &nginx.url);
}

#[test]
fn reviews_that_do_not_fit_in_one_request_follow_by_themselves() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let repo = registry();
    for name in ["big", "huge"] {
        let noise = SeededRandom(0).noise(2 << 20);
        repo.chart(name, "1.0.0")
            .write(&format!("types/{name}/1.0.0/data"), noise);
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    let first = page(&server, "/problems/");
    assert!(first.contains("not been checked") && !first.contains("import-missing"));
    browser.open(&format!("{}/problems/", server.url));
    browser.wait_for_text(".cause h3", "import-missing");
    assert_eq!(browser.texts("#problem-reviews p"), [""; 0]);
}
