//! Reads the comments in `values.yaml`, in helm-docs style, in Bitnami style, or plain.

use std::{collections::HashSet, sync::LazyLock};

use charthouse_core::limits::NESTING;
use charthouse_syntax::document::Document;
use regex::Regex;
use serde_json::Value;

use super::{
    adjacent_comments,
    comment_block::{
        BlockStart, ValuesLine, json_type_for, read_block, split_lines, strip_type_prefix,
    },
    prose,
};
use crate::package::{
    fixed_regex::fixed_regex,
    model::{ValueDocs, is_blank},
};

static BITNAMI: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"^\s*@(param|skip|extra)\s+(\S+)\s*(?:\[([^\]]*)\](?:\s+|$))?(.*)$")
});
static OLD_HELM_DOCS: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"^\s*([A-Za-z_][\w."/\[\]-]*)\s+--(?:\s+(.*))?$"#));

#[derive(Default)]
pub(super) struct Comments {
    pub(super) root: ValueDocs,
    /// The comments that name a value which is missing from the defaults.
    pub(super) unmatched: Vec<UnmatchedComment>,
    /// The keys that are commented out anywhere in the file.
    pub(super) commented_out: HashSet<String>,
}

pub(super) struct UnmatchedComment {
    pub(super) name: String,
    pub(super) line: u32,
}

impl Comments {
    pub(super) fn read(text: &str, defaults: &Document) -> Self {
        let mut lines = split_lines(text);
        let mut comments = Self::default();
        let keys = lines.iter().filter_map(|line| prose::key_of(line.comment?));
        comments.commented_out = keys.map(str::to_owned).collect();
        let named = take_named(&mut lines, &defaults.value);
        comments.root = adjacent_comments::read_docs(lines, defaults);
        for NamedComment {
            name,
            implies_presence,
            docs,
        } in named
        {
            let (steps, exists) = locate(&name, &defaults.value);
            if !exists && implies_presence {
                comments.unmatched.push(UnmatchedComment {
                    name,
                    line: docs.line,
                });
            }
            let current = (steps.into_iter()).fold(&mut comments.root, |current, key| {
                current.children.entry(key).or_default()
            });
            current.line = docs.line;
            current.is_hidden |= docs.is_hidden;
            current.type_name = docs.type_name.or(current.type_name.take());
            current.default = docs.default.or(current.default.take());
            current.examples.extend(docs.examples);
            if !docs.description.is_empty() {
                current.description = docs.description;
            }
        }
        comments
    }
}

/// A comment that names the value that it describes.
struct NamedComment {
    name: String,
    /// Whether the comment implies that the value is in the file. `@extra` does not.
    implies_presence: bool,
    docs: ValueDocs,
}

fn take_named(lines: &mut [ValuesLine<'_>], defaults: &Value) -> Vec<NamedComment> {
    let is_known = |name: &str| {
        locate(name, defaults)
            .0
            .first()
            .is_some_and(|key| defaults.get(key).is_some())
    };
    let old_style_name =
        |line: &ValuesLine<'_>| Some(OLD_HELM_DOCS.captures(line.comment?)?[1].to_owned());
    // Prose contains dashes too, so the old helm-docs syntax is recognized only in a file that uses
    // it for a known key.
    let uses_old_style = lines
        .iter()
        .filter_map(old_style_name)
        .any(|name| is_known(&name));
    let mut named = Vec::new();
    for index in 0..lines.len() {
        let Some(comment) = lines[index].comment.filter(|_| !lines[index].is_consumed) else {
            continue;
        };
        let mut docs = ValueDocs::default();
        let is_name =
            |name: &str| is_known(name) || (uses_old_style && name.starts_with(char::is_lowercase));
        let (name, first, implies_presence) = if let Some(found) = BITNAMI.captures(comment) {
            let text = found.get(4).map_or("", |group| group.as_str());
            // `@param key - string - optional` is another tool's syntax, and names only the last
            // path segment.
            if text.starts_with("- ")
                || text.ends_with(" - required")
                || text.ends_with(" - optional")
            {
                continue;
            }
            let mut modifiers = found.get(3).map_or("", |group| group.as_str()).split(',');
            docs.type_name = modifiers
                .find_map(|modifier| json_type_for(modifier.trim()))
                .map(str::to_owned);
            docs.is_hidden = &found[1] == "skip";
            (found[2].to_owned(), text, &found[1] == "param")
        } else if let Some(found) = OLD_HELM_DOCS
            .captures(comment)
            .filter(|groups| is_name(&groups[1]))
        {
            let text = found.get(2).map_or("", |group| group.as_str());
            (
                found[1].to_owned(),
                strip_type_prefix(text, &mut docs),
                true,
            )
        } else {
            continue;
        };
        let continues = |comment: &&str| {
            let is_marked = comment.starts_with("-- ") || comment.starts_with("@section");
            !is_marked && !BITNAMI.is_match(comment) && !OLD_HELM_DOCS.is_match(comment)
        };
        let after = lines[index + 1..]
            .iter()
            .map_while(|line| line.comment.filter(continues));
        let count = after.count();
        let rest = &mut lines[index..=index + count];
        let block: Vec<_> = rest[1..]
            .iter()
            .filter(|line| !line.is_consumed)
            .filter_map(|line| line.comment)
            .collect();
        let key = name.rsplit('.').next().unwrap_or(&name);
        read_block(&mut docs, BlockStart::Named(first), &block, key, None);
        rest.iter_mut().for_each(|line| line.is_consumed = true);
        docs.line = u32::try_from(index + 1).unwrap_or(u32::MAX);
        named.push(NamedComment {
            name,
            implies_presence,
            docs,
        });
    }
    named
}

/// Splits a dotted `name` into keys. Also returns whether the defaults contain that path, or
/// contain a blank value or a list that the path could lie in.
pub(super) fn locate(name: &str, defaults: &Value) -> (Vec<String>, bool) {
    let name = name.replace(['"', '\\'], "").replace('[', ".[");
    let parts: Vec<_> = name
        .split('.')
        .filter(|part| !part.is_empty())
        .take(NESTING)
        .collect();
    let (mut rest, mut steps) = (parts.as_slice(), Vec::new());
    let (mut current, mut is_inside_open_value) = (Some(defaults), false);
    while let [first, ..] = rest {
        is_inside_open_value |=
            !steps.is_empty() && current.is_some_and(|value| is_blank(value) || value.is_array());
        // A key may itself contain dots.
        let is_key = |count: &usize| {
            current.is_some_and(|value| value.get(rest[..*count].join(".")).is_some())
        };
        let count = (1..=rest.len()).find(is_key).unwrap_or(1);
        let key = match first.starts_with('[') {
            true => ValueDocs::ITEMS.to_owned(),
            false => rest[..count].join("."),
        };
        current = current.and_then(|value| value.get(&key));
        steps.push(key);
        rest = &rest[count..];
    }
    (steps, is_inside_open_value || current.is_some())
}
