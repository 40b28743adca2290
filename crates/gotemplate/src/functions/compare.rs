//! Go's comparisons. Integers of any types can be compared with each other, but not with floats.

use std::{cmp::Ordering, ptr};

use crate::{
    call::{Call, CallResult, Function, Parameter::Any},
    fault::Fault,
    value::Value,
};

// Go defines `gt` and `ge` as negations, so both are true for NaN.
pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("eq", &[Any, Any], |call| {
        for other in 1..call.arguments.len() {
            if equals(call, other)? {
                return Ok(Value::Bool(true));
            }
        }
        Ok(Value::Bool(false))
    })
    .variadic(Any),
    Function::new("ne", &[Any, Any], |call| Ok(Value::Bool(!equals(call, 1)?))),
    Function::new("lt", &[Any, Any], |call| {
        order(call, Ordering::is_lt, false)
    }),
    Function::new("le", &[Any, Any], |call| {
        order(call, Ordering::is_le, false)
    }),
    Function::new("gt", &[Any, Any], |call| order(call, Ordering::is_gt, true)),
    Function::new("ge", &[Any, Any], |call| order(call, Ordering::is_ge, true)),
];

fn order<'a>(call: &Call<'a, '_>, test: fn(Ordering) -> bool, for_nan: bool) -> CallResult<'a> {
    let ordering = match (call.value(0), call.value(1)) {
        (Value::Int(a, a_type), Value::Int(b, b_type)) => {
            Some(a_type.widen(a).cmp(&b_type.widen(b)))
        }
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(&b),
        (Value::Str(a), Value::Str(b)) => Some(a.cmp(b)),
        _ => return Err(incomparable(call, 1)),
    };
    Ok(Value::Bool(ordering.map_or(for_nan, test)))
}

/// Compares the first argument with the one at `other`.
fn equals(call: &Call<'_, '_>, other: usize) -> Result<bool, Fault> {
    let (a, b) = (call.value(0), call.value(other));
    let may_be_nil = a.is_nil() || b.is_nil() || a.kind_name() == b.kind_name();
    match (a, b) {
        (Value::Int(a, a_type), Value::Int(b, b_type)) => Ok(a_type.widen(a) == b_type.widen(b)),
        _ if may_be_nil && (is_go_nil(a) || is_go_nil(b)) => Ok(is_go_nil(a) == is_go_nil(b)),
        _ => identical(a, b).ok_or_else(|| incomparable(call, other)),
    }
}

fn is_go_nil(value: Value<'_>) -> bool {
    match value {
        Value::List(list) => list.is_nil,
        Value::Map(map) => map.is_nil,
        _ => value.is_nil(),
    }
}

/// Returns `None` if Go can't compare the values.
fn identical<'a>(a: Value<'a>, b: Value<'a>) -> Option<bool> {
    Some(match (a, b) {
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Float(a), Value::Float(b)) => a == b,
        (Value::Str(a), Value::Str(b)) => a == b,
        (Value::Time(a), Value::Time(b)) => a == b,
        (Value::Version(a), Value::Version(b)) if a.is_pointer => ptr::eq(a, b),
        (Value::Version(a), Value::Version(b)) => a == b,
        (Value::Struct(x), Value::Struct(y)) if a.kind_name() == "ptr" => ptr::eq(x, y),
        (Value::Struct(a), Value::Struct(b)) => {
            let mut fields = a.fields.iter().zip(b.fields);
            a.type_name == b.type_name
                && fields.all(|(a, b)| identical(a.value, b.value) == Some(true))
        }
        _ => return None,
    })
}

fn incomparable(call: &Call<'_, '_>, other: usize) -> Fault {
    let (a, b) = (call.value(0), call.value(other));
    let (help, culprit) = match (a, b) {
        (Value::Int(..), Value::Float(_)) => (FLOAT_HELP, other),
        (Value::Float(_), Value::Int(..)) => (FLOAT_HELP, 0),
        _ if a.is_nil() => (NIL_HELP, 0),
        _ if b.is_nil() => (NIL_HELP, other),
        _ => ("give both the same type, for example with `toString`", 0),
    };
    let (name, a, b) = (call.name, a.description(), b.description());
    Fault::new(format!("`{name}` can't compare {a} with {b}"), help).for_argument(culprit)
}

const FLOAT_HELP: &str = "convert the float64 with `int`; every number in a values file is one";
const NIL_HELP: &str = "set the value, or give it a `default`";
