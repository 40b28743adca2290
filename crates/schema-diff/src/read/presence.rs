//! Reads the keywords that require keys to be present: `required` and the `dependent*` family.

use charthouse_syntax::document::child_pointer;
use serde_json::Value;

use super::reader::SchemaReader;
use crate::graph::{ANYTHING, Node, OBJECT, Predicate};

impl SchemaReader<'_> {
    pub(super) fn object_with_key(&mut self, key: &str) -> Node {
        let tests = [Predicate::Type(OBJECT), Predicate::Required(key.to_owned())];
        let atoms =
            tests.map(|predicate| self.graph.add_atom(predicate, Vec::new(), String::new()));
        self.graph.add_node(atoms.into())
    }

    pub(super) fn read_dependency(&mut self, keyword: &str, key: &str) -> (Predicate, Vec<Node>) {
        let pointer = child_pointer(keyword, key);
        let then = match self.schema_at(&pointer) {
            Value::Array(names) => {
                let names = names.iter().filter_map(Value::as_str);
                let parts = names.map(|name| self.object_with_key(name)).collect();
                self.all_of(parts)
            }
            _ => self.node_at(pointer),
        };
        (
            Predicate::If,
            vec![self.object_with_key(key), then, ANYTHING],
        )
    }

    pub(super) fn read_required(&mut self, schema: &Value) -> Vec<(Predicate, Vec<Node>)> {
        let mut atoms = Vec::new();
        for key in schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            atoms.push((Predicate::Required(key.to_owned()), Vec::new()));
            if schema["properties"][key].get("default").is_some() {
                atoms.push((Predicate::HasDefault, vec![self.object_with_key(key)]));
            }
        }
        atoms
    }
}
