//! Reads git history, and works out which commit added each version and with which files.

mod authorship;
mod branch;
mod changes;
mod databases;
mod disk_folder;
mod edits;
#[cfg(test)]
pub(crate) mod fixture;
mod folder;
mod layout;
mod links;
mod merge;
mod objects;
mod owners;
mod ownership;
mod partial;
mod preview;
mod remote;
mod replacement;
mod repository;
mod revisions;
mod salvage;
mod search;
pub(crate) mod settings;
mod source;
mod source_head;
mod timeline;
mod tree;
mod type_history;
mod uncommitted;
mod used_numbers;
mod vendor;
mod vendor_pins;
mod working;

pub(crate) use authorship::{AuthorReader, Authorship, Person};
pub(crate) use branch::{Branch, BranchChoice, is_long_lived_branch};
pub(crate) use disk_folder::read_folder_from_disk;
pub(crate) use edits::{Edit, Edits};
pub(crate) use folder::read_folder;
pub(crate) use layout::{TYPES_FOLDER, VENDOR_FOLDER};
pub(crate) use links::Place;
pub(crate) use merge::merge;
pub(crate) use objects::{ObjectReadError, Objects, PartialCloneError};
pub(crate) use ownership::discover_git;
pub(crate) use partial::disable_partial_clone_fetches;
pub(crate) use remote::{FileEdit, Mirror, PushResult, Remote, RemoteBranches, TemporaryClone};
pub(crate) use replacement::REPLACES_KEY;
pub(crate) use repository::{Repository, WorkTree};
pub(crate) use search::has_skipped_word;
pub(crate) use source::Source;
pub(crate) use source_head::SourceHead;
pub(crate) use timeline::{AdmissionEpoch, ReplayError, Timeline, detection::DetectedSources};
pub(crate) use tree::{FileMode, TreeNode};
pub(crate) use type_history::{CommittedVersion, FoundBy, ListingTimes, Origin, TypeHistory};
pub(crate) use used_numbers::UsedNumbers;
pub(crate) use vendor::{VendorIndex, VendoredChart};
pub(crate) use vendor_pins::{PinKey, PinsFile};
pub(crate) use working::{declared_versions, short_version};

/// Tells the user which `sources` are assumed, if the registry doesn't configure any.
pub(crate) fn log_assumed_sources(sources: Option<&Vec<String>>) {
    if let Some(sources) = sources {
        let sources = sources.join(", ");
        tracing::info!(
            "there are no settings and no version folders, so `sources: [{sources}]` is assumed; run `charthouse init` to save this setting"
        );
    }
}

/// Returns whether the folder at `path` on disk is likely to be a registry's root.
pub(crate) fn looks_like_registry_root(path: &std::path::Path) -> bool {
    let is_a_chart = path.join("Chart.yaml").exists();
    path.join(layout::SETTINGS_FILE).is_file()
        || path.join(TYPES_FOLDER).is_dir()
        || (path.join("charts").is_dir() && !is_a_chart)
}
