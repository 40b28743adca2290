//! A model's parameters as rows that nest, and the part of a long page that each is on.

use std::{collections::HashMap, ops::Range};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::{
    Address, Page, Tab,
    budget::{self, cost},
    prose,
};
use crate::{
    domain::{VersionId, shorten},
    model::{Alternative, Model, PARAMETERS, Parameter},
};

/// The bytes of rows in one part, which leaves room for the rest of a page of 1 MB.
const BUDGET: usize = 750_000;
/// The characters that are shown of a name, a path or a type; of a value; and of a description.
pub(super) const NAME: usize = 400;
pub(super) const VALUE: usize = 1500;
pub(super) const TEXT: usize = 5000;
/// How many constraints, examples, links and alternatives a row shows.
pub(super) const LISTED: usize = 16;
/// A tree of more rows starts with only its top open.
const OPEN_ROWS: usize = 400;

const FRAGMENT: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'`');

pub(super) fn page_of(id: &VersionId, model: &str) -> Page {
    let tab = match model {
        PARAMETERS => Tab::Parameters,
        _ => Tab::Model(model.to_owned()),
    };
    Page::Version(id.clone(), tab)
}

fn anchor(path: &str) -> String {
    format!("p-{}", shorten(path, NAME))
}

fn fragment(anchor: &str) -> String {
    format!("#{}", utf8_percent_encode(anchor, FRAGMENT))
}

/// Rows, and the parts that they fall into.
pub(super) struct Layout<'a> {
    pub(super) rows: Vec<&'a Parameter>,
    pub(super) parts: Vec<Range<usize>>,
}

/// A parameter in its place on a page.
pub(super) struct Row<'a> {
    pub(super) it: &'a Parameter,
    pub(super) anchor: String,
    /// It is on an earlier part, and here only to show what the first rows lie below.
    pub(super) is_context: bool,
    pub(super) has_children: bool,
    pub(super) is_open: bool,
    /// The alternative that starts here, by its label and description.
    pub(super) heading: Option<(&'a str, &'a str)>,
    /// How many rows end after it.
    pub(super) closes: usize,
}

impl<'a> Layout<'a> {
    pub(super) fn of(model: &'a Model) -> Self {
        Self::new(model.parameters.iter().collect())
    }

    fn new(rows: Vec<&'a Parameter>) -> Self {
        let parts = budget::split(rows.iter().map(|it| size(it)), BUDGET);
        Self { rows, parts }
    }

    /// Only the rows that match `query`, and those that they lie below.
    pub(super) fn matching(&self, query: &str) -> Self {
        let mut needed = 0;
        let mut rows = self.rows.clone();
        rows.reverse();
        rows.retain(|it| {
            let is_kept = it.depth < needed || prose::matches(query, [&it.path, &it.description]);
            if is_kept {
                needed = it.depth;
            }
            is_kept
        });
        rows.reverse();
        Self::new(rows)
    }

    /// The part, from one, that has the row `path`.
    pub(super) fn part_of(&self, path: &str) -> Option<usize> {
        let index = self.rows.iter().position(|it| it.path == path)?;
        Some(self.parts.partition_point(|it| it.end <= index) + 1)
    }

    /// The link from the site's root to the row `path` of `page`.
    pub(super) fn link(&self, page: Page, path: &str) -> String {
        let Some(part) = self.part_of(path) else {
            return Address::from(page).to_string();
        };
        format!("{}{}", Address { page, part }, fragment(&anchor(path)))
    }

    /// The rows of `part`, which counts from one.
    pub(super) fn part(&self, part: usize) -> Vec<Row<'a>> {
        let range = self.parts[part - 1].clone();
        let mut shown = Vec::new();
        let mut depth = self.rows.get(range.start).map_or(0, |it| it.depth);
        for it in self.rows[..range.start].iter().rev() {
            if it.depth < depth {
                depth = it.depth;
                shown.insert(0, *it);
            }
        }
        let context = shown.len();
        shown.extend(&self.rows[range]);

