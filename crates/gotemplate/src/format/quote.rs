//! Quotes text as a Go literal.

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory as _};

/// Writes `text` in double quotes.
pub(crate) fn quote(out: &mut Vec<u8>, text: &[u8]) {
    quote_with(out, text, '"', false);
}

pub(super) fn quote_with(out: &mut Vec<u8>, text: &[u8], quote: char, only_ascii: bool) {
    out.push(quote as u8);
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            let code = u32::from(character);
            match character {
                _ if character == quote || character == '\\' => out.extend([b'\\', code as u8]),
                ' '..='~' => out.push(code as u8),
                '\u{7}'..='\r' => out.extend([b'\\', b"abtnvfr"[code as usize - 7]]),
                _ if !only_ascii && is_printable(character) => {
                    out.extend(character.encode_utf8(&mut [0; 4]).bytes());
                }
                ..='\u{7f}' => escape(out, b'x', code, 2),
                '\u{80}'..='\u{ffff}' => escape(out, b'u', code, 4),
                _ => escape(out, b'U', code, 8),
            }
        }
        for &byte in chunk.invalid() {
            escape(out, b'x', byte.into(), 2);
        }
    }
    out.push(quote as u8);
}

fn escape(out: &mut Vec<u8>, letter: u8, code: u32, digits: u32) {
    let digit = |index: u32| b"0123456789abcdef"[(code >> (4 * index)) as usize & 15];
    out.extend([b'\\', letter]);
    out.extend((0..digits).rev().map(digit));
}

/// Returns whether Go shows `character` without an escape.
pub(crate) fn is_printable(character: char) -> bool {
    character == ' '
        || !matches!(
            character.general_category_group(),
            GeneralCategoryGroup::Other | GeneralCategoryGroup::Separator
        )
}

/// Returns whether `text` keeps its meaning between backticks, on one line.
pub(super) fn fits_backticks(text: &[u8]) -> bool {
    let is_unfit = |c: char| (c.is_ascii_control() && c != '\t') || c == '`' || c == '\u{feff}';
    str::from_utf8(text).is_ok_and(|text| !text.contains(is_unfit))
}
