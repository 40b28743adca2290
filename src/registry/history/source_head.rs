//! Defines the state of a source at one moment.

use charthouse_core::ObjectId;

use super::{Branch, Objects};

/// A source's head commit, with the objects needed to read it.
pub(crate) struct SourceHead {
    pub(crate) objects: Objects,
    /// `None` if the branch has no commits.
    pub(crate) commit: Option<ObjectId>,
    /// `None` for files that have no history.
    pub(crate) branch: Option<Branch>,
    /// The path of the registry's root in the repository.
    pub(crate) root: String,
}
