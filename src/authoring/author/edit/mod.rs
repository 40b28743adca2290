//! Makes small edits to YAML and TOML files while keeping all other bytes unchanged.
//!
//! Each edit tries several text replacements near the key, and keeps the first one after which the
//! file parses to exactly the expected value. An unusual style can therefore make an edit fail, but
//! it can't produce a wrong result.

mod top_level;

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use charthouse_syntax::{
    Language, SyntaxError,
    document::{self, Document},
    text,
    toml::Table,
    yaml::{self, Dialect},
};
use serde_json::{Map, Value};

use crate::package;

/// The maximum number of positions to try for each kind of replacement.
const MAX_ATTEMPTS: usize = 64;

type Splice = (Range<usize>, String);

/// A successfully parsed file that can be edited.
pub(super) struct Editor<'a> {
    byte_order_mark: &'static str,
    text: &'a str,
    language: Language,
    value: Value,
    document: Option<Document>,
}

impl<'a> Editor<'a> {
    pub(super) fn new(bytes: &'a [u8], language: Language) -> Result<Self> {
        let text = text::decode(bytes).map_err(explain)?;
        let (value, document) = match language {
            Language::Toml => (Table::parse(text).map_err(explain)?.value, None),
            Language::Yaml(dialect) => {
                let document = yaml::parse(text, dialect).map_err(explain)?;
                (document.value.clone(), Some(document))
            }
        };
        let byte_order_mark = if text.len() < bytes.len() {
            "\u{feff}"
        } else {
            ""
        };
        Ok(Self {
            byte_order_mark,
            text,
            language,
            value,
            document,
        })
    }

    /// Returns `pointer` in the letter case that this file uses. Helm reads the keys of its own
    /// files case-insensitively.
    fn match_case(&self, pointer: &str) -> String {
        match self.language {
            Language::Yaml(Dialect::Helm) => package::match_key_case(&self.value, pointer),
            _ => pointer.to_owned(),
        }
    }

    /// Returns the scalar at `pointer` as it is written, so that `1.10` stays `1.10`.
    pub(super) fn get(&self, pointer: &str) -> Option<&str> {
        let pointer = &self.match_case(pointer);
        let plain = self
            .document
            .as_ref()
            .and_then(|document| document.plain_text(pointer));
        plain.or_else(|| self.value.pointer(pointer)?.as_str())
    }

    /// Returns the keys of the top-level map `section`.
    pub(super) fn keys(&self, section: &str) -> impl Iterator<Item = &String> {
        self.value[section]
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
    }

    /// Returns the file with the scalar at `pointer` replaced, keeping its quotes.
    pub(super) fn set(&self, pointer: &str, new: &str) -> Result<String> {
        let pointer = &self.match_case(pointer);
        let mut expected = self.value.clone();
        if let Some(value) = expected.pointer_mut(pointer) {
            *value = new.into();
        }
        let (key, old) = (self.offset(pointer), self.get(pointer).unwrap_or_default());
        let written = self.find(key, old).map(|at| at..at + old.len());
        let alias = self.find(key, "*").take(1).map(|at| {
            let length = self.text[at..].find(|c: char| c.is_whitespace() || ",}".contains(c));
            at..length.map_or(self.text.len(), |length| at + length)
        });
        let splices = (written.chain(alias)).flat_map(|range| {
            [
                (range.clone(), new.to_owned()),
                (range, Value::from(new).to_string()),
            ]
        });
        self.first_matching(splices, &expected).with_context(|| {
            let key = document::dotted_path(&expected, pointer);
            format!(
                "`{key}` can't be changed by itself; write it as a plain value, without an anchor"
            )
        })
    }

