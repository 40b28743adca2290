//! Telling a comment's prose from the YAML that is commented out in it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::syntax::yaml::{self, Dialect};

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static ENTRY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^\s*(- +)?["']?([\w./-]+)["']?:(?:\s+(.*))?$"#));
static INTRODUCTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|[\s(,]+)(?:for |an? )?(?:examples?|e\.?g\.?|ex)[:.]?$"));

/// Words that prose puts before a colon.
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

/// Lines of one sort, without their `#`.
pub(super) enum Run<'a> {
    Prose(&'a str),
    Yaml(Vec<&'a str>),
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The key of a line such as `- name: web`.
pub(super) fn key_of(line: &str) -> Option<&str> {
    Some(ENTRY.captures(line)?.get(2)?.as_str())
}

fn is_value(text: &str) -> bool {
    let text = text.split(" #").next().unwrap_or(text).trim();
    !text.contains(' ') || text.starts_with(['"', '\'', '[', '{', '<', '|', '&', '#'])
}

fn opens_yaml(line: &str) -> bool {
    let Some(entry) = ENTRY.captures(line) else {
        let item = line.trim_start().strip_prefix("- ");
        return item.is_some_and(|it| is_value(it) && !it.starts_with("http"));
    };
    let (key, value) = (&entry[2], entry.get(3).map_or("", |it| it.as_str()));
    let is_word =
        key.starts_with(char::is_uppercase) && key.chars().skip(1).all(char::is_lowercase);
    !is_word && !LABELS.contains(&key.to_lowercase().as_str()) && is_value(value)
}

pub(super) fn runs<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<Run<'a>> {
    let mut runs = Vec::new();
    for line in lines {
        match runs.last_mut() {
            Some(Run::Yaml(yaml))
                if opens_yaml(line)
                    || indent(line) > indent(yaml[0])
                    || line.trim_start().starts_with(['#', '}', ']'])
                    || (line.trim_start().starts_with("- ") && !line.contains("://")) =>
            {
                yaml.push(line)
            }
            _ if opens_yaml(line) => runs.push(Run::Yaml(vec![line])),
            _ => runs.push(Run::Prose(line)),
        }
    }
    runs
}

/// Whether `line` announces an example.
pub(super) fn introduces(line: &str) -> bool {
    line.ends_with(':') || INTRODUCTION.is_match(line)
}

/// Whether `line` is a new sentence, although what came `before` has no full stop.
fn starts_sentence(before: &str, line: &str) -> bool {
    let last = before.rsplit(char::is_whitespace).next().unwrap_or("");
    // After a short word such as "the", the capital is a name's.
    last.len() > 4 && !last.ends_with(['.', ',']) && line.starts_with(char::is_uppercase)
}

/// Lines joined into paragraphs, without rules of dashes or the words that led to an example.
pub(super) fn text(lines: &[&str], had_example: bool) -> String {
    let mut text = String::new();
    let mut gap = "";
    for line in lines {
        let line = line.trim().trim_end_matches(" ##").trim_end_matches(" #");
        let line = if had_example {
            INTRODUCTION.replace(line, "")
        } else {
            line.into()
        };
        if !line.contains(char::is_alphanumeric) {
            gap = "\n\n";
            continue;
        }
        let is_apart = line.starts_with(['-', '*'])
            || line.to_lowercase().starts_with("ref:")
            || starts_sentence(&text, &line);
        if !text.is_empty() {
            text.push_str(if gap == " " && is_apart { "\n" } else { gap });
        }
        text.push_str(&line);
        gap = " ";
    }
    text
}

/// Commented-out YAML as a value for the key `name`, or as text if it doesn't parse.
pub(super) fn example(lines: &[&str], name: &str) -> Value {
    let margin = lines.iter().map(|line| indent(line)).min().unwrap_or(0);
    let text = lines
        .iter()
        .map(|line| &line[margin..])
        .collect::<Vec<_>>()
        .join("\n");
    // Each alias could expand as far as a whole file's may.
    let parsed = (!text.contains(" &")).then(|| yaml::parse(&text, Dialect::Helm).ok());
    match parsed.flatten().map(|document| document.value) {
        Some(Value::Object(mut keys)) => keys.shift_remove(name).unwrap_or(keys.into()),
        Some(value) => value,
        None => text.into(),
    }
}
