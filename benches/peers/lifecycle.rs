//! Measures one server, on all cores, through a cold start, requests, new commits and restarts.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::{
    Bench, check,
    process::{median_of, percentile, timed},
    registry::{Folder, Registry},
    server::{Chart, Server, agent, download},
};

/// The measurements of one server. Memory is in megabytes.
pub(crate) struct Lifecycle {
    pub(crate) versions: usize,
    pub(crate) ledger: String,
    pub(crate) cold_start: Duration,
    pub(crate) peak_memory: f64,
    pub(crate) resolve: Duration,
    pub(crate) search: Duration,
    pub(crate) sync: Duration,
    pub(crate) slowest_during_sync: Duration,
    pub(crate) memory: f64,
    pub(crate) restart: Duration,
    pub(crate) check: Duration,
}

pub(crate) fn measure(
    bench: &Bench,
    registry: &Registry,
    data: &Path,
) -> Result<(Server, Lifecycle)> {
    let start = || Server::start(bench, registry, data, None);
    let started = Instant::now();
    let server = start()?;
    let (cold_start, peak_memory) = (started.elapsed(), server.process.memory("VmHWM")?);
    let status: Value = server.json("/api/v1/status")?;
    let charts = server.charts()?;

    let resolve = percentile(time_each(&server, unseen_ranges(&charts))?, 0.5);
    let search = percentile(time_each(&server, searches(&charts))?, 0.99);
    // The work of a sync may grow with a type's versions, so new ones go to the largest type.
    let copyable = (charts.iter()).filter_map(|versions| {
        Some((
            versions,
            registry.folder(&versions[0].name, &versions[0].version)?,
        ))
    });
    let (largest, original) = (copyable.max_by_key(|(versions, _)| versions.len()))
        .context("no chart has its latest version in a folder like types/<name>/1.2.3")?;
    let (sync, slowest_during_sync) = syncs(&server, registry, &original, &largest[0].resolve())?;
    for latest in charts.iter().map(|versions| &versions[0]) {
        let version = format!("types/{}/{}", latest.name, latest.version);
        let paths = [
            latest.resolve(),
            latest.archive(),
            format!("/api/v1/{version}"),
            format!("/{version}/"),
        ];
        time_each(&server, paths)?;
    }
    time_each(
        &server,
        spread(charts.iter().flatten().collect(), 12_000).map(Chart::archive),
    )?;
    let memory = server.process.memory("VmRSS")?;
    drop(server);

    let restart = median_of(5, |_| {
        let started = Instant::now();
        start().map(|_server| started.elapsed())
    })?;
    registry.commit("proposal", |import| {
        import.copy(&original, &patched(&original, 100))
    })?;
    let lifecycle = Lifecycle {
        versions: charts.iter().map(Vec::len).sum(),
        ledger: status["ledger"].as_str().unwrap_or_default().to_owned(),
        check: check::check(bench, &registry.folder)?,
        cold_start,
        peak_memory,
        resolve,
        search,
        sync,
        slowest_during_sync,
        memory,
        restart,
    };
    Ok((start()?, lifecycle))
}

fn time_each(server: &Server, paths: impl IntoIterator<Item = String>) -> Result<Vec<Duration>> {
    (paths.into_iter())
        .map(|path| timed(|| server.get(&path)))
        .collect()
}

/// Returns at most `count` of `items`, evenly spread.
pub(crate) fn spread<T>(items: Vec<T>, count: usize) -> impl Iterator<Item = T> {
    let step = items.len().div_ceil(count).max(1);
    items.into_iter().step_by(step)
}

/// Returns paths that are each requested once, so that no response comes from the cache.
fn unseen_ranges(charts: &[Vec<Chart>]) -> impl Iterator<Item = String> {
    spread(charts.iter().flatten().collect(), 3000).map(Chart::resolve)
}

/// Returns searches for each chart's name, a prefix, a typo, words of its description and a
/// parameter.
fn searches(charts: &[Vec<Chart>]) -> impl Iterator<Item = String> {
    let queries = charts.iter().flat_map(|versions| {
        let Chart {
            name, description, ..
        } = &versions[0];
        let words: Vec<_> = description.split_whitespace().skip(1).take(3).collect();
        [
            name.clone(),
            name.chars().take(3).collect(),
            format!("{}x", &name[..name.len() - 1]),
            words.join(" "),
            format!("{name} enabled"),
        ]
    });
    queries.map(|words| {
        let words: String = form_urlencoded::byte_serialize(words.as_bytes()).collect();
        format!("/api/v1/search?q={words}")
    })
}

fn patched(original: &Folder, by: u64) -> semver::Version {
    let version = &original.version;
    semver::Version::new(version.major, version.minor, version.patch + by)
}

/// Returns the median time from a webhook until its version resolves, and the slowest response to
/// `path` in the meantime.
fn syncs(
    server: &Server,
    registry: &Registry,
    original: &Folder,
    path: &str,
) -> Result<(Duration, Duration)> {
    let (is_done, url) = (AtomicBool::new(false), format!("{}{path}", server.url));
    let keep_asking = || {
        let (agent, mut slowest) = (agent(), Duration::ZERO);
        while !is_done.load(Ordering::Relaxed) {
            slowest = slowest.max(timed(|| download(&agent, &url))?);
            thread::sleep(Duration::from_millis(1));
        }
        anyhow::Ok(slowest)
    };
    let publish = |round: usize| {
        let version = patched(original, round as u64 + 1);
        registry.commit("main", |import| import.copy(original, &version))?;
        // Real commits come minutes apart, so the server has finished with the previous one.
        thread::sleep(Duration::from_millis(500));
        let (wanted, started) = (
            format!("/api/v1/types/{}/{version}/files/Chart.yaml", original.name),
            Instant::now(),
        );
        server.webhook()?;
        while server.get(&wanted).is_err() {
            ensure!(started.elapsed().as_secs() < 60, "{wanted} is never served");
            thread::sleep(Duration::from_millis(1));
        }
        Ok(started.elapsed())
    };
    thread::scope(|scope| {
        let asking = scope.spawn(keep_asking);
        let median = median_of(21, publish);
        is_done.store(true, Ordering::Relaxed);
        Ok((
            median?,
            asking.join().map_err(|_| anyhow!("a thread failed"))??,
        ))
    })
}
