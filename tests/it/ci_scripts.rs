//! Tests the files in `ci/`. The hook runs on real pushes, and the scripts of the CI jobs are run
//! and linted.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use crate::support::*;

pub(crate) const RELEASE_WORKFLOW: &str = "../.github/workflows/release.yml";
pub(crate) const ACTIONS: [&str; 2] = ["github/action.yml", "github/publish/action.yml"];
pub(crate) const GITLAB_JOBS: [&str; 3] = [
    "gitlab/check.yml",
    "gitlab/publish.yml",
    "gitlab/vendor.yml",
];

pub(crate) fn ci_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("ci").join(path)
}

pub(crate) fn read_ci_yaml(path: &str) -> Value {
    serde_yaml::from_str(&fs::read_to_string(ci_path(path)).unwrap()).unwrap()
}

/// Returns a command that runs `program` in `repo`, with Charthouse on its `PATH`.
pub(crate) fn with_charthouse(program: &str, repo: &Repo) -> Command {
    let system_path = env::var_os("PATH").unwrap();
    let program_folder = Path::new(PROGRAM).parent().unwrap().to_owned();
    let path = env::join_paths(
        [program_folder]
            .into_iter()
            .chain(env::split_paths(&system_path)),
    );
    let mut command = isolated(program, repo.path());
    command.env("PATH", path.unwrap());
    command
}

/// Returns an empty bare repository with the hook, and a repository to push from.
fn remote_with_hook() -> (Repo, Repo) {
    let author = Repo::new();
    let remote = author.cloned(&["--bare"]);
    remote.git(&["symbolic-ref", "HEAD", "refs/heads/main"]);
    fs::create_dir_all(remote.path().join("hooks")).unwrap();
    // The hook is linked because a copy can't be executed while another test's child process holds
    // it open.
    symlink(
        ci_path("pre-receive"),
        remote.path().join("hooks/pre-receive"),
    )
    .unwrap();
    (remote, author)
}

fn push(author: &Repo, remote: &Repo, refspec: &str) -> Run {
    Run::of(with_charthouse("git", author).args(["push", remote.arg(), refspec]))
}

/// Returns the repositories of [`remote_with_hook`] after a first push of `web:1.0.0`.
fn remote_with_version() -> (Repo, Repo) {
    let (remote, author) = remote_with_hook();
    author.chart("web", "1.0.0").commit("Add web");
    assert_contains(
        push(&author, &remote, "main").exits(0).stderr,
        &["web:1.0.0", "Passed"],
    );
    (remote, author)
}

/// Returns what the hook printed during a push, without git's own lines.
fn hook_output(push: &Run) -> String {
    let lines = push
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("remote: "));
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}

fn edit_published_version(author: &Repo) {
    author
        .write("types/web/1.0.0/values.yaml", "greeting: bye\n")
        .commit("Edit web");
}

#[test]
fn a_new_version_is_accepted_from_loose_objects_and_from_a_pack() {
    let snapshot = Snapshot::new("ci_scripts/accepted");
    let (remote, author) = remote_with_version();
    for (version, limit) in [("1.0.1", "1000"), ("1.0.2", "1")] {
        remote.git(&["config", "receive.unpackLimit", limit]);
        let head = author.chart("web", version).commit("Add a version");
        snapshot.value(
            version,
            hook_output(&push(&author, &remote, "main").exits(0)),
        );
        assert_eq!(remote.git(&["rev-parse", "main"]), head);
    }
}

#[test]
fn a_mutation_is_rejected_only_on_the_published_branch() {
    let snapshot = Snapshot::new("ci_scripts/mutation");
    let (remote, author) = remote_with_version();
    let head = remote.git(&["rev-parse", "main"]);
    edit_published_version(&author);
    let output = hook_output(&push(&author, &remote, "main").exits(1));
    assert_contains(&output, &["version-mutated"]);
    snapshot.value("push", output);
    assert_eq!(remote.git(&["rev-parse", "main"]), head);
    for refspec in ["main:refs/heads/main2", "main:refs/tags/v1", ":main2"] {
        push(&author, &remote, refspec).exits(0);
    }
}

#[test]
fn a_force_push_and_a_deletion_are_rejected() {
    let snapshot = Snapshot::new("ci_scripts/deletion");
    let (remote, author) = remote_with_version();
    remote.git(&["config", "receive.denyDeleteCurrent", "ignore"]);
    author.git(&["commit", "--amend", "--message", "Reword"]);
    assert_contains(
        push(&author, &remote, "+main").exits(1).stderr,
        &["history-rewritten"],
    );
    snapshot.value(
        "deletion",
        hook_output(&push(&author, &remote, ":main").exits(1)),
    );
}

