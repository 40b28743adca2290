//! The version to render, and the way to obtain its dependencies.

use charthouse_core::{Dependency, Files, Kind, Name};

/// A version together with the files in its archive.
#[derive(Clone)]
pub(crate) struct Renderable {
    pub(crate) name: Name,
    /// How messages refer to the version.
    pub(crate) label: String,
    pub(crate) kind: Kind,
    pub(crate) files: Files,
}

/// Returns the version that a dependency of a DM template or a KCL module resolves to, or a message
/// that explains why there is none.
pub(crate) type RenderableResolver<'a> = &'a dyn Fn(&Dependency) -> Result<Renderable, String>;
