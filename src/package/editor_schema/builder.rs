//! Holds what the parts of one schema share: their definitions, and the limit on their size.

use serde_json::{Map, Value, json};

/// References and aliases multiply a schema, so nothing more is added once it has this size.
const MAX_BYTES: usize = 8 << 20;
pub(super) const DEFINITIONS: &str = "#/definitions/";

/// A schema that is an object.
pub(in crate::package) type Node = Map<String, Value>;

#[derive(Default)]
pub(in crate::package) struct Builder {
    /// The targets of references, which refer to them by position.
    pub(super) definitions: Vec<Value>,
    bytes: usize,
    pub(super) is_incomplete: bool,
}

impl Builder {
    /// Counts `part` towards the limit.
    pub(in crate::package) fn count(&mut self, part: &Node) {
        self.bytes += serde_json::to_vec(part).map_or(0, |json| json.len());
    }

    /// Returns whether another part may be added. If not, the schema will say that it is incomplete.
    pub(in crate::package) fn has_room(&mut self) -> bool {
        self.is_incomplete |= self.bytes > MAX_BYTES;
        !self.is_incomplete
    }

    /// Returns a copy of `part`, or a schema that accepts anything if there is no room for it.
    pub(in crate::package) fn copy(&mut self, part: &Node) -> Node {
        if !self.has_room() {
            return Node::new();
        }
        self.count(part);
        part.clone()
    }

    /// Returns the whole document. It uses draft 7, which every editor supports.
    pub(in crate::package) fn finish(mut self, title: &str, mut root: Node) -> Value {
        self.expand(&mut root);
        root.shift_remove("title");
        let title = match self.is_incomplete {
            true => format!("{title} (incomplete, because the whole schema is too large)"),
            false => title.to_owned(),
        };
        let mut document = Node::from_iter([
            (
                "$schema".into(),
                json!("http://json-schema.org/draft-07/schema#"),
            ),
            ("title".into(), title.into()),
        ]);
        document.extend(root);
        if !self.definitions.is_empty() {
            let names = (0_usize..).map(|position| position.to_string());
            document.insert("definitions".into(), names.zip(self.definitions).collect());
        }
        document.into()
    }
}
