//! The comments of `values.yaml`: helm-docs', Bitnami's and plain ones.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{
    nearby,
    prose::{self, Run, indent, pattern},
};
use crate::{
    domain::limits::NESTING,
    model::{Note, is_blank},
    syntax::document::Document,
};

static BITNAMI: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*@(param|skip|extra)\s+(\S+)\s*(?:\[([^\]]*)\](?:\s+|$))?(.*)$"));
static OLD_HELM_DOCS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^\s*([A-Za-z_][\w."/\[\]-]*)\s+--(?:\s+(.*))?$"#));
static TYPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\(([\w/\[\]| ]+)\)\s*(.*)$"));
static BLOCK_SCALAR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[:-]\s+(?:[&!]\S+\s+)*[|>][+\d-]*\s*(?:#.*)?$"));

#[derive(Default)]
pub(super) struct Comments {
    pub(super) notes: Note,
    /// The comments that name a value that the defaults lack.
    pub(super) unplaced: Vec<Unplaced>,
    /// The keys that are commented out, anywhere.
    pub(super) commented_out: HashSet<String>,
}

pub(super) struct Unplaced {
    pub(super) name: String,
    pub(super) line: u32,
}

pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    /// What follows the `#`s and one space, if the line is only a comment.
    pub(super) comment: Option<&'a str>,
    /// Whether it is an annotation, or says by name which value it is about.
    pub(super) is_taken: bool,
}

fn lines(text: &str) -> Vec<Line<'_>> {
    // The indents of the line that opened a block scalar, and of its content.
    let mut scalar: Option<(usize, Option<usize>)> = None;
    let mut in_schema = false;
    let mut lines = Vec::new();
    for text in crate::syntax::text::lines(text.trim_start_matches('\u{feff}')) {
        if let Some((outer, inner)) = scalar.as_mut().filter(|_| !text.trim().is_empty()) {
            let least = *inner.get_or_insert(indent(text).max(*outer + 1));
            scalar.take_if(|_| indent(text) < least);
        }
        let marked = text.trim().strip_prefix('#').filter(|_| scalar.is_none());
        let comment = marked.map(|it| it.trim_start_matches('#'));
        let comment = comment.map(|it| it.strip_prefix(' ').unwrap_or(it));
        if scalar.is_none() && comment.is_none() && BLOCK_SCALAR.is_match(text) {
            scalar = Some((indent(text), None));
        }
        let is_fence = matches!(comment.map(str::trim), Some("@schema" | "@schema.root"));
        in_schema = comment.is_some() && in_schema != is_fence;
        let is_taken = in_schema || is_fence;
        lines.push(Line {
            text,
            comment,
            is_taken,
        });
    }
    lines
}

/// The JSON Schema type that a comment means by `word`.
pub(super) fn type_named(word: &str) -> Option<&'static str> {
    Some(match word.to_lowercase().as_str() {
        "string" | "str" => "string",
        "int" | "integer" => "integer",
        "float" | "number" => "number",
        "bool" | "boolean" => "boolean",
        "list" | "array" => "array",
        "object" | "map" | "dict" => "object",
        _ => return None,
    })
}

impl Comments {
    pub(super) fn read(text: &str, defaults: &Document) -> Self {
        let mut lines = lines(text);
        let mut comments = Self::default();
        let keys = lines.iter().filter_map(|it| prose::key_of(it.comment?));
        comments.commented_out = keys.map(str::to_owned).collect();
        let named = take_named(&mut lines, &defaults.value);
        comments.notes = nearby::notes(lines, defaults);
        for Named {
            name,
            is_claim,
            note,
        } in named
        {
            let (steps, exists) = locate(&name, &defaults.value);
            if !exists && is_claim {
                comments.unplaced.push(Unplaced {
                    name,
                    line: note.line,
                });
            }
            let at = (steps.into_iter()).fold(&mut comments.notes, |at, key| {
                at.below.entry(key).or_default()
            });
            at.line = note.line;
            at.is_hidden |= note.is_hidden;
            at.type_name = note.type_name.or(at.type_name.take());
            at.default = note.default.or(at.default.take());
            at.examples.extend(note.examples);
            if !note.description.is_empty() {
                at.description = note.description;
            }
        }
        comments
    }
}

/// A comment that says which value it is about.
struct Named {
    name: String,
    /// Whether it says that the value is in the file, which `@extra` does not.
    is_claim: bool,
    note: Note,
}

