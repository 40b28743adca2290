//! The Atom feed of a registry or of one type.

use askama::Template;
use charthouse_core::{Digest, Name, Timestamp, shorten};
use rayon::prelude::*;

use super::{
    Address, Page, Tab,
    releases::{breaking_changes, with_bases},
    site::registry_title,
};
use crate::{
    analysis::diff::Severity,
    api::{Api, Problem, ProblemCode, describe_changes},
    registry::snapshot::{Event, EventKind, SnapshotVersion},
    sys::text::escape_xml,
};

const MAX_ENTRIES: usize = 50;
/// The total size of the archives that are compared for one feed, starting with the newest release.
const COMPARED_BYTES: u64 = 1 << 20;
/// A release with a larger archive is not compared.
const MAX_CHECKED_ARCHIVE_BYTES: u64 = 512 << 10;
const MAX_TEXT_CHARS: usize = 1000;

#[derive(Template)]
#[template(path = "feed.xml", escape = "none")]
struct Feed<'a> {
    id: String,
    title: String,
    registry: &'a str,
    updated: Timestamp,
    own_link: String,
    page_link: String,
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    id: String,
    title: String,
    time: Timestamp,
    author: Option<&'a str>,
    link: String,
    categories: Vec<&'static str>,
    summary: String,
}

/// Returns the path of a feed, relative to the site's root.
pub(crate) fn feed_path(name: Option<&Name>) -> String {
    format!("{}feed.atom", page_of(name))
}

fn page_of(name: Option<&Name>) -> Address {
    name.cloned().map_or(Page::Home, Page::Versions).into()
}

/// Renders the feed of the type `name`, or of the registry. `root` is the URL of the site's root.
pub(crate) fn render_feed(
    api: Api<'_>,
    name_on_server: Option<&Name>,
    name: Option<&Name>,
    root: &str,
) -> Result<String, Problem> {
    let types = match name {
        Some(name) => vec![api.get_type(name)?],
        None => api.snapshot.types().collect(),
    };
    let events = api.snapshot.newest_events(&types, MAX_ENTRIES);
    let mut budget = COMPARED_BYTES;
    let planned: Vec<_> = (events.iter())
        .map(|event| (event, Comparison::plan(event, &mut budget)))
        .collect();
    // A registry can be renamed or moved, so its oldest version identifies it.
    let versions = types
        .iter()
        .flat_map(|package_type| package_type.versions());
    let origins = versions.filter_map(|entry| entry.record.origin.as_ref());
    let oldest = origins.map(|origin| (origin.created, origin.commit)).min();
    let oldest = oldest.map(|(_, commit)| commit.to_string());
    let registry = registry_title(api, name_on_server);
    let page_link = format!("{root}{}", page_of(name));
    let feed = Feed {
        id: urn(&format!(
            "{} {}",
            feed_path(name),
            oldest.unwrap_or_default()
        )),
        title: match name {
            Some(name) => format!("Releases of {name} · {registry}"),
            None => format!("Releases · {registry}"),
        },
        registry,
        updated: (events.first()).map_or(Timestamp::from_seconds(0), |event| event.time),
        own_link: format!("{root}{}", feed_path(name)),
        page_link: if page_link.is_empty() {
            "./".to_owned()
        } else {
            page_link
        },
        entries: (planned.into_par_iter())
            .map(|(event, comparison)| entry(api, event, comparison, root))
            .collect(),
    };
    (feed.render()).map_err(|error| Problem::new(ProblemCode::Internal, error))
}

/// Returns a UUID of version 8, made from the SHA-256 of `text`.
fn urn(text: &str) -> String {
    let mut bytes = *Digest::of(text).as_bytes();
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range]));
    format!("urn:uuid:{}", groups.join("-"))
}

/// How a release is checked for breaking changes since the version before it.
#[derive(Clone, Copy)]
enum Comparison {
    /// The version number says that it may break users.
    ByNumber,
    ByContent,
    OverLimit,
}

impl Comparison {
    /// Returns the version to compare with and how, if `event` is a release that follows one.
    fn plan<'a>(event: &Event<'a>, budget: &mut u64) -> Option<(SnapshotVersion<'a>, Self)> {
        let entry = (event.kind == EventKind::Release).then_some(event.entry)?;
        let mut pairs = with_bases(entry.parent_type).into_iter();
        let base = pairs
            .find(|(other, _)| other.version() == entry.version())?
            .1?;
        if entry.version().may_break(base.version()) {
            return Some((base, Self::ByNumber));
        }
        let [old, new] = [base.record.archive()?.size, entry.record.archive()?.size];
        let rest = budget.checked_sub(old + new);
        let Some(rest) = rest.filter(|_| old.max(new) <= MAX_CHECKED_ARCHIVE_BYTES) else {
            return Some((base, Self::OverLimit));
        };
        *budget = rest;
        Some((base, Self::ByContent))
    }

    /// Returns whether `entry` is breaking, and a sentence about that.
    fn run<'a>(
        self,
        api: Api<'a>,
        base: SnapshotVersion<'a>,
        entry: SnapshotVersion<'a>,
    ) -> (bool, String) {
        let since = base.version();
        let diff = match self {
            Self::ByNumber => {
                return (
                    true,
                    format!("Its number allows breaking changes since {since}."),
                );
            }
            Self::ByContent => api.diff(base, entry).ok(),
            Self::OverLimit => None,
        };
        let Some(diff) = diff else {
            return (
                false,
                format!("It was not checked for breaking changes since {since}."),
            );
        };
        let changes = describe_changes(diff.changes.iter().map(Severity::of).min());
        (
            breaking_changes(&diff).is_some(),
            format!("Since {since}: {changes}."),
        )
    }
}

fn entry<'a>(
    api: Api<'a>,
    &Event { time, kind, entry }: &Event<'a>,
    comparison: Option<(SnapshotVersion<'a>, Comparison)>,
    root: &str,
) -> Entry<'a> {
    let (record, id) = (entry.record, &entry.record.id);
    let title = format!("{} {}", id.name, id.version);
    let link = Address::from(Page::Version(id.clone(), Tab::Overview));
    let new = |category, key: String, title, summary| Entry {
        id: urn(&format!("{category} {id} {key}")),
        title,
        time,
        author: None,
        link: format!("{root}{link}"),
        categories: vec![category],
        summary,
    };
    match kind {
        EventKind::Yank => {
            let reason = shorten(entry.reason().unwrap_or_default(), MAX_TEXT_CHARS);
            new(
                "yank",
                time.to_string(),
                format!("{title} was yanked"),
                reason,
            )
        }
        // Feed readers keep their copies, and even the reason may say what was in the files.
        EventKind::Removal => {
            let summary = "This version can no longer be downloaded.".to_owned();
            new(
                "removal",
                time.to_string(),
                format!("{title} was removed"),
                summary,
            )
        }
        EventKind::Release => {
            let digest = record.archive().map(|archive| archive.digest.to_string());
            let checked = comparison.map(|(base, comparison)| comparison.run(api, base, entry));
            let (is_breaking, changes) = checked.unwrap_or_default();
            let description = shorten(&record.metadata.description, MAX_TEXT_CHARS);
            let summary = format!("{description}\n{changes}").trim().to_owned();
            let mut release = new("release", digest.unwrap_or_default(), title, summary);
            let author = (record.authorship.as_ref()).map(|authorship| &*authorship.author.name);
            release.author = author.filter(|name| !name.is_empty());
            if is_breaking {
                release.title += " (breaking)";
                release.categories.push("breaking");
            }
            release
        }
    }
}
