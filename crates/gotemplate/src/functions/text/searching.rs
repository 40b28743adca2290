//! Functions that find, replace and split at a fixed string.

use std::{iter, ops::Range};

use bstr::ByteSlice as _;

use super::{buffer::Buffer, characters::characters};
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Int, Str},
    },
    fault::Limit,
    heap::Heap,
    value::{ListType, MapType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("contains", &[Str, Str], |call| {
        call.heap.step(call.string(0).len() / 4)?;
        Ok(Value::Bool(call.string(1).contains_str(call.string(0))))
    }),
    Function::new("hasPrefix", &[Str, Str], |call| {
        Ok(Value::Bool(call.string(1).starts_with(call.string(0))))
    }),
    Function::new("hasSuffix", &[Str, Str], |call| {
        Ok(Value::Bool(call.string(1).ends_with(call.string(0))))
    }),
    Function::new("replace", &[Str, Str, Str], replace),
    Function::new("splitList", &[Str, Str], |call| {
        let parts = split(call.heap, call.string(1), call.string(0), -1)?;
        Ok(call.heap.list(ListType::Strings, &parts)?)
    }),
    Function::new("split", &[Str, Str], |call| {
        split_to_map(call, call.string(1), -1)
    }),
    Function::new("splitn", &[Str, Int, Str], |call| {
        split_to_map(call, call.string(2), call.int(1))
    }),
];

/// Returns where `needle` occurs. An empty one occurs around each character.
fn occurrences<'t>(text: &'t [u8], needle: &'t [u8]) -> impl Iterator<Item = Range<usize>> {
    let mut found = text.find_iter(needle);
    let ends = characters(text).scan(0, |end, (_, bytes)| {
        *end += bytes.len();
        Some(*end)
    });
    let mut boundaries = iter::once(0).chain(ends);
    iter::from_fn(move || {
        if needle.is_empty() {
            boundaries.next()
        } else {
            found.next()
        }
    })
    .map(|start| start..start + needle.len())
}

fn replace<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let (old, new, text) = (call.string(0), call.string(1), call.string(2));
    call.heap.step(4 + old.len() / 4)?;
    let mut found = occurrences(text, old).peekable();
    if found.peek().is_none() {
        return Ok(Value::Str(text));
    }
    let mut out = Buffer::new(call.heap);
    let mut copied = 0;
    for occurrence in found {
        out.push(&text[copied..occurrence.start])?;
        out.push(new)?;
        copied = occurrence.end;
    }
    out.push(&text[copied..])?;
    out.finish()
}

/// Returns at most `most` parts, or all if it is negative.
fn split<'a>(
    heap: &Heap<'a>,
    text: &'a [u8],
    separator: &[u8],
    most: i64,
) -> Result<Vec<Value<'a>>, Limit> {
    let mut parts = Vec::new();
    if most == 0 || (text.is_empty() && separator.is_empty()) {
        return Ok(parts);
    }
    heap.step(4 + separator.len() / 4)?;
    let cuts = occurrences(text, separator).filter(|cut| cut.end > 0 && cut.start < text.len());
    let mut start = 0;
    for cut in cuts.take(usize::try_from(most).map_or(usize::MAX, |most| most - 1)) {
        heap.visit(0, size_of_val(&parts[..]))?;
        parts.push(Value::Str(&text[start..cut.start]));
        start = cut.end;
    }
    parts.push(Value::Str(&text[start..]));
    Ok(parts)
}

fn split_to_map<'a>(call: &Call<'a, '_>, text: &'a [u8], most: i64) -> CallResult<'a> {
    let parts = split(call.heap, text, call.string(0), most)?;
    call.heap.step(4 * parts.len())?;
    call.heap.check_room(2 * size_of_val(&parts[..]))?;
    let mut entries = Vec::with_capacity(parts.len());
    for (index, part) in parts.into_iter().enumerate() {
        entries.push((call.heap.copy(format!("_{index}").as_bytes())?, part));
    }
    Ok(Value::Map(call.heap.map(MapType::Strings, &entries)?))
}
