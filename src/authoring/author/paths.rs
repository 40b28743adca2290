//! Formats file paths for messages and reports.

use std::{env, path::Path};

/// Formats `path` for a message. A path below the current folder is shown relative to it.
pub(super) fn display_path(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}
