//! Tests how references resolve, and the errors for those that don't.

use crate::support::*;

fn registry() -> Repo {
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
fn a_reference_resolves_to_the_highest_version_in_its_range() {
    let repo = registry();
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
    // A form encodes a space as a plus sign.
    assert_eq!(
        server.json("/api/v1/resolve?ref=redis:%3E%3D1+%3C2")["version"],
        "1.1.0"
    );
}

#[test]
fn an_unresolved_reference_reports_what_is_available() {
    let snapshot = Snapshot::new("references/errors");
    let repo = registry();
    let server = Server::start(&repo);
    for (reference, status, code) in [
        ("redis:^3", 404, "no-match"),
        ("redis:1.0.3", 404, "no-match"),
        ("reids", 404, "type-not-found"),
        ("early", 404, "no-match"),
        ("other/redis", 400, "foreign-registry"),
        ("redis:~~1", 400, "invalid-reference"),
        ("Redis", 400, "invalid-reference"),
        ("redis:99999999999999999999999", 400, "invalid-reference"),
        (":1.0", 400, "invalid-reference"),
        ("", 400, "invalid-reference"),
        ("re\0dis", 400, "invalid-reference"),
        (
            &format!("redis:{}", "1 || ".repeat(1000)),
            400,
            "invalid-reference",
        ),
    ] {
        snapshot.problem(server.resolve(reference), status, code);
    }
}

#[test]
fn build_metadata_resolves_with_a_literal_or_percent_encoded_plus() {
    let repo = registry();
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
