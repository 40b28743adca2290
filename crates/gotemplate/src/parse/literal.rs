//! Go's syntax for strings, character constants and numbers.

use std::borrow::Cow;

use bstr::ByteSlice as _;

use crate::ast::Number;

/// Returns the value of a quoted or raw string, or `None` if an escape is invalid. `text` includes
/// the quotes.
pub(crate) fn string(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    let [quote, body @ .., _] = text else {
        return None;
    };
    if *quote == b'`' && body.contains(&b'\r') {
        // Go drops carriage returns from raw strings.
        return Some(Cow::Owned(body.replace("\r", "")));
    }
    if *quote == b'`' || !body.contains(&b'\\') {
        return Some(Cow::Borrowed(body));
    }
    let mut value = Vec::with_capacity(body.len());
    let mut rest = body;
    while let [byte, after @ ..] = rest {
        rest = after;
        if *byte == b'\\' {
            rest = unescape(rest, *quote, &mut value)?;
        } else {
            value.push(*byte);
        }
    }
    Some(Cow::Owned(value))
}

/// Returns the code of a character constant, or `None` unless `text`, which includes its single
/// quotes, contains exactly one character.
pub(crate) fn character(text: &[u8]) -> Option<u32> {
    let mut escaped = Vec::new();
    let body = match text {
        [_, b'\\', escape @ .., _] => {
            unescape(escape, b'\'', &mut escaped).filter(|rest| rest.is_empty())?;
            if let [byte] = escaped[..] {
                return Some(byte.into());
            }
            &escaped
        }
        [_, body @ .., _] => body,
        _ => return None,
    };
    // Go treats a single byte that isn't UTF-8 as the replacement character.
    let (character, length) = bstr::decode_utf8(body);
    let character = character.or((length == 1).then_some(char::REPLACEMENT_CHARACTER))?;
    (length == body.len()).then_some(character.into())
}

/// Appends the value of the escape that follows a backslash, and returns what comes after it.
fn unescape<'a>(text: &'a [u8], quote: u8, value: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (&letter, rest) = text.split_first()?;
    let (code, rest) = match letter {
        b'a' => (0x07, rest),
        b'b' => (0x08, rest),
        b't' => (0x09, rest),
        b'n' => (0x0a, rest),
        b'v' => (0x0b, rest),
        b'f' => (0x0c, rest),
        b'r' => (0x0d, rest),
        b'0'..=b'7' => code(text, 3, 8)?,
        b'x' => code(rest, 2, 16)?,
        b'u' => code(rest, 4, 16)?,
        b'U' => code(rest, 8, 16)?,
        _ if letter == b'\\' || letter == quote => (u32::from(letter), rest),
        _ => return None,
    };
    if letter.eq_ignore_ascii_case(&b'u') {
        value.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes());
    } else {
        value.push(u8::try_from(code).ok()?);
    }
    Some(rest)
}

fn code(text: &[u8], count: usize, radix: u32) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.split_at_checked(count)?;
    let code = digits.iter().try_fold(0, |code, &digit| {
        Some(code * radix + char::from(digit).to_digit(radix)?)
    })?;
    Some((code, rest))
}

/// Returns the length of the number at the start of `text`, and its value if Go can represent it.
pub(crate) fn number(text: &[u8]) -> (usize, Option<Number>) {
    let first = Numeral::scan(text);
    if matches!(text.get(first.length), Some(b'+' | b'-')) {
        let second = Numeral::scan(&text[first.length..]);
        let parts = first.float().and(second.float());
        let valid = !first.imaginary && second.imaginary && parts.is_some();
        return (
            first.length + second.length,
            valid.then_some(Number::Complex),
        );
    }
    let number = if first.imaginary {
        first.float().map(|_| Number::Complex)
    } else if first.fraction.is_some() || first.exponent.is_some() {
        first.float().map(Number::Float)
    } else {
        first.integer()
    };
    (first.length, number)
}

/// Reads all of `text` as a finite float. A leading zero doesn't make it octal.
pub(crate) fn float(text: &[u8]) -> Option<f64> {
    let numeral = Numeral::scan(text);
    (numeral.float()).filter(|_| numeral.length == text.len() && !numeral.imaginary)
}

/// The parts of a number literal that has not been validated. The digits still include underscores.
struct Numeral<'a> {
    length: usize,
    sign: Option<u8>,
    /// This is 10 unless there is a `0x`, `0o` or `0b` prefix.
    radix: u32,
    integer: &'a [u8],
    fraction: Option<&'a [u8]>,
    exponent: Option<(Option<u8>, &'a [u8])>,
    imaginary: bool,
}

