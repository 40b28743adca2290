//! Tests `vendor` and `import` against local upstream repositories.

mod credentials;
mod import;
mod mirrors;
mod network;
mod registries;

use std::{
    fs,
    io::{BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use serde_json::{Value, json};

use crate::support::*;

fn run(repo: &Repo, args: &[&str]) -> Run {
    charthouse(&[args, &["--registry", repo.arg(), "--format", "json"]].concat())
}

fn dependency_yaml(name: &str, range: &str, url: &str) -> String {
    format!("dependencies:\n- {{name: {name}, version: '{range}', repository: '{url}'}}\n")
}

fn packaged(name: &str, version: &str, extra: &str) -> Vec<u8> {
    let manifest = format!("apiVersion: v2\nname: {name}\nversion: {version}\n{extra}");
    pack(&[(&format!("{name}/Chart.yaml"), &manifest)])
}

fn ok(body: impl Into<Vec<u8>>) -> (String, Vec<u8>) {
    ("200 OK".to_owned(), body.into())
}

/// Starts a mock server and returns its address. `respond` maps a path and a whole request to a
/// status line with any headers, and a body.
fn mock(respond: impl Fn(&str, &str) -> (String, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            answer(&mut client, &respond);
        }
    });
    host
}

/// Reads one request from `client`, and writes the response that `respond` gives.
fn answer(client: &mut (impl Read + Write), respond: impl Fn(&str, &str) -> (String, Vec<u8>)) {
    let mut reader = BufReader::new(&mut *client);
    let mut request = read_head(&mut reader).join("\n") + "\n";
    let length = (request
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")))
    .map_or(0, |length| length.parse().unwrap());
    drop(reader.take(length).read_to_string(&mut request));
    let (status, body) = respond(request.split(' ').nth(1).unwrap_or_default(), &request);
    let head = format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    drop(client.write_all(&[head.as_bytes(), &body].concat()));
}

fn status(line: &str) -> (String, Vec<u8>) {
    (line.to_owned(), Vec::new())
}

#[test]
fn two_upstreams_with_one_name_are_vendored_served_and_rendered() {
    let snapshot = Snapshot::new("upstream/vendor_skips");
    let (first, second, repo) = (Repo::new(), Repo::new(), Repo::new());
    first
        .chart("db", "1.0.0")
        .chart("db", "1.2.0")
        .chart("db", "2.0.0")
        .commit("Publish");
    second
        .chart("db", "1.2.0")
        .write("types/db/1.2.0/values.yaml", "greeting: other\n")
        .commit("Publish");
    let (one, two) = (Server::start(&first), Server::start(&second));
    repo.write("charthouse.yaml", "sources: [charts/*]\n")
        .write(".gitignore", "*.tgz\n")
        .commit("Start");
    repo.chart_at(
        "charts/app",
        "app",
        "1.0.0",
        &dependency_yaml("db", "^1", &one.url),
    )
    .chart_at(
        "charts/web",
        "web",
        "1.0.0",
        &dependency_yaml("db", "1.2.0", &one.url),
    )
    .chart_at(
        "charts/job",
        "job",
        "1.0.0",
        &dependency_yaml("db", "1.2.0", "@two"),
    );
    let dry_run = run(&repo, &["vendor", "--dry-run"]).exits(1).json();
    snapshot.value("skipped", &dry_run["skipped"]);
    assert_eq!(dry_run["written"].as_array().unwrap().len(), 1);
    assert!(!repo.path().join("vendor").exists());

    let alias = format!("two={}", two.url);
    let offline = run(&repo, &["vendor", "--repo", &alias, "--offline"]);
    snapshot.value("skipped", &offline.exits(1).json()["skipped"]);
    assert!(!repo.path().join("vendor").exists());
    let done = run(&repo, &["vendor", "--repo", &alias]).exits(0).json();
    assert_eq!(done["written"].as_array().unwrap().len(), 2);
    assert_eq!(done["ignored"], json!([]));
    assert_eq!(done["otherFiles"].as_array().unwrap().len(), 1);
    let vendored = fs::read(repo.path().join("vendor/@two/db/db-1.2.0.tgz")).unwrap();
    assert_eq!(vendored, two.archive("db", "1.2.0").body);
    repo.commit("Publish");
    drop((one, two));
    assert_eq!(run(&repo, &["vendor"]).exits(0).json()["present"], 2);

    let server = Server::start(&repo);
    for helm in helms() {
        let render = |name| {
            helm.run(&["template", "x", name, "--repo", &server.url])
                .exits(0)
                .stdout
        };
        assert_contains(render("app"), &["chart: db-1.2.0\n  greeting: \"hello\""]);
        assert_contains(render("job"), &["chart: db-1.2.0\n  greeting: \"other\""]);
    }
}

#[test]
fn a_dependency_is_vendored_before_its_chart_gets_a_new_number() {
    let (theirs, repo) = (Repo::new(), Repo::new());
    theirs.chart("db", "1.0.0").commit("Publish");
    let upstream = Server::start(&theirs);
    repo.write("charthouse.yaml", "sources: [charts/*]\n");
    repo.chart_at("charts/app", "app", "1.0.0", "")
        .commit("Publish");
    repo.chart_at(
        "charts/app",
        "app",
        "1.0.0",
        &dependency_yaml("db", "^1", &upstream.url),
    );
    let done = run(&repo, &["vendor"]).exits(0).json();
    assert_contains(&done["written"], &["db/db-1.0.0.tgz"]);
    assert_eq!(done["pinned"], 0);
}

#[test]
fn vendor_history_admits_old_versions_with_and_without_a_lock() {
    let (theirs, repo) = (Repo::new(), Repo::new());
    theirs
        .chart("db", "1.0.0")
        .chart("db", "1.1.0")
        .commit("Publish");
    let upstream = Server::start(&theirs);
    let (url, lock) = (&upstream.url, "charts/app/Chart.lock");
    repo.write("charthouse.yaml", "sources: [charts/*]\n");
    repo.chart_at(
        "charts/app",
        "app",
        "1.0.0",
        &dependency_yaml("db", "^1", url),
    )
    .commit("Unlocked");
    repo.chart_at(
        "charts/app",
        "app",
        "1.1.0",
        &dependency_yaml("db", "^1", url),
    )
    .write(lock, dependency_yaml("db", "1.0.0", url))
    .commit("Locked");
    repo.chart_at("charts/app", "app", "2.0.0", "")
        .remove(lock)
        .commit("Alone");
    let server = Server::start(&repo);
    assert_eq!(server.version("app", "1.1.0")["state"], "withheld");
    assert_eq!(
        run(&repo, &["vendor"]).exits(0).json()["written"],
        json!([])
    );

    let done = run(&repo, &["vendor", "--history"]).exits(0).json();
    assert_eq!(done["pinned"], 1);
    repo.commit("Vendor");
    server.sync();
    assert!(
        unpack(&server.archive("app", "1.1.0").is(200).body)
            .contains_key("app/charts/db-1.0.0/Chart.yaml")
    );
    assert_eq!(server.version("app", "1.0.0")["state"], "published");
}

#[test]
fn vendoring_from_oci_pages_tags_verifies_layers_and_fetches_nested_dependencies() {
    let snapshot = Snapshot::new("upstream/wrong_digest");
    let lib = packaged("lib", "v3.0.0", "");
    let index = json!({"entries": {"lib": [{"version": "v3.0.0", "urls": ["l.tgz"], "digest": sha256(&lib)}]}});
    let plain = mock(move |path, _| match path {
        "/index.yaml" => ok(index.to_string()),
        _ => ok(lib.clone()),
    });
    let db = packaged(
        "db",
        "1.1.0+a",
        &dependency_yaml("lib", "3.0.0", &format!("http://{plain}")),
    );
    let layer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
    let manifest =
        json!({"layers": [{"mediaType": layer, "digest": format!("sha256:{}", sha256(&db))}]});
    let digest = sha256(&db);
    let host = mock(move |path, head| match path {
        _ if path.starts_with("/token?scope=repository%3Aorg%2F") => ok(r#"{"token": "abc"}"#),
        _ if !head.contains("Bearer abc") => {
            let host = head
                .lines()
                .find_map(|line| line.strip_prefix("host: "))
                .unwrap();
            status(&format!(
                "401 No\r\nWWW-Authenticate: Bearer realm=\"http://{host}/token\""
            ))
        }
        "/v2/org/db/tags/list" => (
            "200 OK\r\nLink: </v2/org/db/tags/list?last=1>; rel=\"next\"".to_owned(),
            br#"{"tags": ["1.0.0", "latest"]}"#.to_vec(),
        ),
        "/v2/org/db/tags/list?last=1" => ok(r#"{"tags": ["1.1.0_a", "2.0.0"]}"#),
        "/v2/org/db/manifests/1.1.0_a" | "/v2/org/bad/manifests/1.0.0" => ok(manifest.to_string()),
        _ if path.starts_with("/v2/org/db/blobs/") => ok(db.clone()),
        _ if path.starts_with("/v2/org/bad/blobs/") => ok("other bytes"),
        _ => status("404 Not Found"),
    });
    let (repo, url) = (Repo::new(), format!("oci://{host}/org"));
    repo.chart_at(
        "types/aaa/1.0.0",
        "aaa",
        "1.0.0",
        &dependency_yaml("bad", "1.0.0", &url),
    )
    .chart_at(
        "types/app/1.0.0",
        "app",
        "1.0.0",
        &dependency_yaml("db", "^1", &url),
    );
    let done = run(&repo, &["vendor"]).exits(1).json();
    assert_eq!(
        column(&done["skipped"], "chart"),
        ["bad 1.0.0, for aaa:1.0.0"]
    );
    // The digest varies, because the archive contains the port of a mock server.
    let reason = done["skipped"][0]["reason"].as_str().unwrap();
    snapshot.value("reason", reason.replace(&digest, "[DIGEST]"));
    repo.commit("Publish");
    let files = unpack(&Server::start(&repo).archive("app", "1.0.0").is(200).body);
    assert!(
        files.contains_key("app/charts/db-1.1.0+a/charts/lib-3.0.0/Chart.yaml"),
        "{files:?}"
    );
}

#[test]
fn credentials_go_to_one_host_and_are_never_printed() {
    let snapshot = Snapshot::new("upstream/wrong_password");
    let redirect_target = mock(|path, head| match path {
        _ if head.to_lowercase().contains("authorization") => status("400 Leaked"),
        "/db.tgz" => ok(packaged("db", "1.0.0", "")),
        _ => status("404 Not Found"),
    });
    let host = mock(move |path, head| match path {
        _ if !head.contains("Basic dXNlcjpzM2NyZXQ=") => status("401 No"),
        "/index.yaml" => ok("entries:\n  db:\n  - {version: 1.0.0, urls: [db.tgz]}\n"),
        _ => status(&format!(
            "302 Found\r\nLocation: http://{redirect_target}{path}"
        )),
    });
    let repo = Repo::new();
    run(
        &repo,
        &["import", "--dry-run", &format!("http://user:s3cret@{host}")],
    )
    .exits(0);
    let rejected = run(
        &repo,
        &["import", &format!("http://user:wr0ng@{host}?key=wr0ng")],
    )
    .exits(2);
    snapshot.command(&rejected);
    assert!(!rejected.stderr.contains("wr0ng"));
    for (credential_host, status) in [("localhost:1", 2), (host.as_str(), 0)] {
        let variables = [
            ("HOST", credential_host),
            ("USERNAME", "user"),
            ("PASSWORD", "s3cret"),
        ];
        charthouse_with(
            &["import", &format!("http://{host}"), "-r", repo.arg()],
            |command| {
                command.envs(
                    variables.map(|(name, value)| (format!("CHARTHOUSE_UPSTREAM_{name}"), value)),
                )
            },
        )
        .exits(status);
    }
}
