//! Tests the authoring commands on working folders, and `new --dependents` in both layouts.

use serde_json::json;

use crate::{
    authoring::{assert_rejected, read, run_in, run_ok, written_paths},
    support::*,
    working_folders::import,
};

fn repo_with_two_versions() -> Repo {
    let repo = Repo::new();
    repo.chart_at("charts/vault", "vault", "1.0.0", "");
    repo.write("charts/vault/files/old", "old").commit("first");
    repo.remove("charts/vault/files").commit("no bump");
    repo.chart_at("charts/vault", "vault", "1.1.0", "");
    repo.write("charts/vault/files", "new").commit("second");
    repo
}

#[test]
fn init_keeps_the_versions_of_detected_working_folders() {
    let snapshot = Snapshot::new("authoring/working_folders_init_errors");
    let repo = repo_with_two_versions();
    assert_rejected(&snapshot, &repo, "new vault 1.0.1");
    assert_rejected(&snapshot, &repo, "init --source a/**");
    run_ok(&repo, "init --source extra/*");
    let settings = read(&repo, "charthouse.yaml");
    assert_contains(&settings, &["charts/*", "extra/*"]);
    assert!(!settings.contains("historyStartsHere"));
    run_ok(&repo, "check --base HEAD");
    assert_eq!(
        written_paths(&run_ok(&repo, "new vault 1.0.1")),
        ["types/vault/1.0.1"]
    );
    assert_eq!(read(&repo, "types/vault/1.0.1/files/old"), "old");
}

#[test]
fn a_folder_with_a_placeholder_number_continues_after_its_highest_release() {
    let repo = repo_with_two_versions();
    repo.chart_at("charts/vault", "vault", "0.0.0", "")
        .commit("Let the build set the version");
    run_ok(&repo, "init");
    repo.commit("Set up");
    repo.write("charts/vault/files", "newest");
    let failed = run_in(repo.path(), "check --base HEAD").exits(1);
    assert_contains(failed.stdout, &["set the version to 1.1.1"]);
    assert_eq!(
        written_paths(&run_ok(&repo, "new vault 1.0.1")),
        ["types/vault/1.0.1"]
    );
    assert_eq!(
        written_paths(&run_ok(&repo, "new vault")),
        ["charts/vault/Chart.yaml"]
    );
    assert_contains(read(&repo, "charts/vault/Chart.yaml"), &["\"1.1.1\""]);
}

#[test]
fn a_folder_that_maintains_an_older_major_version_stays_in_it() {
    let repo = repo_with_two_versions();
    repo.chart_at("charts/vault", "vault", "2.0.0", "")
        .commit("Next major");
    repo.chart_at("charts/vault", "vault", "1.1.1", "")
        .commit("Backport");
    run_ok(&repo, "init");
    repo.commit("Set up");
    repo.write("charts/vault/files", "fixed");
    let failed = run_in(repo.path(), "check --base HEAD").exits(1);
    assert_contains(
        failed.stdout,
        &["to 1.1.2, as `charthouse new vault --from 1.1.1` does"],
    );
    assert_eq!(
        written_paths(&run_ok(&repo, "new vault 1.1.2")),
        ["charts/vault/Chart.yaml"]
    );
}

#[test]
fn new_and_add_write_working_folders() {
    let snapshot = Snapshot::new("authoring/working_folders_repeated_new");
    let repo = repo_with_two_versions();
    run_in(&repo.path().join("charts/vault/templates"), "new vault").exits(0);
    snapshot.value("notes", &run_ok(&repo, "new vault")["notes"]);
    assert_eq!(
        written_paths(&run_ok(&repo, "new vault minor")),
        ["charts/vault/Chart.yaml"]
    );
    assert_contains(read(&repo, "charts/vault/Chart.yaml"), &["\"1.2.0\""]);
    assert!(written_paths(&run_ok(&repo, "new queue")).contains(&"charts/queue".to_owned()));
    let other = Repo::new();
    let add = format!("add {}/web", other.arg());
    other.chart_at("web", "web", "1.0.0", "");
    assert_eq!(written_paths(&run_ok(&repo, &add)), ["charts/web"]);
    repo.commit("more");
    other.chart_at("web", "web", "1.0.1", "");
    assert_eq!(
        written_paths(&run_ok(&repo, &add)),
        ["charts/web/Chart.yaml"]
    );
}

#[test]
fn a_copy_of_an_imported_version_is_unpacked() {
    let repo = Repo::new();
    import(&repo, "db");
    repo.commit("import");
    run_ok(&repo, "new db");
    assert_contains(
        read(&repo, "types/db/1.0.1/Chart.yaml"),
        &["1.0.1", "Packaged."],
    );
}

