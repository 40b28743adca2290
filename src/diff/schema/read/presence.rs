//! The keywords that ask for keys to be there.

use serde_json::Value;

use super::Reader;
use crate::{
    diff::schema::logic::{ANYTHING, Node, OBJECT, Test},
    syntax::document::push,
};

impl Reader<'_> {
    pub(super) fn having(&mut self, key: &str) -> Node {
        let tests = [Test::Type(OBJECT), Test::Required(key.to_owned())];
        let atoms = tests.map(|test| self.logic.atom(test, Vec::new(), String::new()));
        self.logic.node(atoms.into())
    }

    pub(super) fn dependency(&mut self, keyword: &str, key: &str) -> (Test, Vec<Node>) {
        let pointer = push(keyword, key);
        let then = match self.get(&pointer) {
            Value::Array(names) => {
                let names = names.iter().filter_map(Value::as_str);
                let parts = names.map(|name| self.having(name)).collect();
                self.all(parts)
            }
            _ => self.at(pointer),
        };
        (Test::If, vec![self.having(key), then, ANYTHING])
    }

    pub(super) fn required(&mut self, schema: &Value) -> Vec<(Test, Vec<Node>)> {
        let mut atoms = Vec::new();
        for key in schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            atoms.push((Test::Required(key.to_owned()), Vec::new()));
            if schema["properties"][key].get("default").is_some() {
                atoms.push((Test::Supplied, vec![self.having(key)]));
            }
        }
        atoms
    }
}
