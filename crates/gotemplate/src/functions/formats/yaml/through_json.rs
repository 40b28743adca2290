//! `toYaml` writes JSON and reads it back as YAML. This has what that does to keys and scalars.

use std::borrow::Cow;

use super::super::{
    json::escaped_length,
    output::{Failure, valid_utf8},
};
use crate::{format::format_float, heap::Heap};

/// JSON doesn't escape this character, and YAML reads it as a line break.
const NEXT_LINE: char = '\u{85}';
/// YAML looks only so far for the colon after a key.
const MAX_KEY_CHARACTERS: usize = 1022;

pub(super) fn check_key(key: &[u8]) -> Result<(), Failure> {
    // No byte takes more than six characters in JSON.
    if key.len() > MAX_KEY_CHARACTERS / 6 && escaped_length(key) > MAX_KEY_CHARACTERS {
        return Err(Failure::LongKey);
    }
    if !key.is_ascii() && bstr::ByteSlice::chars(key).any(|c| c == NEXT_LINE) {
        return Err(Failure::Character);
    }
    Ok(())
}

pub(super) fn string<'t>(heap: &Heap<'_>, text: &'t [u8]) -> Result<Cow<'t, str>, Failure> {
    let text = valid_utf8(heap, text)?;
    let mut has_next_line = false;
    for character in text.chars() {
        match character {
            NEXT_LINE => has_next_line = true,
            '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => return Err(Failure::Character),
            _ => {}
        }
    }
    if has_next_line {
        heap.step(text.len())?;
        return unfold(&text).map(Cow::Owned);
    }
    Ok(text)
}

/// Joins the lines of a quoted string. One break becomes a space, and each further one is kept.
fn unfold(mut text: &str) -> Result<String, Failure> {
    let mut joined = String::new();
    while let Some((line, rest)) = text.split_once(NEXT_LINE) {
        joined += line.trim_end_matches(' ');
        text = rest.trim_start_matches([' ', NEXT_LINE]);
        let gap = &rest[..rest.len() - text.len()];
        let after_marker = text.strip_prefix("---").or(text.strip_prefix("..."));
        if !gap.ends_with(' ')
            && after_marker.is_some_and(|text| text.starts_with([' ', NEXT_LINE]))
        {
            return Err(Failure::Character);
        }
        match gap.matches(NEXT_LINE).count() {
            0 => joined.push(' '),
            breaks => joined += &"\n".repeat(breaks),
        }
    }
    Ok(joined + text)
}

/// JSON writes a whole float as digits, which YAML reads as an integer if they fit in 64 bits.
pub(super) fn float(number: f64) -> Result<String, Failure> {
    if !number.is_finite() {
        return Err(Failure::NotFinite);
    }
    if number.fract() == 0.0 && number.abs() < 1e20 {
        let fits = i128::from(i64::MIN)..=i128::from(u64::MAX);
        let whole = format_float(number, 'f', None).parse::<i128>().ok();
        if let Some(whole) = whole.filter(|whole| fits.contains(whole)) {
            return Ok(whole.to_string());
        }
    }
    Ok(format_float(number, 'g', None))
}
