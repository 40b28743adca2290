//! Presents a work tree as a commit on top of the branch that is checked out.

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use charthouse_core::{ObjectId, limits};
use parking_lot::Mutex;

use super::{
    CommittedVersion, Objects, Origin, Repository, SourceHead, Timeline, TreeNode, TypeHistory,
    WorkTree, objects::InMemoryObject, uncommitted,
};

/// A registry's history, followed by the files that are on disk now.
pub(crate) struct Preview {
    repository: Repository,
    pub(super) folder: PathBuf,
    staged: Mutex<Option<Staged>>,
}

/// The work tree, as `git add --all` would stage it.
struct Staged {
    parent: ObjectId,
    /// An id that changes whenever a file does. It is much cheaper to compute than the tree.
    fingerprint: ObjectId,
    tree: ObjectId,
    seconds: i64,
    /// The objects that the repository doesn't have.
    new_objects: Vec<(ObjectId, InMemoryObject)>,
}

impl Preview {
    /// Returns `None` if `folder` is not in a repository, or has not been committed.
    pub(super) fn open(folder: PathBuf) -> Result<Option<Self>> {
        let Some(repository) = Repository::discover(&folder)? else {
            return Ok(None);
        };
        let Some(head) = repository.checked_out_commit()? else {
            return Ok(None);
        };
        let objects = repository.objects()?;
        if (objects.find(objects.commit(head)?.tree, repository.root())?).is_none() {
            return Ok(None);
        }
        let preview = Self {
            repository,
            folder,
            staged: Mutex::default(),
        };
        preview.head()?;
        Ok(Some(preview))
    }

    pub(super) fn head(&self) -> Result<SourceHead> {
        let parent = (self.repository.checked_out_commit()?).context(
            "the branch that is checked out has no commits; make one, or restart the preview",
        )?;
        let (files, modified) = uncommitted::scan_disk(&Objects::new(Vec::new()), &self.folder)?;
        let mut cached = self.staged.lock();
        let staged = match cached.take() {
            Some(staged) if (staged.parent, staged.fingerprint) == (parent, files.id) => staged,
            earlier => {
                let work_tree = (self.repository.work_tree()?).context("the repository is bare")?;
                // A change to a file that git ignores must not give a new commit.
                let same = earlier.filter(|earlier| earlier.tree == work_tree.tree);
                Staged {
                    parent,
                    fingerprint: files.id,
                    tree: work_tree.tree,
                    seconds: same.map_or(modified, |earlier| earlier.seconds),
                    new_objects: self.new_objects(&work_tree)?,
                }
            }
        };
        let (staged, objects) = (cached.insert(staged), self.repository.objects()?);
        for (id, object) in &staged.new_objects {
            objects.insert_in_memory(*id, object.clone());
        }
        Ok(SourceHead {
            commit: Some(objects.put_commit(staged.tree, Some(parent), staged.seconds)?),
            objects,
            branch: None,
            root: self.repository.root().to_owned(),
        })
    }

    /// Reads the objects that staging wrote, since a snapshot needs them for longer than their
    /// temporary folder exists.
    fn new_objects(&self, work_tree: &WorkTree) -> Result<Vec<(ObjectId, InMemoryObject)>> {
        let objects = self.repository.objects_with(Some(work_tree))?;
        let mut found = Vec::new();
        for folder in fs::read_dir(work_tree.objects.path())? {
            let folder = folder?;
            if !folder.file_type()?.is_dir() {
                continue;
            }
            for file in fs::read_dir(folder.path())? {
                let name = format!(
                    "{}{}",
                    folder.file_name().display(),
                    file?.file_name().display()
                );
                if let Ok(id) = name.parse() {
                    found.push((id, objects.detach(id, limits::FILE_BYTES)?));
                }
            }
        }
        Ok(found)
    }
}

impl Repository {
    fn checked_out_commit(&self) -> Result<Option<ObjectId>> {
        match self.open()?.head() {
            Err(error) if error.code() == git2::ErrorCode::UnbornBranch => Ok(None),
            _ => self.commit("HEAD"),
        }
    }
}

impl Timeline {
    /// Gives each version the contents that its folder has at the head commit, if they have changed
    /// since it was committed. Only a preview may do this, because it publishes nothing.
    /// `checked_out` is the timeline without the work tree.
    pub(crate) fn show_edits(&mut self, checked_out: &Self) {
        let Some(head) = self.head_commit().map(|commit| commit.id) else {
            return;
        };
        let edited_at = Some(self.commit_count() - 1);
        for (name, history) in &mut self.types {
            let before = checked_out.types.get(name).map(Arc::as_ref);
            let edited: Vec<_> = (history.versions.values())
                .filter_map(|committed| {
                    let (folder, node, is_working) = edited_folder(history, before, committed)?;
                    let mut edited = CommittedVersion::clone(committed);
                    edited.origin = Origin {
                        folder: folder.to_owned(),
                        tree: node.id,
                        commit: head,
                        is_working,
                        ..edited.origin
                    };
                    Some(CommittedVersion {
                        node,
                        edited_at,
                        ..edited
                    })
                })
                .collect();
            for edited in edited {
                let version = edited.id.version.clone();
                Arc::make_mut(history)
                    .versions
                    .insert(version, edited.into());
            }
        }
    }
}

/// Returns the folder that has other contents for `committed`, and whether it is a working folder.
fn edited_folder<'a>(
    history: &'a TypeHistory,
    checked_out: Option<&TypeHistory>,
    committed: &'a CommittedVersion,
) -> Option<(&'a str, TreeNode, bool)> {
    let CommittedVersion { id, origin, .. } = committed;
    let own = history.current_contents(committed);
    if let Some(node) = own.filter(|node| *node != committed.node) {
        return Some((&origin.folder, node, origin.is_working));
    }
    // The folder may have moved. Or the version is an imported archive, which always differs from
    // its working folder, so that only an uncommitted edit counts.
    let is_uncommitted = |folder| {
        checked_out.is_some_and(|history| history.working_folders().all(|other| other != folder))
    };
    let has_moved = origin.is_working && own.is_none();
    (history.working_folders())
        .filter(|(_, version, node)| **version == id.version && *node != committed.node)
        .find(|folder| has_moved || is_uncommitted(*folder))
        .map(|(path, _, node)| (path.as_str(), node, true))
}
