//! Where the registry that `init` sets up is, and whether it is already in use.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::{
    authoring::author::{Workspace, paths::display_path},
    registry::history::{BranchChoice, Repository, settings::SETTINGS_FILE},
};

pub(super) struct Location {
    pub(super) root: PathBuf,
    /// The top of the work tree, or the registry's root outside git.
    pub(super) top: PathBuf,
    pub(super) repository: Option<Repository>,
}

impl Location {
    pub(super) fn of(root: &Path) -> Result<Self> {
        if root.is_file() || root.to_string_lossy().contains("://") {
            bail!("a registry's root has to be a folder; pass one as PATH");
        }
        let root = normalize_path(root)?;
        let repository = Repository::discover(&root)?;
        let depth = Path::new(repository.as_ref().map_or("", Repository::root))
            .iter()
            .count();
        let top = root.ancestors().nth(depth).unwrap_or(&root).to_owned();
        if repository.is_some() && !top.join(".git").exists() {
            bail!("{} is not in a work tree; work in a clone", root.display());
        }
        let folders = || root.ancestors().take(depth + 1);
        let outer = folders().position(|folder| folder.join(SETTINGS_FILE).is_file());
        if let Some((level, outer)) = outer.and_then(|level| Some((level, folders().nth(level)?)))
            && folders()
                .take(level)
                .any(|folder| folder.join("Chart.yaml").is_file())
        {
            bail!(
                "this is inside a chart of the registry at {}; run `charthouse init` there",
                outer.display()
            );
        }
        Ok(Self {
            root,
            top,
            repository,
        })
    }

    pub(super) fn workspace(&self) -> Result<Workspace> {
        match self.root.is_dir() {
            true => Workspace::at(self.root.clone()),
            false => Workspace::without_files(self.root.clone()),
        }
    }

    /// Returns the words that say where to run a command, unless that is the current folder.
    pub(super) fn where_to_run(&self) -> String {
        match std::env::current_dir().is_ok_and(|current| current == self.root) {
            true => String::new(),
            false => format!(" in {}", display_path(&self.root)),
        }
    }

    /// Returns whether the default branch, or the `named` one, has settings, so that the registry
    /// may have been served.
    pub(super) fn has_merged_settings(&self, named: Option<&str>) -> Result<bool> {
        let Some(repository) = &self.repository else {
            return Ok(false);
        };
        let default = repository.branch(&BranchChoice::Default)?;
        let mut revisions = Vec::from_iter(default.is_detached_head().then(|| "HEAD".to_owned()));
        for name in (!default.is_detached_head())
            .then(|| default.name())
            .into_iter()
            .chain(named)
        {
            revisions.extend(
                ["heads", "remotes/origin", "remotes/upstream"]
                    .map(|prefix| format!("refs/{prefix}/{name}")),
            );
        }
        let (objects, path) = (
            repository.objects()?,
            format!("{}/{SETTINGS_FILE}", repository.root()),
        );
        for revision in revisions {
            if let Some(commit) = repository.commit(&revision)?
                && objects.find(objects.commit(commit)?.tree, &path)?.is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Returns `path` as an absolute path without symlinks, `.` or `..`. The path does not have to
/// exist.
fn normalize_path(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in &std::path::absolute(path)? {
        if component == ".." {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}
