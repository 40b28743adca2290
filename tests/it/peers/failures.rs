//! Tests peers that are down, hang, send wrong answers, or have another registry.

use super::*;

fn flip_archives(path: &str, mut body: Vec<u8>) -> Vec<u8> {
    if path.contains("/archives/") {
        body[20] ^= 1;
    }
    body
}

#[test]
fn a_peer_that_sends_wrong_bytes_is_refused() {
    let (repo, first) = rewritten();
    let wrong = Relay::changing(&first, flip_archives);
    let mut second = launch(&repo, &[&wrong.url], &[NO_WAIT]);
    wait_for("the refusal", || {
        let metrics = second.get("/metrics").text();
        let has = |line| metrics.lines().any(|found| found == line);
        (has("charthouse_peers{state=\"invalid\"} 1") && has("charthouse_sync_failing 1"))
            .then_some(())
    });
    second.get("/readyz").is(503);
    second.archive("db", "1.0.0").is(503);
    assert!(files_in(&second.data().join("archives")).is_empty());

    let honest = replica(&repo, &[&first.url], &[]);
    assert_eq!(
        ledger(&replica(&repo, &[&wrong.url, &honest.url], &[])),
        ledger(&first)
    );
    wrong.forward_to(&first);
    second.wait_until_ready();
    assert_eq!(ledger(&second), ledger(&first));
}

#[test]
fn a_replica_that_is_killed_halfway_takes_the_rest_at_its_next_start() {
    let repo = repository();
    repo.chart("a", "1.0.0")
        .chart("b", "1.0.0")
        .commit("Publish");
    let first = Server::start(&repo);
    force_push(&repo, 1);
    let relay = Relay::changing(&first, |path, body| match path.contains("/archives/b/") {
        true => Vec::new(),
        false => body,
    });
    let mut second = launch(
        &repo,
        &[&relay.url],
        &[("CHARTHOUSE_PEER_TIMEOUT", "86400")],
    );
    wait_for("the first version", || second.log().find("took versions"));
    second.get("/readyz").is(503);
    second.stop();
    relay.forward_to(&first);
    second.restart();
    assert_eq!(ledger(&second), ledger(&first));
}

#[test]
fn peers_that_give_nothing_usable_are_reported_and_change_nothing() {
    let (repo, first) = rewritten();
    let change_records = |change: fn(&mut Value)| {
        Relay::changing(&first, move |path, body| {
            if !path.contains("/types/") {
                return body;
            }
            let mut records: Value = serde_json::from_slice(&body).unwrap();
            change(&mut records[0]);
            records.to_string().into_bytes()
        })
    };
    let other_repo = Repo::new();
    other_repo
        .chart("other", "1.0.0")
        .write("types/lib/type.yaml", "removed: {1.0.0: No.}\n");
    other_repo.commit("Start");
    let other_registry = Server::start(&other_repo);
    repo.git(&["checkout", "-b", "next"]);
    repo.chart("next", "1.0.0").commit("Publish");
    repo.git(&["checkout", "main"]);
    let other_branch = Server::serve(&[repo.arg(), "--branch", "next"], &[]);
    let relays = [
        (Relay::down(), "unreachable"),
        (Relay::new(Behavior::Hang), "unreachable"),
        (Relay::new(Behavior::Status(302)), "unreachable"),
        (Relay::new(Behavior::Status(404)), "unsupported"),
        (
            Relay::changing(&first, |_, _| b"<html>".to_vec()),
            "invalid",
        ),
        (
            Relay::changing(&first, |_, _| vec![b' '; 17 << 20]),
            "invalid",
        ),
        (
            change_records(|record| record["id"]["name"] = json!("another")),
            "invalid",
        ),
        (
            change_records(|record| record["id"]["name"] = json!("../a")),
            "invalid",
        ),
        (
            change_records(|record| record["outcome"] = json!("withheld")),
            "invalid",
        ),
        (
            change_records(|record| record["outcome"]["published"]["size"] = json!(u64::MAX)),
            "invalid",
        ),
        (
            Relay::changing(&other_registry, |_, body| body),
            "other-registry",
        ),
        (
            Relay::changing(&other_branch, |_, body| body),
            "other-registry",
        ),
    ];
    let urls = relays.each_ref().map(|(relay, _)| relay.url.as_str());
    let server = replica(&repo, &urls, &[NO_WAIT]);
    wait_for_states(&server, &relays.each_ref().map(|(_, state)| *state));
    assert_eq!(ledger(&server), ledger(&Server::start(&repo)));
}

#[test]
fn a_peer_cannot_replace_what_git_still_gives() {
    let (repo, first) = rewritten();
    let commit = repo.git(&["rev-parse", "HEAD"]);
    let relay = Relay::changing(&first, move |path, body| {
        if !path.ends_with("/types/db") {
            return body;
        }
        let mut records: Value = serde_json::from_slice(&body).unwrap();
        records[0]["origin"]["commit"] = json!(commit);
        records.to_string().into_bytes()
    });
    let server = replica(&repo, &[&relay.url], &[]);
    assert_eq!(ledger(&server), ledger(&Server::start(&repo)));
    wait_for_states(&server, &["differs"]);
}

#[test]
fn a_peer_that_was_unreachable_and_differs_is_reported() {
    let (repo, first) = rewritten();
    let relay = Relay::down();
    let second = replica(&repo, &[&relay.url], &[NO_WAIT]);
    let published = ledger(&second);
    relay.forward_to(&first);
    let mut peers = wait_for_states(&second, &["differs"]);
    peers[0]["url"] = json!("URL");
    Snapshot::new("peers/differs").value("peers", peers);
    assert_contains(
        second.get("/metrics").text(),
        &[
            "charthouse_peers{state=\"differs\"} 1\n",
            "charthouse_peer_differing_versions 1\n",
        ],
    );
    assert_eq!(ledger(&second), published);
}
