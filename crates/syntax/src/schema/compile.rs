//! Checks a schema and compiles it.
//!
//! The validator receives a copy in which every reference is a pointer from the root and every
//! pattern is translated. It therefore follows exactly the graph whose cost was checked.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
    thread,
};

use charthouse_core::limits::{REGEX_BYTES, STACK_BYTES};
use jsonschema::{
    PatternCache, PatternOptions, PatternSyntax, Registry, ValidationError, Validator,
};
use serde_json::{Value, json};

use super::{
    Draft, Violation, declared_draft,
    graph::Graph,
    meta, pattern,
    pattern_set::{self, PatternSet},
    refs::{self, RefIndex, RefSite, RefTarget, object_at},
    violation::{self, MAX_VIOLATIONS, SchemaInfo},
};
use crate::document::{child_pointer, pointer_segments};

/// The deepest nesting of subschemas that is validated on the caller's own stack.
const MAX_INLINE_DEPTH: usize = 48;

static DURATION: LazyLock<Validator> = LazyLock::new(|| format_check("duration"));
static UUID: LazyLock<Validator> = LazyLock::new(|| format_check("uuid"));

/// A compiled schema that can validate values.
#[derive(Debug)]
pub struct Schema {
    /// This is an error if the limit on patterns prevented the validator from being built.
    validator: Result<Validator, Violation>,
    graph: Graph,
    /// The indices of the graph's nodes, by their pointer in the validator's copy.
    nodes: HashMap<String, usize>,
    /// The original text of each pattern, by its translation.
    patterns: HashMap<String, String>,
}

impl Schema {
    /// Compiles a self-contained schema. The returned violations point into `schema`.
    pub fn compile(schema: &Value, draft: Draft) -> Result<Self, Vec<Violation>> {
        Self::compile_with(schema, draft, &mut PatternSet::default())
    }

    /// Works like [`Self::compile`], for one of several schemas of a version that share `patterns`.
    pub fn compile_with(
        schema: &Value,
        draft: Draft,
        patterns: &mut PatternSet,
    ) -> Result<Self, Vec<Violation>> {
        let compile =
            || Self::compile_on_current_thread(schema, draft, patterns, meta::check(schema, draft));
        on_large_stack(compile).map_err(|failure| vec![failure])?
    }

    /// Compiles a small schema that is known to be valid. This skips loading the meta-schema, which
    /// takes longer than rendering a chart.
    pub fn compile_trusted(schema: &Value, draft: Draft) -> Result<Self, Vec<Violation>> {
        Self::compile_on_current_thread(schema, draft, &mut PatternSet::default(), Vec::new())
    }

    fn compile_on_current_thread(
        schema: &Value,
        draft: Draft,
        patterns: &mut PatternSet,
        mut violations: Vec<Violation>,
    ) -> Result<Self, Vec<Violation>> {
        let mut index = RefIndex::new(draft);
        let sites = index.scan(schema, "");
        let mut subschemas: Vec<_> = index.schemas().collect();
        subschemas.sort_unstable();

        let originals = pattern_set::occurrences(schema, &subschemas);
        let within_limit = patterns.add(&originals, &mut violations);
        let mut targets: HashMap<_, Vec<_>> = HashMap::new();
        for site in &sites {
            if let RefTarget::Local(target) = &site.target {
                targets
                    .entry(site.holder.as_str())
                    .or_default()
                    .push(target.as_str());
            }
        }
        let graph = Graph::new(schema, &targets, &patterns.compiled);
        // Like Helm, ignore a broken reference in an unused definition.
        let used: HashSet<_> = graph.pointers().collect();
        let used_sites = sites
            .iter()
            .filter(|site| used.contains(site.holder.as_str()));
        violations.extend(used_sites.filter_map(broken_reference));
        violations.extend(graph.check_schema().err());
        if !violations.is_empty() {
            violations.truncate(MAX_VIOLATIONS);
            return Err(violations);
        }

        let mut copy = schema.clone();
        index.strip_identifiers(&mut copy);
        flatten_references(&mut copy, &sites);
        // Translate children first, while the pointers to them are still valid.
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
            patterns: (originals.into_iter())
                .map(|(text, _)| (pattern::translate(text), text.to_owned()))
                .collect(),
            graph,
        })
    }

    /// Returns the exceeded limit that prevents this schema from validating any value. The
    /// violation points into the schema.
    pub fn exceeded_limit(&self) -> Option<&Violation> {
        self.validator.as_ref().err()
    }

    pub fn is_valid(&self, value: &Value) -> bool {
        self.within_limits(value, |validator| validator.is_valid(value))
            .unwrap_or(false)
    }

    /// Validates `value`. The result is empty if and only if it is valid.
    pub fn violations(&self, value: &Value) -> Vec<Violation> {
        self.violations_at(value, "")
    }

    /// Validates the part of `root` at `pointer`. Paths in the result are relative to `root`.
    pub fn violations_at(&self, root: &Value, pointer: &str) -> Vec<Violation> {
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
        let validator = self
            .validator
            .as_ref()
            .map_err(Violation::to_unusable_schema_error)?;
        if self.graph.check_value(value)? <= MAX_INLINE_DEPTH {
            Ok(validate(validator))
        } else {
            on_large_stack(|| validate(validator))
        }
    }
}

