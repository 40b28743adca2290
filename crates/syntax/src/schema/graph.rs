//! The graph of which subschemas apply which others. It limits the cost of validation in advance.

use std::collections::{HashMap, HashSet};

use charthouse_core::limits::{NESTING, SCHEMA_STEPS};
use regex::Regex;
use serde_json::Value;

use super::{
    Violation,
    walk::{self, ChildKey},
};

/// The deepest nesting of subschemas during validation. It allows a few for each level of a value.
const MAX_VALIDATION_DEPTH: usize = 4 * NESTING;

/// The subschemas that are reachable from the root, which is the first node.
#[derive(Debug)]
pub(super) struct Graph {
    nodes: Vec<Node>,
}

/// One subschema, with the indices of the subschemas that it applies to the same value or to the
/// value's children.
#[derive(Debug, Default)]
struct Node {
    pointer: String,
    in_place: Vec<usize>,
    properties: HashMap<String, usize>,
    patterns: Vec<(Regex, usize)>,
    additional_properties: Vec<usize>,
    property_names: Option<usize>,
    prefix: Vec<usize>,
    items: Vec<usize>,
    /// An `unevaluated...` keyword evaluates its sibling subschemas a second time.
    evaluates_twice: bool,
}

impl Graph {
    /// Builds the graph. `refs` maps each subschema's pointer to the pointers of its references'
    /// targets.
    pub(super) fn new(
        root: &Value,
        refs: &HashMap<&str, Vec<&str>>,
        patterns: &HashMap<String, Regex>,
    ) -> Self {
        let mut found = vec![(String::new(), root)];
        let mut indices = HashMap::from([(String::new(), 0)]);
        let mut nodes = Vec::new();
        while let Some((pointer, schema)) = found.get(nodes.len()).cloned() {
            let mut link = |pointer: String, schema| {
                *indices.entry(pointer).or_insert_with_key(|pointer| {
                    found.push((pointer.clone(), schema));
                    found.len() - 1
                })
            };
            let mut node = Node::default();
            for &target in refs.get(pointer.as_str()).into_iter().flatten() {
                node.in_place.extend(
                    root.pointer(target)
                        .map(|schema| link(target.to_owned(), schema)),
                );
            }
            for child in schema.as_object().map(walk::children).unwrap_or_default() {
                if matches!(child.keyword, "definitions" | "$defs" | "contentSchema") {
                    continue;
                }
                let index = link(child.pointer(&pointer), child.schema);
                node.evaluates_twice |= child.keyword.starts_with("unevaluated");
                match (child.keyword, child.key) {
                    ("properties", ChildKey::Name(name)) => {
                        node.properties.insert(name.to_owned(), index);
                    }
                    ("patternProperties", ChildKey::Name(pattern)) => {
                        node.patterns
                            .extend(patterns.get(pattern).map(|regex| (regex.clone(), index)));
                    }
                    ("additionalProperties" | "unevaluatedProperties", _) => {
                        node.additional_properties.push(index);
                    }
                    ("propertyNames", _) => node.property_names = Some(index),
                    ("items" | "prefixItems", ChildKey::Index(at)) if at == node.prefix.len() => {
                        node.prefix.push(index);
                    }
                    (
                        "items" | "prefixItems" | "additionalItems" | "unevaluatedItems"
                        | "contains",
                        _,
                    ) => node.items.push(index),
                    _ => node.in_place.push(index),
                }
            }
            nodes.push(Node { pointer, ..node });
        }
        Self { nodes }
    }

