//! Expands `$1`, `$name` and `${name}` in a replacement.

use bstr::ByteSlice as _;

use super::search::Search;
use crate::{
    fault::Limit,
    functions::text::{
        buffer::Buffer,
        characters::{characters, is_letter},
    },
};

pub(super) fn expand(
    out: &mut Buffer<'_, '_>,
    mut rest: &[u8],
    search: &Search<'_, '_>,
) -> Result<(), Limit> {
    while let Some((before, after)) = rest.split_once_str("$") {
        out.push(before)?;
        let piece;
        (piece, rest) = match reference(after) {
            Some((name, after)) => (search.group(name), after),
            None => (&b"$"[..], after.strip_prefix(b"$").unwrap_or(after)),
        };
        out.push(piece)?;
    }
    out.push(rest)
}

/// Returns the name that follows a `$`, which is as long as possible, and the text after it.
fn reference(text: &[u8]) -> Option<(&str, &[u8])> {
    let (text, closing) = match text {
        [b'{', inside @ ..] => (inside, "}"),
        _ => (text, ""),
    };
    let belongs = |next: char| next == '_' || next.is_ascii_digit() || is_letter(next);
    let name = characters(text).take_while(|&(next, _)| belongs(next));
    let (name, after) = text.split_at(name.map(|(_, bytes)| bytes.len()).sum());
    let name = str::from_utf8(name).ok().filter(|name| !name.is_empty())?;
    Some((name, after.strip_prefix(closing.as_bytes())?))
}
