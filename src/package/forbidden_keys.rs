//! Detects templates that read a parameter which the schema forbids.

use std::collections::HashMap;

use charthouse_core::{Finding, Position, Rule, limits, shorten, suggest};
use charthouse_syntax::{
    document,
    schema::{self, Draft},
};
use regex::Regex;
use serde_json::Value;

/// The path segment that matches any element of a list or a map.
const ELEMENT: &str = "*";
/// The maximum number of subschemas to visit for one path. Beyond that, the path counts as allowed.
const MAX_STEPS: usize = 10_000;

/// The maximum number of findings for one version. Suggesting the intended key takes a pass over
/// the schema's keys, so further reads are only counted.
const MAX_FINDINGS: usize = 100;

/// A key that no valid value can have.
pub(super) struct ForbiddenKey<'a> {
    /// The path from the root to the key.
    pub(super) path: Vec<String>,
    /// The `properties` of the map that does not declare the key.
    declared: &'a Value,
}

/// The findings for the reads of undeclared keys in one version.
#[derive(Default)]
pub(super) struct ForbiddenReadReport {
    findings: Vec<Finding>,
    /// The file and position of the first read beyond the limit, and the number of such reads.
    overflow: Option<(String, Position, usize)>,
}

impl ForbiddenReadReport {
    pub(super) fn add(
        &mut self,
        key: &ForbiddenKey<'_>,
        (template, schema): (&str, &str),
        at: impl FnOnce() -> Position,
    ) {
        if self.findings.len() >= MAX_FINDINGS {
            self.overflow
                .get_or_insert_with(|| (template.to_owned(), at(), 0))
                .2 += 1;
            return;
        }
        let pointer = (key.path.iter()).fold(String::new(), |parent, key| {
            document::child_pointer(&parent, key)
        });
        let message = format!(
            "this reads `{}`, which users can't set because {schema} forbids it",
            shorten(&document::dotted_key_path(&pointer), 200)
        );
        let known = key
            .declared
            .as_object()
            .into_iter()
            .flat_map(|properties| properties.keys());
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
        self.findings
            .extend(self.overflow.map(|(template, at, count)| {
            let message = format!(
                "further reads of forbidden parameters, starting here, are not listed: {count} more"
            );
            let help = "fix the listed ones, and run the check again";
            Finding::new(Rule::ParameterUndeclared, template, message, help).at(at)
        }));
        self.findings
    }
}

/// Finds the keys that a self-contained schema forbids. The schema must be within the limit on
/// patterns.
pub(super) struct ForbiddenKeyFinder<'a> {
    root: &'a Value,
    draft: Draft,
    /// The patterns that have been compiled so far.
    patterns: HashMap<&'a str, Option<Regex>>,
}

impl<'a> ForbiddenKeyFinder<'a> {
    pub(super) fn new(root: &'a Value, draft: Draft) -> Self {
        let patterns = HashMap::new();
        Self {
            root,
            draft,
            patterns,
        }
    }

    /// Returns the key in `path` that the schema certainly forbids, if there is one.
    pub(super) fn forbidden_key(&mut self, path: &[String]) -> Option<ForbiddenKey<'a>> {
        let mut search = PathSearch {
            root: self.root,
            draft: self.draft,
            patterns: &mut self.patterns,
            path,
            budget: MAX_STEPS,
        };
        search.find_forbidden(self.root, 0, 0)
    }
}

struct PathSearch<'a, 'w> {
    root: &'a Value,
    draft: Draft,
    patterns: &'w mut HashMap<&'a str, Option<Regex>>,
    path: &'w [String],
    budget: usize,
}

impl<'a> PathSearch<'a, '_> {
    /// Searches for a forbidden key from `step` on. `schema` applies to the value that contains the
    /// key at `step`.
    fn find_forbidden(
        &mut self,
        schema: &'a Value,
        step: usize,
        depth: usize,
    ) -> Option<ForbiddenKey<'a>> {
        self.budget = self.budget.checked_sub(1)?;
        (step < self.path.len() && depth < limits::NESTING).then_some(())?;
        if let Some(reference) = schema["$ref"].as_str() {
            let target = reference
                .strip_prefix('#')
                .and_then(|pointer| self.root.pointer(pointer));
            let found = target.and_then(|target| self.find_forbidden(target, step, depth + 1));
            // Draft 7 and earlier ignore the keywords next to a `$ref`.
            if found.is_some() || self.draft <= Draft::Draft7 {
                return found;
            }
        }
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        if let Some(found) =
            list("allOf").find_map(|part| self.find_forbidden(part, step, depth + 1))
        {
            return Some(found);
        }
        for choice in ["anyOf", "oneOf"] {
            let is_scalar = |branch: &Value| {
                branch["type"]
                    .as_str()
                    .is_some_and(|name| name != "object" && name != "array")
            };
            let per_branch: Option<Vec<_>> = list(choice)
                .filter(|branch| !is_scalar(branch))
                .map(|branch| self.find_forbidden(branch, step, depth + 1))
                .collect();
            if let Some(found) = per_branch
                .into_iter()
                .flatten()
                .max_by_key(|key| key.path.len())
            {
                return Some(found);
            }
        }
        self.find_forbidden_directly(schema, step, depth + 1)
    }

    fn find_forbidden_directly(
        &mut self,
        schema: &'a Value,
        step: usize,
        depth: usize,
    ) -> Option<ForbiddenKey<'a>> {
        let key = self.path[step].as_str();
        let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
        if key == ELEMENT {
            let element = match schema["type"].as_str()? {
                "array" if !has(&["prefixItems"]) => "items",
                "object" if !has(&["properties", "patternProperties"]) => "additionalProperties",
                _ => return None,
            };
            return self.find_forbidden(&schema[element], step + 1, depth);
        }
        let patterns = schema["patternProperties"]
            .as_object()
            .into_iter()
            .flatten();
        let matching = patterns
            .filter(|(pattern, _)| {
                let known = self.patterns.entry(pattern);
                let compiled = known.or_insert_with(|| schema::regex(pattern));
                compiled.as_ref().is_none_or(|regex| regex.is_match(key))
            })
            .map(|(_, subschema)| subschema);
        let declared: Vec<&Value> = schema["properties"]
            .get(key)
            .into_iter()
            .chain(matching)
            .collect();
        if !declared.is_empty() {
            return declared
                .into_iter()
                .find_map(|subschema| self.find_forbidden(subschema, step + 1, depth));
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
            return self.find_forbidden(others, step + 1, depth);
        }
        Some(ForbiddenKey {
            path: self.path[..=step].to_vec(),
            declared: &schema["properties"],
        })
    }
}
