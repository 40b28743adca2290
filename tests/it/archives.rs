//! Tests that the bytes of an archive are reproducible and never change.

use std::{fs, path::Path};

use flate2::read::GzDecoder;

use crate::support::*;

/// Guards the published digests. If this test fails, fix the cause and never change these values.
#[test]
fn the_archives_of_the_demo_never_change() {
    const FROZEN: &str = "\
c6890bd370a01548e77edaae0412f0c4e89a57962fa2d4098008dc5cb31faf6f  app-model-0.1.0
1e0948328fdc3971eec79500510d836db45d99df0220a113e7898590e5b4cfe2  charthouse-0.1.0
6bbb01b621d69d81d64b9a0d38aebcb453324cdfaef545b1f0aa98c75e2df19b  guestbook-1.0.0
40705dc04b73347a937996c3e7d2c9f860aa69c8f46f29d072697da61ed163a6  redis-2.0.0
92edd522a1a8e6ee0870dc3e73072078801fd19769b60540948fe930b555a630  redis-1.1.0
4696afdb03749bc8744e3ad1dfce2ce610989e54a07fe8c7468a7b63e43a5aee  redis-1.0.3
4ad7d7fe6ea445d7df2443122844af0be29f1e2ec282f0eec1fcf0f3ae9ccf67  redis-1.0.2
8ba2903cc050bb14fbe68b85a2af68523b360cc3814f3dc059e438788db51939  redis-1.0.1
39306672cefc8582e4b9db4e179f2bee8a2f7a3339faaa076467b1d7c37637f7  redis-1.0.0
a9f79cb33d623ab9f53304601da2a99957c27e9e223192a06953de8b1525ef75  web-service-1.0.0
63926762f19fce67c81c50a00e9239b95d797d9233f0d4bbf0605b3252f7801f  web-stack-1.0.0";
    let server = Server::demo();
    let mut checksums = String::new();
    for name in [
        "app-model",
        "charthouse",
        "guestbook",
        "redis",
        "web-service",
        "web-stack",
    ] {
        for version in server.json(&format!("/api/v1/types/{name}"))["versions"]
            .as_array()
            .unwrap()
        {
            let number = version["version"].as_str().unwrap();
            let archive = server.archive(name, number).is(200).body;
            assert_eq!(version["archive"]["sha256"], sha256(&archive));
            assert_eq!(version["archive"]["size"], archive.len());
            checksums += &format!("{}  {name}-{number}\n", sha256(&archive));

            let prefix = if version["kind"] == "kcl" {
                String::new()
            } else {
                format!("{name}/")
            };
            let lines = unpack(&archive).into_iter().map(|(path, text)| {
                format!(
                    "{}  {}\n",
                    sha256(text),
                    path.strip_prefix(&prefix).unwrap()
                )
            });
            assert_eq!(version["digest"], sha256(lines.collect::<String>()));
        }
    }
    assert!(
        FROZEN.lines().all(|line| checksums.contains(line)),
        "{checksums}"
    );
}

#[test]
fn entries_are_plain_files_in_byte_order_without_what_helm_ignores() {
    let repo = Repo::new();
    repo.chart("x", "1.0.0");
    for path in [
        "a/b",
        "a.b",
        "Z",
        "run.sh",
        "notes.bak",
        "docs/deep/page.md",
        "a/docs",
    ] {
        repo.write(&format!("types/x/1.0.0/{path}"), path);
    }
    repo.write("types/x/1.0.0/.helmignore", "# Drafts\n*.bak\ndocs/\n")
        .link("types/x/1.0.0/file-link", "a/b")
        .link("types/x/1.0.0/folder-link", "a")
        .link("types/x/1.0.0/outside.bak", "../elsewhere");
    repo.git(&["add", "--all"]);
    repo.git(&["update-index", "--chmod=+x", "types/x/1.0.0/run.sh"]);
    repo.git(&["commit", "--message", "Publish"]);
    let archive = Server::start(&repo).archive("x", "1.0.0").is(200).body;

    let mut paths = Vec::new();
    for entry in tar::Archive::new(GzDecoder::new(&archive[..]))
        .entries()
        .unwrap()
    {
        let entry = entry.unwrap();
        let header = entry.header();
        assert!(header.entry_type().is_file());
        assert_eq!(header.mode().unwrap(), 0o644);
        assert_eq!(
            [header.uid(), header.gid(), header.mtime()].map(Result::unwrap),
            [0, 0, 946_684_800]
        );
        paths.push(
            entry
                .path()
                .unwrap()
                .strip_prefix("x")
                .unwrap()
                .display()
                .to_string(),
        );
    }
    assert_eq!(
        paths.join(" "),
        ".helmignore Chart.yaml README.md Z a.b a/b a/docs file-link folder-link/b folder-link/docs run.sh templates/configmap.yaml values.yaml"
    );
    let files = unpack(&archive);
    assert_eq!(
        [&files["x/file-link"], &files["x/folder-link/b"]],
        ["a/b"; 2]
    );
}

#[test]
fn replicas_agree_regardless_of_time_zone_line_endings_and_start_time() {
    let repo = Repo::new();
    repo.chart("redis", "1.0.0").commit("Publish");
    let running = Server::start_with(&repo, &[repo.arg()], &[("TZ", "XXX-14")]);
    repo.chart("redis", "1.0.1")
        .chart_with("app", "1.0.0", &[("redis", "~1.0")])
        .commit("Publish more");
    let ledger = running.sync()["ledger"].take();
    let clone = repo.cloned(&["--config", "core.autocrlf=true"]);
    assert_contains(
        fs::read_to_string(clone.path().join("types/app/1.0.0/Chart.yaml")).unwrap(),
        &["\r\n"],
    );
    let fresh = Server::start_with(&clone, &[clone.arg()], &[("TZ", "XXX+11")]);
    for path in [
        "/index.yaml",
        "/unyanked/index.yaml",
        "/helm/app/index.yaml",
        "/archives/app/app-1.0.0.tgz",
        "/archives/redis/redis-1.0.0.tgz",
        "/api/v1/types/app/1.0.0",
    ] {
        assert_eq!(
            running.get(path).is(200).body,
            fresh.get(path).body,
            "{path}"
        );
    }
    assert_eq!(fresh.json("/api/v1/status")["ledger"], ledger);
}

/// Zeroes each file below `path` whose content is `bytes`, and returns the number of such files.
fn corrupt(path: &Path, bytes: &[u8]) -> usize {
    let mut copies = files_in(path);
    copies.retain(|file, _| fs::read(file).unwrap() == bytes);
    for file in copies.keys() {
        fs::write(file, vec![0; bytes.len()]).unwrap();
    }
    copies.len()
}

#[test]
fn a_damaged_archive_is_never_served_and_is_rebuilt() {
    let repo = Repo::new();
    repo.chart("redis", "1.0.0").commit("Publish");
    let mut server = Server::start(&repo);
    let original = server.archive("redis", "1.0.0").is(200).body;
    server.stop();
    assert_eq!(corrupt(&server.data(), &original), 1);
    server.restart();
    let served = wait_for("the repair", || {
        server.sync();
        Some(server.archive("redis", "1.0.0")).filter(|response| response.status != 503)
    });
    assert_eq!(served.is(200).body, original);
}