#[test]
fn a_first_push_is_checked_even_if_head_names_another_branch() {
    let (remote, author) = remote_with_hook();
    author
        .chart("web", "1.0.0")
        .write("types/web/1.0.0/templates/a.yaml", "{{ end }}")
        .commit("Add web");
    for head in ["refs/heads/main", "refs/heads/master"] {
        remote.git(&["symbolic-ref", "HEAD", head]);
        assert_contains(
            push(&author, &remote, "main").exits(1).stderr,
            &["template-syntax"],
        );
    }
}

#[test]
fn the_hook_reads_the_branch_and_the_root_from_git_config() {
    let (remote, author) = remote_with_hook();
    remote.git(&["config", "charthouse.branch", "live"]);
    remote.git(&["config", "charthouse.root", "our charts"]);
    author
        .chart_at("our charts/types/web/1.0.0", "web", "1.0.0", "")
        .commit("Add web");
    push(&author, &remote, "main:live").exits(0);
    author
        .remove("our charts/types/web/1.0.0/README.md")
        .commit("Edit web");
    assert_contains(
        push(&author, &remote, "main:live").exits(1).stderr,
        &["version-mutated"],
    );
    push(&author, &remote, "main").exits(0);
}

#[test]
fn the_hook_also_checks_the_branch_that_the_settings_name() {
    for settings in [
        "\u{feff}branch: live\n",
        "{\"name\": \"a\", \"branch\": live}",
        "name: a\r\nbranch:  'live' # ours\r\n",
    ] {
        let (remote, author) = remote_with_hook();
        author
            .write("charthouse.yaml", settings)
            .chart("web", "1.0.0")
            .commit("Add web");
        for refspec in ["main", "main:live"] {
            push(&author, &remote, refspec).exits(0);
        }
        edit_published_version(&author);
        assert_contains(
            push(&author, &remote, "main:live").exits(1).stderr,
            &["version-mutated"],
        );
        push(&author, &remote, "main:other").exits(0);
    }
}

#[test]
fn the_hook_rejects_a_push_if_charthouse_is_not_installed() {
    let snapshot = Snapshot::new("ci_scripts/missing_program");
    let (remote, author) = remote_with_hook();
    author.chart("web", "1.0.0").commit("Add web");
    let only_git = temp_dir();
    for name in ["git", "sh"] {
        symlink(tool(name).unwrap(), only_git.path().join(name)).unwrap();
    }
    let mut git = isolated("git", author.path());
    git.env("PATH", only_git.path())
        .args(["push", remote.arg(), "main"]);
    snapshot.value("push", hook_output(&Run::of(&mut git).exits(1)));
}

#[test]
fn the_hook_finds_the_pushed_objects_in_the_environment_that_gitlab_gives_it() {
    let (remote, author) = remote_with_version();
    let old = remote.git(&["rev-parse", "main"]);
    let added = author.chart("web", "1.0.1").commit("Add a version");
    edit_published_version(&author);
    let edited = author.git(&["rev-parse", "main"]);
    let elsewhere = temp_dir();
    for incoming in [&remote.path().join("objects/incoming"), elsewhere.path()] {
        fs::create_dir_all(incoming.join("pack")).unwrap();
        let script =
            r#"git rev-list --objects "$1..main" | git pack-objects --quiet "$2/pack/pack""#;
        Run::of(isolated("sh", author.path()).args(["-ec", script, "sh", &old, arg(incoming)]))
            .exits(0);
        for (new, status, expected) in [(&added, 0, "web:1.0.1"), (&edited, 1, "version-mutated")] {
            let mut hook = with_charthouse("sh", &remote);
            hook.args([
                "-c",
                &format!("echo {old} {new} refs/heads/main | hooks/pre-receive 2>&1"),
            ])
            .env_remove("HOME")
            .env_remove("CHARTHOUSE_CACHE")
            .env("GIT_DIR", remote.path())
            .env("GIT_OBJECT_DIRECTORY", incoming)
            .env(
                "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                remote.path().join("objects"),
            );
            assert_contains(Run::of(&mut hook).exits(status).stdout, &[expected]);
        }
    }
}

/// Returns the scripts among the steps of a workflow's job or of an action's `runs`.
pub(crate) fn step_scripts(job: &Value) -> Vec<String> {
    let mut scripts = column(&job["steps"], "run");
    scripts.retain(|script| script != "null");
    scripts
}

pub(crate) fn action_scripts(path: &str) -> Vec<String> {
    step_scripts(&read_ci_yaml(path)["runs"])
}

/// Returns the script of the one job in the file at `path`.
pub(crate) fn gitlab_script(path: &str) -> String {
    let file = read_ci_yaml(path);
    let mut jobs = file.as_object().unwrap().values();
    let lines = jobs.find_map(|job| job.get("script")).unwrap();
    serde_json::from_value::<Vec<String>>(lines.clone())
        .unwrap()
        .join("\n")
}

