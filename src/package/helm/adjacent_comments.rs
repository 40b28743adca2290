//! Attaches comments in `values.yaml` to keys by position: above a key, below it, or on its line.

use std::collections::HashSet;

use charthouse_syntax::document::{Document, child_pointer};
use serde_json::Value;

use super::{
    comment_block::{BlockStart, ValuesLine, read_block, strip_type_prefix},
    prose::{self, Segment, indent},
};
use crate::package::model::{ValueDocs, is_blank};

pub(super) fn read_docs(lines: Vec<ValuesLine<'_>>, defaults: &Document) -> ValueDocs {
    let seen = HashSet::new();
    CommentReader {
        lines,
        defaults,
        seen,
    }
    .read_children("", &defaults.value)
}

struct CommentReader<'a> {
    lines: Vec<ValuesLine<'a>>,
    defaults: &'a Document,
    /// The lines of the keys visited so far. A YAML alias leads to the same lines again.
    seen: HashSet<u32>,
}

impl CommentReader<'_> {
    fn read_children(&mut self, pointer: &str, value: &Value) -> ValueDocs {
        let mut parent = ValueDocs::default();
        for (key, value) in value.as_object().into_iter().flatten() {
            let pointer = child_pointer(pointer, key);
            let at = self.defaults.position(&pointer);
            let index = (at.line as usize).saturating_sub(1);
            let starts_line = |line: &ValuesLine<'_>| indent(line.text) + 1 == at.column as usize;
            let mut docs = ValueDocs::default();
            if self.lines.get(index).is_some_and(starts_line) && self.seen.insert(at.line) {
                docs = self.read_key_comments(index, key, value);
            }
            docs.line = at.line;
            docs.children = self.read_children(&pointer, value).children;
            if !docs.is_empty() {
                parent.children.insert(key.clone(), docs);
            }
        }
        parent
    }

    fn read_key_comments(&mut self, index: usize, key: &str, value: &Value) -> ValueDocs {
        let text = self.lines[index].text;
        let margin = indent(text);
        let above = self.lines[..index]
            .iter()
            .rev()
            .take_while(|line| line.comment.is_some());
        let above: Vec<_> = above.filter(|line| !line.is_consumed).collect();
        // A comment that is indented further belongs to the previous key.
        let own = above
            .iter()
            .take_while(|line| indent(line.text) <= margin + 1);
        let mut block: Vec<_> = own.filter_map(|line| line.comment).collect();
        block.reverse();
        if block
            .first()
            .is_some_and(|comment| comment.starts_with("Default values for "))
        {
            let is_boilerplate = |comment: &str| {
                [
                    "Default values for ",
                    "This is a YAML-formatted",
                    "Declare ",
                ]
                .iter()
                .any(|start| comment.starts_with(start))
            };
            block.retain(|comment| !is_boilerplate(comment));
        }
        block.retain(|comment| {
            !comment.starts_with("yaml-language-server:") && !comment.starts_with("renovate:")
        });

        let mut docs = ValueDocs::default();
        let marked = block
            .iter()
            .rposition(|comment| marked_text(comment).is_some());
        if let Some(start) = marked {
            read_block(&mut docs, BlockStart::Plain, &block[..start], key, None);
            docs.examples.clear();
            let first = strip_type_prefix(marked_text(block[start]).unwrap_or(""), &mut docs);
            read_block(
                &mut docs,
                BlockStart::Marked(first),
                &block[start + 1..],
                key,
                Some(value),
            );
        } else {
            read_block(&mut docs, BlockStart::Plain, &block, key, Some(value));
        }
        let after = self.read_comments_below(index, key, value, &mut docs);
        if docs.description.is_empty() {
            let trailing = trailing_comment(text).map(|comment| comment.trim_start_matches("-- "));
            docs.description = trailing.map_or(after, |comment| {
                strip_type_prefix(comment, &mut docs).to_owned()
            });
        }
        docs
    }

    /// Uses the commented-out YAML below an empty value as its example, and returns the prose
    /// there.
    fn read_comments_below(
        &mut self,
        index: usize,
        key: &str,
        value: &Value,
        docs: &mut ValueDocs,
    ) -> String {
        if !is_blank(value) {
            return String::new();
        }
        let margin = indent(self.lines[index].text);
        let following = self.lines[index + 1..]
            .iter()
            .take_while(|line| !line.is_consumed);
        let following: Vec<_> = following
            .map_while(|line| Some((indent(line.text), line.comment?)))
            .collect();
        let deeper = following.iter().take_while(|(at, _)| *at > margin).count();
        let lines = following.iter().map(|(_, comment)| *comment);
        let mut segments =
            prose::split_segments(lines.take(if deeper > 0 { deeper } else { usize::MAX }));
        if deeper == 0 {
            segments.truncate(1);
            segments.retain(|segment| {
                matches!(segment, Segment::Yaml(lines) if indent(lines[0]) > 0
                || prose::key_of(lines[0]) == Some(key)
                || if lines[0].starts_with('-') { !value.is_object() } else { value.is_object() })
            });
        }
        let (mut prose_lines, mut count) = (Vec::new(), 0);
        for segment in segments {
            match segment {
                Segment::Prose(line) => prose_lines.push(line),
                Segment::Yaml(lines) => {
                    count += lines.len();
                    docs.examples.push(prose::parse_example(&lines, key));
                }
            }
        }
        docs.examples.retain(|example| !is_blank(example));
        let taken = self.lines[index + 1..]
            .iter_mut()
            .take(count + prose_lines.len());
        taken.for_each(|line| line.is_consumed = true);
        // The text from a `--` marker on describes a commented-out key.
        let marker = prose_lines
            .iter()
            .position(|comment| marked_text(comment).is_some());
        prose_lines.truncate(marker.filter(|_| count > 0).unwrap_or(usize::MAX));
        prose::join_paragraphs(&prose_lines, count > 0)
    }
}

/// Returns the text after helm-docs' `--` marker, if `comment` starts with that marker.
fn marked_text(comment: &str) -> Option<&str> {
    let rest = comment.trim_start().strip_prefix("--")?;
    (rest.is_empty() || rest.starts_with(' ')).then(|| rest.trim())
}

/// Returns the prose in the comment at the end of a key's line.
fn trailing_comment(line: &str) -> Option<&str> {
    let (mut quote, mut before) = (None, ' ');
    for (offset, c) in line.char_indices() {
        match (quote, c) {
            (None, '"' | '\'') if " [{,'".contains(before) => quote = Some(c),
            (Some(open), _) if c == open && (open == '\'' || before != '\\') => quote = None,
            (None, '#') if before.is_whitespace() => {
                let comment = line[offset..].trim_start_matches('#');
                let comment = comment.split("@schema").next()?.trim_matches([' ', '#']);
                let is_value = comment.starts_with(['"', '[', '{']) && !comment.contains(' ');
                return (!comment.is_empty() && !is_value).then_some(comment);
            }
            _ => {}
        }
        before = c;
    }
    None
}