#[test]
fn roll_forward_overwrites_a_working_folder_only_if_it_is_clean() {
    let snapshot = Snapshot::new("authoring/working_folders_roll_forward");
    let yank = "yank vault:1.1.0 --reason bad --roll-forward";
    let repo = repo_with_two_versions();
    repo.write(".git/info/exclude", "*.log\n")
        .write("charts/vault/a.log", "mine");
    run_ok(&repo, yank);
    assert_contains(read(&repo, "charts/vault/Chart.yaml"), &["1.1.1"]);
    assert_eq!(read(&repo, "charts/vault/files/old"), "old");
    assert_eq!(read(&repo, "charts/vault/a.log"), "mine");

    let repo = repo_with_two_versions();
    repo.write("charts/vault/files", "mine");
    assert_rejected(&snapshot, &repo, yank);
    run_ok(&repo, "init");
    assert!(written_paths(&run_ok(&repo, yank)).contains(&"types/vault/1.1.1".to_owned()));
    assert_eq!(read(&repo, "charts/vault/files"), "mine");
}

fn write_dependent(repo: &Repo, folder: &str, name: &str, dependencies: &[(&str, &str)]) {
    let dependencies = dependencies.iter().map(|(name, range)| format!(
        "  - name: {name}\n    version: \"{range}\"\n    repository: file://../{name}\n    import-values: [{{parent: a, child: b}}]\n"
    ));
    repo.chart_at(
        folder,
        name,
        "1.0.0",
        &format!("dependencies:\n{}", String::from_iter(dependencies)),
    );
}

#[test]
fn new_updates_dependents_in_dependency_order_in_both_layouts() {
    let snapshot = Snapshot::new("authoring/working_folders_dependents");
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [charts/*]\n");
    repo.chart_at("charts/lib", "lib", "1.0.0", "");
    write_dependent(&repo, "charts/mid", "mid", &[("lib", "^1")]);
    write_dependent(&repo, "charts/narrow", "narrow", &[("lib", "~1.0")]);
    write_dependent(
        &repo,
        "types/app/1.0.0",
        "app",
        &[("lib", "1.0.0"), ("mid", "1.0.0")],
    );
    repo.commit("first");
    run_ok(&repo, "new lib minor");
    repo.commit("release");
    let outcome = run_ok(&repo, "new --dependents lib");
    assert_eq!(
        written_paths(&outcome),
        ["charts/mid/Chart.yaml", "types/app/1.0.1"]
    );
    snapshot.value("notes", &outcome["notes"]);
    assert_eq!(run_ok(&repo, "new --dependents lib")["written"], json!([]));
    assert_eq!(
        written_paths(&run_ok(&repo, "new --dependents lib --widen")),
        ["charts/narrow/Chart.yaml"]
    );
    assert_contains(read(&repo, "charts/narrow/Chart.yaml"), &["~1.0 || ^1.1.0"]);
    repo.commit("dependents");
    snapshot.value("notes", &run_ok(&repo, "new --dependents lib")["notes"]);
}

#[test]
fn a_dependent_on_an_older_release_line_is_updated_to_the_backport() {
    let snapshot = Snapshot::new("authoring/working_folders_backport");
    let repo = Repo::new();
    repo.chart("lib", "1.0.0").chart("lib", "2.0.0");
    write_dependent(&repo, "types/app/1.0.0", "app", &[("lib", "~1.0")]);
    repo.commit("first");
    repo.chart("lib", "1.0.1").commit("backport");
    let outcome = run_ok(&repo, "new --dependents lib");
    assert_eq!(written_paths(&outcome), ["types/app/1.0.1"]);
    snapshot.value("notes", &outcome["notes"]);
    repo.commit("dependents");
    let again = run_ok(&repo, "new --dependents lib");
    assert_eq!(
        (&again["written"], &again["next"]),
        (&json!([]), &json!(""))
    );
}

#[test]
fn helm_builds_dependencies_from_the_updated_lock_files() {
    for helm in helms() {
        let repo = Repo::new();
        repo.write(".gitignore", "*.tgz\n")
            .chart_at("charts/lib", "lib", "1.0.0", "");
        write_dependent(&repo, "charts/mid", "mid", &[("lib", ">=1.0.0 <2.0.0")]);
        write_dependent(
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
        run_ok(&repo, "new lib minor");
        Snapshot::new("authoring/working_folders_bundled_copy")
            .value("notes", &run_ok(&repo, "new --dependents lib")["notes"]);
        repo.git(&["rm", "-rq", "charts/mid/charts", "charts/app/charts"]);
        run_ok(&repo, "new --dependents lib");
        dependency("build");
        for archive in ["mid/charts/lib-1.1.0.tgz", "app/charts/mid-1.0.1.tgz"] {
            assert!(repo.path().join("charts").join(archive).is_file());
        }
    }
}
