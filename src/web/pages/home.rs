//! The home page: search, filters, the list of types and recent releases.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use askama::Template;
use charthouse_core::{Kind, State, Timestamp, VersionId, shorten};

use super::{Page, Site, Tab, View, pager::Pager};
use crate::{
    api::{Problem, Query, SearchMatch, SearchQuery, TypeSummary, TypesQuery, encode_query},
    package::{self, model::PARAMETERS_MODEL_ID},
    registry::snapshot::SnapshotVersion,
};

const TYPES_PER_PAGE: usize = 50;
const MAX_RECENT: usize = 10;
const MAX_KEYWORDS: usize = 12;
const MAX_KEYWORD_BYTES: usize = 30;
const MAX_DESCRIPTION_CHARS: usize = 240;

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage<'a> {
    site: Site<'a>,
    query: &'a SearchQuery,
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

/// Reads the search form. The size of a page is fixed, so `limit` is not one of its fields.
fn read_query(site: Site<'_>) -> Result<SearchQuery, Problem> {
    let fields = site.live.iter().flat_map(|live| live.fields);
    let fields = fields.filter(|(name, _)| name != "limit");
    SearchQuery::parse(&encode_query(
        fields.map(|(name, value)| (name, value.trim())),
    ))
}

fn query_link(site: Site<'_>, query: &SearchQuery) -> String {
    let query = query.to_query_string();
    let separator = if query.is_empty() { "" } else { "?" };
    format!("{}{separator}{query}", site.link(Page::Home))
}

pub(super) fn keyword_link(site: Site<'_>, keyword: &str) -> String {
    let keyword = Some(keyword.to_owned()).filter(|keyword| !keyword.is_empty());
    query_link(
        site,
        &SearchQuery {
            keyword,
            ..SearchQuery::default()
        },
    )
}

/// Formats the date of `time`, such as `2024-05-01`.
pub(super) fn format_date(time: Timestamp) -> String {
    time.to_string().chars().take_while(|c| *c != 'T').collect()
}

pub(super) fn view(site: Site<'_>, part: usize) -> Result<View, Problem> {
    let mut query = read_query(site)?;
    // The pager's links don't include the query, so filtered results are paged by offset.
    let is_unfiltered = query == SearchQuery::default();
    let part = if is_unfiltered { part } else { 1 };
    let offset = (query.offset.take()).or(Some((part - 1).saturating_mul(TYPES_PER_PAGE)));
    let limit = Some(TYPES_PER_PAGE);
    let (total, rows, next) = match site.live.filter(|_| query.q.is_some()) {
        Some(live) => {
            let found = site.api.search(
                live.search,
                &SearchQuery {
                    offset,
                    limit,
                    ..query.clone()
                },
            )?;
            let rows = found
                .results
                .into_iter()
                .map(|result| row(site, result.summary, result.waiting, result.matches));
            (found.total, rows.collect(), found.next_offset)
        }
        None => {
            let list = site.api.types(&TypesQuery {
                kind: query.kind,
                keyword: query.keyword.clone(),
                offset,
                limit,
            });
            let rows = list
                .types
                .into_iter()
                .map(|summary| row(site, summary, false, Vec::new()));
            (list.total, rows.collect(), list.next_offset)
        }
    };
    let parts = if is_unfiltered {
        total.div_ceil(TYPES_PER_PAGE)
    } else {
        1
    };
    let more = next.filter(|_| !is_unfiltered).map(|next| {
        query_link(
            site,
            &SearchQuery {
                offset: Some(next),
                ..query.clone()
            },
        )
    });
    let all = site.api.all_types();
    let home = HomePage {
        site,
        query: &query,
        is_empty: all.is_empty(),
        kinds: kinds(site, &query, &all),
        keywords: keywords(site, &query, &all),
        total,
        rows,
        pager: Pager::new(site, &Page::Home, part, parts)?,
        more,
        recent: recent(site),
    };
    View::new(query.q.as_deref().unwrap_or("Types"), &home)
}

/// Links to the latest version, unless there is none or the match is in the waiting version.
fn row(
    site: Site<'_>,
    mut summary: TypeSummary,
    is_match_waiting: bool,
    matches: Vec<SearchMatch>,
) -> TypeRow {
    summary.description = shorten(&summary.description, MAX_DESCRIPTION_CHARS);
    let name = summary.name.clone();
    let latest = summary.version.clone().filter(|_| !is_match_waiting);
    let link = match latest.or_else(|| summary.newer_waiting.clone()) {
        Some(version) => site.tab_link(&VersionId { name, version }, Tab::Overview),
        None => site.link(Page::Versions(name)),
    };
    TypeRow {
        summary,
        link,
        matches,
    }
}

fn kinds(site: Site<'_>, query: &SearchQuery, all: &[TypeSummary]) -> Vec<FilterChip> {
    let chips = Kind::ALL.into_iter().map(|listed_kind| {
        let is_active = query.kind == Some(listed_kind);
        let kind = (!is_active).then_some(listed_kind);
        FilterChip {
            value: listed_kind.id().to_owned(),
            label: package::format(listed_kind).labels().many.to_owned(),
            count: all
                .iter()
                .filter(|summary| summary.kind == Some(listed_kind))
                .count(),
            link: query_link(
                site,
                &SearchQuery {
                    kind,
                    ..query.clone()
                },
            ),
            is_active,
        }
    });
    chips
        .filter(|chip| chip.count > 0 || chip.is_active)
        .collect()
}

/// Returns the filters for the most common keywords, and for the active one.
fn keywords(site: Site<'_>, query: &SearchQuery, all: &[TypeSummary]) -> Vec<FilterChip> {
    let active = query
        .keyword
        .as_deref()
        .unwrap_or_default()
        .to_ascii_lowercase();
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
        let keyword = (!is_active).then(|| value.clone());
        FilterChip {
            link: query_link(
                site,
                &SearchQuery {
                    keyword,
                    ..query.clone()
                },
            ),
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
