//! Reads a package from disk with the files that `helm package` would take.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use charthouse_core::limits;

use crate::{
    authoring::{
        author::{
            add::{self, IncomingPackage, read_helmignore, remove_unusable_files},
            edit::Editor,
            file_tree::{FileEntry, FileTree},
            lock::YAML,
            paths::display_path,
        },
        cases,
    },
    package,
};

const CHART: &str = "Chart.yaml";

/// Reads the chart in `folder`, with each symlink replaced by its target. Also returns the paths of
/// the examples and test cases that were taken although `.helmignore` excludes their folder.
///
/// Everything else that `.helmignore` excludes is left out, because an application's repository may
/// keep secrets and other files there that its authors don't expect to leave it.
pub(super) fn read_folder(folder: &Path, boundary: &Boundary) -> Result<(FileTree, Vec<String>)> {
    let mut content = add::read(folder)?;
    let links = LinkFollower {
        top: folder,
        boundary,
    };
    // These two decide which of the other links matter.
    links.follow(&mut content, |path| [CHART, ".helmignore"].contains(&path))?;
    let ignore = read_helmignore(&content)?;
    let is_ignored = |path: &str| {
        path != ".helmignore" && ignore.as_ref().is_some_and(|ignore| ignore.drops(path))
    };
    links.follow(&mut content, |path| !is_ignored(path))?;
    let mut taken = Vec::new();
    for path in (content.0.keys()).filter(|path| is_ignored(path) && add::is_for_checks(path)) {
        // A symlink may lead to a file that is ignored by name.
        if !ignore.as_ref().is_some_and(|ignore| ignore.names(path))
            && !folder.join(path).is_symlink()
            && (content.read(path)?).is_some_and(|bytes| is_example_or_cases(path, &bytes))
        {
            taken.push(path.clone());
        }
    }
    (content.0).retain(|path, _| !is_ignored(path) || taken.contains(path));
    remove_unusable_files(&mut content)?;
    taken.retain(|path| content.0.contains_key(path));
    Ok((content, taken))
}

fn is_example_or_cases(path: &str, bytes: &[u8]) -> bool {
    match package::is_example(path) {
        true => Editor::new(bytes, YAML).is_ok(),
        false => cases::has_cases(path, bytes),
    }
}

pub(super) fn set_app_version(package: &mut IncomingPackage, app_version: &str) -> Result<()> {
    let bytes = (package.content.read(CHART)?)
        .context("only a chart has an appVersion; drop --app-version")?;
    let manifest = Editor::new(&bytes, YAML).context(CHART)?;
    if package.signed.is_some() {
        ensure!(
            manifest.get("/appVersion") == Some(app_version),
            "changing its appVersion would invalidate its signature; drop --app-version, or move the .prov away"
        );
        return Ok(());
    }
    let edited = match manifest.value("appVersion").is_number() {
        true => manifest.set("/appVersion", app_version),
        false => manifest.put("appVersion", &app_version.into(), ""),
    };
    package.content.set(CHART, edited.context(CHART)?);
    Ok(())
}

/// The folder that every symlink's target and every `file://` dependency must be in. Without such a
/// limit, a pull request could publish any file of the machine that runs its job, such as a
/// credential.
pub(super) struct Boundary(PathBuf);

impl Boundary {
    /// Returns the boundary for the package at `top`, which also applies to its dependencies.
    pub(super) fn around(top: &Path) -> Result<Self> {
        ensure!(
            top.exists(),
            "there is no such folder or file; check the path"
        );
        let (real, here) = (top.canonicalize()?, env::current_dir()?.canonicalize()?);
        let repository = real.ancestors().find(|folder| folder.join(".git").exists());
        let boundary = repository.or(Some(&*here).filter(|here| real.starts_with(here)));
        Ok(Self(boundary.unwrap_or(&real).to_owned()))
    }

    /// `real` must be a canonical path.
    pub(super) fn contains(&self, real: &Path) -> bool {
        (real.strip_prefix(&self.0)).is_ok_and(|inside| inside.iter().all(|name| name != ".git"))
    }
}

/// Replaces the symlinks in a package's folder with what they point to.
struct LinkFollower<'a> {
    top: &'a Path,
    boundary: &'a Boundary,
}

impl LinkFollower<'_> {
    /// Replaces the links for whose path `is_wanted` returns true, including the links that turn up
    /// in linked folders.
    fn follow(&self, content: &mut FileTree, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let links_in = |tree: &FileTree| -> Vec<String> {
            let links = (tree.0.iter()).filter(|(_, entry)| matches!(entry, FileEntry::Link(_)));
            links.map(|(path, _)| path.clone()).collect()
        };
        let (mut pending, mut count) = (links_in(content), 0);
        while let Some(path) = pending.pop() {
            if !is_wanted(&path) {
                continue;
            }
            count += 1;
            let target = self.target(&path)?;
            let metadata = fs::metadata(&target)?;
            content.0.remove(&path);
            if metadata.is_file() {
                content
                    .0
                    .insert(path, FileEntry::on_disk(target, &metadata)?);
                continue;
            }
            let link = self.top.join(&path);
            let mut above = link.ancestors().skip(1).flat_map(Path::canonicalize);
            ensure!(
                metadata.is_dir() && !above.any(|folder| folder.starts_with(&target)),
                "{path} is a symlink to a folder above it, or to a special file; delete it, or list it in .helmignore"
            );
            ensure!(
                count <= limits::VERSION_FILES,
                "it has more than {} symlinks; list some in .helmignore",
                limits::VERSION_FILES
            );
            let inner = FileTree::from_disk(&target)?;
            let prefixed = |name: String| format!("{path}/{name}");
            pending.extend(links_in(&inner).into_iter().map(prefixed));
            (content.0).extend((inner.0.into_iter()).map(|(name, entry)| (prefixed(name), entry)));
        }
        Ok(())
    }

    fn target(&self, path: &str) -> Result<PathBuf> {
        let target = self.top.join(path).canonicalize().map_err(|error| {
            anyhow!("the symlink {path} is broken ({error}); repair it, or list it in .helmignore")
        })?;
        ensure!(
            self.boundary.contains(&target),
            "the symlink {path} points to {}, which is not among the repository's files; delete the link, or list it in .helmignore",
            display_path(&target)
        );
        Ok(target)
    }
}
