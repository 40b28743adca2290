//! What `vendor` and `import` share: their report, their threads, and their progress bar.

use std::path::Path;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use rayon::{ThreadPoolBuilder, prelude::*};
use serde::Serialize;

use super::{
    changes::Changes,
    outcome::{WriteAction, WrittenPath},
    paths::display_path,
};
use crate::{authoring::gitignore, package::Package, sys::disk::remove_temp_files};

const DOWNLOADS_AT_ONCE: usize = 8;

/// What `vendor` or `import` did.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DownloadReport {
    pub(crate) dry_run: bool,
    /// The archives that were written, or that would be written in a dry run.
    pub(crate) written: Vec<WrittenPath>,
    /// The other files: pins, and a `.gitignore` that lets git see the archives.
    pub(crate) other_files: Vec<WrittenPath>,
    /// The number of archives that were already present.
    pub(crate) present: usize,
    pub(crate) skipped: Vec<SkippedChart>,
    /// The number of ranges that got a pin.
    pub(crate) pinned: usize,
    /// The number of imported archives that take over a number from history.
    pub(crate) replaced: usize,
    /// The number of imported archives, new or present, that have a signature for their bytes.
    #[serde(skip)]
    pub(crate) signed: usize,
    /// The imported archives whose signature is for other bytes or another file name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) wrongly_signed: Vec<String>,
    /// The archives that git ignores.
    pub(crate) ignored: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct SkippedChart {
    pub(crate) chart: String,
    pub(crate) reason: String,
    /// Whether the only reason is that the registry already serves this number.
    #[serde(skip)]
    pub(crate) is_served: bool,
}

impl DownloadReport {
    pub(super) fn skip(&mut self, chart: String, reason: String) {
        self.skipped.push(SkippedChart {
            chart,
            reason,
            is_served: false,
        });
    }

    pub(super) fn record_created(&mut self, path: &Path) {
        self.written.push(WrittenPath {
            path: display_path(path),
            action: WriteAction::Created,
        });
    }

    /// Adds `pattern` to the `.gitignore` in `folder` if git ignores any of `archives`, and records
    /// those that it still ignores, which happens if it ignores the folder itself.
    pub(super) fn unignore(
        &mut self,
        folder: &Path,
        pattern: &str,
        archives: &[impl AsRef<Path>],
    ) -> Result<()> {
        let ignored = || gitignore::skipped(folder, archives.iter().map(AsRef::as_ref));
        let file = folder.join(".gitignore");
        if !self.dry_run && !ignored().is_empty() && !gitignore::is_skipped(&file) {
            let mut changes = Changes::default();
            changes.edit_file(file, |old| {
                let old = str::from_utf8(old)?;
                let separator = if old.is_empty() || old.ends_with('\n') {
                    ""
                } else {
                    "\n"
                };
                Ok(match old.lines().last() == Some(pattern) {
                    true => old.to_owned(),
                    false => format!("{old}{separator}{pattern}\n"),
                })
            })?;
            self.other_files.extend(changes.apply(|| Ok(()))?);
        }
        self.ignored = ignored().into_iter().map(display_path).collect();
        Ok(())
    }
}

/// Returns `package`, or an error with the first finding that would cause it to be withheld.
pub(super) fn require_admissible(package: Package) -> Result<Package> {
    match package.findings.iter().find(|finding| finding.withholds()) {
        Some(finding) => bail!("it would be withheld: {finding}"),
        None => Ok(package),
    }
}

/// Deletes the temporary files that a killed run left in `folder`.
pub(super) fn remove_leftovers(folder: &Path) -> Result<()> {
    match folder.is_dir() {
        true => remove_temp_files(folder)
            .with_context(|| format!("can't clean up {}", display_path(folder))),
        false => Ok(()),
    }
}

/// Starts a new stage of `length` items on a progress bar.
pub(crate) fn start_stage(progress: &ProgressBar, description: &'static str, length: usize) {
    progress.reset();
    progress.set_length(length as u64);
    progress.set_message(description);
}

/// Runs `work`, which mostly waits for the network, on several of `items` at once. The results are
/// in the order of the items.
pub(super) fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    (progress, description): (&ProgressBar, &'static str),
    work: impl Fn(&T) -> R + Sync,
) -> Result<Vec<R>> {
    start_stage(progress, description, items.len());
    let pool = ThreadPoolBuilder::new()
        .num_threads(DOWNLOADS_AT_ONCE)
        .stack_size(crate::STACK_BYTES)
        .build()?;
    let results = (items.par_iter().with_max_len(1).map(&work)).inspect(|_| progress.inc(1));
    Ok(pool.install(|| results.collect()))
}
