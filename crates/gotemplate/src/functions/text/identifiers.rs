//! Converts names between camel case, snake case and kebab case.

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory as _};

use super::{
    buffer::Buffer,
    characters::{characters, is_letter, is_upper, to_lower, to_upper},
};
use crate::call::{Call, CallResult, Function, Parameter::Str};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("camelcase", &[Str], camel_case),
    Function::new("snakecase", &[Str], |call| separate_words(call, '_')),
    Function::new("kebabcase", &[Str], |call| separate_words(call, '-')),
];

/// Each character is looked up in Unicode's tables several times.
const STEPS_PER_BYTE: usize = 8;

fn is_connector(character: char) -> bool {
    matches!(character, '-' | '_') || character.is_whitespace()
}

fn camel_case<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    call.heap.step(call.string(0).len() * STEPS_PER_BYTE)?;
    let mut out = Buffer::new(call.heap);
    let mut rest = characters(call.string(0))
        .map(|(character, _)| character)
        .peekable();
    let (mut has_word, mut starts_word, mut in_leading_capitals) = (false, true, false);
    while let Some(character) = rest.next() {
        if is_connector(character) {
            starts_word = true;
            // Only a connector that leads from one word to the next is dropped. In a text without
            // words, Helm doubles the last one.
            let copies = match rest.peek() {
                Some(&next) if has_word && !is_connector(next) => 0,
                None if !has_word => 2,
                _ => 1,
            };
            (0..copies).try_for_each(|_| out.push_char(character))?;
        } else if starts_word {
            (has_word, starts_word, in_leading_capitals) = (true, false, is_upper(character));
            out.push_char(to_upper(character))?;
        } else {
            in_leading_capitals &= is_upper(character);
            out.push_char(if in_leading_capitals {
                to_lower(character)
            } else {
                character
            })?;
        }
    }
    out.finish()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Connector,
    Punctuation,
    Upper,
    Lower,
    Number,
    Other,
}

fn class(character: char) -> Class {
    match character {
        _ if is_connector(character) => Class::Connector,
        _ if is_punctuation(character) => Class::Punctuation,
        _ if is_upper(character) => Class::Upper,
        '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}' => {
            Class::Other
        }
        _ if is_letter(character) => Class::Lower,
        _ if character.is_numeric() => Class::Number,
        _ => Class::Other,
    }
}

fn is_punctuation(character: char) -> bool {
    character.general_category_group() == GeneralCategoryGroup::Punctuation
}

/// Returns the length of the word at the start of `text`, whose first character has class `first`.
fn word_length(text: &[char], first: Class) -> usize {
    let run = |start: usize, belongs: &dyn Fn(char) -> bool| {
        start
            + text[start..]
                .iter()
                .take_while(|&&next| belongs(next))
                .count()
    };
    match first {
        Class::Punctuation => run(1, &is_punctuation),
        Class::Number => run(1, &|next| {
            matches!(class(next), Class::Number | Class::Lower)
        }),
        Class::Upper => match run(1, &is_upper) {
            1 => run(1, &|next| class(next) == Class::Lower),
            // The last capital starts the next word, as in `HTTPServer`.
            end if text
                .get(end)
                .is_some_and(|&next| class(next) == Class::Lower) =>
            {
                end - 1
            }
            end => end,
        },
        _ => run(1, &|next| class(next) == first),
    }
}

fn separate_words<'a>(call: &Call<'a, '_>, separator: char) -> CallResult<'a> {
    call.heap.step(call.string(0).len() * STEPS_PER_BYTE)?;
    let text: Vec<_> = characters(call.string(0))
        .map(|(character, _)| character)
        .collect();
    let mut out = Buffer::new(call.heap);
    let (mut rest, mut follows_word) = (&text[..], false);
    while let Some(first) = rest.first().copied().map(class) {
        let word;
        (word, rest) = rest.split_at(word_length(rest, first));
        let is_word = !matches!(first, Class::Connector | Class::Punctuation);
        // A number without letters belongs to the word before it.
        if follows_word && is_word && !word.iter().all(|character| character.is_numeric()) {
            out.push_char(separator)?;
        }
        for &character in word {
            out.push_char(match first {
                Class::Connector => separator,
                Class::Upper if is_upper(character) => to_lower(character),
                _ => character,
            })?;
        }
        follows_word = is_word;
    }
    out.finish()
}
