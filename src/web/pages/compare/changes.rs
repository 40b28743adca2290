//! Lists changes by severity and topic, each with its links and the release that brought it.

use std::collections::HashMap;

use askama::Template;
use charthouse_core::{Version, shorten};

use super::{links::ParameterLinks, pair::Pair, topics::Topic};
use crate::{
    analysis::diff::{Change, ChangeGroup, ChangeRule, Severity},
    api::Problem,
    web::pages::{
        Page, Tab,
        budget::{escaped_len, try_spend},
        prose::escaped,
        releases::with_bases,
    },
};

const MAX_BYTES: usize = 300_000;
const MAX_CHANGES: usize = 1000;
const MAX_MESSAGE_CHARS: usize = 1000;
/// A longer value that a schema rejects, such as a string over a `maxLength`, explains nothing.
const MAX_WITNESS_BYTES: usize = 160;
/// The space for a change's markup and its release, which is known only in a later request.
const ITEM_BYTES: usize = 250;

/// Returns the CSS class for the badge of a change with this severity.
pub(in crate::web::pages) fn css_class(severity: Severity) -> &'static str {
    match severity {
        Severity::Breaking => "bad",
        Severity::Likely | Severity::Unknown => "warn",
        Severity::Feature => "good",
        Severity::Fix => "plain",
    }
}

/// A change, and the positions of the first and the last release that may have brought it.
pub(super) type TracedChange<'c> = (&'c Change, Option<[usize; 2]>);

#[derive(Template)]
#[template(path = "compare/changes.html")]
pub(super) struct ChangeList {
    sections: Vec<Section>,
    /// The number of changes that don't fit, and the command that lists them.
    omitted: (usize, String),
}

/// The changes of one severity.
struct Section {
    severity: Severity,
    total: usize,
    topics: Vec<(Topic, Vec<Item>)>,
}

#[derive(Template)]
#[template(path = "compare/change.html")]
struct Item {
    /// The message, as HTML.
    message: String,
    /// The values that show the change, as HTML.
    example: Option<String>,
    origin: Option<Origin>,
}

enum Origin {
    /// The release, and the link to its own changes.
    Release(Version, String),
    Between(Version, Version),
}

impl Section {
    fn title(&self) -> &'static str {
        match self.severity {
            Severity::Fix => "Other changes",
            Severity::Feature => "New features",
            severity => severity.title(),
        }
    }
}

impl ChangeList {
    /// `changes` are in the order in which users are likely to meet them.
    pub(super) fn new(
        pair: &Pair<'_>,
        mut changes: Vec<TracedChange<'_>>,
    ) -> Result<Self, Problem> {
        // A changed default affects everyone, and a new feature nobody.
        changes.sort_by_key(|(change, _)| {
            let severity = Severity::of(change);
            (severity == Severity::Feature, severity)
        });
        let listed = changes.iter().take(MAX_CHANGES);
        let links = ParameterLinks::new(pair, listed.map(|(change, _)| *change))?;
        let bases: HashMap<_, _> = (with_bases(pair.new.parent_type).into_iter())
            .filter_map(|(entry, base)| Some((entry.version(), base?)))
            .collect();
        let origin = |[first, last]: [usize; 2]| {
            let (first, last) = (*pair.releases.get(first)?, *pair.releases.get(last)?);
            let version = last.version().clone();
            if *first.version() != version {
                return Some(Origin::Between(first.version().clone(), version));
            }
            let page = match bases.get(&version) {
                Some(base) => Page::comparison(&base.record.id, version.clone().into()),
                None => Page::Version(last.record.id.clone(), Tab::Overview),
            };
            Some(Origin::Release(version, pair.site.link(page)))
        };
        let id_lengths = pair
            .releases
            .iter()
            .map(|entry| entry.record.id.to_string().len());
        let release_bytes = 4 * id_lengths.max().unwrap_or(0);
        let (mut sections, mut remaining, mut shown) = (Vec::new(), MAX_BYTES, 0);
        for same in changes.chunk_by(|a, b| Severity::of(a.0) == Severity::of(b.0)) {
            let mut topics: Vec<(Topic, Vec<Item>)> = Vec::new();
            for &(change, releases) in same.iter().take(MAX_CHANGES - shown) {
                let topic = Topic::of(change, pair.new.record.kind);
                let position = topics.iter().position(|(other, _)| *other == topic);
                let message = with_code(&change.summary(), |path| links.get(change, path));
                let example = example(change).map(|text| with_code(&text, |_| None));
                let heading = (topic.advice.as_deref()).map_or(0, |advice| 3 * escaped_len(advice));
                let cost = ITEM_BYTES
                    + release_bytes
                    + message.len()
                    + example.as_ref().map_or(0, String::len)
                    + position.map_or(ITEM_BYTES + heading, |_| 0);
                if !try_spend(&mut remaining, cost) {
                    remaining = 0;
                    break;
                }
                let item = Item {
                    message,
                    example,
                    origin: releases.and_then(origin),
                };
                match position {
                    Some(position) => topics[position].1.push(item),
                    None => topics.push((topic, vec![item])),
                }
                shown += 1;
            }
            sections.push(Section {
                severity: Severity::of(same[0].0),
                total: same.len(),
                topics,
            });
        }
        let command = format!(
            "charthouse diff {} {} --all",
            pair.old.record.id,
            pair.new.version()
        );
        Ok(Self {
            sections,
            omitted: (changes.len() - shown, command),
        })
    }
}

fn example(change: &Change) -> Option<String> {
    // Any value at all shows these.
    if matches!(
        change.rule,
        ChangeRule::ParameterRemoved | ChangeRule::ObjectClosed
    ) {
        return None;
    }
    let is_short = change.witness.as_ref()?.to_string().len() <= MAX_WITNESS_BYTES;
    let group = ChangeGroup {
        first: change,
        others: Vec::new(),
    };
    group
        .example()
        .filter(|_| is_short || change.model.is_none())
}

/// Converts a message to HTML. Text in backticks becomes code, with the link that `link` gives it.
fn with_code<'l>(text: &str, link: impl Fn(&str) -> Option<&'l str>) -> String {
    let text = shorten(text, MAX_MESSAGE_CHARS);
    let pieces = text.split('`').enumerate().map(|(index, piece)| {
        let html = escaped(piece);
        match (index % 2, link(piece)) {
            (0, _) => html,
            (_, None) => format!("<code>{html}</code>"),
            (_, Some(link)) => format!("<a href=\"{}\"><code>{html}</code></a>", escaped(link)),
        }
    });
    pieces.collect()
}

fn advice_html(advice: &str) -> String {
    with_code(advice, |_| None)
}
