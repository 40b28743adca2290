//! Bytes to text, and byte offsets to positions.

use super::{Position, SyntaxError};

/// Reads `bytes` as UTF-8 without its byte order mark, or says which encoding they are in.
pub(crate) fn decode(bytes: &[u8]) -> Result<&str, SyntaxError> {
    let refuse = |at, message| SyntaxError {
        at,
        message,
        help: "save the file as UTF-8".to_owned(),
    };
    if let Some(encoding) = wide_encoding(bytes) {
        let message = format!("the file is encoded as {encoding}, not UTF-8");
        return Err(refuse(None, message));
    }
    let bytes = without_mark(bytes);
    str::from_utf8(bytes).map_err(|_| {
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        refuse(
            Some(position(valid, valid.len())),
            "the file is not UTF-8, perhaps Latin-1/Windows-1252".to_owned(),
        )
    })
}

/// `bytes` without UTF-8's byte order mark, which no position counts.
pub(crate) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)
}

/// Without a byte order mark, the zero bytes around leading ASCII give the encoding away.
fn wide_encoding(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [1..=0x7F, 0, 0, 0, ..] => Some("UTF-32 LE"),
        [0, 0, 0xFE, 0xFF, ..] | [0, 0, 0, 1..=0x7F, ..] => Some("UTF-32 BE"),
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => Some("UTF-16 LE"),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => Some("UTF-16 BE"),
        _ => None,
    }
}

/// As [`str::lines`], but a CR alone ends a line too, as it does in YAML.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// The position of the character that holds `byte_offset`, or of the end of the text.
pub(crate) fn position(text: &str, byte_offset: usize) -> Position {
    let before = &text[..text.floor_char_boundary(byte_offset)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    let ordinal = |count: usize| u32::try_from(count + 1).unwrap_or(u32::MAX);
    Position {
        line: ordinal(before.bytes().filter(|&byte| byte == b'\n').count()),
        column: ordinal(line.chars().count()),
    }
}

/// The error for the marker that a merge left at `at`.
pub(super) fn conflict_marker(at: Position) -> SyntaxError {
    SyntaxError {
        at: Some(at),
        message: "the file holds a merge conflict marker".to_owned(),
        help: "resolve the conflict and remove the markers".to_owned(),
    }
}

/// What copying from a page left in `text`, if that explains a syntax error at `offset`.
pub(super) fn paste_damage(text: &str, offset: usize) -> Option<SyntaxError> {
    const NO_BREAK: char = '\u{a0}';
    let error = |offset, message: &str, help: &str| SyntaxError {
        at: Some(position(text, offset)),
        message: message.to_owned(),
        help: help.to_owned(),
    };
    if text.starts_with("```") {
        let help = "remove the lines that start with ```";
        return Some(error(0, "the file starts with a Markdown code fence", help));
    }
    let offset = text.floor_char_boundary(offset);
    text[offset..].starts_with(NO_BREAK).then(|| {
        let message = "a no-break space (U+00A0) stands where a space belongs";
        error(offset, message, "replace it with a plain space")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strips_the_byte_order_mark() {
        assert_eq!(decode(b"\xEF\xBB\xBFa: 1"), Ok("a: 1"));
    }

    #[test]
    fn names_wide_encodings() {
        let cases: [(&[u8], &str); 6] = [
            (b"\xFF\xFE{\0", "UTF-16 LE"),
            (b"{\0}\0", "UTF-16 LE"),
            (b"\xFE\xFF\0{", "UTF-16 BE"),
            (b"\0{\0}", "UTF-16 BE"),
            (b"\xFF\xFE\0\0{\0\0\0", "UTF-32 LE"),
            (b"\0\0\0{", "UTF-32 BE"),
        ];
        for (bytes, name) in cases {
            assert!(decode(bytes).unwrap_err().message.contains(name), "{name}");
        }
    }

    #[test]
    fn locates_the_first_byte_that_is_not_utf8() {
        let error = decode(b"a: 1\nb: caf\xE9\n").unwrap_err();
        assert_eq!(error.at, Some(Position { line: 2, column: 7 }));
        assert!(error.message.contains("Latin-1"));
    }

    #[test]
    fn every_reader_names_what_pasting_left() {
        use crate::syntax::{json, toml::Table, yaml};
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
            assert_eq!(error.at.unwrap().line, line, "{error:?}");
        }
    }

    #[test]
    fn counts_columns_in_characters() {
        assert_eq!(position("a\néé!", 6), Position { line: 2, column: 3 });
        assert_eq!(position("é", 1), Position { line: 1, column: 1 });
        assert_eq!(position("é", 99), Position { line: 1, column: 2 });
    }
}