    pub(super) fn pointers(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|node| node.pointer.as_str())
    }

    /// Returns the keys that the subschema at `index` declares. With `include_applied`, it includes
    /// the keys of the subschemas that apply to the same value.
    pub(super) fn declared_keys(&self, index: usize, include_applied: bool) -> Vec<&str> {
        let mut seen = HashSet::new();
        let mut pending = vec![index];
        let mut keys = Vec::new();
        while let Some(index) = pending.pop() {
            if seen.insert(index) {
                let node = &self.nodes[index];
                keys.extend(node.properties.keys().map(String::as_str));
                pending.extend(node.in_place.iter().filter(|_| include_applied));
            }
        }
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Rejects a schema that is too expensive even for a scalar value.
    pub(super) fn check_schema(&self) -> Result<(), Violation> {
        let mut costs = vec![Cost::Unknown; self.nodes.len()];
        (0..self.nodes.len()).try_for_each(|index| self.cost(index, 0, &mut costs).map(drop))
    }

    /// Returns the number of steps that a subschema takes on one value, and the length of its
    /// longest chain of subschemas.
    fn cost(
        &self,
        index: usize,
        depth: usize,
        costs: &mut [Cost],
    ) -> Result<(usize, usize), Violation> {
        let node = &self.nodes[index];
        let error = |message: String, help| Violation::other(&node.pointer, message, help);
        let too_long = || {
            error(
                format!(
                    "references lead through more than the limit of {NESTING} subschemas in a row"
                ),
                "refer to the final schema directly",
            )
        };
        match costs[index] {
            Cost::Known(steps, chain) => return Ok((steps, chain)),
            Cost::InProgress => {
                return Err(error(
                    format!(
                        "the schema refers back to itself for the same value, so it would exceed the limit of {SCHEMA_STEPS} steps"
                    ),
                    "remove the loop, or move the `$ref` under `properties` or `items`",
                ));
            }
            Cost::Unknown if depth > NESTING => return Err(too_long()),
            Cost::Unknown => costs[index] = Cost::InProgress,
        }
        let (mut steps, mut chain) = (1, 0);
        for &next in &node.in_place {
            let (next_steps, next_chain) = self.cost(next, depth + 1, costs)?;
            steps += next_steps * node.evaluations();
            chain = chain.max(next_chain + 1);
            if steps > SCHEMA_STEPS {
                return Err(error(
                    format!(
                        "references multiply to more than the limit of {SCHEMA_STEPS} steps for one value"
                    ),
                    "refer to each definition only once per value",
                ));
            }
        }
        if chain > NESTING {
            return Err(too_long());
        }
        costs[index] = Cost::Known(steps, chain);
        Ok((steps, chain))
    }

    /// Returns how deeply subschemas will nest while `value` is validated, or an error if
    /// validation would be too expensive. A recursive schema can double its work at each level of
    /// the value, so checking the schema alone is not enough.
    pub(super) fn check_value(&self, value: &Value) -> Result<usize, Violation> {
        let mut work = Work::default();
        self.simulate(0, value, 0, &mut work).map_err(|limit| {
            let message = format!("checking the values takes more than the limit of {limit}");
            let help = "nest the values less deeply, or simplify the schema's references";
            Violation::other("", message, help)
        })?;
        Ok(work.depth)
    }

    /// Follows every branch that validation could take, and counts the work.
    fn simulate(
        &self,
        index: usize,
        value: &Value,
        depth: usize,
        work: &mut Work,
    ) -> Result<(), WorkLimitError> {
        work.steps += 1;
        work.depth = work.depth.max(depth);
        if work.steps > SCHEMA_STEPS {
            return Err(WorkLimitError::Steps);
        }
        if depth > MAX_VALIDATION_DEPTH {
            return Err(WorkLimitError::Depth);
        }
        let node = &self.nodes[index];
        let mut apply = |&next: &usize, value: &Value| self.simulate(next, value, depth + 1, work);
        for _ in 0..node.evaluations() {
            node.in_place
                .iter()
                .try_for_each(|next| apply(next, value))?;
        }
        for (key, child) in value.as_object().into_iter().flatten() {
            let matching = node
                .patterns
                .iter()
                .filter(|(regex, _)| regex.is_match(key));
            let named = node.properties.get(key).into_iter();
            let mut declared = named.chain(matching.map(|(_, next)| next)).peekable();
            if declared.peek().is_none() {
                node.additional_properties
                    .iter()
                    .try_for_each(|next| apply(next, child))?;
            }
            declared.try_for_each(|next| apply(next, child))?;
            node.property_names
                .iter()
                .try_for_each(|next| apply(next, &Value::Null))?;
        }
        for (at, child) in value.as_array().into_iter().flatten().enumerate() {
            let mut applied = node.prefix.get(at).into_iter().chain(&node.items);
            applied.try_for_each(|next| apply(next, child))?;
        }
        Ok(())
    }
}

impl Node {
    fn evaluations(&self) -> usize {
        1 + usize::from(self.evaluates_twice)
    }
}

/// The limit that validating a value would exceed.
#[derive(Debug, thiserror::Error)]
enum WorkLimitError {
    #[error("{SCHEMA_STEPS} steps")]
    Steps,
    #[error("{MAX_VALIDATION_DEPTH} nested subschemas")]
    Depth,
}

#[derive(Default)]
struct Work {
    steps: usize,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Cost {
    Unknown,
    InProgress,
    Known(usize, usize),
}
