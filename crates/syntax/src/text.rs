//! Decodes files as UTF-8, and converts byte offsets to lines and columns.

use crate::{Position, SyntaxError};

/// Decodes `bytes` as UTF-8 and removes the byte order mark.
pub fn decode(bytes: &[u8]) -> Result<&str, SyntaxError> {
    let content = strip_bom(bytes);
    let not_utf8 = |offset| SyntaxError {
        position: Some(Locator::new(content).locate(offset)),
        message: "the file is not UTF-8 (it may be UTF-16 or Latin-1)".to_owned(),
        help: "save the file as UTF-8".to_owned(),
    };
    let text = str::from_utf8(content).map_err(|error| not_utf8(error.valid_up_to()))?;
    // ASCII that is saved as UTF-16 or UTF-32 without a byte order mark is also valid UTF-8.
    // Formats that allow NUL, such as `.helmignore` and Jinja, would silently misread it.
    match bytes {
        [1..=0x7F, 0, ..] => Err(not_utf8(1)),
        [0, 1..=0x7F, ..] | [0, 0, 0, 1..=0x7F, ..] => Err(not_utf8(0)),
        _ => Ok(text),
    }
}

/// Removes the UTF-8 byte order mark, which does not count towards any position.
pub fn strip_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)
}

/// Works like [`str::lines`], but a lone CR also ends a line, as it does in YAML.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// The characters that end a line. Positions follow the convention of the file's own parser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineBreaks {
    /// Only LF ends a line, as in Go templates, JSON, TOML and git. CR is an ordinary character.
    Lf,
    /// LF and CR end a line, as in Python and Jinja.
    Python,
    /// LF, CR, NEL and the Unicode line and paragraph separators end a line, as in YAML 1.1.
    Yaml,
}

impl LineBreaks {
    /// Returns the characters that end a line. CR LF always counts as one line break.
    pub(crate) fn characters(self) -> &'static [char] {
        match self {
            Self::Lf => &['\n'],
            Self::Python => &['\n', '\r'],
            Self::Yaml => &['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'],
        }
    }

    /// Returns the position of the character that contains `byte_offset`, or of the end of `text`.
    pub(crate) fn position(self, text: &str, byte_offset: usize) -> Position {
        (self.locator(text)).locate(text.floor_char_boundary(byte_offset))
    }

    pub fn locator(self, text: &str) -> Locator<'_> {
        Locator {
            breaks: self,
            ..Locator::new(text.as_bytes())
        }
    }
}

/// Converts ascending byte offsets to positions in a single pass over the source.
pub struct Locator<'a> {
    source: &'a [u8],
    breaks: LineBreaks,
    offset: usize,
    position: Position,
    after_cr: bool,
}

impl<'a> Locator<'a> {
    /// Creates a locator for which only LF ends a line.
    pub fn new(source: &'a [u8]) -> Self {
        Self {
            source,
            breaks: LineBreaks::Lf,
            offset: 0,
            position: Position { line: 1, column: 1 },
            after_cr: false,
        }
    }

    /// Returns the position of `offset`, which must not be less than the previous offset. An
    /// invalid UTF-8 sequence counts as one column.
    pub fn locate(&mut self, offset: usize) -> Position {
        let skipped = self.source.get(self.offset..offset).unwrap_or_default();
        for chunk in skipped.utf8_chunks() {
            for character in chunk.valid().chars() {
                self.advance(character);
            }
            if !chunk.invalid().is_empty() {
                self.advance(char::REPLACEMENT_CHARACTER);
            }
        }
        self.offset = offset;
        self.position
    }

    fn advance(&mut self, character: char) {
        let is_break = self.breaks.characters().contains(&character);
        let Position { line, column } = &mut self.position;
        if !is_break {
            *column = column.saturating_add(1);
        } else if !(self.after_cr && character == '\n') {
            (*line, *column) = (line.saturating_add(1), 1);
        }
        self.after_cr = is_break && character == '\r';
    }
}

/// Returns the position of the character that contains `byte_offset`, or of the end of `text`.
/// Only LF ends a line.
pub fn position(text: &str, byte_offset: usize) -> Position {
    LineBreaks::Lf.position(text, byte_offset)
}

/// Returns the error for a merge conflict marker.
pub(crate) fn conflict_marker_error(at: Position) -> SyntaxError {
    SyntaxError {
        position: Some(at),
        message: "the file contains a merge conflict marker".to_owned(),
        help: "resolve the conflict and remove the markers".to_owned(),
    }
}

/// Returns a more specific error if the syntax error at `offset` was caused by text that was
/// pasted from a web page.
pub(crate) fn paste_error(text: &str, offset: usize, breaks: LineBreaks) -> Option<SyntaxError> {
    const NO_BREAK_SPACE: char = '\u{a0}';
    let error = |offset, message: &str, help: &str| SyntaxError {
        position: Some(breaks.position(text, offset)),
        message: message.to_owned(),
        help: help.to_owned(),
    };
    if text.starts_with("```") {
        let help = "remove the lines that start with ```";
        return Some(error(0, "the file starts with a Markdown code fence", help));
    }
    let offset = text.floor_char_boundary(offset);
    text[offset..].starts_with(NO_BREAK_SPACE).then(|| {
        let message = "a no-break space (U+00A0) is used instead of a space";
        error(offset, message, "replace it with a plain space")
    })
}

