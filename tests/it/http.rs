//! Tests the HTTP layer: conditional, partial and compressed responses, TLS, slow clients and
//! shutdown.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::Path,
};

use serde_json::Value;

use crate::support::*;

const ARCHIVE: &str = "/archives/redis/redis-1.0.2.tgz";

fn get_with(server: &Server, path: &str, headers: &[(&str, &str)]) -> Response {
    server.request("GET", path, headers, &[])
}

/// Opens a connection and sends `start`.
fn connect(server: &Server, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(WAIT_LIMIT)).unwrap();
    stream.write_all(start.as_bytes()).unwrap();
    stream
}

fn read_remaining(mut stream: impl Read) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn the_etag_is_the_digest_of_the_body_and_a_match_returns_304() {
    let server = Server::demo();
    for path in [
        ARCHIVE,
        "/index.yaml",
        "/api/v1/resolve?ref=redis",
        "/api/v1/types/redis/1.0.2",
        "/v2/redis/manifests/1.0.2",
        "/types/redis/1.0.2/",
    ] {
        let whole = server.get(path).is(200);
        let tag = whole.header("etag");
        assert_eq!(tag, format!("\"{}\"", sha256(&whole.body)));
        for condition in [tag, &format!("\"other\", W/{tag}"), "*"] {
            let same = get_with(&server, path, &[("If-None-Match", condition)]).is(304);
            assert_eq!((same.header("etag"), same.body.len()), (tag, 0));
            assert_eq!(same.header("cache-control"), whole.header("cache-control"));
        }
        let other = get_with(&server, path, &[("If-None-Match", "\"other\"")]);
        assert_eq!(other.is(200).body, whole.body);
    }
    get_with(&server, "/get/redis", &[("If-None-Match", "*")]).is(302);
    get_with(&server, "/get/nothing", &[("If-None-Match", "*")]).is(404);
}

#[test]
fn cached_responses_are_replaced_after_a_sync() {
    let repo = Repo::new();
    repo.chart("db", "1.0.0").commit("first");
    let server = Server::start(&repo);
    let paths = [
        "/api/v1/resolve?ref=db",
        "/api/v1/types",
        "/api/v1/types/db",
        "/api/v1/types/db/1.0.0",
        "/index.yaml",
        "/v2/db/manifests/latest",
    ];
    let before = paths.map(|path| server.get(path).is(200));
    assert_contains(server.get("/get/db").header("location"), &["1.0.0"]);
    repo.chart("db", "1.0.1").commit("second");
    server.sync();
    for (path, before) in paths.iter().zip(before) {
        let now = get_with(&server, path, &[("If-None-Match", before.header("etag"))]);
        assert_contains(now.is(200).text(), &["1.0.1"]);
    }
    assert_contains(server.get("/get/db").header("location"), &["1.0.1"]);
}

#[test]
fn a_page_uses_the_forwarded_host_of_each_request() {
    let server = Server::demo();
    for host in ["one.example", "two.example"] {
        let page = get_with(
            &server,
            "/types/redis/1.0.2/",
            &[("X-Forwarded-Host", host)],
        );
        assert_contains(page.is(200).text(), &[host]);
    }
}

#[test]
fn a_download_can_be_resumed() {
    let server = Server::demo();
    let whole = server.get(ARCHIVE).is(200);
    let size = whole.body.len();
    assert_eq!(whole.header("accept-ranges"), "bytes");
    for (range, first, last) in [
        ("0-9", 0, 9),
        ("10-", 10, size - 1),
        ("-5", size - 5, size - 1),
        ("3-99999999", 3, size - 1),
    ] {
        let headers = [
            ("Range", &*format!("bytes={range}")),
            ("If-Range", whole.header("etag")),
        ];
        let part = get_with(&server, ARCHIVE, &headers).is(206);
        assert_eq!(part.body, whole.body[first..=last]);
        assert_eq!(
            part.header("content-range"),
            format!("bytes {first}-{last}/{size}")
        );
    }
    let past_end = get_with(&server, ARCHIVE, &[("Range", &format!("bytes={size}-"))]);
    assert_eq!(past_end.header("content-range"), format!("bytes */{size}"));
    assert_eq!(past_end.header("cache-control"), "no-cache");
    past_end.problem(416, "invalid-range");
    for ignored in [
        &[("Range", "bytes=0-1,4-5")][..],
        &[("Range", "bytes=x")],
        &[("Range", "bytes=0-1"), ("If-Range", "\"other\"")],
    ] {
        assert_eq!(get_with(&server, ARCHIVE, ignored).is(200).body, whole.body);
    }
}

