//! Parses JSON, and words the errors as Go does.

use std::borrow::Cow;

use super::{
    super::output::valid_utf8,
    parsed::{Cost, Parsed},
};
use crate::{fault::Limit, format::quote, heap::Heap};

const COST: Cost = Cost {
    per_call: 20,
    per_4_bytes: 1,
    per_value: 10,
    separators: b",[{",
};

/// The start of each of `serde_json`'s messages, and where Go says that the character is.
const PLACES: &[(&str, &str)] = &[
    ("expected value", "looking for beginning of value"),
    ("key must be", "looking for beginning of object key string"),
    ("trailing characters", "after top-level value"),
    ("expected `:`", "after object key"),
    ("expected `,` or `}`", "after object key:value pair"),
    ("expected `,` or `]`", "after array element"),
    ("control character", "in string literal"),
    ("invalid escape", "in string escape code"),
    ("invalid number", "in numeric literal"),
];

pub(super) fn parse<'a>(heap: &Heap<'a>, text: &[u8]) -> Result<Parsed<'a>, Limit> {
    COST.charge(heap, text)?;
    let text = without_lone_surrogates(valid_utf8(heap, text)?);
    match serde_json::from_str(&text) {
        Ok(document) => heap.document(&document).map(Ok),
        Err(error) if error.to_string().starts_with("recursion limit") => Err(Limit::ValueDepth),
        Err(error) => Ok(Err(explain(&text, &error))),
    }
}

/// Go reads half of a surrogate pair as U+FFFD, and `serde_json` rejects it.
fn without_lone_surrogates(mut text: Cow<'_, str>) -> Cow<'_, str> {
    let code = |text: &str, at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut next = 0;
    while let Some(found) =
        (text.as_bytes().get(next..)).and_then(|rest| memchr::memchr(b'\\', rest))
    {
        let at = next + found;
        next = at + 2;
        match code(&text, at) {
            Some(0xd800..0xdc00) if matches!(code(&text, at + 6), Some(0xdc00..0xe000)) => {
                next = at + 12;
            }
            Some(0xd800..0xe000) => text.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    text
}

fn explain(text: &str, error: &serde_json::Error) -> String {
    if error.is_eof() {
        return "unexpected end of JSON input".to_owned();
    }
    let lines = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let offset = (lines.map(str::len).sum::<usize>() + error.column()).saturating_sub(1);
    let (before, rest) = text.as_bytes().split_at(offset.min(text.len()));
    let found = rest.first().copied().unwrap_or_default();
    let message = error.to_string();
    let problem = match found {
        b'}' if message.starts_with("trailing comma") => "key must be",
        _ if message.starts_with("trailing comma") => "expected value",
        _ => &message,
    };
    let known = PLACES.iter().find(|(start, _)| problem.starts_with(start));
    let place = match known {
        Some((_, place)) => Some((*place).to_owned()),
        None if problem.starts_with("expected ident") => place_in_literal(before),
        None => None,
    };
    match place {
        Some(place) => format!("invalid character '{}' {place}", character(found)),
        None => format!("json: {message}"),
    }
}

/// `before` ends with the start of `true`, `false` or `null`.
fn place_in_literal(before: &[u8]) -> Option<String> {
    ["true", "false", "null"].iter().find_map(|word| {
        let length =
            (1..word.len()).find(|length| before.ends_with(&word.as_bytes()[..*length]))?;
        let expected = &word[length..=length];
        Some(format!("in literal {word} (expecting '{expected}')"))
    })
}

fn character(byte: u8) -> String {
    match byte {
        b'\'' => "\\'".to_owned(),
        b'"' => "\"".to_owned(),
        _ => {
            let mut quoted = Vec::new();
            quote(&mut quoted, char::from(byte).to_string().as_bytes());
            String::from_utf8_lossy(&quoted[1..quoted.len() - 1]).into_owned()
        }
    }
}