    /// Returns the YAML file with `key: value` added to the top-level map `section`, which is
    /// created if it is missing.
    pub(super) fn insert(&self, section: &str, key: &str, value: &str) -> Result<String> {
        let mut expected = self.value.as_object().cloned().unwrap_or_default();
        let mut entries = self.value[section].as_object().cloned().unwrap_or_default();
        entries.insert(key.to_owned(), value.into());
        expected.insert(section.to_owned(), entries.into());

        let (entry, newline) = (format!("{key}: {}", scalar(value)), self.newline());
        let pointer = document::child_pointer("", section);
        let start = self.offset(&pointer);
        let mut splices = Vec::new();
        if let Some(last) = self.keys(section).last() {
            let last = self.offset(&document::child_pointer(&pointer, last));
            let indent = " ".repeat(last - self.line_start(last));
            splices.extend(
                self.find(last, "}")
                    .map(|at| self.text[..at].trim_end().len())
                    .map(|at| (at..at, format!(", {entry}"))),
            );
            splices.extend(
                self.line_ends(last)
                    .map(|at| self.line_at(at, &format!("{indent}{entry}"))),
            );
            splices.extend(
                self.find(start, "{")
                    .map(|at| (at + 1..at + 1, format!("{entry}, "))),
            );
        } else if self.value.get(section).is_some() {
            splices.extend(
                self.find(start, "{")
                    .map(|at| (at + 1..at + 1, entry.clone())),
            );
            splices.extend(
                self.line_ends(start)
                    .take(1)
                    .map(|at| self.line_at(at, &format!("  {entry}"))),
            );
            for null in ["~", "null"] {
                splices.extend(
                    self.find(start, null)
                        .map(|at| (at..at + null.len(), format!("{{{entry}}}"))),
                );
            }
        } else {
            let block = format!("{section}:{newline}  {entry}");
            splices.push(self.line_at(self.text.len(), &block));
            splices.push(self.line_at(self.line_start(start), &block));
            splices.extend(
                self.find(0, "{")
                    .map(|at| (at + 1..at + 1, format!("{section}: {{{entry}}}, "))),
            );
        }
        self.first_matching(splices, &expected.into())
            .with_context(|| {
                format!(
                    "its layout is too unusual to edit; add `{entry}` under `{section}` by hand"
                )
            })
    }

    /// Returns the YAML file without `key` in the top-level map `section`. The section is also
    /// removed if it becomes empty.
    pub(super) fn remove(&self, section: &str, key: &str) -> Result<String> {
        let mut expected = self.value.clone();
        if let Some(Value::Object(entries)) = expected.get_mut(section) {
            entries.shift_remove(key);
        }
        let pointer = document::child_pointer("", section);
        let start = self.offset(&document::child_pointer(&pointer, key));
        let (heading, line) = (
            self.line_start(self.offset(&pointer)),
            self.line_start(start),
        );
        let mut ranges = Vec::new();
        if heading < line {
            if self.keys(section).count() == 1 && !self.text[heading..line].contains('#') {
                ranges.extend(self.line_ends(start).map(|end| heading..end));
            }
            ranges.extend(self.line_ends(start).map(|end| line..end));
        }
        let comma = self.text[..start]
            .trim_end()
            .strip_suffix(',')
            .map_or(start, str::len);
        ranges.extend(self.find(start, ", ").map(|at| start..at + 2));
        ranges.extend(self.find(start, ",").map(|at| start..at + 1));
        ranges.extend(self.find(start, "}").map(|at| comma..at));
        self.first_matching(
            ranges.into_iter().map(|range| (range, String::new())),
            &expected,
        )
        .with_context(|| {
            format!("its layout is too unusual to edit; delete `{key}` under `{section}` by hand")
        })
    }

    fn first_matching(
        &self,
        splices: impl IntoIterator<Item = Splice>,
        expected: &Value,
    ) -> Option<String> {
        let mut texts = splices.into_iter().map(|(range, new)| {
            [
                self.byte_order_mark,
                &self.text[..range.start],
                &new,
                &self.text[range.end..],
            ]
            .concat()
        });
        texts.find(|text| {
            Editor::new(text.as_bytes(), self.language)
                .is_ok_and(|edited| normalized(&edited.value) == normalized(expected))
        })
    }

    /// Returns the byte offset at which the key at `pointer` starts.
    fn offset(&self, pointer: &str) -> usize {
        match &self.document {
            Some(document) => yaml::offset(self.text, document.position(pointer)),
            None => Table::parse(self.text).map_or(0, |table| table.offset(pointer)),
        }
    }

    fn find(&self, from: usize, part: &str) -> impl Iterator<Item = usize> {
        self.text[from..]
            .match_indices(part)
            .map(move |(at, _)| from + at)
            .take(MAX_ATTEMPTS)
    }

    fn line_start(&self, offset: usize) -> usize {
        let starts = yaml::lines(&self.text[..offset]).map(|(start, _)| start);
        starts.last().unwrap_or(0)
    }

    fn line_ends(&self, from: usize) -> impl Iterator<Item = usize> {
        let later = yaml::lines(&self.text[from..]).skip(1).take(MAX_ATTEMPTS);
        later
            .map(move |(start, _)| from + start)
            .chain([self.text.len()])
    }

    fn line_at(&self, at: usize, line: &str) -> Splice {
        let before = if self.line_start(at) == at {
            ""
        } else {
            self.newline()
        };
        (at..at, [before, line, self.newline()].concat())
    }

