//! Tests `publish` over HTTPS and SSH, and how much it fetches.

use std::fs;

use super::{application, command};
use crate::support::*;

const TOKEN: &str = "s3cret/token";

/// Returns a registry that accepts pushes and filters, in which each version has a large file.
fn registry() -> Repo {
    let repo = Repo::new();
    for version in ["1.0.0", "1.0.1", "1.0.2"] {
        let path = format!("types/web/{version}/README.md");
        (repo
            .chart("web", version)
            .write(&path, version.repeat(20_000)))
        .commit("Add a version");
    }
    for (key, value) in [
        ("http.receivepack", "true"),
        ("receive.denyCurrentBranch", "ignore"),
        ("uploadpack.allowFilter", "true"),
    ] {
        repo.git(&["config", key, value]);
    }
    repo
}

#[test]
fn a_token_is_neither_printed_nor_put_on_a_command_line() {
    let (registry, app) = (registry(), application("web", "1.1.0"));
    let Some(host) = GitHost::https(&registry, &format!("x-access-token:{TOKEN}")) else {
        return;
    };
    let trace = app.path().join("trace");
    let run = |url: &str, token: &str, version: &str| {
        let mut command = command(&app, &registry, &["chart", "--version", version]);
        command.envs([host.trust(), ("GIT_TRACE", arg(&trace))]);
        command.envs([
            ("CHARTHOUSE_PUBLISH_TO", url),
            ("CHARTHOUSE_PUBLISH_TOKEN", token),
        ]);
        let run = Run::of(&mut command);
        let seen = format!("{run:?}{}", fs::read_to_string(&trace).unwrap());
        assert!(!seen.contains("s3cret"), "{seen}");
        run
    };
    run(&host.url, TOKEN, "1.1.0").exits(0);
    run(&host.url_with("x-access-token:s3cret%2Ftoken"), "", "1.1.1").exits(0);
    run(&host.url, "s3cret-but-wrong", "1.1.2").exits(2);
    run(registry.arg(), TOKEN, "1.1.2").exits(2);
    super::write_hook(
        &registry,
        ".git/hooks/pre-receive",
        &format!("echo '{TOKEN} may not'; exit 1"),
    );
    assert_contains(
        run(&host.url, TOKEN, "1.1.2").exits(2).stderr,
        &["*** may not"],
    );
}

/// This host speaks the old protocol, in which it accepts a filter but no request for one file.
#[test]
fn a_version_is_proposed_previewed_and_published_over_ssh() {
    let (registry, app) = (registry(), application("web", "1.1.0"));
    let Some(host) = GitHost::ssh(&registry) else {
        return;
    };
    for flags in [&["--propose"][..], &["--branch", "previews"], &[]] {
        let args = [&["chart", "--to", &host.url], flags].concat();
        Run::of(command(&app, &registry, &args).envs([host.trust()])).exits(0);
    }
    let subjects = registry.git(&["for-each-ref", "--format=%(subject)"]);
    assert_eq!(Vec::from_iter(subjects.lines()), ["Publish web 1.1.0"; 3]);
}

#[test]
fn many_large_files_are_fetched_together() {
    let (registry, app) = (registry(), application("web", "1.1.0"));
    registry.chart("web", "1.0.3");
    for index in 100..140 {
        let path = format!("types/web/1.0.3/files/{index}.txt");
        registry.write(&path, index.to_string().repeat(20_000));
    }
    registry.commit("Add many files");
    let trace = app.path().join("trace");
    Run::of(command(&app, &registry, &["chart", "--propose"]).env("GIT_TRACE", &trace)).exits(0);
    let trace = fs::read_to_string(trace).unwrap();
    assert!(
        (2..40).contains(&trace.matches("built-in: git fetch").count()),
        "{trace}"
    );
}

#[test]
fn a_large_file_is_fetched_only_if_the_check_reads_it() {
    let (registry, app) = (registry(), application("web", "1.1.0"));
    let trace = app.path().join("trace");
    Run::of(command(&app, &registry, &["chart"]).env("GIT_TRACE_PACKET", &trace)).exits(0);
    let trace = fs::read_to_string(trace).unwrap();
    let was_requested = |version| {
        let id = registry.git(&["rev-parse", &format!("main:types/web/{version}/README.md")]);
        trace.contains(&format!("want {id}"))
    };
    assert_contains(&trace, &["filter blob:limit="]);
    assert_eq!(["1.0.0", "1.0.2"].map(was_requested), [false, true]);

    registry.git(&["config", "uploadpackfilter.blob:limit.allow", "false"]);
    Run::of(&mut command(
        &app,
        &registry,
        &["chart", "--version", "1.0.3"],
    ))
    .exits(0);
}
