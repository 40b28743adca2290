//! The state of reading one schema document, and the helpers that add nodes to the graph.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use charthouse_syntax::schema::{Draft, regex};
use serde_json::Value;

use crate::graph::{ANYTHING, Atom, AtomId, NOTHING, Node, Predicate, SchemaGraph};

impl SchemaGraph {
    /// Creates a graph that holds only the nodes `ANYTHING` and `NOTHING`.
    pub(crate) fn new() -> Self {
        let mut graph = Self::default();
        graph.nodes.push(Vec::new());
        graph.add_single(Predicate::Type(0), Vec::new());
        graph
    }

    pub(super) fn add_atom(
        &mut self,
        predicate: Predicate,
        children: Vec<Node>,
        keyword_text: String,
    ) -> AtomId {
        self.atoms.push(Atom {
            predicate,
            children,
            keyword_text,
        });
        self.atoms.len() - 1
    }

    pub(super) fn add_node(&mut self, atoms: Vec<AtomId>) -> Node {
        self.nodes.push(atoms);
        self.nodes.len() - 1
    }

    pub(super) fn add_single(&mut self, predicate: Predicate, children: Vec<Node>) -> Node {
        let atom = self.add_atom(predicate, children, String::new());
        self.add_node(vec![atom])
    }

    pub(super) fn pattern(&mut self, text: &str) -> Option<Predicate> {
        let known = self.patterns.entry(text.to_owned());
        let compiled = known.or_insert_with(|| regex(text).map(Rc::new));
        compiled.clone().map(Predicate::Pattern)
    }
}

pub(super) struct SchemaReader<'a> {
    pub(super) graph: &'a mut SchemaGraph,
    pub(super) schema: &'a Value,
    pub(super) draft: Draft,
    /// The pointer that each `$ref` resolves to, by the pointer of the subschema that has it.
    pub(super) targets: HashMap<String, String>,
    /// The node of each subschema that has been reached, by its pointer.
    pub(super) known: HashMap<String, Node>,
    /// The nodes whose keywords have not been read yet.
    pub(super) pending: Vec<(Node, String)>,
    /// The nodes that each node includes through `$ref` and `allOf`.
    pub(super) parts: HashMap<Node, Vec<Node>>,
}

pub(super) fn keys<'a>(
    schema: &'a Value,
    keyword: &str,
) -> impl Iterator<Item = &'a String> + use<'a> {
    schema[keyword]
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys())
}

pub(super) fn enum_of(values: impl Iterator<Item = Value>) -> Predicate {
    let mut values: Vec<_> = values.collect();
    values.sort_by_cached_key(Value::to_string);
    values.dedup();
    Predicate::Enum(values)
}

impl<'a> SchemaReader<'a> {
    pub(super) fn schema_at(&self, pointer: &str) -> &'a Value {
        self.schema.pointer(pointer).unwrap_or(&Value::Null)
    }

    /// Returns the node of the subschema at `pointer`, and queues it for reading if it is new.
    pub(super) fn node_at(&mut self, pointer: String) -> Node {
        match self.schema_at(&pointer) {
            Value::Bool(false) => NOTHING,
            Value::Object(_) => *self.known.entry(pointer).or_insert_with_key(|pointer| {
                let node = self.graph.add_node(Vec::new());
                self.pending.push((node, pointer.clone()));
                node
            }),
            _ => ANYTHING,
        }
    }

    pub(super) fn element_pointers(&self, pointer: &str) -> Vec<String> {
        let length = self.schema_at(pointer).as_array().map_or(0, Vec::len);
        (0..length)
            .map(|index| format!("{pointer}/{index}"))
            .collect()
    }

    pub(super) fn all_of(&mut self, parts: Vec<Node>) -> Node {
        let node = self.graph.add_node(Vec::new());
        self.parts.insert(node, parts);
        node
    }

    /// Copies the atoms of each node's `$ref` and `allOf` parts into the node itself.
    pub(super) fn flatten(&mut self) {
        let all_atoms = |node: Node| {
            let (mut atoms, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![node]);
            while let Some(node) = pending.pop() {
                if seen.insert(node) {
                    atoms.extend(&self.graph.nodes[node]);
                    pending.extend(self.parts.get(&node).into_iter().flatten());
                }
            }
            atoms
        };
        let flat: Vec<_> = self
            .parts
            .keys()
            .map(|&node| (node, all_atoms(node)))
            .collect();
        for (node, atoms) in flat {
            self.graph.nodes[node] = atoms;
        }
    }

    pub(super) fn pattern(&mut self, pattern: &str) -> Node {
        let predicate = self.graph.pattern(pattern);
        predicate.map_or(NOTHING, |predicate| {
            self.graph.add_single(predicate, Vec::new())
        })
    }

    /// Returns a node that accepts the keys that none of `schemas` declares.
    pub(super) fn undeclared_keys(&mut self, schemas: &[&Value]) -> Node {
        let names = schemas.iter().flat_map(|schema| keys(schema, "properties"));
        let names = enum_of(names.map(|name| name.as_str().into()));
        let mut declared = vec![self.graph.add_single(names, Vec::new())];
        let patterns = schemas
            .iter()
            .flat_map(|schema| keys(schema, "patternProperties"));
        declared.extend(patterns.map(|pattern| self.pattern(pattern)));
        let declared = self.graph.add_single(Predicate::AnyOf, declared);
        self.graph.add_single(Predicate::Not, vec![declared])
    }
}
