//! Whether a schema rules out a parameter that a template reads.

use std::collections::HashMap;

use regex::Regex;
use serde_json::Value;

use crate::{
    domain::{Finding, Position, Rule, limits, shorten, suggest},
    syntax::{
        document,
        schema::{self, Draft},
    },
};

/// Any element of a list or a map, as a step of a path.
const ELEMENT: &str = "*";
/// Subschemas to look at for one path. Past that, the path counts as allowed.
const STEPS: usize = 10_000;

/// The reads of one version that get a finding each. Looking for the key that was meant takes a
/// pass over the schema's keys, so the rest are only counted.
const MOST_FINDINGS: usize = 100;

/// A key that no valid value can have.
pub(super) struct Undeclared<'a> {
    /// From the top down to that key.
    pub(super) path: Vec<String>,
    /// The `properties` of the map that lacks it.
    declared: &'a Value,
}

/// The findings for the reads of undeclared keys in one version.
#[derive(Default)]
pub(super) struct Report {
    findings: Vec<Finding>,
    /// The file and the line of the first read that has no finding, and how many have none.
    further: Option<(String, Position, usize)>,
}

impl Report {
    pub(super) fn add(
        &mut self,
        key: &Undeclared<'_>,
        (template, schema): (&str, &str),
        at: impl FnOnce() -> Position,
    ) {
        if self.findings.len() >= MOST_FINDINGS {
            self.further
                .get_or_insert_with(|| (template.to_owned(), at(), 0))
                .2 += 1;
            return;
        }
        let pointer =
            (key.path.iter()).fold(String::new(), |above, key| document::push(&above, key));
        let message = format!(
            "this reads `{}`, which nobody can set: {schema} forbids it",
            shorten(&document::dotted_keys(&pointer), 200)
        );
        let known = key
            .declared
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys());
        let nearest =
            (key.path.last()).and_then(|last| suggest::nearest(last, known.map(String::as_str)));
        let help = match nearest {
            Some(nearest) => format!("did you mean `{nearest}`? If not, declare it in the schema"),
            None => "declare it in the schema, or stop reading it".to_owned(),
        };
        let finding = Finding::new(Rule::ParameterUndeclared, template, message, help);
        self.findings.push(finding.at(at()));
    }

    pub(super) fn findings(mut self) -> Vec<Finding> {
        self.findings.extend(self.further.map(|(template, at, count)| {
            let message = format!("from here on, the reads of parameters that nobody can set are not listed: {count} more");
            let help = "correct the others, and check again";
            Finding::new(Rule::ParameterUndeclared, template, message, help).at(at)
        }));
        self.findings
    }
}

/// A self-contained schema, which has to be within the limit on patterns.
pub(super) struct Closed<'a> {
    root: &'a Value,
    draft: Draft,
    /// Those that have been needed so far.
    patterns: HashMap<&'a str, Option<Regex>>,
}

impl<'a> Closed<'a> {
    pub(super) fn new(root: &'a Value, draft: Draft) -> Self {
        let patterns = HashMap::new();
        Self {
            root,
            draft,
            patterns,
        }
    }

    /// The key of `path` that the schema certainly forbids, if there is one.
    pub(super) fn undeclared(&mut self, path: &[String]) -> Option<Undeclared<'a>> {
        let mut walk = Walk {
            root: self.root,
            draft: self.draft,
            patterns: &mut self.patterns,
            path,
            budget: STEPS,
        };
        walk.forbids(self.root, 0, 0)
    }
}

struct Walk<'a, 'w> {
    root: &'a Value,
    draft: Draft,
    patterns: &'w mut HashMap<&'a str, Option<Regex>>,
    path: &'w [String],
    budget: usize,
}

impl<'a> Walk<'a, '_> {
    /// `schema` applies to the value that holds the key at `step`.
    fn forbids(&mut self, schema: &'a Value, step: usize, depth: usize) -> Option<Undeclared<'a>> {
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
        schema: &'a Value,
        step: usize,
        depth: usize,
    ) -> Option<Undeclared<'a>> {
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
            .filter(|(pattern, _)| {
                let known = self.patterns.entry(pattern);
                let compiled = known.or_insert_with(|| schema::regex(pattern));
                compiled.as_ref().is_none_or(|it| it.is_match(key))
            })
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
        Some(Undeclared {
            path: self.path[..=step].to_vec(),
            declared: &schema["properties"],
        })
    }
}
