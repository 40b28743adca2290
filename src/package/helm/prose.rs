//! Separates the prose in a comment from commented-out YAML.

use std::sync::LazyLock;

use charthouse_syntax::{
    text::fence_margins,
    yaml::{self, Dialect},
};
use regex::Regex;
use serde_json::Value;

use crate::package::fixed_regex::fixed_regex;

static KEY_VALUE: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#"^\s*(- +)?["']?([\w./-]+)["']?:(?:\s+(.*))?$"#));
static NUMBERED_ITEM: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"^[1-9][.)] "));
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"(?i)(?:^|[\s(,]+)(?:for |an? )?(?:examples?|e\.?g\.?|ex)[:.]?$")
});

/// Words that are followed by a colon in prose, and so are not YAML keys.
const LABELS: [&str; 22] = [
    "default",
    "defaults",
    "doc",
    "docs",
    "documentation",
    "e.g",
    "e.g.",
    "eg",
    "ex",
    "example",
    "examples",
    "i.e.",
    "important",
    "info",
    "note",
    "ref",
    "reference",
    "refs",
    "see",
    "todo",
    "usage",
    "warning",
];

/// A line of prose, or consecutive lines of YAML, without the leading `#`.
pub(super) enum Segment<'a> {
    Prose(&'a str),
    Yaml(Vec<&'a str>),
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Returns the key of a line such as `- name: web`.
pub(super) fn key_of(line: &str) -> Option<&str> {
    Some(KEY_VALUE.captures(line)?.get(2)?.as_str())
}

fn is_value(text: &str) -> bool {
    let text = text.split(" #").next().unwrap_or(text).trim();
    !text.contains(' ') || text.starts_with(['"', '\'', '[', '{', '<', '|', '&', '#'])
}

fn starts_yaml(line: &str) -> bool {
    let Some(entry) = KEY_VALUE.captures(line) else {
        let item = line.trim_start().strip_prefix("- ");
        return item.is_some_and(|item| is_value(item) && !item.starts_with("http"));
    };
    let (key, value) = (&entry[2], entry.get(3).map_or("", |group| group.as_str()));
    let is_word =
        key.starts_with(char::is_uppercase) && key.chars().skip(1).all(char::is_lowercase);
    !is_word && !LABELS.contains(&key.to_lowercase().as_str()) && is_value(value)
}

/// Splits `lines` into prose and YAML. A fenced block is part of the prose, whatever it contains.
pub(super) fn split_segments<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<Segment<'a>> {
    let lines: Vec<_> = lines.into_iter().collect();
    let mut segments = Vec::new();
    for (&line, fence) in lines.iter().zip(fence_margins(&lines)) {
        match segments.last_mut() {
            _ if fence.is_some() => segments.push(Segment::Prose(line)),
            Some(Segment::Yaml(yaml))
                if starts_yaml(line)
                    || indent(line) > indent(yaml[0])
                    || line.trim_start().starts_with(['#', '}', ']'])
                    || (line.trim_start().starts_with("- ") && !line.contains("://")) =>
            {
                yaml.push(line)
            }
            _ if starts_yaml(line) => segments.push(Segment::Yaml(vec![line])),
            _ => segments.push(Segment::Prose(line)),
        }
    }
    segments
}

/// Returns whether `line` introduces an example.
pub(super) fn introduces_example(line: &str) -> bool {
    line.ends_with(':') || INTRODUCTION.is_match(line)
}

/// Returns whether `line` starts a new sentence, although the text `before` it has no full stop.
fn starts_sentence(before: &str, line: &str) -> bool {
    let last = before.rsplit(char::is_whitespace).next().unwrap_or("");
    // After a short word such as "the", a capital letter starts a name rather than a sentence.
    last.len() > 4 && !last.ends_with(['.', ',']) && line.starts_with(char::is_uppercase)
}

/// Joins lines into paragraphs, omitting separator lines and the words that introduce an example.
/// A fenced block keeps its lines.
pub(super) fn join_paragraphs(lines: &[&str], had_example: bool) -> String {
    let mut text = String::new();
    let mut separator = "";
    for (line, fence) in lines.iter().zip(fence_margins(lines)) {
        if let Some(margin) = fence {
            let line_break = if text.is_empty() { "" } else { "\n" };
            text.extend([line_break, line[margin..].trim_end()]);
            separator = "\n";
            continue;
        }
        let line = line.trim().trim_end_matches(" ##").trim_end_matches(" #");
        let line = if had_example {
            INTRODUCTION.replace(line, "")
        } else {
            line.into()
        };
        if !line.contains(char::is_alphanumeric) {
            separator = "\n\n";
            continue;
        }
        let needs_new_line = line.starts_with(['-', '*'])
            || NUMBERED_ITEM.is_match(&line)
            || line.to_lowercase().starts_with("ref:")
            || starts_sentence(&text, &line);
        if !text.is_empty() {
            text.push_str(if separator == " " && needs_new_line {
                "\n"
            } else {
                separator
            });
        }
        text.push_str(&line);
        separator = " ";
    }
    text
}

/// Parses commented-out YAML as a value for the key `name`. Returns it as a string if it does not
/// parse.
pub(super) fn parse_example(lines: &[&str], name: &str) -> Value {
    let margin = lines.iter().map(|line| indent(line)).min().unwrap_or(0);
    let text = lines
        .iter()
        .map(|line| &line[margin..])
        .collect::<Vec<_>>()
        .join("\n");
    // YAML with anchors is not parsed, because each example could otherwise expand as much as a
    // whole file may.
    let parsed = (!text.contains(" &")).then(|| yaml::parse(&text, Dialect::Helm).ok());
    match parsed.flatten().map(|document| document.value) {
        Some(Value::Object(mut keys)) => keys.shift_remove(name).unwrap_or(keys.into()),
        Some(value) => value,
        None => text.into(),
    }
}
