//! The values that one KCL schema accepts.

use std::{collections::BTreeSet, sync::OnceLock};

use serde_json::{Value, json};

use super::{
    module::{Item, Module},
    schema,
};
use crate::{
    domain::limits,
    model::{Contract, underlay},
    syntax::schema::{Draft, Schema, Violation},
};

/// The contract of the model with this id or name, or else of the only schema.
pub(super) fn of(module: &Module<'_>, model: Option<&str>) -> Option<Box<dyn Contract>> {
    let is_meant = |item: &&Item<'_>| match model {
        Some(name) => item.declaration.name == name,
        None => item.declaration.aliased.is_none(),
    };
    let by_id = model
        .and_then(|id| module.get(id))
        .filter(|it| it.is_public());
    let item = by_id.or_else(|| {
        let mut meant = module
            .items
            .iter()
            .filter(|it| it.is_public())
            .filter(is_meant);
        meant.next().filter(|_| meant.next().is_none())
    })?;
    let schema::Rooted {
        json,
        excess,
        unenforced,
    } = schema::rooted(module, item);
    let defect = excess.or_else(|| module.unreadable.clone());
    Some(Box::new(Instances {
        json,
        unenforced,
        defect: defect
            .map(|it| Violation::other("", format!("{}: {}", it.place(), it.message), &it.help)),
        compiled: OnceLock::new(),
    }))
}

struct Instances {
    json: Value,
    unenforced: BTreeSet<String>,
    /// What may have kept attributes out of `json`.
    defect: Option<Violation>,
    /// Most contracts are only compared, and compiling is the dear part.
    compiled: OnceLock<Result<Schema, Vec<Violation>>>,
}

impl Contract for Instances {
    fn schemas(&self) -> Vec<(String, &Value)> {
        vec![(String::new(), &self.json)]
    }

    fn merged(&self, given: &Value) -> Value {
        let mut merged = if given.is_null() {
            json!({})
        } else {
            given.clone()
        };
        let mut filler = Filler {
            root: &self.json,
            budget: limits::SCHEMA_STEPS,
        };
        // Defaults that never end are left out. The schema requires nothing that has one.
        match filler.fill(&self.json, &mut merged, 0) {
            Some(()) => merged,
            None => given.clone(),
        }
    }

    fn rejections(&self, given: &Value) -> Vec<Violation> {
        if let Some(defect) = &self.defect {
            return vec![defect.unusable()];
        }
        match (self.compiled).get_or_init(|| Schema::compile(&self.json, Draft::Draft202012)) {
            Ok(schema) => schema.violations(&self.merged(given)),
            Err(faults) => faults.iter().map(Violation::unusable).collect(),
        }
    }

    fn defect(&self) -> Option<Violation> {
        self.defect.clone()
    }

    fn unenforced(&self) -> Vec<&str> {
        self.unenforced.iter().map(String::as_str).collect()
    }
}

struct Filler<'a> {
    root: &'a Value,
    /// One unit pays for a subschema that is looked at, or for a byte that is added.
    budget: usize,
}

impl Filler<'_> {
    fn fill(&mut self, schema: &Value, value: &mut Value, depth: usize) -> Option<()> {
        if !schema.is_object() || !(value.is_object() || value.is_array()) {
            return Some(());
        }
        let forms = schema["anyOf"].as_array().map_or(&[][..], Vec::as_slice);
        self.budget = self
            .budget
            .checked_sub(1 + forms.len())
            .filter(|_| depth <= limits::NESTING)?;
        // Which member of a union is meant is clear only if no other can hold the value.
        let mut forms = forms.iter().filter(|form| may_hold(form, value));
        let only = forms.next().filter(|_| forms.next().is_none());
        if let Some(inner) = schema::referred(self.root, schema).or(only) {
            return self.fill(inner, value, depth + 1);
        }
        if let Value::Object(given) = value {
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                self.budget = self.budget.checked_sub(1)?;
                if let Some(default) = property.get("default") {
                    self.budget = self.budget.checked_sub(default.to_string().len())?;
                    underlay(given.entry(key).or_insert_with(|| default.clone()), default);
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

fn may_hold(form: &Value, value: &Value) -> bool {
    let wanted = if value.is_array() { "array" } else { "object" };
    form.get("enum").is_none() && form.get("type").is_none_or(|it| it == wanted)
}