fn take_named(lines: &mut [Line<'_>], defaults: &Value) -> Vec<Named> {
    let is_known = |name: &str| {
        locate(name, defaults)
            .0
            .first()
            .is_some_and(|it| defaults.get(it).is_some())
    };
    let old = |line: &Line<'_>| Some(OLD_HELM_DOCS.captures(line.comment?)?[1].to_owned());
    // Prose has dashes too, so the old form counts only in a file that is seen to use it.
    let uses_old = lines.iter().filter_map(old).any(|name| is_known(&name));
    let mut named = Vec::new();
    for index in 0..lines.len() {
        let Some(comment) = lines[index].comment.filter(|_| !lines[index].is_taken) else {
            continue;
        };
        let mut note = Note::default();
        let is_name =
            |name: &str| is_known(name) || (uses_old && name.starts_with(char::is_lowercase));
        let (name, first, is_claim) = if let Some(found) = BITNAMI.captures(comment) {
            let text = found.get(4).map_or("", |it| it.as_str());
            // `@param key - string - optional` is another tool's, and names only the last step.
            if text.starts_with("- ")
                || text.ends_with(" - required")
                || text.ends_with(" - optional")
            {
                continue;
            }
            let mut modifiers = found.get(3).map_or("", |it| it.as_str()).split(',');
            note.type_name = modifiers
                .find_map(|it| type_named(it.trim()))
                .map(str::to_owned);
            note.is_hidden = &found[1] == "skip";
            (found[2].to_owned(), text, &found[1] == "param")
        } else if let Some(found) = OLD_HELM_DOCS.captures(comment).filter(|it| is_name(&it[1])) {
            let text = found.get(2).map_or("", |it| it.as_str());
            (found[1].to_owned(), typed(text, &mut note), true)
        } else {
            continue;
        };
        let continues = |it: &&str| {
            let is_marked = it.starts_with("-- ") || it.starts_with("@section");
            !is_marked && !BITNAMI.is_match(it) && !OLD_HELM_DOCS.is_match(it)
        };
        let after = lines[index + 1..]
            .iter()
            .map_while(|it| it.comment.filter(continues));
        let count = after.count();
        let rest = &mut lines[index..=index + count];
        let block: Vec<_> = rest[1..]
            .iter()
            .filter(|it| !it.is_taken)
            .filter_map(|it| it.comment)
            .collect();
        let key = name.rsplit('.').next().unwrap_or(&name);
        describe(&mut note, Opening::Named(first), &block, key, None);
        rest.iter_mut().for_each(|it| it.is_taken = true);
        note.line = u32::try_from(index + 1).unwrap_or(u32::MAX);
        named.push(Named {
            name,
            is_claim,
            note,
        });
    }
    named
}

/// The keys that a dotted `name` means, and whether the defaults have it or leave room for it.
pub(super) fn locate(name: &str, defaults: &Value) -> (Vec<String>, bool) {
    let name = name.replace(['"', '\\'], "").replace('[', ".[");
    let parts: Vec<_> = name
        .split('.')
        .filter(|it| !it.is_empty())
        .take(NESTING)
        .collect();
    let (mut rest, mut steps) = (parts.as_slice(), Vec::new());
    let (mut at, mut has_room) = (Some(defaults), false);
    while let [first, ..] = rest {
        has_room |= !steps.is_empty() && at.is_some_and(|it| is_blank(it) || it.is_array());
        // A key may have dots of its own.
        let is_key =
            |count: &usize| at.is_some_and(|it| it.get(rest[..*count].join(".")).is_some());
        let count = (1..=rest.len()).find(is_key).unwrap_or(1);
        let key = match first.starts_with('[') {
            true => Note::ITEMS.to_owned(),
            false => rest[..count].join("."),
        };
        at = at.and_then(|it| it.get(&key));
        steps.push(key);
        rest = &rest[count..];
    }
    (steps, has_room || at.is_some())
}

/// `text` without a leading `(type)`, which goes into `note`.
pub(super) fn typed<'a>(text: &'a str, note: &mut Note) -> &'a str {
    let Some((_, [word, rest])) = TYPED.captures(text).map(|it| it.extract()) else {
        return text;
    };
    let is_type = word.starts_with("tpl") || word.contains(['/', '[', '|']);
    match type_named(word).or(is_type.then_some(word)) {
        Some(name) => note.type_name = Some(name.to_owned()),
        None => return text,
    }
    rest
}

