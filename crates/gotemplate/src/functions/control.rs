//! Logic, calls to other templates, and deliberate failures.

use crate::{
    call::{
        Body, Call, Function,
        Parameter::{Any, Str},
    },
    fault::{ErrorKind, Fault},
    value::{MapType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::with_body("and", &[Any], Body::And).variadic(Any),
    Function::with_body("or", &[Any], Body::Or).variadic(Any),
    Function::new("not", &[Any], |call| {
        Ok(Value::Bool(!call.value(0).is_true()))
    }),
    Function::with_body("include", &[Str, Any], Body::Include),
    Function::with_body("tpl", &[Str, Any], Body::Tpl),
    Function::new("required", &[Str, Any], |call| match call.value(1) {
        Value::Missing | Value::Nil | Value::Str(b"") => {
            Err(refusal(call, ErrorKind::Required, "set this value").for_argument(1))
        }
        value => Ok(value),
    }),
    Function::new("fail", &[Str], |call| {
        Err(refusal(
            call,
            ErrorKind::Fail,
            "change the values that the chart refuses",
        ))
    }),
    // No value of a chart is a function.
    Function::new("call", &[Any], |call| Err(call.wrong_type(0, "a function"))).variadic(Any),
    // These give what `helm template` gives, which uses neither a cluster nor DNS.
    Function::new("lookup", &[Str, Str, Str, Str], |call| {
        call.environment.record_lookup();
        Ok(Value::Map(call.heap.map(MapType::Any, &[])?))
    }),
    Function::new("getHostByName", &[Str], |_| Ok(Value::Str(b""))),
];

fn refusal(call: &Call<'_, '_>, kind: ErrorKind, help: &str) -> Fault {
    const MAX_MESSAGE_BYTES: usize = 16 * 1024;
    let message = call.string(0);
    let message = String::from_utf8_lossy(&message[..message.len().min(MAX_MESSAGE_BYTES)]);
    Fault::of_kind(kind, message, help)
}
