//! Splits `values.yaml` into lines, and reads one block of comment lines into documentation.

use std::sync::LazyLock;

use charthouse_syntax::text::fence_margins;
use regex::Regex;
use serde_json::Value;

use super::prose::{self, Segment, indent};
use crate::package::{
    fixed_regex::fixed_regex,
    model::{ValueDocs, is_blank},
};

static TYPE_PREFIX: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"^\(([\w/\[\]| ]+)\)\s*(.*)$"));
static BLOCK_SCALAR: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"[:-]\s+(?:[&!]\S+\s+)*[|>][+\d-]*\s*(?:#.*)?$"));

pub(super) struct ValuesLine<'a> {
    pub(super) text: &'a str,
    /// The text after the `#` characters and one space, if the line contains only a comment.
    pub(super) comment: Option<&'a str>,
    /// Whether the line is already accounted for, for example as an annotation or as a comment that
    /// names its value.
    pub(super) is_consumed: bool,
}

pub(super) fn split_lines(text: &str) -> Vec<ValuesLine<'_>> {
    // The indentation of the line that opened the current block scalar, and of its content.
    let mut scalar: Option<(usize, Option<usize>)> = None;
    let mut in_schema = false;
    let mut lines = Vec::new();
    for text in charthouse_syntax::text::lines(text.trim_start_matches('\u{feff}')) {
        if let Some((outer, inner)) = scalar.as_mut().filter(|_| !text.trim().is_empty()) {
            let min_indent = *inner.get_or_insert(indent(text).max(*outer + 1));
            scalar.take_if(|_| indent(text) < min_indent);
        }
        let marked = text.trim().strip_prefix('#').filter(|_| scalar.is_none());
        let comment = marked.map(|rest| rest.trim_start_matches('#'));
        let comment = comment.map(|rest| rest.strip_prefix(' ').unwrap_or(rest));
        if scalar.is_none() && comment.is_none() && BLOCK_SCALAR.is_match(text) {
            scalar = Some((indent(text), None));
        }
        let is_fence = matches!(comment.map(str::trim), Some("@schema" | "@schema.root"));
        in_schema = comment.is_some() && in_schema != is_fence;
        let is_consumed = in_schema || is_fence;
        lines.push(ValuesLine {
            text,
            comment,
            is_consumed,
        });
    }
    lines
}

/// Returns the JSON Schema type that `word` means in a comment.
pub(super) fn json_type_for(word: &str) -> Option<&'static str> {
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

/// Returns `text` without a leading `(type)`, and stores that type in `docs`.
pub(super) fn strip_type_prefix<'a>(text: &'a str, docs: &mut ValueDocs) -> &'a str {
    let Some((_, [word, rest])) = TYPE_PREFIX.captures(text).map(|groups| groups.extract()) else {
        return text;
    };
    let is_type = word.starts_with("tpl") || word.contains(['/', '[', '|']);
    match json_type_for(word).or(is_type.then_some(word)) {
        Some(name) => docs.type_name = Some(name.to_owned()),
        None => return text,
    }
    rest
}

/// Splits a block into its ordinary comment lines and its annotations. Each annotation comes with
/// the number of ordinary lines before it.
fn split_annotations<'a>(block: &[&'a str]) -> (Vec<&'a str>, Vec<(usize, &'a str, &'a str)>) {
    let (mut kept, mut annotations) = (Vec::new(), Vec::new());
    for (line, fence) in block.iter().zip(fence_margins(block)) {
        let annotation = (line.trim_start().strip_prefix('@')).filter(|_| fence.is_none());
        match annotation.map(|rest| rest.split_once(' ').unwrap_or((rest, ""))) {
            Some(("deprecated", _)) | None => kept.push(*line),
            Some((name, text)) => annotations.push((kept.len(), name, text)),
        }
    }
    (kept, annotations)
}

