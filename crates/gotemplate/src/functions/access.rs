//! Go's `len` and `index`.

use crate::{
    call::{Call, CallResult, Function, Parameter::Any, wrong_type},
    fault::Fault,
    value::{IntType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("len", &[Any], len),
    Function::new("index", &[Any], index).variadic(Any),
];

const COLLECTION: &str = "a map, a list or a string";

fn len<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let length = match call.value(0) {
        Value::Str(text) | Value::Bytes(text) => text.len(),
        Value::List(list) => list.items().len(),
        Value::Map(map) => map.entries().len(),
        _ => return Err(call.wrong_type(0, COLLECTION)),
    };
    Ok(Value::int(length as i64))
}

fn index<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut current = call.value(0);
    if current.is_nil() {
        return Err(call.wrong_type(0, COLLECTION));
    }
    for argument in 1..call.arguments.len() {
        current = match (current, call.value(argument)) {
            (Value::Map(map), Value::Str(key)) => map.get_or_zero(key),
            (Value::Map(_), _) => return Err(call.wrong_type(argument, "a string")),
            (Value::List(list), _) => element(call, argument, list.items())?,
            (Value::Str(text) | Value::Bytes(text), _) => {
                Value::Int(element(call, argument, text)?.into(), IntType::Uint8)
            }
            _ if argument == 1 => return Err(call.wrong_type(0, COLLECTION)),
            _ => return Err(wrong_type(call.name, COLLECTION, current)),
        };
    }
    Ok(current)
}

fn element<T: Copy>(call: &Call<'_, '_>, argument: usize, items: &[T]) -> Result<T, Fault> {
    let Value::Int(position, _) = call.value(argument) else {
        return Err(call.wrong_type(argument, "an int"));
    };
    let found = usize::try_from(position).ok().and_then(|at| items.get(at));
    found.copied().ok_or_else(|| {
        let length = items.len();
        let message = format!("index {position} is out of range, because the length is {length}");
        Fault::new(message, "check the length first, or add the missing item").for_argument(0)
    })
}
