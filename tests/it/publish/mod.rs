//! Tests `publish`, which pushes a package to a remote registry.

mod ci;
mod content;
mod dependencies;
mod races;
mod transport;

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::Value;

use crate::support::*;

/// Returns a bare repository with the files that `fill` writes, in one commit on `main`.
fn remote(fill: impl FnOnce(&Repo) -> &Repo) -> Repo {
    let repo = Repo::new();
    fill(&repo).commit("Start the registry");
    repo.cloned(&["--bare"])
}

/// Returns an application's repository that has a chart in `chart`.
fn application(name: &str, version: &str) -> Repo {
    let repo = Repo::new();
    repo.chart_at("chart", name, version, "");
    repo
}

/// Returns the command that publishes to `remote`. Its commits have the same ids in every run.
fn command(app: &Repo, remote: &Repo, args: &[&str]) -> Command {
    let mut command = isolated(PROGRAM, app.path());
    (command.arg("publish").args(args))
        .env("CHARTHOUSE_PUBLISH_TO", remote.arg())
        .env("GIT_AUTHOR_DATE", "1750000000 +0000")
        .env("GIT_COMMITTER_DATE", "1750000000 +0000");
    command
}

fn publish(app: &Repo, remote: &Repo, args: &[&str]) -> Run {
    Run::of(&mut command(app, remote, args))
}

#[track_caller]
fn publish_json(app: &Repo, remote: &Repo, args: &[&str], status: i32) -> Value {
    let args = [args, &["--format", "json"]].concat();
    publish(app, remote, &args).exits(status).json()
}

fn files(remote: &Repo, revision: &str) -> Vec<String> {
    let listed = remote.git(&["ls-tree", "-r", "--name-only", revision]);
    listed.lines().map(str::to_owned).collect()
}

fn refs(remote: &Repo) -> String {
    remote.git(&["for-each-ref"])
}

