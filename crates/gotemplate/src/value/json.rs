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
}
