//! Go's `text/template` language, as Helm parses it. Nothing is ever executed.

mod ast;
mod functions;
mod lexer;
mod literal;
mod parser;
mod pipeline;
mod scope;
mod source;
mod usage;

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use crate::syntax::{Position, SyntaxError, text};
use ast::Tree;
use source::Locator;

/// Looking for the function that was meant is slow, and a file may name half a million.
const MOST_UNKNOWN_FUNCTIONS: usize = 50;

/// One template file that parses.
#[derive(Debug)]
pub(crate) struct Template<'a> {
    source: &'a [u8],
    tree: Tree<'a>,
}

/// One place where a template reads from `.Values`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ValueUse {
    /// The keys below `.Values`; `*` stands for any element of a list or map.
    pub(crate) path: Vec<String>,
    pub(crate) at: Position,
    /// The value is handed on, so anything beneath it may be read too.
    pub(crate) whole: bool,
    /// False where the context is only assumed to be the chart's root, and where the file itself
    /// writes to the path with `set` or `merge`, so that the key need not come from the user.
    pub(crate) certain: bool,
}

/// Parses one file, accepting calls to any function: see [`Template::unknown_functions`].
///
/// It takes bytes because Go allows invalid UTF-8 in text, comments and strings.
pub(crate) fn parse(source: &[u8]) -> Result<Template<'_>, SyntaxError> {
    let source = text::without_mark(source);
    match parser::parse(source) {
        Ok(tree) => Ok(Template { source, tree }),
        Err(fault) => Err(fault.locate(&mut Locator::new(source))),
    }
}

impl Template<'_> {
    /// The first call to each function that neither Helm 3 nor Helm 4 has, up to a screenful.
    pub(crate) fn unknown_functions(&self) -> Vec<SyntaxError> {
        let mut locator = Locator::new(self.source);
        let mut seen = HashSet::new();
        self.tree
            .calls
            .iter()
            .filter(|(name, _)| !functions::is_known(name) && seen.insert(*name))
            .take(MOST_UNKNOWN_FUNCTIONS)
            .map(|&(name, offset)| functions::unknown(name, offset).locate(&mut locator))
            .collect()
    }

    /// The templates that `define` and `block` name, in source order, each at its opening `{{`.
    pub(crate) fn defines(&self) -> Vec<(String, Position)> {
        let mut locator = Locator::new(self.source);
        self.tree
            .definitions
            .iter()
            .map(|definition| (definition.name.to_string(), locator.at(definition.offset)))
            .collect()
    }

    /// The paths below `.Values` that the file reads, in source order.
    ///
    /// A value that can't be followed further counts as read whole. In particular, text given to
    /// `tpl` may read anything, which shows as an uncertain, whole use of the empty path.
    pub(crate) fn value_uses(&self) -> Vec<ValueUse> {
        usage::value_uses(&self.tree, Locator::new(self.source))
    }

    /// The paths below `.Values` at and below which the file may add keys, with `set` or `merge`.
    pub(crate) fn value_writes(&self) -> HashSet<Vec<String>> {
        usage::value_writes(&self.tree)
    }
}
