//! Tests replicas that take from their peers what git no longer gives.

mod access;
mod failures;
mod relay;
mod removals;

use std::fs;

use serde_json::{Value, json};

use self::relay::{Behavior, Relay};
use crate::support::*;

const NO_WAIT: (&str, &str) = ("CHARTHOUSE_PEER_TIMEOUT", "0");

/// Returns a repository whose first commit no test rewrites.
fn repository() -> Repo {
    let repo = Repo::new();
    repo.chart("lib", "1.0.0").commit("Start");
    repo
}

/// Drops the last `commits`, and erases their objects.
fn force_push(repo: &Repo, commits: usize) {
    repo.git(&["reset", "--hard", &format!("HEAD~{commits}")]);
    repo.prune();
}

/// Returns a server that published `db:1.0.0`, which git now has with other content.
fn rewritten() -> (Repo, Server) {
    let repo = repository();
    repo.chart("db", "1.0.0").commit("Publish");
    let server = Server::start(&repo);
    force_push(&repo, 1);
    repo.chart("db", "1.0.0")
        .write("types/db/1.0.0/values.yaml", "greeting: other\n")
        .commit("Publish again");
    server.sync();
    (repo, server)
}

/// Starts a replica, and waits only until it listens.
fn launch(repo: &Repo, peers: &[&str], env: &[(&str, &str)]) -> Server {
    let peers = peers.iter().flat_map(|url| ["--peer", url]);
    let args = Vec::from_iter([repo.arg()].into_iter().chain(peers));
    Server::start_unready(repo, &args, env)
}

fn replica(repo: &Repo, peers: &[&str], env: &[(&str, &str)]) -> Server {
    let mut server = launch(repo, peers, env);
    server.wait_until_ready();
    server
}

fn ledger(server: &Server) -> Value {
    server.json("/api/v1/status")["ledger"].clone()
}

/// Syncs until the peers are in `states`, and returns their statuses.
fn wait_for_states(server: &Server, states: &[&str]) -> Value {
    server.sync_until("the peers' states", || {
        let peers = server.json("/api/v1/status")["peers"].clone();
        (column(&peers, "state") == states).then_some(peers)
    })
}

#[test]
fn a_new_replica_serves_what_its_peer_published_before_a_force_push() {
    let repo = repository();
    let signed = pack(&[(
        "signed/Chart.yaml",
        "apiVersion: v2\nname: signed\nversion: v2.0.0\n",
    )]);
    let signature = format!(
        "-----BEGIN PGP SIGNED MESSAGE-----\n\n...\nfiles:\n  signed-v2.0.0.tgz: sha256:{}\n",
        sha256(&signed)
    );
    repo.chart("db", "1.0.0")
        .chart("lib", "1.1.0+build")
        .chart("same", "1.0.0")
        .chart_with("app", "1.0.0", &[("lib", "^1")])
        .template("part", "1.0.0", &[])
        .write("types/signed/2.0.0/signed-v2.0.0.tgz", &signed)
        .write("types/signed/2.0.0/signed-v2.0.0.tgz.prov", &signature)
        .commit("Publish");
    let first = Server::start(&repo);
    force_push(&repo, 1);
    repo.chart("db", "1.0.0")
        .write("types/db/1.0.0/values.yaml", "greeting: other\n")
        .chart("same", "1.0.0")
        .chart_with("app", "1.0.0", &[("lib", "^1")])
        .chart_with("site", "1.0.0", &[("db", "^1")])
        .commit("Publish again");

    // The first replica has not seen the force-push, so the new one builds `site` by itself.
    let mut second = replica(&repo, &[&first.url], &[]);
    assert_eq!(first.sync()["ledger"], ledger(&second));
    assert_ne!(ledger(&Server::start(&repo)), ledger(&second));
    for path in [
        "/index.yaml",
        "/v2/same/manifests/1.0.0",
        "/v2/signed/manifests/2.0.0",
        "/archives/site/site-1.0.0.tgz",
        "/archives/signed/signed-v2.0.0.tgz.prov",
    ] {
        let [expected, found] = [&first, &second].map(|server| server.get(path).is(200).body);
        assert_eq!(found, expected, "{path}");
    }
    wait_for_states(&second, &["agrees"]);
    let status = second.json("/api/v1/status");
    assert_eq!(status["rewritten"], true);
    assert_eq!(status["archivesSetAside"], 0);

    drop(first);
    second.restart();
    assert_eq!(ledger(&second), status["ledger"]);
}

