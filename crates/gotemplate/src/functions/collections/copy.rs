//! Copies the maps and lists in a value. Other values never change, so the copy shares them.

use crate::{
    call::{Call, CallResult, Function, Parameter::Any},
    fault::Limit,
    heap::Heap,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("deepCopy", &[Any], deep_copy),
    Function::new("mustDeepCopy", &[Any], deep_copy),
];

fn deep_copy<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    match call.value(0) {
        Value::Nil => Err(call.wrong_type(0, "a value")),
        value => Ok(copy(call.heap, value, 0)?),
    }
}

fn can_change(value: &Value<'_>) -> bool {
    matches!(value, Value::List(_) | Value::Map(_))
}

fn copy<'a>(heap: &Heap<'a>, value: Value<'a>, depth: usize) -> Result<Value<'a>, Limit> {
    heap.visit(depth, 0)?;
    match value {
        Value::List(list) if !list.is_nil => {
            let mut items = list.items();
            heap.step(items.len() / 4)?;
            if items.iter().any(can_change) {
                heap.charge(size_of_val(items))?;
                let copies = heap.arena.alloc_slice_copy(items);
                for item in copies.iter_mut().filter(|item| can_change(item)) {
                    *item = copy(heap, *item, depth + 1)?;
                }
                items = copies;
            }
            heap.list_of_stored(list.list_type, items)
        }
        Value::Map(map) if !map.is_nil => {
            let copied = map.map_values(heap, |value| copy(heap, value, depth + 1))?;
            Ok(Value::Map(copied))
        }
        _ => Ok(value),
    }
}