#[test]
fn the_action_annotates_and_writes_the_summary() {
    let snapshot = Snapshot::new("ci_scripts/action_summary");
    let (_, author) = remote_with_version();
    edit_published_version(&author);
    let (scripts, folder) = (action_scripts("github/action.yml"), temp_dir());
    assert!(!scripts.concat().contains("${{"), "inputs go through `env`");
    let summary = folder.path().join("summary");
    let mut step = with_charthouse("bash", &author);
    step.args(["-ec", scripts.last().unwrap()])
        .envs([
            ("CHECK_PATH", "."),
            ("CHECK_ARGS", "--base HEAD^ --head HEAD"),
        ])
        .env("GITHUB_STEP_SUMMARY", &summary);
    assert_contains(
        Run::of(&mut step).exits(1).stdout,
        &["::error title=version-mutated"],
    );
    snapshot.value("summary", fs::read_to_string(summary).unwrap());
}

#[test]
fn the_gitlab_job_fetches_its_base_and_writes_the_report_in_either_kind_of_pipeline() {
    let (remote, _) = remote_with_version();
    let merge_request = [
        ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"),
        ("CI_MERGE_REQUEST_PROJECT_ID", "1"),
        ("CI_PROJECT_ID", "1"),
    ];
    for pipeline in [&merge_request[..], &[("CI_COMMIT_BRANCH", "topic")]] {
        let job = remote.cloned(&[]);
        job.git(&["checkout", "--detach"]);
        job.git(&["branch", "--delete", "main"]);
        job.git(&["update-ref", "-d", "refs/remotes/origin/main"]);
        edit_published_version(&job);
        let mut script = with_charthouse("sh", &job);
        script
            .args(["-ec", &gitlab_script("gitlab/check.yml")])
            .envs(pipeline.iter().copied())
            .envs([
                ("CHECK_PATH", "."),
                ("CI_DEFAULT_BRANCH", "main"),
                ("PUBLISHED_BRANCH", "main"),
            ]);
        Run::of(&mut script).exits(1);
        let report = fs::read_to_string(job.path().join("charthouse.xml")).unwrap();
        assert_contains(report, &[r#"<failure type="version-mutated""#]);
    }
}

#[test]
fn the_gitlab_job_does_not_change_which_pipelines_a_project_has() {
    let file = read_ci_yaml("gitlab/check.yml");
    for key in ["/workflow", "/charthouse/rules", "/charthouse/only"] {
        assert_eq!(file.pointer(key), None, "{key}");
    }
}

#[test]
fn the_scripts_pass_shellcheck() {
    let Some(shellcheck) = tool("shellcheck") else {
        return;
    };
    let repo = Repo::new();
    let lint = |path: &Path| Run::of(isolated(&shellcheck, repo.path()).arg(path)).exits(0);
    let mut files = isolated(&shellcheck, repo.path());
    files
        .current_dir(ci_path(".."))
        .args([
            "ci/pre-receive",
            "ci/download",
            "ci/github/install",
            "ci/image/ssh",
        ])
        .args(["tests/demo.sh", "tests/installed", "tests/schemathesis"]);
    Run::of(&mut files).exits(0);
    let github = ACTIONS.into_iter().flat_map(action_scripts);
    let github = github.map(|script| format!("#!/bin/bash -e\n{script}"));
    let gitlab = GITLAB_JOBS.map(|path| format!("#!/bin/sh -e\n{}", gitlab_script(path)));
    for script in github.chain(gitlab) {
        repo.write("script", script);
        lint(Path::new("script"));
    }
}

#[test]
fn the_workflow_and_the_action_pass_actionlint() {
    let Some(actionlint) = tool("actionlint") else {
        return;
    };
    let read = |path| fs::read_to_string(ci_path(path)).unwrap();
    let workflow = read("github/check.yml");
    let repo = Repo::new();
    // actionlint checks the metadata and the inputs only for a local action.
    let local = workflow.replace("OWNER/charthouse/ci/github@v0.2.0", "./action");
    assert_ne!(local, workflow);
    repo.write(".github/workflows/check.yml", workflow)
        .write(".github/workflows/pages.yml", read("github/pages.yml"))
        .write(".github/workflows/local.yml", local)
        .write(".github/workflows/release.yml", read(RELEASE_WORKFLOW))
        .write("action/action.yml", read("github/action.yml"));
    let to_local = |workflow: &str| {
        (workflow.replace("OWNER/charthouse/ci/github", "./action")).replace("@v0.2.0", "")
    };
    repo.write(
        "action/publish/action.yml",
        read("github/publish/action.yml"),
    )
    .write(
        ".github/workflows/vendor.yml",
        to_local(&read("github/vendor.yml")),
    );
    let guide = read("../docs/guides/publish-from-ci.md");
    let examples = (guide.split("```yaml\n# .github/workflows/").skip(1)).map(|example| {
        example
            .split("```")
            .next()
            .unwrap()
            .split_once('\n')
            .unwrap()
    });
    let written = examples.map(|(file, workflow)| {
        repo.write(&format!(".github/workflows/{file}"), to_local(workflow))
    });
    assert_eq!(written.count(), 2);
    Run::of(&mut isolated(actionlint, repo.path())).exits(0);
}