/// How a block of comment lines starts.
#[derive(Clone, Copy)]
pub(super) enum BlockStart<'a> {
    Plain,
    /// The block starts with helm-docs' `--` and this text. It describes the next key, even if that
    /// key is commented out.
    Marked(&'a str),
    /// The block starts with the name of a value and this text, so all of it describes that value.
    Named(&'a str),
}

/// Returns whether the YAML `lines` after a `--` comment are a different, commented-out key that
/// the comment describes instead of `key`.
fn is_other_key(prose_lines: &[&str], lines: &[&str], key: &str, value: Option<&Value>) -> bool {
    let Some(other) = prose::key_of(lines[0]).filter(|_| indent(lines[0]) == 0) else {
        return false;
    };
    let text = prose_lines
        .join("")
        .to_lowercase()
        .replace([' ', '-', '_'], "");
    let has = |text: &str, name: &str| text.contains(&name.to_lowercase().replace(['-', '_'], ""));
    // A comment names its subject first. After a comma or a full stop, it may mention any key.
    let subject = text.split([',', '.', ';']).next().unwrap_or_default();
    let is_inside =
        lines[0].starts_with('-') || value.is_some_and(|value| value.get(other).is_some());
    // Above a map or a null value, the commented-out key may be an example entry.
    let takes_entries = value.is_some_and(|value| value.is_null() || value.is_object());
    !is_inside && (has(&text, other) || !(takes_entries || has(subject, key)))
}

/// Reads a block of comment lines that describes `key` into `docs`.
pub(super) fn read_block(
    docs: &mut ValueDocs,
    start: BlockStart<'_>,
    block: &[&str],
    key: &str,
    value: Option<&Value>,
) {
    let (kept, mut annotations) = split_annotations(block);
    let mut prose_lines = match start {
        BlockStart::Plain => Vec::new(),
        BlockStart::Marked(first) | BlockStart::Named(first) => vec![first],
    };
    let segments = prose::split_segments(kept);
    let mut lines_read = 0;
    for (index, segment) in segments.iter().enumerate() {
        let lines = match segment {
            Segment::Prose(line) => {
                prose_lines.push(line);
                lines_read += 1;
                continue;
            }
            Segment::Yaml(lines) => lines,
        };
        let last = prose_lines.iter().rfind(|line| !line.trim().is_empty());
        let is_list = lines[0].trim_start().starts_with('-');
        let is_introduced = last.is_some_and(|line| prose::introduces_example(line.trim()));
        let fits = value.is_some_and(|value| match is_list {
            true => value.is_array(),
            false => value.is_object() && is_blank(value) && index + 1 == segments.len(),
        });
        let is_about_other = || match start {
            BlockStart::Plain => !prose_lines.iter().any(|line| line.starts_with(key)),
            BlockStart::Marked(_) => is_other_key(&prose_lines, lines, key, value),
            BlockStart::Named(_) => false,
        };
        if is_list && last.is_some() && !fits && value.is_some_and(|value| !value.is_null()) {
            // A list above a value that is not a list enumerates the allowed values.
            prose_lines.extend(lines);
        } else if prose::key_of(lines[0]) == Some(key) || is_introduced || (last.is_some() && fits)
        {
            docs.examples.push(prose::parse_example(lines, key));
        } else if is_about_other() {
            // This is a different, commented-out key, and everything above it described that key.
            prose_lines.clear();
            annotations.retain(|(before, ..)| *before > lines_read);
            docs.type_name = None;
        }
        lines_read += lines.len();
    }
    for (_, name, text) in annotations {
        match name {
            "default" => {
                docs.default = Some(text.trim().trim_start_matches("--").trim().to_owned())
            }
            "ignored" | "ignore" => docs.is_hidden = true,
            _ => {}
        }
    }
    docs.examples.retain(|example| !is_blank(example));
    let text = prose::join_paragraphs(&prose_lines, !docs.examples.is_empty());
    let unlabelled = text
        .strip_prefix(key)
        .and_then(|rest| rest.strip_prefix(": "));
    docs.description = unlabelled.unwrap_or(&text).to_owned();
}
