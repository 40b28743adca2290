//! Tests `init`, `new`, `add` and `yank`. The files that they write have to pass `check`.

mod signed;
mod working_folders;

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::{Value, json};

use crate::support::*;

pub(crate) fn run_in(folder: &Path, line: &str) -> Run {
    let args: Vec<&str> = line.split(' ').collect();
    charthouse_with(&args, |command| command.current_dir(folder))
}

#[track_caller]
pub(crate) fn run_ok(repo: &Repo, line: &str) -> Value {
    run_in(repo.path(), &format!("{line} --format json"))
        .exits(0)
        .json()
}

/// Records a command that has to fail, and asserts that it changed nothing in the work tree.
#[track_caller]
pub(crate) fn assert_rejected(snapshot: &Snapshot, repo: &Repo, line: &str) {
    let state = || {
        [
            repo.git(&["status", "--porcelain", "--ignored", "-uall"]),
            repo.git(&["diff"]),
        ]
    };
    let before = state();
    snapshot.command(&run_in(repo.path(), line).exits(2));
    assert_eq!(state(), before);
}

pub(crate) fn read(repo: &Repo, path: &str) -> String {
    fs::read_to_string(repo.path().join(path)).unwrap()
}

pub(crate) fn written_paths(outcome: &Value) -> Vec<String> {
    column(&outcome["written"], "path")
}

#[test]
fn skeletons_created_before_git_init_have_no_findings() {
    let snapshot = Snapshot::new("authoring/skeletons");
    let folder = temp_dir();
    let run = |line| run_in(folder.path(), line);
    snapshot.command(&run("new a").exits(2));
    snapshot.command(&run("init").exits(0));
    for line in [
        "new my_chart",
        "new no --owner a:,b",
        "new my-dm --kind dm",
        "new my-kcl major --kind kcl",
        "new my-dm minor",
        "new my-kcl",
    ] {
        run(line).exits(0);
    }
    Run::of(isolated("git", folder.path()).arg("init")).exits(0);
    let report = run("check --format json").exits(0).json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(
        column(&report["versions"], "version"),
        ["0.1.0", "0.2.0", "1.0.0", "1.0.1", "0.1.0", "0.1.0"]
    );
    let schema = fs::read_to_string(folder.path().join("types/my-dm/0.2.0/my-dm.jinja.schema"));
    assert_contains(schema.unwrap(), &["  version: 0.2.0\n"]);
    for helm in helms() {
        helm.run(&[
            "lint",
            "--strict",
            arg(&folder.path().join("types/my_chart/0.1.0")),
        ])
        .exits(0);
    }
}

#[test]
fn init_writes_the_ci_job_for_a_subfolder_only_once() {
    let snapshot = Snapshot::new("authoring/init_errors");
    let repo = Repo::new();
    repo.git(&[
        "remote",
        "add",
        "origin",
        "git@github.example.com:a/gitlab.git",
    ]);
    repo.git(&["symbolic-ref", "HEAD", "refs/heads/live"]);
    assert_rejected(&snapshot, &repo, "init reg --url example.com");
    let outcome = run_ok(
        &repo,
        "init reg --name stable --url https://example.com --merges squash",
    );
    assert_eq!(
        written_paths(&outcome),
        ["reg/charthouse.yaml", ".github/workflows/charthouse.yml"]
    );
    assert_contains(
        read(&repo, "reg/charthouse.yaml"),
        &["\nname: stable\n", "\nmerges: squash\n"],
    );
    assert_contains(
        read(&repo, ".github/workflows/charthouse.yml"),
        &[" path: reg\n", "branches: [live]"],
    );
    assert_eq!(
        run_ok(&repo, "init reg --merges squash")["written"],
        json!([])
    );

    assert_eq!(
        written_paths(&run_ok(&repo, "init reg --ci gitlab")),
        [".gitlab/charthouse.yml", ".gitlab-ci.yml"]
    );
    assert_contains(
        read(&repo, ".gitlab/charthouse.yml"),
        &["CHECK_PATH: reg\n"],
    );
    run_ok(&repo, "new a --registry reg");
    run_in(&repo.path().join("reg/types/a/0.1.0/templates"), "new a").exits(0);
    assert_eq!(
        column(&run_ok(&repo, "check reg")["versions"], "version"),
        ["0.1.0", "0.1.1"]
    );
}

