//! Formats numbers and strings. Each function returns `None` if the verb doesn't suit the type.

use bstr::ByteSlice as _;

use super::{
    float::{binary_parts, format_float, hexadecimal, scientific},
    quote::{fits_backticks, is_printable, quote_with},
    spec::Spec,
};

pub(super) fn integer(out: &mut Vec<u8>, spec: &Spec, number: i128) -> Option<()> {
    let size = number.unsigned_abs();
    let (digits, prefix) = match spec.verb {
        'v' | 'd' => (size.to_string(), ""),
        'b' => (format!("{size:b}"), "0b"),
        'o' | 'O' => (format!("{size:o}"), "0"),
        'x' => (format!("{size:x}"), "0x"),
        'X' => (format!("{size:X}"), "0X"),
        _ => return character(out, spec, number),
    };
    let sign = spec.sign(number < 0);
    let least_digits = match (spec.precision, spec.width) {
        (Some(0), _) if number == 0 => {
            spec.pad_with_spaces(out, b"");
            return Some(());
        }
        (Some(precision), _) => precision,
        (None, Some(width)) if spec.zero && !spec.minus => width.saturating_sub(sign.len()),
        _ => 0,
    };
    let digits = "0".repeat(least_digits.saturating_sub(digits.len())) + &digits;
    let has_prefix = spec.sharp && !(prefix == "0" && digits.starts_with('0'));
    let prefix = if has_prefix { prefix } else { "" };
    let base = if spec.verb == 'O' { "0o" } else { "" };
    spec.pad_with_spaces(out, [sign, base, prefix, &digits].concat().as_bytes());
    Some(())
}

fn character(out: &mut Vec<u8>, spec: &Spec, code: i128) -> Option<()> {
    let valid = u32::try_from(code).ok().and_then(char::from_u32);
    let text = valid.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
    match spec.verb {
        'c' => spec.pad(out, text.as_bytes()),
        'q' => {
            let mut quoted = Vec::new();
            quote_with(&mut quoted, text.as_bytes(), '\'', spec.plus);
            spec.pad(out, &quoted);
        }
        'U' => {
            let digits = format!("{:04X}", code as u64);
            let zeros = "0".repeat(spec.precision.unwrap_or(0).saturating_sub(digits.len()));
            let mut name = format!("U+{zeros}{digits}");
            if spec.sharp && valid.is_some_and(is_printable) {
                name += &format!(" '{text}'");
            }
            spec.pad_with_spaces(out, name.as_bytes());
        }
        _ => return None,
    }
    Some(())
}

pub(super) fn float(out: &mut Vec<u8>, spec: &Spec, number: f64) -> Option<()> {
    let size = number.abs();
    let style = spec.verb.to_ascii_lowercase();
    let mut text = match spec.verb {
        'v' | 'b' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'x' | 'X' if !number.is_finite() => {
            let (plus, name) = match number.is_nan() {
                true => (spec.plus, "NaN"),
                false => (spec.plus || !spec.space, "Inf"),
            };
            let sign = Spec { plus, ..*spec }.sign(number < 0.0);
            spec.pad_with_spaces(out, [sign, name].concat().as_bytes());
            return Some(());
        }
        'v' | 'g' | 'G' if spec.sharp => with_trailing_zeros(size, spec.precision),
        'v' | 'g' | 'G' => format_float(size, 'g', spec.precision),
        'e' | 'E' | 'f' | 'F' => {
            let mut text = format_float(size, style, spec.precision.or(Some(6)));
            if spec.sharp && !text.contains('.') {
                text.insert(text.find('e').unwrap_or(text.len()), '.');
            }
            text
        }
        'x' | 'X' => hexadecimal(size, spec.precision),
        'b' => {
            let (mantissa, exponent) = binary_parts(size);
            format!("{mantissa}p{exponent:+}")
        }
        _ => return None,
    };
    if spec.verb.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    let sign = spec.sign(number.is_sign_negative());
    let zero_width = spec.width.filter(|_| spec.zero && !spec.minus).unwrap_or(0);
    let zeros = "0".repeat(zero_width.saturating_sub(sign.len() + text.len()));
    spec.pad_with_spaces(out, [sign, &zeros, &text].concat().as_bytes());
    Some(())
}

/// Formats `%#g`, which shows at least the requested number of significant digits.
fn with_trailing_zeros(size: f64, precision: Option<usize>) -> String {
    let mut text = format_float(size, 'g', precision);
    let exponent = text.split_off(text.find('e').unwrap_or(text.len()));
    let leading = scientific(size, None).1.min(0).unsigned_abs() as usize;
    let shown = text.bytes().filter(u8::is_ascii_digit).count();
    let significant = shown.saturating_sub(if exponent.is_empty() { leading } else { 0 });
    let point = if text.contains('.') { "" } else { "." };
    let zeros = "0".repeat(precision.unwrap_or(6).saturating_sub(significant));
    [&text, point, &zeros, &exponent].concat()
}

pub(super) fn string(out: &mut Vec<u8>, spec: &Spec, text: &[u8]) -> Option<()> {
    if matches!(spec.verb, 'x' | 'X') {
        let kept = &text[..spec.precision.unwrap_or(usize::MAX).min(text.len())];
        spec.pad(out, &hexadecimal_bytes(spec, kept));
        return Some(());
    }
    let cut = spec
        .precision
        .and_then(|kept| text.char_indices().nth(kept));
    let text = cut.map_or(text, |(end, _, _)| &text[..end]);
    match spec.verb {
        'v' | 's' if !spec.go_syntax => spec.pad(out, text),
        'q' if spec.sharp && fits_backticks(text) => spec.pad(out, &[b"`", text, b"`"].concat()),
        'v' | 'q' => {
            let mut quoted = Vec::with_capacity(text.len() + 2);
            quote_with(&mut quoted, text, '"', spec.plus);
            spec.pad(out, &quoted);
        }
        _ => return None,
    }
    Some(())
}

fn hexadecimal_bytes(spec: &Spec, bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for (index, byte) in bytes.iter().enumerate() {
        if spec.space && index > 0 {
            text.push(b' ');
        }
        if spec.sharp && (spec.space || index == 0) {
            text.extend(b"0x");
        }
        text.extend([byte >> 4, byte & 15].map(|half| b"0123456789abcdef"[usize::from(half)]));
    }
    if spec.verb == 'X' {
        text.make_ascii_uppercase();
    }
    text
}
