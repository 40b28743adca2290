//! Checks a schema and compiles it.
//!
//! The validator is given a copy in which every reference is a pointer from the root and every
//! pattern is translated, so it follows exactly the graph whose cost was checked.

use std::collections::{HashMap, HashSet};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, PatternSyntax, Validator};
use regex::Regex;
use serde_json::{Value, json};

use super::graph::Graph;
use super::refs::{self, Index, Site, Target, object_at};
use super::violation::{self, Glossary, MOST};
use super::{Draft, Violation, declared_draft, describe, pattern, walk};
use crate::domain::limits::REGEX_BYTES;
use crate::syntax::document::{push, steps};

/// A schema that is ready to check values.
#[derive(Debug)]
pub(crate) struct Schema {
    validator: Validator,
    graph: Graph,
    /// The graph's nodes, by their pointer in the validator's copy.
    nodes: HashMap<String, usize>,
    /// The patterns as written, by their translation.
    patterns: HashMap<String, String>,
}

impl Schema {
    /// Compiles a self-contained schema. Violations point into `schema`.
    pub(crate) fn compile(schema: &Value, draft: Draft) -> Result<Self, Vec<Violation>> {
        let mut index = Index::new(draft);
        let sites = index.scan(schema, "");
        let mut subschemas: Vec<_> = index.schemas().collect();
        subschemas.sort_unstable();

        let mut violations = against_meta_schema(schema, draft);
        let patterns = compile_patterns(schema, &subschemas, &mut violations);
        let mut targets: HashMap<_, Vec<_>> = HashMap::new();
        for site in &sites {
            if let Target::Local(target) = &site.target {
                targets
                    .entry(site.holder.as_str())
                    .or_default()
                    .push(target.as_str());
            }
        }
        let graph = Graph::new(schema, &targets, &patterns);
        // Like Helm, overlook a broken reference in a definition that nothing uses.
        let used: HashSet<_> = graph.pointers().collect();
        let used_sites = sites
            .iter()
            .filter(|site| used.contains(site.holder.as_str()));
        violations.extend(used_sites.filter_map(broken_reference));
        violations.extend(graph.check().err());
        if !violations.is_empty() {
            violations.truncate(MOST);
            return Err(violations);
        }

        let mut copy = schema.clone();
        index.strip_names(&mut copy);
        flatten_references(&mut copy, &sites);
        // Children first, while the pointers to them still hold.
        for pointer in subschemas.iter().rev() {
            translate(&mut copy, pointer);
        }
        let engine = PatternOptions::regex().syntax(PatternSyntax::Engine);
        let validator = jsonschema::options()
            .offline()
            .with_draft(draft)
            .with_pattern_options(engine.size_limit(REGEX_BYTES))
            .should_validate_formats(draft <= Draft::Draft7)
            .with_format("regex", |text: &str| pattern::compile(text).is_ok())
            .build(&copy)
            .map_err(|error| violation::explain([error], &()))?;
        Ok(Self {
            validator,
            nodes: graph.pointers().map(translate_pointer).zip(0..).collect(),
            patterns: patterns
                .into_keys()
                .map(|p| (pattern::translate(&p), p))
                .collect(),
            graph,
        })
    }

    pub(crate) fn is_valid(&self, value: &Value) -> bool {
        self.graph.admit(value).is_ok() && self.validator.is_valid(value)
    }

    /// What is wrong with `value`; empty exactly when it is valid.
    pub(crate) fn violations(&self, value: &Value) -> Vec<Violation> {
        match self.graph.admit(value) {
            Ok(()) => violation::explain(self.validator.iter_errors(value), self),
            Err(too_costly) => vec![too_costly],
        }
    }
}

impl Glossary for Schema {
    fn known_keys(&self, keyword: &str) -> Vec<&str> {
        let (holder, keyword) = keyword.rsplit_once('/').unwrap_or_default();
        let applied = keyword == "unevaluatedProperties";
        let keys = self
            .nodes
            .get(holder)
            .map(|&node| self.graph.declared_keys(node, applied));
        keys.unwrap_or_default()
    }

    fn written_pattern(&self, translated: &str) -> Option<&str> {
        self.patterns.get(translated).map(String::as_str)
    }
}

/// Checks `schema` against its draft, and each part that declares another draft against that.
fn against_meta_schema(schema: &Value, draft: Draft) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut parts = vec![(String::new(), schema.clone(), draft)];
    while let Some((home, mut part, draft)) = parts.pop() {
        walk::for_each_mut(&mut part, &mut |pointer, object| {
            let declared = declared_draft(object.get("$schema"));
            if let Some(other) = declared.filter(|&other| other != draft && !pointer.is_empty()) {
                parts.push((
                    format!("{home}{pointer}"),
                    std::mem::take(object).into(),
                    other,
                ));
            }
        });
        let meta = match draft {
            Draft::Draft4 => jsonschema::draft4::meta::validator(),
            Draft::Draft6 => jsonschema::draft6::meta::validator(),
            Draft::Draft7 => jsonschema::draft7::meta::validator(),
            Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
            _ => jsonschema::draft202012::meta::validator(),
        };
        // Patterns and references have their own checks, which follow Helm more closely.
        let errors = meta.iter_errors(&part);
        let errors = errors.filter(|e| !matches!(e.kind(), ValidationErrorKind::Format { .. }));
        for mut violation in violation::explain(errors, &()) {
            if let Some(help) = draft_help(&part, &violation.pointer) {
                help.clone_into(&mut violation.help);
            }
            violation.pointer.insert_str(0, &home);
            violations.push(violation);
        }
    }
    violations
}

