//! Base64 and base32. As in Helm, decoding returns Go's error message as its result.

use base64::{
    Engine as _, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use data_encoding::BASE32;

use crate::{
    call::{Call, CallResult, Function, Parameter::Str},
    fault::Fault,
};

pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("b64enc", &[Str], |call| base64_text(call, call.string(0))),
    Function::new("b64dec", &[Str], |call| {
        decoded(call, "base64", decode_base64)
    }),
    Function::new("b32enc", &[Str], |call| {
        let length = call.string(0).len().div_ceil(5) * 8;
        call.heap.check_room(length)?;
        call.heap.scan(length)?;
        call.text(BASE32.encode(call.string(0)))
    }),
    Function::new("b32dec", &[Str], |call| {
        decoded(call, "base32", decode_base32)
    }),
];

/// The error is the position that Go reports.
type Decoded = Result<Vec<u8>, usize>;

pub(super) fn base64_text<'a>(call: &Call<'a, '_>, bytes: &[u8]) -> CallResult<'a> {
    let length = bytes.len().div_ceil(3) * 4;
    call.heap.check_room(length)?;
    call.heap.scan(length)?;
    call.text(BASE64.encode(bytes))
}

/// Decodes the argument at `index`, for a function that fails if it is not base64.
pub(super) fn base64_argument(call: &Call<'_, '_>, index: usize) -> Result<Vec<u8>, Fault> {
    let text = call.string(index);
    charge_for_decoding(call, text)?;
    decode_base64(text).map_err(|position| {
        let name = call.name;
        let message = format!("`{name}` needs base64, but byte {position} of the text is wrong");
        Fault::new(message, "pass text that was encoded with `b64enc`").for_argument(index)
    })
}

fn charge_for_decoding(call: &Call<'_, '_>, text: &[u8]) -> Result<(), Fault> {
    call.heap.check_room(text.len())?;
    Ok(call.heap.step(text.len() / 4)?)
}

fn decoded<'a>(call: &Call<'a, '_>, name: &str, decode: fn(&[u8]) -> Decoded) -> CallResult<'a> {
    charge_for_decoding(call, call.string(0))?;
    match decode(call.string(0)) {
        Ok(bytes) => call.text(bytes),
        Err(position) => call.text(format!("illegal {name} data at input byte {position}")),
    }
}

fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn without_line_breaks(text: &[u8]) -> Vec<u8> {
    let mut kept = text.to_vec();
    kept.retain(|byte| !is_line_break(*byte));
    kept
}

fn decode_base64(text: &[u8]) -> Decoded {
    (BASE64.decode(text))
        .or_else(|_| BASE64.decode(without_line_breaks(text)))
        .map_err(|_| base64_error_position(text))
}

fn base64_error_position(text: &[u8]) -> usize {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    let bytes = text.iter().copied().enumerate();
    let mut bytes = bytes.filter(|(_, byte)| !is_line_break(*byte)).peekable();
    let in_last_group =
        std::iter::from_fn(|| bytes.next_if(|(_, byte)| is_digit(*byte))).count() % 4;
    match (in_last_group, bytes.next(), bytes.next(), bytes.next()) {
        (_, None, ..) => text.len() - in_last_group,
        (2, Some((_, b'=')), None, _) => text.len(),
        (2, Some((_, b'=')), Some((_, b'=')), Some((extra, _)))
        | (3, Some((_, b'=')), Some((extra, _)), _) => extra,
        (2, Some((_, b'=')), Some((position, _)), _) => position - 1,
        (_, Some((position, _)), ..) => position,
    }
}

fn decode_base32(text: &[u8]) -> Decoded {
    let mut text = without_line_breaks(text);
    let is_digit = |byte: &&u8| matches!(byte, b'A'..=b'Z' | b'2'..=b'7');
    let digits = text.iter().take_while(is_digit).count();
    let (in_last_group, rest) = (digits % 8, &text[digits..]);
    match rest {
        [] if in_last_group == 0 => {}
        [] => return Err(digits - in_last_group),
        // Go ignores what follows the padding, if the two have at most 8 bytes.
        [b'=', ..] if in_last_group >= 2 && rest.len() <= 8 => {
            let padding = rest.get(..8 - in_last_group).ok_or(text.len())?;
            if let Some(wrong) = padding.iter().position(|byte| *byte != b'=') {
                return Err(digits + wrong - 1);
            } else if matches!(in_last_group, 3 | 6) {
                return Err(digits);
            }
        }
        _ => return Err(digits),
    }
    // Filling the last group with zeros lets its unused bits have any value.
    text.truncate(digits);
    text.resize(digits.next_multiple_of(8), b'A');
    let mut bytes = BASE32.decode(&text).map_err(|error| error.position)?;
    bytes.truncate(digits * 5 / 8);
    Ok(bytes)
}