#[test]
fn only_text_is_compressed_and_only_if_the_client_accepts_gzip() {
    let server = Server::demo();
    let get_encoded =
        |path, codings| get_with(&server, path, &[("Accept-Encoding", codings)]).is(200);
    for path in ["/index.yaml", "/api/v1/types/redis", "/"] {
        let (plain, compressed) = (
            server.get(path).is(200),
            get_encoded(path, "br, gzip;q=0.5"),
        );
        assert_eq!(plain.header("content-encoding"), "");
        assert_eq!(plain.header("vary"), "accept-encoding");
        assert_eq!(compressed.header("content-encoding"), "gzip");
        assert_eq!(
            compressed.header("etag"),
            format!("W/{}", plain.header("etag"))
        );
        assert_eq!(
            read_remaining(flate2::read::GzDecoder::new(&*compressed.body)),
            plain.text()
        );
        for codings in ["gzip;q=0", "br", "identity"] {
            assert_eq!(get_encoded(path, codings).body, plain.body, "{codings}");
        }
    }
    for path in [ARCHIVE, "/v2/redis/manifests/1.0.2", "/healthz"] {
        assert_eq!(get_encoded(path, "gzip").body, server.get(path).body);
    }
}

#[test]
fn a_long_url_is_rejected_in_the_error_format_of_its_route() {
    let snapshot = Snapshot::new("http/long_url");
    let server = Server::demo();
    let long = "a".repeat(16 * 1024);
    let detail = server
        .get(&format!("/api/v1/search?q={long}"))
        .problem(414, "url-too-long");
    snapshot.value("detail", detail);
    let error = server.get(&format!("/v2/{long}/tags/list")).is(414).json();
    snapshot.value("message", &error["errors"][0]["message"]);
}

const VALIDATE: &str =
    "POST /api/v1/types/redis/1.0.2/validate HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n";

#[test]
fn a_client_that_stops_sending_is_dropped() {
    let snapshot = Snapshot::new("http/slow_client");
    let server = Server::serve(&["--demo", "--client-timeout", "1"], &[]);
    let head = connect(&server, "GET /healthz HTTP/1.1\r\nHo");
    let body = connect(&server, &format!("{VALIDATE}\r\n{{"));
    server.get("/healthz").is(200);
    assert_contains(read_remaining(head), &["HTTP/1.1 408"]);
    let response = read_remaining(body);
    assert_contains(&response, &["HTTP/1.1 408", "too-slow"]);
    snapshot.value("body", response.split_once("\r\n\r\n").unwrap().1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_client_that_stops_reading_is_dropped() {
    let server = Server::serve(&["--demo", "--client-timeout", "1"], &[]);
    let mut stream = connect(&server, "");
    stream.set_write_timeout(Some(WAIT_LIMIT)).unwrap();
    let requests = "GET /index.yaml HTTP/1.1\r\nHost: x\r\n\r\n".repeat(20);
    // The responses fill the buffers, and then the server resets the connection.
    let error = wait_for("the reset", || stream.write_all(requests.as_bytes()).err());
    assert_contains(
        format!("{:?}", error.kind()).replace("BrokenPipe", "ConnectionReset"),
        &["ConnectionReset"],
    );
}

#[test]
fn after_sigterm_the_server_drains_and_finishes_requests_in_flight() {
    let mut server = Server::serve(&["--demo", "--drain", "3600"], &[]);
    let mut in_flight = BufReader::new(connect(
        &server,
        &format!("{VALIDATE}Expect: 100-continue\r\n\r\n"),
    ));
    let mut line = String::new();
    in_flight.read_line(&mut line).unwrap();
    assert_contains(line, &["100 Continue"]);

    server.terminate();
    wait_for("the drain", || {
        (server.get("/readyz").status == 503).then_some(())
    });
    assert_eq!(server.get(ARCHIVE).is(200).header("connection"), "close");
    server.get("/healthz").is(200);

    // A second signal ends the drain early.
    server.terminate();
    let address = server.url.trim_start_matches("http://").to_owned();
    wait_for("the port to close", || TcpStream::connect(&address).err());
    in_flight.get_mut().write_all(b"{}").unwrap();
    assert_contains(read_remaining(in_flight), &["HTTP/1.1 200"]);
    assert_eq!(server.exit_status(), Some(0));
    assert_contains(server.log(), &["stopping drain=3600s"]);
}

#[test]
fn the_log_can_be_json() {
    let folder = temp_dir();
    let tokens = folder.path().join("tokens");
    fs::write(&tokens, "ci:a-token\n").unwrap();
    let json = ["--log-format", "json"];
    let server = Server::serve(
        &[&["--demo", "--tokens", arg(&tokens)], &json[..]].concat(),
        &[],
    );
    let headers = [("Authorization", "Bearer a-token"), ("X-Request-Id", "r1")];
    get_with(&server, ARCHIVE, &headers).is(200);
    let lines = |log: &str| -> Value {
        log.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .collect()
    };
    let logged = lines(&server.log());
    let line = find(&logged, "id", "r1");
    assert_eq!(
        (&line["token"], &line["path"], &line["status"]),
        (&"ci".into(), &ARCHIVE.into(), &200.into())
    );

    let failed = charthouse(&[&["serve", "nowhere"], &json[..]].concat()).exits(2);
    assert_contains(
        &find(&lines(&failed.stderr), "level", "ERROR")["message"],
        &["nowhere"],
    );
}

/// Writes `NAME.crt` and `NAME.key` for 127.0.0.1.
pub(crate) fn write_certificate(openssl: &Path, folder: &Path, name: &str) {
    write_certificate_for(openssl, folder, name, "IP:127.0.0.1");
}

pub(crate) fn write_certificate_for(openssl: &Path, folder: &Path, name: &str, host: &str) {
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name} \
         -addext subjectAltName={host} -addext basicConstraints=CA:FALSE -out {name}.crt -keyout {name}.key"
    );
    Run::of(isolated(openssl, folder).args(arguments.split_whitespace())).exits(0);
}

