//! Parses strict JSON and records the position of each value.

use charthouse_core::limits::NESTING;
use serde_json::Value;

use crate::{
    Position, SyntaxError,
    document::{Document, Span, SpanContent},
    text,
    text::{LineBreaks, Locator},
};

/// Parses one JSON value. If a key is repeated, the last entry wins.
pub fn parse(text: &str) -> Result<Document, SyntaxError> {
    let value: Value = serde_json::from_str(text).map_err(|error| explain(text, &error))?;
    let mut scanner = SpanScanner {
        rest: text,
        offset: 0,
        locator: Locator::new(text.as_bytes()),
    };
    Ok(Document::new(value, scanner.value()))
}

fn explain(text: &str, error: &serde_json::Error) -> SyntaxError {
    let lines = text.split_inclusive('\n');
    let start: usize = lines
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let offset = text.floor_char_boundary((start + error.column()).saturating_sub(1));
    if let Some(error) = text::paste_error(text, offset, LineBreaks::Lf) {
        return error;
    }
    let (before, rest) = text.split_at(offset);
    let full_message = error.to_string();
    let problem = full_message.split(" at line ").next().unwrap_or_default();
    let too_deep = format!("values are nested {NESTING} levels deep, which is the limit");

    let mut at = offset;
    let (message, help) = if text.trim().is_empty() {
        ("the file is empty", "write `{}`, or delete the file")
    } else if error.is_eof() {
        (
            "the file ends in the middle of a value",
            "add the missing closing quote, `]` or `}`",
        )
    } else if problem == "trailing comma" {
        at = before.rfind(',').unwrap_or(offset);
        ("JSON does not allow a trailing comma", "remove the comma")
    } else if problem.starts_with("recursion limit") {
        (too_deep.as_str(), "flatten the structure")
    } else if problem.contains("escape") {
        (problem, r"write a backslash in a string as `\\`")
    } else if problem.starts_with("control character") {
        (
            "a string contains a line break or another control character",
            r"close the string, or write the character as an escape such as `\n`",
        )
    } else if ["//", "/*", "#"].iter().any(|mark| rest.starts_with(mark)) {
        (
            "JSON does not allow comments",
            "remove the comment; in a schema, use `description` or `$comment`",
        )
    } else if rest.starts_with("NaN") || rest.starts_with("Infinity") {
        (
            "JSON has no NaN or Infinity",
            "write a number, or remove the key",
        )
    } else if rest.starts_with("<<<<<<<") {
        return text::conflict_marker_error(text::position(text, offset));
    } else if rest.starts_with('\'') || problem == "key must be a string" {
        (problem, "put keys and strings in double quotes")
    } else if problem.starts_with("expected `,`") {
        (problem, "add the missing comma or closing bracket")
    } else if problem == "trailing characters" {
        (
            "there is more text after the JSON value",
            "remove it, or check that the brackets before it are balanced",
        )
    } else {
        (
            problem,
            "write a string in double quotes, a number, `true`, `false`, `null`, `[...]` or `{\"key\": ...}`",
        )
    };
    SyntaxError {
        position: Some(text::position(text, at)),
        message: message.to_owned(),
        help: help.to_owned(),
    }
}

/// Finds the positions of values in text that is known to be valid JSON of limited depth.
struct SpanScanner<'a> {
    rest: &'a str,
    offset: usize,
    locator: Locator<'a>,
}

impl<'a> SpanScanner<'a> {
    fn position(&mut self) -> Position {
        self.locator.locate(self.offset)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self
            .rest
            .split_at_checked(length)
            .unwrap_or((self.rest, ""));
        self.offset += taken.len();
        self.rest = rest;
        taken
    }

    /// Skips whitespace and separators, and returns whether a key or a value follows.
    fn skip_to_next(&mut self) -> bool {
        let next = self
            .rest
            .trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.take(self.rest.len() - next.len());
        !(next.is_empty() || next.starts_with([']', '}']))
    }

    fn string(&mut self) -> &'a str {
        let bytes = self.rest.as_bytes();
        let mut end = 1;
        while let Some(&byte) = bytes.get(end).filter(|&&byte| byte != b'"') {
            end += if byte == b'\\' { 2 } else { 1 };
        }
        self.take(end + 1)
    }

    fn value(&mut self) -> Span {
        self.skip_to_next();
        let at = self.position();
        let content = match self.rest.bytes().next() {
            Some(b'{') => {
                self.take(1);
                let mut keys = Vec::new();
                while self.skip_to_next() {
                    let at = self.position();
                    let key = serde_json::from_str(self.string()).unwrap_or_default();
                    keys.push((key, Span { at, ..self.value() }));
                }
                self.take(1);
                SpanContent::keys(keys)
            }
            Some(b'[') => {
                self.take(1);
                let mut items = Vec::new();
                while self.skip_to_next() {
                    items.push(self.value());
                }
                self.take(1);
                SpanContent::Items(items.into())
            }
            Some(b'"') => {
                self.string();
                SpanContent::Empty
            }
            _ => {
                let end = self.rest.find([',', ']', '}']).unwrap_or(self.rest.len());
                match self.take(end).trim_end() {
                    "null" => SpanContent::Empty,
                    word => SpanContent::Plain(word.into()),
                }
            }
        };
        Span { at, content }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_keys_items_and_number_text() {
        let document = parse("\n{\"é\\\"\": \"]\", \"a\\u002f\": [\n  1.10 ,\n  {}]}").unwrap();
        let at = |pointer| {
            let at = document.position(pointer);
            (at.line, at.column)
        };
        assert_eq!(at(""), (2, 1));
        assert_eq!(at("/a~1"), (2, 14));
        assert_eq!(at("/a~1/1/absent"), (4, 3));
        assert_eq!(document.plain_text("/a~1/0"), Some("1.10"));
        assert_eq!(document.plain_text("/é\""), None);
    }

    #[test]
    fn explains_common_mistakes() {
        for (text, line, help) in [
            ("{\n  // why\n}", 2, "remove the comment"),
            ("{\"a\": 1 /* why */}", 1, "remove the comment"),
            ("{\"a\": 1,\n}", 1, "remove the comma"),
            ("{\"a\": 1\n\"b\": 2}", 2, "missing comma"),
            ("{'a': 1}", 1, "double quotes"),
            (r#"{"a": "\d"}"#, 1, "backslash"),
            ("", 1, "write `{}`"),
            (&"[".repeat(500), 1, "flatten"),
        ] {
            let error = parse(text).unwrap_err();
            assert_eq!(error.position.map(|at| at.line), Some(line), "{text}");
            assert!(error.help.contains(help), "{text}: {}", error.help);
        }
    }
}
