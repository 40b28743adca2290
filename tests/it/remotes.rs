//! Tests that a server follows a remote over HTTPS and SSH, survives outages, and never shows
//! credentials.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::*;

const LOGIN: &str = "deploy:hunter2";

fn registry() -> Repo {
    let repo = Repo::new();
    repo.chart("db", "1.0.0").commit("first");
    repo
}

/// Starts a server that follows `url`, and waits until its first sync is over.
fn serve_remote(repo: &Repo, host: &GitHost, url: &str, env: &[(&str, &str)]) -> Server {
    let server = Server::start_with(repo, &[url], &[&[host.trust()], env].concat());
    wait_for_status(&server, "the first sync", |status| {
        status["syncingSince"].is_null()
    });
    server
}

#[track_caller]
fn wait_for_status(server: &Server, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
    wait_for(what, || {
        Some(server.json("/api/v1/status")).filter(&condition)
    })
}

#[track_caller]
fn wait_for_failure(server: &Server) -> Value {
    wait_for_status(server, "a failure", |status| {
        status["syncError"].is_string()
    })
}

fn wait_for_hanging_connections(host: &GitHost, count: usize) {
    wait_for("connections to open or close", || {
        (host.state().waiting == count).then_some(())
    });
}

/// Returns the clones of remotes in a server's temporary folder.
fn clones(server: &Server) -> Vec<PathBuf> {
    let entries = fs::read_dir(server.data().parent().unwrap()).unwrap();
    let clones = entries.map(|entry| entry.unwrap().path().join("git"));
    clones
        .filter(|clone| clone.join("objects").exists())
        .collect()
}

fn git_in(clone: &Path, args: &str) -> Run {
    Run::of(isolated("git", clone).args(args.split(' ')))
}

#[test]
fn https_works_with_a_password_a_token_or_a_credential_helper() {
    let repo = registry();
    let Some(host) = GitHost::https(&repo, "") else {
        return;
    };
    let settings = host.file("gitconfig");
    let helper = "[credential]\nhelper = \"!echo username=deploy; echo password=helped; :\"\n";
    fs::write(&settings, helper).unwrap();
    let helper_env = [("GIT_CONFIG_GLOBAL", arg(&settings))];
    for (patch, (url, login, env)) in (1..).zip([
        (
            host.url_with("me:p@s s'$x%2F%25"),
            "me:p@s s'$x/%",
            &helper_env[..],
        ),
        (host.url_with("a-token"), "a-token:", &[]),
        (host.url_with("deploy"), "deploy:helped", &helper_env),
        (host.url.clone(), "deploy:helped", &helper_env),
    ]) {
        host.state().login = login.to_owned();
        let server = serve_remote(&repo, &host, &url, env);
        let version = format!("1.0.{patch}");
        repo.chart("db", &version).commit("next");
        server.sync();
        server.archive("db", &version).is(200);
    }
    let list = ["list", "-r", &host.url_with("deploy:helped")];
    let trusting = charthouse_with(&list, |command| command.envs([host.trust()]));
    assert_contains(trusting.exits(0).stdout, &["db", "1.0.4"]);
    assert_contains(charthouse(&list).exits(2).stderr, &["certificate"]);
}

#[test]
fn ssh_works_with_a_key_and_rejects_an_unknown_host_without_prompting() {
    let repo = registry();
    let Some(host) = GitHost::ssh(&repo) else {
        return;
    };
    let server = serve_remote(&repo, &host, &host.url, &[]);
    let before = host.state().connections;
    repo.chart("db", "1.0.1").commit("second");
    server.sync();
    server.archive("db", "1.0.1").is(200);
    assert_eq!(host.state().connections, before + 1);

    fs::write(host.file("known_hosts"), "").unwrap();
    server.post("/api/v1/sync", "").is(202);
    assert_contains(
        &wait_for_failure(&server)["syncError"],
        &["Host key verification"],
    );
}

