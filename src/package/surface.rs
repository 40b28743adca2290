//! The parts of a version that users can depend on, apart from its models.

use std::collections::BTreeSet;

use serde_json::Value;

/// The kind-specific facts that are needed to compare two versions.
#[derive(Debug, Default)]
pub(crate) struct Surface {
    /// The package's own defaults, if they are in a separate file from its schema.
    pub(crate) defaults: Option<Value>,
    /// The parameters that the package's code reads or passes to a dependency.
    pub(crate) reads: BTreeSet<ValueRead>,
    /// Whether the package exists only to provide helpers.
    pub(crate) is_library: bool,
    /// The named templates that the package defines.
    pub(crate) helpers: BTreeSet<String>,
    /// The named templates that the package's embedded dependencies define.
    pub(crate) dependency_helpers: BTreeSet<String>,
    /// The names of models that the package may still provide in a form that can't be parsed, such
    /// as a templated CRD.
    pub(crate) templated_models: BTreeSet<String>,
}

/// A read of the parameter at a path. `*` matches any key.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ValueRead {
    pub(crate) path: Vec<String>,
    /// Whether everything below the path may be read too.
    pub(crate) includes_children: bool,
}

impl Surface {
    /// Returns the reads that may access all or part of the value at `path`.
    pub(crate) fn reads_of<'a>(
        &'a self,
        path: &'a [String],
    ) -> impl Iterator<Item = &'a ValueRead> {
        let starting_with = move |top: &'a str| {
            let start = ValueRead {
                path: vec![top.to_owned()],
                includes_children: false,
            };
            self.reads
                .range(start..)
                .take_while(move |read| read.path[0] == top)
        };
        let root_reads = self.reads.iter().take_while(|read| read.path.is_empty());
        let candidates = root_reads.chain(starting_with("*")).chain(
            path.first()
                .into_iter()
                .flat_map(move |top| starting_with(top)),
        );
        candidates.filter(move |read| {
            (read.includes_children || read.path.len() >= path.len())
                && (read.path.iter().zip(path)).all(|(step, key)| step == "*" || step == key)
        })
    }

    pub(crate) fn is_read(&self, path: &[String]) -> bool {
        self.reads_of(path).next().is_some()
    }
}
