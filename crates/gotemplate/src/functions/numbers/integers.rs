//! Conversions to integers, and arithmetic on them, which wraps.

use std::num::IntErrorKind;

use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Any, Str},
    },
    fault::Fault,
    format,
    functions::convert::to_int,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("int", &[Any], |call| {
        Ok(Value::int(to_int(call.heap, call.value(0))?))
    }),
    Function::new("int64", &[Any], |call| {
        Ok(Value::int64(to_int(call.heap, call.value(0))?))
    }),
    Function::new("atoi", &[Str], atoi),
    Function::new("toDecimal", &[Any], to_decimal),
    Function::new("add", &[], |call| reduce(call, i64::wrapping_add)).variadic(Any),
    Function::new("add1", &[Any], |call| {
        Ok(Value::int64(
            to_int(call.heap, call.value(0))?.wrapping_add(1),
        ))
    }),
    Function::new("sub", &[Any, Any], |call| reduce(call, i64::wrapping_sub)),
    Function::new("mul", &[Any], |call| reduce(call, i64::wrapping_mul)).variadic(Any),
    Function::new("div", &[Any, Any], |call| divide(call, i64::wrapping_div)),
    Function::new("mod", &[Any, Any], |call| divide(call, i64::wrapping_rem)),
    Function::new("max", &[Any], |call| reduce(call, i64::max)).variadic(Any),
    Function::new("biggest", &[Any], |call| reduce(call, i64::max)).variadic(Any),
    Function::new("min", &[Any], |call| reduce(call, i64::min)).variadic(Any),
];

fn reduce<'a>(call: &Call<'a, '_>, operation: fn(i64, i64) -> i64) -> CallResult<'a> {
    let mut result = to_int(call.heap, call.value(0))?;
    for &value in call.arguments.iter().skip(1) {
        result = operation(result, to_int(call.heap, value)?);
    }
    Ok(Value::int64(result))
}

fn divide<'a>(call: &Call<'a, '_>, operation: fn(i64, i64) -> i64) -> CallResult<'a> {
    if to_int(call.heap, call.value(1))? == 0 {
        return Err(division_by_zero(call, 1));
    }
    reduce(call, operation)
}

pub(super) fn division_by_zero(call: &Call<'_, '_>, index: usize) -> Fault {
    let message = format!("`{}` can't divide by zero", call.name);
    Fault::new(message, "set the divisor to a number other than 0").for_argument(index)
}

fn atoi<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    call.heap.step(call.string(0).len() / 4)?;
    let parsed = String::from_utf8_lossy(call.string(0)).parse::<i64>();
    Ok(Value::int(parsed.unwrap_or_else(
        |error| match error.kind() {
            IntErrorKind::PosOverflow => i64::MAX,
            IntErrorKind::NegOverflow => i64::MIN,
            _ => 0,
        },
    )))
}

fn to_decimal<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let text = format::to_string(call.heap, call.value(0))?;
    call.heap.step(text.len() / 4)?;
    let number = i64::from_str_radix(str::from_utf8(text).unwrap_or_default(), 8);
    Ok(Value::int64(number.unwrap_or(0)))
}
