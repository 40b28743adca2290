//! Measures the pull request check.

use std::{fs, path::Path, process::Command, time::Duration};

use anyhow::Result;
use regex::Regex;

use crate::{
    Bench, generate,
    process::{is_installed, median_of, output, timed},
    report,
};

/// Returns the time that `check` takes to pass the branch `proposal`, including reading history.
pub(crate) fn check(bench: &Bench, repository: &Path) -> Result<Duration> {
    let mut command = Command::new(&bench.program);
    command
        .arg("check")
        .arg(repository)
        .args(["--base", "main", "--head", "proposal"]);
    median_of(5, |_| timed(|| output(&mut command)))
}

/// Compares `check` with `ct lint` on one new version, in a registry of ten types with three
/// versions each.
pub(crate) fn against_ct(bench: &Bench, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let registry = generate::registry(folder.join("registry.git"), 10, 3)?;
    registry.commit("proposal", |import| {
        import.begin()?;
        generate::chart(import, 0, 3)
    })?;
    let ours = check(bench, &registry.folder)?;
    if !is_installed("ct") || !is_installed("helm") {
        return Ok(());
    }
    let checkout = folder.join("checkout");
    output(
        Command::new("git")
            .args(["clone", "-q", "-b", "proposal"])
            .args([&registry.folder, &checkout]),
    )?;
    let mut ct = Command::new("ct");
    // Validating maintainers would send a request to a git host for each one.
    (ct.current_dir(checkout))
        .args([
            "lint",
            "--target-branch",
            "main",
            "--validate-maintainers=false",
            "--chart-dirs",
        ])
        .arg(format!("types/{}", generate::name(0)));
    let theirs = median_of(5, |_| {
        timed(|| {
            let said = output(&mut ct)?;
            anyhow::ensure!(
                said.contains("1 chart(s) linted"),
                "ct linted nothing: {said}"
            );
            Ok(())
        })
    })?;
    report::heading("check in a small registry");
    report::race("ct lint", ours, theirs);
    Ok(())
}

/// Times `check` of a patch release of `chart`, which tries the scenarios of both versions.
pub(crate) fn one_chart(bench: &Bench, chart: &Path, folder: &Path) -> Result<()> {
    let own = folder.join("charts/chart");
    fs::create_dir_all(&own)?;
    output(
        Command::new("tar")
            .args(["--strip-components=1", "-xzf"])
            .arg(chart)
            .arg("-C")
            .arg(&own),
    )?;
    fs::write(folder.join("charthouse.yaml"), "sources: [charts/*]\n")?;
    let git = |arguments: &str| {
        let identity = [
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.com",
        ];
        output(
            Command::new("git")
                .current_dir(folder)
                .args(identity)
                .args(arguments.split(' ')),
        )
    };
    for arguments in [
        "init -q -b main",
        "add -Af",
        "commit -qm Publish",
        "switch -qc proposal",
    ] {
        git(arguments)?;
    }
    let manifest = fs::read_to_string(own.join("Chart.yaml"))?;
    let version = Regex::new(r#"(?m)^(version: ['"]?\d+\.\d+\.)\d+"#)?;
    fs::write(
        own.join("Chart.yaml"),
        &*version.replace(&manifest, "${1}999"),
    )?;
    git("commit -qam Patch")?;
    report::heading(&format!(
        "check of {}: {:.1?}",
        chart.display(),
        check(bench, folder)?
    ));
    Ok(())
}
