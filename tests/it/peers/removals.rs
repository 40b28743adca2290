//! Tests that a removed version never comes back through a peer, or despite one.

use super::*;

const SECRET: &str = "a-leaked-credential";
const REMOVAL: &str = "removed: {1.0.0: Held a credential.}\n";

fn leaking() -> Repo {
    let repo = repository();
    repo.chart("db", "1.0.0")
        .write(
            "types/db/1.0.0/values.yaml",
            format!("greeting: {SECRET}\n"),
        )
        .chart_with("app", "1.0.0", &[("db", "^1")])
        .commit("Publish");
    repo
}

fn assert_removed(server: &Server) {
    for name in ["db", "app"] {
        server.archive(name, "1.0.0").is(410);
    }
    wait_for("the erasure", || {
        files_revealing(&server.data(), SECRET)
            .is_empty()
            .then_some(())
    });
}

#[test]
fn a_removal_that_only_a_peer_records_applies_to_a_new_replica() {
    let repo = leaking();
    let stale = Server::start(&repo);
    repo.write("types/db/type.yaml", REMOVAL).commit("Remove");
    let first = Server::start(&repo);
    force_push(&repo, 1);
    let second = replica(&repo, &[&stale.url, &first.url], &[]);
    assert_removed(&second);
    assert_eq!(ledger(&second), ledger(&first));
}

#[test]
fn a_peer_that_is_behind_does_not_bring_back_what_git_has_removed() {
    let repo = leaking();
    let stale = Server::start(&repo);
    force_push(&repo, 1);
    repo.write("types/db/type.yaml", REMOVAL).commit("Remove");
    let relay = Relay::changing(&stale, |_, body| body);
    let server = replica(&repo, &[&relay.url], &[]);
    assert_removed(&server);
    assert_eq!(server.sync()["ledger"], stale.sync()["ledger"]);
    assert!(!relay.received.lock().unwrap().contains("/archives/"));
}

#[test]
fn a_restored_replica_learns_of_removals_while_git_is_down() {
    let repo = leaking();
    let first = Server::start(&repo);
    let source = format!("file://{}", repo.arg());
    let mut restored = Server::start_with(&repo, &[&source, "--peer", &first.url], &[]);
    restored.archive("db", "1.0.0").is(200);
    restored.stop();
    repo.write("types/db/type.yaml", REMOVAL).commit("Remove");
    first.sync();
    repo.remove(".git");

    restored.restart();
    restored.sync_until("the removal", || {
        (restored.archive("db", "1.0.0").status == 410).then_some(())
    });
    assert_removed(&restored);
    assert_eq!(ledger(&restored), ledger(&first));
    drop(first);
    restored.restart();
    assert_removed(&restored);
}
