//! Reads events from the libyaml parser. The input is adjusted first wherever the parser would
//! panic or behave differently from Helm.

use std::{
    borrow::Cow,
    io::{Chain, Read},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::LazyLock,
};

use charthouse_core::limits::{NESTING, TAG_DIRECTIVE_BYTES};
use libyaml_safer::{Encoding, Event, EventData, Parser, ScalarStyle, Scanner, Token, TokenData};
use regex::Regex;

use super::{
    Dialect, explain,
    lines::{mark_offset, mark_position},
};
use crate::{Position, SyntaxError};

/// The parser panics if the input ends inside a line of a block scalar or right after a backslash,
/// so this character is appended. The parser treats it as a line break but does not normalize it,
/// so it can be removed again.
const END_SENTINEL: &str = "\u{2028}";

/// The number of characters by which the scanner may be ahead of the parser.
const LOOKAHEAD: usize = 1024;

static TAG_THEN_COMMA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"!(?:<[!-;=?-~]*>|[0-9A-Za-z_;/?:@&=+$.%!~*'()-]*),").expect("a valid pattern")
});

type Input<'a> = Chain<&'a [u8], &'static [u8]>;

fn input(text: &str) -> Input<'_> {
    let end = if text.ends_with('\n') {
        ""
    } else {
        END_SENTINEL
    };
    text.as_bytes().chain(end.as_bytes())
}

/// Text that is safe to pass to the parser.
pub(super) struct SafeSource<'a>(Cow<'a, str>);

impl<'a> SafeSource<'a> {
    pub(super) fn new(text: &'a str, dialect: Dialect) -> Result<Self, SyntaxError> {
        let mut text = Cow::Borrowed(text.strip_prefix('\u{feff}').unwrap_or(text));
        if dialect == Dialect::Helm && (text.contains(r"\'") || text.contains(r"\/")) {
            text = Cow::Owned(with_helm_escapes(&text));
        }
        // The parser panics on `[!tag, a]`. With `^` before the comma it reports a malformed tag.
        let commas = commas_after_tags(&text);
        if !commas.is_empty() {
            text = Cow::Owned(insert_before(&text, &commas, '^'));
        }
        if text.contains("%TAG") {
            check_tag_directives(&text)?;
        }
        Ok(Self(text))
    }
}

/// Limits the size of `%TAG` directives. The parser compares each one with all earlier ones, and
/// copies its prefix into every tag that uses it.
fn check_tag_directives(text: &str) -> Result<(), SyntaxError> {
    let mut bytes = 0;
    for token in tokens(text) {
        match token.data {
            TokenData::TagDirective { handle, prefix } => bytes += handle.len() + prefix.len(),
            TokenData::DocumentStart => bytes = 0,
            _ => {}
        }
        if bytes > TAG_DIRECTIVE_BYTES {
            return Err(explain::error(
                mark_position(text, token.start_mark),
                format!("the `%TAG` lines are over the limit of {TAG_DIRECTIVE_BYTES} bytes"),
                "remove them, along with the tags that use them",
            ));
        }
    }
    Ok(())
}

/// Scans `text` up to the first error, or until it is nested deeper than parsing would get.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token> {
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

/// Returns the offsets of the commas that may directly follow a tag. Only the scanner can
/// distinguish a tag from the same characters in a string, so it runs on a copy that has a space
/// before each such comma.
fn commas_after_tags(text: &str) -> Vec<usize> {
    let mut commas: Vec<_> = TAG_THEN_COMMA
        .find_iter(text)
        .map(|found| found.end() - 1)
        .collect();
    if commas.is_empty() {
        return commas;
    }
    // A space after a colon would turn the text before it into a key.
    let spaced = insert_before(&text.replace(":,", "0,"), &commas, ' ');
    let mut safe_count = 0;
    for token in tokens(&spaced) {
        let end = mark_offset(token.end_mark);
        let space = |index: usize| commas.get(index).map(|comma| comma + index);
        while space(safe_count).is_some_and(|space| space < end) {
            safe_count += 1;
        }
        if space(safe_count) == Some(end) && matches!(token.data, TokenData::Tag { .. }) {
            break;
        }
    }
    // The remaining commas are at or after a syntax error, which may hide tags that the scanner had
    // already read.
    commas.split_off(safe_count)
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

/// Rewrites escapes in double-quoted strings so that the parser treats them as Helm does. Helm
/// accepts `\'` and rejects `\/`. The parser does the opposite, and also rejects `\q`. The strings
/// are located in a copy of the same length that is safe to scan.
fn with_helm_escapes(text: &str) -> String {
    // The escapes are replaced first, because that can extend a tag up to a comma.
    let plain = text.replace(r"\'", "0'");
    let scannable =
        TAG_THEN_COMMA.replace_all(&plain, |found: &regex::Captures| found[0].replace('!', "0"));
    let mut result = String::new();
    let mut copied = 0;
    for token in tokens(&scannable) {
        let (start, end) = (mark_offset(token.start_mark), mark_offset(token.end_mark));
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

pub(super) struct Events<'a> {
    text: &'a str,
    parser: Parser<Input<'a>>,
}

impl<'a> Events<'a> {
    pub(super) fn new(source: &'a SafeSource<'_>) -> Self {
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
        if mark_offset(end_mark) > self.text.len()
            && let EventData::Scalar { value, .. } = &mut data
            && value.ends_with(END_SENTINEL)
        {
            value.pop();
        }
        Ok((data, mark_position(self.text, start_mark)))
    }
}
