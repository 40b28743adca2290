//! What makes two manifests the same object.

use std::fmt;

use serde_json::Value;

use crate::apis::{self, Scope};
use crate::node::Node;

/// Names an object in a cluster, whatever its `apiVersion`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    /// An object in `extensions` has the group that its kind moved to.
    pub group: String,
    pub kind: String,
    /// This is `None` for a built-in kind that has no namespace.
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectId {
    /// Returns `None` for an object without a kind or a name.
    pub fn of(object: &Value, default_namespace: &str) -> Option<Self> {
        let object = Node::new(object);
        let kind = object.get("kind").text()?;
        let name = object.at("metadata.name").text()?;
        let group = apis::current_group(apis::group_of(object.get("apiVersion").str()), kind);
        let is_cluster_scoped =
            apis::with_kind(kind).any(|api| api.group() == group && api.scope == Scope::Cluster);
        let namespace = object
            .at("metadata.namespace")
            .text()
            .unwrap_or(default_namespace);
        Some(Self {
            group: group.to_owned(),
            kind: kind.to_owned(),
            namespace: (!is_cluster_scoped).then(|| namespace.to_owned()),
            name: name.to_owned(),
        })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.kind, self.name)
    }
}
