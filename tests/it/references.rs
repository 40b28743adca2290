//! What a reference means, and how a failure explains itself.

use crate::support::*;

fn redis() -> Repo {
    let repo = Repo::new();
    for version in ["1.0.0", "1.0.1", "1.0.2", "1.1.0", "2.0.0"] {
        repo.chart("redis", version);
    }
    repo.write("charthouse.yaml", "name: stable\n");
    repo.chart("early", "1.0.0-alpha")
        .chart("built", "1.0.0+a")
        .commit("Publish");
    repo
}

#[test]
fn a_spec_picks_the_highest_version_in_the_range_that_it_is_read_as() {
    let repo = redis();
    let server = Server::start(&repo);
    for (reference, version) in [
        ("redis:v1.0.0", "1.0.2"),
        ("redis:~1.0", "1.0.2"),
        ("redis:v1", "1.0.2"),
        ("redis:1.0", "1.0.2"),
        ("redis:1.0.1", "1.0.2"),
        ("redis:1.1", "1.1.0"),
        ("redis:=1.0.0", "1.0.0"),
        ("redis:^1", "1.1.0"),
        ("redis:1.x", "1.1.0"),
        ("redis:>=1 <3", "2.0.0"),
        ("redis:1.0.0 - 1.0.1", "1.0.1"),
        ("redis:1.0.0 || 1.0.1", "1.0.1"),
        ("redis", "2.0.0"),
        ("redis:latest", "2.0.0"),
        ("stable/redis:~1.0", "1.0.2"),
        ("early:1.0.0-alpha", "1.0.0-alpha"),
    ] {
        assert_eq!(
            server.resolve(reference).is(200).json()["version"],
            version,
            "{reference}"
        );
    }
    assert_eq!(server.resolve("redis:v1").json()["range"], ">=1.0.0 <1.1.0");
    // As a form sends a space.
    assert_eq!(
        server.json("/api/v1/resolve?ref=redis:%3E%3D1+%3C2")["version"],
        "1.1.0"
    );
}

#[test]
fn a_failure_says_what_exists() {
    let repo = redis();
    let server = Server::start(&repo);
    for (reference, status, code, words) in [
        ("redis:^3", 404, "no-match", &["2.0.0"][..]),
        ("redis:1.0.3", 404, "no-match", &[">=1.0.3 <1.1.0", "1.0.2"]),
        ("reids", 404, "type-not-found", &["redis"]),
        (
            "early",
            404,
            "no-match",
            &["prerelease", "early:", "1.0.0-alpha"],
        ),
        ("other/redis", 400, "foreign-registry", &["other"]),
        ("redis:~~1", 400, "invalid-reference", &["~~1"]),
        ("Redis", 400, "invalid-reference", &["Redis"]),
        (
            "redis:99999999999999999999999",
            400,
            "invalid-reference",
            &[],
        ),
        (":1.0", 400, "invalid-reference", &[]),
        ("", 400, "invalid-reference", &[]),
        ("re\0dis", 400, "invalid-reference", &[]),
        (
            &format!("redis:{}", "1 || ".repeat(1000)),
            400,
            "invalid-reference",
            &[],
        ),
    ] {
        assert_says(server.resolve(reference).problem(status, code), words);
    }
}

#[test]
fn build_metadata_is_found_with_a_plus_and_with_its_escape() {
    let repo = redis();
    let server = Server::start(&repo);
    for version in ["1.0.0+a", "1.0.0%2Ba"] {
        assert_eq!(server.version("built", version)["version"], "1.0.0+a");
        for spec in [version.to_owned(), format!("={version}")] {
            assert_eq!(
                server.json(&format!("/api/v1/resolve?ref=built:{spec}"))["version"],
                "1.0.0+a"
            );
            server.get(&format!("/get/built:{spec}")).is(302);
        }
        server.archive("built", version).is(200);
    }
}
