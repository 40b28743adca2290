//! The query for what a package's authors wrote about the releases between two versions.

use std::collections::BTreeMap;

use charthouse_core::{Files, Version};

use super::{Api, Problem};
use crate::{
    analysis::release_notes::{
        AnnotatedChange, Note, annotated_changes, is_notes_file, notes_between,
    },
    registry::snapshot::SnapshotVersion,
};

#[derive(Default)]
pub(crate) struct ReleaseNotes {
    pub(crate) documents: Vec<Note>,
    pub(crate) annotated: Vec<AnnotatedChange>,
}

pub(crate) struct UpgradeNotes {
    /// A document may also describe a release that the registry doesn't have.
    pub(crate) releases: BTreeMap<Version, ReleaseNotes>,
    /// Why some notes may be missing.
    pub(crate) gap: Option<String>,
}

impl<'a> Api<'a> {
    /// Returns the notes on the releases after `old`, as the documents of `new` have them.
    pub(crate) fn release_notes(
        self,
        [old, new]: [SnapshotVersion<'a>; 2],
    ) -> Result<UpgradeNotes, Problem> {
        // Large charts list their changelog in `.helmignore`, to stay within Helm's size limit.
        let (mut files, git_error) = match self.snapshot.files_in_git(new, is_notes_file) {
            Ok(files) => (files, None),
            Err(error) => (Files::new(), Some(error.to_string())),
        };
        files.extend(Files::clone(&*self.files(new)?));
        let mut releases = BTreeMap::<Version, ReleaseNotes>::new();
        let between = [old.version(), new.version()];
        let (notes, gaps) = notes_between(&new.parent_type.name, &files, between);
        for note in notes {
            let release = releases.entry(note.version.clone()).or_default();
            release.documents.push(note);
        }
        let mut previous = annotated_changes(&old.record.metadata);
        for entry in Self::releases_between([old, new]) {
            let annotated = annotated_changes(&entry.record.metadata);
            // Authors often forget to update the annotation.
            if annotated != previous && !annotated.is_empty() {
                let release = releases.entry(entry.version().clone()).or_default();
                release.annotated.clone_from(&annotated);
            }
            previous = annotated;
        }
        let gaps = Vec::from_iter(git_error.into_iter().chain(gaps).take(5));
        let gap = (!gaps.is_empty()).then(|| gaps.join("; "));
        Ok(UpgradeNotes { releases, gap })
    }
}
