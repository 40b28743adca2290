//! `unevaluatedProperties` depends on the subschemas that apply beside it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Reader, keys};
use crate::{
    diff::schema::logic::{Node, OBJECT, Test},
    syntax::document::push,
};

/// A subschema that applies to the same value as its parent, if the guards accept that value.
pub(super) struct Applied<'a> {
    pub(super) schema: &'a Value,
    guards: Vec<Node>,
}

impl<'a> Reader<'a> {
    /// The subschema at `holder`, then all that apply in its place.
    pub(super) fn applied(&mut self, holder: &str) -> Vec<Applied<'a>> {
        let mut found = Vec::new();
        let mut pending = vec![(holder.to_owned(), Vec::new())];
        let mut seen = HashSet::new();
        while let Some((pointer, guards)) = pending.pop() {
            let schema = self.get(&pointer);
            if !schema.is_object()
                || guards.len() > 32
                || !seen.insert((pointer.clone(), guards.clone()))
            {
                continue;
            }
            let mut always = Vec::from_iter(self.targets.get(&pointer).cloned());
            always.extend(self.listed(&push(&pointer, "allOf")));
            pending.extend(always.into_iter().map(|part| (part, guards.clone())));
            let mut guarded = Vec::new();
            for branch in ["anyOf", "oneOf"]
                .map(|it| self.listed(&push(&pointer, it)))
                .concat()
            {
                guarded.push((branch.clone(), self.at(branch)));
            }
            if schema.get("if").is_some() {
                let holds = self.at(push(&pointer, "if"));
                let fails = self.logic.single(Test::Not, vec![holds]);
                let branches = [("if", holds), ("then", holds), ("else", fails)];
                guarded.extend(branches.map(|(it, guard)| (push(&pointer, it), guard)));
            }
            for key in keys(schema, "dependentSchemas") {
                guarded.push((
                    push(&push(&pointer, "dependentSchemas"), key),
                    self.having(key),
                ));
            }
            pending.extend(
                (guarded.into_iter()).map(|(part, guard)| (part, [&guards[..], &[guard]].concat())),
            );
            found.push(Applied { schema, guards });
        }
        found
    }

    /// A key that only some branches declare is evaluated if one of those branches holds.
    pub(super) fn unevaluated_keys(&mut self, node: Node, holder: &str) -> Vec<(Test, Vec<Node>)> {
        let rest = self.at(push(holder, "unevaluatedProperties"));
        let applied = self.applied(holder);
        let mut guards: HashMap<&String, Vec<Node>> = HashMap::new();
        let mut is_opaque = false;
        for (index, it) in applied.iter().enumerate() {
            let takes_all = it.schema.get("additionalProperties").is_some()
                || (index > 0 && it.schema.get("unevaluatedProperties").is_some());
            if takes_all && it.guards.is_empty() {
                return Vec::new();
            }
            is_opaque |= !it.guards.is_empty()
                && (takes_all || it.schema.get("patternProperties").is_some());
        }
        if is_opaque {
            return vec![(Test::Opaque(OBJECT), vec![rest, node])];
        }
        let (always, sometimes): (Vec<_>, Vec<_>) =
            applied.iter().partition(|it| it.guards.is_empty());
        for it in &sometimes {
            let guard = self.all(it.guards.clone());
            keys(it.schema, "properties")
                .for_each(|key| guards.entry(key).or_default().push(guard));
        }
        let schemas = |list: &[&Applied<'a>]| list.iter().map(|it| it.schema).collect::<Vec<_>>();
        let left = self.undeclared(&schemas(&always));
        let never = self.undeclared(&schemas(&[always, sometimes].concat()));
        let mut atoms = vec![(Test::Keys, vec![never, rest])];
        let mut guards: Vec<_> = guards.into_iter().collect();
        guards.sort();
        for (key, mut ways) in guards {
            if self.logic.selects(left, key) {
                ways.push(self.logic.single(Test::Property(key.clone()), vec![rest]));
                atoms.push((Test::AnyOf, ways));
            }
        }
        atoms
    }
}
