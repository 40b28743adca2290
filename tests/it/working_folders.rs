//! Tests working folders, and how `vendor/` affects admission.

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = "sources: [charts/*]\nmerges: squash\nexempt: [docs/]\n";
const UPSTREAM: &str = "https://upstream.invalid/charts";

fn write_version<'a>(repo: &'a Repo, name: &str, version: &str) -> &'a Repo {
    repo.chart_at(&format!("charts/{name}"), name, version, "")
}

fn write_dependent(repo: &Repo, name: &str, version: &str, dependencies: &[(&str, &str)]) {
    let dependencies: Vec<Value> = (0..).zip(dependencies).map(|(index, (range, repository))| json!({"name": "db", "alias": format!("db{index}"), "version": range, "repository": repository})).collect();
    repo.chart_at(
        &format!("charts/{name}"),
        name,
        version,
        &format!("dependencies: {}\n", json!(dependencies)),
    );
}

fn vendor(repo: &Repo, upstream: &str, version: &str, description: &str) {
    let manifest =
        format!("apiVersion: v2\nname: db\nversion: {version}\ndescription: {description}\n");
    repo.write(
        &format!("vendor/{upstream}/db/db-{version}.tgz"),
        pack(&[("db/Chart.yaml", &manifest)]),
    );
}

fn versions(server: &Server, name: &str) -> Vec<String> {
    column(
        &server.json(&format!("/api/v1/types/{name}"))["versions"],
        "version",
    )
}

/// Returns the rule of each error that `check` finds in the work tree.
fn errors(repo: &Repo) -> Vec<String> {
    let report = charthouse(&["check", repo.arg(), "--base", "HEAD", "--format", "json"]).json();
    let mut findings = report["findings"].as_array().unwrap().clone();
    findings.retain(|finding| finding["level"] == "error");
    column(&findings.into(), "rule")
}

fn assert_a_fresh_replica_agrees(repo: &Repo, server: &Server) {
    let (old, fresh) = (server.sync(), Server::start(repo).json("/api/v1/status"));
    assert_eq!(
        (&old["ledger"], &old["rewritten"]),
        (&fresh["ledger"], &json!(false))
    );
}

#[test]
fn every_version_in_history_is_served_after_its_folder_is_moved_or_deleted() {
    let repo = Repo::new();
    write_version(&repo, "db", "1.0.0").commit("first");
    repo.write("charts/db/values.yaml", "late: true\n")
        .commit("an edit that keeps the number");
    write_version(&repo, "db", "1.1.0").commit("second");
    let server = Server::start(&repo);
    assert_contains(server.log(), &["sources: [charts/*]"]);
    assert_eq!(versions(&server, "db"), ["1.1.0", "1.0.0"]);
    assert!(
        !server
            .get("/api/v1/types/db/1.0.0/files/values.yaml")
            .text()
            .contains("late")
    );

    repo.write("charthouse.yaml", "merges: squash\n");
    assert_eq!(errors(&repo), ["history-rewritten"]);
    repo.write("charthouse.yaml", SETTINGS);
    assert_eq!(errors(&repo), [""; 0]);
    repo.commit("settings");
    repo.git(&["mv", "charts/db", "charts/moved"]);
    assert_eq!(errors(&repo), [""; 0]);
    repo.commit("move");
    repo.remove("charts").chart("db", "2.0.0");
    assert_eq!(errors(&repo), [""; 0]);
    repo.commit("version folders from here on");
    assert_eq!(server.sync()["versions"]["drifted"], 0);
    assert_eq!(versions(&server, "db"), ["2.0.0", "1.1.0", "1.0.0"]);
    assert_a_fresh_replica_agrees(&repo, &server);
}

