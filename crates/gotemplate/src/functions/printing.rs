//! Go's `print`, `println` and `printf`.

use crate::{
    call::{
        Call, Function,
        Parameter::{Any, Str},
    },
    fault::Limit,
    format,
    heap::Heap,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("print", &[], |call| {
        call.text(print(call.heap, call.arguments)?)
    })
    .variadic(Any),
    Function::new("println", &[], |call| call.text(println(call)?)).variadic(Any),
    Function::new("printf", &[Str], |call| {
        let mut out = Vec::with_capacity(64);
        format::printf(call.heap, &mut out, call.string(0), &call.arguments[1..])?;
        call.text(out)
    })
    .variadic(Any),
];

/// Puts a space between two values only if neither is a string.
pub(super) fn print(heap: &Heap<'_>, values: &[Value<'_>]) -> Result<Vec<u8>, Limit> {
    let mut out = Vec::new();
    let mut follows_string = true;
    for &value in values {
        let is_string = matches!(value, Value::Str(_));
        if !is_string && !follows_string {
            out.push(b' ');
        }
        format::print(heap, &mut out, value)?;
        follows_string = is_string;
    }
    Ok(out)
}

fn println(call: &Call<'_, '_>) -> Result<Vec<u8>, Limit> {
    let mut out = Vec::new();
    for &value in call.arguments {
        format::print(call.heap, &mut out, value)?;
        out.push(b' ');
    }
    out.pop();
    out.push(b'\n');
    Ok(out)
}
