//! Detects chart archives that git would leave out of a commit. Chart repositories often ignore
//! `*.tgz`, and `git add` then skips an archive silently.

use std::path::Path;

use crate::registry::history::discover_git;

/// Returns whether `git add` would skip the file at `path`, because it is ignored and untracked.
/// The path must be absolute and have no symlinks, but the file does not have to exist.
pub(super) fn is_skipped(path: &Path) -> bool {
    let ask_git = || {
        let folder = path.ancestors().find(|ancestor| ancestor.is_dir())?;
        let git = discover_git(folder).ok()?;
        let relative = path.strip_prefix(git.workdir()?).ok()?;
        Some(
            git.is_path_ignored(relative).ok()?
                && git.index().ok()?.get_path(relative, 0).is_none(),
        )
    };
    ask_git().unwrap_or(false)
}

/// Explains how to commit the ignored archives below the registry's top-level `folder`. The folder
/// needs its own line, because git never looks inside an ignored folder.
pub(crate) fn unignore_help(folder: &str) -> String {
    format!(
        "end .gitignore with the lines `!{folder}/` and `!**/{folder}/**/*.tgz`, or use `git add --force`"
    )
}
