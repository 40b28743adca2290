//! Tests that `check` agrees with the server and the authoring commands.

use super::*;
use crate::authoring::{read, run_in, run_ok};

/// Checks that a gap is skipped. A number in a gap is unused, but ranges would still select the
/// higher version.
#[test]
fn check_and_new_choose_the_same_number_above_a_gap() {
    let repo = Repo::new();
    for version in ["1.0.0", "1.0.2", "2.0.1"] {
        repo.chart("db", version);
    }
    repo.commit("Publish");
    repo.write("types/db/1.0.0/values.yaml", "greeting: other\n")
        .chart("db", "1.1.0")
        .write(
            "types/db/1.1.0/values.schema.json",
            r#"{"properties": {"greeting": {"enum": ["hello"]}}}"#,
        );
    let report = check(&repo, &["--base", "HEAD"]);
    let help = |rule| find(&report["findings"], "rule", rule)["help"].clone();
    assert_contains(help("version-mutated"), &["1.0.3"]);
    assert_contains(help("bump-too-small"), &["3.0.0"]);

    run_ok(&repo, "new db patch --from 1.0.0");
    run_ok(&repo, "new db major --from 1.1.0");
    for version in ["1.0.3", "3.0.0"] {
        assert!(repo.path().join("types/db").join(version).is_dir());
    }
}

#[test]
fn the_head_of_a_bare_repository_is_the_default_base() {
    let repo = Repo::new();
    repo.chart("db", "1.0.0").commit("Publish");
    repo.git(&["switch", "--create", "develop"]);
    let published = repo.chart("db", "1.0.1").commit("Publish more");
    repo.git(&["switch", "--create", "topic"]);
    repo.remove("types/db/1.0.1").commit("Delete");
    repo.git(&["switch", "develop"]);

    let report = check(&repo.cloned(&["--bare"]), &["--head", "topic"]);
    assert_eq!(report["branch"], "develop");
    assert_eq!(report["base"], published);
    assert_eq!(errors(&report), ["version-deleted db:1.0.1"]);
}

#[test]
fn an_error_in_the_settings_does_not_hide_a_deleted_chart_at_the_root() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [.]\nrules: {absent: off}\n")
        .write("Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n")
        .commit("Publish");
    repo.remove("Chart.yaml");
    let deleted = findings_of_rule(&check(&repo, &["--base", "HEAD"]), "folder-deleted");
    assert_eq!(column(&deleted, "version"), ["1.0.0"]);
}

#[test]
fn the_advice_about_an_ignored_archive_works_when_its_folder_is_ignored() {
    let (upstream, repo) = (Repo::new(), Repo::new());
    let manifest = "apiVersion: v2\nname: db\nversion: 1.0.0\ndescription: Packaged.\n";
    upstream.write("db-1.0.0.tgz", pack(&[("db/Chart.yaml", manifest)]));
    repo.write("charthouse.yaml", "merges: squash\n")
        .write(".gitignore", "types/\n*.tgz\n")
        .commit("Start");
    let import = run_in(repo.path(), &format!("import {}", upstream.arg())).exits(0);
    let ignored = findings_of_rule(&check(&repo, &["--base", "HEAD"]), "vendor-ignored");
    let help = ignored[0]["help"].as_str().unwrap();
    assert_contains(&import.stdout, &[help]);

    let lines = Vec::from_iter(help.split('`').filter(|part| part.starts_with('!')));
    repo.write(
        ".gitignore",
        format!("types/\n*.tgz\n{}\n", lines.join("\n")),
    );
    assert_eq!(
        listed_versions(&check(&repo, &["--base", "HEAD"])),
        ["db:1.0.0"]
    );
}

/// Checks that `add` rewrites an unquoted `1.10`. Helm reads it as 1.1, so the copy would be
/// withheld if it kept that line.
#[test]
fn add_rewrites_a_version_that_helm_would_misread() {
    let (source, repo) = (Repo::new(), registry("squash", &[]));
    source.write("Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.10\n");
    let outcome = run_ok(&repo, &format!("add {}", source.arg()));
    assert_eq!(outcome["findings"], serde_json::json!([]));
    assert_contains(
        read(&repo, "types/db/1.10.0/Chart.yaml"),
        &["version: 1.10.0\n"],
    );
}

#[test]
fn a_removal_names_a_chart_that_embeds_the_version_through_a_vendored_chart() {
    let repo = Repo::new();
    let manifest = "apiVersion: v2\nname: theirs\nversion: 1.0.0\ndependencies: [{name: lib, version: 1.0.0}]\n";
    let dependencies =
        "dependencies: [{name: theirs, version: 1.0.0, repository: https://other.invalid}]\n";
    repo.chart("lib", "1.0.0")
        .write(
            "vendor/other.invalid/theirs/theirs-1.0.0.tgz",
            pack(&[("theirs/Chart.yaml", manifest)]),
        )
        .chart_at("types/app/1.0.0", "app", "1.0.0", dependencies)
        .commit("Publish");
    Server::start(&repo).resolve("app").is(200);

    repo.write("types/lib/type.yaml", "removed:\n  1.0.0: A secret.\n");
    let report = check(&repo, &["--base", "HEAD"]);
    assert_eq!(
        find(&report["findings"], "rule", "removal-permanent")["message"],
        "lib:1.0.0 would be erased permanently, and so would the versions that embed it: app:1.0.0"
    );
}