#[test]
fn a_yanked_version_stays_yanked_when_a_force_push_drops_it_and_its_yank() {
    let repo = repository();
    repo.chart("lib", "1.1.0").commit("Publish");
    repo.write(
        "types/lib/type.yaml",
        "yanked: {1.1.0: Bad., 1.0.0: Mistake.}\n",
    )
    .commit("Yank");
    let mut first = Server::start(&repo);
    force_push(&repo, 2);
    // The first replica has not seen the force-push yet.
    let mut second = replica(&repo, &[&first.url], &[]);
    repo.chart("db", "1.0.0").commit("Publish again");
    for server in [&mut first, &mut second] {
        server.sync();
        server.restart();
        let versions = &server.json("/api/v1/types/lib")["versions"];
        assert_eq!(column(versions, "state"), ["yanked", "published"]);
        assert_eq!(versions[0]["reason"], "Bad.");
    }
    let latest = |server: &Server| {
        server.sync();
        server.json("/api/v1/resolve?ref=lib")["version"].clone()
    };
    repo.chart("lib", "1.1.0")
        .write("types/lib/1.1.0/values.yaml", "greeting: fixed\n")
        .commit("Reuse the number");
    assert_eq!(latest(&first), "1.0.0");
    repo.write("types/lib/type.yaml", "yanked: {1.1.0: Bad.}\n")
        .commit("Yank");
    repo.remove("types/lib/type.yaml").commit("Undo");
    assert_eq!([latest(&first), latest(&second)], ["1.1.0"; 2]);
}

#[test]
fn a_replica_takes_a_yank_that_was_erased_between_its_polls() {
    let repo = repository();
    repo.chart("lib", "1.1.0").commit("Publish");
    let first = Server::start(&repo);
    let second = replica(&repo, &[&first.url], &[("CHARTHOUSE_POLL", "0")]);
    repo.write("types/lib/type.yaml", "yanked: {1.1.0: Bad.}\n")
        .commit("Yank");
    first.sync();
    force_push(&repo, 2);
    first.sync();
    second.sync();
    assert_eq!(second.json("/api/v1/resolve?ref=lib")["version"], "1.0.0");
}

#[test]
fn a_version_whose_vendored_dependency_was_rewritten_is_taken() {
    let repo = repository();
    let url = "https://charts.example.com";
    let dependency = format!("dependencies: [{{name: db, version: 1.0.0, repository: '{url}'}}]\n");
    repo.chart_at("types/app/1.0.0", "app", "1.0.0", &dependency)
        .commit("Publish");
    let vendor = |description: &str| {
        let manifest =
            format!("apiVersion: v2\nname: db\nversion: 1.0.0\ndescription: {description}\n");
        let archive = pack(&[("db/Chart.yaml", &manifest)]);
        repo.write("vendor/charts.example.com/db/db-1.0.0.tgz", archive)
            .commit("Vendor");
    };
    vendor("First.");
    let first = Server::start(&repo);
    first.archive("app", "1.0.0").is(200);
    force_push(&repo, 1);
    assert_eq!(ledger(&replica(&repo, &[&first.url], &[])), ledger(&first));

    vendor("Second.");
    repo.chart_with("site", "1.0.0", &[("app", "^1")])
        .commit("Embed");
    let second = replica(&repo, &[&first.url], &[]);
    assert_eq!(first.sync()["ledger"], ledger(&second));
    assert_eq!(second.sync()["archivesSetAside"], 0);
}

#[test]
fn a_running_replica_takes_what_was_erased_between_its_polls() {
    let repo = repository();
    let first = Server::start(&repo);
    let second = replica(&repo, &[&first.url], &[]);
    repo.chart("db", "1.0.0")
        .chart("gone", "1.0.0")
        .commit("Publish");
    first.sync();
    force_push(&repo, 1);
    repo.chart("db", "1.0.0")
        .write("types/db/1.0.0/values.yaml", "greeting: other\n")
        .commit("Publish again");
    second.sync();
    let expected = first.sync()["ledger"].clone();
    second.sync_until("the same ledger", || {
        (ledger(&second) == expected).then_some(())
    });
}

