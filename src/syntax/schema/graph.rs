//! Which subschema applies which, to bound the work of validating before it starts.

use std::collections::{HashMap, HashSet};

use regex::Regex;
use serde_json::Value;

use super::Violation;
use super::walk::{self, Place};
use crate::domain::limits::{NESTING, SCHEMA_STEPS};

/// How many subschemas may be open at once: a few for each level of the deepest value.
const OPEN_SUBSCHEMAS: usize = 4 * NESTING;

/// The subschemas that can be reached from the root, which comes first.
#[derive(Debug)]
pub(super) struct Graph {
    nodes: Vec<Node>,
}

/// One subschema, and by index those that it applies to the same value or to its parts.
#[derive(Debug, Default)]
struct Node {
    pointer: String,
    same: Vec<usize>,
    properties: HashMap<String, usize>,
    patterns: Vec<(Regex, usize)>,
    other_properties: Vec<usize>,
    names: Option<usize>,
    prefix: Vec<usize>,
    items: Vec<usize>,
    /// An `unevaluated...` keyword runs the subschemas beside it a second time.
    repeats: bool,
}

impl Graph {
    /// `refs` holds the targets of each subschema's references, all by pointer.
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
                node.same.extend(
                    root.pointer(target)
                        .map(|schema| link(target.to_owned(), schema)),
                );
            }
            for child in schema.as_object().map(walk::children).unwrap_or_default() {
                if matches!(child.keyword, "definitions" | "$defs" | "contentSchema") {
                    continue;
                }
                let index = link(child.pointer(&pointer), child.schema);
                node.repeats |= child.keyword.starts_with("unevaluated");
                match (child.keyword, child.place) {
                    ("properties", Place::Name(name)) => {
                        node.properties.insert(name.to_owned(), index);
                    }
                    ("patternProperties", Place::Name(pattern)) => {
                        node.patterns
                            .extend(patterns.get(pattern).map(|r| (r.clone(), index)));
                    }
                    ("additionalProperties" | "unevaluatedProperties", _) => {
                        node.other_properties.push(index);
                    }
                    ("propertyNames", _) => node.names = Some(index),
                    ("items" | "prefixItems", Place::Index(at)) if at == node.prefix.len() => {
                        node.prefix.push(index);
                    }
                    (
                        "items" | "prefixItems" | "additionalItems" | "unevaluatedItems"
                        | "contains",
                        _,
                    ) => node.items.push(index),
                    _ => node.same.push(index),
                }
            }
            nodes.push(Node { pointer, ..node });
        }
        Self { nodes }
    }

    pub(super) fn pointers(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|node| node.pointer.as_str())
    }

    /// The keys that the subschema at `index` declares, itself or through those it applies.
    pub(super) fn declared_keys(&self, index: usize, applied: bool) -> Vec<&str> {
        let mut seen = HashSet::new();
        let mut pending = vec![index];
        let mut keys = Vec::new();
        while let Some(index) = pending.pop() {
            if seen.insert(index) {
                let node = &self.nodes[index];
                keys.extend(node.properties.keys().map(String::as_str));
                pending.extend(node.same.iter().filter(|_| applied));
            }
        }
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Refuses a schema that is too costly even for a value without parts.
    pub(super) fn check(&self) -> Result<(), Violation> {
        let mut costs = vec![Cost::Unknown; self.nodes.len()];
        (0..self.nodes.len()).try_for_each(|index| self.cost(index, 0, &mut costs).map(drop))
    }

    /// The steps that a subschema takes on one value, and its longest chain of subschemas.
    fn cost(
        &self,
        index: usize,
        depth: usize,
        costs: &mut [Cost],
    ) -> Result<(usize, usize), Violation> {
        let node = &self.nodes[index];
        let refuse = |message: String, help| Violation::other(&node.pointer, message, help);
        let too_long = || {
            refuse(
                format!(
                    "references lead through more than the limit of {NESTING} subschemas in a row"
                ),
                "refer to the final schema directly",
            )
        };
        match costs[index] {
            Cost::Known(steps, chain) => return Ok((steps, chain)),
            Cost::Open => {
                return Err(refuse(
                    format!(
                        "the schema refers back to itself for the same value, so it would pass the limit of {SCHEMA_STEPS} steps"
                    ),
                    "remove the loop, or move the `$ref` under `properties` or `items`",
                ));
            }
            Cost::Unknown if depth > NESTING => return Err(too_long()),
            Cost::Unknown => costs[index] = Cost::Open,
        }
        let (mut steps, mut chain) = (1, 0);
        for &next in &node.same {
            let (next_steps, next_chain) = self.cost(next, depth + 1, costs)?;
            steps += next_steps * node.runs();
            chain = chain.max(next_chain + 1);
            if steps > SCHEMA_STEPS {
                return Err(refuse(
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

    /// Refuses a value on which the schema is too costly. A recursive schema can double its work
    /// at each level of the value, which no check of the schema alone could bound.
    /// Otherwise tells how many subschemas will be open at once.
    pub(super) fn admit(&self, value: &Value) -> Result<usize, Violation> {
        let mut work = Work::default();
        self.rehearse(0, value, 0, &mut work).map_err(|limit| {
            let message = format!("checking the values takes more than the limit of {limit}");
            let help = "nest the values less deeply, or simplify the schema's references";
            Violation::other("", message, help)
        })?;
        Ok(work.depth)
    }

    /// Takes every branch that validation could take.
    fn rehearse(
        &self,
        index: usize,
        value: &Value,
        depth: usize,
        work: &mut Work,
    ) -> Result<(), String> {
        work.steps += 1;
        work.depth = work.depth.max(depth);
        if work.steps > SCHEMA_STEPS {
            return Err(format!("{SCHEMA_STEPS} steps"));
        }
        if depth > OPEN_SUBSCHEMAS {
            return Err(format!("{OPEN_SUBSCHEMAS} nested subschemas"));
        }
        let node = &self.nodes[index];
        let mut apply = |&next: &usize, value: &Value| self.rehearse(next, value, depth + 1, work);
        for _ in 0..node.runs() {
            node.same.iter().try_for_each(|next| apply(next, value))?;
        }
        for (key, part) in value.as_object().into_iter().flatten() {
            let matching = node
                .patterns
                .iter()
                .filter(|(regex, _)| regex.is_match(key));
            let named = node.properties.get(key).into_iter();
            let mut declared = named.chain(matching.map(|(_, next)| next)).peekable();
            if declared.peek().is_none() {
                node.other_properties
                    .iter()
                    .try_for_each(|next| apply(next, part))?;
            }
            declared.try_for_each(|next| apply(next, part))?;
            node.names
                .iter()
                .try_for_each(|next| apply(next, &Value::Null))?;
        }
        for (at, part) in value.as_array().into_iter().flatten().enumerate() {
            let mut applied = node.prefix.get(at).into_iter().chain(&node.items);
            applied.try_for_each(|next| apply(next, part))?;
        }
        Ok(())
    }
}

impl Node {
    fn runs(&self) -> usize {
        1 + usize::from(self.repeats)
    }
}

#[derive(Default)]
struct Work {
    steps: usize,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Cost {
    Unknown,
    Open,
    Known(usize, usize),
}
