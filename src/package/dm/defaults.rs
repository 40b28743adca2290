//! Fills in defaults in the way that Deployment Manager does before validation.

use charthouse_core::limits;
use charthouse_syntax::schema::Violation;
use serde_json::{Value, json};

/// Returns `properties` with the defaults of `schema` filled in. Fails if the defaults are
/// infinitely recursive or exceed the step limit.
pub(super) fn fill(schema: &Value, properties: &Value) -> Result<Value, Violation> {
    let mut filled = match properties {
        Value::Null => json!({}),
        given => given.clone(),
    };
    let mut filler = DefaultsFiller {
        root: schema,
        budget: limits::SCHEMA_STEPS,
    };
    filler.fill(schema, &mut filled, 0).ok_or_else(|| {
        let message = format!(
            "the defaults are infinitely recursive, or take more than the limit of {} steps to fill in",
            limits::SCHEMA_STEPS
        );
        let help = "delete the `default` of any property whose `$ref` refers back to that property";
        Violation::other("", message, help)
    })?;
    Ok(filled)
}

struct DefaultsFiller<'a> {
    root: &'a Value,
    /// The remaining steps. Visiting a property costs one step, and so does adding a byte.
    budget: usize,
}

impl<'a> DefaultsFiller<'a> {
    fn fill(&mut self, schema: &'a Value, value: &mut Value, depth: usize) -> Option<()> {
        (depth <= limits::NESTING).then_some(())?;
        let schema = self.resolve_reference(schema);
        match value {
            Value::Object(given) => {
                for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                    self.budget = self.budget.checked_sub(1)?;
                    let default = property
                        .get("default")
                        .or(self.resolve_reference(property).get("default"));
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

    /// Follows the references from `schema`, and returns their target. Compilation has already
    /// ruled out reference cycles.
    fn resolve_reference(&self, schema: &'a Value) -> &'a Value {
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
    fn rejects_recursive_defaults() {
        for property in [
            json!({"$ref": "#", "default": {}}),
            json!({"default": [{}, {}], "items": {"$ref": "#"}}),
            json!({"default": {"b": {}}, "properties": {"b": {"$ref": "#"}}}),
        ] {
            assert!(fill(&json!({"properties": {"a": property}}), &Value::Null).is_err());
        }
    }

    #[test]
    fn follows_a_finite_chain_of_references() {
        let link = |next: usize| json!({"default": {}, "properties": {"a": {"$ref": format!("#/chain/{next}")}}});
        let schema = json!({"$ref": "#/chain/0", "chain": [link(1), link(2), link(3), link(4), {"default": 1}]});
        assert_eq!(
            fill(&schema, &Value::Null).ok(),
            Some(json!({"a": {"a": {"a": {"a": 1}}}}))
        );
    }
}
