//! Reads `unevaluatedProperties`, whose meaning depends on the other subschemas that apply to the
//! same value.

use std::collections::{HashMap, HashSet};

use charthouse_syntax::document::child_pointer;
use serde_json::Value;

use super::reader::{SchemaReader, keys};
use crate::graph::{Node, OBJECT, Predicate};

/// A subschema that applies to the same value as its parent, provided that all its guards accept
/// that value.
pub(super) struct InPlaceSchema<'a> {
    pub(super) schema: &'a Value,
    guards: Vec<Node>,
}

impl<'a> SchemaReader<'a> {
    /// Returns the subschema at `parent`, followed by every subschema that applies to the same
    /// value.
    pub(super) fn in_place_schemas(&mut self, parent: &str) -> Vec<InPlaceSchema<'a>> {
        let mut found = Vec::new();
        let mut pending = vec![(parent.to_owned(), Vec::new())];
        let mut seen = HashSet::new();
        while let Some((pointer, guards)) = pending.pop() {
            let schema = self.schema_at(&pointer);
            if !schema.is_object()
                || guards.len() > 32
                || !seen.insert((pointer.clone(), guards.clone()))
            {
                continue;
            }
            let mut always = Vec::from_iter(self.targets.get(&pointer).cloned());
            always.extend(self.element_pointers(&child_pointer(&pointer, "allOf")));
            pending.extend(always.into_iter().map(|part| (part, guards.clone())));
            let mut guarded = Vec::new();
            for branch in ["anyOf", "oneOf"]
                .map(|keyword| self.element_pointers(&child_pointer(&pointer, keyword)))
                .concat()
            {
                guarded.push((branch.clone(), self.node_at(branch)));
            }
            if schema.get("if").is_some() {
                let holds = self.node_at(child_pointer(&pointer, "if"));
                let fails = self.graph.add_single(Predicate::Not, vec![holds]);
                let branches = [("if", holds), ("then", holds), ("else", fails)];
                guarded.extend(
                    branches.map(|(keyword, guard)| (child_pointer(&pointer, keyword), guard)),
                );
            }
            for key in keys(schema, "dependentSchemas") {
                guarded.push((
                    child_pointer(&child_pointer(&pointer, "dependentSchemas"), key),
                    self.object_with_key(key),
                ));
            }
            pending.extend(
                (guarded.into_iter()).map(|(part, guard)| (part, [&guards[..], &[guard]].concat())),
            );
            found.push(InPlaceSchema { schema, guards });
        }
        found
    }

    /// Converts `unevaluatedProperties` into atoms. A key that only some branches declare counts as
    /// evaluated if one of those branches accepts the value.
    pub(super) fn read_unevaluated_properties(
        &mut self,
        node: Node,
        parent: &str,
    ) -> Vec<(Predicate, Vec<Node>)> {
        let rest = self.node_at(child_pointer(parent, "unevaluatedProperties"));
        let in_place = self.in_place_schemas(parent);
        let mut guards: HashMap<&String, Vec<Node>> = HashMap::new();
        let mut is_opaque = false;
        for (index, subschema) in in_place.iter().enumerate() {
            let evaluates_all = subschema.schema.get("additionalProperties").is_some()
                || (index > 0 && subschema.schema.get("unevaluatedProperties").is_some());
            if evaluates_all && subschema.guards.is_empty() {
                return Vec::new();
            }
            is_opaque |= !subschema.guards.is_empty()
                && (evaluates_all || subschema.schema.get("patternProperties").is_some());
        }
        if is_opaque {
            return vec![(Predicate::Opaque(OBJECT), vec![rest, node])];
        }
        let (unconditional, conditional): (Vec<_>, Vec<_>) = in_place
            .iter()
            .partition(|subschema| subschema.guards.is_empty());
        for subschema in &conditional {
            let guard = self.all_of(subschema.guards.clone());
            keys(subschema.schema, "properties")
                .for_each(|key| guards.entry(key).or_default().push(guard));
        }
        let schemas = |list: &[&InPlaceSchema<'a>]| {
            list.iter()
                .map(|subschema| subschema.schema)
                .collect::<Vec<_>>()
        };
        let not_always_declared = self.undeclared_keys(&schemas(&unconditional));
        let never_declared = self.undeclared_keys(&schemas(&[unconditional, conditional].concat()));
        let mut atoms = vec![(Predicate::Keys, vec![never_declared, rest])];
        let mut guards: Vec<_> = guards.into_iter().collect();
        guards.sort();
        for (key, mut alternatives) in guards {
            if self.graph.selects(not_always_declared, key) {
                alternatives.push(
                    self.graph
                        .add_single(Predicate::Property(key.clone()), vec![rest]),
                );
                atoms.push((Predicate::AnyOf, alternatives));
            }
        }
        atoms
    }
}