#[test]
fn credentials_never_appear_in_output_logs_or_responses() {
    let repo = registry();
    let Some(host) = GitHost::https(&repo, "") else {
        return;
    };
    let data = temp_dir();
    let data_env = ("CHARTHOUSE_DATA", arg(data.path()));
    drop(Server::start_with(&repo, &[repo.arg()], &[data_env]));
    host.state().login = "nobody:nothing".to_owned();
    for login in ["me:HUSH@HUSH HUSH%2FHUSH", "HUSH", "HUSH:x-oauth-basic"] {
        let url = host.url_with(login);
        // Git's trace records each command line.
        let trace = host.file("trace");
        let env = [data_env, ("GIT_TRACE", arg(&trace))];
        let server = serve_remote(&repo, &host, &url, &env);
        assert_contains(
            &wait_for_failure(&server)["syncError"],
            &[&host.url, "may not read"],
        );
        let routes = ["/", "/problems", "/metrics", "/api/v1/status"];
        let mut shown = routes
            .map(|route| server.get(route).text().to_owned())
            .concat()
            + &server.log();
        for args in [["serve", "--help"], ["list", "--offline"], ["list", "db"]] {
            let env = [("CHARTHOUSE_SOURCE", &url), ("CHARTHOUSE_REGISTRY", &url)];
            let run = charthouse_with(&args, |command| command.envs(env).envs([host.trust()]));
            shown += &(run.stdout + &run.stderr);
        }
        let trace = fs::read_to_string(trace).unwrap();
        assert_contains(&trace, &["remote-https"]);
        assert!(!trace.contains("HUSH"), "{trace}");
        assert!(!shown.contains("HUSH"), "{shown}");
    }
    let snapshot = Snapshot::new("remotes/invalid_credentials");
    for url in [
        host.url_with("me:HUSH/HUSH"),
        host.url_with("me:HUSH?HUSH"),
        host.url_with("me:it") + "?token=HUSH",
        "http://127.0.0.1:1/a?token=HUSH".to_owned(),
        host.url_with("me:HUSH%0A"),
        "ssh://me:HUSH@127.0.0.1:1/a".to_owned(),
        "me:HUSH@127.0.0.1/a".to_owned(),
        "HUSH@127.0.0.1/a".to_owned(),
    ] {
        for args in [["serve", "--", &url], ["list", "-r", &url]] {
            let run = charthouse(&args).exits(2);
            assert!(!run.stderr.contains("HUSH"), "{run:?}");
            snapshot.command(&run);
        }
    }
}

#[test]
fn the_status_reports_the_last_sync_after_a_restart_and_while_a_fetch_hangs() {
    let repo = registry();
    let Some(host) = GitHost::https(&repo, LOGIN) else {
        return;
    };
    let mut server = serve_remote(&repo, &host, &host.url_with(LOGIN), &[]);
    let last_sync_file = server.data().join("last-sync");
    let last_sync = wait_for("the last-sync file", || {
        fs::read_to_string(&last_sync_file)
            .ok()
            .filter(|text| !text.is_empty())
    });
    let archive = server.archive("db", "1.0.0").is(200).body;

    host.state().health = Health::Hanging;
    server.restart();
    wait_for_hanging_connections(&host, 1);
    let status = wait_for_status(&server, "a second to pass", |status| {
        status["secondsSinceSync"].as_u64() > Some(0)
    });
    assert_eq!(status["lastSync"], last_sync.trim());
    assert!(status["syncingSince"].is_string(), "{status}");
    assert_eq!(server.archive("db", "1.0.0").is(200).body, archive);
    assert_eq!(server.json("/api/v1/search?q=db")["total"], 1);

    host.state().health = Health::Down;
    server.restart();
    assert_eq!(wait_for_failure(&server)["lastSync"], last_sync.trim());
    assert_eq!(clones(&server).len(), 1);

    host.state().health = Health::Up;
    repo.chart("db", "1.0.1").commit("second");
    let status = server.sync();
    assert!(status["syncError"].is_null() && status["lastSync"] != last_sync.trim());
}

#[test]
fn a_stalled_or_slow_fetch_times_out_and_does_not_block_the_next_one() {
    let repo = registry();
    let (Some(https), Some(ssh)) = (GitHost::https(&repo, LOGIN), GitHost::ssh(&repo)) else {
        return;
    };
    let cases = [
        (
            &https,
            https.url_with(LOGIN),
            "100",
            "nothing arrived for 10s",
        ),
        (&ssh, ssh.url.clone(), "8", "did not finish in 8s"),
    ];
    let hanging = cases.map(|(host, url, limit, error)| {
        let server = serve_remote(&repo, host, &url, &[("CHARTHOUSE_FETCH_TIMEOUT", limit)]);
        host.state().health = Health::Hanging;
        server.post("/api/v1/sync", "").is(202);
        wait_for_hanging_connections(host, 1);
        // Git would have left these files if the stall had come later.
        let leftovers = ["refs/heads/fetched.lock", "objects/pack/tmp_pack_x"];
        let leftovers = leftovers.map(|file| clones(&server)[0].join(file));
        leftovers
            .iter()
            .for_each(|file| fs::write(file, "").unwrap());
        (host, server, error, leftovers)
    });
    for (host, server, error, _) in &hanging {
        assert_contains(&wait_for_failure(server)["syncError"], &[error]);
        wait_for_hanging_connections(host, 0);
    }
    repo.chart("db", "1.0.1").commit("second");
    for (host, server, _, leftovers) in &hanging {
        host.state().health = Health::Up;
        server.sync();
        assert!(!leftovers.iter().any(|file| file.exists()));
    }
}

