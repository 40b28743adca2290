//! Tests that a version keeps the content that its folder had when it was first committed to the
//! branch.

use crate::support::*;

const VALUES: &str = "types/redis/1.0.0/values.yaml";

/// Returns a server that has published `redis:1.0.0`, and that version's archive.
fn serve_one_version() -> (Repo, Server, Vec<u8>) {
    let repo = Repo::new();
    repo.commit("Start");
    repo.chart("redis", "1.0.0").commit("Publish");
    let server = Server::start(&repo);
    let original = server.archive("redis", "1.0.0").is(200).body;
    (repo, server, original)
}

fn problems(server: &Server) -> Vec<String> {
    let mut rules = column(&server.json("/api/v1/problems")["findings"], "rule");
    rules.sort();
    rules
}

#[track_caller]
fn assert_serves(server: &Server, original: &[u8]) {
    assert_eq!(
        sha256(server.archive("redis", "1.0.0").is(200).body),
        sha256(original)
    );
}

#[test]
fn the_original_is_served_after_its_folder_is_edited_deleted_or_renamed() {
    let (repo, server, original) = serve_one_version();
    let commit_and_expect = |rules: &[&str]| {
        repo.commit("Change");
        let status = server.sync();
        assert_eq!(
            status["versions"]["drifted"],
            usize::from(!rules.is_empty())
        );
        assert_eq!(status["rewritten"], false);
        for server in [&server, &Server::start(&repo)] {
            assert_serves(server, &original);
            assert_eq!(problems(server), rules);
            assert_eq!(server.json("/api/v1/status")["ledger"], status["ledger"]);
        }
    };
    repo.write(VALUES, "greeting: edited\n");
    commit_and_expect(&["version-mutated"]);
    repo.remove("types/redis");
    commit_and_expect(&["version-deleted"]);
    repo.chart("redis", "v1");
    commit_and_expect(&["version-deleted", "version-duplicate"]);
    repo.remove("types/redis").chart("redis", "1.0.0");
    commit_and_expect(&[]);
}

#[test]
fn the_first_path_in_order_is_used_if_one_commit_adds_a_version_twice() {
    let repo = Repo::new();
    repo.chart("redis", "v1")
        .chart("redis", "1.0.0+a")
        .chart("redis", "1.0.0")
        .commit("Publish");
    let server = Server::start(&repo);
    assert_eq!(
        server.version("redis", "1.0.0")["folder"],
        "types/redis/1.0.0"
    );
    assert_eq!(problems(&server), ["version-duplicate"; 2]);
}

#[test]
fn the_original_is_served_after_a_force_push_and_a_restart() {
    let (repo, mut server, original) = serve_one_version();
    repo.git(&["reset", "--hard", "HEAD~"]);
    repo.chart("redis", "1.0.0")
        .write(VALUES, "greeting: forced\n");
    repo.chart_with("app", "1.0.0", &[("redis", "1.0.0")])
        .commit("Publish otherwise");
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "--prune=now"]);
    server.sync();
    for _ in 0..2 {
        assert_serves(&server, &original);
        assert_eq!(server.json("/api/v1/status")["rewritten"], true);
        assert_eq!(problems(&server), ["history-rewritten", "version-mutated"]);
        let app = unpack(&server.archive("app", "1.0.0").is(200).body);
        assert_contains(&app["app/charts/redis-1.0.0/values.yaml"], &["hello"]);
        server.restart();
    }
}

#[test]
fn a_force_push_while_the_server_is_down_is_detected() {
    let (repo, mut server, original) = serve_one_version();
    server.stop();
    repo.git(&["reset", "--hard", "HEAD~"]);
    server.restart();
    assert_eq!(server.sync()["rewritten"], true);
    assert_serves(&server, &original);
}