/// The comment lines of a block, without the annotations, and each annotation with the number of
/// those lines that come before it.
fn split_annotations<'a>(block: &[&'a str]) -> (Vec<&'a str>, Vec<(usize, &'a str, &'a str)>) {
    let (mut kept, mut annotations) = (Vec::new(), Vec::new());
    for line in block {
        let annotation = line.trim_start().strip_prefix('@');
        match annotation.map(|it| it.split_once(' ').unwrap_or((it, ""))) {
            Some(("deprecated", _)) | None => kept.push(*line),
            Some((name, text)) => annotations.push((kept.len(), name, text)),
        }
    }
    (kept, annotations)
}

/// How a block of comment lines starts.
#[derive(Clone, Copy)]
pub(super) enum Opening<'a> {
    Plain,
    /// With helm-docs' `--` and this text, which is about the next key, commented out or not.
    Marked(&'a str),
    /// With the name of its value and this text, so that all of it is about that value.
    Named(&'a str),
}

/// Whether the YAML `lines`, which follow a marked text, are a key that the text is about instead.
fn is_other_key(words: &[&str], lines: &[&str], key: &str, value: Option<&Value>) -> bool {
    let Some(other) = prose::key_of(lines[0]).filter(|_| indent(lines[0]) == 0) else {
        return false;
    };
    let text = words.join("").to_lowercase().replace([' ', '-', '_'], "");
    let has = |text: &str, name: &str| text.contains(&name.to_lowercase().replace(['-', '_'], ""));
    // A text names its own subject first. After a comma or a full stop, it may speak of any key.
    let subject = text.split([',', '.', ';']).next().unwrap_or_default();
    let is_inside = lines[0].starts_with('-') || value.is_some_and(|it| it.get(other).is_some());
    // Above a map, or a value that is left open, the key may be an example of an entry.
    let takes_entries = value.is_some_and(|it| it.is_null() || it.is_object());
    !is_inside && (has(&text, other) || !(takes_entries || has(subject, key)))
}

/// Reads a block of comment lines about `key`.
pub(super) fn describe(
    note: &mut Note,
    opening: Opening<'_>,
    block: &[&str],
    key: &str,
    value: Option<&Value>,
) {
    let (kept, mut annotations) = split_annotations(block);
    let mut words = match opening {
        Opening::Plain => Vec::new(),
        Opening::Marked(first) | Opening::Named(first) => vec![first],
    };
    let runs = prose::runs(kept);
    let mut passed = 0;
    for (index, run) in runs.iter().enumerate() {
        let lines = match run {
            Run::Prose(line) => {
                words.push(line);
                passed += 1;
                continue;
            }
            Run::Yaml(lines) => lines,
        };
        let last = words.iter().rfind(|it| !it.trim().is_empty());
        let is_list = lines[0].trim_start().starts_with('-');
        let is_announced = last.is_some_and(|it| prose::introduces(it.trim()));
        let fits = value.is_some_and(|it| match is_list {
            true => it.is_array(),
            false => it.is_object() && is_blank(it) && index + 1 == runs.len(),
        });
        let is_about_other = || match opening {
            Opening::Plain => !words.iter().any(|it| it.starts_with(key)),
            Opening::Marked(_) => is_other_key(&words, lines, key, value),
            Opening::Named(_) => false,
        };
        if is_list && last.is_some() && !fits && value.is_some_and(|it| !it.is_null()) {
            // A list above a value that is none gives its choices.
            words.extend(lines);
        } else if prose::key_of(lines[0]) == Some(key) || is_announced || (last.is_some() && fits) {
            note.examples.push(prose::example(lines, key));
        } else if is_about_other() {
            // Another key, commented out, and all that stands above it was about that one.
            words.clear();
            annotations.retain(|(before, ..)| *before > passed);
            note.type_name = None;
        }
        passed += lines.len();
    }
    for (_, name, text) in annotations {
        match name {
            "default" => {
                note.default = Some(text.trim().trim_start_matches("--").trim().to_owned())
            }
            "ignored" | "ignore" => note.is_hidden = true,
            _ => {}
        }
    }
    note.examples.retain(|it| !is_blank(it));
    let text = prose::text(&words, !note.examples.is_empty());
    let unlabelled = text.strip_prefix(key).and_then(|it| it.strip_prefix(": "));
    note.description = unlabelled.unwrap_or(&text).to_owned();
}
