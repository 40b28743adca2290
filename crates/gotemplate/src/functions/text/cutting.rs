//! Functions that keep a part of a string. Positions and lengths count bytes.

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
    Function::new("trim", &[Str], |call| {
        trim(call, call.string(0), char::is_whitespace)
    }),
    Function::new("trimAll", &[Str, Str], trim_all),
    Function::new("trimall", &[Str, Str], trim_all),
    Function::new("trimPrefix", &[Str, Str], |call| {
        let text = call.string(1);
        Ok(Value::Str(
            text.strip_prefix(call.string(0)).unwrap_or(text),
        ))
    }),
    Function::new("trimSuffix", &[Str, Str], |call| {
        let text = call.string(1);
        Ok(Value::Str(
            text.strip_suffix(call.string(0)).unwrap_or(text),
        ))
    }),
    Function::new("trunc", &[Int, Str], trunc),
    Function::new("substr", &[Int, Int, Str], substr),
    Function::new("abbrev", &[Int, Str], |call| {
        abbreviate(call, call.string(1), 0, call.int(0))
    }),
    Function::new("abbrevboth", &[Int, Int, Str], |call| {
        abbreviate(call, call.string(2), call.int(0), call.int(1))
    }),
    Function::new("nospace", &[Str], nospace),
    Function::new("initials", &[Str], initials),
];

fn trim<'a>(call: &Call<'a, '_>, text: &'a [u8], removes: impl Fn(char) -> bool) -> CallResult<'a> {
    let kept = text.trim_with(removes);
    call.heap.step(text.len() - kept.len())?;
    Ok(Value::Str(kept))
}

fn trim_all<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    call.heap.step(2 * call.string(0).len())?;
    let mut removed: Vec<_> = call.string(0).chars().collect();
    removed.sort_unstable();
    trim(call, call.string(1), |character| {
        removed.binary_search(&character).is_ok()
    })
}

fn trunc<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let (count, text) = (call.int(0), call.string(1));
    let kept = count.unsigned_abs().min(text.len() as u64) as usize;
    Ok(Value::Str(match count {
        // Helm keeps the end for a negative count.
        ..0 => &text[text.len() - kept..],
        _ => &text[..kept],
    }))
}

fn substr<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let (start, end, text) = (call.int(0), call.int(1), call.string(2));
    let length = text.len();
    let part = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) => text.get(start..end.min(length)),
        (Ok(start), Err(_)) => text.get(start..),
        (Err(_), Ok(end)) => text.get(..end),
        (Err(_), Err(_)) => None,
    };
    part.map(Value::Str).ok_or_else(|| {
        let message =
            format!("{start} to {end} is not a range in a string whose length is {length}");
        Fault::new(message, "check the length first, or use `trunc`").for_argument(2)
    })
}

/// Shortens `text` to `width` bytes, including the dots, and keeps the byte at `offset`.
fn abbreviate<'a>(call: &Call<'a, '_>, text: &'a [u8], offset: i64, width: i64) -> CallResult<'a> {
    const DOTS: &[u8] = b"...";
    let least_width = if offset > 0 { 7 } else { 4 };
    if width < least_width || width >= text.len() as i64 {
        return Ok(Value::Str(text));
    }
    let kept = width as usize - DOTS.len();
    let start = offset.clamp(0, (text.len() - kept) as i64) as usize;
    call.text(match &text[start..] {
        _ if start <= 4 => [&text[..kept], DOTS].concat(),
        tail if tail.len() > kept => [DOTS, &tail[..kept - DOTS.len()], DOTS].concat(),
        tail => [DOTS, tail].concat(),
    })
}

/// `nospace` and `initials` take each byte as a Latin-1 character, which garbles other text.
fn is_space(byte: &u8) -> bool {
    char::from(*byte).is_whitespace()
}

fn from_latin1<'a>(call: &Call<'a, '_>, bytes: impl Iterator<Item = &'a u8>) -> CallResult<'a> {
    let mut out = Buffer::new(call.heap);
    for &byte in bytes {
        out.push_char(byte.into())?;
    }
    out.finish()
}

fn nospace<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let text = call.string(0);
    call.heap.scan(text.len())?;
    if !text.iter().any(is_space) {
        return Ok(Value::Str(text));
    }
    from_latin1(call, text.iter().filter(|byte| !is_space(byte)))
}

fn initials<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    call.heap.scan(call.string(0).len())?;
    from_latin1(
        call,
        call.string(0).split(is_space).filter_map(<[u8]>::first),
    )
}
