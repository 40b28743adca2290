//! Tests the pages that answer "can I upgrade?": the guide, its notes and files, and the way there.

use std::fs;

use charthouse_core::Digest;
use regex::Regex;

use crate::support::*;

const GUIDE: &str = "/types/app/compare/1.0.0/3.0.0/";
const VALUES: &str = "# How loud.\nlogs:\n  level: debug\npassword: hunter22\n";

const CHANGELOG: &str = "\
# Changelog
## 3.0.0
* Tidy up.
### Breaking changes
Use a whole number for `size`. <script>alert(1)</script>
## 1.1.0
* Add a colour.
## 1.0.0
* The first release.
";

/// Writes five releases. 1.1.0 changes a default, 2.0.0 moves `logs.level`, 2.1.0 changes a
/// selector, and 3.0.0 narrows `size`. Each has `padding` bytes that don't compress.
fn registry(padding: usize) -> Repo {
    let repo = Repo::new();
    for (index, version) in ["1.0.0", "1.1.0", "2.0.0", "2.1.0", "3.0.0"]
        .iter()
        .enumerate()
    {
        let since = |first, old, new| if index >= first { new } else { old };
        let (colour, log) = (since(1, "red", "blue"), since(2, "logs", "log"));
        let (label, size) = (since(3, "app", "name"), since(4, "number", "integer"));
        let folder = format!("types/app/{version}");
        let changes = format!(
            "annotations:\n  artifacthub.io/changes: |\n    - {{kind: {}, description: Work for {version}}}\n",
            if index == 3 { "removed" } else { "fixed" }
        );
        let values = format!(
            "greeting: hello\ncolour: {colour}\nsize: 1\npassword: ''\n{log}:\n  level: info\n"
        );
        let schema = format!(r#"{{"properties": {{"size": {{"type": "{size}"}}}}}}"#);
        let deployment = format!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec:\n  \
             selector: {{matchLabels: {{{label}: web}}}}\n  template:\n    \
             metadata: {{labels: {{{label}: web}}}}\n    spec:\n      containers:\n      \
             - name: web\n        image: web:1\n        args:\n        \
             - --level={{{{ .Values.{log}.level }}}}\n        \
             - --colour={{{{ .Values.colour }}}}\n        - --size={{{{ .Values.size }}}}\n        \
             - --{label}={{{{ .Values.password }}}}\n"
        );
        let noise = (0..padding / 32).flat_map(|n| *Digest::of(n.to_string()).as_bytes());
        repo.chart_at(&folder, "app", version, &changes)
            .write(&format!("{folder}/values.yaml"), values)
            .write(&format!("{folder}/values.schema.json"), schema)
            .write(&format!("{folder}/templates/web.yaml"), deployment)
            .write(&format!("{folder}/padding.bin"), Vec::from_iter(noise));
    }
    repo.write("types/app/1.0.0/gone.txt", "Gone.\n")
        .write("types/app/3.0.0/CHANGELOG.md", CHANGELOG)
        .write(
            "types/app/3.0.0/UPGRADE.md",
            "## From 1.x to 2.x\nMove `logs` first.\n",
        )
        .write("types/app/3.0.0/.helmignore", "UPGRADE.md\n")
        .commit("Publish");
    repo
}

/// Returns the text of each element `tag` of `html`.
fn texts_of(html: &str, tag: &str) -> Vec<String> {
    let element = Regex::new(&format!("(?s)<{tag}[ >].*?</{tag}>")).unwrap();
    let markup = Regex::new("<[^>]*>").unwrap();
    let text = |found: regex::Match<'_>| markup.replace_all(found.as_str(), "").into_owned();
    element.find_iter(html).map(text).collect()
}

#[track_caller]
fn assert_traced(html: &str) {
    let items = texts_of(html, "li");
    for (subject, release) in [
        ("spec.selector", "in 2.1.0"),
        ("it is now log.level", "in 2.0.0"),
        ("size now has to satisfy", "in 3.0.0"),
        ("colour now defaults to", "in 1.1.0"),
    ] {
        let item = items.iter().find(|item| item.contains(subject));
        assert!(
            item.is_some_and(|item| item.ends_with(release)),
            "{subject}: {items:#?}"
        );
    }
}

