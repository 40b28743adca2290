//! Decides where a version goes in a registry with working folders, and edits those folders in
//! place.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use charthouse_core::{Name, VersionId};
use charthouse_syntax::tgz::{self, Layout};

use super::{
    Workspace,
    changes::Changes,
    file_tree::{FileEntry, FileTree},
    manifest::Manifest,
};
use crate::registry::history::{CommittedVersion, TreeNode};

/// A package's folder in the work tree, with the version that it currently has.
pub(super) struct WorkingFolder {
    pub(super) id: VersionId,
    /// The path relative to the registry's root.
    pub(super) folder: String,
    pub(super) node: TreeNode,
}

impl Workspace {
    /// Returns the working folders of `name`, highest version first.
    pub(super) fn working_folders(&self, name: &Name) -> Vec<WorkingFolder> {
        let all = self.history(name).into_iter();
        let mut folders: Vec<WorkingFolder> = (all.flat_map(|history| history.working_folders()))
            .map(|(folder, version, node)| WorkingFolder {
                id: VersionId::new(name, version),
                folder: folder.clone(),
                node,
            })
            .collect();
        folders.sort_by(|a, b| b.id.cmp(&a.id));
        folders
    }

    pub(super) fn is_committed(&self, id: &VersionId) -> bool {
        self.committed.version(id).is_some()
    }

    /// Returns a version's files as they were committed. An imported archive is unpacked, and a
    /// symlink out of the folder is replaced by what its target had then.
    pub(super) fn committed_content(&self, committed: &CommittedVersion) -> Result<FileTree> {
        match self.registry().validator().read_package(committed).imported {
            Some(imported) => match tgz::unpack(imported.archive.bytes(), Layout::TopFolder) {
                Ok(files) => Ok(files.into()),
                Err(error) => bail!("{}: {error}; start from another version", imported.file),
            },
            None => {
                let mut content = FileTree::from_git(&self.objects, committed.node)?;
                content.copy_link_targets(|| Ok(self.registry().folder(committed).files))?;
                Ok(content)
            }
        }
    }

    /// Plans to write `content` back to `working` as the version `id`. `content` must have been
    /// read from that folder on disk and then edited.
    pub(super) fn edit_in_place(
        &self,
        working: &WorkingFolder,
        id: &VersionId,
        content: &FileTree,
        changes: &mut Changes,
    ) -> Result<()> {
        for (path, entry) in &content.0 {
            if let FileEntry::File { bytes, .. } = entry {
                let path = self.root.join(&working.folder).join(path);
                changes.edit_file(path, |_| Ok(str::from_utf8(bytes)?.to_owned()))?;
            }
        }
        changes.expect_version(id, Vec::new());
        Ok(())
    }

    /// Plans to replace all the tracked files in `working` with `content`, as the version `id`. If
    /// that would lose uncommitted changes, plans a version folder instead and returns a note that
    /// says why.
    pub(super) fn replace_working_folder(
        &self,
        working: &WorkingFolder,
        id: &VersionId,
        content: FileTree,
        changes: &mut Changes,
    ) -> Result<Option<String>> {
        let folder = &working.folder;
        if folder.is_empty() {
            bail!(
                "the package is the registry's root, so its files can't be replaced automatically; change them with git, then run `charthouse new {}`",
                id.name
            );
        }
        if self.committed.node(&self.objects, folder) != Some(working.node) {
            let reason = format!("{folder} has changes that are not committed");
            self.plan_version_folder(id, content, changes)
                .context(reason.clone())?;
            return Ok(Some(format!("{reason}, so {id} is a version folder.")));
        }
        self.require_free(id)?;
        changes.expect_version(id, content.0.keys().cloned().collect());
        let tracked = FileTree::from_git(&self.objects, working.node)?;
        changes.replace_folder(&self.root.join(folder), tracked, content)?;
        Ok(None)
    }

    /// Plans to write `content` as the version `id`. It goes into a new working folder if the
    /// registry uses working folders and the type has none, and otherwise into a version folder.
    pub(super) fn plan_version(
        &self,
        id: &VersionId,
        content: FileTree,
        changes: &mut Changes,
    ) -> Result<()> {
        let kind_allows_it = Manifest::find(&content, &id.name)
            .is_none_or(|manifest| manifest.format.working_manifest().is_some());
        let is_highest = (self.history(&id.name))
            .is_none_or(|history| history.versions.keys().all(|other| *other < id.version));
        let may_use_working_folder =
            kind_allows_it && is_highest && self.working_folders(&id.name).is_empty();
        let Some(parent) = self
            .working_folder_parent()
            .filter(|_| may_use_working_folder)
        else {
            return self.plan_version_folder(id, content, changes);
        };
        self.require_free(id)?;
        changes.create_version(parent.join(id.name.as_str()), id, content);
        Ok(())
    }

    /// Returns the parent folder for new working folders, or `None` if the registry uses
    /// hand-written version folders.
    fn working_folder_parent(&self) -> Option<PathBuf> {
        let timeline = &self.timeline;
        let sources = (timeline.detected_sources(&self.objects)).map_or_else(
            || timeline.settings.sources.clone(),
            |sources| sources.patterns,
        );
        let parents = (sources.iter())
            .filter_map(|source| source.trim_end_matches('/').strip_suffix('*'))
            .filter(|prefix| {
                (prefix.is_empty() || prefix.ends_with('/')) && !prefix.contains(['*', '?', '['])
            });
        let parent = parents.min_by_key(|prefix| *prefix != "charts/")?;
        (timeline.versions())
            .all(|committed| committed.origin.is_working || committed.is_imported(&self.objects))
            .then(|| self.root.join(parent.trim_start_matches('/')))
    }
}
