//! Whether a schema rules out a parameter that a template reads.

use serde_json::{Value, json};

use crate::{
    domain::{Finding, Rule, limits, shorten, suggest},
    syntax::{
        document,
        schema::{Draft, Schema},
    },
};

/// Any element of a list or a map, as a step of a path.
const ELEMENT: &str = "*";
/// Subschemas to look at for one path. Past that, the path counts as allowed.
const STEPS: usize = 10_000;

/// A key that no valid value can have.
pub(super) struct Undeclared {
    /// From the top down to that key.
    pub(super) path: Vec<String>,
    nearest: Option<String>,
}

impl Undeclared {
    pub(super) fn finding(&self, template: &str, schema: &str) -> Finding {
        let pointer = self
            .path
            .iter()
            .fold(String::new(), |above, key| document::push(&above, key));
        let message = format!(
            "this reads `{}`, which nobody can set: {schema} forbids it",
            shorten(&document::dotted_keys(&pointer), 200)
        );
        let help = match &self.nearest {
            Some(nearest) => format!("did you mean `{nearest}`? If not, declare it in the schema"),
            None => "declare it in the schema, or stop reading it".to_owned(),
        };
        Finding::new(Rule::ParameterUndeclared, template, message, help)
    }
}

/// The key of `path` that the self-contained `root` certainly forbids, if there is one.
pub(super) fn undeclared(root: &Value, draft: Draft, path: &[String]) -> Option<Undeclared> {
    Walk {
        root,
        draft,
        path,
        budget: STEPS,
    }
    .forbids(root, 0, 0)
}

struct Walk<'a> {
    root: &'a Value,
    draft: Draft,
    path: &'a [String],
    budget: usize,
}

impl Walk<'_> {
    /// `schema` applies to the value that holds the key at `step`.
    fn forbids(&mut self, schema: &Value, step: usize, depth: usize) -> Option<Undeclared> {
        self.budget = self.budget.checked_sub(1)?;
        (step < self.path.len() && depth < limits::NESTING).then_some(())?;
        if let Some(reference) = schema["$ref"].as_str() {
            let target = reference
                .strip_prefix('#')
                .and_then(|it| self.root.pointer(it));
            let found = target.and_then(|target| self.forbids(target, step, depth + 1));
            // The older drafts ignore what stands beside a reference.
            if found.is_some() || self.draft <= Draft::Draft7 {
                return found;
            }
        }
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        if let Some(found) = list("allOf").find_map(|part| self.forbids(part, step, depth + 1)) {
            return Some(found);
        }
        for choice in ["anyOf", "oneOf"] {
            let is_scalar = |it: &Value| {
                it["type"]
                    .as_str()
                    .is_some_and(|it| it != "object" && it != "array")
            };
            let each: Option<Vec<_>> = list(choice)
                .filter(|it| !is_scalar(it))
                .map(|it| self.forbids(it, step, depth + 1))
                .collect();
            if let Some(found) = each.into_iter().flatten().max_by_key(|it| it.path.len()) {
                return Some(found);
            }
        }
        self.forbids_by_itself(schema, step, depth + 1)
    }

    fn forbids_by_itself(
        &mut self,
        schema: &Value,
        step: usize,
        depth: usize,
    ) -> Option<Undeclared> {
        let key = self.path[step].as_str();
        let has = |keywords: &[&str]| keywords.iter().any(|it| schema.get(it).is_some());
        if key == ELEMENT {
            let element = match schema["type"].as_str()? {
                "array" if !has(&["prefixItems"]) => "items",
                "object" if !has(&["properties", "patternProperties"]) => "additionalProperties",
                _ => return None,
            };
            return self.forbids(&schema[element], step + 1, depth);
        }
        let patterns = schema["patternProperties"]
            .as_object()
            .into_iter()
            .flatten();
        let matching = patterns
            .filter(|(pattern, _)| may_match(pattern, key))
            .map(|(_, it)| it);
        let declared: Vec<&Value> = schema["properties"]
            .get(key)
            .into_iter()
            .chain(matching)
            .collect();
        if !declared.is_empty() {
            return declared
                .into_iter()
                .find_map(|it| self.forbids(it, step + 1, depth));
        }
        let is_alone = !has(&[
            "$ref",
            "$dynamicRef",
            "allOf",
            "anyOf",
            "oneOf",
            "if",
            "dependentSchemas",
        ]);
        let unevaluated = schema
            .get("unevaluatedProperties")
            .filter(|_| is_alone && self.draft > Draft::Draft7);
        let others = schema.get("additionalProperties").or(unevaluated)?;
        if *others != false {
            return self.forbids(others, step + 1, depth);
        }
        let known = schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys());
        Some(Undeclared {
            path: self.path[..=step].to_vec(),
            nearest: suggest::nearest(key, known.map(String::as_str)).map(str::to_owned),
        })
    }
}

/// Asks the validator, so that a pattern means here what it means there.
fn may_match(pattern: &str, key: &str) -> bool {
    let schema = Schema::compile(&json!({"pattern": pattern}), Draft::Draft7);
    schema
        .ok()
        .is_none_or(|schema| schema.is_valid(&key.into()))
}
