//! Requests a second, with each server on one core and `wrk` on another.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    Bench,
    life::spread,
    peers::{self, MANIFEST_TYPE},
    process::{is_installed, on_core, output},
    report,
    server::{Chart, Server},
};

pub(crate) const SERVER_CORE: &str = "0";
const CLIENT_CORE: &str = "1";

/// Goes round the paths in a file.
const SCRIPT: &str = "
local requests, at = {}, 0
function init(args)
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format(nil, path) end
end
function request() at = at % #requests + 1; return requests[at] end
";

fn rate(bench: &Bench, folder: &Path, url: &str, paths: &[String]) -> Result<f64> {
    fs::write(folder.join("round.lua"), SCRIPT)?;
    fs::write(folder.join("paths"), paths.join("\n"))?;
    let run = |seconds: u32| {
        let mut wrk = on_core(Some(CLIENT_CORE), "wrk");
        (wrk.current_dir(folder)
            .args(["-t1", "-c32", "--timeout=30", "-s", "round.lua"]))
        .args([
            format!("-d{seconds}"),
            format!("-HAccept: {MANIFEST_TYPE}, */*"),
        ]);
        output(wrk.args([url, "--", "paths"]))
    };
    run(1)?;
    let said = run(bench.seconds)?;
    ensure!(
        !said.contains("Non-2xx") && !said.contains("Socket errors"),
        "{url} failed requests: {said}"
    );
    let rate = said
        .lines()
        .find_map(|line| line.strip_prefix("Requests/sec:"));
    Ok(rate.context("wrk gave no rate")?.trim().parse()?)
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
    let manifests =
        of_latest(|it| format!("/v2/{}/manifests/{}", it.name, it.version.replace('+', "_")));

    let (mut of_manifests, mut of_blobs) = (None, None);
    if let Some(peer) = peers::distribution(folder)? {
        let blobs = manifests
            .iter()
            .map(|path| peers::push(server, &peer, path));
        of_blobs = Some(rate(
            bench,
            folder,
            &peer.url,
            &blobs.collect::<Result<Vec<_>>>()?,
        )?);
        of_manifests = Some(rate(bench, folder, &peer.url, &manifests)?);
    }
    let nginx = peers::nginx(folder)?;
    report::heading(
        "requests a second; for resolve and metadata, Distribution serves its manifests",
    );
    let rounds = [
        ("resolve", of_latest(Chart::resolve), of_manifests),
        (
            "metadata",
            of_latest(|it| format!("/api/v1/types/{}/{}", it.name, it.version)),
            of_manifests,
        ),
        ("archive", of_latest(Chart::archive), of_blobs),
        ("OCI manifest", manifests, of_manifests),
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
        let of_nginx = nginx.as_ref().map(|peer| {
            let copies = peers::copy(server, &paths, peer, folder, round)?;
            rate(bench, folder, &peer.url, &copies)
        });
        let ours = rate(bench, folder, &server.url, &paths)?;
        report::rates(
            what,
            ours,
            [
                ("nginx", of_nginx.transpose()?),
                ("Distribution", of_distribution),
            ],
        );
    }
    Ok(())
}
