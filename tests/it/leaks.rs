//! Tests that a history rewrite loses no published version, and that a removed secret is erased
//! everywhere.

use std::collections::BTreeSet;

use regex::Regex;
use url::Url;

use crate::support::*;

const SECRET: &str = "swordfish";
const VERSIONS: [(&str, &str); 7] = [
    ("db", "1.0.0"),
    ("db", "1.0.1"),
    ("db", "1.0.2"),
    ("db", "2.0.0"),
    ("app", "1.0.0"),
    ("app", "1.0.1"),
    ("suite", "1.0.0"),
];

fn serve_remote(origin: &Repo) -> Server {
    Server::start_with(origin, &[&format!("file://{}", origin.arg())], &[])
}

fn force_push(repo: &Repo, origin: &Repo) {
    let old = origin.git(&["rev-parse", "main"]);
    repo.git(&["push", "--force", origin.arg(), "main"]);
    origin.prune();
    assert!(
        !origin
            .git(&["cat-file", "--batch-all-objects", "--batch-check"])
            .contains(&old)
    );
}

#[test]
fn every_version_is_unchanged_after_a_force_push_and_git_gc() {
    let repo = build_history(true);
    repo.template("vm", "v1", &[])
        .write("types/db/type.yaml", "owners: [data]\n")
        .commit("Add");
    let origin = repo.cloned(&["--bare"]);
    let other = Repo::new();
    let start = other
        .chart("db", "1.0.0")
        .write("types/db/1.0.0/values.yaml", "greeting: forced\n")
        .commit("Start again");
    let url = format!("file://{}", origin.arg());
    let mut server = Server::start_with(&origin, &[&url, "--accept-history", &start], &[]);
    let mut published = server.inventory();
    published.retain(|_, summary| summary.contains("published"));
    assert_eq!(published.len(), 7);

    force_push(&other, &origin);
    for _ in 0..2 {
        assert_eq!(server.sync()["rewritten"], true);
        assert_eq!(server.inventory(), published);
        find(
            &server.json("/api/v1/problems")["findings"],
            "rule",
            "history-rewritten",
        );
        assert_contains(server.get("/metrics").text(), &["charthouse_rewritten 1"]);
        server.restart();
    }

    // A replica that starts from a copy of the data folder has the versions that git has lost.
    let copy = temp_dir();
    Run::of(isolated("cp", copy.path()).args(["-a", arg(&server.data()), "data"])).exits(0);
    let data = copy.path().join("data");
    let replica = Server::start_with(&origin, &[origin.arg(), "--data", arg(&data)], &[]);
    assert_eq!(replica.inventory(), published);
}

/// Builds a history. With `leaks`, `db:1.0.1` and the withheld `db:2.0.0` contain the secret,
/// `app:1.0.0` embeds `db:1.0.1`, and `suite:1.0.0` embeds both. Otherwise it is the same history
/// with the two leaking folders filtered out.
fn build_history(leaks: bool) -> Repo {
    let repo = Repo::new();
    repo.chart("db", "1.0.0").commit("Start");
    for version in ["1.0.1", "2.0.0"].into_iter().filter(|_| leaks) {
        let folder = format!("types/db/{version}");
        let manifest = format!(
            "apiVersion: v2\nname: db\nversion: {version}\ndescription: The password is {SECRET}.\n"
        );
        let end = if version == "2.0.0" { "a: [\n" } else { "" };
        repo.chart("db", version)
            .write(&format!("{folder}/Chart.yaml"), manifest)
            .write(
                &format!("{folder}/README.md"),
                format!("Log in with {SECRET}.\n"),
            )
            .write(
                &format!("{folder}/values.yaml"),
                format!("# Or {SECRET}.\npassword: {SECRET}\n{end}"),
            );
    }
    repo.chart_with("app", "1.0.0", &[("db", "~1.0")])
        .chart_with("suite", "1.0.0", &[("app", "1.0.0")])
        .commit("Leak");
    repo.chart("db", "1.0.2")
        .chart_with("app", "1.0.1", &[("db", "~1.0")])
        .commit("Go on");
    repo
}

/// Removes the leaking versions as the manual describes, but does not list the versions
/// that embed them.
fn remove_leaking_versions(repo: &Repo) {
    repo.git(&[
        "rm",
        "-rq",
        "--ignore-unmatch",
        "types/db/1.0.1",
        "types/db/2.0.0",
    ]);
    repo.write(
        "types/db/type.yaml",
        "removed: {1.0.1: Leaked., 2.0.0: Leaked.}\n",
    )
    .commit("Remove");
}

/// Returns the home page, and each GET route of the OpenAPI document and of OCI for each version.
fn routes(server: &Server) -> BTreeSet<String> {
    let document = server.json("/api/v1/openapi.json");
    let paths = document["paths"].as_object().unwrap().iter();
    let mut patterns: Vec<_> = paths
        .filter(|route| route.1["get"].is_object())
        .map(|route| route.0.as_str())
        .collect();
    patterns.extend([
        "/",
        "/types/{name}/{version}/",
        "/api/v1/resolve?ref={ref}",
        "/api/v1/bundle?ref={ref}",
        "/api/v1/diff?old={name}:=1.0.0&new={ref}",
        "/api/v1/search?q={name}",
        "/api/v1/search?q=password",
        "/v2/_catalog",
        "/v2/{name}/tags/list",
        "/v2/{name}/manifests/{version}",
    ]);
    let filled = patterns.iter().flat_map(|pattern| {
        VERSIONS.map(|(name, version)| {
            (pattern.replace("{ref}", "{name}:={version}"))
                .replace("{file}", "{name}-{version}.tgz")
                .replace("{path}", "values.yaml")
                .replace("{name}", name)
                .replace("{version}", version)
        })
    });
    filled
        .inspect(|path| assert!(!path.contains('{'), "{path}"))
        .collect()
}

