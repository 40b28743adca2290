//! Tests OCI pulls, with plain HTTP requests and with real clients.

use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::*;

const DIGEST: &str = "docker-content-digest";

fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

fn registry() -> (Repo, Server) {
    let repo = Repo::new();
    for version in [
        "1.0.0+a",
        "1.2.0",
        "1.2.1",
        "1.2.2",
        "1.10.0",
        "2.0.0",
        "3.0.0-rc.1",
    ] {
        repo.chart("x", version);
    }
    repo.chart("only", "v1.15.1")
        .write("types/x/4.0.0/Chart.yaml", "name: [")
        .commit("Publish");
    let type_config = "yanked: {1.2.2: Loses data.}\nremoved: {2.0.0: Held a key.}\n";
    repo.write("types/x/type.yaml", type_config)
        .commit("Withdraw");
    let server = Server::start_with(&repo, &[repo.arg(), "--oci-prefix", "a/b"], &[]);
    (repo, server)
}

#[track_caller]
fn assert_oci_error(response: Response, status: u16, code: &str) -> String {
    let error = &response.is(status).json()["errors"][0];
    assert_eq!(error["code"], code);
    error["message"].as_str().unwrap().to_owned()
}

#[test]
fn tags_are_listed_in_lexical_order_and_paged_on_request() {
    let (_repo, server) = registry();
    assert_eq!(server.json("/v2/"), json!({}));
    let all = ["1.0.0_a", "1.10.0", "1.2.0", "1.2.1", "3.0.0-rc.1"];
    let next = "</v2/a/b/x/tags/list?n=2&last=1.10.0>; rel=\"next\"";
    for (query, tags, link) in [
        ("", &all[..], ""),
        ("?n=2", &all[..2], next),
        ("?n=3&last=1.10.0", &all[2..], ""),
        ("?last=9", &[], ""),
        ("?n=0", &[], ""),
    ] {
        let page = server.get(&format!("/v2/a/b/x/tags/list{query}")).is(200);
        assert_eq!(page.json(), json!({"name": "a/b/x", "tags": tags}));
        assert_eq!(page.header("link"), link);
    }
}

#[test]
fn tags_and_digests_resolve_to_the_archive() {
    let (_repo, server) = registry();
    #[rustfmt::skip]
    let tags = [
        ("1.0.0_a", "1.0.0"), ("1.0.0", "1.0.0"), ("v1.2.0", "1.2.0"), ("1.2", "1.2.1"),
        ("1", "1.10.0"), ("v1", "1.10.0"), ("latest", "1.10.0"), ("1.2.2", "1.2.2"),
    ];
    for (tag, version) in tags {
        let manifest = server.get(&format!("/v2/x/manifests/{tag}")).is(200);
        let digest = digest_of(&manifest.body);
        assert_eq!(manifest.header(DIGEST), digest);
        assert_eq!(manifest.header("cache-control"), "no-cache");
        let path = format!("/v2/x/manifests/{digest}");
        assert_eq!(server.get(&path).body, manifest.body);
        let head = server.request("HEAD", &path, &[], &[]).is(200);
        assert_eq!(
            head.header("content-length"),
            manifest.body.len().to_string()
        );
        assert_contains(head.header("cache-control"), &["immutable"]);
        let layer = &column(&manifest.json()["layers"], "digest")[0];
        let blob = server.get(&format!("/v2/x/blobs/{layer}")).is(200);
        assert_eq!(blob.body, server.archive("x", version).body, "{tag}");
    }
    let archive = server.archive("x", "1.2.0").body;
    let (path, size) = (
        format!("/v2/x/blobs/{}", digest_of(&archive)),
        archive.len(),
    );
    let ranged = |range| server.request("GET", &path, &[("range", range)], &[]);
    let part = ranged("bytes=2-5").is(206);
    assert_eq!(part.body, archive[2..6]);
    assert_eq!(part.header("content-range"), format!("bytes 2-5/{size}"));
    assert_eq!(ranged("bytes=-3").is(206).body, archive[size - 3..]);
    assert_eq!(ranged("bytes=0-1,4-5").is(200).body, archive);
    assert_oci_error(ranged("bytes=999999-"), 416, "SIZE_INVALID");
    assert_oci_error(
        server.get(&path.replace("/x/", "/only/")),
        404,
        "BLOB_UNKNOWN",
    );
}

