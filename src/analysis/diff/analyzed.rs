//! One of the two versions in a comparison.

use crate::package::{ResolvedPackage, Surface, model::Model};

/// A version together with the models and the surface that its format extracts from it.
pub(super) struct AnalyzedVersion<'a> {
    pub(super) package: &'a ResolvedPackage,
    pub(super) models: Vec<Model>,
    pub(super) surface: Surface,
}

impl<'a> AnalyzedVersion<'a> {
    pub(super) fn new(package: &'a ResolvedPackage) -> Self {
        Self::with_models(package, package.models())
    }

    /// Leaves out CRDs and KCL schemas, which can take seconds to read.
    pub(super) fn without_named_models(package: &'a ResolvedPackage) -> Self {
        Self::with_models(package, Vec::from_iter(package.parameters()))
    }

    fn with_models(package: &'a ResolvedPackage, models: Vec<Model>) -> Self {
        Self {
            models,
            surface: package.surface(),
            package,
        }
    }
}