/// Requests each of `paths` and adds every path that they link to. Returns the paths that reveal
/// the secret.
fn crawl(server: &Server, paths: &mut BTreeSet<String>) -> Vec<String> {
    let link = Regex::new(r##"(?:href|src|data-index)="([^"#]+)"##).unwrap();
    let blob = Regex::new("sha256:[0-9a-f]{64}").unwrap();
    let (mut queue, mut revealing) = (Vec::from_iter(paths.clone()), Vec::new());
    while let Some(path) = queue.pop() {
        let response = server.get(&path);
        assert!(response.status < 500, "{path}: {}", response.text());
        if reveals(&response.body, SECRET) || format!("{:?}", response.headers).contains(SECRET) {
            revealing.push(path.clone());
        }
        let (text, base_url) = (
            response.text(),
            Url::parse(&format!("{}{path}", server.url)).unwrap(),
        );
        let mut links = vec![response.header("location").to_owned()];
        if response.header("content-type").starts_with("text/html") {
            let found = link.captures_iter(&text);
            links.extend(found.map(|link| link[1].replace("&#38;", "&").replace("&amp;", "&")));
        } else if path.contains("/manifests/") {
            links.extend(
                blob.find_iter(&text)
                    .map(|digest| format!("../blobs/{}", digest.as_str())),
            );
            links.push(format!("./{}", response.header("docker-content-digest")));
        }
        for url in links.iter().filter_map(|link| base_url.join(link).ok()) {
            if let Some(path) = url.as_str().strip_prefix(&format!("{}/", server.url))
                && paths.insert(format!("/{path}"))
            {
                queue.push(format!("/{path}"));
            }
        }
    }
    revealing
}

#[test]
fn a_removed_secret_is_in_no_route_archive_or_file_and_a_fresh_replica_agrees() {
    let snapshot = Snapshot::new("leaks/verify_help");
    let repo = build_history(true);
    let origin = repo.cloned(&["--bare"]);
    let mut server = serve_remote(&origin);
    let mut paths = routes(&server);
    // This also fills every cache that could keep the secret.
    let revealing = crawl(&server, &mut paths).join("\n");
    assert_contains(
        format!("\n{revealing}"),
        &[
            "\n/index.yaml",
            "/archives/suite/",
            "/v2/app/blobs/",
            "/bundle?ref=app",
            "/compare/",
            "/files/values.yaml",
            "/models",
            "\n/types/db/1.0.1/",
            "/api/v1/types/db/2.0.0",
        ],
    );
    // The secret is in three archives, two ledgers and the summary.
    assert_eq!(files_revealing(&server.data(), SECRET).len(), 6);
    let mut survivors = server.inventory();
    survivors.retain(|id, _| ["db:1.0.0", "db:1.0.2", "app:1.0.1"].contains(&id.as_str()));

    let mut assert_gone = |server: &Server| {
        assert_eq!(crawl(server, &mut paths), [""; 0]);
        wait_for("the erasure", || {
            files_revealing(&server.data(), SECRET)
                .is_empty()
                .then_some(())
        });
        let mut remaining = server.inventory();
        remaining.retain(|_, summary| !summary.contains("removed"));
        assert_eq!(remaining, survivors);
    };
    remove_leaking_versions(&repo);
    repo.git(&["push", origin.arg(), "main"]);
    assert_eq!(server.sync()["versions"]["removed"], 4);
    assert_gone(&server);

    let scrubbed = build_history(false);
    remove_leaking_versions(&scrubbed);
    force_push(&scrubbed, &origin);
    assert!(!origin.git(&["log", "--all", "--patch"]).contains(SECRET));
    assert_eq!(server.sync()["rewritten"], true);
    // With the leak gone from history, a fresh replica would publish the two versions that embedded
    // it.
    let mismatches = verify_folder(&origin, &server.data()).exits(1).json()["faults"].take();
    assert_eq!(column(&mismatches, "name"), ["app", "suite"]);
    snapshot.value("help", &mismatches[0]["help"]);
    for name in ["app", "suite"] {
        scrubbed.write(
            &format!("types/{name}/type.yaml"),
            "removed: {1.0.0: Leaked.}\n",
        );
    }
    scrubbed.commit("Remove what embedded it");
    scrubbed.git(&["push", origin.arg(), "main"]);
    server.restart();
    let ledger = server.sync()["ledger"].take();
    assert_gone(&server);
    verify_folder(&origin, &server.data()).exits(0);

    let fresh = serve_remote(&origin);
    assert_gone(&fresh);
    assert_eq!(fresh.json("/api/v1/status")["ledger"], ledger);
    println!(
        "{} paths crawled, of which {} had the secret",
        paths.len(),
        revealing.lines().count()
    );
}
