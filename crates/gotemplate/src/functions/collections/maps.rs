//! Functions that build, read and change maps.

use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Any, Map, Str},
        wrong_type,
    },
    fault::Fault,
    functions::convert::to_text,
    value::{ListType, MapType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("dict", &[], dict).variadic(Any),
    Function::new("get", &[Map, Str], |call| {
        Ok(call.map(0)?.get(call.string(1)).unwrap_or(Value::Str(b"")))
    }),
    Function::new("hasKey", &[Map, Str], |call| {
        Ok(Value::Bool(call.map(0)?.get(call.string(1)).is_some()))
    }),
    Function::new("set", &[Map, Str, Any], set),
    Function::new("unset", &[Map, Str], |call| {
        let map = call.map(0)?;
        map.remove(call.heap, call.string(1))?;
        Ok(Value::Map(map))
    }),
    Function::new("pluck", &[Str], pluck).variadic(Map),
    Function::new("keys", &[], keys).variadic(Map),
    Function::new("values", &[Map], |call| {
        let values: Vec<_> = call.map(0)?.entries().iter().map(|entry| entry.1).collect();
        Ok(call.heap.list(ListType::Any, &values)?)
    }),
    Function::new("pick", &[Map], pick).variadic(Str),
    Function::new("omit", &[Map], omit).variadic(Str),
    Function::new("dig", &[Any, Any, Any], dig).variadic(Any),
];

fn dict<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut entries = Vec::with_capacity(call.arguments.len().div_ceil(2));
    for pair in call.arguments.chunks(2) {
        let value = pair.get(1).copied().unwrap_or(Value::Str(b""));
        entries.push((to_text(call.heap, pair[0])?, value));
    }
    Ok(Value::Map(call.heap.map(MapType::Any, &entries)?))
}

fn set<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let map = call.map(0)?;
    if map.is_nil {
        return Err(wrong_type(call.name, "a map", Value::Nil).for_argument(0));
    }
    map.insert(call.heap, call.string(1), call.value(2))?;
    Ok(Value::Map(map))
}

fn pluck<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let key = call.string(0);
    let mut found = Vec::new();
    for index in 1..call.arguments.len() {
        call.heap.step(2 + key.len() / 4)?;
        found.extend(call.map(index)?.get(key));
    }
    Ok(call.heap.list(ListType::Any, &found)?)
}

/// Go's order is random. This one is sorted within each map.
fn keys<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut keys = Vec::new();
    for index in 0..call.arguments.len() {
        let entries = call.map(index)?.entries();
        (call.heap).check_room((keys.len() + entries.len()) * size_of::<Value<'_>>())?;
        keys.extend(entries.iter().map(|(key, _)| Value::Str(key)));
    }
    Ok(call.heap.list(ListType::Strings, &keys)?)
}

fn pick<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let map = call.map(0)?;
    let keys = (1..call.arguments.len()).map(|index| call.string(index));
    let entries: Vec<_> = keys.filter_map(|key| Some((key, map.get(key)?))).collect();
    Ok(Value::Map(call.heap.map(MapType::Any, &entries)?))
}

fn omit<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let map = call.map(0)?.map_values(call.heap, Ok)?;
    for index in 1..call.arguments.len() {
        map.remove(call.heap, call.string(index))?;
    }
    Ok(Value::Map(map))
}

/// The arguments are the keys, the default and the map.
fn dig<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let last = call.arguments.len() - 1;
    let keys = 0..last - 1;
    if let Some(index) = keys.clone().find(|&index| !Str.accepts(call.value(index))) {
        return Err(call.wrong_type(index, "a string"));
    }
    let mut current = call.value(last);
    for index in keys {
        let found = match current {
            Value::Map(map) if map.map_type == MapType::Any => map.get(call.string(index)),
            Value::Map(map) if map.map_type == MapType::Values => {
                let message = format!("`dig` needs a plain map, but got {}", current.description());
                return Err(Fault::new(message, "pass `.Values.AsMap`").for_argument(last));
            }
            _ if index == 0 => return Err(call.wrong_type(last, "a map")),
            _ => return Err(wrong_type(call.name, "a map", current)),
        };
        let Some(value) = found else {
            return Ok(call.value(last - 1));
        };
        current = value;
    }
    Ok(current)
}