#[test]
fn the_server_serves_tls_and_reloads_a_renewed_certificate() {
    let Some(openssl) = tool("openssl") else {
        return;
    };
    let snapshot = Snapshot::new("http/tls_errors");
    let folder = temp_dir();
    let file = |name: &str| arg(&folder.path().join(name)).to_owned();
    ["tls", "renewed"]
        .into_iter()
        .for_each(|name| write_certificate(&openssl, folder.path(), name));
    let (chain, key) = (file("tls.crt"), file("tls.key"));
    let server = Server::serve(&["--demo", "--tls-cert", &chain, "--tls-key", &key], &[]);
    let url = server.url.as_str();
    for helm in helms() {
        let pull = ["pull", "redis", "--repo", url];
        assert_contains(helm.run(&pull).exits(1).stderr, &["certificate"]);
        helm.run(&[&pull[..], &["--ca-file", &chain]].concat())
            .exits(0);
        let oci = format!("{}/redis", url.replace("https", "oci"));
        helm.run(&["pull", &oci, "--version", "1.0.2", "--ca-file", &chain])
            .exits(0);
    }

    for (chain, key) in [
        (&chain, &file("renewed.key")),
        (&key, &key),
        (&chain, &chain),
    ] {
        let rejected = charthouse(&[
            "serve",
            "--demo",
            "--listen",
            "127.0.0.1:0",
            "--tls-cert",
            chain,
            "--tls-key",
            key,
        ]);
        snapshot.command(&rejected.exits(2));
    }

    let trusts = |authority: &str| {
        let run = charthouse_with(&["resolve", "redis", "--registry", url], |command| {
            command.env("SSL_CERT_FILE", file(authority))
        });
        assert_eq!(
            run.stderr.matches("SSL_CERT_FILE").count(),
            usize::from(run.status != 0),
            "{run:?}"
        );
        run.status == 0
    };
    fs::copy(&chain, file("first.crt")).unwrap();
    fs::copy(file("renewed.crt"), &chain).unwrap();
    wait_for("the certificate warning", || {
        server.log().find("keeping the last good TLS")
    });
    assert!(trusts("first.crt") && !trusts("renewed.crt"));
    fs::copy(file("renewed.key"), &key).unwrap();
    wait_for("the renewal", || trusts("renewed.crt").then_some(()));
}
