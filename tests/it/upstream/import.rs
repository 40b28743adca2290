//! Tests importing a Helm repository with `import`.

use super::*;

#[test]
fn import_reports_why_it_skips_a_version_and_can_be_resumed() {
    let snapshot = Snapshot::new("upstream/import_skips");
    let (source, repo) = (Repo::new(), Repo::new());
    let entry = |name: &str, version: &str, extra: &str| {
        let (file, bytes) = (
            format!("{name}-{version}.tgz"),
            packaged(name, version, extra),
        );
        source.write(&file, &bytes);
        json!({"version": version, "urls": [file], "digest": sha256(bytes)})
    };
    let index = json!({"entries": {
        "Bad": [entry("Bad", "1.0.0", "")],
        "db": [
            entry("db", "v1.0.0", ""), entry("db", "1.0.0+b", ""), entry("db", "one", ""),
            entry("db", "2.0.0", ""), entry("db", "3.0.0", ""), entry("db", "4.0.0", ""),
            entry("db", "5.0.0", &dependency_yaml("lib", "1.0.0", "")), {"version": "6.0.0", "urls": ["../x.tgz"]},
        ],
    }});
    source
        .write("index.yaml", index.to_string())
        .write("db-2.0.0.tgz", "cut")
        .remove("db-4.0.0.tgz");
    repo.chart("db", "3.0.0").commit("Publish");
    let dry_run = run(&repo, &["import", source.arg(), "--dry-run"])
        .exits(1)
        .json();
    assert!(!repo.path().join("types/db/1.0.0").exists());
    let done = run(&repo, &["import", source.arg()]).exits(1).json();
    assert_eq!(
        (&dry_run["written"], &dry_run["skipped"]),
        (&done["written"], &done["skipped"])
    );
    assert!(repo.path().join("types/db/1.0.0/db-v1.0.0.tgz").is_file());
    assert_eq!(column(&done["skipped"], "reason").len(), 7);
    snapshot.value("skipped", &done["skipped"]);

    entry("db", "4.0.0", "");
    let again = run(&repo, &["import", source.arg(), "--only", "db"])
        .exits(1)
        .json();
    assert_eq!(
        (
            &again["present"],
            again["written"].as_array().unwrap().len()
        ),
        (&json!(1), 1)
    );
    assert!(!again["written"].to_string().contains("bad"));
    run(&repo, &["import", source.arg(), "--only", "dc"]).exits(2);
}

#[test]
fn imported_archives_replace_committed_versions_only_with_history_starts_here() {
    let snapshot = Snapshot::new("upstream/import_of_used_numbers");
    let (source, repo) = (Repo::new(), Repo::new());
    let versions = ["1.0.0", "1.1.0"];
    for version in versions {
        repo.chart_at("charts/app", "app", version, "")
            .commit("Release");
        source.write(&format!("app-{version}.tgz"), packaged("app", version, ""));
    }
    snapshot.command(&run(&repo, &["import", source.arg()]).exits(2));
    repo.write("charthouse.yaml", "sources: [charts/*]\n");
    let kept = run(&repo, &["import", source.arg()]).exits(1).json();
    snapshot.value("skipped", &kept["skipped"]);

    repo.write(
        "charthouse.yaml",
        "sources: [charts/*]\nhistoryStartsHere: true\n",
    );
    run(&repo, &["import", source.arg()]).exits(0);
    repo.commit("Import");
    charthouse(&["check", repo.arg(), "--base", "HEAD~1"]).exits(0);
    repo.chart_at("charts/app", "app", "1.2.0", "")
        .commit("Release");
    let server = Server::start(&repo);
    for version in versions {
        assert_eq!(
            server.archive("app", version).body,
            packaged("app", version, "")
        );
    }
    server.archive("app", "1.2.0").is(200);
}

