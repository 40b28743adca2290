//! From git history to landed versions: which version arrived in which commit, holding what.

mod branch;
mod changes;
mod edits;
mod folder;
mod loose;
mod merge;
mod numbers;
mod objects;
mod partial;
mod remote;
mod repository;
mod revisions;
mod salvage;
pub(crate) mod settings;
mod source;
mod timeline;
mod tree;
mod type_history;
mod vendor;
mod working;

pub(crate) use branch::{Branch, BranchChoice, is_lasting_branch};
pub(crate) use edits::{Edit, Edits};
pub(crate) use folder::Folder;
pub(crate) use merge::merge;
pub(crate) use objects::{Objects, Unreadable};
pub(crate) use partial::{FetchFailed, stay_offline};
pub(crate) use remote::{Mirror, Remote, redact};
pub(crate) use repository::Repository;
pub(crate) use revisions::WorkTree;
pub(crate) use source::{Source, Tip};
pub(crate) use timeline::Timeline;
pub(crate) use tree::{Mode, Node};
pub(crate) use type_history::{Landing, Origin, TypeHistory};
pub(crate) use vendor::{Vendor, Vendored};
pub(crate) use working::{declared_versions, short_spelling};

/// Tells the user where working folders were found, if nothing said where they are.
pub(crate) fn say_assumed(sources: Option<&Vec<String>>) {
    if let Some(sources) = sources {
        let sources = sources.join(", ");
        tracing::info!(
            "there are no settings and no version folders, so `sources: [{sources}]` is assumed; `charthouse init` writes it down"
        );
    }
}

/// Whether the folder at `path` on disk is likely to be a registry's root.
pub(crate) fn looks_like_root(path: &std::path::Path) -> bool {
    let is_a_chart = path.join("Chart.yaml").exists();
    path.join(settings::SETTINGS_FILE).is_file()
        || path.join(TYPES).is_dir()
        || (path.join("charts").is_dir() && !is_a_chart)
}

/// The folder that holds a registry's types.
pub(crate) const TYPES: &str = "types";
