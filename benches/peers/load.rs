//! Measures requests per second, with each server on one core and `wrk` on another.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    Bench,
    lifecycle::spread,
    peers::{self, MANIFEST_TYPE},
    process::{is_installed, on_core, output},
    rates::Rates,
    report,
    server::{Chart, Server},
};

pub(crate) const SERVER_CORE: &str = "0";
const CLIENT_CORE: &str = "1";

/// A script for `wrk` that cycles through the paths in a file.
const SCRIPT: &str = "
local requests, at = {}, 0
function init(args)
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format(nil, path) end
end
function request() at = at % #requests + 1; return requests[at] end
";

/// A server's URL, and the paths to request from it.
#[derive(Clone, Copy)]
pub(crate) struct Load<'a> {
    pub(crate) url: &'a str,
    pub(crate) paths: &'a [String],
    pub(crate) token: Option<&'a str>,
}

impl<'a> Load<'a> {
    pub(crate) fn new(url: &'a str, paths: &'a [String]) -> Self {
        Self {
            url,
            paths,
            token: None,
        }
    }
}

/// Returns the number of requests that are answered in one second.
fn run(folder: &Path, Load { url, paths, token }: Load<'_>) -> Result<f64> {
    fs::write(folder.join("paths"), paths.join("\n"))?;
    let mut wrk = on_core(Some(CLIENT_CORE), "wrk");
    wrk.current_dir(folder)
        .args(["-t1", "-c32", "-d1", "--timeout=30", "-s", "round.lua"])
        .arg(format!("-HAccept: {MANIFEST_TYPE}, */*"))
        .args(token.map(|token| format!("-HAuthorization: Bearer {token}")));
    let said = output(wrk.args([url, "--", "paths"]))?;
    ensure!(
        !said.contains("Non-2xx") && !said.contains("Socket errors"),
        "{url} failed requests: {said}"
    );
    let rate = said
        .lines()
        .find_map(|line| line.strip_prefix("Requests/sec:"));
    Ok(rate.context("wrk gave no rate")?.trim().parse()?)
}

/// Returns the rates of each server. The servers take turns, so that a slow period of the machine
/// affects all of them equally.
pub(crate) fn rates<const N: usize>(
    bench: &Bench,
    folder: &Path,
    loads: [Option<Load<'_>>; N],
) -> Result<[Option<Rates>; N]> {
    fs::write(folder.join("round.lua"), SCRIPT)?;
    let mut rates = loads.map(|_| Vec::new());
    for second in 0..=bench.seconds {
        for (load, rates) in loads.iter().zip(&mut rates) {
            let rate = load.map(|load| run(folder, load)).transpose()?;
            // The first second only warms the caches.
            rates.extend(rate.filter(|_| second > 0));
        }
    }
    Ok(rates.map(|rates| (!rates.is_empty()).then_some(Rates(rates))))
}

pub(crate) fn against_peers(bench: &Bench, server: &Server, folder: &Path) -> Result<()> {
    if !is_installed("wrk") {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    let charts = server.charts()?;
    let latest: Vec<_> =
        spread(charts.iter().map(|versions| &versions[0]).collect(), 300).collect();
    let of_latest =
        |path: fn(&Chart) -> String| latest.iter().copied().map(path).collect::<Vec<_>>();
    let manifests = of_latest(|chart| {
        format!(
            "/v2/{}/manifests/{}",
            chart.name,
            chart.version.replace('+', "_")
        )
    });

    let distribution = peers::distribution(folder)?;
    let mut blobs = Vec::new();
    if let Some(peer) = &distribution {
        for path in &manifests {
            blobs.push(peers::push(server, peer, path)?);
        }
    }
    let [of_manifests, of_blobs] =
        [&manifests, &blobs].map(|paths| Some((distribution.as_ref()?.url.as_str(), &paths[..])));
    let nginx = peers::nginx(folder)?;
    report::heading(
        "requests a second; for resolve and metadata, Distribution serves its manifests",
    );
    let rounds = [
        ("resolve", of_latest(Chart::resolve), of_manifests),
        (
            "metadata",
            of_latest(|chart| format!("/api/v1/types/{}/{}", chart.name, chart.version)),
            of_manifests,
        ),
        ("archive", of_latest(Chart::archive), of_blobs),
        ("OCI manifest", manifests.clone(), of_manifests),
        (
            "resolve, of every version",
            charts.iter().flatten().map(Chart::resolve).collect(),
            None,
        ),
        (
            "archive, of every version",
            charts.iter().flatten().map(Chart::archive).collect(),
            None,
        ),
    ];
    for (round, (what, paths, of_distribution)) in rounds.into_iter().enumerate() {
        let copies = (nginx.as_ref())
            .map(|peer| peers::copy(server, &paths, peer, folder, round))
            .transpose()?;
        let of_nginx = nginx
            .as_ref()
            .map(|nginx| &*nginx.url)
            .zip(copies.as_deref());
        let loads = [Some((&*server.url, &*paths)), of_nginx, of_distribution]
            .map(|load| load.map(|(url, paths)| Load::new(url, paths)));
        let [ours, nginx, distribution] = rates(bench, folder, loads)?;
        let ours = ours.context("nothing was measured; pass --seconds 1 or more")?;
        let peers = [
            ("nginx", nginx.as_ref()),
            ("Distribution", distribution.as_ref()),
        ];
        report::rates(what, &ours, peers);
    }
    Ok(())
}
