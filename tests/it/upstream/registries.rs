//! Tests downloads from OCI registries, and has a mock of one.

use std::{path::Path, process::Command};

use super::*;

pub(super) const SIGNATURE: &str = "signed by the publisher";

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

fn manifest(archive: &[u8]) -> String {
    let layer = |kind: &str, bytes| json!({"mediaType": format!("application/vnd.cncf.helm.chart.{kind}"), "digest": digest(bytes)});
    let layers = [
        layer("content.v1.tar+gzip", archive),
        layer("provenance.v1.prov", SIGNATURE.as_bytes()),
    ];
    json!({"layers": layers}).to_string()
}

/// Answers as a registry that has the chart `org/db` under each of `tags`.
pub(super) fn registry(tags: &[&str], path: &str) -> (String, Vec<u8>) {
    let rest = path.strip_prefix("/v2/org/db/").unwrap_or_default();
    let mut routes = vec![
        (
            "tags/list".to_owned(),
            json!({"tags": tags}).to_string().into_bytes(),
        ),
        (
            format!("blobs/{}", digest(SIGNATURE.as_bytes())),
            SIGNATURE.into(),
        ),
    ];
    for tag in tags {
        let archive = packaged("db", tag, "");
        let manifest = manifest(&archive).into_bytes();
        routes.push((format!("manifests/{}", digest(&manifest)), manifest.clone()));
        routes.push((format!("manifests/{tag}"), manifest));
        routes.push((format!("blobs/{}", digest(&archive)), archive));
    }
    let found = routes.into_iter().find(|(route, _)| route == rest);
    found.map_or(status("404 Not Found"), |(_, body)| ok(body))
}

/// Answers as a Helm repository that has `db` 1.0.0, under any path.
pub(super) fn repository(path: &str) -> (String, Vec<u8>) {
    match path.rsplit('/').next() {
        Some("index.yaml") => ok(
            "apiVersion: v1\nentries:\n  db:\n  - {name: db, version: 1.0.0, urls: [db-1.0.0.tgz]}\n",
        ),
        Some("db-1.0.0.tgz") => ok(packaged("db", "1.0.0", "")),
        _ => status("404 Not Found"),
    }
}

/// Runs `vendor` with this home folder, in a new registry that needs `db` from `url`.
pub(super) fn vendor_db(
    range: &str,
    url: &str,
    home: &Path,
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> Run {
    let repo = Repo::new();
    repo.chart_at(
        "types/app/1.0.0",
        "app",
        "1.0.0",
        &dependency_yaml("db", range, url),
    );
    Run::of(adjust(isolated(PROGRAM, home).args([
        "vendor",
        "-r",
        repo.arg(),
        "--format",
        "json",
    ])))
}

/// Returns the reason why `vendor` skipped its only chart.
#[track_caller]
pub(super) fn skip_reason(run: Run) -> String {
    column(&run.exits(1).json()["skipped"], "reason").concat()
}

#[test]
fn a_range_ignores_tags_that_only_look_like_versions() {
    let cases: [(&[&str], _); 3] = [
        (
            &["4821973", "1.1.0", "2024.05", "v3.0.0", "20240501-abc"],
            "db-1.1.0.tgz",
        ),
        (&["4821973", "v1.1.0"], "db-1.1.0.tgz"),
        (&["4821973", "0.1.0", "1.2"], "db-1.2.0.tgz"),
    ];
    for (tags, expected) in cases {
        let url = format!("oci://{}/org", mock(move |path, _| registry(tags, path)));
        let run = vendor_db(">=1.0.0", &url, temp_dir().path(), |command| command);
        assert_contains(&run.exits(0).json()["written"], &[expected]);
    }
}

#[test]
fn an_index_entry_in_a_registry_is_vendored_and_imported_with_its_signature() {
    let host = mock(|path, _| registry(&["1.0.0"], path));
    let archive = packaged("db", "1.0.0", "");
    let manifest_digest = digest(manifest(&archive).as_bytes());
    let index_with = |reference: &str, listed_digest: &str| {
        let entry = json!({"version": "1.0.0", "digest": listed_digest, "urls": [format!("oci://{host}/org/db{reference}")]});
        format!(
            "http://{}",
            mock(move |_, _| ok(json!({"entries": {"db": [entry]}}).to_string()))
        )
    };
    for url in [
        index_with(":1.0.0", &sha256(&archive)),
        index_with("", ""),
        index_with(&format!(":other@{manifest_digest}"), &manifest_digest),
    ] {
        vendor_db("^1", &url, temp_dir().path(), |command| command).exits(0);
        let repo = Repo::new();
        run(&repo, &["import", &url]).exits(0);
        let read = |file| fs::read(repo.path().join("types/db/1.0.0").join(file)).unwrap();
        assert_eq!(read("db-1.0.0.tgz"), archive);
        assert_eq!(read("db-1.0.0.tgz.prov"), SIGNATURE.as_bytes());
    }
    let snapshot = Snapshot::new("upstream/oci_entries");
    for url in [
        index_with(":1.0.0", &sha256(b"other")),
        index_with(":2.0.0", ""),
    ] {
        let reason = skip_reason(vendor_db("^1", &url, temp_dir().path(), |command| command));
        snapshot.value("reason", reason.replace(&sha256(&archive), "[DIGEST]"));
    }
}
