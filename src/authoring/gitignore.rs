//! Detects chart archives that git would leave out of a commit. Chart repositories often ignore
//! `*.tgz`, and `git add` then skips an archive silently.

use std::path::Path;

use crate::registry::history::discover_git;

/// Returns whether `git add` would skip the file at `path`, because it is ignored and untracked.
/// The path must be absolute and have no symlinks, but the file does not have to exist.
pub(super) fn is_skipped(path: &Path) -> bool {
    !skipped(path, [path].into_iter()).is_empty()
}

/// Returns those of `paths` that `git add` would skip. They are all at or below `top`.
pub(super) fn skipped<'a>(top: &Path, paths: impl Iterator<Item = &'a Path>) -> Vec<&'a Path> {
    let ask_git = || {
        let folder = top.ancestors().find(|ancestor| ancestor.is_dir())?;
        let git = discover_git(folder).ok()?;
        let (work_tree, index) = (git.workdir()?, git.index().ok()?);
        let is_skipped = |path: &&Path| {
            path.strip_prefix(work_tree).is_ok_and(|relative| {
                git.is_path_ignored(relative) == Ok(true) && index.get_path(relative, 0).is_none()
            })
        };
        Some(paths.filter(is_skipped).collect())
    };
    ask_git().unwrap_or_default()
}

/// Explains how to commit the ignored archives below the registry's top-level `folder`. The folder
/// needs its own line, because git never looks inside an ignored folder.
pub(crate) fn unignore_help(folder: &str) -> String {
    format!(
        "end .gitignore with the lines `!{folder}/` and `!**/{folder}/**/*.tgz`, or use `git add --force`"
    )
}
