//! Functions on lists. None changes its argument.

use super::equality::contains;
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Any, Int},
    },
    fault::{Fault, Limit},
    functions::convert::{to_int, to_items},
    value::{ListType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("list", &[], list).variadic(Any),
    Function::new("tuple", &[], list).variadic(Any),
    Function::new("concat", &[], concat).variadic(Any),
    Function::new("append", &[Any, Any], append),
    Function::new("mustAppend", &[Any, Any], append),
    Function::new("push", &[Any, Any], append),
    Function::new("mustPush", &[Any, Any], append),
    Function::new("prepend", &[Any, Any], prepend),
    Function::new("mustPrepend", &[Any, Any], prepend),
    Function::new("first", &[Any], first),
    Function::new("mustFirst", &[Any], first),
    Function::new("last", &[Any], last),
    Function::new("mustLast", &[Any], last),
    Function::new("rest", &[Any], rest),
    Function::new("mustRest", &[Any], rest),
    Function::new("initial", &[Any], initial),
    Function::new("mustInitial", &[Any], initial),
    Function::new("reverse", &[Any], reverse),
    Function::new("mustReverse", &[Any], reverse),
    Function::new("uniq", &[Any], uniq),
    Function::new("mustUniq", &[Any], uniq),
    Function::new("without", &[Any], without).variadic(Any),
    Function::new("mustWithout", &[Any], without).variadic(Any),
    Function::new("compact", &[Any], compact),
    Function::new("mustCompact", &[Any], compact),
    Function::new("has", &[Any, Any], has),
    Function::new("mustHas", &[Any, Any], has),
    Function::new("chunk", &[Int, Any], chunk),
    Function::new("mustChunk", &[Int, Any], chunk),
    Function::new("slice", &[Any], slice).variadic(Any),
    Function::new("mustSlice", &[Any], slice).variadic(Any),
];

fn items<'a>(call: &Call<'a, '_>, index: usize) -> Result<&'a [Value<'a>], Fault> {
    to_items(call.heap, call.value(index))?.ok_or_else(|| call.wrong_type(index, "a list"))
}

fn list<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    Ok(call.heap.list(ListType::Any, call.arguments)?)
}

/// Returns a nil list if the parts have no items.
fn joined<'a>(call: &Call<'a, '_>, parts: &[&[Value<'a>]]) -> CallResult<'a> {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    if length == 0 {
        return Ok(call.heap.nil_list(ListType::Any)?);
    }
    call.heap
        .check_room(length.saturating_mul(size_of::<Value<'_>>()))?;
    Ok(call.heap.list(ListType::Any, &parts.concat())?)
}

fn concat<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let parts = (0..call.arguments.len()).map(|index| items(call, index));
    joined(call, &parts.collect::<Result<Vec<_>, _>>()?)
}

fn append<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    joined(call, &[items(call, 0)?, &[call.value(1)]])
}

fn prepend<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    joined(call, &[&[call.value(1)], items(call, 0)?])
}

fn first<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    Ok(items(call, 0)?.first().copied().unwrap_or(Value::Nil))
}

fn last<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    Ok(items(call, 0)?.last().copied().unwrap_or(Value::Nil))
}

fn rest<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    Ok(match items(call, 0)? {
        [] => call.heap.nil_list(ListType::Any)?,
        [_, rest @ ..] => call.heap.list_of_stored(ListType::Any, rest)?,
    })
}

fn initial<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    Ok(match items(call, 0)? {
        [] => call.heap.nil_list(ListType::Any)?,
        [initial @ .., _] => call.heap.list_of_stored(ListType::Any, initial)?,
    })
}

fn reverse<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let reversed: Vec<_> = items(call, 0)?.iter().rev().copied().collect();
    Ok(call.heap.list(ListType::Any, &reversed)?)
}

/// `drops` receives the items that are kept so far, and the next one.
fn filtered<'a>(
    call: &Call<'a, '_>,
    drops: impl Fn(&[Value<'a>], Value<'a>) -> Result<bool, Limit>,
) -> CallResult<'a> {
    let items = items(call, 0)?;
    call.heap.step(items.len() / 2)?;
    let mut kept = Vec::new();
    for &item in items {
        if !drops(&kept, item)? {
            kept.push(item);
        }
    }
    Ok(call.heap.list(ListType::Any, &kept)?)
}

fn uniq<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    filtered(call, |kept, item| contains(call.heap, kept, item))
}

fn without<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    filtered(call, |_, item| {
        contains(call.heap, &call.arguments[1..], item)
    })
}

fn compact<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    filtered(call, |_, item| Ok(!item.is_true()))
}

fn has<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let found = !call.value(1).is_nil() && contains(call.heap, items(call, 1)?, call.value(0))?;
    Ok(Value::Bool(found))
}

fn chunk<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let (size, items) = (call.int(0), items(call, 1)?);
    let magnitude = usize::try_from(size.unsigned_abs()).unwrap_or(usize::MAX);
    // Helm accepts a negative size for short lists.
    let items = match items.len() {
        _ if size > 0 => items,
        1 if size < -1 => items,
        length @ 2.. if length - 1 <= magnitude => &[],
        _ => {
            let message = format!("`{}` can't make lists of {size} items", call.name);
            return Err(Fault::new(message, "pass a size of at least 1").for_argument(0));
        }
    };
    let chunks = items
        .chunks(magnitude)
        .map(|chunk| call.heap.list_of_stored(ListType::Any, chunk));
    Ok(call
        .heap
        .list(ListType::Lists, &chunks.collect::<Result<Vec<_>, _>>()?)?)
}

fn slice<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    match call.value(0) {
        Value::List(list) if list.items().is_empty() => Ok(Value::Nil),
        Value::List(list) => Ok(call
            .heap
            .list_of_stored(list.list_type, between(call, list.items())?)?),
        Value::Bytes([]) => Ok(Value::Nil),
        Value::Bytes(bytes) => Ok(Value::Bytes(between(call, bytes)?)),
        _ => Err(call.wrong_type(0, "a list")),
    }
}

fn between<'a, T>(call: &Call<'_, '_>, items: &'a [T]) -> Result<&'a [T], Fault> {
    let length = items.len();
    let start = to_int(call.heap, call.value(1))?;
    let end = match call.arguments.get(2) {
        Some(&end) => to_int(call.heap, end)?,
        None => length as i64,
    };
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    range
        .and_then(|(start, end)| items.get(start..end))
        .ok_or_else(|| {
            let message =
                format!("{start} to {end} is not a range in a list whose length is {length}");
            Fault::new(message, "check the length first, or add the missing items").for_argument(0)
        })
}