/// Runs `work` on a thread with a large stack. The validator recurses with large frames, and would
/// overflow a normal stack on input that the limits allow.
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
            "try again, and simplify the schema if this happens again",
        )
    })
}

impl SchemaInfo for Schema {
    fn known_keys(&self, keyword: &str) -> Vec<&str> {
        let (holder, keyword) = keyword.rsplit_once('/').unwrap_or_default();
        let applied = keyword == "unevaluatedProperties";
        let keys = self
            .nodes
            .get(holder)
            .map(|&node| self.graph.declared_keys(node, applied));
        keys.unwrap_or_default()
    }

    fn original_pattern(&self, translated: &str) -> Option<&str> {
        self.patterns.get(translated).map(String::as_str)
    }
}

/// Builds a validator that reaches `copy` through a reference. If it were passed directly, the
/// validator would check it again, and would validate the translated patterns as ECMAScript.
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
        .with_format("regex", |text: &str| pattern::count_ranges(text).is_ok())
        // Helm supports these two formats even in drafts that predate them.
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

fn broken_reference(site: &RefSite) -> Option<Violation> {
    let (problem, help) = match site.target {
        RefTarget::Local(_) => return None,
        RefTarget::Dangling => (
            "does not point to a schema",
            "correct the reference, or add the definition",
        ),
        RefTarget::Outside => (
            "points outside the schema",
            "copy the definition into this schema",
        ),
    };
    let message = format!("the reference `{}` {problem}", site.reference);
    Some(Violation::other(
        &child_pointer(&site.holder, site.keyword),
        message,
        help,
    ))
}

/// Rewrites every reference as a static pointer from the root. This changes the meaning of a
/// dynamic reference only where one `$id` extends another.
fn flatten_references(schema: &mut Value, sites: &[RefSite]) {
    for site in sites {
        let Some(holder) = object_at(schema, &site.holder) else {
            continue;
        };
        holder.swap_remove(site.keyword);
        let RefTarget::Local(target) = &site.target else {
            continue;
        };
        let reference = refs::local_reference(&translate_pointer(target));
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
    // Helm treats these keywords as annotations in every draft.
    for keyword in ["contentEncoding", "contentMediaType"] {
        if object.get(keyword).is_some_and(Value::is_string) {
            object.swap_remove(keyword);
        }
    }
    if let Some(Value::String(text)) = object.get_mut("pattern") {
        *text = pattern::translate(text);
    }
    if let Some(Value::Object(patterns)) = object.get_mut("patternProperties") {
        let originals = std::mem::take(patterns).into_iter();
        patterns.extend(originals.map(|(key, schema)| (pattern::translate(&key), schema)));
    }
}

/// Returns the equivalent of `pointer` after the keys of `patternProperties` are translated.
fn translate_pointer(pointer: &str) -> String {
    if !pointer.contains("/patternProperties/") {
        return pointer.to_owned();
    }
    pointer_segments(pointer)
        .iter()
        .fold(String::new(), |parent, step| {
            if parent.ends_with("/patternProperties") {
                child_pointer(&parent, &pattern::translate(step))
            } else {
                child_pointer(&parent, step)
            }
        })
}