#[test]
fn every_failure_is_an_oci_error() {
    let snapshot = Snapshot::new("oci/errors");
    let (_repo, server) = registry();
    for (path, status, code) in [
        ("x/manifests/2.0.0", 404, "MANIFEST_UNKNOWN"),
        ("x/manifests/4.0.0", 404, "MANIFEST_UNKNOWN"),
        ("x/manifests/2", 404, "MANIFEST_UNKNOWN"),
        ("x/manifests/main", 404, "MANIFEST_UNKNOWN"),
        ("x/blobs/sha256:12", 400, "DIGEST_INVALID"),
        ("x/tags/list?n=-1", 400, "PAGINATION_NUMBER_INVALID"),
        ("c/x/tags/list", 404, "NAME_UNKNOWN"),
        ("_catalog", 404, "NAME_UNKNOWN"),
    ] {
        let message = assert_oci_error(server.get(&format!("/v2/{path}")), status, code);
        snapshot.value(path, message);
    }
    for method in ["POST", "PUT", "PATCH", "DELETE"] {
        let push = server.request(method, "/v2/x/blobs/uploads/", &[], &[]);
        snapshot.value("push", assert_oci_error(push, 405, "UNSUPPORTED"));
    }
}

#[test]
fn the_manifests_of_the_demo_never_change() {
    let server = Server::serve(&["--demo"], &[("TZ", "Asia/Tokyo")]);
    let digests = [
        ("redis", "1.0.2"),
        ("web-service", "1.0.0"),
        ("app-model", "0.1.0"),
    ]
    .map(|(name, tag)| {
        digest_of(
            &server
                .get(&format!("/v2/{name}/manifests/{tag}"))
                .is(200)
                .body,
        )
    });
    assert_eq!(
        digests,
        [
            "sha256:13894f32e257eb9282c95e5439352108b11b7cdc0d2bc4088312927aca59bd23",
            "sha256:8cafad34e3d3fc9b75f402338442fc2a39a5d2e223ea55768d79669baaaf77e6",
            "sha256:8cfc2f678fe1d7794c8cbf196dbf67605d39c3e5fd0c3d6f86c2b6c255c7b509"
        ]
    );
}

#[test]
fn a_module_has_a_kpm_checksum_and_a_signature_is_a_layer() {
    let repo = Repo::new();
    let module = "[package]\nname = \"m\"\nversion = \"1.0.0\"\n";
    let signature = "types/signed/1.0.0/signed-1.0.0.tgz.prov";
    crate::working_folders::import(&repo, "signed");
    let archive = fs::read(repo.path().join(signature).with_extension("")).unwrap();
    let provenance = format!("files:\n  signed-1.0.0.tgz: {}\n", digest_of(&archive));
    repo.write("types/m/1.0.0/kcl.mod", module)
        .write("types/m/1.0.0/a.k", "a = 1\n")
        .write("types/m/1.0.0/a/b.k", "b = 1\n")
        .write("types/m/1.0.0/a.target.txt", "skipped")
        .write(signature, &provenance)
        .commit("Publish");
    let server = Server::start(&repo);
    let sum = STANDARD.encode(Sha256::digest(format!("b = 1\na = 1\n{module}")));
    let manifest = server.json("/v2/m/manifests/1.0.0");
    assert_eq!(manifest["annotations"]["org.kcllang.package.sum"], sum);
    let layers = column(
        &server.json("/v2/signed/manifests/1.0.0")["layers"],
        "digest",
    );
    assert_eq!(
        server
            .get(&format!("/v2/signed/blobs/{}", layers[1]))
            .text(),
        provenance
    );
}

