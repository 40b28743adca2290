//! Merges maps into the first one, which changes and comes to share values with the others.

use crate::{
    call::{Call, CallResult, Function, Parameter},
    fault::Fault,
    value::{Map, MapType, Value},
};

const MAP: Parameter = Parameter::Map;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("merge", &[MAP], |call| merge(call, false)).variadic(MAP),
    Function::new("mustMerge", &[MAP], |call| merge(call, false)).variadic(MAP),
    Function::new("mergeOverwrite", &[MAP], |call| merge(call, true)).variadic(MAP),
    Function::new("mustMergeOverwrite", &[MAP], |call| merge(call, true)).variadic(MAP),
];

fn merge<'a>(call: &Call<'a, '_>, overwrite: bool) -> CallResult<'a> {
    let mut destination = call.map(0)?;
    for index in 1..call.arguments.len() {
        let source = call.map(index)?;
        if destination.is_nil && !source.is_nil {
            destination = call.heap.map(MapType::Any, &[])?;
        }
        merge_into(call, destination, source, overwrite, 0)?;
    }
    Ok(Value::Map(destination))
}

fn merge_into<'a>(
    call: &Call<'a, '_>,
    destination: Map<'a>,
    source: Map<'a>,
    overwrite: bool,
    depth: usize,
) -> Result<(), Fault> {
    if destination.is_same(source) {
        return Ok(());
    }
    // The source may be inside the destination, so it is borrowed for one entry at a time.
    for (key, new) in (0..).map_while(|index| source.entries().get(index).copied()) {
        call.heap.visit(depth, 0)?;
        call.heap.step(4 + key.len() / 4)?;
        let old = destination.get(key).unwrap_or(Value::Nil);
        let replaces = match (old, new) {
            (Value::Map(old), Value::Map(new)) if !old.is_nil => {
                merge_into(call, old, new, overwrite, depth + 1)?;
                old.is_empty()
            }
            (_, Value::Map(_)) if old.kind_name() == "struct" && new.is_true() => {
                return Err(mismatch(call, old, new));
            }
            _ => overwrite || (!new.is_nil() && !old.is_true()),
        };
        if !replaces {
            continue;
        }
        let takes_any_value = matches!(destination.map_type, MapType::Any | MapType::Values);
        if !takes_any_value && destination.map_type != source.map_type {
            return Err(mismatch(call, Value::Map(destination), Value::Map(source)));
        }
        destination.insert(call.heap, key, new)?;
    }
    Ok(())
}

fn mismatch(call: &Call<'_, '_>, destination: Value<'_>, source: Value<'_>) -> Fault {
    let (destination, source) = (destination.description(), source.description());
    Fault::new(
        format!("`{}` can't merge {source} into {destination}", call.name),
        "convert the destination to a map with `toYaml` and `fromYaml`",
    )
}