#[test]
fn the_guide_groups_changes_with_their_advice_parameter_and_release() {
    let repo = registry(0);
    let html = Server::start(&repo).get(GUIDE).is(200).text();
    assert_traced(&html);
    assert_eq!(
        texts_of(&html, "h3")[..4],
        [
            "Objects that Kubernetes can&#39;t update",
            "Values that have moved",
            "Values that have another type",
            "Changed defaults"
        ]
    );
    assert_contains(
        &html,
        &[
            "3 changes can break your release.",
            "Move the value to its new key.",
            r#"1.0.0/parameters/#p-logs.level"><code>logs.level</code>"#,
            r#"3.0.0/parameters/#p-log.level"><code>log.level</code>"#,
            r#"compare/1.1.0/2.0.0/">2.0.0</a>"#,
        ],
    );
    assert!(!html.contains(r#"id="pending""#));
}

#[test]
fn changes_to_crds_and_to_kcl_schemas_are_traced_to_their_releases() {
    let repo = Repo::new();
    for (version, size, name) in [
        ("1.0.0", "number", "str"),
        ("2.0.0", "integer", "str"),
        ("3.0.0", "integer", "int"),
    ] {
        let crd = format!(
            "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\n\
             metadata: {{name: backups.example.com}}\nspec:\n  group: example.com\n  \
             names: {{kind: Backup}}\n  version: v1\n  \
             validation: {{openAPIV3Schema: {{properties: {{size: {{type: {size}}}}}}}}}\n"
        );
        let manifest = format!("[package]\nname = \"mod\"\nversion = \"{version}\"\n");
        repo.chart("app", version)
            .write(&format!("types/app/{version}/crds/backup.yaml"), crd)
            .write(&format!("types/mod/{version}/kcl.mod"), manifest)
            .write(
                &format!("types/mod/{version}/main.k"),
                format!("schema Disk:\n    name: {name}\n"),
            );
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    for (name, expected) in [
        (
            "app",
            [
                "Only CRDs are concerned.",
                "/#p-size\">",
                ">2.0.0</a></span>",
            ],
        ),
        (
            "mod",
            [
                "can break your configuration.",
                "Disk/#p-name\">",
                ">3.0.0</a></span>",
            ],
        ),
    ] {
        let guide = server.get(&format!("/types/{name}/compare/1.0.0/3.0.0/"));
        assert_contains(guide.is(200).text(), &expected);
    }
}

#[test]
fn the_guide_has_the_notes_on_upgrading_and_their_own_page_has_all() {
    let repo = registry(0);
    let server = Server::start(&repo);
    let guide = server.get(GUIDE).text();
    let steps = texts_of(&guide, "article");
    assert_eq!(steps.len(), 3, "{steps:#?}");
    assert_contains(&steps[0], &["2.0.0", "UPGRADE.md", "Move logs first."]);
    assert_contains(&steps[1], &["removed Work for 2.1.0"]);
    assert_contains(&steps[2], &["Use a whole number"]);
    assert!(!guide.contains("Tidy up") && !guide.contains("<script>alert"));
    let all = server.get(&format!("{GUIDE}notes/")).is(200).text();
    assert_contains(&all, &["Tidy up.", "Add a colour.", "Work for 1.1.0"]);
    assert!(!all.contains("The first release") && !all.contains("Work for 1.0.0"));
    let downgrade = server.get("/types/app/compare/3.0.0/1.0.0/notes/").is(200);
    assert_contains(downgrade.text(), &["A downgrade has no release notes."]);
}

#[test]
fn every_line_of_every_changed_file_is_reached_on_a_server_and_in_an_export() {
    let (repo, site) = (Repo::new(), temp_dir());
    repo.chart("app", "1.0.0").chart("app", "1.1.0");
    let long: String = (1..=12_000).map(|n| format!("line {n}.\n")).collect();
    repo.write("types/app/1.1.0/A.txt", long)
        .write("types/app/1.1.0/values.yaml", "greeting: hi\n")
        .write("types/app/1.1.0/templates/z.txt", "{{/* New. */}}\n")
        .commit("Publish");
    let server = Server::start(&repo);
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    let served = |path: &str| server.get(&format!("/{path}")).is(200).text();
    let exported =
        |path: &str| fs::read_to_string(site.path().join(path).join("index.html")).unwrap();
    let own_page = Regex::new(r#"(types/[^"]*)">Show the difference"#).unwrap();
    for read in [&served as &dyn Fn(&str) -> String, &exported] {
        let list = read("types/app/compare/1.0.0/1.1.0/files/");
        let order = ["values.yaml", "templates/z.txt", "Chart.yaml", "A.txt"];
        assert_eq!(texts_of(&list, "code"), order);
        assert_contains(&list, &["+greeting: hi", "+{{/* New. */}}"]);
        let path = &own_page.captures(&list).unwrap()[1];
        let parts = [read(path), read(&format!("{path}~2/"))];
        assert!(parts.iter().all(|part| part.len() < 1_000_000));
        assert_eq!(parts.concat().matches("<td>+line ").count(), 12_000);
    }
    server
        .get("/types/app/compare/1.0.0/1.1.0/files/0123/")
        .is(404);
}

#[test]
fn posted_values_get_the_changes_and_the_migration_that_the_api_gives() {
    let repo = registry(0);
    let server = Server::start(&repo);
    let post = |form: String| server.post(GUIDE, form).is(200).text();
    let html = post(format!("values={}", encode(&VALUES.replace('\n', "\r\n"))));
    let api = "/api/v1/diff?old=app:1.0.0&new=app:3.0.0&migrate=true";
    let report = server.post(api, VALUES).is(200).json();
    let migrated = report["migrated"].as_str().unwrap();
    assert_contains(migrated, &["# How loud.\nlog:\n  level: debug\n"]);
    assert_eq!(texts_of(&html, "pre"), [migrated]);
    assert_contains(
        &html,
        &[
            "Go through the 2 changes below.",
            "--colour=blue",
            "--name=(not shown)",
        ],
    );
    assert!(!html.contains("now has to satisfy"));
    assert!(!texts_of(&html, "dl").concat().contains("hunter22"));

    for (form, reason) in [
        ("values=a:+[".to_owned(), "Not checked:"),
        ("values={}&kube=x".to_owned(), "<code>kube</code>"),
        (
            "values=size:+big".to_owned(),
            "1.0.0 already refuses these values",
        ),
        (
            format!("values={}", "<".repeat(200_000)),
            "too long for a page",
        ),
    ] {
        assert_contains(post(form), &[reason]);
    }
    assert!(!server.log().contains("hunter22"));
}

#[test]
fn a_large_comparison_first_says_what_is_missing_and_links_to_the_rest() {
    let repo = registry(20_000);
    let server = Server::start(&repo);
    let first = server.get(GUIDE).is(200).text();
    assert_contains(
        &first,
        &["At least ", "now has to satisfy", r#"href="?check=all""#],
    );
    assert!(!first.contains("spec.selector") && !first.contains("Overall:"));
    let compatible = server.get("/types/app/compare/2.0.0/2.1.0/").text();
    assert_contains(
        compatible,
        &["It is not known yet whether this upgrade breaks anything."],
    );
    let timeline = server.get("/types/app/").text();
    assert_eq!(timeline.matches(">check for breaking changes<").count(), 4);

    assert_traced(&server.get(&format!("{GUIDE}?check=all")).is(200).text());
    let again = server.get(GUIDE).text();
    assert_traced(&again);
    assert!(!again.contains(r#"id="pending""#));
}

#[track_caller]
fn assert_fits_without_errors(browser: &Browser) {
    assert_eq!(browser.console_errors(), [""; 0]);
    assert_eq!(
        browser.eval("document.documentElement.scrollWidth <= innerWidth"),
        true
    );
}

/// Follows both links in the banner of an old version.
fn check_banner(browser: &Browser, url: &str) {
    browser.open(&format!("{url}/types/app/1.0.0/parameters/#p-colour"));
    browser.click("#to-latest");
    browser.wait_for_text("h1", "app 3.0.0");
    browser.wait_for_text(".row:target", "blue");

    browser.open(&format!("{url}/types/app/1.0.0/source/gone.txt/"));
    browser.click("#to-latest");
    browser.wait_for_text("main", "CHANGELOG.md");

    browser.open(&format!("{url}/types/app/1.0.0/"));
    browser.click("#to-guide");
    browser.wait_for_text("h1", "app 1.0.0 → 3.0.0");
    browser.wait_for_text("#changes .origin", "in 2.1.0");
    browser.wait_for_text("#verdict", "3 changes can break your release.");
    browser.wait_for_text("#notes", "Move logs first.");
    assert_eq!(browser.texts("#pending"), [""; 0]);
    assert_fits_without_errors(browser);
}

#[test]
fn in_a_browser_the_guide_finishes_by_itself_and_answers_for_pasted_values() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let repo = registry(20_000);
    let server = Server::start(&repo);
    check_banner(&browser, &server.url);

    let address = browser.eval("location.href");
    browser.fill("#values[data-keep='values:app']", VALUES);
    browser.wait_for_text("#yours .migrated", "log:\n  level: debug");
    browser.wait_for_text("#yours .origin", "in 2.0.0");
    browser.wait_for_text("#yours .fields", "--colour=blue");
    assert_eq!(browser.texts("#changes"), [""; 0]);
    assert_eq!(browser.eval("location.href"), address);
    assert_fits_without_errors(&browser);
    browser.click("#clear-values");
    browser.wait_for_text("#changes", "now has to satisfy");

    browser.open(&format!("{}/types/app/", server.url));
    browser.eval("document.querySelector('.timeline').scrollIntoView()");
    browser.wait_for_text("[id='v2.0.0']", "Breaking: 1");
    browser.fill("#range", "1.0.0");
    browser.wait_for_text("#resolved", "helm --version 1.0.0 means exactly 1.0.0");
    assert_fits_without_errors(&browser);
}

#[test]
fn an_export_has_the_whole_guide_from_each_version_to_the_latest() {
    let (repo, site) = (registry(20_000), temp_dir());
    charthouse(&[
        "export",
        arg(site.path()),
        "-r",
        repo.arg(),
        "--source-pages",
        "all",
    ])
    .exits(0);
    let guide = site
        .path()
        .join("types/app/compare/1.0.0/latest/index.html");
    let html = fs::read_to_string(guide).unwrap();
    assert_traced(&html);
    assert!(!html.contains("<textarea") && !html.contains("?check="));
    if let (Some(browser), Some(nginx)) = (Browser::start(), Nginx::serve(site.path())) {
        check_banner(&browser, &nginx.url);
    }
}
