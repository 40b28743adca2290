//! Where an old version's banner leads: to the same tab of the latest version, and to the upgrade
//! guide.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

use charthouse_core::{Digest, PackagePath};
use quick_cache::sync::Cache;

use super::{Page, Site, Tab, Target};
use crate::{
    package,
    registry::snapshot::{FilesError, SnapshotVersion},
};

/// The field with which a link asks for the nearest page if its own doesn't exist.
const FALLBACK_FIELD: &str = "or-nearest";

struct Names {
    files: BTreeSet<PackagePath>,
    models: BTreeSet<String>,
}

/// Without this cache, an export would read the latest version again for each page of an old one.
static NAMES: LazyLock<Cache<Digest, Arc<Names>>> = LazyLock::new(|| Cache::new(16));

pub(super) struct LatestLinks<'a> {
    pub(super) latest: SnapshotVersion<'a>,
    pub(super) same_tab: String,
    pub(super) guide: Option<String>,
}

impl<'a> LatestLinks<'a> {
    /// Returns `None` if the type has no version that is newer than `entry`.
    pub(super) fn new(site: Site<'a>, entry: SnapshotVersion<'a>, tab: &Tab) -> Option<Self> {
        let latest =
            (entry.parent_type.latest()).filter(|latest| latest.version() > entry.version())?;
        // An export rewrites the page at `latest`, so a link to it outlives the next release.
        let target = match site.live {
            Some(_) => latest.version().clone().into(),
            None => Target::Latest,
        };
        let guide = || site.link(Page::comparison(&entry.record.id, target));
        Some(Self {
            latest,
            same_tab: same_tab_link(site, latest, tab),
            guide: entry.record.archive().is_some().then(guide),
        })
    }
}

/// Returns the link to `tab` of `other`, or to the nearest page that `other` has.
pub(super) fn same_tab_link(site: Site<'_>, other: SnapshotVersion<'_>, tab: &Tab) -> String {
    let id = &other.record.id;
    match tab {
        // Looking for the model would double the time that this page takes.
        Tab::Model(_) | Tab::Source(_) if site.live.is_some() => {
            format!("{}?{FALLBACK_FIELD}=1", site.tab_link(id, tab.clone()))
        }
        _ => site.tab_link(id, nearest_tab(site, other, tab)),
    }
}

/// Returns the tab to show for a request for `tab`.
pub(super) fn requested_tab(site: Site<'_>, entry: SnapshotVersion<'_>, tab: &Tab) -> Tab {
    match site.field(FALLBACK_FIELD) {
        Some(_) => nearest_tab(site, entry, tab),
        None => tab.clone(),
    }
}

/// Returns `tab` if `entry` has it, and otherwise the tab that lists what it has instead.
fn nearest_tab(site: Site<'_>, entry: SnapshotVersion<'_>, tab: &Tab) -> Tab {
    let Some(source) = entry.file_source() else {
        return Tab::Overview;
    };
    let names = || {
        NAMES.get_or_insert_with(&source.key(), || {
            let snapshot = site.api.snapshot;
            let (files, models) = (
                snapshot.files(source)?,
                snapshot.models(&entry.parent_type.name, source)?,
            );
            Ok::<_, FilesError>(Arc::new(Names {
                files: files.keys().cloned().collect(),
                models: models.iter().map(|model| model.id.clone()).collect(),
            }))
        })
    };
    // If the version can't be read, the list's page says why.
    let has_model = |id: &str| names().is_ok_and(|names| names.models.contains(id));
    let has_file = |path: &str| names().is_ok_and(|names| names.files.contains(path));
    match tab {
        Tab::Parameters if !package::format(source.kind()).has_parameters() => Tab::Overview,
        Tab::Try if entry.record.archive().is_none() => Tab::Overview,
        Tab::Model(id) if !has_model(id) => Tab::Models,
        Tab::Source(path) if !has_file(path) => Tab::Files,
        _ => tab.clone(),
    }
}