#[test]
fn helm_pulls_and_updates_dependencies() {
    let (_repo, server) = registry();
    let root = format!("{}/a/b", server.url.replace("http:", "oci:"));
    let pinned = format!("x@{}", server.get("/v2/x/manifests/1.2.0").header(DIGEST));
    for helm in helms() {
        for (reference, range, name, version) in [
            ("x", "1.0.0+a", "x", "1.0.0"),
            ("x", "~1.2", "x", "1.2.1"),
            ("x", "1", "x", "1.10.0"),
            ("only", "", "only", "1.15.1"),
            (&pinned, "", "x", "1.2.0"),
        ] {
            let (destination, url) = (temp_dir(), format!("{root}/{reference}"));
            helm.run(&[
                "pull",
                &url,
                "--plain-http",
                "--version",
                range,
                "-d",
                arg(destination.path()),
            ])
            .exits(0);
            let file = fs::read_dir(&destination).unwrap().next().unwrap().unwrap();
            assert_eq!(
                fs::read(file.path()).unwrap(),
                server.archive(name, version).body
            );
        }
        let consumer = Repo::new();
        let needs = format!("dependencies:\n- {{name: x, version: ~1.2, repository: '{root}'}}\n");
        consumer.chart_at("app", "app", "1.0.0", &needs);
        let app = consumer.path().join("app");
        helm.run(&["dependency", "update", "--plain-http", arg(&app)])
            .exits(0);
        assert_eq!(
            fs::read(app.join("charts/x-1.2.1.tgz")).unwrap(),
            server.archive("x", "1.2.1").body
        );
    }
}

#[test]
fn oras_and_crane_pull_by_tag_range_and_digest() {
    let (Some(oras), Some(crane)) = (tool("oras"), tool("crane")) else {
        return;
    };
    let (_repo, server) = registry();
    let name = format!("{}/a/b/x", server.url.trim_start_matches("http://"));
    let archive = server.archive("x", "1.2.1").body;
    let pinned = format!("@{}", server.get("/v2/x/manifests/1.2.1").header(DIGEST));
    for reference in [":1.2.1", ":1.2", &pinned] {
        let (home, reference) = (temp_dir(), format!("{name}{reference}"));
        Run::of(isolated(&oras, home.path()).args(["pull", "--plain-http", &reference])).exits(0);
        assert_eq!(fs::read(home.path().join("x-1.2.1.tgz")).unwrap(), archive);
        let pull = ["pull", "--insecure", "--format=oci", &reference, "layout"];
        Run::of(isolated(&crane, home.path()).args(pull)).exits(0);
        let blob = format!("layout/blobs/{}", digest_of(&archive).replace(':', "/"));
        assert_eq!(fs::read(home.path().join(blob)).unwrap(), archive);
    }
}

#[test]
fn oras_discovers_no_referrers_and_copies_recursively() {
    let (_repo, server) = registry();
    let digest = server
        .get("/v2/x/manifests/1.2.1")
        .header(DIGEST)
        .to_owned();
    let index = server
        .get(&format!("/v2/x/referrers/{digest}?artifactType=a/b"))
        .is(200);
    assert_eq!(
        index.header("content-type"),
        "application/vnd.oci.image.index.v1+json"
    );
    for (path, status, code) in [
        ("x/referrers/1.2.1", 400, "DIGEST_INVALID"),
        (&format!("nothing/referrers/{digest}"), 404, "NAME_UNKNOWN"),
    ] {
        let response = server.get(&format!("/v2/{path}")).is(status);
        assert_eq!(response.json()["errors"][0]["code"], code);
    }

    let Some(oras) = tool("oras") else {
        return;
    };
    let home = temp_dir();
    let run = |args: &[&str]| Run::of(isolated(&oras, home.path()).args(args)).exits(0);
    let reference = format!("{}/a/b/x:1.2.1", server.url.trim_start_matches("http://"));
    assert_contains(
        run(&["discover", "--plain-http", &reference]).stdout,
        &[&digest],
    );
    run(&[
        "cp",
        "-r",
        "--from-plain-http",
        "--to-oci-layout",
        &reference,
        "copy:1.2.1",
    ]);
    let archive = server.archive("x", "1.2.1").body;
    let blob = format!("copy/blobs/{}", digest_of(&archive).replace(':', "/"));
    assert_eq!(fs::read(home.path().join(blob)).unwrap(), archive);
}
