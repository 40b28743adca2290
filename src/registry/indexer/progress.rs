//! Defines what the indexer has read of a source's history.

use std::collections::BTreeSet;

use charthouse_core::{Name, VersionId};

use crate::registry::history::{
    AdmissionEpoch, SourceHead, Timeline, TreeNode, VENDOR_FOLDER, settings::SETTINGS_FILE,
};

/// A timeline at a source's head commit. The other fields are those of the plan's `History`.
pub(super) struct Advanced {
    pub(super) timeline: Timeline,
    pub(super) previous_epoch: Option<AdmissionEpoch>,
    pub(super) changed_types: BTreeSet<Name>,
}

/// What is kept of the last state of a preview.
pub(super) struct PreviewState {
    /// The timeline at the commit that is checked out.
    pub(super) committed: Timeline,
    /// The types that the work tree changed.
    pub(super) changed_types: BTreeSet<Name>,
    pub(super) shared_inputs: SharedInputs,
}

/// What can change the result of any version, including those that were committed long ago.
#[derive(PartialEq)]
pub(super) struct SharedInputs {
    settings_and_vendor: [Option<TreeNode>; 2],
    removed: Vec<VersionId>,
}

impl SharedInputs {
    pub(super) fn of(source_head: &SourceHead, timeline: &Timeline) -> Self {
        let removed = timeline.types.iter().flat_map(|(name, history)| {
            (history.removed.keys()).map(move |version| VersionId::new(name, version))
        });
        Self {
            settings_and_vendor: [SETTINGS_FILE, VENDOR_FOLDER]
                .map(|path| timeline.node(&source_head.objects, path)),
            removed: removed.collect(),
        }
    }
}
