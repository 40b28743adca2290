//! What users can depend on in a version, besides its models.

use std::collections::BTreeSet;

use serde_json::Value;

/// The facts that only a kind knows, for comparing two versions.
#[derive(Debug, Default)]
pub(crate) struct Surface {
    /// The package's own defaults, if they are a document apart from its schema.
    pub(crate) defaults: Option<Value>,
    /// The parameters that its code reads, or that it hands to a dependency.
    pub(crate) reads: BTreeSet<Read>,
    /// Whether it exists only to lend its helpers.
    pub(crate) is_library: bool,
    /// The named templates that it defines.
    pub(crate) helpers: BTreeSet<String>,
    /// Those that its embedded dependencies define.
    pub(crate) borrowed_helpers: BTreeSet<String>,
    /// The names of models that it may still provide, in a form that can't be read.
    pub(crate) generated: BTreeSet<String>,
}

/// A path into the parameters. `*` stands for any key.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Read {
    pub(crate) path: Vec<String>,
    /// Whether all below the path may be read too.
    pub(crate) whole: bool,
}

impl Surface {
    /// The reads that may see the value at `path`, or a part of it.
    pub(crate) fn reads_of<'a>(&'a self, path: &'a [String]) -> impl Iterator<Item = &'a Read> {
        let under = move |top: &'a str| {
            let from = Read {
                path: vec![top.to_owned()],
                whole: false,
            };
            self.reads
                .range(from..)
                .take_while(move |it| it.path[0] == top)
        };
        let of_all = self.reads.iter().take_while(|it| it.path.is_empty());
        let near = of_all
            .chain(under("*"))
            .chain(path.first().into_iter().flat_map(move |top| under(top)));
        near.filter(move |read| {
            (read.whole || read.path.len() >= path.len())
                && (read.path.iter().zip(path)).all(|(step, key)| step == "*" || step == key)
        })
    }

    pub(crate) fn is_read(&self, path: &[String]) -> bool {
        self.reads_of(path).next().is_some()
    }
}
