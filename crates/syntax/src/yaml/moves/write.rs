//! Writes values as text that Helm reads back unchanged.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Serializer, Value, ser::PrettyFormatter};

use crate::yaml::escape::escape_json;
use crate::yaml::{Dialect, is_string_without_quotes, lines};

/// The line break and the width of one level of indentation that a file uses.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub(super) newline: &'static str,
    pub(super) width: usize,
}

impl Style {
    pub(super) fn lines(
        self,
        indent: usize,
        lines: impl IntoIterator<Item = impl Display>,
    ) -> String {
        let indent = " ".repeat(indent);
        let line = |text| format!("{indent}{text}{}", self.newline);
        lines.into_iter().map(line).collect()
    }

    /// Writes one line for each entry.
    pub(super) fn entries<'a>(
        self,
        indent: usize,
        entries: impl Iterator<Item = (&'a String, &'a Value)>,
    ) -> String {
        self.lines(indent, entries.map(flow_entry))
    }
}

pub(super) fn yaml(value: &Value, style: Style) -> String {
    style.lines(0, block(value, style).unwrap_or_else(|| vec![flow(value)]))
}

/// Returns the lines of a map or a list, unless it is empty.
fn block(value: &Value, style: Style) -> Option<Vec<String>> {
    let mut result = Vec::new();
    for (key, child) in value.as_object().into_iter().flatten() {
        match block(child, style) {
            Some(lines) => {
                result.push(format!("{}:", string(key)));
                result.extend(lines.iter().map(|line| " ".repeat(style.width) + line));
            }
            None => result.push(flow_entry((key, child))),
        }
    }
    for item in value.as_array().into_iter().flatten() {
        let lines = block(item, style).unwrap_or_else(|| vec![flow(item)]);
        let prefixes = std::iter::once("- ").chain(std::iter::repeat("  "));
        result.extend(
            prefixes
                .zip(lines)
                .map(|(prefix, line)| [prefix, &line].concat()),
        );
    }
    (!result.is_empty()).then_some(result)
}

/// Writes `value` on one line.
pub(super) fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(map) => {
            format!(
                "{{{}}}",
                Vec::from_iter(map.iter().map(flow_entry)).join(", ")
            )
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

fn flow_entry((key, value): (&String, &Value)) -> String {
    format!("{}: {}", string(key), flow(value))
}

pub(super) fn string(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_alphabetic() || "/_".contains(c))
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "/_.-".contains(c))
        && is_string_without_quotes(text, Dialect::Helm);
    if is_plain {
        return text.to_owned();
    }
    escape_json(&Value::from(text).to_string())
}

/// Writes JSON with the indentation of `original`, or on one line if that has none.
pub(super) fn json(value: &Value, original: &str, style: Style) -> Option<String> {
    let mut later = lines(original.trim()).skip(1).map(|(_, line)| line);
    let text = match later.find(|line| !line.trim().is_empty()) {
        Some(line) => {
            let indent = line.strip_suffix(line.trim_start())?;
            let formatter = PrettyFormatter::with_indent(indent.as_bytes());
            let mut writer = Serializer::with_formatter(Vec::new(), formatter);
            value.serialize(&mut writer).ok()?;
            String::from_utf8(writer.into_inner()).ok()?
        }
        None => value.to_string(),
    };
    Some(style.lines(0, escape_json(&text).lines()))
}
