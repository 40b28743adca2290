//! Converts a package's plain text to HTML.

use std::sync::LazyLock;

use askama::filters::{Html, escape};
use charthouse_core::shorten;
use regex::Regex;

use crate::package::fixed_regex::fixed_regex;

pub(super) fn escaped(text: &str) -> String {
    let Ok(text) = escape(text, Html);
    text.to_string()
}

/// Converts at most `max_chars` characters of `text` to HTML, with text in backticks as code.
pub(super) fn prose(text: &str, max_chars: usize) -> String {
    let text = escaped(&shorten(text.trim(), max_chars)).replace("```", "`");
    let (mut html, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
    {
        html.extend([before, "<code>", code, "</code>"]);
        rest = after;
    }
    html + rest
}

/// Returns the first sentence of the description `text`, as HTML without links.
pub(super) fn first_sentence(text: &str) -> String {
    static MARKUP: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"!?\[([^\]]+)\]\([^)\s]+\)|\*\*(\w[^*]*)\*\*|<br ?/?>"));
    let text = text.trim();
    let start = &text[..text.floor_char_boundary(1000)];
    let paragraph = start.split("\n\n").next().unwrap_or_default();
    let paragraph = paragraph.split("\n```").next().unwrap_or_default();
    let line = MARKUP.replace_all(paragraph, "$1$2").replace('\n', " ");
    let mut ends = line.match_indices(". ").map(|(end, _)| &line[..=end]);
    let is_abbreviation =
        |sentence: &str| ["e.g.", "i.e."].iter().any(|end| sentence.ends_with(end));
    prose(
        ends.find(|sentence| !is_abbreviation(sentence))
            .unwrap_or(&line),
        140,
    )
}

/// Returns whether every word of `query` occurs in one of `texts`, ignoring case.
pub(super) fn matches(query: &str, texts: [&str; 2]) -> bool {
    let text = texts.join(" ").to_lowercase();
    let mut words = query.split_whitespace().take(16);
    words.all(|word| text.contains(&word.to_lowercase()))
}
