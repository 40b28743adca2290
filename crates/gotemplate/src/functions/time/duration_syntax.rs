//! Reads a duration such as `-1h30.5m`.

use crate::{
    call::Call,
    fault::{Fault, excerpt},
    value::SECOND,
};

pub(super) const MINUTE: i64 = 60 * SECOND;
pub(super) const HOUR: i64 = 60 * MINUTE;

/// The size of the most negative duration.
const MAX_SIZE: u64 = i64::MIN.unsigned_abs();

/// Reads the string argument at `index`. The result is `None` if it is not a duration.
pub(super) fn parse_argument(call: &Call<'_, '_>, index: usize) -> Result<Option<i64>, Fault> {
    let text = call.string(index);
    call.heap.step(20 + text.len())?;
    Ok(str::from_utf8(text).ok().and_then(parse))
}

pub(super) fn not_a_duration(text: &[u8]) -> Fault {
    Fault::new(
        format!("\"{}\" is not a duration", excerpt(text)),
        "write a duration of under 292 years with the units h, m, s, ms, us or ns, such as 1h30m",
    )
}

fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |character: char| character == '.' || character.is_ascii_digit();
    let mut size = 0_u64;
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        size = size.checked_add(term(number, unit)?)?;
        rest = after;
        if rest.is_empty() {
            let sign = if text.starts_with('-') { -1 } else { 1 };
            return (sign * i128::from(size)).try_into().ok();
        }
    }
}

fn term(number: &str, unit: &str) -> Option<u64> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    };
    let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && decimals.is_empty()) || decimals.contains('.') {
        return None;
    }
    let append = |number: u64, digit: u8| {
        let longer = number.checked_mul(10)?.checked_add((digit - b'0').into());
        longer.filter(|longer| *longer <= MAX_SIZE)
    };
    // Go ignores the decimals that don't fit, and scales the others as floats.
    let (mut numerator, mut denominator) = (0, 1.0);
    for digit in decimals.bytes() {
        let Some(longer) = append(numerator, digit) else {
            break;
        };
        (numerator, denominator) = (longer, denominator * 10.0);
    }
    let fraction = (numerator as f64 * (unit as f64 / denominator)) as u64;
    let whole = whole.bytes().try_fold(0, append)?;
    whole
        .checked_mul(unit.unsigned_abs())?
        .checked_add(fraction)
}
