//! Chooses between the ways to write a string.

use super::{flavor::Flavor, retyped::is_retyped};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// A block that starts with `|`.
    Literal,
}

pub(super) fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Returns whether `character` may be written without an escape.
pub(super) fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

/// Returns whether all of `text` is printable ASCII on one line, which most strings are.
pub(super) fn is_simple(text: &[u8]) -> bool {
    // Without an early exit, the loop handles many bytes at once.
    (text.iter()).fold(true, |is_simple, byte| {
        is_simple & matches!(byte, b' '..=b'~')
    })
}

pub(super) fn choose(text: &str, is_simple: bool, flavor: Flavor) -> Style {
    if !is_simple && let Some(style) = style_for_special_characters(text, flavor) {
        style
    } else if is_retyped(text, flavor) {
        Style::DoubleQuoted
    } else if looks_like_syntax(text.as_bytes()) {
        Style::SingleQuoted
    } else {
        Style::Plain
    }
}

fn style_for_special_characters(text: &str, flavor: Flavor) -> Option<Style> {
    let is_block = text.contains('\n');
    let allows_tabs = is_block && flavor == Flavor::Pretty;
    let (mut previous, mut has_break) = ('\0', false);
    for character in text.chars() {
        let is_allowed = match character {
            ' ' => is_block || !is_break(previous),
            '\t' => allows_tabs,
            _ => is_printable(character) && !(previous == ' ' && is_break(character)),
        };
        if !is_allowed {
            return Some(Style::DoubleQuoted);
        }
        has_break |= is_break(character);
        previous = character;
    }
    match is_block {
        true if previous == ' ' => Some(Style::DoubleQuoted),
        true => Some(Style::Literal),
        false => has_break.then_some(Style::SingleQuoted),
    }
}

fn looks_like_syntax(text: &[u8]) -> bool {
    match text {
        [
            b' ' | b'#' | b',' | b'[' | b']' | b'{' | b'}' | b'&' | b'*',
            ..,
        ]
        | [b'!' | b'|' | b'>' | b'\'' | b'"' | b'%' | b'@' | b'`', ..]
        | [b'?' | b'-']
        | [b'?' | b'-', b' ', ..]
        | [b'-', b'-', b'-', ..]
        | [b'.', b'.', b'.', ..]
        | [.., b' ' | b':'] => true,
        _ => (text.windows(2)).any(|pair| matches!(pair, b": " | b" #")),
    }
}
