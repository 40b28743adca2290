//! The first page: search, filters, the types, and what was released lately.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use askama::Template;

use super::{Page, Site, Tab, View, pager::Pager};
use crate::{
    api::{Code, Filter, Problem, SearchMatch, TypeSummary},
    domain::{Kind, State, Timestamp, VersionId, shorten},
    model::PARAMETERS,
    snapshot::Entry,
};

const PAGE: usize = 50;
const RECENT: usize = 10;
const KEYWORDS: usize = 12;
const LONGEST_KEYWORD: usize = 30;
const LONGEST_TEXT: usize = 240;
const KINDS: [(Kind, &str); 3] = [
    (Kind::Helm, "Helm charts"),
    (Kind::Dm, "DM templates"),
    (Kind::Kcl, "KCL modules"),
];

#[derive(Template)]
#[template(path = "home.html")]
struct Home<'a> {
    site: Site<'a>,
    query: Query<'a>,
    is_empty: bool,
    kinds: Vec<Choice>,
    keywords: Vec<Choice>,
    total: usize,
    rows: Vec<Row>,
    pager: Pager,
    /// The link to the next results of a query.
    more: Option<String>,
    recent: Vec<(Entry<'a>, Timestamp)>,
}

/// What was asked for. An empty field asks for nothing.
#[derive(Clone, Copy, Default, PartialEq)]
struct Query<'a> {
    words: &'a str,
    kind: &'a str,
    keyword: &'a str,
    offset: &'a str,
}

/// A filter. The link of the one that is on turns it off.
struct Choice {
    value: String,
    label: String,
    count: usize,
    link: String,
    is_on: bool,
}

struct Row {
    summary: TypeSummary,
    link: String,
    matches: Vec<SearchMatch>,
}

impl Query<'_> {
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
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}{mark}{query}", site.link(Page::Home))
    }

    fn filter(self, part: usize) -> Result<Filter, Problem> {
        let invalid = |detail| Problem::new(Code::InvalidRequest, detail);
        let kind = KINDS.iter().find(|(kind, _)| kind.id() == self.kind);
        if kind.is_none() && !self.kind.is_empty() {
            return Err(invalid("the kind must be helm, dm or kcl"));
        }
        Ok(Filter {
            kind: kind.map(|(kind, _)| *kind),
            keyword: Some(self.keyword.to_owned()).filter(|it| !it.is_empty()),
            offset: match self.offset {
                "" => (part - 1).saturating_mul(PAGE),
                offset => (offset.parse()).map_err(|_| invalid("the offset must be a number"))?,
            },
            limit: PAGE,
        })
    }
}

pub(super) fn keyword_link(site: Site<'_>, keyword: &str) -> String {
    Query {
        keyword,
        ..Query::default()
    }
    .link(site)
}

/// Such as `2024-05-01`.
pub(super) fn day(time: Timestamp) -> String {
    time.to_string().chars().take_while(|c| *c != 'T').collect()
}

pub(super) fn view(site: Site<'_>, part: usize) -> Result<View, Problem> {
    let field = |name| site.field(name).unwrap_or_default().trim();
    let query = Query {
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
                .map(|it| row(site, it.summary, it.matches));
            (found.total, rows.collect(), found.next_offset)
        }
        None => {
            let list = site.api.types(&filter);
            let rows = list.types.into_iter().map(|it| row(site, it, Vec::new()));
            (list.total, rows.collect(), list.next_offset)
        }
    };
    // The pager's links have no query, so results go on by an offset.
    let is_plain = query == Query::default();
    let parts = if is_plain { total.div_ceil(PAGE) } else { 1 };
    let more = next.filter(|_| !is_plain).map(|next| {
        let offset = &next.to_string();
        Query { offset, ..query }.link(site)
    });
    let all = site.api.all_types();
    let query = Query {
        offset: "",
        ..query
    };
    let home = Home {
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

fn row(site: Site<'_>, mut summary: TypeSummary, matches: Vec<SearchMatch>) -> Row {
    summary.description = shorten(&summary.description, LONGEST_TEXT);
    let name = summary.name.clone();
    let link = match summary.version.clone() {
        Some(version) => site.tab_link(&VersionId { name, version }, Tab::Overview),
        None => site.link(Page::Versions(name)),
    };
    Row {
        summary,
        link,
        matches,
    }
}

fn kinds(site: Site<'_>, query: Query<'_>, all: &[TypeSummary]) -> Vec<Choice> {
    let choices = KINDS.iter().map(|&(it, label)| {
        let is_on = query.kind == it.id();
        let kind = if is_on { "" } else { it.id() };
        Choice {
            value: it.id().to_owned(),
            label: label.to_owned(),
            count: all.iter().filter(|one| one.kind == Some(it)).count(),
            link: Query { kind, ..query }.link(site),
            is_on,
        }
    });
    choices.filter(|it| it.count > 0 || it.is_on).collect()
}

/// The commonest, and the one that is on.
fn keywords(site: Site<'_>, query: Query<'_>, all: &[TypeSummary]) -> Vec<Choice> {
    let on = query.keyword.to_ascii_lowercase();
    let mut counts = BTreeMap::from([(on.clone(), 0)]);
    for one in all {
        let distinct: BTreeSet<_> = one
            .keywords
            .iter()
            .map(|it| it.to_ascii_lowercase())
            .collect();
        for keyword in distinct
            .into_iter()
            .filter(|it| it.len() <= LONGEST_KEYWORD || *it == on)
        {
            *counts.entry(keyword).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts
        .into_iter()
        .filter(|it| !it.0.trim().is_empty())
        .collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let shown =
        (counts.into_iter().enumerate()).filter(|(rank, it)| *rank < KEYWORDS || it.0 == on);
    let choices = shown.map(|(_, (value, count))| {
        let is_on = value == on;
        let keyword = if is_on { "" } else { &value };
        Choice {
            link: Query { keyword, ..query }.link(site),
            label: value.clone(),
            value,
            count,
            is_on,
        }
    });
    choices.collect()
}

/// One release of each type, so that a busy one does not fill the list.
fn recent(site: Site<'_>) -> Vec<(Entry<'_>, Timestamp)> {
    let newest = site.api.snapshot.types().filter_map(|it| {
        (it.versions().filter(|it| it.state == State::Published))
            .filter_map(|it| Some((it, it.record.created()?)))
            .max_by_key(|(_, created)| *created)
    });
    let mut newest: Vec<_> = newest.collect();
    newest.sort_by_key(|(_, created)| Reverse(*created));
    newest.truncate(RECENT);
    newest
}
