//! Sequences of integers.

use crate::{
    call::{Call, CallResult, Function, Parameter::Int},
    value::{ListType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("until", &[Int], |call| {
        list(call, 0, call.int(0), call.int(0).signum())
    }),
    Function::new("untilStep", &[Int, Int, Int], |call| {
        list(call, call.int(0), call.int(1), call.int(2))
    }),
    Function::new("seq", &[], seq).variadic(Int),
];

/// Returns the numbers from `start` to just before `stop`. There are none if `step` leads away.
fn numbers(start: i64, stop: i64, step: i64) -> impl ExactSizeIterator<Item = i64> {
    let count = if stop.cmp(&start) == step.cmp(&0) && step != 0 {
        start.abs_diff(stop).div_ceil(step.unsigned_abs())
    } else {
        0
    };
    (0..usize::try_from(count).unwrap_or(usize::MAX))
        .map(move |index| start.wrapping_add(step.wrapping_mul(index as i64)))
}

fn list<'a>(call: &Call<'a, '_>, start: i64, stop: i64, step: i64) -> CallResult<'a> {
    let numbers = numbers(start, stop, step);
    call.heap
        .charge(numbers.len().saturating_mul(size_of::<Value<'_>>()))?;
    call.heap.step(numbers.len() / 4)?;
    let items = call
        .heap
        .arena
        .alloc_slice_fill_iter(numbers.map(Value::int));
    Ok(call.heap.list_of_stored(ListType::Ints, items)?)
}

fn seq<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let (start, step, end) = match call.arguments.len() {
        1 => (1, None, call.int(0)),
        2 => (call.int(0), None, call.int(1)),
        3 => (call.int(0), Some(call.int(1)), call.int(2)),
        _ => return Ok(Value::Str(b"")),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = numbers(
        start,
        end.wrapping_add(direction),
        step.unwrap_or(direction),
    );
    call.heap.step(numbers.len().saturating_mul(3))?;
    let mut out = String::new();
    for number in numbers {
        call.heap.check_room(out.len())?;
        out += &number.to_string();
        out.push(' ');
    }
    call.text(out.trim_end())
}
