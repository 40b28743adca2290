//! The quality rules of a kind, which `check` applies and admission does not.

use charthouse_core::{Dependency, Files, Finding, Name, Rule, VersionId};
use charthouse_syntax::SyntaxError;
use serde_json::Value;

use crate::package::{LocatedImage, ResolvedPackage};

/// Returns a finding if the version has no description. `path` is the file that should have it.
pub(in crate::package) fn check_description(
    package: &ResolvedPackage,
    path: &str,
    help: &str,
) -> Option<Finding> {
    let message = "there is no description to show in lists and search results";
    (package.metadata.description.trim().is_empty())
        .then(|| Finding::new(Rule::MetadataIncomplete, path, message, help))
}

/// Resolves a dependency to a version in this registry and its files.
pub(crate) type DependencyResolver<'a> = &'a dyn Fn(&Dependency) -> Option<(VersionId, Files)>;

/// The path of an example, and the values that it sets.
pub(crate) type Example = (String, Result<Value, SyntaxError>);

/// Finds what an admitted version could do better.
pub(crate) trait Reviewer {
    /// Applies the quality rules to the version's own files, without running any of its code.
    /// `has_owners` tells whether `type.yaml` lists any owners.
    fn review(&self, package: &ResolvedPackage, has_owners: bool) -> Vec<Finding>;

    /// Validates the values that the version passes to its dependencies against their schemas.
    ///
    /// `folder` includes the files that the archive omits. This may expand templates, so the server
    /// must not call it.
    fn check_dependency_values(
        &self,
        _package: &ResolvedPackage,
        _folder: &Files,
        _resolve: DependencyResolver<'_>,
    ) -> Vec<Finding> {
        Vec::new()
    }

    /// Returns the examples in a version's own `folder`.
    fn examples(&self, _name: &Name, _folder: &Files) -> Vec<Example> {
        Vec::new()
    }

    /// Returns the container images that the default values name.
    fn images(&self, _package: &ResolvedPackage) -> Vec<LocatedImage> {
        Vec::new()
    }
}
