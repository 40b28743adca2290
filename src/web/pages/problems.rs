//! The problems page, and the page of the problems that are settled.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;

use super::{
    Page, Site, Tab, View, budget,
    findings::Findings,
    pager::Pager,
    problem_list::{self, Cause, Effect, Group, Item},
    prose::matches,
};
use crate::api::Problem;

/// The maximum bytes of HTML for the groups of one part.
const MAX_PART_BYTES: usize = 300_000;
/// A group links to this many versions. The type's own page has the rest.
const MAX_LINKED_VERSIONS: usize = 12;
/// One request reviews latest versions until it has read this many bytes of their archives.
const REVIEWED_BYTES: u64 = 1 << 20;

#[derive(Template)]
#[template(path = "problems.html")]
struct ProblemsPage<'a> {
    site: Site<'a>,
    shows_settled: bool,
    /// The totals don't depend on the filter.
    totals: Totals,
    /// The number of versions on the other of the two pages.
    elsewhere: usize,
    unreviewed: usize,
    query: &'a str,
    status: &'a str,
    rows: Vec<Row>,
    /// The number of versions with each cause that pass the filter.
    counts: BTreeMap<Cause, usize>,
    /// The number of groups that pass the filter, but don't fit.
    omitted: usize,
    part: usize,
    parts: usize,
    first_link: String,
    pager: Option<Pager>,
}

struct Totals {
    findings: usize,
    versions: usize,
    types: usize,
    by_effect: Vec<(Effect, usize)>,
}

impl Totals {
    fn new(items: &[Item<'_>]) -> Self {
        let effects = BTreeSet::from_iter(items.iter().map(|item| item.effect));
        let count = |effect| problem_list::count(items.iter().filter(|item| item.effect == effect));
        let with_version = items.iter().filter(|item| item.entry.is_some());
        Self {
            findings: items.len(),
            versions: problem_list::count(with_version.clone()),
            types: BTreeSet::from_iter(with_version.map(|item| &item.finding.name)).len(),
            by_effect: Vec::from_iter(effects.into_iter().map(|effect| (effect, count(effect)))),
        }
    }
}

/// A group, shown as the findings of its highest version and links to the other versions.
struct Row {
    cause: Cause,
    /// The type's name, and the link to its page if it has one.
    name: Option<(String, Option<String>)>,
    /// The number and the link of each of the highest versions.
    versions: Vec<(String, String)>,
    version_count: usize,
    findings: Findings,
}

impl Row {
    fn new(site: Site<'_>, group: &Group<'_>) -> Self {
        let by_version = (group.items).chunk_by(|first, second| {
            first.entry.map(|entry| entry.version()) == second.entry.map(|entry| entry.version())
        });
        let highest = by_version.clone().next().unwrap_or_default();
        let entries = by_version.filter_map(|items| items.first()?.entry);
        let versions = entries.clone().take(MAX_LINKED_VERSIONS).map(|entry| {
            let link = site.tab_link(&entry.record.id, Tab::Overview);
            (entry.version().to_string(), link)
        });
        let name = group.name.map(|name| {
            let has_page = site.api.snapshot.find_type(name.as_str()).is_ok();
            let link = has_page.then(|| site.link(Page::Versions(name.clone())));
            (name.to_string(), link)
        });
        Self {
            cause: group.cause,
            name,
            versions: versions.collect(),
            version_count: entries.count(),
            findings: Findings::new(&Vec::from_iter(highest.iter().map(|item| item.reported()))),
        }
    }

    fn html_bytes(&self) -> usize {
        let links = self.versions.iter().map(|(_, link)| 20 + 2 * link.len());
        1500 + links.sum::<usize>() + self.findings.html_bytes()
    }
}

impl ProblemsPage<'_> {
    /// Returns the rows of the current versions and of the older ones, each split by cause.
    fn sections(&self) -> Vec<(bool, Vec<&[Row]>)> {
        let is_older = |row: &Row| row.cause.is_in_older_versions && !self.shows_settled;
        let sections = (self.rows).chunk_by(|first, second| is_older(first) == is_older(second));
        let sections = sections.map(|rows| {
            let causes = rows.chunk_by(|first, second| first.cause == second.cause);
            (rows.iter().any(is_older), causes.collect())
        });
        sections.collect()
    }

    fn count(&self, cause: &Cause) -> usize {
        self.counts.get(cause).copied().unwrap_or_default()
    }

    /// Returns the link that selects `effect`, or that selects all if `effect` is selected.
    fn effect_link(&self, effect: &Effect) -> String {
        let status = (effect.id() != self.status).then_some(("status", effect.id()));
        let query = (!self.query.is_empty()).then_some(("q", self.query));
        let mut fields = form_urlencoded::Serializer::new(String::new());
        let fields = fields
            .extend_pairs(query.into_iter().chain(status))
            .finish();
        let separator = if fields.is_empty() { "" } else { "?" };
        format!("{}{separator}{fields}", self.first_link)
    }
}

fn passes_filter(item: &Item<'_>, query: &str, status: &str) -> bool {
    let finding = &item.finding;
    let has_words = || {
        let id = (finding.version_id()).map_or_else(String::new, |id| id.to_string());
        let labels = format!(
            "{id} {} {} {}",
            item.effect.label(),
            finding.rule,
            finding.path
        );
        matches(query, [&labels, &finding.message])
    };
    (status.is_empty() || status == item.effect.id()) && (query.is_empty() || has_words())
}

/// Renders `page`, which is one of the two pages of problems.
pub(super) fn view(site: Site<'_>, page: &Page, part: usize) -> Result<View, Problem> {
    let shows_settled = *page == Page::SettledProblems;
    let archive_bytes = site.live.map_or(u64::MAX, |_| REVIEWED_BYTES);
    let (all, unreviewed) = problem_list::collect(site.api, archive_bytes);
    let (items, others): (Vec<_>, Vec<_>) =
        (all.into_iter()).partition(|item| item.is_settled() == shows_settled);
    let [query, status] = ["q", "status"].map(|name| site.field(name).unwrap_or_default().trim());
    let query = &query[..query.floor_char_boundary(charthouse_core::limits::REFERENCE_BYTES)];
    let groups = problem_list::group(
        items
            .iter()
            .filter(|item| passes_filter(item, query, status)),
    );
    let mut counts = BTreeMap::new();
    for group in &groups {
        *counts.entry(group.cause).or_default() += problem_list::count(group.items.iter().copied());
    }
    let mut rows = Vec::from_iter(groups.iter().map(|group| Row::new(site, group)));
    let parts = budget::split(rows.iter().map(Row::html_bytes), MAX_PART_BYTES);
    // A filter covers all parts, and its result has only one.
    let is_filtered = !query.is_empty() || !status.is_empty();
    let pager = (!is_filtered).then(|| Pager::new(site, page, part, parts.len()));
    let pager = pager.transpose()?;
    let shown = parts[if is_filtered { 0 } else { part - 1 }].clone();
    let body = ProblemsPage {
        site,
        shows_settled,
        totals: Totals::new(&items),
        elsewhere: problem_list::count(&others),
        unreviewed,
        query,
        status,
        omitted: if is_filtered {
            rows.len() - shown.len()
        } else {
            0
        },
        rows: rows.drain(shown).collect(),
        counts,
        part,
        parts: parts.len(),
        first_link: site.link(page.clone()),
        pager,
    };
    let title = if shows_settled {
        "Settled problems"
    } else {
        "Problems"
    };
    View::new(title, &body)
}