#[test]
fn an_edit_without_a_version_bump_fails_unless_the_file_is_ignored_or_exempt() {
    let repo = Repo::new();
    write_version(&repo, "db", "1.0.0").write("charts/db/.helmignore", "OWNERS\n");
    repo.write("charthouse.yaml", SETTINGS).commit("first");
    let server = Server::start(&repo);

    repo.write("charts/db/OWNERS", "a")
        .write("charts/db/docs/a.md", "a");
    assert_eq!(errors(&repo), [""; 0]);
    repo.commit("ignored and exempt");
    assert_eq!(server.sync()["versions"]["drifted"], 0);

    repo.write("charts/db/templates/new.yaml", "a: 1\n")
        .write("charthouse.yaml", SETTINGS.replace("docs/", "templates"));
    assert_eq!(
        errors(&repo),
        ["version-mutated"],
        "exemptions come from the base"
    );
    repo.write("charthouse.yaml", SETTINGS)
        .commit("commit it anyway");
    assert_eq!(server.sync()["versions"]["drifted"], 1);
    repo.write("charts/db/docs/a.md", "b");
    assert_eq!(errors(&repo), [""; 0], "it had drifted before");

    write_version(&repo, "db", "1.0.1").commit("bump");
    assert_eq!(server.sync()["versions"]["drifted"], 0);
    write_version(&repo, "db", "1.0.0");
    repo.write("charts/db/templates/new.yaml", "a: 2\n");
    assert_eq!(
        errors(&repo),
        ["version-mutated", "version-reverted"],
        "an old number is used"
    );
    repo.write("charts/db/Chart.yaml", "name: db\nversion: one\n");
    assert_eq!(errors(&repo), ["version-invalid"]);
}

#[test]
fn a_new_source_pattern_applies_to_past_commits_and_changes_no_pin() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", SETTINGS)
        .chart_at("old/db", "db", "1.5.0", "");
    write_version(&repo, "db", "1.0.0");
    write_dependent(&repo, "app", "1.0.0", &[("^1", "file://../db")]);
    repo.commit("first");
    let server = Server::start(&repo);
    repo.write("charthouse.yaml", "sources: [old/*]\n")
        .commit("another pattern");
    server.sync();
    assert_eq!(versions(&server, "db"), ["1.5.0", "1.0.0"]);
    assert_a_fresh_replica_agrees(&repo, &server);
}

#[test]
fn vendoring_later_satisfies_only_an_exact_pin_and_the_first_archive_is_kept() {
    let snapshot = Snapshot::new("working_folders/not_vendored");
    let repo = Repo::new();
    repo.write("charthouse.yaml", SETTINGS);
    write_dependent(
        &repo,
        "exact",
        "1.0.0",
        &[("1.0.0", UPSTREAM), ("2.0.0", "oci://other.invalid")],
    );
    write_dependent(&repo, "ranged", "1.0.0", &[("^1", UPSTREAM)]);
    repo.commit("before vendoring");
    let server = Server::start(&repo);
    snapshot.value("findings", &server.version("exact", "1.0.0")["findings"]);

    vendor(&repo, "upstream.invalid/charts", "1.0.0", "first");
    vendor(&repo, "other.invalid", "2.0.0", "other");
    repo.commit("vendor");
    server.sync();
    let exact = server.version("exact", "1.0.0");
    assert_eq!(
        column(&exact["dependencies"], "source"),
        ["vendor", "vendor"]
    );
    assert_eq!(
        [&exact["state"], &server.version("ranged", "1.0.0")["state"]],
        ["published", "withheld"]
    );

    vendor(&repo, "upstream.invalid/charts", "1.0.0", "second");
    repo.write(
        "vendor/upstream.invalid/charts/db/db-3.0.0.tgz",
        "not an archive",
    );
    let mut found = errors(&repo);
    found.sort();
    assert_eq!(found, ["vendor-invalid", "vendor-mutated"]);
    write_dependent(&repo, "ranged", "1.0.1", &[("^1", UPSTREAM)]);
    repo.commit("commit it anyway");
    server.sync();
    assert_contains(
        server
            .get("/api/v1/types/ranged/1.0.1/files/charts/db-1.0.0/Chart.yaml")
            .text(),
        &["first"],
    );
    assert_a_fresh_replica_agrees(&repo, &server);
}

