//! From git history to landed versions: which version arrived in which commit, holding what.

mod changes;
mod folder;
mod loose;
mod objects;
mod repository;
pub(crate) mod settings;
mod source;
mod timeline;
mod tree;
mod type_history;

pub(crate) use folder::Folder;
pub(crate) use objects::Objects;
pub(crate) use repository::Repository;
pub(crate) use source::{Source, Tip};
pub(crate) use timeline::Timeline;
pub(crate) use type_history::{Landing, Origin, TypeHistory};

/// The folder that holds a registry's types.
pub(crate) const TYPES: &str = "types";
