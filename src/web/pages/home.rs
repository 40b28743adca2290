//! The home page: search, filters, the list of types and recent releases.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use askama::Template;
use charthouse_core::{Kind, State, Timestamp, VersionId, shorten};

use super::{Page, Site, Tab, View, pager::Pager};
use crate::{
    api::{Problem, ProblemCode, SearchMatch, TypeFilter, TypeSummary},
    package::model::PARAMETERS_MODEL_ID,
    registry::snapshot::SnapshotVersion,
};

const TYPES_PER_PAGE: usize = 50;
const MAX_RECENT: usize = 10;
const MAX_KEYWORDS: usize = 12;
const MAX_KEYWORD_BYTES: usize = 30;
const MAX_DESCRIPTION_CHARS: usize = 240;
const KINDS: [(Kind, &str); 3] = [
    (Kind::Helm, "Helm charts"),
    (Kind::Dm, "DM templates"),
    (Kind::Kcl, "KCL modules"),
];

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage<'a> {
    site: Site<'a>,
    query: HomeQuery<'a>,
    is_empty: bool,
    kinds: Vec<FilterChip>,
    keywords: Vec<FilterChip>,
    total: usize,
    rows: Vec<TypeRow>,
    pager: Pager,
    /// The link to the next page of results for a query.
    more: Option<String>,
    recent: Vec<(SnapshotVersion<'a>, Timestamp)>,
}

/// The search and filter fields of the request. An empty field doesn't filter.
#[derive(Clone, Copy, Default, PartialEq)]
struct HomeQuery<'a> {
    words: &'a str,
    kind: &'a str,
    keyword: &'a str,
    offset: &'a str,
}

/// A filter button. The link of an active filter turns it off.
struct FilterChip {
    value: String,
    label: String,
    count: usize,
    link: String,
    is_active: bool,
}

struct TypeRow {
    summary: TypeSummary,
    link: String,
    matches: Vec<SearchMatch>,
}

impl HomeQuery<'_> {
    fn link(self, site: Site<'_>) -> String {
        let fields = [
            ("q", self.words),
            ("kind", self.kind),
            ("keyword", self.keyword),
            ("offset", self.offset),
        ];
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()))
            .finish();
        let separator = if query.is_empty() { "" } else { "?" };
        format!("{}{separator}{query}", site.link(Page::Home))
    }

    fn filter(self, part: usize) -> Result<TypeFilter, Problem> {
        let invalid = |detail| Problem::new(ProblemCode::InvalidRequest, detail);
        let kind = KINDS.iter().find(|(kind, _)| kind.id() == self.kind);
        if kind.is_none() && !self.kind.is_empty() {
            return Err(invalid("the kind must be helm, dm or kcl"));
        }
        Ok(TypeFilter {
            kind: kind.map(|(kind, _)| *kind),
            keyword: Some(self.keyword.to_owned()).filter(|keyword| !keyword.is_empty()),
            offset: match self.offset {
                "" => (part - 1).saturating_mul(TYPES_PER_PAGE),
                offset => (offset.parse()).map_err(|_| invalid("the offset must be a number"))?,
            },
            limit: TYPES_PER_PAGE,
        })
    }
}

pub(super) fn keyword_link(site: Site<'_>, keyword: &str) -> String {
    HomeQuery {
        keyword,
        ..HomeQuery::default()
    }
    .link(site)
}

/// Formats the date of `time`, such as `2024-05-01`.
pub(super) fn format_date(time: Timestamp) -> String {
    time.to_string().chars().take_while(|c| *c != 'T').collect()
}