#[test]
fn adding_a_vendored_upstream_to_urls_changes_no_pin() {
    let repo = Repo::new();
    write_version(&repo, "db", "1.0.0").write("charthouse.yaml", SETTINGS);
    vendor(&repo, "upstream.invalid/charts", "1.0.0", "vendored");
    write_dependent(&repo, "app", "1.0.0", &[("1.0.0", UPSTREAM)]);
    repo.commit("first");
    let server = Server::start(&repo);
    repo.write("charthouse.yaml", format!("{SETTINGS}urls: [{UPSTREAM}]\n"));
    write_dependent(&repo, "app", "1.0.1", &[("1.0.0", UPSTREAM)]);
    repo.commit("it is ours now");
    assert_a_fresh_replica_agrees(&repo, &server);
    let source = |version| column(&server.version("app", version)["dependencies"], "source");
    assert_eq!(
        [source("1.0.0"), source("1.0.1")],
        [["vendor"], ["registry"]]
    );
}

#[test]
fn check_fails_and_suggests_a_fix_if_git_ignores_a_needed_archive() {
    let snapshot = Snapshot::new("working_folders/ignored_archive");
    let repo = Repo::new();
    repo.write("charthouse.yaml", SETTINGS)
        .write(".gitignore", "*.tgz\n")
        .commit("first");
    vendor(&repo, "upstream.invalid/charts", "1.0.0", "needed");
    vendor(&repo, "upstream.invalid/charts", "2.0.0", "not needed");
    assert_eq!(errors(&repo), [""; 0]);
    write_dependent(&repo, "app", "1.0.0", &[("^1", UPSTREAM)]);
    import(&repo, "old");
    let ignored = errors(&repo)
        .into_iter()
        .filter(|rule| rule == "vendor-ignored");
    assert_eq!(ignored.count(), 2);
    let fixes = ["!**/vendor/**/*.tgz", "!**/types/**/*.tgz"];
    snapshot.command(&charthouse(&["check", repo.arg(), "--base", "HEAD"]).exits(1));
    repo.write(".gitignore", format!("*.tgz\n{}\n", fixes.join("\n")));
    assert_eq!(errors(&repo), [""; 0]);
}

pub(crate) fn import(repo: &Repo, name: &str) {
    let manifest =
        format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\ndescription: Packaged.\n");
    let archive = pack(&[(&format!("{name}/Chart.yaml"), &manifest)]);
    repo.write(&format!("types/{name}/1.0.0/{name}-1.0.0.tgz"), archive);
}

#[test]
fn history_may_start_with_an_imported_archive_beside_its_source() {
    let repo = Repo::new();
    write_version(&repo, "db", "1.0.0").commit("first");
    import(&repo, "db");
    repo.write(
        "charthouse.yaml",
        format!("{SETTINGS}historyStartsHere: true\n"),
    );
    repo.write("charts/db/templates/late.yaml", "a: 1\n");
    assert_eq!(errors(&repo), [""; 0]);
    repo.commit("adopt");
    let server = Server::start(&repo);
    repo.write("charts/db/docs/a.md", "a").commit("exempt");
    assert_eq!(server.sync()["versions"]["drifted"], 0);

    repo.write("charts/db/templates/late.yaml", "a: 2\n");
    assert_eq!(errors(&repo), ["version-mutated"]);
    repo.commit("commit it anyway");
    assert_eq!(server.sync()["versions"]["drifted"], 1);
    write_version(&repo, "db", "1.1.0").commit("bump");
    assert_eq!(server.sync()["versions"]["drifted"], 0);
    assert_eq!(versions(&server, "db"), ["1.1.0", "1.0.0"]);
    assert_a_fresh_replica_agrees(&repo, &server);
}