        let mut seen: HashMap<String, usize> = HashMap::new();
        let mut above: Vec<(&Parameter, Option<&str>)> = Vec::new();
        let mut rows = Vec::new();
        for (index, &it) in shown.iter().enumerate() {
            // Two alternatives may have the same key.
            let mut anchor = anchor(&it.path);
            let count = seen.entry(anchor.clone()).or_default();
            *count += 1;
            if *count > 1 {
                anchor = format!("{anchor}~{count}");
            }
            let label = it.alternative.as_deref();
            let heading = above.last_mut().and_then(|(parent, last)| {
                let label = label.filter(|_| std::mem::replace(last, label) != label)?;
                let form = parent.alternatives.iter().find(|it| it.label == label);
                Some((label, form.map_or("", |it| it.description.as_str())))
            });
            let next = shown.get(index + 1).map(|next| next.depth);
            let has_children = next.is_some_and(|next| next > it.depth);
            if has_children {
                above.push((it, None));
            }
            let staying = above.partition_point(|(it, _)| Some(it.depth) < next);
            rows.push(Row {
                it,
                anchor,
                is_context: index < context,
                has_children,
                is_open: index < context || it.depth == 0 || self.rows.len() <= OPEN_ROWS,
                heading,
                closes: above.len() - staying,
            });
            above.truncate(staying);
        }
        rows
    }
}

impl Row<'_> {
    pub(super) fn fragment(&self) -> String {
        fragment(&self.anchor)
    }

    /// The default, if it fits beside the name.
    pub(super) fn short_default(&self) -> Option<String> {
        default(self.it).filter(|it| is_short(it) && !self.is_context)
    }

    pub(super) fn long_default(&self) -> Option<String> {
        default(self.it).filter(|it| !is_short(it))
    }

    pub(super) fn facts(&self) -> Vec<(String, Vec<String>)> {
        facts(self.it)
    }

    pub(super) fn forms(&self) -> impl Iterator<Item = &Alternative> {
        self.it.alternatives.iter().take(LISTED)
    }
}

fn is_short(value: &str) -> bool {
    value.len() <= 80 && !value.contains('\n')
}

fn default(it: &Parameter) -> Option<String> {
    let written = it.default_expression.as_ref().map(|it| shorten(it, VALUE));
    written.or_else(|| {
        let value = it.default.as_ref()?;
        let text = match (value, value.to_string()) {
            (_, line) if is_short(&line) => line,
            (Value::String(text), _) if !is_short(text) => text.clone(),
            _ => format!("{value:#}"),
        };
        Some(shorten(&text, VALUE))
    })
}

/// Constraints and examples, each as a label and its values.
fn facts(it: &Parameter) -> Vec<(String, Vec<String>)> {
    let listed = |values: &[Value], most: usize| {
        let each = (VALUE / values.len().clamp(1, most)).max(40);
        let shown = values.iter().take(most);
        let mut shown: Vec<_> = shown.map(|it| shorten(&it.to_string(), each)).collect();
        if values.len() > most {
            shown.push(format!("… {} more", values.len() - most));
        }
        shown
    };
    let constraint = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("enum", Value::Array(values)) => ("one of".to_owned(), listed(values, 4 * LISTED)),
        ("additionalProperties", Value::Bool(false)) => ("no other keys".to_owned(), Vec::new()),
        (_, Value::Bool(true)) => (shorten(keyword, 60), Vec::new()),
        (_, Value::String(text)) => (shorten(keyword, 60), vec![shorten(text, NAME)]),
        _ => (
            shorten(keyword, 60),
            vec![shorten(&value.to_string(), NAME)],
        ),
    };
    let mut facts: Vec<_> = it.constraints.iter().take(LISTED).map(constraint).collect();
    if !it.examples.is_empty() {
        facts.push(("example".to_owned(), listed(&it.examples, LISTED)));
    }
    facts
}

/// No fewer than the bytes of a row's HTML.
fn size(it: &Parameter) -> usize {
    const MARKUP: usize = 330;
    const LINK: usize = 200;
    let optional = |text: Option<&String>, most| text.map_or(0, |it| LINK + 2 * cost(it, most));
    let values = facts(it)
        .into_iter()
        .flat_map(|(label, values)| values.into_iter().chain([label]));
    let links = it.links.iter().take(LISTED);
    let forms = it.alternatives.iter();
    MARKUP
        + 2 * cost(&it.path, NAME)
        + cost(&it.name, NAME)
        + cost(&it.type_name, NAME)
        + cost(&it.description, TEXT)
        + default(it).map_or(0, |it| cost(&it, VALUE))
        + optional(it.deprecated.as_ref(), NAME)
        + optional(it.same_as.as_ref(), usize::MAX)
        + optional(it.inherited_from.as_ref(), usize::MAX)
        + optional(it.source.as_ref().map(|it| &it.path), usize::MAX)
        + values.map(|it| 30 + cost(&it, VALUE)).sum::<usize>()
        + links
            .map(|it| LINK + cost(&it.model, usize::MAX))
            .sum::<usize>()
        + forms
            .map(|it| LINK + 2 * cost(&it.label, NAME) + cost(&it.description, NAME))
            .sum::<usize>()
}
