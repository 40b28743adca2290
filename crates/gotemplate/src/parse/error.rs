//! The parser's errors, which store a byte offset until a line and column are needed.

use charthouse_syntax::{SyntaxError, text::Locator};

/// A syntax error at a byte offset.
#[derive(Debug)]
pub(crate) struct OffsetError {
    offset: usize,
    message: String,
    help: String,
}

pub(crate) type ParseResult<T> = Result<T, OffsetError>;

impl OffsetError {
    pub(crate) fn new(offset: usize, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            offset,
            message: message.into(),
            help: help.into(),
        }
    }

    pub(crate) fn locate(self, locator: &mut Locator<'_>) -> SyntaxError {
        SyntaxError {
            position: Some(locator.locate(self.offset)),
            message: self.message,
            help: self.help,
        }
    }
}

/// Truncates source text and escapes its control characters, for quoting in a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const MAX_CHARS: usize = 60;
    let mut shown = String::new();
    for (count, character) in String::from_utf8_lossy(text).chars().enumerate() {
        if count == MAX_CHARS {
            shown.push_str("...");
            break;
        } else if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
