//! Tests three replicas behind nginx that share only a git remote.

use std::{
    collections::BTreeMap,
    net::TcpListener,
    process,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use crate::support::*;

const COMMITS: usize = 100;

/// Returns the version that commit `index` adds. Each `app` embeds the `lib` before it.
fn version(index: usize) -> (&'static str, String) {
    (["lib", "app"][index % 2], format!("1.{index}.0"))
}

#[derive(Default)]
struct Load {
    /// The index of the last commit that has been made.
    committed: AtomicUsize,
    /// The index of the last commit that every replica has published.
    published_everywhere: AtomicUsize,
    requests: AtomicUsize,
    /// The SHA-256 of the first response body for each path.
    body_hashes: Mutex<BTreeMap<String, String>>,
    failures: Mutex<Vec<String>>,
}

impl Load {
    /// Requests a random version. Half of the time it is one of the newest.
    fn request_random_version(&self, url: &str, random: &mut SeededRandom) {
        let (published_everywhere, committed) = (
            self.published_everywhere.load(SeqCst),
            self.committed.load(SeqCst),
        );
        let oldest = [0, published_everywhere.saturating_sub(1)][random.below(2)];
        let index = oldest + random.below(committed + 1 - oldest);
        let (name, version) = version(index);
        let path = match random.below(4) {
            0 => format!("/api/v1/resolve?ref={name}:={version}"),
            1 => format!("/v2/{name}/manifests/{version}"),
            _ => format!("/archives/{name}/{name}-{version}.tgz"),
        };
        self.check(url, path, index <= published_everywhere);
    }

    fn check(&self, url: &str, path: String, is_everywhere: bool) {
        let response = request("GET", &format!("{url}{path}"), &[], &[]);
        let failure = match response.status {
            200 => {
                let (mut body_hashes, hash) =
                    (self.body_hashes.lock().unwrap(), sha256(&response.body));
                let first = body_hashes
                    .entry(path.clone())
                    .or_insert_with(|| hash.clone());
                (*first != hash).then(|| format!("{path} returned two different bodies"))
            }
            404 if !is_everywhere => None,
            status => Some(format!("{path}: {status} {}", response.text())),
        };
        self.failures.lock().unwrap().extend(failure);
        self.requests.fetch_add(1, SeqCst);
    }
}

/// Returns free addresses below the ephemeral port range, so that they are still free at a restart.
fn addresses() -> impl Iterator<Item = String> {
    let first = 20_000 + process::id() % 1000 * 10;
    let all = (first..32_000).map(|port| format!("127.0.0.1:{port}"));
    all.filter(|address| TcpListener::bind(address).is_ok())
}

#[test]
fn no_download_fails_or_differs_while_commits_arrive_and_replicas_restart() {
    let repo = Repo::new();
    repo.chart("lib", "1.0.0").commit("Start");
    let url = format!("file://{}", repo.arg());
    let start = |address: String| {
        Server::start_with(&repo, &[&url, "--listen", &address, "--poll", "0.2"], &[])
    };
    let mut replicas: Vec<_> = addresses().take(3).map(start).collect();
    let Some(nginx) = Nginx::balance(&replicas) else {
        return;
    };
    let mut commits = vec![repo.git(&["rev-parse", "main"])];
    let (load, balancer) = (&Load::default(), nginx.url.as_str());

    thread::scope(|scope| {
        // The clients stop when this is dropped, which also happens on a panic.
        let running = Arc::new(());
        for seed in [1 << 32, 2 << 32] {
            let (running, mut random) = (Arc::downgrade(&running), SeededRandom(seed));
            scope.spawn(move || {
                while running.strong_count() > 0 {
                    load.request_random_version(balancer, &mut random);
                }
            });
        }
        for index in 1..=COMMITS {
            let (name, version) = version(index);
            repo.chart_with(name, &version, &[("lib", "^1")][..index % 2]);
            commits.push(repo.commit("Publish"));
            load.committed.store(index, SeqCst);
            if index % 10 == 5 {
                replicas[index / 10 % 3].restart();
            }
            let reached = replicas.iter().map(|replica| {
                let status = replica.json("/api/v1/status");
                commits
                    .iter()
                    .position(|commit| status["commit"] == *commit)
                    .unwrap()
            });
            load.published_everywhere
                .fetch_max(reached.min().unwrap(), SeqCst);
            wait_for("the load", || {
                (load.requests.load(SeqCst) >= 20 * index).then_some(())
            });
        }
    });

    let ledgers: Vec<_> = replicas
        .iter()
        .map(|replica| replica.sync()["ledger"].take())
        .collect();
    assert!(
        ledgers.iter().all(|ledger| *ledger == ledgers[0]),
        "{ledgers:?}"
    );
    for (name, version) in (0..=COMMITS).map(version) {
        for replica in &replicas {
            load.check(
                &replica.url,
                format!("/archives/{name}/{name}-{version}.tgz"),
                true,
            );
        }
    }
    assert_eq!(*load.failures.lock().unwrap(), [""; 0]);
    assert!(
        load.published_everywhere.load(SeqCst) > 0,
        "no replica followed"
    );
    charthouse(&["verify", &url, "--registry", balancer]).exits(0);
    println!(
        "{:?} requests; {:?} commits were everywhere under load",
        load.requests, load.published_everywhere
    );
}
