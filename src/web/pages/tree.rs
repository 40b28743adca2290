//! Lays out a model's parameters as nested rows, and splits the rows of a long page into parts.

use std::{collections::HashMap, ops::Range};

use charthouse_core::{VersionId, shorten};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::{
    Address, Page, Tab,
    budget::{self, cost},
    description, prose,
};
use crate::package::model::{Alternative, Model, Notation, PARAMETERS_MODEL_ID, Parameter};

/// The maximum bytes of HTML for the rows of one part. It leaves room for the rest of a 1 MB page.
const MAX_PART_BYTES: usize = 750_000;
/// The maximum number of characters shown of a name, a path or a type.
pub(super) const MAX_NAME_CHARS: usize = 400;
/// The maximum number of characters shown of a value.
pub(super) const MAX_VALUE_CHARS: usize = 1500;
/// The maximum number of characters shown of a description.
pub(super) const MAX_TEXT_CHARS: usize = 5000;
/// The most constraints, examples, links or alternatives that a row shows.
pub(super) const MAX_LISTED: usize = 16;
/// In a tree with more rows than this, only the top-level rows start expanded.
const MAX_EXPANDED_ROWS: usize = 400;

const FRAGMENT: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'`');

pub(super) fn model_page(id: &VersionId, model: &str) -> Page {
    let tab = match model {
        PARAMETERS_MODEL_ID => Tab::Parameters,
        _ => Tab::Model(model.to_owned()),
    };
    Page::Version(id.clone(), tab)
}

fn anchor(path: &str) -> String {
    format!("p-{}", shorten(path, MAX_NAME_CHARS))
}

/// Returns the anchor of each row. Two alternatives may have the same key, so the later one gets a
/// number, which doesn't depend on the part that shows it.
fn unique_anchors(rows: &[&Parameter]) -> Vec<String> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let unique = |row: &&Parameter| {
        let anchor = anchor(&row.path);
        let count = seen.entry(anchor.clone()).or_default();
        *count += 1;
        match *count {
            1 => anchor,
            count => format!("{anchor}~{count}"),
        }
    };
    rows.iter().map(unique).collect()
}

fn fragment(anchor: &str) -> String {
    format!("#{}", utf8_percent_encode(anchor, FRAGMENT))
}

/// A model's rows, and the range of rows in each part.
pub(super) struct RowLayout<'a> {
    pub(super) rows: Vec<&'a Parameter>,
    pub(super) parts: Vec<Range<usize>>,
    notation: Notation,
}

/// A parameter, with how it is displayed on the page.
pub(super) struct ParameterRow<'a> {
    pub(super) parameter: &'a Parameter,
    notation: Notation,
    pub(super) anchor: String,
    /// Whether the row belongs to an earlier part, and is repeated as an ancestor of this part's
    /// first rows.
    pub(super) is_context: bool,
    pub(super) has_children: bool,
    pub(super) is_open: bool,
    /// The label and description of the alternative that starts at this row.
    pub(super) heading: Option<(&'a str, &'a str)>,
    /// How many enclosing rows end after this one.
    pub(super) closing_tags: usize,
}

impl<'a> RowLayout<'a> {
    pub(super) fn from_model(model: &'a Model) -> Self {
        Self::new(model.parameters.iter().collect(), model.role.notation())
    }

    fn new(rows: Vec<&'a Parameter>, notation: Notation) -> Self {
        let sizes = rows.iter().enumerate().map(|(index, row)| {
            let has_children = (rows.get(index + 1)).is_some_and(|next| next.depth > row.depth);
            let gist = has_children.then(|| prose::first_sentence(&row.description).len());
            row_size(row, notation) + gist.unwrap_or(0)
        });
        Self {
            parts: budget::split(sizes, MAX_PART_BYTES),
            rows,
            notation,
        }
    }

