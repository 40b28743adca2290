//! Tests the features that a production server needs: remotes, webhooks, tokens and metrics.

use std::fs;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use crate::support::*;

#[test]
fn the_server_polls_a_remote_and_serves_the_last_snapshot_while_it_is_down() {
    let (repo, data, backup) = (Repo::new(), temp_dir(), temp_dir());
    repo.chart("db", "1.0.0").commit("first");
    let url = format!("file://{}", repo.arg());
    let serve = || Server::serve(&[&url, "--data", arg(data.path()), "--poll", "0.1"], &[]);
    let mut server = serve();
    let head = repo.chart("db", "1.0.1").commit("second");
    wait_for("the new commit", || {
        (server.json("/api/v1/status")["commit"] == *head).then_some(())
    });
    let archive = server.archive("db", "1.0.1").is(200).body;
    server.stop();

    let (git, hidden) = (repo.path().join(".git"), backup.path().join("git"));
    fs::rename(&git, &hidden).unwrap();
    let server = serve();
    let error = || {
        server.json("/api/v1/status")["syncError"]
            .as_str()
            .map(str::to_owned)
    };
    assert_contains(wait_for("the failure", error), &["can't fetch"]);
    assert_eq!(server.archive("db", "1.0.1").is(200).body, archive);

    fs::rename(&hidden, &git).unwrap();
    server.post("/api/v1/sync", "").is(202);
    wait_for("the recovery", || error().is_none().then_some(()));
    assert_eq!(server.json("/api/v1/status")["rewritten"], false);
}

#[test]
fn a_webhook_without_the_right_secret_is_rejected() {
    let server = Server::serve(&["--demo"], &[("CHARTHOUSE_WEBHOOK_SECRET", "secret")]);
    let mac = Hmac::<sha2::Sha256>::new_from_slice(b"secret").unwrap();
    let signature = hex::encode(mac.chain_update(b"{}").finalize().into_bytes());
    let github = format!("sha256={signature}");
    for (header, value, body, status) in [
        ("X-Hub-Signature-256", github.as_str(), "{}", 202),
        ("X-Hub-Signature-256", &github, "{ }", 401),
        ("X-Gitea-Signature", &signature, "{}", 202),
        ("X-Gitea-Signature", "", "{}", 401),
        ("X-Gitlab-Token", "secret", "{}", 202),
        ("X-Gitlab-Token", "secre", "{}", 401),
        ("X-Other", "secret", "{}", 401),
    ] {
        request(
            "POST",
            &format!("{}/api/v1/sync", server.url),
            &[(header, value)],
            body.as_bytes(),
        )
        .is(status);
    }
}

#[test]
fn a_webhook_over_its_limit_is_rejected() {
    let snapshot = Snapshot::new("production/large_webhook");
    let body = vec![b' '; 8 * 1024 * 1024 + 1];
    let server = Server::demo();
    server.post("/api/v1/sync", &body[1..]).is(202);
    let detail = server
        .post("/api/v1/sync", body)
        .problem(413, "body-too-large");
    snapshot.value("detail", detail);
}

#[test]
fn tokens_protect_every_route_except_health_and_are_reloaded() {
    let snapshot = Snapshot::new("production/invalid_tokens");
    let folder = temp_dir();
    let file = folder.path().join("tokens");
    fs::write(&file, "# deploys\nci: first-token\n").unwrap();
    let server = Server::serve(&["--demo", "--tokens", arg(&file)], &[]);
    let get_with_token = |token: &str, path: &str| {
        request(
            "GET",
            &format!("{}{path}", server.url),
            &[("Authorization", token)],
            &[],
        )
    };
    let archive = "/archives/redis/redis-1.0.2.tgz";
    for path in ["/", "/index.yaml", "/v2/", "/api/v1/status", archive] {
        assert_contains(
            server.get(path).is(401).header("www-authenticate"),
            &["Basic"],
        );
        get_with_token("Bearer first-toke", path).is(401);
        assert!(
            get_with_token("Bearer first-token", path)
                .is(200)
                .header("cache-control")
                .starts_with("private")
        );
    }
    assert_eq!(
        server.get("/v2/").json()["errors"][0]["code"],
        json!("UNAUTHORIZED")
    );
    server.post("/api/v1/sync", "").is(401);
    server.get("/healthz").is(200);
    for helm in helms() {
        let login = ["--username", "any", "--password", "first-token"];
        helm.run(&[&["pull", "redis", "--repo", &server.url], &login[..]].concat())
            .exits(0);
    }
    assert_contains(server.log(), &["\"ci\""]);
    assert!(!server.log().contains("first-token"));

    fs::write(&file, "ci:second-token\n").unwrap();
    wait_for("the new token", || {
        (get_with_token("Bearer second-token", archive).status == 200).then_some(())
    });
    get_with_token("Bearer first-token", archive).is(401);

    fs::write(&file, "a-secret-with-no-name\n").unwrap();
    let rejected = charthouse(&[
        "serve",
        "--demo",
        "--listen",
        "127.0.0.1:0",
        "--tokens",
        arg(&file),
    ])
    .exits(2);
    snapshot.command(&rejected);
    assert_contains(&rejected.stderr, &["tokens:1"]);
    assert!(!rejected.stderr.contains("a-secret"));
}

#[test]
fn requests_are_counted_and_their_ids_are_logged() {
    let server = Server::serve(&["--demo"], &[("CHARTHOUSE_LOG", "charthouse=debug")]);
    let id = |given| {
        request(
            "GET",
            &format!("{}/get/nothing", server.url),
            &[("X-Request-Id", given)],
            &[],
        )
        .is(404)
        .header("x-request-id")
        .to_owned()
    };
    assert_eq!(id("from-proxy-1"), "from-proxy-1");
    let generated = id("not plain");
    assert_eq!(generated.len(), 16);
    assert_contains(server.log(), &["from-proxy-1", &generated]);
    assert_contains(
        server.get("/metrics").is(200).text(),
        &[
            "charthouse_http_requests_total{route=\"get\",status=\"404\"} 2\n",
            "charthouse_versions{state=\"yanked\"} 1\n",
            "charthouse_ready 1\n",
        ],
    );
}
