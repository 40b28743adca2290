//! The parser's events, with the input adjusted where the parser would panic or part from Helm.

use std::borrow::Cow;
use std::io::{Chain, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use libyaml_safer::{
    Encoding, Event, EventData, Mark, Parser, ScalarStyle, Scanner, Token, TokenData,
};
use regex::Regex;

use super::{Dialect, explain};
use crate::domain::limits::NESTING;
use crate::syntax::{Position, SyntaxError, text};

/// The parser panics when the input ends inside a block scalar's line or right after a backslash.
/// It takes this character for a line break but keeps it as it is, so it can be taken off again.
const LAST_BREAK: &str = "\u{2028}";

/// How many characters the scanner may run ahead of the parser.
const LOOKAHEAD: usize = 1024;

static TAG_THEN_COMMA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"!(?:<[!-;=?-~]*>|[0-9A-Za-z_;/?:@&=+$.%!~*'()-]*),").expect("a valid pattern")
});

type Input<'a> = Chain<&'a [u8], &'static [u8]>;

fn input(text: &str) -> Input<'_> {
    let end = if text.ends_with('\n') { "" } else { LAST_BREAK };
    text.as_bytes().chain(end.as_bytes())
}

/// Text that is safe to hand to the parser.
pub(super) struct Source<'a>(Cow<'a, str>);

impl<'a> Source<'a> {
    pub(super) fn new(text: &'a str, dialect: Dialect) -> Self {
        let mut text = Cow::Borrowed(text.strip_prefix('\u{feff}').unwrap_or(text));
        if dialect == Dialect::Helm && text.contains(r"\'") {
            text = Cow::Owned(unescape_apostrophes(&text));
        }
        // The parser panics on `[!tag, a]`; with this character it reports a malformed tag.
        if let Some(comma) = comma_after_tag(&text) {
            text.to_mut().insert(comma, '^');
        }
        Self(text)
    }
}

/// The tokens of `text` up to the first error, or up to where the parser would refuse to go.
fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut scanner = Scanner::new();
    scanner.set_input(input(text));
    scanner.set_encoding(Encoding::Utf8);
    let mut depth = 0_usize;
    std::iter::from_fn(move || {
        let next = catch_unwind(AssertUnwindSafe(|| scanner.next()));
        let token = next.ok()??.ok()?;
        match token.data {
            TokenData::FlowSequenceStart | TokenData::FlowMappingStart => depth += 1,
            TokenData::FlowSequenceEnd | TokenData::FlowMappingEnd => {
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
        (depth <= NESTING + LOOKAHEAD).then_some(token)
    })
}

/// The offset of the first comma that touches a tag. Only the scanner can tell a tag from the
/// same characters in a string, so it is run on a copy with a space before each such comma.
fn comma_after_tag(text: &str) -> Option<usize> {
    if !TAG_THEN_COMMA.is_match(text) {
        return None;
    }
    let mut spaced = String::new();
    let mut spaces = Vec::new();
    let mut copied = 0;
    for found in TAG_THEN_COMMA.find_iter(text) {
        spaced.push_str(&text[copied..found.end() - 1]);
        copied = found.end() - 1;
        spaces.push(spaced.len());
        spaced.push(' ');
    }
    spaced.push_str(&text[copied..]);
    tokens(&spaced).find_map(|token| {
        let end = offset(token.end_mark);
        let earlier = spaces.binary_search(&end).ok()?;
        matches!(token.data, TokenData::Tag { .. }).then_some(end - earlier)
    })
}

/// Helm alone accepts `\'` between double quotes. Those strings are found in a copy of the same
/// length, in which the sequence is harmless wherever it stands.
fn unescape_apostrophes(text: &str) -> String {
    let harmless = TAG_THEN_COMMA
        .replace_all(text, |found: &regex::Captures| found[0].replace('!', "0"))
        .replace(r"\'", "0'");
    let mut result = String::new();
    let mut copied = 0;
    for token in tokens(&harmless) {
        let (start, end) = (offset(token.start_mark), offset(token.end_mark));
        if let TokenData::Scalar { style, .. } = token.data
            && style == ScalarStyle::DoubleQuoted
            && let (Some(before), Some(quoted)) = (text.get(copied..start), text.get(start..end))
        {
            let parts: Vec<_> = quoted.split(r"\\").map(|s| s.replace(r"\'", "'")).collect();
            result.extend([before, &parts.join(r"\\")]);
            copied = end;
        }
    }
    result + &text[copied..]
}

fn offset(mark: Mark) -> usize {
    usize::try_from(mark.index).unwrap_or(usize::MAX)
}

/// Where `mark` is, never beyond the end of `text`.
pub(super) fn position(text: &str, mark: Mark) -> Position {
    if offset(mark) > text.len() {
        return text::position(text, text.len());
    }
    let ordinal = |index: u64| u32::try_from(index + 1).unwrap_or(u32::MAX);
    Position {
        line: ordinal(mark.line),
        column: ordinal(mark.column),
    }
}

pub(super) struct Events<'a> {
    text: &'a str,
    parser: Parser<Input<'a>>,
}

impl<'a> Events<'a> {
    pub(super) fn new(source: &'a Source<'_>) -> Self {
        let text = source.0.as_ref();
        let mut parser = Parser::new();
        parser.set_input(input(text));
        parser.set_encoding(Encoding::Utf8);
        Self { text, parser }
    }

    pub(super) fn next(&mut self) -> Result<(EventData, Position), SyntaxError> {
        let Event {
            mut data,
            start_mark,
            end_mark,
            ..
        } = catch_unwind(AssertUnwindSafe(|| self.parser.parse()))
            .map_err(|_| explain::parser_failure())?
            .map_err(|error| explain::parser_error(self.text, &error))?;
        if offset(end_mark) > self.text.len()
            && let EventData::Scalar { value, .. } = &mut data
            && value.ends_with(LAST_BREAK)
        {
            value.pop();
        }
        Ok((data, position(self.text, start_mark)))
    }
}
