//! Checks a schema and compiles it.
//!
//! The validator is given a copy in which every reference is a pointer from the root and every
//! pattern is translated, so it follows exactly the graph whose cost was checked.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;
use std::thread;

use jsonschema::{
    PatternCache, PatternOptions, PatternSyntax, Registry, ValidationError, Validator,
};
use serde_json::{Value, json};

use super::graph::Graph;
use super::patterns::{self, Patterns};
use super::refs::{self, Index, Site, Target, object_at};
use super::violation::{self, Glossary, MOST};
use super::{Draft, Violation, declared_draft, meta, pattern};
use crate::domain::limits::{REGEX_BYTES, STACK_BYTES};
use crate::syntax::document::{push, steps};

/// How many subschemas may be open at once on the caller's own stack.
const SHALLOW: usize = 48;

static DURATION: LazyLock<Validator> = LazyLock::new(|| format_check("duration"));
static UUID: LazyLock<Validator> = LazyLock::new(|| format_check("uuid"));

/// A schema that is ready to check values.
#[derive(Debug)]
pub(crate) struct Schema {
    /// Or else the limit on patterns that kept it from being built.
    validator: Result<Validator, Violation>,
    graph: Graph,
    /// The graph's nodes, by their pointer in the validator's copy.
    nodes: HashMap<String, usize>,
    /// The patterns as written, by their translation.
    patterns: HashMap<String, String>,
}

impl Schema {
    /// Compiles a self-contained schema. Violations point into `schema`.
    pub(crate) fn compile(schema: &Value, draft: Draft) -> Result<Self, Vec<Violation>> {
        Self::compile_with(schema, draft, &mut Patterns::default())
    }

    /// As [`Self::compile`], for one of several schemas of a version, which share `patterns`.
    pub(crate) fn compile_with(
        schema: &Value,
        draft: Draft,
        patterns: &mut Patterns,
    ) -> Result<Self, Vec<Violation>> {
        on_large_stack(|| Self::compile_here(schema, draft, patterns))
            .map_err(|failure| vec![failure])?
    }

    fn compile_here(
        schema: &Value,
        draft: Draft,
        patterns: &mut Patterns,
    ) -> Result<Self, Vec<Violation>> {
        let mut index = Index::new(draft);
        let sites = index.scan(schema, "");
        let mut subschemas: Vec<_> = index.schemas().collect();
        subschemas.sort_unstable();

        let mut violations = meta::check(schema, draft);
        let written = patterns::written(schema, &subschemas);
        let within_limit = patterns.add(&written, &mut violations);
        let mut targets: HashMap<_, Vec<_>> = HashMap::new();
        for site in &sites {
            if let Target::Local(target) = &site.target {
                targets
                    .entry(site.holder.as_str())
                    .or_default()
                    .push(target.as_str());
            }
        }
        let graph = Graph::new(schema, &targets, &patterns.compiled);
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
        let validator = match within_limit {
            Ok(()) => Ok(build(&copy, draft, &patterns.cache)
                .map_err(|error| violation::explain(&copy, "", [error], &()))?),
            Err(excess) => Err(excess),
        };
        Ok(Self {
            validator,
            nodes: graph.pointers().map(translate_pointer).zip(0..).collect(),
            patterns: (written.into_iter())
                .map(|(text, _)| (pattern::translate(text), text.to_owned()))
                .collect(),
            graph,
        })
    }

    /// The limit that keeps it from checking any value. The violation points into the schema.
    pub(crate) fn excess(&self) -> Option<&Violation> {
        self.validator.as_ref().err()
    }

    pub(crate) fn is_valid(&self, value: &Value) -> bool {
        self.within_limits(value, |validator| validator.is_valid(value))
            .unwrap_or(false)
    }

    /// What is wrong with `value`; empty exactly when it is valid.
    pub(crate) fn violations(&self, value: &Value) -> Vec<Violation> {
        self.violations_at(value, "")
    }

    /// What is wrong with the part of `root` at `pointer`. Places are named from the top of `root`.
    pub(crate) fn violations_at(&self, root: &Value, pointer: &str) -> Vec<Violation> {
        let value = root.pointer(pointer).unwrap_or(&Value::Null);
        let explain = |validator: &Validator| {
            violation::explain(root, pointer, validator.iter_errors(value), self)
        };
        self.within_limits(value, explain)
            .unwrap_or_else(|failure| {
                let pointer = pointer.to_owned();
                vec![Violation { pointer, ..failure }]
            })
    }

    fn within_limits<T: Send>(
        &self,
        value: &Value,
        validate: impl FnOnce(&Validator) -> T + Send,
    ) -> Result<T, Violation> {
        let validator = self.validator.as_ref().map_err(Violation::unusable)?;
        if self.graph.admit(value)? <= SHALLOW {
            Ok(validate(validator))
        } else {
            on_large_stack(|| validate(validator))
        }
    }
}

/// The validator recurses with large frames: what the limits allow would overflow a usual stack.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Violation> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn_scoped(scope, work).ok()?.join().ok()
    })
    .ok_or_else(|| {
        let message = "the schema validator could not run".to_owned();
        Violation::other(
            "",
            message,
            "try again, and simplify the schema if it recurs",
        )
    })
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

/// The copy is reached through a reference, because the validator would check a schema given to
/// it directly once more, and hold the translated patterns to ECMAScript's syntax.
fn build(
    copy: &Value,
    draft: Draft,
    patterns: &PatternCache,
) -> Result<Validator, ValidationError<'static>> {
    const ADDRESS: &str = "json-schema:///copy";
    let registry = Registry::new()
        .draft(draft)
        .add(ADDRESS, draft.create_resource_ref(copy))?
        .prepare()?;
    let engine = PatternOptions::regex().syntax(PatternSyntax::Engine);
    jsonschema::options()
        .offline()
        .with_registry(&registry)
        .with_draft(draft)
        .with_pattern_options(engine.size_limit(REGEX_BYTES))
        .with_pattern_cache(patterns.clone())
        .should_validate_formats(draft <= Draft::Draft7)
        .with_format("regex", |text: &str| pattern::ranges(text).is_ok())
        // Helm knows these two in drafts that predate them.
        .with_format("duration", |text: &str| DURATION.is_valid(&text.into()))
        .with_format("uuid", |text: &str| UUID.is_valid(&text.into()))
        .build(&json!({"$ref": ADDRESS}))
}

fn format_check(name: &str) -> Validator {
    let options = jsonschema::options().should_validate_formats(true);
    options
        .build(&json!({"format": name}))
        .expect("a valid schema")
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
