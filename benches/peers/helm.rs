//! Measures how long Helm takes to do the work of a cold start.

use std::{fs, path::Path, process::Command, time::Duration};

use anyhow::Result;
use flate2::read::GzDecoder;
use rayon::prelude::*;

use crate::{
    lifecycle::spread,
    process::{is_installed, output, timed},
    report,
    server::Server,
};

/// Only a sample is measured, because a large registry would take Helm a quarter of an hour.
const SAMPLE: usize = 300;

/// Lints and packages a sample, one process on each core, and indexes every archive.
pub(crate) fn against_cold_start(server: &Server, ours: Duration, folder: &Path) -> Result<()> {
    if !is_installed("helm") {
        return Ok(());
    }
    let (archives, packed) = (folder.join("archives"), folder.join("packed"));
    fs::create_dir_all(&archives)?;
    let charts: Vec<_> = server.charts()?.into_iter().flatten().collect();
    for chart in &charts {
        let file = format!("{}-{}.tgz", chart.name, chart.version);
        fs::write(archives.join(file), server.get(&chart.archive())?)?;
    }
    let mut sources = Vec::new();
    for (number, chart) in spread(charts.iter().collect(), SAMPLE).enumerate() {
        let place = folder.join(number.to_string());
        tar::Archive::new(GzDecoder::new(&*server.get(&chart.archive())?)).unpack(&place)?;
        sources.push(place.join(&chart.name));
    }
    let helm = || {
        let mut command = Command::new("helm");
        command.env("HOME", folder).env_remove("KUBECONFIG");
        command
    };
    let sample = timed(|| {
        sources.par_iter().try_for_each(|source| {
            // Old charts fail the current lint, but failing takes as long as passing.
            helm().arg("lint").arg(source).output()?;
            helm()
                .arg("package")
                .arg(source)
                .arg("-d")
                .arg(&packed)
                .output()?;
            anyhow::Ok(())
        })
    })?;
    let packaged = fs::read_dir(&packed).map_or(0, Iterator::count);
    let index = timed(|| output(helm().args(["repo", "index"]).arg(&archives)))?;
    let theirs = sample.mul_f64(charts.len() as f64 / sources.len() as f64) + index;
    report::heading(&format!(
        "cold start; Helm packaged {packaged} of a sample of {}",
        sources.len()
    ));
    report::race("helm lint, package and repo index", ours, theirs);
    Ok(())
}
