//! How a kind's files are recognized and read.

use charthouse_core::{Folder, Kind, Name, VersionId};
use charthouse_syntax::{Language, SyntaxError};

use crate::package::{FindingCache, Identity, Package};

/// Recognizes and reads a version's folder. These methods decide what is published.
pub(crate) trait Reader {
    fn kind(&self) -> Kind;

    /// Returns the names of the files that identify this kind. Any one of them is enough.
    fn marker_files(&self, name: &Name) -> Vec<String>;

    /// Returns whether a file with this name can affect a version's dependencies.
    fn may_declare_dependencies(&self, file: &str) -> bool;

    fn read(&self, id: &VersionId, folder: Folder, cache: &FindingCache) -> Package;

    /// Reads a folder that has no marker file, if it contains an archive that was packaged
    /// elsewhere.
    fn read_imported(
        &self,
        _id: &VersionId,
        _folder: &Folder,
        _cache: &FindingCache,
    ) -> Option<Package> {
        None
    }

    /// Returns the path and the language of the manifest, given the `marker` file that was found.
    fn manifest(&self, marker: String) -> (String, Language);

    /// Reads the name and the version from the bytes of a manifest, and validates nothing else.
    fn identify(&self, manifest: &[u8]) -> Result<Identity, SyntaxError>;

    /// Guesses a package's name from its `paths`, for a kind that names a package after its files.
    fn name_from_paths(&self, _paths: &[&str]) -> Option<Name> {
        None
    }

    /// Returns the manifest that makes a folder a working folder. Returns `None` if the kind can
    /// only be published from version folders, because no one file has both its name and version.
    fn working_manifest(&self) -> Option<&'static str> {
        None
    }

    /// Returns whether this kind's repositories keep several release lines of one package side by
    /// side, as in `k8s/1.31`.
    fn has_release_line_folders(&self) -> bool {
        false
    }
}
