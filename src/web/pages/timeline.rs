//! The page that lists a type's versions, newest first, and marks those with breaking changes.

use askama::Template;
use charthouse_core::{Kind, Name, State, Version, files, limits, shorten};
use rayon::prelude::*;

use super::{
    Page, Site, Tab, View,
    compare::{css_class, has_large_archive, is_quick_to_compare},
    home::format_date,
    pager::Pager,
    range::{ResolvedRange, resolve},
    releases::{breaking_changes, with_bases},
};
use crate::{
    analysis::diff::Severity,
    api::{Problem, VersionDownloads},
    registry::snapshot::{SnapshotType, SnapshotVersion},
};

const ROWS_PER_PAGE: usize = 50;
/// The maximum number of versions that the compare form offers.
const MAX_CHOICES: usize = 1000;
/// Comparing charts also renders them, so their files count this many times.
const CHART_WEIGHT: usize = 4;

#[derive(Template)]
#[template(path = "timeline.html")]
struct TimelinePage<'a> {
    site: Site<'a>,
    package_type: &'a SnapshotType,
    total: usize,
    rows: Vec<VersionRow<'a>>,
    pager: Pager,
    /// The range that the user typed. `resolved` is what it resolves to.
    spec: &'a str,
    resolved: Option<Result<ResolvedRange<'a>, String>>,
    choices: Vec<&'a Version>,
}

struct VersionRow<'a> {
    entry: SnapshotVersion<'a>,
    link: String,
    date: String,
    is_latest: bool,
    downloads: Option<VersionDownloads>,
    /// The version that this one is compared with, and the link to the comparison.
    base: Option<(&'a Version, String)>,
    check: Check,
}

/// Whether a version was checked for breaking changes.
#[derive(Clone, Copy, PartialEq)]
enum Check {
    /// This request checks it, if there is a version to compare it with.
    Now,
    /// It has the severity of the most severe breaking change, and how many changes have that.
    Done(Option<(Severity, usize)>),
    /// The check is left for a later request. A large version is checked only if the user asks.
    Deferred { is_large: bool },
    /// An archive is damaged.
    Unavailable,
}

pub(super) fn view(site: Site<'_>, name: &Name, part: usize) -> Result<View, Problem> {
    let package_type = site.api.get_type(name)?;
    let total = package_type.versions().count();
    let page = Page::Versions(name.clone());
    let pager = Pager::new(site, &page, part, total.div_ceil(ROWS_PER_PAGE))?;
    let shown = rows_of(package_type, part);
    let checks = plan_checks(site, &shown);
    let spec = site.field("range");
    let served = package_type
        .versions()
        .filter(|entry| entry.record.archive().is_some());
    let timeline = TimelinePage {
        site,
        package_type,
        total,
        rows: (shown.par_iter().zip(checks))
            .map(|(&(entry, base), check)| row(site, entry, base, check))
            .collect(),
        pager,
        spec: spec.unwrap_or_default(),
        resolved: spec.map(|spec| resolve(site, name, spec)),
        choices: served
            .rev()
            .take(MAX_CHOICES)
            .map(SnapshotVersion::version)
            .collect(),
    };
    View::new(format!("{name} versions"), &timeline)
}

/// A version, and the one that it is compared with.
type WithBase<'a> = (SnapshotVersion<'a>, Option<SnapshotVersion<'a>>);

fn rows_of(package_type: &SnapshotType, part: usize) -> Vec<WithBase<'_>> {
    let newest_first = with_bases(package_type).into_iter().rev();
    let skipped = (part - 1).saturating_mul(ROWS_PER_PAGE);
    newest_first.skip(skipped).take(ROWS_PER_PAGE).collect()
}

/// Returns whether the request may have to compare versions.
pub(super) fn is_slow(site: Site<'_>, name: &Name, part: usize) -> bool {
    let has_quick_row = |package_type| {
        let mut rows = rows_of(package_type, part).into_iter();
        rows.any(|(entry, base)| base.is_some_and(|base| is_quick_to_compare([base, entry])))
    };
    site.field("check").is_some() || site.api.get_type(name).is_ok_and(has_quick_row)
}

/// Decides which of `rows` to check for breaking changes. A server checks small versions from the
/// top until it reaches its limit. If the request's `check` field names a row, it checks versions
/// of any size from there on, and that row even if it exceeds the limit.
fn plan_checks(site: Site<'_>, rows: &[WithBase<'_>]) -> Vec<Check> {
    let requested = (site.field("check")).and_then(|requested| {
        rows.iter()
            .position(|(entry, _)| entry.version().to_string() == requested)
    });
    let mut budget = Some(limits::TIMELINE_BYTES);
    let check = |(index, &(entry, base)): (usize, &WithBase<'_>)| {
        let Some(base) = base.filter(|_| site.live.is_some()) else {
            return Check::Now;
        };
        let versions = [base, entry];
        if let Some(diff) = site.api.known_diff(versions) {
            return Check::Done(breaking_changes(&diff));
        }
        let deferred = Check::Deferred {
            is_large: has_large_archive(versions),
        };
        let is_wanted = match requested {
            Some(requested) if has_large_archive(versions) => index == requested,
            Some(requested) => index >= requested,
            None => is_quick_to_compare(versions),
        };
        let Some(remaining) = budget.filter(|_| is_wanted) else {
            return deferred;
        };
        let weight = if entry.record.kind == Some(Kind::Helm) {
            CHART_WEIGHT
        } else {
            1
        };
        let size = |entry| {
            site.api
                .files(entry)
                .map(|all| weight * files::total_bytes(&all))
        };
        let Ok(bytes) = versions.into_iter().map(size).sum::<Result<usize, _>>() else {
            return Check::Unavailable;
        };
        budget = remaining.checked_sub(bytes);
        match budget.is_some() || requested == Some(index) {
            true => Check::Now,
            false => deferred,
        }
    };
    rows.iter().enumerate().map(check).collect()
}

fn row<'a>(
    site: Site<'a>,
    entry: SnapshotVersion<'a>,
    base: Option<SnapshotVersion<'a>>,
    check: Check,
) -> VersionRow<'a> {
    let check = match (check, base) {
        // The compare page reports the error for a damaged archive.
        (Check::Now, Some(base)) => (site.api.diff(base, entry))
            .map_or(Check::Unavailable, |diff| {
                Check::Done(breaking_changes(&diff))
            }),
        _ => check,
    };
    VersionRow {
        entry,
        link: site.tab_link(&entry.record.id, Tab::Overview),
        date: entry.record.created().map(format_date).unwrap_or_default(),
        is_latest: (entry.parent_type.latest())
            .is_some_and(|latest| latest.version() == entry.version()),
        downloads: (site.live.filter(|_| entry.record.archive().is_some()))
            .and_then(|live| live.downloads.of(&entry.record.id)),
        base: base.map(|base| {
            let page = Page::comparison(&base.record.id, entry.version().clone().into());
            (base.version(), site.link(page))
        }),
        check,
    }
}

impl TimelinePage<'_> {
    fn has_downloads(&self) -> bool {
        self.rows.iter().any(|row| row.downloads.is_some())
    }

    fn has_unchecked(&self) -> bool {
        self.rows.iter().any(|row| row.check == Check::Unavailable)
    }

    fn has_deferred(&self) -> bool {
        (self.rows.iter()).any(|row| matches!(row.check, Check::Deferred { .. }))
    }
}

impl VersionRow<'_> {
    fn breaking(&self) -> Option<(Severity, usize)> {
        match self.check {
            Check::Done(breaking) => breaking,
            _ => None,
        }
    }
}
