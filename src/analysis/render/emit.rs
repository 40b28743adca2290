//! Writes YAML that has the same meaning in YAML 1.1, which Kubernetes reads, and in YAML 1.2.

use charthouse_syntax::yaml::{self, Dialect};
use serde_json::Value;

use super::RenderError;

/// Returns a YAML stream with one document for each of `values`.
pub(crate) fn documents(values: &[Value]) -> String {
    let document = |value| format!("---\n{}\n", format_block(value, ""));
    values.iter().map(document).collect()
}

/// Removes the empty documents from a tool's output, and leaves the others exactly as written.
pub(super) fn remove_empty_documents(output: &str) -> Result<String, RenderError> {
    let mut kept = String::new();
    let lines: Vec<&str> = output.split_inclusive('\n').collect();
    for lines in lines.split(|line| line.trim_end() == "---") {
        let text = lines.concat();
        let read = yaml::parse_all(&text, Dialect::Helm).map_err(RenderError::OutputNotYaml)?;
        if read.iter().any(|document| !document.value.is_null()) {
            let end = if text.ends_with('\n') { "" } else { "\n" };
            kept.extend(["---\n", &text, end]);
        }
    }
    Ok(kept)
}

/// Formats `value` in block style. The first line continues the caller's line, and each later line
/// starts with `indent`.
fn format_block(value: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let entry = |(key, value): (&String, &Value)| {
        let is_nested = value.as_object().is_some_and(|map| !map.is_empty())
            || value.as_array().is_some_and(|items| !items.is_empty());
        let separator = if is_nested {
            format!("\n{inner}")
        } else {
            " ".to_owned()
        };
        format!(
            "{}:{separator}{}",
            format_string(key),
            format_block(value, &inner)
        )
    };
    let item = |value| format!("- {}", format_block(value, &inner));
    let lines: Vec<String> = match value {
        Value::Object(keys) if !keys.is_empty() => keys.iter().map(entry).collect(),
        Value::Array(items) if !items.is_empty() => items.iter().map(item).collect(),
        Value::String(text) => return format_string(text),
        other => return other.to_string(),
    };
    lines.join(&format!("\n{indent}"))
}

fn format_string(text: &str) -> String {
    const RESERVED_WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && (text.chars()).all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
        && !RESERVED_WORDS
            .iter()
            .any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        return text.to_owned();
    }
    // JSON allows these characters unescaped, but they are unsafe in YAML or on a terminal.
    let escaped = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    Value::from(text).to_string().chars().map(escaped).collect()
}
