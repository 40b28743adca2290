//! Defaults, filled in as Deployment Manager does before it validates.

use serde_json::{Value, json};

use crate::{domain::limits, syntax::schema::Violation};

/// `properties` with the defaults of `schema`, unless they never end.
pub(super) fn fill(schema: &Value, properties: &Value) -> Result<Value, Violation> {
    let mut filled = match properties {
        Value::Null => json!({}),
        given => given.clone(),
    };
    let mut filler = Filler {
        root: schema,
        budget: limits::SCHEMA_STEPS,
    };
    filler.fill(schema, &mut filled, 0).ok_or_else(|| {
        let message = format!(
            "the defaults never end, or take more than the limit of {} steps to fill in",
            limits::SCHEMA_STEPS
        );
        let help = "delete the `default` of any property whose `$ref` leads back to it";
        Violation::other("", message, help)
    })?;
    Ok(filled)
}

struct Filler<'a> {
    root: &'a Value,
    /// One unit pays for a property that is looked at, or for a byte that is added.
    budget: usize,
}

impl<'a> Filler<'a> {
    fn fill(&mut self, schema: &'a Value, value: &mut Value, depth: usize) -> Option<()> {
        (depth <= limits::NESTING).then_some(())?;
        let schema = self.target(schema);
        match value {
            Value::Object(given) => {
                for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                    self.budget = self.budget.checked_sub(1)?;
                    let default = property
                        .get("default")
                        .or(self.target(property).get("default"));
                    if let Some(default) = default.filter(|_| !given.contains_key(key)) {
                        let bytes = key.len() + default.to_string().len();
                        self.budget = self.budget.checked_sub(bytes)?;
                        given.insert(key.clone(), default.clone());
                    }
                    if let Some(inner) = given.get_mut(key) {
                        self.fill(property, inner, depth + 1)?;
                    }
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.fill(&schema["items"], item, depth + 1)?;
                }
            }
            _ => {}
        }
        Some(())
    }

    /// `schema`, or what it refers to. Compiling has ruled out a loop.
    fn target(&self, schema: &'a Value) -> &'a Value {
        let root = self.root;
        let next = |schema: &&'a Value| root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?);
        std::iter::successors(Some(schema), next)
            .take(64)
            .last()
            .unwrap_or(schema)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::fill;

    #[test]
    fn refuses_defaults_that_hold_themselves() {
        for property in [
            json!({"$ref": "#", "default": {}}),
            json!({"default": [{}, {}], "items": {"$ref": "#"}}),
            json!({"default": {"b": {}}, "properties": {"b": {"$ref": "#"}}}),
        ] {
            assert!(fill(&json!({"properties": {"a": property}}), &Value::Null).is_err());
        }
    }

    #[test]
    fn follows_any_chain_of_references_that_ends() {
        let link = |next: usize| json!({"default": {}, "properties": {"a": {"$ref": format!("#/chain/{next}")}}});
        let schema = json!({"$ref": "#/chain/0", "chain": [link(1), link(2), link(3), link(4), {"default": 1}]});
        assert_eq!(
            fill(&schema, &Value::Null).ok(),
            Some(json!({"a": {"a": {"a": {"a": 1}}}}))
        );
    }
}
