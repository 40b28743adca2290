//! Tests named registries, the kinds of registry location, and the cache.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::mpsc,
    thread,
};

use crate::support::*;

fn registry() -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "name: own\n")
        .chart("redis", "1.0.0")
        .chart("redis", "1.1.0")
        .commit("Publish");
    repo
}

fn run(home: &Path, line: &str) -> Run {
    Run::of(isolated(PROGRAM, home).args(line.split(' ')))
}

#[test]
fn names_defaults_and_prefixes_choose_a_registry() {
    let snapshot = Snapshot::new("registries/unknown_name");
    let (repo, home) = (registry(), temp_dir());
    let run = |line: &str| run(home.path(), line);
    run("registry default").exits(1);
    let added = run(&format!(
        "registry add work file://{} --default",
        repo.arg()
    ));
    assert_eq!(
        added.exits(0).stdout,
        "Added the registry work, as the default.\n"
    );
    assert_eq!(
        run("registry default work").exits(0).stdout,
        "The default registry is now work.\n"
    );
    for reference in [
        "redis",
        "work/redis",
        "own/redis",
        &format!("{}/redis", repo.arg()),
    ] {
        assert_contains(
            run(&format!("show {reference}")).exits(0).stdout,
            &["redis:1.1.0"],
        );
    }
    repo.chart("redis", "1.2.0").commit("More");
    assert_contains(
        run("resolve redis --offline").exits(0).stdout,
        &["redis:1.1.0"],
    );
    assert_contains(run("resolve redis").exits(0).stdout, &["redis:1.2.0"]);
    assert_eq!(
        run("registry remove work").exits(0).stdout,
        "Removed the registry work.\n"
    );
    run("registry default").exits(1);
    snapshot.command(&run("resolve work/redis").exits(2));
    let failed = run("list -r file://me:hunter2@/nowhere").exits(2).stderr;
    assert!(!failed.contains("hunter2"), "{failed}");
}

#[test]
fn a_token_is_sent_only_to_its_registry_and_is_never_printed() {
    let snapshot = Snapshot::new("registries/tokens");
    let (listener, home) = (TcpListener::bind("127.0.0.1:0").unwrap(), temp_dir());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            sender
                .send(
                    lines
                        .take_while(|line| !line.is_empty())
                        .collect::<String>(),
                )
                .unwrap();
            stream
                .write_all(b"HTTP/1.1 401 No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
                .unwrap();
        }
    });
    let run = |line: &str| run(home.path(), line);
    run(&format!("registry add work {url}/a --token hunter2")).exits(0);
    let file = home.path().join(".config/charthouse/registries.toml");
    assert_eq!(
        fs::metadata(&file).unwrap().permissions().mode() & 0o777,
        0o600
    );
    snapshot.command(&run("list -r work").exits(2));
    assert_contains(requests.recv().unwrap(), &["Bearer hunter2"]);
    snapshot.command(&run(&format!("list -r {url}/b")).exits(2));
    assert!(!requests.recv().unwrap().contains("Bearer"));
    snapshot.command(&run("list -r work --offline").exits(2));
    assert!(requests.try_recv().is_err());
    assert!(
        !run("registry list --format json")
            .exits(0)
            .stdout
            .contains("hunter2")
    );
    fs::write(&file, "\ntoken = hunter2").unwrap();
    let broken = run("registry list").exits(2).stderr;
    assert!(
        broken.contains("registries.toml:2") && !broken.contains("hunter2"),
        "{broken}"
    );
}

#[test]
fn the_cache_is_verified_and_works_offline() {
    let snapshot = Snapshot::new("registries/offline");
    let (repo, home) = (registry(), temp_dir());
    let mut server = Server::start(&repo);
    let url = server.url.clone();
    let run = |line: &str| run(home.path(), &format!("{line} -r {url}"));
    run("validate own/redis").exits(0);
    let archive = fs::read_dir(home.path().join("cache/archives"))
        .unwrap()
        .next();
    fs::write(archive.unwrap().unwrap().path(), "damaged").unwrap();
    snapshot.command(&run("validate redis --offline").exits(2));
    run("validate redis").exits(0);
    server.stop();
    run("validate own/redis:^1 --offline").exits(0);
    run("resolve redis:9 --offline").exits(1);
    snapshot.command(&run("resolve redis:~1.0 --offline").exits(2));
}

#[test]
fn concurrent_processes_can_share_an_empty_cache_for_each_kind_of_location() {
    let repo = registry();
    let server = Server::start(&repo);
    let outputs = [
        server.url.clone(),
        repo.arg().to_owned(),
        format!("file://{}", repo.arg()),
    ]
    .map(|location| {
        let home = temp_dir();
        let line = format!("diff redis:1.0.0 1.1.0 --format json -r {location}");
        thread::scope(|scope| {
            let runs = [(); 20].map(|()| scope.spawn(|| run(home.path(), &line).exits(0).stdout));
            runs.map(|run| run.join().unwrap())
        })
    });
    assert!(
        outputs
            .iter()
            .flatten()
            .all(|output| *output == outputs[0][0])
    );
}

#[test]
fn an_unreachable_server_is_reported_with_a_next_step_and_no_json() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    let failed = charthouse(&["list", "-r", &url, "--format", "json"]).exits(2);
    assert_eq!(failed.stdout, "");
    assert_contains(failed.stderr, &["can't reach", "; check the URL"]);
}
