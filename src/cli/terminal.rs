//! Decides whether to use colour, and makes untrusted text safe to print on a terminal.

use std::{
    env,
    fmt::Display,
    io::{self, IsTerminal},
};

#[derive(Clone, Copy)]
pub(super) enum Colour {
    On,
    Off,
}

impl Colour {
    pub(super) fn for_stdout() -> Self {
        let is_unwanted = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|name| name == "dumb");
        if io::stdout().is_terminal() && !is_unwanted {
            Self::On
        } else {
            Self::Off
        }
    }
}

/// Returns `text` as one line, with line breaks and tabs as spaces and other control characters
/// replaced.
pub(super) fn sanitize_line(text: impl Display) -> String {
    let flatten = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        _ => sanitize_char(c),
    };
    text.to_string().chars().map(flatten).collect()
}

/// Replaces a character that could control a terminal, end a line, or reorder the surrounding text.
pub(super) fn sanitize_char(c: char) -> char {
    let affects_layout = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if affects_layout || (c.is_control() && c != '\t') {
        char::REPLACEMENT_CHARACTER
    } else {
        c
    }
}
