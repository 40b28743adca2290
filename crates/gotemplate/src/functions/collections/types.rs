//! Functions that name or test the Go type of a value.

use crate::{
    call::{
        Function,
        Parameter::{Any, Str},
    },
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("typeOf", &[Any], |call| {
        Ok(Value::text(call.value(0).type_name()))
    }),
    Function::new("kindOf", &[Any], |call| {
        Ok(Value::text(call.value(0).kind_name()))
    }),
    Function::new("typeIs", &[Str, Any], |call| {
        Ok(Value::Bool(
            call.string(0) == call.value(1).type_name().as_bytes(),
        ))
    }),
    Function::new("typeIsLike", &[Str, Any], |call| {
        let (wanted, actual) = (call.string(0), call.value(1).type_name().as_bytes());
        Ok(Value::Bool(
            actual == wanted || actual.strip_prefix(b"*") == Some(wanted),
        ))
    }),
    Function::new("kindIs", &[Str, Any], |call| {
        Ok(Value::Bool(
            call.string(0) == call.value(1).kind_name().as_bytes(),
        ))
    }),
];