#[test]
fn git_and_its_helpers_exit_when_the_server_does() {
    let repo = registry();
    for host in [GitHost::https(&repo, LOGIN), GitHost::ssh(&repo)] {
        let Some(host) = host else { continue };
        let (home, data) = (temp_dir(), temp_dir());
        host.state().health = Health::Hanging;
        for signal in [Signal::KILL, Signal::TERM] {
            let mut server = isolated(PROGRAM, home.path())
                .args(["serve", &host.url, "--listen", "127.0.0.1:0"])
                .args(["--data", arg(data.path())])
                .envs([host.trust(), ("TMPDIR", arg(home.path()))])
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            wait_for_hanging_connections(&host, 1);
            kill_process(Pid::from_child(&server), signal).unwrap();
            server.wait().unwrap();
            wait_for_hanging_connections(&host, 0);
        }
        // The second server removed the first one's folders, and then its own.
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
    }
}

#[test]
fn a_burst_of_webhooks_causes_one_fetch_and_a_webhook_skips_the_backoff() {
    let repo = registry();
    let Some(host) = GitHost::https(&repo, LOGIN) else {
        return;
    };
    let env = [("CHARTHOUSE_POLL", "3600")];
    let server = serve_remote(&repo, &host, &host.url_with(LOGIN), &env);
    let before = host.state().listings;
    host.state().health = Health::Hanging;
    server.post("/api/v1/sync", "").is(202);
    wait_for_hanging_connections(&host, 1);
    for _ in 0..50 {
        server.post("/api/v1/sync", "").is(202);
    }
    host.state().health = Health::Up;
    wait_for_status(&server, "the second fetch", |status| {
        host.state().listings >= before + 2 && status["syncingSince"].is_null()
    });

    host.state().health = Health::Down;
    server.post("/api/v1/sync", "").is(202);
    wait_for_failure(&server);
    host.state().health = Health::Up;
    repo.chart("db", "1.0.1").commit("second");
    server.sync();
    // One listing hung, one served the burst, and one was for the last sync.
    assert_eq!(host.state().listings, before + 3);
}

#[test]
fn the_clone_has_one_branch_is_repacked_and_drops_unreachable_objects() {
    let repo = registry();
    repo.git(&["switch", "--quiet", "--create", "draft"]);
    let unpublished = repo.write("draft", "unreviewed").commit("draft");
    repo.git(&["switch", "--quiet", "main"]);
    let server = Server::start_with(&repo, &[&format!("file://{}", repo.arg())], &[]);
    let clone = clones(&server).remove(0);
    let has = |id: &str| git_in(&clone, &format!("cat-file -e {id}")).status == 0;
    assert!(!has(&unpublished));

    repo.write("notes", "a secret").commit("leak");
    let secret = repo.git(&["rev-parse", "HEAD:notes"]);
    server.sync();
    assert!(has(&secret));
    repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    repo.chart("db", "1.0.1").commit("scrubbed");
    server.sync();
    wait_for("the secret to be pruned", || (!has(&secret)).then_some(()));

    for _ in 0..32 {
        repo.commit("more");
        server.sync();
    }
    wait_for("one pack", || {
        let counts = git_in(&clone, "count-objects -v").stdout;
        (counts.starts_with("count: 0\n") && counts.contains("\npacks: 1\n")).then_some(())
    });
    repo.chart("db", "1.0.2").commit("after the repack");
    server.sync();
    server.archive("db", "1.0.2").is(200);
}

#[test]
fn the_given_or_default_branch_is_followed_even_if_it_is_created_later() {
    let snapshot = Snapshot::new("remotes/shallow");
    let repo = Repo::new();
    let url = format!("file://{}", repo.arg());
    let early = Server::start_with(&repo, &[&url], &[]);
    repo.chart("db", "1.0.0").commit("first");
    repo.git(&["switch", "--quiet", "--create", "next"]);
    repo.chart("db", "2.0.0").commit("second");
    assert_contains(
        charthouse(&["list", "-r", &url]).exits(0).stdout,
        &["2.0.0"],
    );
    let shallow = repo.cloned(&["--depth=1"]);
    let rejected = charthouse(&["list", "-r", &format!("file://{}", shallow.arg())]);
    snapshot.command(&rejected.exits(2));

    repo.git(&["symbolic-ref", "HEAD", "refs/heads/never-pushed"]);
    early.sync();
    early.archive("db", "2.0.0").is(404);
    let chosen = Server::serve(&[&url, "--branch", "next"], &[]);
    chosen.archive("db", "2.0.0").is(200);

    repo.git(&["branch", "--quiet", "-D", "next"]);
    chosen.post("/api/v1/sync", "").is(202);
    assert_contains(
        &wait_for_failure(&chosen)["syncError"],
        &["refs/heads/next"],
    );
    chosen.archive("db", "2.0.0").is(200);
}