impl<'a> Numeral<'a> {
    fn scan(text: &'a [u8]) -> Self {
        let rest = &mut { text };
        let sign = take(rest, b"+-");
        let radix;
        (radix, *rest) = match *rest {
            [b'0', b'x' | b'X', after @ ..] => (16, after),
            [b'0', b'o' | b'O', after @ ..] => (8, after),
            [b'0', b'b' | b'B', after @ ..] => (2, after),
            all => (10, all),
        };
        let integer = take_digits(rest, radix);
        let fraction = take(rest, b".").map(|_| take_digits(rest, radix));
        let markers: &[u8] = match radix {
            10 => b"eE",
            16 => b"pP",
            _ => b"",
        };
        let exponent = take(rest, markers).map(|_| (take(rest, b"+-"), take_digits(rest, 10)));
        let imaginary = take(rest, b"i").is_some();
        let length = text.len() - rest.len();
        Self {
            length,
            sign,
            radix,
            integer,
            fraction,
            exponent,
            imaginary,
        }
    }

    /// Checks that each underscore separates two digits, or a prefix from a digit.
    fn has_valid_underscores(&self) -> bool {
        let integer = match self.integer {
            [b'_', digits @ ..] if self.radix != 10 && !digits.is_empty() => digits,
            digits => digits,
        };
        let exponent = self.exponent.unwrap_or_default().1;
        [integer, self.fraction.unwrap_or_default(), exponent]
            .iter()
            .all(|run| {
                run.is_empty()
                    || run
                        .split(|byte| *byte == b'_')
                        .all(|group| !group.is_empty())
            })
    }

    fn integer(&self) -> Option<Number> {
        let octal = self.radix == 10 && self.integer.starts_with(b"0");
        let radix = if octal { 8 } else { self.radix };
        let size = u64::from_str_radix(&without_underscores(self.integer), radix).ok();
        let size = size.filter(|_| self.has_valid_underscores())?;
        match self.sign {
            // Only a number without a sign may use the unsigned range.
            None => Some(i64::try_from(size).map_or(Number::Unsigned(size), Number::Int)),
            Some(b'-') => 0_i64.checked_sub_unsigned(size).map(Number::Int),
            Some(_) => i64::try_from(size).ok().map(Number::Int),
        }
    }

    fn float(&self) -> Option<f64> {
        let integer = without_underscores(self.integer);
        let fraction = without_underscores(self.fraction.unwrap_or_default());
        let exponent = match self.exponent {
            Some((_, [])) => return None,
            Some((sign, digits)) => {
                format!(
                    "{}{}",
                    char::from(sign.unwrap_or(b'+')),
                    without_underscores(digits)
                )
            }
            None if self.radix == 10 => "0".to_owned(),
            None => return None,
        };
        if !self.has_valid_underscores() || (integer.is_empty() && fraction.is_empty()) {
            return None;
        }
        let size: f64 = if self.radix == 10 {
            format!("{integer}.{fraction}e{exponent}").parse().ok()?
        } else {
            let highest = exponent.parse::<f64>().ok()? + 4.0 * (integer.len() as f64 - 1.0);
            let digits = integer.chars().chain(fraction.chars());
            (digits.filter_map(|digit| digit.to_digit(16)).enumerate())
                .filter(|(_, digit)| *digit != 0)
                .map(|(index, digit)| f64::from(digit) * (highest - 4.0 * index as f64).exp2())
                .fold(0.0, |sum, part| sum + part)
        };
        let is_negative = self.sign == Some(b'-');
        (size.is_finite()).then_some(if is_negative { -size } else { size })
    }
}

fn take(rest: &mut &[u8], any_of: &[u8]) -> Option<u8> {
    let (first, after) = rest
        .split_first()
        .filter(|(first, _)| any_of.contains(first))?;
    *rest = after;
    Some(*first)
}

fn take_digits<'a>(rest: &mut &'a [u8], radix: u32) -> &'a [u8] {
    let is_digit = |byte: &&u8| **byte == b'_' || char::from(**byte).is_digit(radix);
    let digits;
    (digits, *rest) = rest.split_at(rest.iter().take_while(is_digit).count());
    digits
}

fn without_underscores(digits: &[u8]) -> String {
    digits
        .iter()
        .filter(|byte| **byte != b'_')
        .map(|byte| char::from(*byte))
        .collect()
}
