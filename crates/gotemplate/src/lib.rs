//! Parses Go's `text/template` language as Helm does. Templates are never executed.

mod ast;
mod error;
mod functions;
mod lexer;
mod literal;
mod parser;
mod pipeline;
mod scope;
mod state;
mod usage;

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use ast::Tree;
use charthouse_syntax::{
    Position, SyntaxError,
    text::{self, Locator},
};
pub use usage::ValueUse;

/// Finding a suggestion for an unknown function is slow, and a file may have half a million of
/// them.
const MAX_UNKNOWN_FUNCTIONS: usize = 50;

/// A parsed template file.
#[derive(Debug)]
pub struct Template<'a> {
    source: &'a [u8],
    tree: Tree<'a>,
}

/// Parses one file. Calls to any function are accepted; see [`Template::unknown_functions`].
///
/// The source is bytes because Go allows invalid UTF-8 in text, comments and strings.
pub fn parse(source: &[u8]) -> Result<Template<'_>, SyntaxError> {
    let source = text::strip_bom(source);
    match parser::parse(source) {
        Ok(tree) => Ok(Template { source, tree }),
        Err(error) => Err(error.locate(&mut Locator::new(source))),
    }
}

impl Template<'_> {
    /// Reports the first call to each function that neither Helm 3 nor Helm 4 has, up to a limit.
    pub fn unknown_functions(&self) -> Vec<SyntaxError> {
        let mut locator = Locator::new(self.source);
        let mut seen = HashSet::new();
        self.tree
            .calls
            .iter()
            .filter(|(name, _)| !functions::is_known(name) && seen.insert(*name))
            .take(MAX_UNKNOWN_FUNCTIONS)
            .map(|&(name, offset)| functions::unknown(name, offset).locate(&mut locator))
            .collect()
    }

    /// Returns the names from `define` and `block` in source order, with the position of each `{{`.
    pub fn defines(&self) -> Vec<(String, Position)> {
        let mut locator = Locator::new(self.source);
        self.tree
            .definitions
            .iter()
            .map(|definition| {
                (
                    definition.name.to_string(),
                    locator.locate(definition.offset),
                )
            })
            .collect()
    }

    /// Returns the paths below `.Values` that the file reads, in source order.
    ///
    /// A value that can't be tracked any further counts as read whole. In particular, text passed
    /// to `tpl` may read anything, which is reported as an uncertain, whole use of the empty path.
    pub fn value_uses(&self) -> Vec<ValueUse> {
        usage::value_uses(&self.tree, Locator::new(self.source))
    }

    /// Returns the paths below `.Values` at or under which the file may add keys with `set` or
    /// `merge`.
    pub fn value_writes(&self) -> HashSet<Vec<String>> {
        usage::value_writes(&self.tree)
    }
}
