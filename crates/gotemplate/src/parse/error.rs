//! The parser's errors, which store a byte offset until a line and column are needed.

use charthouse_syntax::{SyntaxError, text::Locator};

/// A syntax error at a byte offset.
#[derive(Debug)]
pub(crate) struct OffsetError {
    pub(crate) offset: usize,
    pub(crate) message: String,
    pub(crate) help: String,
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
