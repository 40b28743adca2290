//! Byte offsets, and their conversion to lines and columns once somebody needs them.

use crate::syntax::{Position, SyntaxError};

/// A syntax error that knows only its byte offset.
#[derive(Debug)]
pub(super) struct Fault {
    offset: usize,
    message: String,
    help: String,
}

pub(super) type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub(super) fn new(offset: usize, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            offset,
            message: message.into(),
            help: help.into(),
        }
    }

    pub(super) fn locate(self, locator: &mut Locator<'_>) -> SyntaxError {
        SyntaxError {
            at: Some(locator.at(self.offset)),
            message: self.message,
            help: self.help,
        }
    }
}

/// Source text made short and printable enough to quote in a message.
pub(super) fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let mut shown = String::new();
    for (count, character) in String::from_utf8_lossy(text).chars().enumerate() {
        if count == LONGEST {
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

/// Finds the positions of ascending offsets in one pass over the source.
pub(super) struct Locator<'a> {
    source: &'a [u8],
    offset: usize,
    position: Position,
}

impl<'a> Locator<'a> {
    pub(super) fn new(source: &'a [u8]) -> Self {
        Self {
            source,
            offset: 0,
            position: Position { line: 1, column: 1 },
        }
    }

    /// The position of `offset`, which is at or after the one last asked for.
    pub(super) fn at(&mut self, offset: usize) -> Position {
        let passed = self.source.get(self.offset..offset).unwrap_or_default();
        let Position { line, column } = &mut self.position;
        for character in String::from_utf8_lossy(passed).chars() {
            if character == '\n' {
                (*line, *column) = (line.saturating_add(1), 1);
            } else {
                *column = column.saturating_add(1);
            }
        }
        self.offset = offset;
        self.position
    }
}
