//! Tests who is shown as a version's author and committer.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn commit_as(repo: &Repo, author: &str) {
    repo.git(&["add", "--all"]);
    let author = format!("--author={author} <private@example.com>");
    repo.git(&["commit", "--quiet", "--message=Change", &author]);
}

/// Merges `branch` as a git host does, which names itself as the committer.
fn merge_as(repo: &Repo, branch: &str, author: &str) {
    repo.git(&["merge", "--quiet", "--no-ff", "--no-commit", branch]);
    commit_as(repo, author);
}

fn people(server: &Server, name: &str, version: &str) -> Value {
    let found = server.version(name, version);
    json!([found["author"]["name"], found["committer"]["name"]])
}

#[test]
fn names_and_times_are_shown_everywhere_and_addresses_nowhere() {
    let snapshot = Snapshot::new("authors/shown");
    let repo = Repo::new();
    repo.chart("app", "1.0.0").git(&["add", "--all"]);
    let author = "--author=Author & \"Co\" \u{202e}me@example.com <private@example.com>";
    repo.git(&[
        "commit",
        "-qm",
        "Add",
        author,
        "--date=2023-05-06T07:08:09+02:00",
    ]);
    let (server, site) = (Server::start(&repo), temp_dir());
    let found = server.version("app", "1.0.0");
    snapshot.value("people", [&found["author"], &found["committer"]]);
    assert_eq!(
        server.json("/api/v1/types/app")["versions"][0]["author"],
        found["author"]
    );
    let show = charthouse(&["show", "app", "--registry", &server.url]).exits(0);
    snapshot.command(&show);
    charthouse(&["export", arg(site.path()), "--registry", repo.arg()]).exits(0);
    let exported = fs::read_to_string(site.path().join("types/app/1.0.0/index.html")).unwrap();
    let ledger = fs::read_to_string(server.data().join("ledger")).unwrap();
    for page in [&server.get("/types/app/1.0.0/").text(), &exported] {
        assert_contains(
            page,
            &["Author &#38; &#34;Co&#34;", "2023-05-06", "does not verify"],
        );
    }
    for text in [
        found.to_string(),
        exported,
        ledger,
        server.get("/feed.atom").text(),
    ] {
        assert!(!text.contains("@example.com"), "{text}");
    }
    let bundle = unpack(&server.get("/api/v1/bundle?ref=app").is(200).body);
    assert!(!bundle["bundle.json"].to_lowercase().contains("author"));
}

#[test]
fn a_merged_version_is_by_who_added_it_on_the_branch() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [charts/*]\n");
    repo.chart_at("charts/web", "web", "1.0.0", "")
        .commit("Start");
    repo.git(&["switch", "-qc", "change"]);
    repo.write("charts/web/NOTES.md", "Before the new number.\n");
    commit_as(&repo, "Earlier");
    commit_as(repo.chart("app", "1.0.0"), "App author");
    commit_as(
        repo.chart_at("charts/web", "web", "1.1.0", ""),
        "Web author",
    );
    repo.write("types/app/1.0.0/README.md", "# Generated\n");
    commit_as(
        repo.chart_at("charts/web", "web", "1.1.0", "keywords: [a]\n"),
        "Bot",
    );
    repo.git(&["switch", "-q", "main"]);
    commit_as(repo.chart("other", "1.0.0"), "Other author");
    repo.git(&["switch", "-q", "change"]);
    merge_as(&repo, "main", "Updater");
    repo.git(&["switch", "-q", "main"]);
    repo.git(&["switch", "-qc", "develop"]);
    merge_as(&repo, "change", "First merger");
    repo.git(&["switch", "-q", "main"]);
    merge_as(repo.chart("late", "1.0.0"), "develop", "Merger");

    let server = Server::start(&repo);
    for (name, version, expected) in [
        ("app", "1.0.0", ["App author", "Merger"]),
        ("web", "1.1.0", ["Web author", "Merger"]),
        ("other", "1.0.0", ["Other author", "Test"]),
        ("late", "1.0.0", ["Merger", "Merger"]),
    ] {
        assert_eq!(people(&server, name, version), json!(expected), "{name}");
    }
    let app = server.version("app", "1.0.0");
    assert_eq!(app["author"]["time"], "2024-01-01T00:02:00Z");
    assert_eq!(app["committer"]["time"], app["created"]);
}

#[test]
fn a_name_is_read_in_the_encoding_of_its_commit() {
    let repo = Repo::new();
    repo.chart("app", "1.0.0").git(&["add", "--all"]);
    let tree = format!("tree {}\n", repo.git(&["write-tree"]));
    let rest =
        b"author \xe1\xd7\xd4\xcf\xd2 <> 1 +0000\ncommitter Test <> 1 +0000\nencoding KOI8-R\n\n";
    repo.write(".git/text", [tree.as_bytes(), rest].concat());
    let commit = repo.git(&["hash-object", "-w", "-t", "commit", ".git/text"]);
    repo.git(&["update-ref", "refs/heads/main", &commit]);
    assert_eq!(
        people(&Server::start(&repo), "app", "1.0.0"),
        json!(["Автор", "Test"])
    );
}

#[test]
fn authors_survive_a_force_push_and_go_with_a_removed_version() {
    let repo = Repo::new();
    repo.commit("Start");
    commit_as(repo.chart("app", "1.0.0"), "Original");
    let mut server = Server::start(&repo);
    let listed = || shown_author(&repo);
    assert_eq!(listed(), "Original");
    repo.git(&[
        "commit",
        "-q",
        "--amend",
        "--no-edit",
        "--author=Rewriter <r@example.com>",
    ]);
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "--quiet", "--prune=now"]);
    server.sync();
    server.restart();
    assert_eq!(people(&server, "app", "1.0.0"), json!(["Original", "Test"]));
    assert_eq!(listed(), "Rewriter");

    repo.write("types/app/type.yaml", "removed:\n  1.0.0: Leaked.\n")
        .commit("Remove");
    server.sync();
    assert_eq!(people(&server, "app", "1.0.0"), json!([null, null]));
}

/// Returns the author of `app` that `show` finds, with a cache that lasts between calls.
fn shown_author(repo: &Repo) -> Value {
    let args = ["show", "app", "--format=json", "--registry", repo.arg()];
    let cache = repo.path().join(".git/test-cache");
    let run = charthouse_with(&args, |command| command.env("CHARTHOUSE_CACHE", cache));
    run.exits(0).json()["author"]["name"].take()
}

#[test]
fn a_ledger_without_authors_gains_them_and_is_not_reported_as_rewritten() {
    let repo = Repo::new();
    commit_as(repo.chart("app", "1.0.0"), "Original");
    let mut server = Server::start(&repo);
    let before = server.json("/api/v1/status");
    server.stop();
    for copy in ["ledger", "ledger.copy"] {
        let path = server.data().join(copy);
        let mut record: Value = serde_json::from_slice(&fs::read(&path).unwrap()[9..]).unwrap();
        record
            .as_object_mut()
            .unwrap()
            .remove("authorship")
            .unwrap();
        let sum = crc32fast::hash(record.to_string().as_bytes());
        fs::write(path, format!("{sum:08x} {record}\n")).unwrap();
    }
    let path = server.data().join("state.json");
    let mut state: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    state["head"]["program"] = "0.1.0+older".into();
    fs::write(path, state.to_string()).unwrap();
    server.restart();
    let after = server.sync();
    assert_eq!(people(&server, "app", "1.0.0"), json!(["Original", "Test"]));
    assert_eq!(
        (&after["ledger"], &after["rewritten"]),
        (&before["ledger"], &json!(false))
    );
}