/// Returns, for each line of a fenced Markdown block, how many of its leading spaces only indent the
/// block. The fences count as part of the block, and one that is never closed starts none.
pub fn fence_margins(lines: &[&str]) -> Vec<Option<usize>> {
    let spaces = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let mut margins = vec![None; lines.len()];
    let mut opening = None;
    for (index, line) in lines.iter().enumerate() {
        let Some(rest) = line.trim().strip_prefix("```") else {
            continue;
        };
        let language = rest.trim_start_matches('`');
        match opening {
            None if !language.contains('`') => opening = Some((index, spaces(line))),
            Some((start, margin)) if language.is_empty() => {
                for inner in start..=index {
                    margins[inner] = Some(spaces(lines[inner]).min(margin));
                }
                opening = None;
            }
            _ => {}
        }
    }
    margins
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strips_the_byte_order_mark() {
        assert_eq!(decode(b"\xEF\xBB\xBFa: 1"), Ok("a: 1"));
    }

    #[test]
    fn rejects_utf16_and_utf32_with_or_without_a_byte_order_mark() {
        let cases: [(&[u8], u32); 8] = [
            (b"\xFF\xFE{\0", 1),
            (b"{\0}\0", 2),
            (b"\xFE\xFF\0{", 1),
            (b"\0{\0}", 1),
            (b"\xFF\xFE\0\0{\0\0\0", 1),
            (b"{\0\0\0", 2),
            (b"\0\0\xFE\xFF\0\0\0{", 3),
            (b"\0\0\0{", 1),
        ];
        for (bytes, column) in cases {
            let error = decode(bytes).unwrap_err();
            assert!(error.message.contains("not UTF-8"), "{bytes:?}");
            assert!(error.message.contains("UTF-16"), "{bytes:?}");
            assert_eq!(
                error.position,
                Some(Position { line: 1, column }),
                "{bytes:?}"
            );
        }
    }

    #[test]
    fn accepts_a_nul_elsewhere() {
        for text in ["ab\0", "\0", "\0\0a", "é\0"] {
            assert_eq!(decode(text.as_bytes()), Ok(text));
        }
    }

    #[test]
    fn a_lone_cr_ends_a_line_only_in_yaml() {
        for (text, lf, yaml) in [
            ("a\nb", (2, 2), (2, 2)),
            ("a\r\nb", (2, 2), (2, 2)),
            ("a\rb", (1, 4), (2, 2)),
            ("a\r\r\n\nb", (3, 2), (4, 2)),
            ("a\u{85}\u{2028}\u{2029}b", (1, 6), (4, 2)),
        ] {
            let end = |breaks: LineBreaks| {
                let Position { line, column } = breaks.position(text, text.len());
                (line, column)
            };
            assert_eq!(end(LineBreaks::Lf), lf, "{text:?}");
            assert_eq!(end(LineBreaks::Yaml), yaml, "{text:?}");
        }
    }

    #[test]
    fn a_locator_resumes_and_counts_an_invalid_byte_as_one_column() {
        let mut locator = Locator::new(b"a\xFFb\r\nc");
        let positions = [2, 2, 4, 6].map(|offset| locator.locate(offset));
        let expected = [(1, 3), (1, 3), (1, 5), (2, 2)];
        assert_eq!(positions.map(|at| (at.line, at.column)), expected);
    }

    #[test]
    fn locates_the_first_byte_that_is_not_utf8() {
        let error = decode(b"a: 1\nb: caf\xE9\n").unwrap_err();
        assert_eq!(error.position, Some(Position { line: 2, column: 7 }));
        assert!(error.message.contains("Latin-1"));
    }

    #[test]
    fn every_parser_recognizes_pasted_text() {
        use crate::{json, toml::Table, yaml};
        let yaml = |text| yaml::parse(text, yaml::Dialect::Python).err();
        for (error, cause, line) in [
            (yaml("```yaml\na: 1\n```"), "code fence", 1),
            (json::parse("```json\n{}\n```").err(), "code fence", 1),
            (Table::parse("```\na = 1\n```").err(), "code fence", 1),
            (yaml("a:\u{a0}1\nb: 2"), "no-break", 1),
            (yaml("a:\n  b:\u{a0}1\n  # c\n  d: 2"), "no-break", 2),
            (yaml("a: x\u{a0}y\nb: c: d"), "unquoted value", 2),
            (json::parse("{\n\"a\":\u{a0}1}").err(), "no-break", 2),
            (Table::parse("a =\u{a0}\"b\"").err(), "no-break", 1),
            (json::parse("[NaN]").err(), "NaN", 1),
        ] {
            let error = error.unwrap();
            assert!(error.message.contains(cause), "{error:?}");
            assert_eq!(error.position.unwrap().line, line, "{error:?}");
        }
    }

    #[test]
    fn counts_columns_in_characters() {
        assert_eq!(position("a\néé!", 6), Position { line: 2, column: 3 });
        assert_eq!(position("é", 1), Position { line: 1, column: 1 });
        assert_eq!(position("é", 99), Position { line: 1, column: 2 });
    }
}
