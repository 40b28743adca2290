//! What a version offers to its users: its parameters, models and contracts.

use charthouse_core::{Files, Metadata, Name};
use charthouse_syntax::{schema::Contract, yaml::Dialect};
use serde_json::value::RawValue;

use crate::package::{Surface, model::Model};

/// Builds the contract of the model with the given id. Each id may be requested only once.
pub(crate) type Contracts<'a> = Box<dyn FnMut(&str) -> Option<Box<dyn Contract>> + 'a>;

/// Describes what users can pass to an admitted version, and what they can depend on.
pub(crate) trait Interface {
    /// Returns a self-contained JSON Schema for the parameters of an admitted version, as JSON
    /// text.
    fn schema(&self, name: &Name, files: &Files) -> serde_json::Result<Box<RawValue>>;

    /// Returns the schema for a user's file of the package's own parameters, if the kind knows more
    /// about them than their contract says.
    fn editor_schema(&self, _title: &str, _files: &Files) -> Option<serde_json::Value> {
        None
    }

    /// Returns the models of an admitted version, starting with the package's own parameters.
    fn models(&self, name: &Name, files: &Files) -> Vec<Model>;

    /// Returns the model `id`, unless its contract accepts no unknown keys. A format may read it
    /// without its other models.
    fn open_model(&self, name: &Name, files: &Files, id: &str) -> Option<Model> {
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

    /// Returns the YAML dialect in which this kind's tool reads a user's values.
    fn dialect(&self) -> Dialect {
        Dialect::Python
    }

    /// Returns whether every version has a model of its own parameters. Otherwise a version only
    /// has the models that it defines.
    fn has_parameters(&self) -> bool {
        true
    }

    /// Returns whether the version may define models other than its parameters, judging only by the
    /// paths of its files.
    fn may_define_models(&self, _files: &Files) -> bool {
        false
    }
}
