//! Functions that make strings from other values, and join or sort them.

use super::buffer::Buffer;
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Any, Int, Str},
    },
    fault::Limit,
    format,
    functions::convert::{to_items, to_text},
    heap::Heap,
    value::{ListType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("hello", &[], |_| Ok(Value::text("Hello!"))),
    Function::new("plural", &[Str, Str, Int], |call| {
        Ok(call.value(usize::from(call.int(2) != 1)))
    }),
    Function::new("toString", &[Any], |call| {
        Ok(Value::Str(to_text(call.heap, call.value(0))?))
    }),
    Function::new("toStrings", &[Any], |call| match call.value(0) {
        Value::List(list) if list.list_type == ListType::Strings => Ok(Value::List(list)),
        value => Ok(string_list(call.heap, texts(call.heap, value)?)?),
    }),
    Function::new("quote", &[], quote).variadic(Any),
    Function::new("squote", &[], |call| cat(call, b"'")).variadic(Any),
    Function::new("cat", &[], |call| cat(call, b"")).variadic(Any),
    Function::new("join", &[Str, Any], join),
    Function::new("sortAlpha", &[Any], sort_alpha),
];

fn quote<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    const MAX_GROWTH: usize = 4;
    let mut out = Vec::with_capacity(64);
    for &value in call.arguments.iter().filter(|value| !value.is_nil()) {
        let text = to_text(call.heap, value)?;
        call.heap.check_room(out.len() + text.len() * MAX_GROWTH)?;
        call.heap
            .step(text.len() / if text.is_ascii() { 4 } else { 1 })?;
        format::quote(&mut out, text);
        out.push(b' ');
    }
    out.pop();
    call.text(out)
}

fn cat<'a>(call: &Call<'a, '_>, quote: &[u8]) -> CallResult<'a> {
    let mut out = Vec::new();
    for &value in call.arguments.iter().filter(|value| !value.is_nil()) {
        out.extend(quote);
        format::print(call.heap, &mut out, value)?;
        out.extend(quote);
        out.push(b' ');
    }
    out.pop();
    call.text(out)
}

/// Converts each item of a list, or a value that is no list, and leaves out nil.
fn texts<'a>(heap: &Heap<'a>, value: Value<'a>) -> Result<Vec<&'a [u8]>, Limit> {
    let alone = [value];
    let items = to_items(heap, value)?.unwrap_or(&alone);
    heap.step(items.len())?;
    let present = items.iter().filter(|item| !item.is_nil());
    present.map(|&item| to_text(heap, item)).collect()
}

fn string_list<'a>(heap: &Heap<'a>, texts: Vec<&'a [u8]>) -> Result<Value<'a>, Limit> {
    heap.list(
        ListType::Strings,
        &texts.into_iter().map(Value::Str).collect::<Vec<_>>(),
    )
}

fn join<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut out = Buffer::new(call.heap);
    for (index, text) in texts(call.heap, call.value(1))?.into_iter().enumerate() {
        if index > 0 {
            out.push(call.string(0))?;
        }
        out.push(text)?;
    }
    out.finish()
}

/// A `[]string` is sorted in place.
fn sort_alpha<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut texts = match call.value(0) {
        Value::Nil => vec![to_text(call.heap, Value::Nil)?],
        value => texts(call.heap, value)?,
    };
    let one_pass: usize = texts.iter().map(|text| 16 + text.len()).sum();
    call.heap
        .scan(one_pass.saturating_mul(texts.len().max(1).ilog2() as usize))?;
    texts.sort_unstable();
    match (call.value(0), string_list(call.heap, texts)?) {
        (Value::List(list), Value::List(sorted)) if list.list_type == ListType::Strings => {
            list.replace_items(sorted.items());
            Ok(Value::List(list))
        }
        (_, sorted) => Ok(sorted),
    }
}
