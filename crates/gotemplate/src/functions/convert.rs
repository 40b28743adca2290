//! The conversions of functions that take any value. What is not a number converts to 0.

use std::ops::Range;

use crate::{
    ast::Number,
    fault::Limit,
    format,
    heap::Heap,
    parse::literal,
    value::{IntType, Value},
};

pub(super) fn to_int(heap: &Heap<'_>, value: Value<'_>) -> Result<i64, Limit> {
    const RANGE: Range<f64> = i64::MIN as f64..i64::MAX as f64;
    Ok(match value {
        Value::Bool(flag) => flag.into(),
        Value::Int(_, IntType::Duration) => 0,
        Value::Int(number, _) => number,
        Value::Float(number) if RANGE.contains(&number) => number as i64,
        // Go leaves this to the processor. It is the result on x86-64.
        Value::Float(_) => i64::MIN,
        Value::Str(text) => {
            heap.step(4 + text.len())?;
            let digits = without_zero_fraction(text);
            match literal::number(digits) {
                (length, Some(Number::Int(number))) if length == digits.len() => number,
                _ => 0,
            }
        }
        _ => 0,
    })
}

fn without_zero_fraction(text: &[u8]) -> &[u8] {
    match text.iter().rposition(|&byte| byte != b'0') {
        Some(point) if text[point] == b'.' && point + 1 < text.len() => &text[..point],
        _ => text,
    }
}

pub(super) fn to_float(heap: &Heap<'_>, value: Value<'_>) -> Result<f64, Limit> {
    Ok(match value {
        Value::Bool(flag) => flag.into(),
        Value::Int(_, IntType::Duration) => 0.0,
        Value::Int(bits, int_type) => int_type.widen(bits) as f64,
        Value::Float(number) => number,
        Value::Str(text) => {
            heap.step(15 + 2 * text.len())?;
            (literal::float(text).or_else(|| named_float(text))).unwrap_or(0.0)
        }
        _ => 0.0,
    })
}

/// Reads the names of the infinities and of NaN, which takes no sign.
fn named_float(text: &[u8]) -> Option<f64> {
    if text.eq_ignore_ascii_case(b"nan") {
        return Some(f64::NAN);
    }
    let number: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    (number.is_infinite() && !text.iter().any(u8::is_ascii_digit)).then_some(number)
}

/// Returns the items of any Go slice, which includes bytes.
pub(super) fn to_items<'a>(
    heap: &Heap<'a>,
    value: Value<'a>,
) -> Result<Option<&'a [Value<'a>]>, Limit> {
    Ok(match value {
        Value::List(list) => Some(list.items()),
        Value::Bytes(bytes) => {
            heap.charge(bytes.len() * size_of::<Value<'_>>())?;
            let items = bytes
                .iter()
                .map(|&byte| Value::Int(byte.into(), IntType::Uint8));
            Some(heap.arena.alloc_slice_fill_iter(items))
        }
        _ => None,
    })
}

/// Returns what `toString` returns. Unlike `%v`, it takes bytes as text.
pub(super) fn to_text<'a>(heap: &Heap<'a>, value: Value<'a>) -> Result<&'a [u8], Limit> {
    match value {
        Value::Bytes(bytes) => Ok(bytes),
        _ => format::to_string(heap, value),
    }
}
