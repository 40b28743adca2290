//! The two versions that a page compares.

use charthouse_core::{Name, Version, limits};

use crate::{
    api::{Api, Problem, ProblemCode},
    registry::snapshot::SnapshotVersion,
    web::pages::{CompareTab, Page, Site, Target},
};

pub(super) struct Pair<'a> {
    pub(super) site: Site<'a>,
    pub(super) old: SnapshotVersion<'a>,
    pub(super) new: SnapshotVersion<'a>,
    /// The releases after `old`, up to and including `new`.
    pub(super) releases: Vec<SnapshotVersion<'a>>,
    /// How the page's address names the new version.
    target: Target,
}

impl<'a> Pair<'a> {
    pub(super) fn find(
        site: Site<'a>,
        name: &Name,
        old: &Version,
        target: &Target,
    ) -> Result<Self, Problem> {
        let api = site.api;
        let old = api.get_version(name, old)?;
        let new = match target {
            Target::Version(version) => api.get_version(name, version)?,
            Target::Latest => old.parent_type.latest().ok_or_else(|| {
                let detail = format!("{name} has no published version");
                Problem::new(ProblemCode::NoMatch, detail)
            })?,
        };
        api.require_archive(old)?;
        api.require_archive(new)?;
        Ok(Self {
            site,
            old,
            new,
            releases: Api::releases_between([old, new]),
            target: target.clone(),
        })
    }

    pub(super) fn versions(&self) -> [SnapshotVersion<'a>; 2] {
        [self.old, self.new]
    }

    pub(super) fn is_downgrade(&self) -> bool {
        self.new.version() < self.old.version()
    }

    pub(super) fn page(&self, tab: CompareTab) -> Page {
        Page::Compare {
            name: self.old.parent_type.name.clone(),
            old: self.old.version().clone(),
            new: self.target.clone(),
            tab,
        }
    }

    pub(super) fn link(&self, tab: CompareTab) -> String {
        self.site.link(self.page(tab))
    }

    pub(super) fn versions_link(&self) -> String {
        (self.site).link(Page::Versions(self.old.parent_type.name.clone()))
    }
}

/// Returns whether two versions are small enough to compare before a page is first shown.
pub(in crate::web::pages) fn is_quick_to_compare(versions: [SnapshotVersion<'_>; 2]) -> bool {
    let archives = versions.iter().filter_map(|entry| entry.record.archive());
    archives.map(|archive| archive.size).sum::<u64>() <= limits::QUICK_COMPARISON_BYTES as u64
}

/// Returns whether merely reading one of the versions takes too much memory to do it often.
pub(in crate::web::pages) fn has_large_archive(versions: [SnapshotVersion<'_>; 2]) -> bool {
    let mut archives = versions.iter().filter_map(|entry| entry.record.archive());
    archives.any(|archive| archive.size > limits::LARGE_ARCHIVE_BYTES as u64)
}
