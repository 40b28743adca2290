//! Parses docstrings in the NumPy style.

use std::collections::HashMap;

use super::Type;
use crate::text::fence_margins;

#[derive(Debug, Default)]
pub struct Docstring<'a> {
    pub description: String,
    pub examples: String,
    /// The documented attributes, by name.
    pub attributes: HashMap<&'a str, AttributeDoc<'a>>,
}

/// The documentation of one attribute: a line such as `port : int, default is 80, optional`, and
/// the description below it.
#[derive(Debug, Default)]
pub struct AttributeDoc<'a> {
    pub line: u32,
    pub type_text: &'a str,
    pub default: Option<&'a str>,
    pub optional: Option<bool>,
    pub description: String,
}

#[derive(Clone, Copy)]
enum Section {
    Description,
    /// The `Attributes` section, with the indentation of its title.
    Attributes(usize),
    Examples,
}

/// Parses a docstring that starts on `first_line`. A description can continue at any indentation,
/// so a line such as `Note: see below` starts an entry only if `is_attribute` accepts its name.
pub fn parse(text: &str, first_line: u32, is_attribute: impl Fn(&str) -> bool) -> Docstring<'_> {
    let mut entries = HashMap::new();
    let (mut description, mut examples) = (Vec::new(), Vec::new());
    let (mut section, mut current) = (Section::Description, None);
    let mut lines = text.lines().zip(first_line..=u32::MAX).peekable();
    while let Some((line, number)) = lines.next() {
        let trimmed = line.trim();
        let is_underline = |(next, _): &(&str, u32)| {
            next.contains("---") && next.trim().bytes().all(|byte| byte == b'-')
        };
        let is_title = matches!(
            trimmed,
            "Attributes" | "Examples" | "Example" | "Parameters" | "Notes" | "See Also"
        );
        if is_title && let Some((underline, _)) = lines.next_if(is_underline) {
            section = match trimmed {
                "Attributes" => Section::Attributes(indent(underline)),
                "Examples" | "Example" => Section::Examples,
                _ => {
                    description.extend(["", line]);
                    Section::Description
                }
            };
            continue;
        }
        match section {
            Section::Description => description.push(line),
            Section::Examples => examples.push(line),
            Section::Attributes(margin) => {
                // Some authors indent the whole list below its title.
                let margin = current.map_or(usize::MAX, |(_, last)| margin.max(last));
                let found =
                    (indent(line) <= margin).then(|| parse_entry(trimmed, number, &is_attribute));
                if let Some((name, entry)) = found
                    .flatten()
                    .filter(|(name, _)| !entries.contains_key(*name))
                {
                    entries.insert(name, entry);
                    current = Some((name, indent(line)));
                } else if let Some(entry) = current.and_then(|(name, _)| entries.get_mut(name)) {
                    entry.description.push('\n');
                    entry.description.push_str(line);
                }
            }
        }
    }
    for entry in entries.values_mut() {
        entry.description = trim_lines(&entry.description);
    }
    // The first line starts right after the quotes, so its indentation is meaningless.
    let first = description
        .first_mut()
        .map(std::mem::take)
        .unwrap_or_default();
    Docstring {
        description: format!("{first}{}", dedent(&description)).trim().to_owned(),
        examples: dedent(&examples).trim_matches('\n').to_owned(),
        attributes: entries,
    }
}

fn parse_entry<'a>(
    trimmed: &'a str,
    line: u32,
    is_attribute: impl Fn(&str) -> bool,
) -> Option<(&'a str, AttributeDoc<'a>)> {
    let (name, rest) = trimmed
        .split_once(" : ")
        .filter(|(name, _)| !name.contains(' '))
        .or(trimmed.split_once(':'))
        .unwrap_or((trimmed, ""));
    let name = name
        .trim()
        .trim_end_matches('?')
        .trim_start_matches('$')
        .trim_matches('"');
    if name.is_empty() || name.contains(' ') {
        return None;
    }
    let mut entry = AttributeDoc {
        line,
        ..AttributeDoc::default()
    };
    let mut signature = rest.trim().trim_end_matches('.');
    let mut strip_optionality = |text: &'a str| {
        let (before, last) = text.rsplit_once(',').unwrap_or(("", text));
        let is_optional = last.trim().eq_ignore_ascii_case("optional");
        if !is_optional && !last.trim().eq_ignore_ascii_case("required") {
            return text;
        }
        entry.optional = Some(is_optional);
        before
    };
    signature = strip_optionality(signature);
    let markers = ["default is ", "defaults to ", "Default is "];
    if let Some((before, default)) = markers
        .iter()
        .find_map(|marker| signature.split_once(marker))
    {
        signature = strip_optionality(before.trim_end().trim_end_matches(','));
        entry.default = Some(default.trim());
    }
    let is_type = match Type::parse(signature) {
        // A single word could just as well be prose, so more evidence is needed.
        Some(Type::Named(_) | Type::Literal(_)) => {
            is_attribute(name)
                || entry.optional.is_some()
                || entry.default.is_some()
                || trimmed.contains(" : ")
        }
        parsed => parsed.is_some(),
    };
    if is_type {
        entry.type_text = signature.trim();
    } else if entry.optional.is_none() {
        is_attribute(name).then_some(())?;
        entry.default = None;
        entry.description = rest.to_owned();
    }
    Some((name, entry))
}

/// Removes the indentation of each line, apart from that inside a fenced block.
fn trim_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let trimmed = (lines.iter().zip(fence_margins(&lines)))
        .map(|(line, margin)| margin.map_or(line.trim(), |margin| line[margin..].trim_end()));
    trimmed.collect::<Vec<_>>().join("\n").trim().to_owned()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn dedent(lines: &[&str]) -> String {
    let non_blank = lines.iter().filter(|line| !line.trim().is_empty());
    let margin = non_blank.map(|line| indent(line)).min().unwrap_or(0);
    let lines = lines
        .iter()
        .map(|line| line.get(margin..).unwrap_or("").trim_end());
    lines.collect::<Vec<_>>().join("\n")
}