#[test]
fn only_first_parents_count_and_swapping_them_is_a_rewrite() {
    let (repo, server, original) = serve_one_version();
    repo.git(&["checkout", "-b", "topic"]);
    repo.chart("redis", "1.0.1")
        .write("types/redis/1.0.1/values.yaml", "greeting: draft\n")
        .commit("Draft");
    repo.chart("redis", "1.0.1").commit("Review");
    repo.git(&["checkout", "main"]);
    repo.git(&["merge", "--no-ff", "topic"]);
    assert_eq!(server.sync()["rewritten"], false);
    assert_contains(
        server
            .get("/api/v1/types/redis/1.0.1/files/values.yaml")
            .text(),
        &["hello"],
    );
    assert!(problems(&server).is_empty());

    let created = server.version("redis", "1.0.1")["created"].take();
    repo.git(&["checkout", "topic"]);
    repo.chart("redis", "1.0.2").commit("More");
    repo.git(&["merge", "main"]);
    repo.git(&["checkout", "main"]);
    repo.git(&["merge", "--ff-only", "topic"]);
    assert_eq!(server.sync()["rewritten"], true);
    assert_serves(&server, &original);
    assert_contains(
        server
            .get("/api/v1/types/redis/1.0.1/files/values.yaml")
            .text(),
        &["hello"],
    );
    assert_eq!(server.version("redis", "1.0.1")["created"], created);
    server.archive("redis", "1.0.2").is(200);
}

#[test]
fn history_starts_at_the_first_commit_that_sets_history_starts_here() {
    let (repo, running, original) = serve_one_version();
    repo.chart("old", "1.0.0").commit("Add");
    repo.remove("types/old")
        .write(VALUES, "greeting: adopted\n")
        .commit("Change");
    let start = repo
        .write("charthouse.yaml", "historyStartsHere: true\n")
        .commit("Adopt");
    let fresh = Server::start(&repo);
    assert_contains(
        fresh
            .get("/api/v1/types/redis/1.0.0/files/values.yaml")
            .text(),
        &["adopted"],
    );
    assert_eq!(fresh.version("redis", "1.0.0")["commit"], start);
    fresh.resolve("old").is(404);
    assert!(problems(&fresh).is_empty());
    assert_eq!(running.sync()["rewritten"], true);
    assert_serves(&running, &original);

    repo.remove("charthouse.yaml")
        .write(VALUES, "greeting: again\n")
        .commit("Change again");
    repo.write("charthouse.yaml", "historyStartsHere: true\n")
        .commit("Adopt again");
    assert_eq!(
        Server::start(&repo).version("redis", "1.0.0")["commit"],
        start
    );
}

#[test]
fn the_index_of_a_fresh_clone_keeps_created_times_and_updates_the_generated_time() {
    let (repo, server, _) = serve_one_version();
    let before = server.json("/index.yaml");
    repo.chart("redis", "1.0.1").commit("Publish");
    let commit_and_expect = Server::start(&repo.cloned(&[])).json("/index.yaml");
    assert_eq!(
        commit_and_expect["entries"]["redis"][1],
        before["entries"]["redis"][0]
    );
    assert_eq!(
        column(&commit_and_expect["entries"]["redis"], "created"),
        ["2024-01-01T00:02:00Z", "2024-01-01T00:01:00Z"]
    );
    assert_eq!(
        [&before["generated"], &commit_and_expect["generated"]],
        ["2024-01-01T00:01:00Z", "2024-01-01T00:02:00Z"]
    );
}

#[test]
fn a_registry_may_be_a_subfolder_or_a_bare_repository() {
    let (repo, _, original) = serve_one_version();
    let bare = repo.cloned(&["--bare"]);
    let server = Server::start(&bare);
    assert_serves(&server, &original);
    repo.chart_at("deploy/registry/types/redis/1.0.0", "redis", "1.0.0", "")
        .chart("outside", "1.0.0")
        .commit("Add");
    repo.git(&["push", bare.arg(), "main"]);
    assert_eq!(server.sync()["types"], 2);

    let inner = Server::start_with(&repo, &[arg(&repo.path().join("deploy/registry"))], &[]);
    assert_serves(&inner, &original);
    assert_eq!(
        column(&inner.json("/api/v1/types")["types"], "name"),
        ["redis"]
    );
}

#[test]
fn a_withheld_folder_may_be_deleted_but_its_number_stays_used() {
    let repo = Repo::new();
    repo.chart("redis", "1.0.0")
        .write(VALUES, "a: [\n")
        .commit("Publish");
    let server = Server::start(&repo);
    repo.remove("types/redis").commit("Delete");
    assert_eq!(server.sync()["versions"]["drifted"], 0);
    repo.chart("redis", "1.0.0").commit("Mend");
    server.sync();
    server
        .archive("redis", "1.0.0")
        .problem(404, "version-withheld");
}
