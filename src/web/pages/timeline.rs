//! The page that lists a type's versions, newest first, and marks those with breaking changes.

use askama::Template;
use charthouse_core::{Kind, Name, Range, Reference, State, Version, files, limits, shorten};
use rayon::prelude::*;

use super::{Page, Site, Tab, View, compare::css_class, home::format_date, pager::Pager};
use crate::{
    analysis::diff::{Diff, Impact, Severity},
    api::{Problem, VersionDownloads},
    registry::snapshot::{SnapshotType, SnapshotVersion},
};

const ROWS_PER_PAGE: usize = 50;
/// The maximum number of versions that the compare form offers.
const MAX_CHOICES: usize = 1000;
/// Versions with a larger archive are compared only on the compare page.
pub(super) const MAX_CHECKED_ARCHIVE_BYTES: u64 = 512 << 10;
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
    resolved: Option<Result<(SnapshotVersion<'a>, Range), String>>,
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
    /// The severity of its most severe breaking change, and how many changes have that severity.
    breaking: Option<(Severity, usize)>,
    check: CheckStatus,
}

/// Whether a version was checked for breaking changes.
#[derive(Clone, Copy, PartialEq)]
enum CheckStatus {
    /// The version was checked, or there is nothing to compare it with.
    Done,
    /// The check is left for a later request, because this one has reached its limit.
    Deferred,
    /// An archive is too large or is damaged.
    Unavailable,
}

/// Returns every version, lowest first. Each version that has an archive is paired with the nearest
/// lower published version that is not a prerelease.
pub(super) fn with_bases(
    package_type: &SnapshotType,
) -> Vec<(SnapshotVersion<'_>, Option<SnapshotVersion<'_>>)> {
    let mut base = None;
    let paired = package_type.versions().map(|entry| {
        let pair = (entry, base.filter(|_| entry.record.archive().is_some()));
        if entry.state == State::Published && !entry.version().is_prerelease() {
            base = Some(entry);
        }
        pair
    });
    paired.collect()
}

pub(super) fn view(site: Site<'_>, name: &Name, part: usize) -> Result<View, Problem> {
    let package_type = site.api.get_type(name)?;
    let mut all = with_bases(package_type);
    all.reverse();
    let page = Page::Versions(name.clone());
    let pager = Pager::new(site, &page, part, all.len().div_ceil(ROWS_PER_PAGE))?;
    let shown = all.chunks(ROWS_PER_PAGE).nth(part - 1).unwrap_or_default();
    let checks = plan_checks(site, shown);
    let spec = site.field("range");
    let served = package_type
        .versions()
        .filter(|entry| entry.record.archive().is_some());
    let timeline = TimelinePage {
        site,
        package_type,
        total: all.len(),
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

fn resolve<'a>(
    site: Site<'a>,
    name: &Name,
    spec: &str,
) -> Result<(SnapshotVersion<'a>, Range), String> {
    // In a reference, the text before a slash would be parsed as a registry.
    if spec.contains('/') {
        return Err("Enter only a version or a range, such as ^1.2".to_owned());
    }
    let reference = format!("{name}:{}", spec.trim()).parse::<Reference>();
    let reference = reference.map_err(|invalid| invalid.to_string())?;
    let found = site
        .api
        .find_version(&reference)
        .map_err(|problem| problem.detail)?;
    Ok((found, reference.spec.range().clone()))
}

/// Decides which of `rows` to check for breaking changes. A server checks rows from the top until
/// it reaches its limit. If the request's `check` field names a row, it starts there, and checks
/// that row even if it exceeds the limit.
fn plan_checks(
    site: Site<'_>,
    rows: &[(SnapshotVersion<'_>, Option<SnapshotVersion<'_>>)],
) -> Vec<CheckStatus> {
    let requested = (site.field("check")).and_then(|requested| {
        rows.iter()
            .position(|(entry, _)| entry.version().to_string() == requested)
    });
    let mut budget = Some(limits::TIMELINE_BYTES);
    let check =
        |(index, (entry, base)): (usize, &(SnapshotVersion<'_>, Option<SnapshotVersion<'_>>))| {
            let Some(base) = base else {
                return CheckStatus::Done;
            };
            let releases = [base, entry]
                .into_iter()
                .filter_map(|entry| entry.record.archive());
            if releases
                .clone()
                .any(|release| release.size > MAX_CHECKED_ARCHIVE_BYTES)
            {
                return CheckStatus::Unavailable;
            }
            if site.live.is_none() {
                return CheckStatus::Done;
            }
            let Some(remaining) =
                budget.filter(|_| requested.is_none_or(|requested| index >= requested))
            else {
                return CheckStatus::Deferred;
            };
            let weight = if entry.record.kind == Some(Kind::Helm) {
                CHART_WEIGHT
            } else {
                1
            };
            let sizes = releases.map(|release| {
                site.api
                    .snapshot
                    .archives
                    .files(release)
                    .map(|unpacked| weight * files::total_bytes(&unpacked))
            });
            let Ok(bytes) = sizes.sum::<Result<usize, _>>() else {
                return CheckStatus::Unavailable;
            };
            budget = remaining.checked_sub(bytes);
            match budget.is_some() || requested == Some(index) {
                true => CheckStatus::Done,
                false => CheckStatus::Deferred,
            }
        };
    rows.iter().enumerate().map(check).collect()
}

/// Returns the severity of the most severe breaking change, and how many changes have it.
pub(super) fn breaking_changes(diff: &Diff) -> Option<(Severity, usize)> {
    let most_severe = diff.changes.first();
    let severity = Severity::of(most_severe.filter(|change| change.impact == Impact::Breaking)?);
    let same_severity = (diff.changes.iter()).filter(|change| Severity::of(change) == severity);
    Some((severity, same_severity.count()))
}

fn row<'a>(
    site: Site<'a>,
    entry: SnapshotVersion<'a>,
    base: Option<SnapshotVersion<'a>>,
    check: CheckStatus,
) -> VersionRow<'a> {
    let diff = (base.filter(|_| check == CheckStatus::Done)).map(|base| site.api.diff(base, entry));
    // The compare page reports the error for a damaged archive.
    let (diff, check) = diff
        .transpose()
        .map_or((None, CheckStatus::Unavailable), |diff| (diff, check));
    let breaking = diff.and_then(|diff| breaking_changes(&diff));
    VersionRow {
        entry,
        link: site.tab_link(&entry.record.id, Tab::Overview),
        date: entry.record.created().map(format_date).unwrap_or_default(),
        is_latest: (entry.parent_type.latest())
            .is_some_and(|latest| latest.version() == entry.version()),
        downloads: (site.live.filter(|_| entry.record.archive().is_some()))
            .and_then(|live| live.downloads.of(&entry.record.id)),
        base: base.map(|base| {
            let page = Page::Compare {
                name: entry.parent_type.name.clone(),
                old: base.version().clone(),
                new: entry.version().clone(),
            };
            (base.version(), site.link(page))
        }),
        breaking,
        check,
    }
}

impl TimelinePage<'_> {
    fn has_downloads(&self) -> bool {
        self.rows.iter().any(|row| row.downloads.is_some())
    }

    fn has_unchecked(&self) -> bool {
        self.rows
            .iter()
            .any(|row| row.check == CheckStatus::Unavailable)
    }
}