    /// Returns a layout with only the rows that match `query`, their ancestors and their
    /// descendants.
    pub(super) fn matching(&self, query: &str) -> Self {
        let mut matched_depth = None;
        let is_found = |row: &&'a Parameter| {
            matched_depth.take_if(|depth| row.depth <= *depth);
            if matched_depth.is_none() && prose::matches(query, [&row.path, &row.description]) {
                matched_depth = Some(row.depth);
            }
            (*row, matched_depth.is_some())
        };
        let all: Vec<_> = self.rows.iter().map(is_found).collect();
        let (mut rows, mut ancestor_depth) = (Vec::new(), 0);
        for (row, is_found) in all.into_iter().rev() {
            if is_found || row.depth < ancestor_depth {
                ancestor_depth = row.depth;
                rows.push(row);
            }
        }
        rows.reverse();
        Self::new(rows, self.notation)
    }

    /// Returns the number of the part that has the row for `path`, starting at 1.
    pub(super) fn part_of(&self, path: &str) -> Option<usize> {
        let index = self.rows.iter().position(|row| row.path == path)?;
        Some(self.parts.partition_point(|range| range.end <= index) + 1)
    }

    /// Returns the link to the row for `path` on `page`, relative to the site's root.
    pub(super) fn link(&self, page: Page, path: &str) -> String {
        let Some(part) = self.part_of(path) else {
            return Address::from(page).to_string();
        };
        format!("{}{}", Address { page, part }, fragment(&anchor(path)))
    }

    /// Returns the rows of `part`, which starts at 1.
    pub(super) fn part(&self, part: usize) -> Vec<ParameterRow<'a>> {
        let range = self.parts[part - 1].clone();
        let mut shown = Vec::new();
        let mut depth = self.rows.get(range.start).map_or(0, |row| row.depth);
        for (position, parameter) in self.rows[..range.start].iter().enumerate().rev() {
            if parameter.depth < depth {
                depth = parameter.depth;
                shown.insert(0, position);
            }
        }
        let context = shown.len();
        shown.extend(range.clone());

        let mut anchors = unique_anchors(&self.rows[..range.end]);
        let mut ancestors: Vec<(&Parameter, Option<&str>)> = Vec::new();
        let mut rows = Vec::new();
        for (index, &position) in shown.iter().enumerate() {
            let (parameter, anchor) = (self.rows[position], std::mem::take(&mut anchors[position]));
            let label = parameter.alternative.as_deref();
            let heading = ancestors.last_mut().and_then(|(parent, last)| {
                let label = label.filter(|_| std::mem::replace(last, label) != label)?;
                let mut alternatives = parent.alternatives.iter();
                let found = alternatives.find(|alternative| alternative.label == label);
                Some((label, found.map_or("", |found| found.description.as_str())))
            });
            let next = shown.get(index + 1).map(|next| self.rows[*next].depth);
            // The children of the last row may all be in the next part.
            let has_children =
                (self.rows.get(position + 1)).is_some_and(|next| next.depth > parameter.depth);
            if has_children {
                ancestors.push((parameter, None));
            }
            let still_open = ancestors.partition_point(|(ancestor, _)| Some(ancestor.depth) < next);
            rows.push(ParameterRow {
                parameter,
                notation: self.notation,
                anchor,
                is_context: index < context,
                has_children,
                is_open: index < context
                    || parameter.depth == 0
                    || self.rows.len() <= MAX_EXPANDED_ROWS,
                heading,
                closing_tags: ancestors.len() - still_open,
            });
            ancestors.truncate(still_open);
        }
        rows
    }
}

impl ParameterRow<'_> {
    pub(super) fn fragment(&self) -> String {
        fragment(&self.anchor)
    }

    /// Returns the default value if it is short enough to show beside the name.
    pub(super) fn short_default(&self) -> Option<String> {
        default_text(self.parameter, self.notation)
            .filter(|value| is_short(value) && !self.is_context)
    }

    pub(super) fn long_default(&self) -> Option<String> {
        default_text(self.parameter, self.notation).filter(|value| !is_short(value))
    }

    pub(super) fn default_comment(&self) -> Option<&str> {
        self.notation.default_comment(self.parameter)
    }

    pub(super) fn facts(&self) -> Vec<(String, Vec<String>)> {
        facts(self.parameter, self.notation)
    }

    pub(super) fn alternatives(&self) -> impl Iterator<Item = &Alternative> {
        self.parameter.alternatives.iter().take(MAX_LISTED)
    }
}

