//! The authoring commands on working folders, and `new --dependents` in both layouts.

use serde_json::json;

use crate::{
    authoring::{assert_rejected, ok, read, run_in, written},
    support::*,
    working::import,
};

fn two_releases() -> Repo {
    let repo = Repo::new();
    repo.chart_at("charts/vault", "vault", "1.0.0", "");
    repo.write("charts/vault/files/old", "old").commit("first");
    repo.remove("charts/vault/files").commit("no bump");
    repo.chart_at("charts/vault", "vault", "1.1.0", "");
    repo.write("charts/vault/files", "new").commit("second");
    repo
}

#[test]
fn init_keeps_the_assumed_versions() {
    let snapshot = Snapshot::new("authoring_in_place/init_errors");
    let repo = two_releases();
    assert_rejected(&snapshot, &repo, "new vault 1.0.1");
    assert_rejected(&snapshot, &repo, "init --source a/**");
    ok(&repo, "init --source extra/*");
    let settings = read(&repo, "charthouse.yaml");
    assert_contains(&settings, &["charts/*", "extra/*"]);
    assert!(!settings.contains("historyStartsHere"));
    ok(&repo, "check --base HEAD");
    assert_eq!(
        written(&ok(&repo, "new vault 1.0.1")),
        ["types/vault/1.0.1"]
    );
    assert_eq!(read(&repo, "types/vault/1.0.1/files/old"), "old");
}

#[test]
fn new_and_add_write_working_folders() {
    let snapshot = Snapshot::new("authoring_in_place/repeated_new");
    let repo = two_releases();
    run_in(&repo.path().join("charts/vault/templates"), "new vault").exits(0);
    snapshot.value("notes", &ok(&repo, "new vault")["notes"]);
    assert_eq!(
        written(&ok(&repo, "new vault minor")),
        ["charts/vault/Chart.yaml"]
    );
    assert_contains(read(&repo, "charts/vault/Chart.yaml"), &["\"1.2.0\""]);
    assert!(written(&ok(&repo, "new queue")).contains(&"charts/queue".to_owned()));
    let other = Repo::new();
    let add = format!("add {}/web", other.arg());
    other.chart_at("web", "web", "1.0.0", "");
    assert_eq!(written(&ok(&repo, &add)), ["charts/web"]);
    repo.commit("more");
    other.chart_at("web", "web", "1.0.1", "");
    assert_eq!(written(&ok(&repo, &add)), ["charts/web/Chart.yaml"]);
}

#[test]
fn a_copy_of_an_imported_version_is_unpacked() {
    let repo = Repo::new();
    import(&repo, "db");
    repo.commit("import");
    ok(&repo, "new db");
    assert_contains(
        read(&repo, "types/db/1.0.1/Chart.yaml"),
        &["1.0.1", "Packaged."],
    );
}

#[test]
fn rolling_forward_restores_only_a_clean_folder() {
    let snapshot = Snapshot::new("authoring_in_place/roll_forward");
    let yank = "yank vault:1.1.0 --reason bad --roll-forward";
    let repo = two_releases();
    repo.write(".git/info/exclude", "*.log\n")
        .write("charts/vault/a.log", "mine");
    ok(&repo, yank);
    assert_contains(read(&repo, "charts/vault/Chart.yaml"), &["1.1.1"]);
    assert_eq!(read(&repo, "charts/vault/files/old"), "old");
    assert_eq!(read(&repo, "charts/vault/a.log"), "mine");

    let repo = two_releases();
    repo.write("charts/vault/files", "mine");
    assert_rejected(&snapshot, &repo, yank);
    ok(&repo, "init");
    assert!(written(&ok(&repo, yank)).contains(&"types/vault/1.1.1".to_owned()));
    assert_eq!(read(&repo, "charts/vault/files"), "mine");
}

fn using(repo: &Repo, folder: &str, name: &str, on: &[(&str, &str)]) {
    let on = on.iter().map(|(name, range)| format!(
        "  - name: {name}\n    version: \"{range}\"\n    repository: file://../{name}\n    import-values: [{{parent: a, child: b}}]\n"
    ));
    repo.chart_at(
        folder,
        name,
        "1.0.0",
        &format!("dependencies:\n{}", String::from_iter(on)),
    );
}

#[test]
fn dependents_move_in_order_in_both_layouts() {
    let snapshot = Snapshot::new("authoring_in_place/dependents");
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [charts/*]\n");
    repo.chart_at("charts/lib", "lib", "1.0.0", "");
    using(&repo, "charts/mid", "mid", &[("lib", "^1")]);
    using(&repo, "charts/narrow", "narrow", &[("lib", "~1.0")]);
    using(
        &repo,
        "types/app/1.0.0",
        "app",
        &[("lib", "1.0.0"), ("mid", "1.0.0")],
    );
    repo.commit("first");
    ok(&repo, "new lib minor");
    repo.commit("release");
    let outcome = ok(&repo, "new --dependents lib");
    assert_eq!(
        written(&outcome),
        ["charts/mid/Chart.yaml", "types/app/1.0.1"]
    );
    snapshot.value("notes", &outcome["notes"]);
    assert_eq!(ok(&repo, "new --dependents lib")["written"], json!([]));
    assert_eq!(
        written(&ok(&repo, "new --dependents lib --widen")),
        ["charts/narrow/Chart.yaml"]
    );
    assert_contains(read(&repo, "charts/narrow/Chart.yaml"), &["~1.0 || ^1.1.0"]);
    repo.commit("dependents");
    snapshot.value("notes", &ok(&repo, "new --dependents lib")["notes"]);
}

#[test]
fn a_dependent_on_an_older_line_takes_a_backport() {
    let snapshot = Snapshot::new("authoring_in_place/backport");
    let repo = Repo::new();
    repo.chart("lib", "1.0.0").chart("lib", "2.0.0");
    using(&repo, "types/app/1.0.0", "app", &[("lib", "~1.0")]);
    repo.commit("first");
    repo.chart("lib", "1.0.1").commit("backport");
    let outcome = ok(&repo, "new --dependents lib");
    assert_eq!(written(&outcome), ["types/app/1.0.1"]);
    snapshot.value("notes", &outcome["notes"]);
    repo.commit("dependents");
    let again = ok(&repo, "new --dependents lib");
    assert_eq!(
        (&again["written"], &again["next"]),
        (&json!([]), &json!(""))
    );
}

#[test]
fn helm_builds_from_the_new_locks() {
    for helm in helms() {
        let repo = Repo::new();
        repo.write(".gitignore", "*.tgz\n")
            .chart_at("charts/lib", "lib", "1.0.0", "");
        using(&repo, "charts/mid", "mid", &[("lib", ">=1.0.0 <2.0.0")]);
        using(
            &repo,
            "charts/app",
            "app",
            &[("mid", "1.0.0"), ("lib", "1.0.0")],
        );
        let dependency = |verb| {
            for name in ["mid", "app"] {
                helm.run(&["dependency", verb, &format!("{}/charts/{name}", repo.arg())])
                    .exits(0);
            }
        };
        dependency("update");
        repo.commit("first");
        ok(&repo, "new lib minor");
        Snapshot::new("authoring_in_place/bundled_copy")
            .value("notes", &ok(&repo, "new --dependents lib")["notes"]);
        repo.git(&["rm", "-rq", "charts/mid/charts", "charts/app/charts"]);
        ok(&repo, "new --dependents lib");
        dependency("build");
        for archive in ["mid/charts/lib-1.1.0.tgz", "app/charts/mid-1.0.1.tgz"] {
            assert!(repo.path().join("charts").join(archive).is_file());
        }
    }
}
