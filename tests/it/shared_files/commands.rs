//! Tests the commands that read or copy a folder whose symlinks leave it.

use std::fs;

use super::*;

#[test]
fn a_folder_is_rendered_with_the_targets_on_disk() {
    let repo = linked_registry();
    repo.commit("Publish");
    repo.write(SHARED, shared_template("second"));
    let rendered = charthouse(&["render", arg(&repo.path().join("charts/web"))]).exits(0);
    assert_contains(rendered.stdout, &["name: second"]);
}

#[test]
fn add_copies_the_targets() {
    let (source, repo) = (linked_registry(), Repo::new());
    repo.write("charthouse.yaml", "")
        .write(SHARED, shared_template("other"))
        .commit("Start");
    charthouse(&[
        "add",
        arg(&source.path().join("charts/web")),
        "-r",
        repo.arg(),
    ])
    .exits(0);
    let copy = repo
        .path()
        .join("types/web/1.0.0/templates/shared/secret.yaml");
    assert_eq!(fs::read_to_string(copy).unwrap(), shared_template("first"));
}

#[test]
fn a_copy_of_an_old_version_has_the_targets_of_that_version() {
    let repo = linked_registry();
    repo.commit("Publish");
    repo.write(SHARED, shared_template("second"))
        .chart_at("charts/web", "web", "2.0.0", "")
        .commit("Publish");
    charthouse(&["new", "web", "--from", "1.0.0", "1.0.1", "-r", repo.arg()]).exits(0);
    let copy = repo
        .path()
        .join("types/web/1.0.1/templates/shared/secret.yaml");
    assert_eq!(fs::read_to_string(copy).unwrap(), shared_template("first"));
}

#[test]
fn the_next_version_folder_keeps_its_links_unless_the_manifest_is_one() {
    let repo = Repo::new();
    repo.write("LICENSE", "Terms.\n")
        .write("Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n")
        .chart("db", "1.0.0")
        .remove("types/db/1.0.0/Chart.yaml")
        .link("types/db/1.0.0/Chart.yaml", "../../../Chart.yaml")
        .chart("web", "1.0.0")
        .link("types/web/1.0.0/LICENSE", "../../../LICENSE")
        .commit("Publish");
    for name in ["db", "web"] {
        charthouse(&["new", name, "1.0.1", "-r", repo.arg()]).exits(0);
    }
    assert!(repo.path().join("types/web/1.0.1/LICENSE").is_symlink());
    repo.commit("Publish");
    assert_eq!(
        Server::start(&repo).json("/api/v1/status")["versions"]["published"],
        4
    );
}
