//! Runs the scripts of the CI jobs that publish a chart, and of those that vendor a bot's updates.

use std::{fs, process::Command};

use super::{application, refs, remote};
use crate::{
    ci_scripts::{gitlab_script, read_ci_yaml, step_scripts, with_charthouse},
    support::*,
};

#[test]
fn the_action_publishes_and_sets_its_outputs() {
    let snapshot = Snapshot::new("publish/action");
    let (remote, app) = (remote(|repo| repo), application("web", "0.0.0"));
    let action = read_ci_yaml("github/publish/action.yml");
    let scripts = step_scripts(&action["runs"]);
    assert!(!scripts.concat().contains("${{"), "inputs go through `env`");
    let run = |inputs: &[(&str, &str)], status| {
        let job = temp_dir();
        let mut step = with_charthouse("bash", &app);
        step.args(["-eo", "pipefail", "-c", scripts.last().unwrap()]);
        for (name, input) in action["inputs"].as_object().unwrap() {
            let given = inputs.iter().find(|given| given.0 == name);
            let value = match name.as_str() {
                "path" => "chart",
                "to" => remote.arg(),
                _ => given.map_or(input["default"].as_str().unwrap(), |given| given.1),
            };
            step.env(
                format!("PUBLISH_{}", name.to_uppercase().replace('-', "_")),
                value,
            );
        }
        for file in ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"] {
            step.env(file, job.path().join(file));
        }
        step.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|key| (key, "1750000000 +0000")));
        snapshot.value("log", Run::of(&mut step).exits(status).stdout);
        let outputs = fs::read_to_string(job.path().join("GITHUB_OUTPUT")).unwrap_or_default();
        snapshot.value("outputs", &outputs);
        outputs
    };
    run(&[("dry-run", "yes")], 2);
    run(&[("dry-run", "true"), ("args", "--name api")], 0);
    run(&[("version", "v1.0.0"), ("propose", "true")], 0);
    let outputs = run(
        &[
            ("version", "1.0.0-pr1.1"),
            ("branch", "previews"),
            ("app-version", "a b"),
        ],
        0,
    );
    let keys = outputs.lines().map(|line| line.split('=').next().unwrap());
    assert!(keys.eq(action["outputs"].as_object().unwrap().keys()));
    let manifest = remote.git(&["show", "previews:types/web/1.0.0-pr1.1/Chart.yaml"]);
    assert_contains(manifest, &["appVersion: a b"]);
}

#[test]
fn the_gitlab_job_publishes_a_chart_without_its_own_reports() {
    let (remote, app) = (remote(|repo| repo), Repo::new());
    app.chart_at(".", "web", "0.0.0", "")
        .write(".helmignore", "cache/\n");
    let run = || {
        let mut job = with_charthouse("sh", &app);
        job.args(["-ec", &gitlab_script("gitlab/publish.yml")])
            .envs([
                ("PUBLISH_PATH", "."),
                ("PUBLISH_TO", remote.arg()),
                ("PUBLISH_ARGS", "--version v1.0.0"),
            ]);
        Run::of(&mut job)
    };
    let read = |file| fs::read_to_string(app.path().join(file)).unwrap();
    for report in ["charthouse.md", "charthouse.env", "charthouse.xml"] {
        app.write(report, "From an earlier job.\n");
    }
    run().exits(0);
    assert_contains(
        read("charthouse.env"),
        &["outcome=published\n", "version=1.0.0\n"],
    );
    assert!(
        !super::files(&remote, "main")
            .join(" ")
            .contains("charthouse.")
    );
    app.write("README.md", "Changed.");
    run().exits(1);
    assert_contains(
        read("charthouse.xml"),
        &[r#"<failure type="version-mutated""#],
    );
}

/// Runs a job that vendors the charts of `renovate/db`, in which a bot has added a dependency that
/// has a range and no lock file. Another chart has a dependency that can't be downloaded.
fn assert_vendors_the_bots_branch(job: impl Fn(&Repo, &GitHost) -> Vec<Command>, login: &str) {
    let publisher = Repo::new();
    publisher.chart("db", "1.0.0").commit("Add db");
    let upstream = Server::start(&publisher);
    let registry = Repo::new();
    (registry
        .write("charthouse.yaml", "sources: [charts/*]\n")
        .write(".gitignore", "*.tgz\n"))
    .chart_at("charts/web", "web", "1.0.0", "")
    .chart_at(
        "charts/old",
        "old",
        "1.0.0",
        &format!(
            "dependencies: [{{name: gone, version: ^1, repository: '{}'}}]\n",
            upstream.url
        ),
    )
    .commit("Add web");
    registry.git(&["switch", "--create", "renovate/db"]);
    let dependency = format!(
        "dependencies: [{{name: db, version: ^1, repository: '{}'}}]\n",
        upstream.url
    );
    (registry.chart_at("charts/web", "web", "1.1.0", &dependency)).commit("Update db");
    registry.git(&["switch", "main"]);
    registry.git(&["config", "http.receivepack", "true"]);
    let Some(host) = GitHost::https(&registry, &format!("{login}:s3cret")) else {
        return;
    };
    let check = || charthouse(&["check", registry.arg(), "--head", "renovate/db"]);
    check().exits(1);
    let run = || {
        let checkout = registry.cloned(&[]);
        for mut step in job(&checkout, &host) {
            step.envs([
                host.trust(),
                ("REGISTRY_PATH", "."),
                ("VENDOR_TOKEN", "s3cret"),
            ]);
            Run::of(step.env("VENDOR_EMAIL", "vendor@example.com")).exits(0);
        }
        refs(&registry)
    };
    assert_eq!(run(), run());
    check().exits(0);
    assert_eq!(
        registry.git(&["log", "--format=%s, %ae, %ce", "main..renovate/db"]),
        "Update db, test@example.com, vendor@example.com"
    );
}

#[test]
fn the_github_workflow_vendors_into_the_bots_commit() {
    let scripts = step_scripts(&read_ci_yaml("github/vendor.yml")["jobs"]["vendor"]);
    let job = |checkout: &Repo, host: &GitHost| {
        checkout.git(&["checkout", "--detach", "origin/renovate/db"]);
        checkout.git(&["remote", "set-url", "origin", &host.url]);
        let step = |script: &String| {
            let mut step = with_charthouse("bash", checkout);
            (step.args(["-ec", script])).envs([("BASE", "main"), ("BRANCH", "renovate/db")]);
            step
        };
        scripts.iter().map(step).collect()
    };
    assert_vendors_the_bots_branch(job, "x-access-token");
}

#[test]
fn the_gitlab_job_vendors_into_the_bots_commit() {
    let job = |checkout: &Repo, host: &GitHost| {
        let mut job = with_charthouse("sh", checkout);
        job.args(["-ec", &gitlab_script("gitlab/vendor.yml")])
            .envs([
                ("CI_DEFAULT_BRANCH", "main"),
                ("CI_PROJECT_URL", host.url.trim_end_matches(".git")),
                ("BRANCH_PREFIX", "renovate/"),
            ]);
        vec![job]
    };
    assert_vendors_the_bots_branch(job, "charthouse");
}
