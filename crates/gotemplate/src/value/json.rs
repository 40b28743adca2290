//! Converts parsed YAML and JSON to values.

use serde_json::Value as Json;

use super::data::{ListType, MapType, Value};
use crate::{fault::Limit, heap::Heap};

impl<'a> Heap<'a> {
    /// Copies a document to the heap. As in Helm, every number becomes a float.
    pub fn document(&self, document: &Json) -> Result<Value<'a>, Limit> {
        Ok(match document {
            Json::Null => Value::Nil,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => number.as_f64().map_or(Value::Nil, Value::Float),
            Json::String(text) => self.string(text)?,
            Json::Array(items) => {
                let items = items.iter().map(|item| self.document(item));
                self.list(ListType::Any, &items.collect::<Result<Vec<_>, _>>()?)?
            }
            Json::Object(keys) => {
                let mut entries = Vec::with_capacity(keys.len());
                for (key, value) in keys {
                    entries.push((self.copy(key.as_bytes())?, self.document(value)?));
                }
                Value::Map(self.map(MapType::Any, &entries)?)
            }
        })
    }

    /// Turns the float at `path` in `value` into the `int64` that it was converted from.
    pub fn replace_float(
        &self,
        value: Value<'a>,
        path: &[String],
        number: i64,
    ) -> Result<Value<'a>, Limit> {
        match (value, path) {
            (Value::Float(float), []) if float == number as f64 => return Ok(Value::int64(number)),
            (Value::Map(map), [key, rest @ ..]) if let Some(inner) = map.get(key) => {
                let replaced = self.replace_float(inner, rest, number)?;
                map.insert(self, self.copy(key.as_bytes())?, replaced)?;
            }
            (Value::List(list), [index, rest @ ..]) => {
                let mut items = list.items().to_vec();
                if let Some(item) = index.parse().ok().and_then(|at: usize| items.get_mut(at)) {
                    *item = self.replace_float(*item, rest, number)?;
                }
                list.replace_items(self.copy(&items)?);
            }
            _ => {}
        }
        Ok(value)
    }
}
