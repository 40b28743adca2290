//! Tests what a server answers about signatures.

use serde_json::json;

use super::*;

const DIGEST: &str = "docker-content-digest";

fn signature_tag(digest: &str) -> String {
    format!("{}.sig", digest.replace(':', "-"))
}

/// Returns the paths of all the OCI content that the keys add to a version.
fn signature_paths(server: &Server, name: &str, version: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for repository in [format!("/v2/{name}"), format!("/v2/signed/{name}")] {
        let manifest = server.get(&format!("{repository}/manifests/{version}"));
        let subject = manifest.header(DIGEST);
        let referrers = format!("{repository}/referrers/{subject}");
        let mut references = column(&server.json(&referrers)["manifests"], "digest");
        references.push(signature_tag(subject));
        for reference in references {
            let path = format!("{repository}/manifests/{reference}");
            let blobs = column(&server.json(&path)["layers"], "digest");
            paths.extend((blobs.iter()).map(|blob| format!("{repository}/blobs/{blob}")));
            paths.push(path);
        }
        paths.push(referrers);
    }
    paths
}

#[test]
fn signatures_match_their_snapshot() {
    let snapshot = Snapshot::new("signing/routes");
    let (repo, key) = (registry(), Key::new(1));
    let server = serve(&repo, &[&key]);
    let paths = [
        "/keys/cosign.pub",
        "/archives/app/app-1.1.0+build.tgz.prov",
        "/api/v1/types/site/1.0.0/signatures",
        "/v2/signed/app/manifests/1.0.0",
    ];
    let oci_paths = signature_paths(&server, "app", "1.0.0");
    for path in (paths.into_iter()).chain(oci_paths[..5].iter().map(String::as_str)) {
        let response = server.get(path).is(200);
        assert_eq!(response.header("cache-control"), "no-cache", "{path}");
        snapshot.response(&response);
    }
    // Users keep this file, so the same key must always give the same keyring.
    snapshot.value("helm.gpg", hex::encode(server.get("/keys/helm.gpg").body));
}

#[test]
fn a_replica_that_has_signed_nothing_yet_gives_the_same_signatures_by_digest() {
    let (repo, keys) = (registry(), [&Key::new(1), &Key::new(2)]);
    let (first, second) = (serve(&repo, &keys), serve(&repo, &keys));
    let unknown = |name| format!("/v2/{name}/blobs/sha256:{}", sha256("unknown"));
    second.get(&unknown("old")).is(404);
    for (name, version) in [("app", "1.0.0"), ("old", "1.0.0"), ("site", "1.0.0")] {
        let mut paths = signature_paths(&first, name, version);
        paths.push(format!("/archives/{name}/{name}-{version}.tgz.prov"));
        paths.push("/keys/helm.gpg".to_owned());
        for path in paths {
            assert_eq!(second.get(&path).is(200).body, first.get(&path).body);
        }
        second.get(&unknown(name)).is(404);
    }
}

#[test]
fn signing_changes_no_archive_manifest_tag_list_or_imported_signature() {
    let (repo, key) = (registry(), Key::new(1));
    let (plain, signing) = (serve(&repo, &[]), serve(&repo, &[&key]));
    for path in [
        "/index.yaml",
        "/archives/app/app-1.0.0.tgz",
        "/archives/old/old-v1.0.0.tgz.prov",
        "/v2/app/tags/list",
        "/v2/signed/app/tags/list",
        "/v2/app/manifests/1.0.0",
        "/v2/old/manifests/1.0.0",
        "/v2/old/manifests/2.0.0",
        "/v2/signed/old/manifests/1.0.0",
    ] {
        let (before, after) = (plain.get(path).is(200), signing.get(path).is(200));
        assert_eq!(before.body, after.body, "{path}");
        assert_eq!(
            before.header("cache-control"),
            after.header("cache-control")
        );
    }
    let layers = column(
        &signing.json("/v2/signed/old/manifests/1.0.0")["layers"],
        "digest",
    );
    let own = signing.get(&format!("/v2/signed/old/blobs/{}", layers[1]));
    assert_eq!(own.text(), OWN_PROVENANCE);
    for path in [
        "/keys/helm.gpg",
        "/archives/app/app-1.0.0.tgz.prov",
        "/v2/signed/app/manifests/1.0.0",
    ] {
        plain.get(path).is(404);
    }
}

#[test]
fn only_versions_with_an_archive_have_signatures() {
    let (repo, key) = (registry(), Key::new(1));
    let server = serve(&repo, &[&key]);
    server.get("/archives/app/app-1.2.0.tgz.prov").is(200);
    let paths = signature_paths(&server, "app", "2.0.0");
    paths.iter().for_each(|path| drop(server.get(path).is(200)));
    repo.write("types/app/type.yaml", "removed: {2.0.0: Held a key.}\n")
        .commit("Remove");
    server.sync();
    for path in paths {
        match path.contains("/referrers/") {
            true => assert_eq!(server.json(&path)["manifests"], json!([])),
            false => drop(server.get(&path).is(404)),
        }
    }
    for (name, version, status) in [
        ("app", "2.0.0", 410),
        ("app", "3.0.0", 404),
        ("later", "1.0.0", 404),
    ] {
        (server.get(&format!("/archives/{name}/{name}-{version}.tgz.prov"))).is(status);
        (server.get(&format!("/api/v1/types/{name}/{version}/signatures"))).is(status);
        (server.get(&format!("/v2/signed/{name}/manifests/{version}"))).is(404);
    }
}

#[test]
fn a_replaced_key_applies_to_warm_caches_and_a_broken_one_does_not() {
    let (repo, served, new) = (registry(), Key::new(1), Key::new(2));
    let (server, fresh) = (serve(&repo, &[&served]), serve(&repo, &[&new]));
    let answers = |server: &Server| {
        let mut paths = signature_paths(server, "app", "1.0.0");
        paths.push("/archives/app/app-1.0.0.tgz.prov".to_owned());
        Vec::from_iter(paths.iter().map(|path| server.get(path).is(200).text()))
    };
    assert_ne!(answers(&server), answers(&fresh));
    replace_keys(&server, &served, &[&new]);
    assert_eq!(answers(&server), answers(&fresh));
    fs::write(served.private(), "").unwrap();
    wait_for("the error", || server.log().find("last good signing key"));
    assert_eq!(answers(&server), answers(&fresh));
}

#[test]
fn an_oci_prefix_named_signed_still_has_the_versions_own_manifests() {
    let (repo, key) = (registry(), Key::new(1));
    let args = [
        repo.arg(),
        "--oci-prefix",
        "signed",
        "--signing-key",
        key.private(),
    ];
    let server = Server::serve(&args, &[]);
    let layers = |name: &str| {
        column(
            &server.json(&format!("/v2/{name}/manifests/1.0.0"))["layers"],
            "digest",
        )
        .len()
    };
    assert_eq!(
        ["app", "signed/app", "signed/signed/app"].map(layers),
        [1, 1, 2]
    );
}