    fn newline(&self) -> &'static str {
        let mut ends = ["\r\n", "\n", "\r"].into_iter();
        ends.find(|end| self.text.contains(end)).unwrap_or("\n")
    }
}

/// Words a syntax error for a message that already names the file.
pub(super) fn explain(error: SyntaxError) -> anyhow::Error {
    let line = (error.position).map_or(String::new(), |at| format!("line {}: ", at.line));
    anyhow!("{line}{}; {}", error.message, error.help)
}

/// Returns a file's top-level entries without empty sections, which mean the same as missing ones.
fn normalized(file: &Value) -> Option<Map<String, Value>> {
    let mut entries = if file.is_null() {
        Map::new()
    } else {
        file.as_object()?.clone()
    };
    entries.retain(|_, value| !value.is_null() && !value.as_object().is_some_and(Map::is_empty));
    Some(entries)
}

/// Formats `text` as a single-line YAML scalar, quoted only if one of the dialects requires it.
pub(super) fn scalar(text: &str) -> String {
    let round_trips = |dialect| {
        yaml::parse(&format!("[{text}]"), dialect)
            .is_ok_and(|document| document.value == Value::from(vec![text]))
    };
    match [Dialect::Core, Dialect::Helm, Dialect::Python]
        .into_iter()
        .all(round_trips)
    {
        true => text.to_owned(),
        false => Value::from(text).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Dialect, Editor, Language};

    fn yaml(text: &str) -> Editor<'_> {
        Editor::new(text.as_bytes(), Language::Yaml(Dialect::Core)).unwrap()
    }

    #[test]
    fn set_changes_only_the_value() {
        for (before, after) in [
            (
                "\u{feff}a: 1.0.0\r\nv: '1.0.0' # 1.0.0\r\n",
                "\u{feff}a: 1.0.0\r\nv: '2.0.0' # 1.0.0\r\n",
            ),
            ("a: 1.0.0\rv: 1.0.0\r", "a: 1.0.0\rv: 2.0.0\r"),
            ("a: 'b\u{2028}c'\nv: 1.0.0\n", "a: 'b\u{2028}c'\nv: 2.0.0\n"),
            ("v: # 1.10\n  1.10", "v: # 1.10\n  2.0.0"),
            (r#"{"é": "1", "v": "1"}"#, r#"{"é": "1", "v": "2.0.0"}"#),
            ("a: &a 1.0.0\nv: *a\n", "a: &a 1.0.0\nv: 2.0.0\n"),
        ] {
            assert_eq!(yaml(before).set("/v", "2.0.0").unwrap(), after);
        }
        assert!(yaml("v: &a 1.0.0\na: *a\n").set("/v", "2.0.0").is_err());
    }

    #[test]
    fn remove_undoes_insert() {
        for (before, after) in [
            ("", "y:\n  2.0.0: Bad.\n"),
            (
                "# c\r\no: [a]\r\n",
                "# c\r\no: [a]\r\ny:\r\n  2.0.0: Bad.\r\n",
            ),
            ("y: # c\no: a\n", "y: # c\n  2.0.0: Bad.\no: a\n"),
            ("o: a\ry:\r  v1: a\r", "o: a\ry:\r  v1: a\r  2.0.0: Bad.\r"),
            ("y: {v1: a} # c\n", "y: {v1: a, 2.0.0: Bad.} # c\n"),
            (
                "y:\n    v1: |\n      a\n      b\n# c\n",
                "y:\n    v1: |\n      a\n      b\n    2.0.0: Bad.\n# c\n",
            ),
            ("o: a\n...\n", "y:\n  2.0.0: Bad.\no: a\n...\n"),
            ("y: {} # c\n", "y: {2.0.0: Bad.} # c\n"),
        ] {
            assert_eq!(yaml(before).insert("y", "2.0.0", "Bad.").unwrap(), after);
            assert_eq!(yaml(after).remove("y", "2.0.0").unwrap(), before);
        }
    }

    #[test]
    fn insert_handles_any_text_in_any_layout() {
        for file in [
            "y: ~",
            "y:",
            "{}",
            "{o: a}",
            "y: {\n  v1: a, # c\n}",
            "y:\n  v1: a",
        ] {
            for text in ["a: b, #c", "no", "1.0", "two\nlines", "\"}", " é "] {
                let edited = yaml(file).insert("y", "2.0.0", text).unwrap();
                assert_eq!(yaml(&edited).value["y"]["2.0.0"], text);
            }
        }
    }
}