fn is_short(value: &str) -> bool {
    value.len() <= 80 && !value.contains('\n')
}

fn default_text(parameter: &Parameter, notation: Notation) -> Option<String> {
    let code = (notation.default_code(parameter)).map(|code| shorten(code, MAX_VALUE_CHARS));
    code.or_else(|| {
        let value = parameter.default.as_ref()?;
        let text = match (value, notation.on_one_line(value)) {
            (_, line) if is_short(&line) => line,
            (Value::String(text), _) if !is_short(text) => text.clone(),
            _ => notation.indented(value),
        };
        Some(shorten(&text, MAX_VALUE_CHARS))
    })
}

/// Returns a parameter's constraints and examples, each as a label and its values.
fn facts(parameter: &Parameter, notation: Notation) -> Vec<(String, Vec<String>)> {
    let listed = |values: &[Value], max: usize| {
        let chars_each = (MAX_VALUE_CHARS / values.len().clamp(1, max)).max(40);
        let shown = values.iter().take(max);
        let mut shown: Vec<_> = shown
            .map(|value| shorten(&notation.on_one_line(value), chars_each))
            .collect();
        if values.len() > max {
            shown.push(format!("… {} more", values.len() - max));
        }
        shown
    };
    let constraint = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("enum", Value::Array(values)) => ("one of".to_owned(), listed(values, 4 * MAX_LISTED)),
        ("additionalProperties", Value::Bool(false)) => ("no other keys".to_owned(), Vec::new()),
        (_, Value::Bool(true)) => (shorten(keyword, 60), Vec::new()),
        (_, Value::String(text)) => (shorten(keyword, 60), vec![shorten(text, MAX_NAME_CHARS)]),
        _ => (
            shorten(keyword, 60),
            vec![shorten(&value.to_string(), MAX_NAME_CHARS)],
        ),
    };
    let mut facts: Vec<_> = parameter
        .constraints
        .iter()
        .take(MAX_LISTED)
        .map(constraint)
        .collect();
    if !parameter.examples.is_empty() {
        facts.push((
            "example".to_owned(),
            listed(&parameter.examples, MAX_LISTED),
        ));
    }
    facts
}

/// Returns an upper bound on the size of a row's HTML.
fn row_size(parameter: &Parameter, notation: Notation) -> usize {
    const MARKUP_BYTES: usize = 360;
    const LINK_BYTES: usize = 200;
    let optional =
        |text: Option<&String>, max| text.map_or(0, |text| LINK_BYTES + 2 * cost(text, max));
    let values = facts(parameter, notation)
        .into_iter()
        .flat_map(|(label, values)| values.into_iter().chain([label]));
    let links = parameter.links.iter().take(MAX_LISTED);
    let alternatives = parameter.alternatives.iter();
    MARKUP_BYTES
        + 3 * cost(&parameter.path, MAX_NAME_CHARS)
        + cost(&parameter.name, MAX_NAME_CHARS)
        + cost(&parameter.type_name, MAX_NAME_CHARS)
        + description::max_size(&parameter.description, MAX_TEXT_CHARS)
        + (notation.default_comment(parameter)).map_or(0, |comment| {
            LINK_BYTES + description::max_size(comment, MAX_VALUE_CHARS)
        })
        + default_text(parameter, notation).map_or(0, |value| cost(&value, MAX_VALUE_CHARS))
        + optional(parameter.deprecated.as_ref(), MAX_NAME_CHARS)
        + optional(parameter.same_as.as_ref(), usize::MAX)
        + optional(parameter.inherited_from.as_ref(), usize::MAX)
        + optional(
            parameter.source.as_ref().map(|source| &source.path),
            usize::MAX,
        )
        + values
            .map(|value| 30 + cost(&value, MAX_VALUE_CHARS))
            .sum::<usize>()
        + links
            .map(|link| LINK_BYTES + cost(&link.model, usize::MAX))
            .sum::<usize>()
        + alternatives
            .map(|alternative| {
                LINK_BYTES
                    + 2 * cost(&alternative.label, MAX_NAME_CHARS)
                    + cost(&alternative.description, MAX_NAME_CHARS)
            })
            .sum::<usize>()
}
