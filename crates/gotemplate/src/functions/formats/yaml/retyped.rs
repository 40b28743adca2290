//! Finds the strings that a reader would take for another type if they had no quotes.

use charthouse_syntax::yaml::{Dialect, is_string_without_quotes};

use super::flavor::Flavor;

pub(super) fn is_retyped(text: &str, flavor: Flavor) -> bool {
    if !is_string_without_quotes(text, Dialect::Helm) {
        return true;
    }
    text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-'))
        && (is_base_60(text)
            || timestamp(text).is_some()
            || (flavor == Flavor::Pretty && is_signed_octal(text)))
}

/// Matches a number such as `0o-7`.
fn is_signed_octal(text: &str) -> bool {
    let text = text.replace('_', "");
    (text.strip_prefix("0o")).is_some_and(|digits| i64::from_str_radix(digits, 8).is_ok())
}

/// Matches a number such as `1:20:30.5`.
fn is_base_60(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let Some((first, rest)) = text.split_once(':') else {
        return false;
    };
    let (rest, fraction) = rest.split_once('.').unwrap_or((rest, ""));
    let is_digits = |part: &str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'_'));
    let is_below_60 =
        |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    first.starts_with(|c: char| c.is_ascii_digit())
        && is_digits(first)
        && is_digits(fraction)
        && rest.split(':').all(is_below_60)
}

/// Matches a date, which may be followed by spaces and a time, or by `T`, a time and an offset.
fn timestamp(text: &str) -> Option<()> {
    let (year, rest) = number(text, 4, 4, 9999)?;
    let (month, rest) = number(rest.strip_prefix('-')?, 1, 2, 12)?;
    let (day, rest) = number(rest.strip_prefix('-')?, 1, 2, 31)?;
    jiff::civil::Date::new(year, month as i8, day as i8).ok()?;
    let rest = match rest.as_bytes().first() {
        None => rest,
        Some(b' ') => after_time(rest.trim_start_matches(' '))?,
        Some(_) => after_offset(after_time(rest.strip_prefix(['T', 't'])?)?)?,
    };
    rest.is_empty().then_some(())
}

fn after_time(text: &str) -> Option<&str> {
    let (_, rest) = number(text, 1, 2, 23)?;
    let (_, rest) = number(rest.strip_prefix(':')?, 1, 2, 59)?;
    let (_, rest) = number(rest.strip_prefix(':')?, 1, 2, 59)?;
    let Some(fraction) = rest.strip_prefix(['.', ',']) else {
        return Some(rest);
    };
    let is_digit = |c: char| c.is_ascii_digit();
    Some(
        fraction
            .strip_prefix(is_digit)?
            .trim_start_matches(is_digit),
    )
}

fn after_offset(text: &str) -> Option<&str> {
    text.strip_prefix('Z').or_else(|| {
        let (_, rest) = number(text.strip_prefix(['+', '-'])?, 2, 2, 24)?;
        Some(number(rest.strip_prefix(':')?, 2, 2, 60)?.1)
    })
}

/// Splits a number from the start of `text`.
fn number(text: &str, min_digits: usize, max_digits: usize, max: i16) -> Option<(i16, &str)> {
    let digits = text.bytes().take(max_digits).take_while(u8::is_ascii_digit);
    let (digits, rest) = text.split_at(digits.count());
    let value = digits.parse().ok()?;
    (digits.len() >= min_digits && value <= max).then_some((value, rest))
}
