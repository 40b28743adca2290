//! Functions that indent, wrap and repeat text.

use bstr::ByteSlice as _;

use super::buffer::Buffer;
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Int, Str},
    },
    fault::Fault,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("indent", &[Int, Str], |call| indent(call, b"")),
    Function::new("nindent", &[Int, Str], |call| indent(call, b"\n")),
    Function::new("repeat", &[Int, Str], |call| {
        let (count, text) = (count(call)?, call.string(1));
        call.heap.check_room(count.saturating_mul(text.len()))?;
        call.text(text.repeat(if text.is_empty() { 0 } else { count }))
    }),
    Function::new("wrap", &[Int, Str], |call| {
        wrap(call, call.string(1), b"\n", false)
    }),
    Function::new("wrapWith", &[Int, Str, Str], |call| match call.string(1) {
        b"" => wrap(call, call.string(2), b"\n", true),
        line_break => wrap(call, call.string(2), line_break, true),
    }),
];

fn count(call: &Call<'_, '_>) -> Result<usize, Fault> {
    usize::try_from(call.int(0)).map_err(|_| {
        let message = format!("`{}` got the negative count {}", call.name, call.int(0));
        Fault::new(message, "pass 0 or more").for_argument(0)
    })
}

/// Writes straight to the arena, because most of a chart's output passes through here.
fn indent<'a>(call: &Call<'a, '_>, prefix: &[u8]) -> CallResult<'a> {
    let (width, text) = (count(call)?, call.string(1));
    if width == 0 && prefix.is_empty() {
        return Ok(Value::Str(text));
    }
    let lines = 1 + memchr::memchr_iter(b'\n', text).count();
    let length = width
        .saturating_mul(lines)
        .saturating_add(prefix.len() + text.len());
    call.heap.step(lines)?;
    call.heap.charge(length)?;
    let out = call.heap.arena.alloc_slice_fill_copy(length, b' ');
    out[..prefix.len()].copy_from_slice(prefix);
    let mut end = prefix.len();
    for line in text.lines_with_terminator() {
        end += width + line.len();
        out[end - line.len()..end].copy_from_slice(line);
    }
    Ok(Value::Str(out))
}

/// Breaks lines at spaces. Line breaks in the text count as ordinary bytes.
fn wrap<'a>(
    call: &Call<'a, '_>,
    mut rest: &[u8],
    line_break: &[u8],
    splits_words: bool,
) -> CallResult<'a> {
    let width = usize::try_from(call.int(0).max(1)).unwrap_or(usize::MAX);
    call.heap.step(rest.len() / 4)?;
    let mut out = Buffer::new(call.heap);
    while rest.len() > width {
        if let [b' ', after @ ..] = rest {
            rest = after;
            continue;
        }
        let (end, next) = match rest[..=width].rfind_byte(b' ') {
            Some(space) => (space, space + 1),
            None if splits_words => (width, width),
            None => match rest.find_byte(b' ') {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        out.push(&rest[..end])?;
        out.push(line_break)?;
        rest = &rest[next..];
    }
    out.push(rest)?;
    out.finish()
}
