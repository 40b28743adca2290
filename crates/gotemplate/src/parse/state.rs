//! The parser's state, which is shared by the parsing of blocks and of pipelines.

use std::collections::HashSet;

use bumpalo::Bump;
use charthouse_core::limits::NESTING;

use super::{
    error::{OffsetError, ParseResult},
    lexer::Lexer,
};
use crate::{
    ast::{Branch, Command, Definition, Node, Operand},
    scope::Scope,
};

pub(crate) struct Parser<'a> {
    pub(crate) arena: &'a Bump,
    pub(crate) lexer: Lexer<'a>,
    pub(crate) scope: Scope<'a, ()>,
    pub(crate) unknown_calls: Vec<(&'a str, usize)>,
    pub(crate) definitions: Vec<Definition<'a>>,
    /// The names that are defined with a non-empty body. Go only allows empty definitions to
    /// repeat.
    pub(crate) non_empty_names: HashSet<&'a [u8]>,
    /// The number of open blocks and parentheses.
    pub(crate) depth: usize,
    pub(crate) in_range: bool,
    /// The number of nodes and operands so far, and the number at which parsing stops.
    pub(crate) items: usize,
    max_items: usize,
    /// The size of the text outside actions and comments so far.
    pub(crate) text_bytes: usize,
    // The items of the lists that are still open, innermost last.
    pub(crate) nodes: Vec<Node<'a>>,
    pub(crate) branches: Vec<Branch<'a>>,
    pub(crate) commands: Vec<Command<'a>>,
    pub(crate) operands: Vec<Operand<'a>>,
}

/// Moves the items from `start` on to the arena.
pub(crate) fn close_list<'a, T: Copy>(arena: &'a Bump, open: &mut Vec<T>, start: usize) -> &'a [T] {
    let list = arena.alloc_slice_copy(&open[start..]);
    open.truncate(start);
    list
}

impl<'a> Parser<'a> {
    pub(crate) fn new(arena: &'a Bump, source: &'a [u8], max_items: usize) -> Self {
        Self {
            arena,
            lexer: Lexer::new(source),
            scope: Scope::new(()),
            unknown_calls: Vec::new(),
            definitions: Vec::new(),
            non_empty_names: HashSet::new(),
            depth: 0,
            in_range: false,
            items: 0,
            max_items,
            text_bytes: 0,
            nodes: Vec::new(),
            branches: Vec::new(),
            commands: Vec::new(),
            operands: Vec::new(),
        }
    }

    pub(crate) fn count_item(&mut self, offset: usize) -> ParseResult<()> {
        self.items += 1;
        if self.items > self.max_items {
            let message = "the template is too large";
            return Err(OffsetError::new(offset, message, "shorten it"));
        }
        Ok(())
    }

    /// Runs `parse` one level deeper. All recursion goes through here, which limits stack use.
    pub(crate) fn nested<T>(
        &mut self,
        offset: usize,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth == NESTING {
            let message = format!("blocks and parentheses nest more than {NESTING} deep");
            return Err(OffsetError::new(
                offset,
                message,
                "move the inner part to a named template",
            ));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}
