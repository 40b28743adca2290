//! From git history to landed versions: which version arrived in which commit, holding what.

mod changes;
mod edits;
mod folder;
mod loose;
mod merge;
mod objects;
mod repository;
mod revisions;
pub(crate) mod settings;
mod source;
mod timeline;
mod tree;
mod type_history;
mod vendor;
mod working;

pub(crate) use edits::Edit;
pub(crate) use folder::Folder;
pub(crate) use merge::merge;
pub(crate) use objects::{Objects, Unreadable};
pub(crate) use repository::Repository;
pub(crate) use revisions::WorkTree;
pub(crate) use source::{Source, Tip};
pub(crate) use timeline::Timeline;
pub(crate) use tree::{Mode, Node};
pub(crate) use type_history::{Landing, Origin, TypeHistory};
pub(crate) use vendor::{Vendor, Vendored};

/// The folder that holds a registry's types.
pub(crate) const TYPES: &str = "types";
