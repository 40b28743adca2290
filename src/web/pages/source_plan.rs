//! Decides which versions of an export get which kind of page for their source files.

use std::collections::HashSet;

use charthouse_core::{VersionId, files};

use crate::api::Api;

/// Older versions get full pages until their files add up to this size. The pages are about three
/// times as large.
const FULL_SOURCE_BYTES: usize = 16 << 20;
/// What a file counts as besides its content, for the layout of its page.
const BYTES_PER_FILE: usize = 1000;

/// Which versions get pages for their source files.
#[derive(Clone, Copy, Default)]
pub(crate) enum SourcePages {
    /// Every version. The newest get full pages, and the others small ones.
    #[default]
    Auto,
    All,
    /// Only the latest version of each type.
    Latest,
    None,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceForm {
    Full,
    /// The page has the address of the full page, and the browser reads its lines from the archive.
    Small,
    Omitted,
}

/// The form of each version's source pages. It depends only on the snapshot, so an export into an
/// empty folder has the same pages as one that updates an earlier export.
pub(crate) struct SourcePlan {
    full: HashSet<VersionId>,
    others: SourceForm,
}

impl SourcePlan {
    pub(crate) fn new(api: Api<'_>, choice: SourcePages) -> Self {
        let current = (api.snapshot.types())
            .flat_map(|package_type| package_type.current_versions())
            .map(|entry| entry.record.id.clone());
        let (full, others) = match choice {
            SourcePages::Auto => (
                with_older_versions(api, current.collect()),
                SourceForm::Small,
            ),
            SourcePages::All => (HashSet::new(), SourceForm::Full),
            SourcePages::Latest => (current.collect(), SourceForm::Omitted),
            SourcePages::None => (HashSet::new(), SourceForm::Omitted),
        };
        Self { full, others }
    }

    pub(super) fn form(&self, id: &VersionId) -> SourceForm {
        match self.full.contains(id) {
            true => SourceForm::Full,
            false => self.others,
        }
    }
}

/// Adds each type's highest remaining version to `full`, and then the next of each, while they fit.
fn with_older_versions(api: Api<'_>, mut full: HashSet<VersionId>) -> HashSet<VersionId> {
    let mut older = Vec::new();
    for package_type in api.snapshot.types() {
        let versions = (package_type.versions().rev())
            .filter(|entry| entry.file_source().is_some() && !full.contains(&entry.record.id));
        older.extend(versions.enumerate());
    }
    older.sort_by_key(|(age, _)| *age);
    let mut bytes = 0;
    let fitting = older.into_iter().take_while(|(_, entry)| {
        // If the files can't be read, the version's own pages fail the export.
        bytes += (api.files(*entry)).map_or(0, |files| {
            files::total_bytes(&files) + BYTES_PER_FILE * files.len()
        });
        bytes <= FULL_SOURCE_BYTES
    });
    full.extend(fitting.map(|(_, entry)| entry.record.id.clone()));
    full
}
