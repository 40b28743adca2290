//! Makes untrusted text safe to print on a terminal or to put in XML.

use std::fmt::Display;

/// Returns `text` as one line, with line breaks and tabs as spaces and other control characters
/// replaced.
pub(crate) fn sanitize_line(text: impl Display) -> String {
    let flatten = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        _ => sanitize_char(c),
    };
    text.to_string().chars().map(flatten).collect()
}

/// Replaces a character that could control a terminal, end a line, or reorder the surrounding text.
pub(crate) fn sanitize_char(c: char) -> char {
    let affects_layout = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if affects_layout || (c.is_control() && c != '\t') {
        char::REPLACEMENT_CHARACTER
    } else {
        c
    }
}

/// Escapes `text` for XML. Most control characters, U+FFFE and U+FFFF are replaced, because XML
/// does not allow them even as character references.
pub(crate) fn escape_xml(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\n' => escaped.push('\n'),
            '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(sanitize_char(character)),
        }
    }
    escaped
}
