//! The [`Format`] trait, which each kind of package implements, and the types in its methods.

use charthouse_core::{Dependency, Files, Finding, Folder, Kind, Metadata, Name, Rule, VersionId};
use charthouse_syntax::{SyntaxError, schema::Contract, yaml::Dialect};
use serde_json::{Value, value::RawValue};

use super::{FindingCache, LocatedImage, Package, Surface};
use crate::package::model::Model;

/// An admitted version, as input to the quality rules.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) name: &'a Name,
    /// The files in the version's archive.
    pub(crate) files: &'a Files,
    pub(crate) metadata: &'a Metadata,
    /// Whether `type.yaml` lists any owners.
    pub(crate) has_owners: bool,
}

impl Subject<'_> {
    /// Returns a finding if the version has no description. `path` is the file that should have it.
    pub(super) fn check_description(self, path: &str, help: &str) -> Option<Finding> {
        let message = "there is no description to show in lists and search results";
        (self.metadata.description.trim().is_empty())
            .then(|| Finding::new(Rule::MetadataIncomplete, path, message, help))
    }
}

/// Resolves a dependency to a version in this registry and its files.
pub(crate) type DependencyResolver<'a> = &'a dyn Fn(&Dependency) -> Option<(VersionId, Files)>;

/// Builds the contract of the model with the given id. Each id may be requested only once.
pub(crate) type Contracts<'a> = Box<dyn FnMut(&str) -> Option<Box<dyn Contract>> + 'a>;

/// The path of an example, and the values that it sets.
pub(crate) type Example = (String, Result<Value, SyntaxError>);

/// The operations that each kind of package implements.
pub(crate) trait Format: Sync {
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
        _memo: &FindingCache,
    ) -> Option<Package> {
        None
    }

    /// Returns a self-contained JSON Schema for the parameters of an admitted version, as JSON
    /// text.
    fn schema(&self, name: &Name, files: &Files) -> serde_json::Result<Box<RawValue>>;

    /// Returns the models of an admitted version, starting with the package's own parameters.
    fn models(&self, name: &Name, files: &Files) -> Vec<Model>;

    /// Returns the model `id`, for detecting misspelled keys that its contract accepts. Returns
    /// `None` if there is no such model, or if its contract accepts no unknown keys.
    fn model_for_typos(&self, name: &Name, files: &Files, id: &str) -> Option<Model> {
        self.models(name, files)
            .into_iter()
            .find(|model| model.id == id)
    }

    /// Returns the contract of the model with the id `model`, or by default of the package itself.
    fn contract(
        &self,
        name: &Name,
        files: &Files,
        model: Option<&str>,
    ) -> Option<Box<dyn Contract>>;

    /// Describes the exceeded limit, if a limit leaves the version without a contract.
    fn exceeded_contract_limit(&self, _files: &Files) -> Option<String> {
        None
    }

    /// Returns a factory for the contracts of the models `ids`. This lets a kind with many models
    /// read its files only once.
    fn contracts<'a>(&'a self, name: &'a Name, files: &'a Files, _ids: &[&str]) -> Contracts<'a> {
        Box::new(|id| self.contract(name, files, Some(id)))
    }

    /// Applies the quality rules to the version's own files, without running any of its code.
    fn review(&self, subject: Subject<'_>) -> Vec<Finding>;

    /// Validates the values that the version passes to its dependencies against their schemas.
    ///
    /// `folder` includes the files that the archive omits. This may expand templates, so the server
    /// must not call it.
    fn check_dependency_values(
        &self,
        _subject: Subject<'_>,
        _folder: &Files,
        _resolve: DependencyResolver<'_>,
    ) -> Vec<Finding> {
        Vec::new()
    }

    /// Returns what users can depend on in an admitted version, apart from its models.
    fn surface(&self, _files: &Files, _metadata: &Metadata) -> Surface {
        Surface::default()
    }

    /// Returns whether the manifest declares the version to be a library.
    fn is_library(&self, _metadata: &Metadata) -> bool {
        false
    }

    /// Returns whether a version that has no contract of its own counts as a library.
    fn is_library_without_contract(&self) -> bool {
        false
    }

    /// Returns the version's own message asking for a value, if the rendering `error` only reports
    /// that a required value is missing.
    fn required_value_message<'a>(&self, _error: &'a str, _files: &Files) -> Option<&'a str> {
        None
    }

    /// Returns the examples in a version's own `folder`.
    fn examples(&self, _name: &Name, _folder: &Files) -> Vec<Example> {
        Vec::new()
    }

    /// Returns the YAML dialect in which this kind's tool reads a user's values.
    fn dialect(&self) -> Dialect {
        Dialect::Python
    }

    /// Returns the container images that the default values name.
    fn images(&self, _subject: Subject<'_>) -> Vec<LocatedImage> {
        Vec::new()
    }
}
