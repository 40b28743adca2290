//! Reads the common subset of YAML directly, which is several times as fast as the full parser.
//!
//! The subset is one document of block lists and maps, without anchors, tags or directives, whose
//! flow collections each fit on one line. Every function returns `None` for
//! anything else, including every error, and the full parser then reads the text from the start.

use charthouse_core::limits::NESTING;

use super::tree::Tree;
use crate::Position;

/// The full parser doesn't look further than about this for the `:` after a key.
const MAX_KEY_BYTES: usize = 1000;

pub(super) fn read(text: &str) -> Option<Tree> {
    if u32::try_from(text.len()).is_err() || !has_only_simple_characters(text) {
        return None;
    }
    let mut reader = Reader {
        text,
        at: 0,
        line: 1,
        line_start: 0,
        counted: (0, 1),
        depth: 0,
        tree: Tree::default(),
    };
    reader.skip_blank_lines();
    if reader.indent() == Some(0) && reader.rest().starts_with(b"---") {
        reader.at += 3;
        reader.end_line()?;
    }
    reader.indent()?;
    reader.collection()?.then_some(())?;
    reader.indent().is_none().then_some(reader.tree)
}

/// Excludes control characters, and all line breaks other than `\n`.
fn has_only_simple_characters(text: &str) -> bool {
    let is_control = |byte: u8| (byte < b' ' && byte != b'\n' && byte != b'\t') || byte == 0x7f;
    let is_special = |c: char| {
        matches!(
            c,
            '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    // Without an early exit, the loop is vectorized.
    !text
        .bytes()
        .fold(false, |found, byte| found | is_control(byte))
        && (text.is_ascii() || !text.contains(is_special))
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
    /// An offset in the current line, and its column.
    counted: (usize, u32),
    depth: usize,
    tree: Tree,
}

/// Why a plain scalar's line ended.
#[derive(PartialEq)]
enum PlainEnd {
    Colon,
    Comment,
    Line,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn rest_of_line(&self) -> &'a str {
        let length = memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
        &self.text[self.at..][..length]
    }

    fn position(&mut self) -> Position {
        let (from, column) = self.counted;
        let bytes = self.text.as_bytes()[from..self.at].iter();
        let characters = bytes.filter(|byte| **byte & 0xc0 != 0x80).count();
        self.counted = (self.at, column + characters as u32);
        Position {
            line: self.line,
            column: self.counted.1,
        }
    }

    fn skip_spaces(&mut self) {
        self.at += self.rest().iter().take_while(|byte| **byte == b' ').count();
    }

    /// Moves to the start of the next line, and returns whether there is one.
    fn next_line(&mut self) -> bool {
        self.at += self.rest_of_line().len();
        let has_break = self.at < self.text.len();
        if has_break {
            self.at += 1;
            self.line += 1;
            self.line_start = self.at;
            self.counted = (self.at, 1);
        }
        has_break
    }

    /// Moves to the next character that is not in a comment or an indentation.
    fn skip_blank_lines(&mut self) {
        self.skip_spaces();
        while matches!(self.rest(), [b'\n' | b'#', ..]) {
            self.next_line();
            self.skip_spaces();
        }
    }

    /// Skips spaces, and returns whether only a comment is left on the line.
    fn is_at_line_end(&mut self) -> bool {
        self.skip_spaces();
        let follows_space = self.text[..self.at].ends_with(' ');
        matches!(self.rest(), [] | [b'\n', ..]) || (follows_space && self.rest().starts_with(b"#"))
    }

    fn end_line(&mut self) -> Option<()> {
        self.is_at_line_end().then(|| self.skip_blank_lines())
    }

    /// Returns the number of characters before the cursor, or `None` at the end of the text.
    fn indent(&self) -> Option<usize> {
        (self.at < self.text.len()).then_some(self.at - self.line_start)
    }

    fn is_at_dash(&self) -> bool {
        matches!(self.rest(), [b'-'] | [b'-', b' ' | b'\n', ..])
    }

    /// Adds a list or a map, whose children `read` adds.
    fn nested(&mut self, is_map: bool, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let (position, depth) = (self.position(), self.depth);
        (depth < NESTING).then_some(())?;
        let index = self.tree.open(position, is_map);
        self.depth += 1;
        read(self)?;
        self.depth = depth;
        self.tree.close(index);
        Some(())
    }

    /// Reads a block list or map, and returns whether one starts here.
    fn collection(&mut self) -> Option<bool> {
        let indent = self.indent()?;
        if self.is_at_dash() {
            self.nested(false, |reader| reader.items(indent))?;
        } else if self.is_at_key()? {
            self.nested(true, |reader| reader.entries(indent))?;
        } else {
            return Some(false);
        }
        Some(true)
    }

    fn is_at_key(&self) -> Option<bool> {
        Some(match self.rest() {
            [b'"' | b'\'', ..] => self.rest()[self.quoted_length()?..].starts_with(b":"),
            [b'[' | b'{' | b'|' | b'>', ..] => false,
            _ => self.plain_line()?.1 == PlainEnd::Colon,
        })
    }

    /// Reads a node that belongs to the collection at `parent`, and moves to the next one.
    fn node(&mut self, parent: usize) -> Option<()> {
        if self.collection()? {
            return Some(());
        }
        self.scalar_or_flow(parent)
    }

    fn items(&mut self, indent: usize) -> Option<()> {
        while self.indent() == Some(indent) && self.is_at_dash() {
            self.at += 1;
            let after_dash = self.position();
            self.skip_blank_lines();
            match self.indent() > Some(indent) {
                true => self.node(indent)?,
                false => self.tree.scalar(after_dash, true, |_| {}),
            }
        }
        (self.indent() <= Some(indent)).then_some(())
    }

    fn entries(&mut self, indent: usize) -> Option<()> {
        while self.indent() == Some(indent) {
            self.key()?;
            let after_colon = self.position();
            if !self.is_at_line_end() {
                self.scalar_or_flow(indent)?;
                continue;
            }
            self.skip_blank_lines();
            if self.indent() > Some(indent) {
                self.node(indent)?;
            } else if self.indent() == Some(indent) && self.is_at_dash() {
                self.collection()?;
            } else {
                self.tree.scalar(after_colon, true, |_| {});
            }
        }
        (self.indent() < Some(indent)).then_some(())
    }

    /// Reads a key and its colon.
    fn key(&mut self) -> Option<()> {
        let start = self.at;
        if let [b'"' | b'\'', ..] = self.rest() {
            self.quoted()?;
        } else {
            self.check_plain_start()?;
            let (length, _) = self.plain_line()?;
            self.plain(length);
        }
        let has_colon = matches!(self.rest(), [b':'] | [b':', b' ' | b'\n', ..]);
        (has_colon && self.at - start < MAX_KEY_BYTES).then(|| self.at += 1)
    }

    fn scalar_or_flow(&mut self, parent: usize) -> Option<()> {
        match self.rest() {
            [b'"' | b'\'', ..] => self.quoted_lines().and_then(|()| self.end_line()),
            [b'[' | b'{', ..] => self.flow_node().and_then(|()| self.end_line()),
            [b'|' | b'>', ..] => self.block_scalar(parent),
            _ => self.plain_lines(parent),
        }
    }

    fn check_plain_start(&self) -> Option<()> {
        match self.rest() {
            [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] if self.at == self.line_start => None,
            [b'-', next, ..] if !b" \t\n,[]{}".contains(next) => Some(()),
            [first, ..] if !b"-?:,[]{}#&*!|>'\"%@`\t\n".contains(first) => Some(()),
            _ => None,
        }
    }

    /// Returns the length of the plain text at the cursor, with any spaces after it.
    fn plain_line(&self) -> Option<(usize, PlainEnd)> {
        let rest = self.rest();
        for (index, byte) in rest.iter().enumerate() {
            match byte {
                b'\n' => return Some((index, PlainEnd::Line)),
                b':' if matches!(rest.get(index + 1), None | Some(b' ' | b'\n')) => {
                    return Some((index, PlainEnd::Colon));
                }
                b'#' if rest[..index].ends_with(b" ") => return Some((index, PlainEnd::Comment)),
                b'\t' => return None,
                _ => {}
            }
        }
        Some((rest.len(), PlainEnd::Line))
    }

    fn plain(&mut self, length: usize) {
        let (position, text) = (self.position(), &self.text[self.at..][..length]);
        self.tree.scalar(position, true, |out| {
            out.push_str(text.trim_end_matches(' '))
        });
        self.at += length;
    }

    /// Reads a plain scalar, which continues on the lines that are indented more than `parent`.
    fn plain_lines(&mut self, parent: usize) -> Option<()> {
        self.check_plain_start()?;
        let (length, mut end) = self.plain_line()?;
        self.plain(length);
        while end == PlainEnd::Line {
            let first_line = self.line;
            while self.rest().starts_with(b"\n") {
                self.next_line();
                self.skip_spaces();
            }
            if self.indent() <= Some(parent) || self.rest().starts_with(b"#") {
                break;
            }
            let length;
            (length, end) = self.plain_line()?;
            let (text, blank_lines) = (&self.text[self.at..][..length], self.line - first_line - 1);
            self.tree.extend_scalar(|out| {
                fold(out, blank_lines as usize);
                out.push_str(text.trim_end_matches(' '));
            });
            self.at += length;
        }
        (end != PlainEnd::Colon).then(|| self.skip_blank_lines())
    }

    /// Returns the length of the string at the cursor, with its quotes.
    fn quoted_length(&self) -> Option<usize> {
        let (rest, mut index) = (self.rest(), 1);
        loop {
            index += match (rest[0], rest.get(index..)?) {
                (b'"', [b'\\', b'"' | b'\\' | b'n' | b't' | b'r', ..])
                | (b'\'', [b'\'', b'\'', ..]) => 2,
                (_, [] | [b'\n', b'-' | b'.', ..]) | (b'"', [b'\\', ..]) => return None,
                (quote, [byte, ..]) if quote == *byte => return Some(index + 1),
                _ => 1,
            };
        }
    }

    /// Reads a quoted string that is on one line.
    fn quoted(&mut self) -> Option<()> {
        let line = self.line;
        self.quoted_lines().filter(|()| self.line == line)
    }

    fn quoted_lines(&mut self) -> Option<()> {
        let (position, end) = (self.position(), self.at + self.quoted_length()?);
        let escape = if self.rest()[0] == b'"' { '\\' } else { '\'' };
        let mut lines = self.text[self.at + 1..end - 1].split('\n').peekable();
        self.tree.scalar(position, false, |_| {});
        let mut breaks = 0;
        while let Some(mut line) = lines.next() {
            let is_last = lines.peek().is_none();
            if breaks > 0 {
                line = line.trim_start_matches([' ', '\t']);
            }
            if !is_last {
                line = line.trim_end_matches([' ', '\t']);
                self.next_line();
            }
            if is_last || !line.is_empty() {
                self.tree.extend_scalar(|out| {
                    if breaks > 0 {
                        fold(out, breaks - 1);
                    }
                    unescape(out, line, escape);
                });
                breaks = 0;
            }
            breaks += 1;
        }
        self.at = end;
        Some(())
    }

    fn flow_node(&mut self) -> Option<()> {
        match self.rest() {
            [b'"' | b'\'', ..] => self.quoted(),
            [b'[', ..] => self.nested(false, |reader| reader.flow_children(b']')),
            [b'{', ..] => self.nested(true, |reader| reader.flow_children(b'}')),
            rest => {
                self.check_plain_start()?;
                self.plain(
                    rest.iter()
                        .position(|byte| b",[]{}:?#\t\n".contains(byte))?,
                );
                let is_in_text = matches!(self.rest(), [b':', next, ..] if *next != b' ');
                (!is_in_text).then_some(())
            }
        }
    }

    fn flow_children(&mut self, close: u8) -> Option<()> {
        let take = |reader: &mut Self, byte: u8| {
            reader.skip_spaces();
            reader.rest().starts_with(&[byte]).then(|| reader.at += 1)
        };
        self.at += 1;
        if take(self, close).is_some() {
            return Some(());
        }
        loop {
            self.skip_spaces();
            if close == b'}' {
                let start = self.at;
                self.flow_node()?;
                take(self, b':').filter(|()| self.at - start < MAX_KEY_BYTES)?;
                self.skip_spaces();
            }
            self.flow_node()?;
            if take(self, b',').is_none() {
                return take(self, close);
            }
        }
    }

    fn block_scalar(&mut self, parent: usize) -> Option<()> {
        let (position, is_folded) = (self.position(), self.rest()[0] == b'>');
        let chomping = (self.rest().get(1).copied()).filter(|byte| matches!(byte, b'+' | b'-'));
        self.at += 1 + usize::from(chomping.is_some());
        (self.is_at_line_end() && self.next_line()).then_some(())?;
        self.tree.scalar(position, false, |_| {});
        let (mut indent, mut longest_blank, mut breaks) = (None, 0, 0);
        // This is whether the previous line of text may be joined with the next.
        let mut previous: Option<bool> = None;
        while self.at < self.text.len() {
            let line = self.rest_of_line();
            let spaces = line.len() - line.trim_start_matches(' ').len();
            if spaces < line.len() || indent.is_some_and(|indent| spaces > indent) {
                let is_first = indent.is_none();
                let indent = *indent.get_or_insert(spaces.max(longest_blank).max(parent + 1));
                if line[spaces..].starts_with('\t') && (is_first || spaces < indent) {
                    return None;
                } else if spaces < indent {
                    break;
                }
                let may_join = is_folded && !line[indent..].starts_with([' ', '\t']);
                self.tree.extend_scalar(|out| {
                    match previous {
                        Some(true) if may_join => fold(out, breaks - 1),
                        _ => out.extend(std::iter::repeat_n('\n', breaks)),
                    }
                    out.push_str(&line[indent..]);
                });
                (previous, breaks) = (Some(may_join), 0);
            }
            longest_blank = longest_blank.max(spaces);
            breaks += usize::from(self.next_line());
        }
        let kept = match chomping {
            Some(b'+') => breaks,
            None if previous.is_some() => breaks.min(1),
            _ => 0,
        };
        self.tree
            .extend_scalar(|out| out.extend(std::iter::repeat_n('\n', kept)));
        self.skip_blank_lines();
        Some(())
    }
}

/// Writes `text`, in which `escape` is always followed by an ASCII character.
fn unescape(out: &mut String, mut text: &str, escape: char) {
    while let Some((before, after)) = text.split_once(escape) {
        let escaped = match &after[..1] {
            "n" => "\n",
            "t" => "\t",
            "r" => "\r",
            other => other,
        };
        out.extend([before, escaped]);
        text = &after[1..];
    }
    out.push_str(text);
}

/// Writes what a line break becomes between two lines that are joined.
fn fold(out: &mut String, blank_lines: usize) {
    match blank_lines {
        0 => out.push(' '),
        _ => out.extend(std::iter::repeat_n('\n', blank_lines)),
    }
}
