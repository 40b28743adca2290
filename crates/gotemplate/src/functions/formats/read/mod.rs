//! The functions that parse text. All but `mustFromJson` return an error as data.

mod json;
mod parsed;
mod toml;
mod yaml;

use self::parsed::Parsed;
use crate::{
    call::{Call, CallResult, Function, Parameter::Str},
    fault::{Fault, excerpt},
    heap::Heap,
    value::{ListType, MapType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("fromYaml", &[Str], |call| from_yaml(call, Shape::Map)),
    Function::new("fromYamlArray", &[Str], |call| from_yaml(call, Shape::List)),
    Function::new("fromJson", &[Str], |call| from_json(call, Shape::Map)),
    Function::new("fromJsonArray", &[Str], |call| from_json(call, Shape::List)),
    Function::new("mustFromJson", &[Str], |call| {
        json::parse(call.heap, call.string(0))?.map_err(|error| {
            let error = excerpt(error.as_bytes());
            let message = format!("`mustFromJson` got text that is not JSON: {error}");
            Fault::new(message, "correct the text, or build it with `toJson`").for_argument(0)
        })
    }),
    Function::new("fromToml", &[Str], |call| {
        let parsed = toml::parse(call.heap, call.string(0))?;
        Shape::Map.result(call.heap, parsed, "")
    }),
];

fn from_yaml<'a>(call: &Call<'a, '_>, shape: Shape) -> CallResult<'a> {
    let heap = call.heap;
    match (yaml::parse(heap, call.string(0))?, shape) {
        (Ok(Value::Nil), Shape::Map) => Ok(Value::Map(heap.map(MapType::Any, &[])?)),
        (Ok(Value::Nil), Shape::List) => Ok(heap.list(ListType::Any, &[])?),
        (parsed, _) => shape.result(
            heap,
            parsed,
            "error unmarshaling JSON: while decoding JSON: ",
        ),
    }
}

fn from_json<'a>(call: &Call<'a, '_>, shape: Shape) -> CallResult<'a> {
    let heap = call.heap;
    match (json::parse(heap, call.string(0))?, shape) {
        (Ok(Value::Nil), Shape::Map) => Ok(Value::Map(heap.nil_map(MapType::Any)?)),
        (Ok(Value::Nil), Shape::List) => Ok(heap.nil_list(ListType::Any)?),
        (parsed, _) => shape.result(heap, parsed, ""),
    }
}

/// What a function returns, whatever the text has.
#[derive(Clone, Copy)]
enum Shape {
    Map,
    List,
}

impl Shape {
    /// `context` starts the error for a value of another shape.
    fn result<'a>(self, heap: &Heap<'a>, parsed: Parsed<'a>, context: &str) -> CallResult<'a> {
        let error = match (parsed, self) {
            (Ok(map @ Value::Map(_)), Self::Map) => return Ok(map),
            (Ok(list @ Value::List(_)), Self::List) => return Ok(list),
            (Ok(other), _) => format!("{context}{}", self.mismatch(other)),
            (Err(error), _) => error,
        };
        let error = heap.string(error)?;
        Ok(match self {
            Self::Map => Value::Map(heap.map(MapType::Any, &[(b"Error", error)])?),
            Self::List => heap.list(ListType::Any, &[error])?,
        })
    }

    fn mismatch(self, value: Value<'_>) -> String {
        let found = match value {
            Value::Map(_) => "object",
            Value::List(_) => "array",
            Value::Float(_) => "number",
            _ => value.type_name(),
        };
        let wanted = match self {
            Self::Map => "map[string]interface {}",
            Self::List => "[]interface {}",
        };
        format!("json: cannot unmarshal {found} into Go value of type {wanted}")
    }
}
