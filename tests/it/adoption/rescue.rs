//! Tests that `vendor --history` gets old versions published.

use super::*;

const RETIRED: &str = "https://retired.example.com/charts";

#[test]
fn an_old_range_is_pinned_to_what_the_upstream_had_at_its_commit() {
    let snapshot = Snapshot::new("adoption/pins");
    // Both repositories commit once a minute, from the same time on.
    let (theirs, repo) = (Repo::new(), Repo::new());
    for (db, app) in [("1.0.0", "0.1.0"), ("1.1.0", "0.2.0"), ("1.2.0", "0.3.0")] {
        theirs.chart("db", db).commit("Release");
        repo.chart_at("charts/app", "app", app, &depends_on("db", "^1", RETIRED))
            .commit("Release");
    }
    theirs.chart("db", "1.3.0").commit("Release");
    let upstream = Server::start(&theirs);
    repo.write(".gitignore", "*.tgz\n")
        .write("charthouse.yaml", "sources: [charts/*]\n")
        .commit("Start");
    let server = Server::start(&repo);
    let vendor = format!("vendor --history --mirror {RETIRED}={}", upstream.url);
    assert_eq!(run_ok(&repo, &format!("{vendor} --dry-run"))["pinned"], 3);
    assert!(!repo.path().join("vendor").exists());
    let report = run_ok(&repo, &vendor);
    assert_eq!(
        (&report["pinned"], &report["ignored"]),
        (&json!(3), &json!([]))
    );
    let path = "vendor/retired.example.com/charts/db/pins.yaml";
    let pins = read(&repo, path);
    snapshot.value("pins.yaml", Vec::from_iter(pins.lines()));
    snapshot.command(&run_in(repo.path(), "check").exits(0));
    repo.git(&["add", "--all"]);
    repo.git(&["commit", "--message", "Vendor"]);
    assert_eq!(
        run_ok(&repo, "vendor --history --offline")["written"],
        json!([])
    );

    server.sync();
    for (db, app) in [
        ("db-1.0.0", "0.1.0"),
        ("db-1.1.0", "0.2.0"),
        ("db-1.2.0", "0.3.0"),
    ] {
        assert_eq!(subcharts(&server, "app", app), [db]);
    }
    repo.write(path, pins.replace("version: 1.0.0", "version: 2.0.0"));
    assert_eq!(rules(&failed_check(&repo)), ["error vendor-invalid"]);
    repo.write(path, pins.replace("version: 1.0.0", "version: 1.2.0"));
    assert_eq!(rules(&failed_check(&repo)), ["error vendor-mutated"]);
    repo.commit("Edit a pin");
    repo.remove("vendor").commit("Delete");
    assert_eq!(served(&repo), digests(&server));
}

#[test]
fn what_git_lacks_of_the_registrys_own_address_is_vendored() {
    let (theirs, repo) = (Repo::new(), Repo::new());
    theirs
        .chart("lib", "0.5.0")
        .chart("lib", "3.0.0")
        .commit("Release");
    let upstream = Server::start(&theirs);
    let settings = format!(
        "sources: [charts/*]\nurls: [{RETIRED}]\nmirrors: {{'{RETIRED}': '{}'}}\n",
        upstream.url
    );
    repo.write("charthouse.yaml", settings)
        .chart_at("charts/lib", "lib", "1.0.0", "");
    repo.chart_at(
        "charts/app",
        "app",
        "1.0.0",
        &depends_on("lib", "0.5.0", RETIRED),
    )
    .commit("Release");
    repo.chart_at(
        "charts/app",
        "app",
        "1.1.0",
        &depends_on("lib", "3.0.0", RETIRED),
    );
    let written = column(&run_ok(&repo, "vendor --history")["written"], "path");
    assert_eq!(
        written,
        ["vendor/retired.example.com/charts/lib/lib-0.5.0.tgz"]
    );
    repo.commit("Vendor");
    assert_eq!(
        subcharts(&Server::start(&repo), "app", "1.0.0"),
        ["lib-0.5.0"]
    );
}

#[test]
fn a_download_does_not_bring_back_a_removed_version() {
    let (theirs, repo) = (Repo::new(), Repo::new());
    theirs.chart("lib", "1.0.0").commit("Release");
    let upstream = Server::start(&theirs);
    repo.write("charthouse.yaml", format!("urls: ['{}']\n", upstream.url));
    repo.chart("lib", "1.0.0")
        .write("types/lib/type.yaml", "removed: {1.0.0: A secret.}\n")
        .commit("Remove");
    repo.chart_at(
        "types/app/1.0.0",
        "app",
        "1.0.0",
        &depends_on("lib", "1.0.0", &upstream.url),
    )
    .commit("Release");
    assert_eq!(run_ok(&repo, "vendor --history")["written"], json!([]));
}

#[test]
fn an_archive_in_an_ignored_folder_is_reported() {
    let (theirs, repo) = (Repo::new(), Repo::new());
    theirs.chart("db", "1.0.0").commit("Release");
    let upstream = Server::start(&theirs);
    repo.write(".gitignore", "/vendor\n");
    repo.chart_at(
        "charts/app",
        "app",
        "1.0.0",
        &depends_on("db", "^1", &upstream.url),
    )
    .commit("Release");
    let report = run_ok(&repo, "vendor");
    assert_eq!(report["ignored"], json!(column(&report["written"], "path")));
    assert_eq!(report["ignored"].as_array().unwrap().len(), 1);
}
