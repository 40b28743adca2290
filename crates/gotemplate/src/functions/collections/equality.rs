//! Compares values by their types and contents.

use std::ptr;

use crate::{
    call::{Function, Parameter::Any},
    fault::Limit,
    heap::Heap,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[Function::new("deepEqual", &[Any, Any], |call| {
    Ok(Value::Bool(equal(
        call.heap,
        call.value(0),
        call.value(1),
        0,
    )?))
})];

pub(super) fn contains<'a>(
    heap: &Heap<'a>,
    items: &[Value<'a>],
    wanted: Value<'a>,
) -> Result<bool, Limit> {
    for &item in items {
        if equal(heap, item, wanted, 0)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn equal<'a>(
    heap: &Heap<'a>,
    left: Value<'a>,
    right: Value<'a>,
    depth: usize,
) -> Result<bool, Limit> {
    heap.visit(depth, 0)?;
    if left.type_name() != right.type_name() {
        return Ok(false);
    }
    Ok(match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Int(left, _), Value::Int(right, _)) => left == right,
        (Value::Float(left), Value::Float(right)) => left == right,
        (Value::Str(left), Value::Str(right)) | (Value::Bytes(left), Value::Bytes(right)) => {
            heap.scan(left.len().min(right.len()))?;
            left == right
        }
        (Value::List(left), Value::List(right)) => {
            let (ours, theirs) = (left.items(), right.items());
            let pairs = ours.iter().copied().zip(theirs.iter().copied());
            left.is_nil == right.is_nil
                && ours.len() == theirs.len()
                && (ptr::eq(ours, theirs) || all_equal(heap, pairs, depth)?)
        }
        (Value::Map(left), Value::Map(right)) => {
            let (ours, theirs) = (left.entries(), right.entries());
            let pairs = (ours.iter().zip(theirs.iter())).flat_map(|(ours, theirs)| {
                [
                    (Value::Str(ours.0), Value::Str(theirs.0)),
                    (ours.1, theirs.1),
                ]
            });
            left.is_nil == right.is_nil
                && ours.len() == theirs.len()
                && (left.is_same(right) || all_equal(heap, pairs, depth)?)
        }
        (Value::Struct(left), Value::Struct(right)) => {
            let fields = left.fields.iter().zip(right.fields);
            all_equal(
                heap,
                fields.map(|(ours, theirs)| (ours.value, theirs.value)),
                depth,
            )?
        }
        (Value::Time(left), Value::Time(right)) => left == right,
        (Value::Version(left), Value::Version(right)) => equal(
            heap,
            Value::text(left.original),
            Value::text(right.original),
            depth,
        )?,
        _ => left.is_nil(),
    })
}

fn all_equal<'a>(
    heap: &Heap<'a>,
    pairs: impl Iterator<Item = (Value<'a>, Value<'a>)>,
    depth: usize,
) -> Result<bool, Limit> {
    for (left, right) in pairs {
        if !equal(heap, left, right, depth + 1)? {
            return Ok(false);
        }
    }
    Ok(true)
}
