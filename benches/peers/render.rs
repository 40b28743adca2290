//! Measures rendering against `helm template`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use charthouse_syntax::tgz;
use rayon::prelude::*;
use serde_json::Value;

use crate::{
    Bench,
    lifecycle::spread,
    process::{is_installed, percentile, timed},
    report,
    server::Server,
};

/// Helm renders only a sample, because a large registry would take it a quarter of an hour.
const SAMPLE: usize = 500;
const RUNS_OF_ONE_CHART: usize = 15;

/// An archive, and the index of one of its `ci/*-values.yaml` files unless this is its defaults.
type Render<'a> = (&'a Path, Option<usize>);

pub(crate) fn against_helm(bench: &Bench, server: &Server, folder: &Path) -> Result<()> {
    if !is_installed("helm") {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    let mut archives = Vec::new();
    for chart in server.charts()?.into_iter().flatten() {
        let file = PathBuf::from(format!("{}-{}.tgz", chart.name, chart.version));
        fs::write(folder.join(&file), server.get(&chart.archive())?)?;
        archives.push(file);
    }
    let programs = Programs { bench, folder };
    programs.whole_registry(&archives)?;

    report::heading("one process for one chart, the median of a sample");
    programs.alternate(spread(archives.iter().collect(), SAMPLE))?;

    let size = |file: &&PathBuf| fs::metadata(folder.join(file)).map_or(0, |data| data.len());
    let chart = match &bench.chart {
        Some(chart) => &std::path::absolute(chart)?,
        None => archives.iter().max_by_key(size).context("no charts")?,
    };
    report::heading(&format!("one process for {}", chart.display()));
    programs.alternate(std::iter::repeat_n(chart, RUNS_OF_ONE_CHART))
}

struct Programs<'a> {
    bench: &'a Bench,
    folder: &'a Path,
}

impl Programs<'_> {
    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder).env("HOME", self.folder);
        command
            .env_remove("KUBECONFIG")
            .env_remove("CHARTHOUSE_HELM");
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// Helm would fetch the URLs in a schema, so it skips the validation that Charthouse does.
    fn helm(&self, chart: &Path) -> Command {
        let mut command = self.command("helm");
        command
            .args(["template", "release", "--skip-schema-validation"])
            .arg(chart);
        command
    }

    /// Saves the examples in `archive`, and returns them after its defaults.
    fn renders<'a>(&self, archive: &'a Path) -> Result<Vec<Render<'a>>> {
        let files = tgz::unpack_any(&fs::read(self.folder.join(archive))?)?;
        let examples = files.iter().filter(|(path, _)| {
            path.strip_prefix("ci/") == Some(path.file_name()) && path.ends_with("-values.yaml")
        });
        let mut renders = vec![(archive, None)];
        for (index, (_, blob)) in examples.enumerate() {
            fs::write(self.folder.join(example(archive, index)), blob.bytes())?;
            renders.push((archive, Some(index)));
        }
        Ok(renders)
    }

    /// Renders every archive with its defaults and with each example, on all cores.
    fn whole_registry(&self, archives: &[PathBuf]) -> Result<()> {
        let renders = archives.iter().map(|archive| self.renders(archive));
        let renders = renders.collect::<Result<Vec<_>>>()?.concat();
        let mut test = self.command(&self.bench.program);
        test.args(["test", "--format", "json"]).args(archives);
        let mut report = Vec::new();
        let ours = timed(|| {
            report = test.stdout(Stdio::piped()).output()?.stdout;
            Ok(())
        })?;
        let report: Value = serde_json::from_slice(&report).context("`charthouse test` failed")?;
        let versions = report["versions"].as_array().into_iter().flatten();
        let cases = versions
            .flat_map(|version| version["cases"].as_array())
            .flatten();
        let total = renders.len();
        ensure!(cases.count() >= total, "`charthouse test` left out cases");

        let sample: Vec<_> = spread(renders, SAMPLE).collect();
        let theirs = timed(|| {
            sample.par_iter().try_for_each(|(archive, index)| {
                let values = index.map(|index| format!("--values={}", example(archive, index)));
                self.helm(archive).args(values).status()?;
                anyhow::Ok(())
            })
        })?;
        let count = sample.len();
        report::heading(&format!("{total} renders; Helm did a sample of {count}"));
        report::race(
            "helm template",
            ours,
            theirs.mul_f64(total as f64 / count as f64),
        );
        Ok(())
    }

    /// Renders each chart with both programs in turn, and reports the medians.
    fn alternate<'a>(&self, charts: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let (mut ours, mut theirs): (Vec<Duration>, Vec<Duration>) = Default::default();
        for chart in charts {
            let mut render = self.command(&self.bench.program);
            ours.push(timed(|| Ok(render.arg("render").arg(chart).status()?))?);
            theirs.push(timed(|| Ok(self.helm(chart).status()?))?);
        }
        report::race(
            "helm template",
            percentile(ours, 0.5),
            percentile(theirs, 0.5),
        );
        Ok(())
    }
}

fn example(archive: &Path, index: usize) -> String {
    format!("{}.{index}.yaml", archive.display())
}