/// The fix for a keyword that is written as another draft would have it.
fn draft_help(schema: &Value, pointer: &str) -> Option<&'static str> {
    Some(
        match (pointer.rsplit('/').next()?, schema.pointer(pointer)?) {
            ("items", Value::Array(_)) => {
                "give `items` one schema, use `prefixItems`, or declare draft 7 in `$schema`"
            }
            ("required", Value::Bool(_)) => {
                "list the key in the `required` of the enclosing object"
            }
            ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => {
                "write the bound itself here"
            }
            ("$id", Value::String(_)) => "remove the `$id`, or declare draft 7 in `$schema`",
            _ => return None,
        },
    )
}

fn compile_patterns(
    schema: &Value,
    subschemas: &[&str],
    violations: &mut Vec<Violation>,
) -> HashMap<String, Regex> {
    let mut compiled = HashMap::new();
    for &pointer in subschemas {
        let Some(subschema) = schema.pointer(pointer) else {
            continue;
        };
        let own = subschema["pattern"]
            .as_str()
            .map(|text| (text, push(pointer, "pattern")));
        let keys = subschema["patternProperties"]
            .as_object()
            .into_iter()
            .flatten();
        let keys =
            keys.map(|(key, _)| (key.as_str(), push(&push(pointer, "patternProperties"), key)));
        for (text, at) in own.into_iter().chain(keys) {
            if compiled.contains_key(text) || violations.len() >= MOST {
                continue;
            }
            match pattern::compile(text) {
                Ok(regex) => _ = compiled.insert(text.to_owned(), regex),
                Err((reason, help)) => {
                    let message =
                        format!("the pattern `{}` is invalid: {reason}", describe::cut(text));
                    violations.push(Violation::other(&at, message, help));
                }
            }
        }
    }
    compiled
}

fn broken_reference(site: &Site) -> Option<Violation> {
    let (problem, help) = match site.target {
        Target::Local(_) => return None,
        Target::Dangling => (
            "points to no schema",
            "correct the reference, or add the definition",
        ),
        Target::Outside => ("leaves the schema", "copy the definition into this schema"),
    };
    let message = format!("the reference `{}` {problem}", site.reference);
    Some(Violation::other(
        &push(&site.holder, site.keyword),
        message,
        help,
    ))
}

/// Dynamic references become static ones, which only differs where one `$id` extends another.
fn flatten_references(schema: &mut Value, sites: &[Site]) {
    for site in sites {
        let Some(holder) = object_at(schema, &site.holder) else {
            continue;
        };
        holder.swap_remove(site.keyword);
        let Target::Local(target) = &site.target else {
            continue;
        };
        let reference = refs::to(&translate_pointer(target));
        if site.keyword == "$ref" {
            holder.insert("$ref".to_owned(), reference);
        } else if let Value::Array(all) = holder.entry("allOf").or_insert(json!([])) {
            all.push(json!({"$ref": reference}));
        }
    }
}

/// Adapts one subschema to the validator.
fn translate(schema: &mut Value, pointer: &str) {
    let Some(object) = object_at(schema, pointer) else {
        return;
    };
    if pointer.is_empty() || declared_draft(object.get("$schema")).is_none() {
        object.swap_remove("$schema");
    }
    // Helm takes these for annotations in every draft.
    for keyword in ["contentEncoding", "contentMediaType"] {
        if object.get(keyword).is_some_and(Value::is_string) {
            object.swap_remove(keyword);
        }
    }
    if let Some(Value::String(text)) = object.get_mut("pattern") {
        *text = pattern::translate(text);
    }
    if let Some(Value::Object(patterns)) = object.get_mut("patternProperties") {
        let written = std::mem::take(patterns).into_iter();
        patterns.extend(written.map(|(key, schema)| (pattern::translate(&key), schema)));
    }
}

/// Where `pointer` leads once the keys of `patternProperties` are translated.
fn translate_pointer(pointer: &str) -> String {
    if !pointer.contains("/patternProperties/") {
        return pointer.to_owned();
    }
    steps(pointer).iter().fold(String::new(), |parent, step| {
        if parent.ends_with("/patternProperties") {
            push(&parent, &pattern::translate(step))
        } else {
            push(&parent, step)
        }
    })
}
