//! What can be learned from one template file without running it.

use std::collections::HashSet;

use bumpalo::Bump;
use charthouse_syntax::{
    Position, SyntaxError,
    text::{self, Locator},
};

use crate::{
    ast::Tree,
    parse::{Parser, unknown_function},
    usage::{self, ValueUse},
};

/// Finding a suggestion for an unknown function is slow, and a file may have half a million of
/// them.
pub(crate) const MAX_UNKNOWN_FUNCTIONS: usize = 50;

/// A parsed template file.
#[derive(Debug)]
pub struct Template<'a> {
    source: &'a [u8],
    tree: Tree<'a>,
}

/// Parses one file. Calls to any function are accepted; see [`Template::unknown_functions`].
///
/// The source is bytes because Go allows invalid UTF-8 in text, comments and strings.
pub fn parse<'a>(arena: &'a Bump, source: &'a [u8]) -> Result<Template<'a>, SyntaxError> {
    let source = text::strip_bom(source);
    match Parser::new(arena, source, usize::MAX).file() {
        Ok(tree) => Ok(Template { source, tree }),
        Err(error) => Err(error.locate(&mut Locator::new(source))),
    }
}

impl Template<'_> {
    /// Reports the first call to each function that Helm doesn't have, up to a limit.
    pub fn unknown_functions(&self) -> Vec<SyntaxError> {
        let mut locator = Locator::new(self.source);
        let mut seen = HashSet::new();
        self.tree
            .unknown_calls
            .iter()
            .filter(|(name, _)| seen.insert(*name))
            .take(MAX_UNKNOWN_FUNCTIONS)
            .map(|&(name, offset)| unknown_function(name, offset).locate(&mut locator))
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
                    String::from_utf8_lossy(definition.name).into_owned(),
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
