//! Reads a version's files: from its archive, or from git if the version is waiting.
//!
//! A registry may have tens of thousands of waiting versions, which few people read and which end
//! with the next `vendor`. Storing them would cost as much as publishing them, and would leave
//! copies to erase.

use charthouse_core::{Digest, Files, Finding, Kind, VersionId};

use crate::{
    package::{self, FindingCache},
    registry::{
        history::{Objects, Origin, Place, TreeNode, read_folder},
        store::{DamagedArchiveError, FileCache, StoredArchive, file_cache},
    },
};

/// Where the files of a version are.
#[derive(Clone, Copy)]
pub(crate) enum FileSource<'a> {
    Archive(&'a StoredArchive),
    /// The version is waiting, so it has only its own files, without the charts that it depends on.
    Git {
        id: &'a VersionId,
        kind: Kind,
        origin: &'a Origin,
    },
}

/// Why the files of a version can't be read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FilesError {
    #[error(transparent)]
    Damaged(#[from] DamagedArchiveError),
    #[error("the files of {0} are only in git, which the server has not reached since it started")]
    SourceNotReached(VersionId),
    #[error("the files of {0} are only in git, and can't be read there: {1}")]
    Unreadable(VersionId, Box<Finding>),
}

impl FileSource<'_> {
    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Archive(archive) => archive.kind,
            Self::Git { kind, .. } => kind,
        }
    }

    /// Returns a key for caches. Sources with the same key have the same files.
    pub(crate) fn key(self) -> Digest {
        match self {
            Self::Archive(archive) => archive.sha256,
            Self::Git { id, origin, .. } => {
                Digest::of(format!("{id} {} {}", origin.commit, origin.tree))
            }
        }
    }
}

/// Reads waiting versions from the objects that a snapshot was indexed from.
pub(super) struct GitFiles {
    /// These are reopened for each read, so that no pack file stays open after git has deleted it.
    objects: Objects,
    /// The path of the registry's root in the repository.
    root: String,
    pub(super) cache: FileCache,
}

impl GitFiles {
    pub(super) fn new(objects: &Objects, root: &str) -> Self {
        Self {
            objects: objects.reopened(),
            root: root.to_owned(),
            cache: file_cache(),
        }
    }

    /// Returns the `wanted` files in the version's folder, even those in `.helmignore`.
    pub(super) fn read_some(
        &self,
        id: &VersionId,
        origin: &Origin,
        wanted: fn(&str) -> bool,
    ) -> Result<Files, FilesError> {
        let objects = self.objects.reopened();
        (objects.tree(origin.tree))
            .map_err(|error| FilesError::Unreadable(id.clone(), error.finding("")))?;
        let read = read_folder(&objects, TreeNode::tree(origin.tree), None, wanted);
        Ok(read.folder.files)
    }

    /// Returns the files that the archive will have, so those in `.helmignore` are left out.
    pub(super) fn read(&self, id: &VersionId, origin: &Origin) -> Result<Files, FilesError> {
        let objects = self.objects.reopened();
        let root = (objects.commit(origin.commit))
            .and_then(|commit| objects.find(commit.tree, &self.root));
        let root = root.map_err(|error| FilesError::Unreadable(id.clone(), error.finding("")))?;
        let place = root.and_then(|root| Place::new(root, &origin.folder));
        let folder = read_folder(
            &objects,
            TreeNode::tree(origin.tree),
            place.as_ref(),
            |_| true,
        )
        .folder;
        let package = package::read(id, folder, &FindingCache::default());
        match package.findings.into_iter().find(Finding::withholds) {
            Some(finding) => Err(FilesError::Unreadable(id.clone(), finding.into())),
            None => Ok(package.files),
        }
    }
}
