//! Walks the subschemas of a schema, skipping data such as `default` and `enum`.

use serde_json::{Map, Value};

use crate::document::child_pointer;

/// Visits every subschema that is an object, with its pointer. A parent is visited first, and its
/// children are looked up afterwards, so `visit` may change them.
pub fn for_each_mut(schema: &mut Value, visit: &mut dyn FnMut(&str, &mut Map<String, Value>)) {
    let mut pending = vec![String::new()];
    while let Some(pointer) = pending.pop() {
        if let Some(Value::Object(object)) = schema.pointer_mut(&pointer) {
            visit(&pointer, object);
            let children = children(object).into_iter().rev();
            pending.extend(children.map(|child| child.pointer(&pointer)));
        }
    }
}

/// A direct subschema, with its location in its parent.
pub(super) struct Child<'a> {
    pub(super) keyword: &'a str,
    pub(super) key: ChildKey<'a>,
    pub(super) schema: &'a Value,
}

/// The location of a subschema within its keyword's value.
pub(super) enum ChildKey<'a> {
    Whole,
    Index(usize),
    Name(&'a str),
}

impl Child<'_> {
    pub(super) fn pointer(&self, parent: &str) -> String {
        let keyword = child_pointer(parent, self.keyword);
        match self.key {
            ChildKey::Whole => keyword,
            ChildKey::Index(index) => format!("{keyword}/{index}"),
            ChildKey::Name(name) => child_pointer(&keyword, name),
        }
    }
}

/// Returns the direct subschemas under the keywords of any draft, in source order.
pub(super) fn children(schema: &Map<String, Value>) -> Vec<Child<'_>> {
    let mut found = Vec::new();
    for (keyword, value) in schema {
        let mut add = |key, schema| {
            found.push(Child {
                keyword,
                key,
                schema,
            });
        };
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "definitions" | "$defs" | "dependencies"
                | "dependentSchemas",
                Value::Object(named),
            ) => named
                .iter()
                .for_each(|(name, child)| add(ChildKey::Name(name), child)),
            ("allOf" | "anyOf" | "oneOf" | "items" | "prefixItems", Value::Array(list)) => {
                (0..)
                    .zip(list)
                    .for_each(|(index, child)| add(ChildKey::Index(index), child));
            }
            (
                "items"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames"
                | "contentSchema",
                _,
            ) => add(ChildKey::Whole, value),
            _ => {}
        }
    }
    found.retain(|child| child.schema.is_object() || child.schema.is_boolean());
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn visits_schemas_but_not_data() {
        let mut schema = json!({
            "properties": {"a/b": {"items": [{}, true]}, "default": {}},
            "default": {"properties": {"x": {}}},
            "anyOf": [{"not": {}}],
        });
        let mut seen = Vec::new();
        for_each_mut(&mut schema, &mut |pointer, _| seen.push(pointer.to_owned()));
        let expected = [
            "",
            "/properties/a~1b",
            "/properties/a~1b/items/0",
            "/properties/default",
            "/anyOf/0",
            "/anyOf/0/not",
        ];
        assert_eq!(seen, expected);
    }
}
