//! Functions that choose between values by whether they are empty.

use crate::{
    call::{
        Function,
        Parameter::{Any, Bool},
    },
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("default", &[Any], |call| {
        Ok(call.value(usize::from(call.value(1).is_true())))
    })
    .variadic(Any),
    Function::new("empty", &[Any], |call| {
        Ok(Value::Bool(!call.value(0).is_true()))
    }),
    Function::new("coalesce", &[], |call| {
        let found = call.arguments.iter().find(|value| value.is_true());
        Ok(found.copied().unwrap_or(Value::Nil))
    })
    .variadic(Any),
    Function::new("all", &[], |call| {
        Ok(Value::Bool(
            call.arguments.iter().all(|value| value.is_true()),
        ))
    })
    .variadic(Any),
    Function::new("any", &[], |call| {
        Ok(Value::Bool(
            call.arguments.iter().any(|value| value.is_true()),
        ))
    })
    .variadic(Any),
    Function::new("ternary", &[Any, Any, Bool], |call| {
        Ok(call.value(if call.bool(2) { 0 } else { 1 }))
    }),
];
