//! Writes indented lines, and the strings on them.

use super::{
    super::output::Output,
    style::{Style, is_break, is_printable},
};
use crate::fault::Limit;

/// A string is folded at the first space that has more columns than this before it.
const WIDTH: usize = 80;

pub(super) struct Lines<'a, 'h> {
    pub(super) out: Output<'a, 'h>,
    line_start: usize,
}

/// Where a string is written.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The indentation of its later lines.
    pub(super) indent: usize,
    pub(super) folds: bool,
}

impl<'a, 'h> Lines<'a, 'h> {
    pub(super) fn new(out: Output<'a, 'h>) -> Self {
        Self { out, line_start: 0 }
    }

    /// Ends the current line unless it is empty, and indents the next one.
    pub(super) fn start_line(&mut self, indent: usize) -> Result<(), Limit> {
        if !self.is_line_empty() {
            self.end_line('\n');
        }
        self.out.spaces(indent)
    }

    pub(super) fn string(&mut self, text: &str, style: Style, place: Place) -> Result<(), Limit> {
        match style {
            Style::Literal => self.literal(text, place.indent),
            Style::Plain => {
                let end = self.out.bytes.len() - self.line_start + text.len();
                if place.folds && end > WIDTH && text.contains(' ') {
                    return self.characters(text, style, place);
                }
                self.out.push(text);
                Ok(())
            }
            Style::SingleQuoted | Style::DoubleQuoted => {
                let is_single = style == Style::SingleQuoted;
                let quote = if is_single { "'" } else { "\"" };
                self.out.push(quote);
                self.characters(text, style, place)?;
                self.out.push(quote);
                Ok(())
            }
        }
    }

    fn is_line_empty(&self) -> bool {
        self.line_start == self.out.bytes.len()
    }

    fn end_line(&mut self, line_break: char) {
        self.character(line_break);
        self.line_start = self.out.bytes.len();
    }

    fn character(&mut self, character: char) {
        match u8::try_from(character) {
            Ok(byte @ ..0x80) => self.out.bytes.push(byte),
            _ => self.out.push(character.encode_utf8(&mut [0; 4])),
        }
    }

    fn characters(&mut self, text: &str, style: Style, place: Place) -> Result<(), Limit> {
        self.out.examine(text.as_bytes())?;
        let is_double = style == Style::DoubleQuoted;
        // Helm escapes every character of a string that starts with a byte order mark.
        let escapes_all = text.starts_with('\u{feff}');
        let line = self.out.bytes[self.line_start..].iter();
        let mut column = line.filter(|byte| *byte & 0xc0 != 0x80).count();
        for (at, character) in text.char_indices() {
            let is_special = matches!(character, '"' | '\\') || is_break(character);
            if is_double && (escapes_all || is_special || !is_printable(character)) {
                let start = self.out.bytes.len();
                self.escape(character)?;
                column += self.out.bytes.len() - start;
                continue;
            } else if is_break(character) {
                self.end_line(character);
                continue;
            } else if self.is_line_empty() && at > 0 {
                self.start_line(place.indent)?;
                column = place.indent;
            }
            if character == ' ' && place.folds && column > WIDTH {
                let (before, after) = (&text[..at], &text[at + 1..]);
                let is_inside = !before.is_empty() && !after.is_empty();
                if is_inside && !before.ends_with(' ') && (is_double || !after.starts_with(' ')) {
                    self.start_line(place.indent)?;
                    column = place.indent;
                    // A reader would take a second space for indentation.
                    if after.starts_with(' ') {
                        self.out.push("\\");
                        column += 1;
                    }
                    continue;
                }
            } else if character == '\'' && style == Style::SingleQuoted {
                self.out.push("'");
                column += 1;
            }
            self.character(character);
            column += 1;
        }
        Ok(())
    }

    fn escape(&mut self, character: char) -> Result<(), Limit> {
        let code = u32::from(character);
        let letter = match character {
            '"' | '\\' => character,
            '\0' => '0',
            '\u{7}'..='\r' => char::from(b"abtnvfr"[code as usize - 7]),
            '\u{1b}' => 'e',
            '\u{85}' => 'N',
            '\u{a0}' => '_',
            '\u{2028}' => 'L',
            '\u{2029}' => 'P',
            _ if code <= 0xff => return self.out.print(format_args!("\\x{code:02X}")),
            _ if code <= 0xffff => return self.out.print(format_args!("\\u{code:04X}")),
            _ => return self.out.print(format_args!("\\U{code:08X}")),
        };
        self.out.print(format_args!("\\{letter}"))
    }

    fn literal(&mut self, text: &str, indent: usize) -> Result<(), Limit> {
        let states_indent = text.starts_with(|c| c == ' ' || is_break(c));
        self.out.push(if states_indent { "|2" } else { "|" });
        self.out.push(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.end_line('\n');
        for line in text.split_inclusive(is_break) {
            self.out.heap.step(1)?;
            if !line.starts_with(is_break) {
                self.out.spaces(indent)?;
            }
            self.out.push(line);
        }
        if text.ends_with(is_break) {
            self.line_start = self.out.bytes.len();
        }
        Ok(())
    }
}
