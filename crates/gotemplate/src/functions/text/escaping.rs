//! Go's `html`, `js` and `urlquery`.

use super::{buffer::Buffer, characters::characters, url::escape};
use crate::{
    call::{Call, CallResult, Function, Parameter::Any},
    fault::Limit,
    format::is_printable,
    functions::printing::print,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("html", &[], html).variadic(Any),
    Function::new("js", &[], js).variadic(Any),
    Function::new("urlquery", &[], urlquery).variadic(Any),
];

fn printed(call: &Call<'_, '_>) -> Result<Vec<u8>, Limit> {
    let shown = call.arguments.iter().map(|&value| match value {
        Value::Nil => Value::text("<no value>"),
        _ => value,
    });
    print(call.heap, &shown.collect::<Vec<_>>())
}

fn html<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut out = Buffer::new(call.heap);
    for byte in printed(call)? {
        match byte {
            b'"' => out.push(b"&#34;"),
            b'\'' => out.push(b"&#39;"),
            b'&' => out.push(b"&amp;"),
            b'<' => out.push(b"&lt;"),
            b'>' => out.push(b"&gt;"),
            0 => out.push_char(char::REPLACEMENT_CHARACTER),
            _ => out.push(&[byte]),
        }?;
    }
    out.finish()
}

fn js<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut out = Buffer::new(call.heap);
    let text = printed(call)?;
    call.heap.step(3 * text.len())?;
    for (character, bytes) in characters(&text) {
        let needs_code = match character {
            ..' ' | '<' | '>' | '&' | '=' => true,
            _ => !character.is_ascii() && !is_printable(character),
        };
        match character {
            '\\' | '\'' | '"' => out.push(&[b'\\', bytes[0]]),
            _ if needs_code => out.push(format!("\\u{:04X}", u32::from(character)).as_bytes()),
            _ => out.push(bytes),
        }?;
    }
    out.finish()
}

fn urlquery<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut out = Buffer::new(call.heap);
    for (index, word) in printed(call)?.split(|&byte| byte == b' ').enumerate() {
        if index > 0 {
            out.push(b"+")?;
        }
        escape(&mut out, word, b"")?;
    }
    out.finish()
}
