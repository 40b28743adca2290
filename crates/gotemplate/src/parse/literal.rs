//! Go's syntax for strings, character constants and numbers.

use std::borrow::Cow;

/// Returns the value of a quoted or raw string, or `None` if an escape is invalid. `text` includes
/// the quotes.
pub(crate) fn string(text: &[u8]) -> Option<Cow<'_, str>> {
    let [quote, body @ .., _] = text else {
        return None;
    };
    if *quote == b'`' && body.contains(&b'\r') {
        // Go drops carriage returns from raw strings.
        return Some(Cow::Owned(String::from_utf8_lossy(body).replace('\r', "")));
    }
    if *quote == b'`' || !body.contains(&b'\\') {
        return Some(String::from_utf8_lossy(body));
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
    Some(Cow::Owned(String::from_utf8_lossy(&value).into_owned()))
}

/// Returns whether `text`, which includes its single quotes, contains exactly one character.
pub(crate) fn is_character(text: &[u8]) -> bool {
    match text {
        [_, b'\\', escape @ .., _] => {
            unescape(escape, b'\'', &mut Vec::new()).is_some_and(<[u8]>::is_empty)
        }
        // Go treats a single byte that isn't UTF-8 as the replacement character.
        [_, _, _] => true,
        _ => str::from_utf8(text).is_ok_and(|text| text.chars().count() == 3),
    }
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

/// Returns the length of the number at the start of `text`, and whether Go can represent it.
pub(crate) fn number(text: &[u8]) -> (usize, bool) {
    let first = Numeral::scan(text);
    if matches!(text.get(first.length), Some(b'+' | b'-')) {
        let second = Numeral::scan(&text[first.length..]);
        let valid = !first.imaginary && second.imaginary && first.is_float() && second.is_float();
        return (first.length + second.length, valid);
    }
    let valid = if first.imaginary || first.fraction.is_some() || first.exponent.is_some() {
        first.is_float()
    } else {
        first.is_integer()
    };
    (first.length, valid)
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

    fn is_integer(&self) -> bool {
        let octal = self.radix == 10 && self.integer.starts_with(b"0");
        let radix = if octal { 8 } else { self.radix };
        // Only a number without a sign may use the unsigned range.
        let largest = match self.sign {
            None => u64::MAX,
            Some(b'-') => i64::MIN.unsigned_abs(),
            Some(_) => i64::MAX.unsigned_abs(),
        };
        self.has_valid_underscores()
            && u64::from_str_radix(&without_underscores(self.integer), radix)
                .is_ok_and(|value| value <= largest)
    }

    fn is_float(&self) -> bool {
        let integer = without_underscores(self.integer);
        let fraction = without_underscores(self.fraction.unwrap_or_default());
        let exponent = match self.exponent {
            Some((_, [])) => return false,
            Some((sign, digits)) => {
                format!(
                    "{}{}",
                    char::from(sign.unwrap_or(b'+')),
                    without_underscores(digits)
                )
            }
            None if self.radix == 10 => "0".to_owned(),
            None => return false,
        };
        if !self.has_valid_underscores() || (integer.is_empty() && fraction.is_empty()) {
            return false;
        }
        if self.radix == 10 {
            return format!("{integer}.{fraction}e{exponent}")
                .parse()
                .is_ok_and(f64::is_finite);
        }
        // A hexadecimal float overflows if its highest bit is beyond the range of an `f64`.
        let digits = integer
            .chars()
            .chain(fraction.chars())
            .filter_map(|c| c.to_digit(16));
        let highest_bit =
            digits
                .enumerate()
                .find(|(_, digit)| *digit != 0)
                .map(|(index, digit)| {
                    4.0 * (integer.len() as f64 - 1.0 - index as f64) + f64::from(digit.ilog2())
                });
        highest_bit.is_none_or(|bit| {
            exponent
                .parse()
                .is_ok_and(|power: f64| bit + power < f64::from(f64::MAX_EXP))
        })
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
