//! Tests that `fetch` verifies signatures against a pinned key.

use std::{
    io::{BufReader, Write},
    net::TcpListener,
    thread,
};

use super::*;

/// Runs the program in `home`, which keeps its configuration and cache.
fn run(home: &TempDir, args: &[&str]) -> Run {
    Run::of(isolated(PROGRAM, home.path()).args(args))
}

/// Serves the body that `answer` gives for each path, until the tests end.
fn mock(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let body = answer(
                read_head(BufReader::new(&client))[0]
                    .split(' ')
                    .nth(1)
                    .unwrap(),
            );
            let length = body.len();
            let head =
                format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
            drop(client.write_all(&[head.as_bytes(), &body].concat()));
        }
    });
    url
}

fn body_of(server: &str, path: &str) -> Vec<u8> {
    request("GET", &format!("{server}{path}"), &[], &[]).body
}

#[test]
fn a_pinned_key_applies_to_every_version_online_and_from_the_cache() {
    let snapshot = Snapshot::new("signing/fetch");
    let (repo, key, other, home) = (registry(), Key::new(1), Key::new(2), temp_dir());
    let (mut server, unsigned) = (serve(&repo, &[&key]), serve(&repo, &[]));
    let pin = |key: &Key, url: &str| {
        run(
            &home,
            &["registry", "add", "work", url, "--key", key.public()],
        )
    };
    let fetch = [
        "fetch",
        "work/app",
        "work/old:1.0.0",
        "work/old:2.0.0",
        "work/site",
        "--lock",
        "lock",
    ];
    pin(&key, &server.url).exits(0);
    snapshot.command(&run(&home, &["registry", "list", "--format", "json"]));
    snapshot.command(&run(&home, &fetch).exits(0));
    for location in [&unsigned.url, repo.arg()] {
        let args = [
            "fetch",
            "app",
            "--registry",
            location,
            "--key",
            key.public(),
        ];
        snapshot.command(&run(&home, &args).exits(1));
    }
    snapshot.command(&pin(&key, repo.arg()).exits(2));

    pin(&other, &server.url).exits(0);
    let by_url = format!("{}/#part", server.url.replace("//", "//user:password@"));
    snapshot.command(
        &run(
            &home,
            &["fetch", "site", "--registry", &by_url, "-o", "refused"],
        )
        .exits(1),
    );
    assert!(!home.path().join("refused").exists());
    // This server claims to be whichever registry a prefix names.
    let url = unsigned.url.clone();
    let impostor = mock(move |path| {
        body_of(
            &url,
            &path
                .replace("work%2F", "")
                .replace("work/", "")
                .replace("=any", "=app"),
        )
    });
    snapshot.command(&run(&home, &["fetch", "work/site", "--registry", &impostor]).exits(1));
    server.stop();
    let offline = [&fetch[..], &["--offline"]].concat();
    snapshot.command(&run(&home, &offline).exits(1));
    run(
        &home,
        &[
            &offline[..],
            &["--key", other.public(), "--key", key.public()],
        ]
        .concat(),
    )
    .exits(0);
    snapshot.command(&run(&home, &["registry", "add", "work", &server.url]).exits(0));
}

#[test]
fn a_valid_signature_of_something_else_is_refused() {
    let snapshot = Snapshot::new("signing/fetch_substitutions");
    let (repo, altered, key) = (registry(), Repo::new(), Key::new(1));
    altered
        .chart("app", "2.0.0")
        .write("types/app/2.0.0/README.md", "Altered.")
        .commit("Publish");
    let (server, altered) = (serve(&repo, &[&key]), serve(&altered, &[]));
    let fetch = |url: &str, reference| {
        let args = ["fetch", reference, "--registry", url, "--key", key.public()];
        snapshot.command(&charthouse(&args).exits(1));
    };
    for (reference, asked, answered) in [
        ("app", "app/2.0.0/signatures", "app/1.0.0/signatures"),
        ("site", "part/1.0.0/signatures", "site/1.0.0/signatures"),
        ("app", "ref=app", "ref=old"),
        ("app:2.0.0", "2.0.0", "1.0.0"),
    ] {
        let url = server.url.clone();
        fetch(
            &mock(move |path| body_of(&url, &path.replace(asked, answered))),
            reference,
        );
    }
    let (signed, unsigned) = (server.url.clone(), altered.url.clone());
    let other_archive = mock(move |path| match path.ends_with("/signatures") {
        true => body_of(&signed, path),
        false => body_of(&unsigned, path),
    });
    fetch(&other_archive, "app");
}