fn write_hook(repo: &Repo, path: &str, script: &str) {
    repo.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(repo.path().join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_version_is_published_once_and_its_number_takes_no_other_content() {
    let snapshot = Snapshot::new("publish/once");
    for format in ["text", "json", "github", "junit", "markdown"] {
        let remote = remote(|repo| repo.chart("web", "1.0.0"));
        let app = application("web", "1.1.0");
        let run = |flags: &[&str], status| {
            let args = [&["chart", "--format", format], flags].concat();
            snapshot.command(&publish(&app, &remote, &args).exits(status));
            refs(&remote)
        };
        assert_eq!(refs(&remote), run(&["--dry-run"], 0));
        let published = run(&[], 0);
        assert_eq!(run(&[], 0), published);
        app.write("chart/values.yaml", "# What to say.\ngreeting: bye\n");
        assert_eq!(run(&[], 1), published);
        assert_eq!(remote.git(&["rev-list", "--count", "main"]), "2");
    }
}

#[test]
fn a_failed_check_pushes_nothing_and_points_at_the_users_files() {
    let snapshot = Snapshot::new("publish/failed_check");
    let remote = remote(|repo| repo.chart("web", "1.0.0"));
    let (app, before) = (application("web", "1.0.1"), refs(&remote));
    app.write("chart/templates/broken.yaml", "{{ end }}\n");
    for flags in [&[][..], &["--propose"], &["--format", "github"]] {
        snapshot.command(&publish(&app, &remote, &[&["./chart"], flags].concat()).exits(1));
    }
    assert_eq!(refs(&remote), before);
}

#[test]
fn the_numbers_of_removed_and_withheld_versions_stay_used() {
    let snapshot = Snapshot::new("publish/used_numbers");
    let config = "removed: {1.0.0: Leaked.}\nyanked: {1.0.2: Slow.}\n";
    let remote = remote(|repo| {
        (repo.chart("web", "1.0.1").chart("web", "1.0.2"))
            .write("types/web/1.0.1/templates/a.yaml", "{{ end }}")
            .write("types/web/type.yaml", config)
    });
    for (version, status) in [("1.0.0", 1), ("1.0.1", 1), ("1.0.2", 0)] {
        let app = application("web", version);
        snapshot.command(&publish(&app, &remote, &["chart"]).exits(status));
    }
}

#[test]
fn an_empty_remote_gets_its_first_commit_even_without_a_git_identity() {
    let (remote, app) = (Repo::new().cloned(&["--bare"]), application("web", "1.0.0"));
    publish(&app, &remote, &["chart", "-m", "From a test."]).exits(0);
    assert_eq!(
        remote.git(&["log", "--format=%an: %B", "main"]),
        "Charthouse: Publish web 1.0.0\n\nFrom a test."
    );
    app.git(&["config", "user.name", "Release job"]);
    publish(&app, &remote, &["chart", "--version", "1.0.1"]).exits(0);
    assert_eq!(
        remote.git(&["log", "-1", "--format=%an", "main"]),
        "Release job"
    );
    assert_eq!(
        Server::start(&remote).version("web", "1.0.1")["state"],
        "published"
    );
}

#[test]
fn a_higher_version_replaces_the_working_folder_and_a_hotfix_does_not() {
    let remote = remote(|repo| {
        (repo.write(
            "charthouse.yaml",
            "sources: [charts/*]\nexempt: [README.md]\n",
        ))
        .chart_at("charts/web", "web", "1.0.0", "")
        .write("charts/web/old/notes.txt", "Old.")
    });
    let app = application("web", "2.0.0");
    publish(&app, &remote, &["chart"]).exits(0);
    let working_folder = remote.git(&["rev-parse", "main:charts/web"]);
    assert!(!files(&remote, "main").contains(&"charts/web/old/notes.txt".to_owned()));
    publish(&app, &remote, &["chart", "--version", "1.0.1"]).exits(0);
    assert_eq!(
        remote.git(&["rev-parse", "main:charts/web"]),
        working_folder
    );
    publish(&app, &remote, &["chart", "--name", "api"]).exits(0);
    assert_contains(
        files(&remote, "main").join(" "),
        &["types/web/1.0.1/Chart.yaml", "types/api/2.0.0/Chart.yaml"],
    );
    app.write("chart/README.md", "Reworded.");
    assert_eq!(
        publish_json(&app, &remote, &["chart"], 0)["outcome"],
        "unchanged"
    );
    let server = Server::start(&remote);
    for helm in helms() {
        for version in ["1.0.0", "1.0.1", "2.0.0"] {
            let args = [
                "template",
                "web",
                "--repo",
                &server.url,
                "--version",
                version,
            ];
            assert_contains(
                helm.run(&args).exits(0).stdout,
                &[&format!("web-{version}")],
            );
        }
    }
}

#[test]
fn a_registry_in_a_folder_that_is_not_searched_for_charts_is_found() {
    let remote = remote(|repo| repo.write("docs/charthouse.yaml", "name: real\n"));
    let refused = publish(&application("web", "1.0.0"), &remote, &["chart"]).exits(2);
    assert_contains(refused.stderr, &["pass --root docs"]);
}

#[test]
fn a_registry_among_test_fixtures_is_not_taken_for_the_real_one() {
    let remote = remote(|repo| {
        repo.write("test-fixtures/a/charthouse.yaml", "name: fixture\n")
            .chart_at("charts/db", "db", "1.0.0", "")
    });
    publish(&application("web", "1.0.0"), &remote, &["chart"]).exits(0);
    assert_contains(files(&remote, "main").join(" "), &["charts/web/"]);
}

#[test]
fn charts_that_are_detected_without_settings_stay_detected() {
    let snapshot = Snapshot::new("publish/detected");
    let remote = remote(|repo| repo.chart_at("charts/web", "web", "1.0.0", ""));
    let app = application("web", "2.0.0");
    publish(&app, &remote, &["chart"]).exits(0);
    publish(&app, &remote, &["chart", "--name", "api"]).exits(0);
    snapshot.command(&publish(&app, &remote, &["chart", "--version", "1.0.1"]).exits(2));
    assert!(
        files(&remote, "main")
            .iter()
            .all(|path| path.starts_with("charts/"))
    );
}

#[test]
fn a_registry_in_a_folder_has_to_be_named() {
    let snapshot = Snapshot::new("publish/root");
    let remote = remote(|repo| repo.write("deploy/registry/charthouse.yaml", "name: ours\n"));
    let app = application("web", "1.0.0");
    for root in [".", "deploy/typo", "../other"] {
        snapshot.command(&publish(&app, &remote, &["chart", "--root", root]).exits(2));
    }
    publish(&app, &remote, &["chart", "--root", "deploy/registry/"]).exits(0);
    let inside = format!("{}/deploy/registry", remote.arg());
    publish(
        &app,
        &remote,
        &["chart", "--to", &inside, "--version", "1.0.1"],
    )
    .exits(0);
    let paths = ["1.0.0", "1.0.1"].map(|version| format!("deploy/registry/types/web/{version}/"));
    assert_contains(files(&remote, "main").join(" "), &[&paths[0], &paths[1]]);
}

#[test]
fn a_registry_in_a_folder_has_to_be_named_even_if_its_charts_are_detected_from_the_top() {
    let remote = remote(|repo| {
        repo.write("registry/charthouse.yaml", "sources: [charts/*]\n")
            .chart_at("registry/charts/db", "db", "1.0.0", "")
    });
    let before = refs(&remote);
    let refused = publish(&application("web", "1.0.0"), &remote, &["chart"]).exits(2);
    assert_contains(refused.stderr, &["pass --root registry"]);
    assert_eq!(refs(&remote), before);
}

#[test]
fn the_branch_setting_chooses_the_target() {
    let snapshot = Snapshot::new("publish/branch_setting");
    let remote = remote(|repo| repo.write("charthouse.yaml", "branch: live\n"));
    let app = application("web", "1.0.0");
    snapshot.command(&publish(&app, &remote, &["chart"]).exits(2));
    snapshot.command(&publish(&app, &remote, &["chart", "--branch", "a..b"]).exits(2));
    remote.git(&["branch", "live", "main"]);
    assert_eq!(publish_json(&app, &remote, &["chart"], 0)["branch"], "live");
    assert_eq!(files(&remote, "main"), ["charthouse.yaml"]);
}

#[test]
fn a_new_preview_branch_gets_the_settings_and_the_dependencies_of_the_published_branch() {
    let snapshot = Snapshot::new("publish/preview");
    let remote =
        remote(|repo| (repo.write("charthouse.yaml", "name: ours\n")).chart("lib", "1.2.0"));
    let (app, main) = (Repo::new(), remote.git(&["rev-parse", "main"]));
    let dependencies = "dependencies: [{name: lib, version: ^1, repository: '@ours'}]\n";
    app.chart_at("chart", "web", "1.4.0", dependencies);
    for version in ["1.4.0-pr12.1", "1.4.0-pr12.2", "1.4.0-pr12.1"] {
        let args = ["chart", "--branch", "previews", "--version", version];
        snapshot.command(&publish(&app, &remote, &args).exits(0));
    }
    snapshot.value("files", files(&remote, "previews"));
    assert_eq!(remote.git(&["rev-parse", "main"]), main);
    let server = Server::start_with(&remote, &[remote.arg(), "--branch", "previews"], &[]);
    for helm in helms() {
        let args = [
            "template",
            "web",
            "--repo",
            &server.url,
            "--version",
            "1.4.0-pr12.2",
        ];
        assert_contains(
            helm.run(&args).exits(0).stdout,
            &["web-1.4.0-pr12.2", "lib-1.2.0"],
        );
    }
}

#[test]
fn a_proposal_is_repeatable_and_never_needs_force() {
    let snapshot = Snapshot::new("publish/propose");
    let remote = remote(|repo| repo.chart("web", "1.0.0"));
    let (app, main) = (
        application("web", "1.1.0"),
        remote.git(&["rev-parse", "main"]),
    );
    let propose = || {
        snapshot.command(&publish(&app, &remote, &["chart", "--propose"]).exits(0));
        refs(&remote)
    };
    assert_eq!(propose(), propose());
    app.write("chart/README.md", "# web\n\nReviewed.\n");
    assert_eq!(propose().lines().count(), 3);
    assert_eq!(remote.git(&["rev-parse", "main"]), main);

    let report = publish_json(&app, &remote, &["chart", "--propose"], 0);
    remote.git(&[
        "update-ref",
        "refs/heads/main",
        report["proposal"].as_str().unwrap(),
    ]);
    propose();
    let args = ["chart", "--propose", "--branch", "missing"];
    snapshot.command(&publish(&app, &remote, &args).exits(2));
}
