//! Custom resources, and the definitions that they are checked against.

mod check;
mod pattern;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::apis::group_of;
use crate::node::Node;
use crate::report::{Report, alternatives};
pub(crate) use check::check_default;
use pattern::Patterns;

/// The CustomResourceDefinitions of a package. Clones share their work.
#[derive(Clone, Default)]
pub struct CustomResources {
    by_group_and_kind: Arc<BTreeMap<(String, String), Arc<Definition>>>,
}

impl CustomResources {
    /// Adds a definition in place of any earlier one of the same kind. Other objects are ignored.
    pub fn add(&mut self, crd: Arc<Value>) {
        let node = Node::new(&crd);
        if node.get("kind").str() != "CustomResourceDefinition"
            || group_of(node.get("apiVersion").str()) != "apiextensions.k8s.io"
        {
            return;
        }
        if let (Some(group), Some(kind)) = (
            node.at("spec.group").text(),
            node.at("spec.names.kind").text(),
        ) {
            let key = (group.to_owned(), kind.to_owned());
            let definition = Definition {
                crd,
                patterns: Patterns::default(),
            };
            Arc::make_mut(&mut self.by_group_and_kind).insert(key, Arc::new(definition));
        }
    }

    /// What these definitions add to Helm's `.Capabilities.APIVersions`.
    pub fn api_versions(&self) -> Vec<String> {
        let mut names = BTreeSet::new();
        for ((group, kind), definition) in self.by_group_and_kind.iter() {
            for (version, _) in definition.served_versions() {
                names.extend([
                    format!("{group}/{version}"),
                    format!("{group}/{version}/{kind}"),
                ]);
            }
        }
        names.into_iter().collect()
    }

    pub(crate) fn find(&self, group: &str, kind: &str) -> Option<&Definition> {
        self.by_group_and_kind
            .get(&(group.to_owned(), kind.to_owned()))
            .map(Arc::as_ref)
    }
}

/// The schema is read where it lies, so only its patterns need compiling.
pub(crate) struct Definition {
    crd: Arc<Value>,
    patterns: Patterns,
}

impl Definition {
    /// Returns each version's name and entry. A `v1beta1` definition may have only a name.
    fn served_versions(&self) -> impl Iterator<Item = (&str, Node<'_>)> + Clone {
        let spec = Node::new(&self.crd).get("spec");
        let versions = spec.get("versions");
        let only = spec.get("version").text().filter(|_| versions.is_empty());
        let served = versions
            .items()
            .filter(|version| version.get("served").is_true());
        served
            .map(|version| (version.get("name").str(), version))
            .chain(only.map(|name| (name, versions)))
    }

    pub(crate) fn is_namespaced(&self) -> bool {
        Node::new(&self.crd).at("spec.scope").str() != "Cluster"
    }

    pub(crate) fn check(&self, report: &mut Report, object: Node) {
        let api_version = object.get("apiVersion");
        let wanted = api_version
            .str()
            .split_once('/')
            .map(|(_, version)| version);
        let Some((_, version)) = self
            .served_versions()
            .find(|(name, _)| Some(*name) == wanted)
        else {
            let help = match alternatives(self.served_versions().map(|(name, _)| name)) {
                names if names.is_empty() => {
                    "set `served: true` for this version in the definition".to_owned()
                }
                names => format!("use the version {names}"),
            };
            return report.invalid(
                api_version,
                "which its CustomResourceDefinition doesn't serve",
                help,
            );
        };
        check::check_resource(
            report,
            object,
            Node::new(&self.crd),
            version,
            &self.patterns,
        );
    }
}
