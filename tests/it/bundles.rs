//! Tests `fetch`, lock files and bundles.

use std::{fs, io::Read, path::Path, thread};

use serde_json::{Value, json};

use crate::support::*;

fn run_in(folder: &Path, registry: &str, args: &str) -> Run {
    let mut command = isolated(PROGRAM, folder);
    Run::of(command.args(args.split(' ')).args(["--registry", registry]))
}

fn template_registry() -> Repo {
    let repo = Repo::new();
    repo.template("leaf", "1.0.0", &[])
        .template("middle", "1.0.0", &["leaf:v1"])
        .template("top", "1.0.0", &["middle:v1"])
        .commit("Publish");
    repo
}

#[test]
fn a_lock_applies_at_any_depth_until_it_is_updated() {
    let snapshot = Snapshot::new("bundles/lock");
    let (repo, home) = (template_registry(), temp_dir());
    let fetch = |args: &str| run_in(home.path(), repo.arg(), &format!("fetch {args}"));
    let lock = home.path().join("lock");
    fetch("top:v1 --lock lock --locked").exits(1);
    assert!(!lock.exists());
    let first = fetch("top:v1 --lock lock -o out").exits(0).stdout;
    assert_eq!(
        first,
        "out/leaf-1.0.0.tgz\nout/middle-1.0.0.tgz\nout/top-1.0.0.tgz\n"
    );
    let written = fs::read_to_string(&lock).unwrap();
    repo.template("leaf", "1.0.1", &[])
        .template("top", "1.0.1", &["middle:v1"])
        .write("types/leaf/type.yaml", "yanked:\n  1.0.0: It leaks.\n")
        .commit("Move on");
    let again = fetch("--lock lock --locked -o out").exits(0);
    assert_eq!(again.stdout, first);
    snapshot.command(&again);
    snapshot.command(&fetch("top:v1 leaf --lock lock --locked").exits(1));
    assert_eq!(fs::read_to_string(&lock).unwrap(), written);

    for (pointer, value) in [
        ("/references/top:v1/digest", "0".repeat(64)),
        ("/references/top:v1/version", "2.0.0".to_owned()),
        ("/references/top:v1/name", "leaf".to_owned()),
        (
            "/dependencies/middle:1.0.0/leaf:>=1.0.0 <1.1.0/digest",
            "0".repeat(64),
        ),
    ] {
        let mut tampered: Value = serde_json::from_str(&written).unwrap();
        *tampered.pointer_mut(pointer).unwrap() = json!(value);
        fs::write(home.path().join("bad"), tampered.to_string()).unwrap();
        snapshot.command(&fetch("--lock bad -o never").exits(1));
        assert!(!home.path().join("never").exists());
    }

    let updated = fetch("--lock lock --update").exits(0).stdout;
    assert_contains(updated, &["leaf-1.0.1.tgz", "top-1.0.1.tgz"]);
    assert_contains(
        fetch("--lock lock --locked").exits(0).stdout,
        &["leaf-1.0.1.tgz"],
    );
}

#[test]
fn a_lock_keeps_other_references_until_it_is_pruned() {
    let snapshot = Snapshot::new("bundles/prune");
    let (repo, home) = (template_registry(), temp_dir());
    let fetch = |args: &str| {
        let line = format!("fetch --lock lock -o out {args}");
        run_in(home.path(), repo.arg(), line.trim_end())
    };
    fetch("top:v1").exits(0);
    repo.template("leaf", "1.0.1", &[]).commit("Move on");
    assert_eq!(fetch("leaf").exits(0).stdout, "out/leaf-1.0.1.tgz\n");
    fetch("leaf --update").exits(0);
    fetch("leaf --locked").exits(0);
    assert_eq!(
        fetch("--locked").exits(0).stdout,
        "out/leaf-1.0.0.tgz\nout/leaf-1.0.1.tgz\nout/middle-1.0.0.tgz\nout/top-1.0.0.tgz\n"
    );
    fetch("--prune").exits(2);
    fetch("leaf --prune --locked").exits(1);
    snapshot.command(&fetch("leaf --prune").exits(0));
    assert_eq!(fetch("").exits(0).stdout, "out/leaf-1.0.1.tgz\n");
}

#[test]
fn a_missing_dependency_or_a_cycle_fails_with_its_path() {
    let snapshot = Snapshot::new("bundles/unresolved");
    let (repo, home) = (Repo::new(), temp_dir());
    repo.template("a", "1.0.0", &["b:v1"])
        .template("b", "1.0.0", &["gone:v1"])
        .template("c", "1.0.0", &["d:v1"])
        .template("d", "1.0.0", &["c:v1"])
        .commit("Publish");
    for command in ["fetch", "bundle"] {
        for name in ["a", "c"] {
            let run = run_in(home.path(), repo.arg(), &format!("{command} {name} -o out"));
            snapshot.command(&run.exits(1));
        }
    }
    assert!(!home.path().join("out").exists());
}

#[test]
fn concurrent_fetches_can_share_an_empty_cache_and_an_output_folder() {
    let snapshot = Snapshot::new("bundles/edited_folder");
    let repo = template_registry();
    let server = Server::start(&repo);
    for registry in [repo.arg(), &server.url] {
        let home = temp_dir();
        let home = home.path();
        thread::scope(|scope| {
            for unpack in ["", " --unpack"].repeat(10) {
                let args = format!("fetch top --lock lock -o out{unpack}");
                scope.spawn(move || run_in(home, registry, &args).exits(0));
            }
        });
        assert_eq!(fs::read_dir(home.join("out")).unwrap().count(), 6);
        let leaf = fs::read(home.join("out/leaf-1.0.0.tgz")).unwrap();
        assert_eq!(leaf, server.archive("leaf", "1.0.0").body);
        fs::write(home.join("out/top-1.0.0/top.jinja"), "edited").unwrap();
        let rejected = run_in(home, registry, "fetch top -o out --unpack").exits(2);
        snapshot.command(&rejected);
    }
}