pub(super) fn view(site: Site<'_>, part: usize) -> Result<View, Problem> {
    let field = |name| site.field(name).unwrap_or_default().trim();
    let query = HomeQuery {
        words: field("q"),
        kind: field("kind"),
        keyword: field("keyword"),
        offset: field("offset"),
    };
    let filter = query.filter(part)?;
    let (total, rows, next) = match site.live.filter(|_| !query.words.is_empty()) {
        Some(live) => {
            let found = site.api.search(live.search, query.words, &filter)?;
            let rows = found
                .results
                .into_iter()
                .map(|result| row(site, result.summary, result.matches));
            (found.total, rows.collect(), found.next_offset)
        }
        None => {
            let list = site.api.types(&filter);
            let rows = list
                .types
                .into_iter()
                .map(|summary| row(site, summary, Vec::new()));
            (list.total, rows.collect(), list.next_offset)
        }
    };
    // The pager's links don't include the query, so filtered results are paged by offset.
    let is_unfiltered = query == HomeQuery::default();
    let parts = if is_unfiltered {
        total.div_ceil(TYPES_PER_PAGE)
    } else {
        1
    };
    let more = next.filter(|_| !is_unfiltered).map(|next| {
        let offset = &next.to_string();
        HomeQuery { offset, ..query }.link(site)
    });
    let all = site.api.all_types();
    let query = HomeQuery {
        offset: "",
        ..query
    };
    let home = HomePage {
        site,
        query,
        is_empty: all.is_empty(),
        kinds: kinds(site, query, &all),
        keywords: keywords(site, query, &all),
        total,
        rows,
        pager: Pager::new(site, &Page::Home, part, parts)?,
        more,
        recent: recent(site),
    };
    View::new(
        if query.words.is_empty() {
            "Types"
        } else {
            query.words
        },
        &home,
    )
}

fn row(site: Site<'_>, mut summary: TypeSummary, matches: Vec<SearchMatch>) -> TypeRow {
    summary.description = shorten(&summary.description, MAX_DESCRIPTION_CHARS);
    let name = summary.name.clone();
    let link = match summary.version.clone() {
        Some(version) => site.tab_link(&VersionId { name, version }, Tab::Overview),
        None => site.link(Page::Versions(name)),
    };
    TypeRow {
        summary,
        link,
        matches,
    }
}

fn kinds(site: Site<'_>, query: HomeQuery<'_>, all: &[TypeSummary]) -> Vec<FilterChip> {
    let chips = KINDS.iter().map(|&(listed_kind, label)| {
        let is_active = query.kind == listed_kind.id();
        let kind = if is_active { "" } else { listed_kind.id() };
        FilterChip {
            value: listed_kind.id().to_owned(),
            label: label.to_owned(),
            count: all
                .iter()
                .filter(|summary| summary.kind == Some(listed_kind))
                .count(),
            link: HomeQuery { kind, ..query }.link(site),
            is_active,
        }
    });
    chips
        .filter(|chip| chip.count > 0 || chip.is_active)
        .collect()
}

/// Returns the filters for the most common keywords, and for the active one.
fn keywords(site: Site<'_>, query: HomeQuery<'_>, all: &[TypeSummary]) -> Vec<FilterChip> {
    let active = query.keyword.to_ascii_lowercase();
    let mut counts = BTreeMap::from([(active.clone(), 0)]);
    for summary in all {
        let distinct: BTreeSet<_> = summary
            .keywords
            .iter()
            .map(|keyword| keyword.to_ascii_lowercase())
            .collect();
        for keyword in distinct
            .into_iter()
            .filter(|keyword| keyword.len() <= MAX_KEYWORD_BYTES || *keyword == active)
        {
            *counts.entry(keyword).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts
        .into_iter()
        .filter(|counted| !counted.0.trim().is_empty())
        .collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let shown = (counts.into_iter().enumerate())
        .filter(|(rank, counted)| *rank < MAX_KEYWORDS || counted.0 == active);
    let chips = shown.map(|(_, (value, count))| {
        let is_active = value == active;
        let keyword = if is_active { "" } else { &value };
        FilterChip {
            link: HomeQuery { keyword, ..query }.link(site),
            label: value.clone(),
            value,
            count,
            is_active,
        }
    });
    chips.collect()
}

/// Returns the most recent releases, at most one for each type so that no type fills the list.
fn recent(site: Site<'_>) -> Vec<(SnapshotVersion<'_>, Timestamp)> {
    let newest = site.api.snapshot.types().filter_map(|package_type| {
        (package_type
            .versions()
            .filter(|entry| entry.state == State::Published))
        .filter_map(|entry| Some((entry, entry.record.created()?)))
        .max_by_key(|(_, created)| *created)
    });
    let mut newest: Vec<_> = newest.collect();
    newest.sort_by_key(|(_, created)| Reverse(*created));
    newest.truncate(MAX_RECENT);
    newest
}
