//! Measures the pull request check.

use std::{fs, path::Path, process::Command, time::Duration};

use anyhow::Result;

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