#[test]
fn fetches_that_share_a_lock_keep_each_others_references() {
    let (repo, home) = (template_registry(), temp_dir());
    let (server, home) = (Server::start(&repo), home.path());
    let mut references: Vec<_> = (2..14).map(|major| format!("leaf:<{major}")).collect();
    thread::scope(|scope| {
        for reference in &references {
            let (args, url) = (format!("fetch {reference} --lock lock"), &server.url);
            scope.spawn(move || run_in(home, url, &args).exits(0));
        }
    });
    let lock: Value = serde_json::from_slice(&fs::read(home.join("lock")).unwrap()).unwrap();
    let mut locked: Vec<_> = lock["references"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect();
    locked.sort();
    references.sort();
    assert_eq!(locked, references);
}

#[test]
fn a_bundle_has_the_same_bytes_from_every_source() {
    let snapshot = Snapshot::new("bundles/too_many_references");
    let (repo, home) = (template_registry(), temp_dir());
    let server = Server::start(&repo);
    let served = server
        .get("/api/v1/bundle?ref=top:v1&ref=leaf")
        .is(200)
        .body;
    repo.chart("other", "1.0.0").commit("Move the head");
    for registry in [repo.arg(), &server.url, "./b.tgz"] {
        run_in(home.path(), registry, "bundle leaf top:v1 -o b.tgz").exits(0);
        assert_eq!(fs::read(home.path().join("b.tgz")).unwrap(), served);
    }
    // A bundle's bytes must never change. If this fails, fix the cause and not the value.
    assert_eq!(
        sha256(&served),
        "ad0a085dec96e6514284293cc876bb2cc97bf4ba47ab83de8d7de5a93b17fe25"
    );
    let many = format!("/api/v1/bundle?{}", "ref=leaf&".repeat(101));
    snapshot.problem(server.get(&many), 400, "invalid-request");
}

#[test]
fn a_bundle_works_as_a_registry_without_the_original_server() {
    let home = temp_dir();
    let mut demo = Server::demo();
    run_in(
        home.path(),
        &demo.url,
        "bundle guestbook web-stack redis:=1.0.3 -o b.tgz",
    )
    .exits(0);
    demo.stop();
    let run = |args| run_in(home.path(), "b.tgz", args).exits(0);
    let resolved = run("resolve guestbook --format json").json();
    assert_eq!(resolved["dependencies"][0]["state"], "published");
    assert_eq!(
        run("resolve redis:=1.0.3 --format json").json()["state"],
        "yanked"
    );
    assert_contains(
        run("fetch guestbook web-stack").stdout,
        &["web-service-1.0.0.tgz"],
    );
    let server = Server::serve(&[arg(&home.path().join("b.tgz"))], &[]);
    for page in ["/", "/index.yaml", "/types/redis", "/api/v1/search?q=redis"] {
        assert_contains(server.get(page).is(200).text(), &["redis"]);
    }
    let file = home.path().join("guestbook-1.0.0.tgz");
    for helm in helms() {
        for chart in [arg(&file), &format!("{}/get/guestbook", server.url)] {
            let rendered = helm.run(&["template", "db", chart]).exits(0);
            assert_contains(rendered.stdout, &["kind: Deployment", "kind: StatefulSet"]);
        }
    }
}

#[test]
fn a_tampered_bundle_is_rejected() {
    let snapshot = Snapshot::new("bundles/tampered");
    let (repo, home) = (template_registry(), temp_dir());
    run_in(home.path(), repo.arg(), "bundle leaf -o b.tgz").exits(0);
    let good = fs::read(home.path().join("b.tgz")).unwrap();
    let mut tar = tar::Archive::new(flate2::read::GzDecoder::new(&good[..]));
    let read = |mut entry: tar::Entry<'_, _>| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let files: Vec<_> = tar
        .entries()
        .unwrap()
        .map(|entry| read(entry.unwrap()))
        .collect();
    let manifest: Value = serde_json::from_slice(&files[1]).unwrap();
    let path = "archives/leaf/leaf-1.0.0.tgz";
    for (pointer, value, path) in [
        ("/format", json!(2), path),
        ("/versions/0/sha256", json!("0".repeat(64)), path),
        ("/versions/0/digest", json!("0".repeat(64)), path),
        ("/versions/0/size", json!(1), path),
        ("/versions", json!([]), path),
        ("/format", json!(1), "other.tgz"),
        ("/format", json!(1), "../leaf.tgz"),
    ] {
        let mut manifest = manifest.clone();
        *manifest.pointer_mut(pointer).unwrap() = value;
        let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        let mut tar = tar::Builder::new(gzip);
        for (path, bytes) in [
            (path, &files[0][..]),
            ("bundle.json", manifest.to_string().as_bytes()),
        ] {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_size(bytes.len() as u64);
            header.set_cksum();
            tar.append(&header, bytes).unwrap();
        }
        let bad = tar.into_inner().unwrap().finish().unwrap();
        fs::write(home.path().join("bad.tgz"), bad).unwrap();
        let rejected = run_in(home.path(), "bad.tgz", "fetch leaf").exits(2);
        snapshot.command(&rejected);
    }
}
