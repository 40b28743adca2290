//! Functions that change the case of letters.

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory as _};

use super::{
    buffer::Buffer,
    characters::{characters, to_lower, to_title, to_upper},
};
use crate::call::{Call, CallResult, Function, Parameter::Str};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("upper", &[Str], |call| match call.string(0) {
        text if text.is_ascii() => call.text(text.to_ascii_uppercase()),
        _ => change(call, |_, character| to_upper(character)),
    }),
    Function::new("lower", &[Str], |call| match call.string(0) {
        text if text.is_ascii() => call.text(text.to_ascii_lowercase()),
        _ => change(call, |_, character| to_lower(character)),
    }),
    Function::new("title", &[Str], |call| change(call, title)),
    Function::new("untitle", &[Str], |call| change(call, untitle)),
    Function::new("swapcase", &[Str], |call| change(call, swap)),
];

/// `replacement` receives the previous character, or a space at the start, and the current one.
fn change<'a>(call: &Call<'a, '_>, replacement: fn(char, char) -> char) -> CallResult<'a> {
    call.heap.step(call.string(0).len())?;
    let mut out = Buffer::new(call.heap);
    let mut previous = ' ';
    for (character, _) in characters(call.string(0)) {
        out.push_char(replacement(previous, character))?;
        previous = character;
    }
    out.finish()
}

fn title(previous: char, character: char) -> char {
    let starts_word = if previous.is_ascii() {
        !previous.is_ascii_alphanumeric() && previous != '_'
    } else {
        previous.is_whitespace()
    };
    if starts_word {
        to_title(character)
    } else {
        character
    }
}

fn untitle(previous: char, character: char) -> char {
    if previous.is_whitespace() {
        to_lower(character)
    } else {
        character
    }
}

fn swap(previous: char, character: char) -> char {
    match character.general_category() {
        GeneralCategory::UppercaseLetter | GeneralCategory::TitlecaseLetter => to_lower(character),
        GeneralCategory::LowercaseLetter if previous.is_whitespace() => to_title(character),
        GeneralCategory::LowercaseLetter => to_upper(character),
        _ => character,
    }
}
