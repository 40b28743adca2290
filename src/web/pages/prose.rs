//! Converts a package's plain text to HTML.

use askama::filters::{Html, escape};
use charthouse_core::shorten;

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

/// Returns the first sentence of `text`, as HTML.
pub(super) fn first_sentence(text: &str) -> String {
    let paragraph = text.trim().split("\n\n").next().unwrap_or_default();
    let line = shorten(paragraph, 400).replace('\n', " ");
    prose(line.split_inclusive(". ").next().unwrap_or_default(), 140)
}

/// Returns whether every word of `query` occurs in one of `texts`, ignoring case.
pub(super) fn matches(query: &str, texts: [&str; 2]) -> bool {
    let text = texts.join(" ").to_lowercase();
    let mut words = query.split_whitespace().take(16);
    words.all(|word| text.contains(&word.to_lowercase()))
}
