//! Decodes and classifies characters, and changes their case, as Go does.

use std::iter;

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory as _};

/// Returns each character with its bytes. Each byte that isn't UTF-8 is a replacement character.
pub(super) fn characters(mut text: &[u8]) -> impl Iterator<Item = (char, &[u8])> {
    iter::from_fn(move || {
        let (character, length) = match bstr::decode_utf8(text) {
            (Some(character), length) => (character, length),
            (None, _) => (char::REPLACEMENT_CHARACTER, 1),
        };
        let bytes;
        (bytes, text) = text.split_at_checked(length)?;
        Some((character, bytes))
    })
}

pub(super) fn is_upper(character: char) -> bool {
    character.general_category() == GeneralCategory::UppercaseLetter
}

pub(super) fn is_letter(character: char) -> bool {
    character.general_category_group() == GeneralCategoryGroup::Letter
}

/// Go maps each character to exactly one, so `ß` stays as it is.
pub(super) fn to_upper(character: char) -> char {
    let shifted = |distance| char::from_u32(u32::from(character) + distance).unwrap_or(character);
    let mut upper = character.to_uppercase();
    match character {
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ if upper.len() == 1 => upper.next().unwrap_or(character),
        _ => character,
    }
}

pub(super) fn to_lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

pub(super) fn to_title(character: char) -> char {
    match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but no title case.
        '\u{10d0}'..='\u{10ff}' => character,
        _ => to_upper(character),
    }
}
