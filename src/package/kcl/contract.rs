//! The contract for the values of one KCL schema.

use std::{collections::BTreeSet, sync::OnceLock};

use charthouse_core::limits;
use charthouse_syntax::schema::{Contract, Draft, Schema, Violation, fill_missing_keys};
use serde_json::{Value, json};

use super::{
    module::{Item, Module},
    schema,
};

/// Returns the contract of the model with this id or name. Without a `model`, returns the contract
/// of the module's only schema.
pub(super) fn of(module: &Module<'_>, model: Option<&str>) -> Option<Box<dyn Contract>> {
    let is_candidate = |item: &&Item<'_>| match model {
        Some(name) => item.declaration.name == name,
        None => item.declaration.aliased.is_none(),
    };
    let by_id = model
        .and_then(|id| module.get(id))
        .filter(|item| item.is_public());
    let item = by_id.or_else(|| {
        let mut candidates = module
            .items
            .iter()
            .filter(|item| item.is_public())
            .filter(is_candidate);
        candidates.next().filter(|_| candidates.next().is_none())
    })?;
    let schema::ItemSchema {
        json,
        excess,
        unenforced,
    } = schema::for_item(module, item);
    let defect = excess.or_else(|| module.unreadable.clone());
    Some(Box::new(SchemaContract {
        json,
        unenforced,
        defect: defect.map(|finding| {
            Violation::other(
                "",
                format!("{}: {}", finding.location(), finding.message),
                &finding.help,
            )
        }),
        compiled: OnceLock::new(),
    }))
}

struct SchemaContract {
    json: Value,
    unenforced: BTreeSet<String>,
    /// The error that may have kept attributes out of `json`.
    defect: Option<Violation>,
    /// The schema is compiled lazily, because compiling is expensive and most contracts are only
    /// compared.
    compiled: OnceLock<Result<Schema, Vec<Violation>>>,
}

impl Contract for SchemaContract {
    fn schemas(&self) -> Vec<(String, &Value)> {
        vec![(String::new(), &self.json)]
    }

    fn merge_defaults(&self, given: &Value) -> Value {
        let mut merged = if given.is_null() {
            json!({})
        } else {
            given.clone()
        };
        let mut filler = DefaultsFiller {
            root: &self.json,
            budget: limits::SCHEMA_STEPS,
        };
        // Infinitely recursive defaults are left out. The schema requires no attribute that has a
        // default.
        match filler.fill(&self.json, &mut merged, 0) {
            Some(()) => merged,
            None => given.clone(),
        }
    }

    fn violations(&self, given: &Value) -> Vec<Violation> {
        if let Some(defect) = &self.defect {
            return vec![defect.to_unusable_schema_error()];
        }
        match (self.compiled).get_or_init(|| Schema::compile(&self.json, Draft::Draft202012)) {
            Ok(schema) => schema.violations(&self.merge_defaults(given)),
            Err(errors) => errors
                .iter()
                .map(Violation::to_unusable_schema_error)
                .collect(),
        }
    }

    fn schema_error(&self) -> Option<Violation> {
        self.defect.clone()
    }

    fn unenforced_checks(&self) -> Vec<&str> {
        self.unenforced.iter().map(String::as_str).collect()
    }
}

struct DefaultsFiller<'a> {
    root: &'a Value,
    /// The remaining steps. Visiting a subschema costs one step, and so does adding a byte.
    budget: usize,
}

impl DefaultsFiller<'_> {
    fn fill(&mut self, schema: &Value, value: &mut Value, depth: usize) -> Option<()> {
        if !schema.is_object() || !(value.is_object() || value.is_array()) {
            return Some(());
        }
        let members = schema["anyOf"].as_array().map_or(&[][..], Vec::as_slice);
        self.budget = self
            .budget
            .checked_sub(1 + members.len())
            .filter(|_| depth <= limits::NESTING)?;
        // A member of a union is chosen only if no other member can match the value.
        let mut members = members.iter().filter(|member| may_match(member, value));
        let only = members.next().filter(|_| members.next().is_none());
        if let Some(inner) = schema::resolve_reference(self.root, schema).or(only) {
            return self.fill(inner, value, depth + 1);
        }
        if let Value::Object(given) = value {
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                self.budget = self.budget.checked_sub(1)?;
                if let Some(default) = property.get("default") {
                    self.budget = self.budget.checked_sub(default.to_string().len())?;
                    fill_missing_keys(given.entry(key).or_insert_with(|| default.clone()), default);
                }
            }
            for (key, inner) in given {
                let property = schema["properties"].get(key);
                self.fill(
                    property.unwrap_or(&schema["additionalProperties"]),
                    inner,
                    depth + 1,
                )?;
            }
        }
        for item in value.as_array_mut().into_iter().flatten() {
            self.fill(&schema["items"], item, depth + 1)?;
        }
        Some(())
    }
}

fn may_match(member: &Value, value: &Value) -> bool {
    let expected = if value.is_array() { "array" } else { "object" };
    member.get("enum").is_none() && member.get("type").is_none_or(|name| name == expected)
}