#[test]
fn init_sets_history_starts_here_only_if_needed_or_requested() {
    let snapshot = Snapshot::new("authoring/init_adopt");
    let repo = Repo::new();
    repo.chart("a", "1.0.0").commit("add");
    for (line, adopts) in [("init", false), ("init --adopt", true)] {
        run_ok(&repo, line);
        assert_eq!(
            read(&repo, "charthouse.yaml").contains("historyStartsHere"),
            adopts
        );
        repo.remove("charthouse.yaml");
    }
    repo.write("types/a/1.0.0/README.md", "Edited.")
        .commit("edit");
    snapshot.value("notes", &run_ok(&repo, "init")["notes"]);
    run_ok(&repo, "check --all");
}

#[test]
fn a_copied_version_differs_only_in_its_version_number() {
    let repo = Repo::new();
    let manifest = |version| {
        format!(
            "\u{feff}# 1.0.0\r\napiVersion: v2\r\nappVersion: 1.0.0\r\nversion: '{version}' # ours\r\nname: a\r\n"
        )
    };
    repo.chart_at("types/a/v1", "a", "1.0.0", "")
        .write("types/a/v1/Chart.yaml", manifest("1.0.0"));
    repo.write("types/a/v1/run.sh", "true\n")
        .link("types/a/v1/NOTES.md", "README.md");
    fs::set_permissions(
        repo.path().join("types/a/v1/run.sh"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    repo.commit("add");

    assert_eq!(
        written_paths(&run_ok(&repo, "new a minor")),
        ["types/a/v1.1"]
    );
    // Unlike `new`, `--roll-forward` copies the published files from git.
    assert_eq!(
        written_paths(&run_ok(&repo, "yank a:1.1 --reason Bad. --roll-forward"))[1],
        "types/a/v1.1.1"
    );
    run_ok(&repo, "check");
    repo.commit("copy");
    for (folder, version) in [("v1.1", "1.1.0"), ("v1.1.1", "1.1.1")] {
        assert_eq!(
            read(&repo, &format!("types/a/{folder}/Chart.yaml")),
            manifest(version)
        );
        let copy = format!("HEAD:types/a/{folder}");
        assert_eq!(
            repo.git(&["diff", "--name-only", "HEAD:types/a/v1", &copy]),
            "Chart.yaml"
        );
    }
    assert_eq!(written_paths(&run_ok(&repo, "new a major")), ["types/a/v2"]);
}

#[test]
fn new_never_reuses_a_number_and_copies_a_backport_from_its_own_release_line() {
    let snapshot = Snapshot::new("authoring/version_numbers");
    let repo = Repo::new();
    repo.chart("a", "1.0.0")
        .chart("a", "2.0.0")
        .chart("a", "2.0.1")
        .chart("a", "2.1.0-rc.1");
    repo.write("types/a/2.0.2/draft", "").commit("add");
    repo.write("types/a/type.yaml", "removed: {2.0.1: A secret.}\n");
    repo.remove("types/a/2.0.1")
        .remove("types/a/2.0.2")
        .commit("tidy");

    assert_rejected(&snapshot, &repo, "new a 2.0.2");
    assert_rejected(&snapshot, &repo, "new a --from 2.0.1");
    assert_rejected(&snapshot, &repo, "new a --from 3");
    assert_rejected(&snapshot, &repo, "new a --kind kcl");
    for line in [
        "new a",
        "new a 1.0.1",
        "new a --from 2.1.0-rc.1",
        "new a minor --from 2",
    ] {
        snapshot.value(line, run_ok(&repo, line));
    }
    run_ok(&repo, "check");
}

#[test]
fn a_failed_command_rolls_back_its_writes() {
    let snapshot = Snapshot::new("authoring/failed_write");
    let repo = Repo::new();
    repo.chart("a", "1.0.0")
        .chart("a", "1.0.1")
        .write("types/a/type.yaml", "owners: [x]\n");
    repo.write(".gitignore", "/types/a/1.0.2\n/types/b\n")
        .commit("add");
    repo.write("types/a/1.0.2/mine.txt", "Mine.");
    assert_rejected(
        &snapshot,
        &repo,
        "yank a:1.0.1 --reason Bad. --roll-forward",
    );
    assert_rejected(&snapshot, &repo, "new b");
    assert!(!repo.path().join("types/b").exists());
}

#[test]
fn add_chooses_the_folder_from_the_manifest_of_each_kind() {
    let snapshot = Snapshot::new("authoring/add");
    let (repo, source) = (Repo::new(), Repo::new());
    run_ok(&repo, "init");
    source
        .chart_at(".", "a", "1.0.0", "")
        .write(".helmignore", "outside\nci/\n");
    source
        .write("ci/x-values.yaml", "greeting: hi\n")
        .link("outside", "../nothing");
    let add = format!("add {}", source.arg());
    snapshot.value("notes", &run_ok(&repo, &add)["notes"]);
    let exists = |path: &str| {
        repo.path()
            .join("types/a/1.0.0")
            .join(path)
            .symlink_metadata()
            .is_ok()
    };
    assert_eq!(
        [".git", "outside", "ci/x-values.yaml"].map(exists),
        [false, false, true]
    );
    assert_rejected(&snapshot, &repo, &add);
    assert_eq!(
        written_paths(&run_ok(&repo, &format!("{add} --version 1.0.1"))),
        ["types/a/1.0.1"]
    );

    let source = Repo::new();
    source.write(
        "b.tgz",
        pack(&[("b/Chart.yaml", "apiVersion: v2\nname: b\nversion: 2.0.0\n")]),
    );
    source.write(
        "c.tgz",
        pack(&[("kcl.mod", "[package]\nname = 'c'\nversion = '0.1.0'\n")]),
    );
    source
        .write("dm/d.jinja", "resources: []\n")
        .write("dm/d.jinja.schema", "info: {title: D}\n");
    source
        .write("junk.tgz", "junk")
        .chart_at("bad", "bad", "1.0.0", "")
        .write("bad/templates/a.yaml", "{{ end }}");
    let add = |rest: &str| format!("add {}/{rest}", source.arg());
    assert_rejected(&snapshot, &repo, &add("dm"));
    assert_rejected(&snapshot, &repo, &add("junk.tgz"));
    for (rest, folder) in [
        ("b.tgz", "types/b/2.0.0"),
        ("c.tgz --name e", "types/e/0.1.0"),
        ("dm --version 1", "types/d/1.0.0"),
    ] {
        assert_eq!(written_paths(&run_ok(&repo, &add(rest))), [folder]);
    }
    run_ok(&repo, "check");
    let run = run_in(repo.path(), &add("bad")).exits(1);
    snapshot.command(&run);
    assert_contains(&run.stdout, &["types/bad/1.0.0/templates/a.yaml:1"]);
}

#[test]
fn yank_lists_embedding_versions_rolls_forward_and_can_be_undone() {
    let snapshot = Snapshot::new("authoring/yank_errors");
    let repo = Repo::new();
    let type_config = "# Ours.\r\nowners: [x] # all\r\n";
    repo.chart("a", "1.0.0")
        .chart("a", "1.0.1")
        .write("types/a/1.0.1/README.md", "Bad.");
    repo.chart_with("b", "1.0.0", &[("a", "~1.0")])
        .chart_with("c", "1.0.0", &[("b", "1.0.0")]);
    repo.write("types/a/type.yaml", type_config).commit("add");
    for range in ["a", "a:~1.0", "a:1.x"] {
        assert_rejected(&snapshot, &repo, &format!("yank {range} --reason Bad."));
    }
    assert_rejected(&snapshot, &repo, "yank a:1.0.1");
    assert_rejected(&snapshot, &repo, "yank b:1 --reason Bad. --roll-forward");

    let outcome = run_ok(&repo, "yank a:1.0.1 --reason Wrong. --roll-forward");
    assert_eq!(column(&outcome["embedders"], "name"), ["b", "c"]);
    assert_eq!(
        read(&repo, "types/a/1.0.2/README.md"),
        read(&repo, "types/a/1.0.0/README.md")
    );
    assert_eq!(
        written_paths(&run_ok(&repo, "yank a:=1.0.1 --reason Bad. --roll-forward")),
        ["types/a/type.yaml"]
    );
    assert_eq!(
        read(&repo, "types/a/type.yaml"),
        format!("{type_config}yanked:\r\n  1.0.1: Bad.\r\n")
    );
    run_ok(&repo, "check");

    run_ok(&repo, "yank a:1.0.1 --undo");
    assert_eq!(read(&repo, "types/a/type.yaml"), type_config);
    run_ok(&repo, "yank b:v1 --reason Bad.");
    run_ok(&repo, "yank b:1.0.0 --undo");
    assert!(!repo.path().join("types/b/type.yaml").exists());
    repo.write("types/a/type.yaml", "owners: [x]\nyankd: {}\n");
    assert_rejected(&snapshot, &repo, "yank a:1.0.1 --reason Bad.");
}