#[test]
fn three_empty_replicas_that_start_together_become_ready() {
    let repo = repository();
    let relays = [Relay::down(), Relay::down(), Relay::down()];
    let urls = relays.each_ref().map(|relay| relay.url.as_str());
    let env = [("CHARTHOUSE_PEER_TIMEOUT", "86400")];
    let mut servers = [(); 3].map(|()| launch(&repo, &urls, &env));
    for server in &servers {
        server.get("/readyz").is(503);
    }
    (relays.iter().zip(&servers)).for_each(|(relay, server)| relay.forward_to(server));
    servers.iter_mut().for_each(Server::wait_until_ready);
    for (index, server) in servers.iter().enumerate() {
        let mut states = ["agrees"; 3];
        states[index] = "itself";
        wait_for_states(server, &states);
        assert_eq!(ledger(server), ledger(&servers[0]));
    }

    // Nothing was rewritten, so everything comes from git.
    repo.chart("db", "1.0.0").commit("Publish");
    for server in &servers {
        assert_eq!(server.sync()["rewritten"], false);
    }
    for relay in &relays {
        assert!(!relay.received.lock().unwrap().contains("/archives/"));
    }
}

#[test]
fn most_peers_decide_and_then_the_oldest_record() {
    let (repo, original) = rewritten();
    let others = [Server::start(&repo), Server::start(&repo)];
    let (one, two) = (others[0].url.as_str(), others[1].url.as_str());
    let server = replica(&repo, &[&original.url, one, two], &[]);
    assert_eq!(ledger(&server), ledger(&others[0]));
    wait_for_states(&server, &["differs", "agrees", "agrees"]);

    let server = replica(&repo, &[one, one, &original.url], &[]);
    assert_eq!(ledger(&server), ledger(&original));
}

#[test]
fn a_damaged_archive_that_git_no_longer_gives_is_copied_from_a_peer() {
    let (repo, first) = rewritten();
    let second = replica(&repo, &[&first.url], &[]);
    fs::write(second.archive_file("db", "1.0.0"), "damaged").unwrap();
    let repaired = second.sync_until("the repair", || {
        Some(second.archive("db", "1.0.0")).filter(|response| response.status == 200)
    });
    assert_eq!(repaired.body, first.archive("db", "1.0.0").body);
}

#[test]
fn a_new_replica_refuses_a_replaced_history_as_its_peers_do() {
    let repo = repository();
    let first = Server::start(&repo);
    repo.write("types/lib/1.0.0/values.yaml", "greeting: other\n");
    repo.git(&["commit", "--all", "--amend", "--message", "Start again"]);
    let commit = repo.git(&["rev-parse", "HEAD"]);
    let data = temp_dir();
    let args = [
        "serve",
        repo.arg(),
        "--listen",
        "127.0.0.1:0",
        "--peer",
        &first.url,
    ];
    let run = charthouse(&[&args[..], &["--data", arg(data.path())]].concat()).exits(2);
    assert_contains(run.stderr, &["--accept-history", &commit]);

    let second = replica(
        &repo,
        &[&first.url],
        &[("CHARTHOUSE_ACCEPT_HISTORY", &commit)],
    );
    assert_eq!(ledger(&second), ledger(&first));
}

#[test]
fn a_new_replica_does_not_serve_an_emptied_repository() {
    let (repo, first) = rewritten();
    let (branch, head) = (
        repo.git(&["symbolic-ref", "HEAD"]),
        repo.git(&["rev-parse", "HEAD"]),
    );
    repo.git(&["update-ref", "-d", &branch]);
    let mut second = launch(&repo, &[&first.url], &[]);
    wait_for("the error", || second.log().find("restore the repository"));
    second.get("/readyz").is(503);
    repo.git(&["update-ref", &branch, &head]);
    second.wait_until_ready();
    assert_eq!(ledger(&second), ledger(&first));
}

#[test]
fn a_replica_that_started_on_an_empty_repository_is_still_new() {
    let (repo, first) = rewritten();
    let (branch, head) = (
        repo.git(&["symbolic-ref", "HEAD"]),
        repo.git(&["rev-parse", "HEAD"]),
    );
    repo.git(&["update-ref", "-d", &branch]);
    let relay = Relay::down();
    let second = replica(&repo, &[&relay.url], &[NO_WAIT]);
    relay.forward_to(&first);
    repo.git(&["update-ref", &branch, &head]);
    second.sync_until("the same ledger", || {
        (ledger(&second) == ledger(&first)).then_some(())
    });
}
