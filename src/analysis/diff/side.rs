//! One of the two versions in a comparison.

use charthouse_core::{Dependency, Files, Kind, Metadata, Name};

use crate::package::{self, Format, Surface, model::Model};

/// An admitted version to compare.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub(crate) name: &'a Name,
    pub(crate) kind: Kind,
    pub(crate) metadata: &'a Metadata,
    /// The files in the version's archive.
    pub(crate) files: &'a Files,
    pub(crate) dependencies: &'a [Dependency],
}

impl Side<'_> {
    pub(super) fn format(self) -> &'static dyn Format {
        package::format(self.kind)
    }

    pub(crate) fn models(self) -> Vec<Model> {
        self.format().models(self.name, self.files)
    }
}

/// A version together with the models and the surface that its format extracts from it.
pub(super) struct AnalyzedVersion<'a> {
    pub(super) side: Side<'a>,
    pub(super) models: Vec<Model>,
    pub(super) surface: Surface,
}

impl<'a> AnalyzedVersion<'a> {
    pub(super) fn new(side: Side<'a>) -> Self {
        Self {
            models: side.models(),
            surface: side.format().surface(side.files, side.metadata),
            side,
        }
    }
}
