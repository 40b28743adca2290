//! Finds the lines that belong to each key of one document.

use serde_json::Value;

use crate::yaml::{
    Dialect, compose,
    events::{Events, SafeSource, tokens},
    lines::{lines, mark_offset},
    scalar,
    tree::{Node, Tree},
};

pub(super) struct Outline<'a> {
    /// Each line includes its line break.
    pub(super) lines: Vec<&'a str>,
    pub(super) tree: Tree,
    pub(super) entries: Vec<Entry>,
}

/// An entry of a block map. `start`, `line` and `end` are indexes of lines.
pub(super) struct Entry {
    /// This is `None` for `<<`.
    pub(super) key: Option<String>,
    /// The index of the value in the tree.
    pub(super) value: usize,
    /// The first of the comment lines directly above the key.
    pub(super) start: usize,
    pub(super) line: usize,
    /// The line after the value and after the comments that are indented below the key.
    pub(super) end: usize,
    pub(super) indent: usize,
    /// This is empty unless the value is a block map.
    pub(super) children: Vec<Entry>,
}

impl<'a> Outline<'a> {
    /// Returns `None` if the document is invalid or has no content.
    pub(super) fn read(text: &'a str) -> Option<Self> {
        let source = SafeSource::new(text, Dialect::Helm).ok()?;
        let tree = Tree::read(&mut Events::new(&source), Dialect::Helm).ok()??;
        let starts: Vec<_> = lines(text).map(|(start, _)| start).collect();
        let mut outline = Self {
            lines: starts.windows(2).map(|at| &text[at[0]..at[1]]).collect(),
            tree,
            entries: Vec::new(),
        };
        let is_end = |line: &&str| line.split([' ', '\t', '\r', '\n']).next() == Some("...");
        let end = outline.lines.iter().position(is_end);
        let end = end.unwrap_or(outline.lines.len());
        outline.entries = outline.block_map(0, 0, end).unwrap_or_default();
        Some(outline)
    }

    /// Returns the line of the node at `index`, and the byte offset in that line.
    pub(super) fn locate(&self, index: usize) -> Option<(usize, usize)> {
        let at = self.tree.position(index);
        let line = (at.line as usize).checked_sub(1)?;
        let mut characters = self.lines.get(line)?.char_indices();
        let (offset, _) = characters.nth((at.column as usize).checked_sub(1)?)?;
        Some((line, offset))
    }

    /// Returns the entries of the node at `index`, if it is a block map between the given lines.
    fn block_map(&self, index: usize, mut first: usize, limit: usize) -> Option<Vec<Entry>> {
        if !matches!(self.tree.node(index), Node::Map) {
            return None;
        }
        let (line, offset) = self.locate(index)?;
        let mut words = self.lines[line][offset..].split_whitespace();
        let content = words.find(|word| !word.starts_with(['&', '!']));
        if content.is_some_and(|word| word.starts_with('{')) {
            return None;
        }
        let mut entries = Vec::new();
        let mut pairs = self.tree.entries(index).peekable();
        while let Some((key, value)) = pairs.next() {
            let (line, indent) = self.locate(key)?;
            let next = match pairs.peek() {
                Some((next, _)) => self.locate(*next)?.0,
                None => limit,
            };
            if indent != indent_of(self.lines[line]) || next <= line {
                return None;
            }
            let is_outer_comment = |text: &str| is_comment(text) && indent_of(text) <= indent;
            let above = self.lines.get(first..line)?.iter().rev();
            let start = line - above.take_while(|text| is_outer_comment(text)).count();
            let below = self.lines.get(line + 1..next)?.iter().rev();
            let outside = below.take_while(|text| is_blank(text) || is_outer_comment(text));
            let mut end = next - outside.count();
            // Blank lines are part of a block scalar whose header has a `+`.
            let keeps_blanks = |text: &&str| text.contains(" |+") || text.contains(" >+");
            if self.lines[line..end].iter().any(keeps_blanks) {
                let rest = self.lines[end..next].iter();
                end += rest.take_while(|text| is_blank(text)).count();
            }
            let key = match self.tree.resolved(key) {
                Node::Scalar(source) if scalar::is_merge(source) => None,
                Node::Scalar(source) => {
                    Some(scalar::key(source, Dialect::Helm, self.tree.position(key)).ok()?)
                }
                _ => return None,
            };
            entries.push(Entry {
                key,
                value,
                start,
                line,
                end,
                indent,
                children: self.block_map(value, line + 1, end).unwrap_or_default(),
            });
            first = end;
        }
        Some(entries)
    }

    /// Returns the entries along `path`, as far as they exist.
    pub(super) fn along(&self, path: &[String]) -> Vec<&Entry> {
        let mut entries = &self.entries;
        let found = path.iter().map_while(|key| {
            let entry = entries.iter().find(|entry| entry.has_key(key))?;
            entries = &entry.children;
            Some(entry)
        });
        found.collect()
    }

    pub(super) fn value(&self, index: usize) -> Option<Value> {
        compose::helm_value(&self.tree, index)
    }

    /// Returns the lines of `entry`, without the comments above it.
    pub(super) fn text(&self, entry: &Entry) -> String {
        self.lines[entry.line..entry.end].concat()
    }

    /// Returns the document with `new` in place of [`Self::text`].
    pub(super) fn replace(&self, entry: &Entry, new: &str) -> String {
        let (before, after) = (&self.lines[..entry.line], &self.lines[entry.end..]);
        [before, &[new], after].concat().concat()
    }

    /// Returns the document with `entry` turned into comments.
    pub(super) fn comment_out(&self, entry: &Entry) -> String {
        let comment = |line: &&str| {
            let (indent, rest) = line.split_at(indent_of(line).min(entry.indent));
            let is_content = !is_blank(line) && !is_comment(rest) || rest.starts_with(' ');
            [indent, if is_content { "# " } else { "" }, rest].concat()
        };
        let lines = self.lines[entry.line..entry.end].iter();
        self.replace(entry, &lines.map(comment).collect::<String>())
    }
}

impl Entry {
    pub(super) fn has_key(&self, key: &str) -> bool {
        self.key.as_deref() == Some(key)
    }
}

pub(super) fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

/// Returns the comments in `text`, which are in the gaps between its tokens.
pub(super) fn comments(text: &str) -> Vec<&str> {
    let mut end = 0;
    let gaps = tokens(text).filter_map(|token| {
        let gap = text.get(end..mark_offset(token.start_mark).min(text.len()));
        end = end.max(mark_offset(token.end_mark));
        gap
    });
    let lines = gaps.flat_map(lines).map(|(_, line)| line.trim_start());
    lines.filter(|line| is_comment(line)).collect()
}