#[test]
fn a_signature_for_other_bytes_is_kept_and_not_counted() {
    let (source, repo) = (Repo::new(), Repo::new());
    let signed = packaged("db", "1.0.0", "");
    for version in ["1.0.0", "2.0.0"] {
        let file = format!("db-{version}.tgz");
        let signature = format!("files:\n  {file}: sha256:{}\n", sha256(&signed));
        source
            .write(&file, packaged("db", version, ""))
            .write(&format!("{file}.prov"), signature);
    }
    assert_contains(
        charthouse(&["import", source.arg(), "--registry", repo.arg()])
            .exits(0)
            .stdout,
        &[
            "Signed: 1 of 2.",
            "does not sign the archive for 1 version",
            "db-2.0.0.tgz. `helm",
        ],
    );
    assert!(
        repo.path()
            .join("types/db/2.0.0/db-2.0.0.tgz.prov")
            .is_file()
    );
}

#[test]
fn a_signed_repository_keeps_its_digests_dates_and_signatures() {
    let Some(key) = SigningKey::new() else { return };
    let public = key.public();

    for helm in helms() {
        let (source, repo, folder) = (Repo::new(), Repo::new(), temp_dir());
        let versions = ["1.0.0", "v1.1.0", "2.0.0-rc.1+b"];
        for version in versions {
            source.chart_at("db", "db", version, "");
            key.package(&helm, &source.path().join("db"), folder.path());
        }
        helm.run(&["repo", "index", arg(folder.path())]).exits(0);
        let theirs: Value =
            serde_yaml::from_slice(&fs::read(folder.path().join("index.yaml")).unwrap()).unwrap();
        let files = folder.path().to_owned();
        let host = mock(move |path, _| {
            fs::read(files.join(&path[1..])).map_or_else(|_| status("404 No"), ok)
        });
        // The second run adds the signature that the first one didn't get.
        let (signature, away) = (
            folder.path().join("db-1.0.0.tgz.prov"),
            source.path().join("away"),
        );
        fs::rename(&signature, &away).unwrap();
        run(&repo, &["import", &format!("http://{host}")]).exits(0);
        fs::rename(&away, &signature).unwrap();
        assert_eq!(
            run(&repo, &["import", arg(folder.path())]).exits(0).json()["present"],
            3
        );
        repo.commit("Import");

        let server = Server::start(&repo);
        let ours = server.json("/index.yaml");
        let time = |entry: &Value| {
            entry["created"]
                .as_str()
                .unwrap()
                .parse::<jiff::Timestamp>()
                .unwrap()
        };
        for version in versions {
            let original = find(&theirs["entries"]["db"], "version", version);
            let imported = find(
                &ours["entries"]["db"],
                "digest",
                original["digest"].as_str().unwrap(),
            );
            assert_eq!(time(imported), time(original));
            helm.run(&[
                "pull",
                "db",
                "--repo",
                &server.url,
                "--version",
                version,
                "--verify",
                "--keyring",
                arg(&public),
            ])
            .exits(0);
            let pulled = fs::read(helm.folder().join(format!("db-{version}.tgz"))).unwrap();
            assert_eq!(sha256(pulled), original["digest"]);
        }
    }
}

#[test]
fn a_folder_without_an_index_gives_each_name_and_version_as_written() {
    let snapshot = Snapshot::new("upstream/import_unquoted");
    let (source, repo) = (Repo::new(), Repo::new());
    repo.commit("Start");
    for (name, version) in [("db", "1.10"), ("db", "2.0"), ("y", "1.0.0")] {
        source.write(
            &format!("{name}-{version}.tgz"),
            packaged(name, version, ""),
        );
    }
    let report = run(&repo, &["import", source.arg()]).exits(1).json();
    assert!(repo.path().join("types/db/2.0.0/db-2.0.tgz").is_file());
    // Helm reads these two as 1.1 and `true`, which must not be published in their place.
    for misread in ["types/db/1.1.0", "types/true"] {
        assert!(!repo.path().join(misread).exists(), "{misread}");
    }
    snapshot.value("skipped", &report["skipped"]);
}
