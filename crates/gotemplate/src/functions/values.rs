//! The methods of `.Values`.

use super::formats::yaml_document;
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Any, Str},
    },
    fault::{Fault, excerpt},
    value::{Map, MapType, Value},
};

pub(super) const METHODS: &[Function] = &[
    Function::new("AsMap", &[], as_map),
    Function::new("Table", &[Str], |call| {
        let table = table(call, Some(call.string(0)))?;
        Ok(Value::Map(table.with_type(MapType::Values)))
    }),
    Function::new("PathValue", &[Str], path_value),
    Function::new("YAML", &[], |call| yaml_document(call, call.receiver)),
    // No value of a chart can be written to.
    Function::new("Encode", &[Any], |call| {
        Err(call.wrong_type(0, "an `io.Writer`"))
    }),
];

fn as_map<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    Ok(Value::Map(match call.receiver {
        Value::Map(map) if !map.is_empty() => map.with_type(MapType::Any),
        // Helm returns a new map, so setting a key in it doesn't change the values.
        _ => call.heap.map(MapType::Any, &[])?,
    }))
}

/// Follows a path of keys with dots between them. Without a path it returns the receiver.
fn table<'a>(call: &Call<'a, '_>, path: Option<&[u8]>) -> Result<Map<'a>, Fault> {
    let mut current = call.receiver;
    for key in path
        .iter()
        .flat_map(|path| path.split(|byte| *byte == b'.'))
    {
        call.heap.step(2)?;
        current = as_table(call, current)?.get_or_zero(key);
    }
    as_table(call, current)
}

fn as_table<'a>(call: &Call<'a, '_>, value: Value<'a>) -> Result<Map<'a>, Fault> {
    match value {
        Value::Map(map) if matches!(map.map_type, MapType::Any | MapType::Values) => Ok(map),
        _ => Err(not_found(call, "no map")),
    }
}

fn path_value<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let path = call.string(0);
    let (parent, key) = match memchr::memrchr(b'.', path) {
        Some(dot) => (Some(&path[..dot]), &path[dot + 1..]),
        None => (None, path),
    };
    match table(call, parent)?.get(key).filter(|_| !path.is_empty()) {
        Some(Value::Map(map)) if map.map_type == MapType::Any => {
            let message = format!("`PathValue` found a map at `{}`", excerpt(path));
            Err(Fault::new(message, "read a map with `Table`").for_argument(0))
        }
        Some(value) => Ok(value),
        None => Err(not_found(call, "no value")),
    }
}

fn not_found(call: &Call<'_, '_>, what: &str) -> Fault {
    let path = excerpt(call.string(0));
    let message = format!("`{}` found {what} for the path `{path}`", call.name);
    Fault::new(message, "correct the path, or set the value").for_argument(0)
}
