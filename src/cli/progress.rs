//! Shows a progress bar on standard error, if that is a terminal.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

/// Runs `work` with a bar that appears once it is advanced, and clears the bar afterwards.
pub(super) fn show<T>(work: impl FnOnce(&ProgressBar) -> Result<T>) -> Result<T> {
    let style =
        ProgressStyle::with_template("{bar:30} {human_pos} of {human_len} {msg}, {elapsed}")?;
    let progress = ProgressBar::new(0)
        .with_style(style)
        .with_message("versions validated");
    let result = work(&progress);
    progress.finish_and_clear();
    result
}
