//! The parser's events, with the input adjusted where the parser would panic or part from Helm.

use std::borrow::Cow;
use std::io::{Chain, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use libyaml_safer::{
    Encoding, Event, EventData, Mark, Parser, ScalarStyle, Scanner, Token, TokenData,
};
use regex::Regex;

use super::{Dialect, explain, lines};
use crate::domain::limits::{NESTING, TAG_DIRECTIVE_BYTES};
use crate::syntax::{Position, SyntaxError};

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
    pub(super) fn new(text: &'a str, dialect: Dialect) -> Result<Self, SyntaxError> {
        let mut text = Cow::Borrowed(text.strip_prefix('\u{feff}').unwrap_or(text));
        if dialect == Dialect::Helm && (text.contains(r"\'") || text.contains(r"\/")) {
            text = Cow::Owned(with_helm_escapes(&text));
        }
        // The parser panics on `[!tag, a]`; with this character it reports a malformed tag.
        let commas = commas_after_tags(&text);
        if !commas.is_empty() {
            text = Cow::Owned(insert_before(&text, &commas, '^'));
        }
        if text.contains("%TAG") {
            measure_directives(&text)?;
        }
        Ok(Self(text))
    }
}

/// The parser compares each `%TAG` with all before it, and copies its prefix into each tag.
fn measure_directives(text: &str) -> Result<(), SyntaxError> {
    let mut bytes = 0;
    for token in tokens(text) {
        match token.data {
            TokenData::TagDirective { handle, prefix } => bytes += handle.len() + prefix.len(),
            TokenData::DocumentStart => bytes = 0,
            _ => {}
        }
        if bytes > TAG_DIRECTIVE_BYTES {
            return Err(super::error(
                position(text, token.start_mark),
                format!("the `%TAG` lines are over the limit of {TAG_DIRECTIVE_BYTES} bytes"),
                "remove them, along with the tags that use them",
            ));
        }
    }
    Ok(())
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

/// The offsets of commas that the parser must not find touching a tag. Only the scanner can tell a
/// tag from the same characters in a string, so it is run on a copy with a space before each.
fn commas_after_tags(text: &str) -> Vec<usize> {
    let mut commas: Vec<_> = TAG_THEN_COMMA
        .find_iter(text)
        .map(|found| found.end() - 1)
        .collect();
    if commas.is_empty() {
        return commas;
    }
    // A space after a colon would make a key of the text before it.
    let spaced = insert_before(&text.replace(":,", "0,"), &commas, ' ');
    let mut cleared = 0;
    for token in tokens(&spaced) {
        let end = offset(token.end_mark);
        let space = |index: usize| commas.get(index).map(|comma| comma + index);
        while space(cleared).is_some_and(|space| space < end) {
            cleared += 1;
        }
        if space(cleared) == Some(end) && matches!(token.data, TokenData::Tag { .. }) {
            break;
        }
    }
    // Any that remain are at or after a syntax error, which may hide tags that were scanned ahead.
    commas.split_off(cleared)
}

fn insert_before(text: &str, offsets: &[usize], character: char) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for &offset in offsets {
        result.push_str(&text[copied..offset]);
        result.push(character);
        copied = offset;
    }
    result + &text[copied..]
}

/// Between double quotes Helm accepts `\'` and refuses `\/`; the parser does the opposite, and
/// also refuses `\q`. The strings are found in a copy of the same length that is harmless to scan.
fn with_helm_escapes(text: &str) -> String {
    // The escapes go first, since a tag that one of them cut short may then reach a comma.
    let plain = text.replace(r"\'", "0'");
    let harmless =
        TAG_THEN_COMMA.replace_all(&plain, |found: &regex::Captures| found[0].replace('!', "0"));
    let mut result = String::new();
    let mut copied = 0;
    for token in tokens(&harmless) {
        let (start, end) = (offset(token.start_mark), offset(token.end_mark));
        if let TokenData::Scalar { style, .. } = token.data
            && style == ScalarStyle::DoubleQuoted
            && let (Some(before), Some(quoted)) = (text.get(copied..start), text.get(start..end))
        {
            let parts: Vec<_> = quoted
                .split(r"\\")
                .map(|s| s.replace(r"\'", "'").replace(r"\/", r"\q"))
                .collect();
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
    let (line, column) = if offset(mark) > text.len() {
        let (index, (_, last)) = (0..).zip(lines(text)).last().unwrap_or_default();
        (index, last.chars().count() as u64)
    } else {
        (mark.line, mark.column)
    };
    let ordinal = |index: u64| u32::try_from(index + 1).unwrap_or(u32::MAX);
    Position {
        line: ordinal(line),
        column: ordinal(column),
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
