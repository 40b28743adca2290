//! The parser's state, which is shared by the parsing of blocks and of pipelines.

use std::borrow::Cow;
use std::collections::HashSet;

use super::ast::Definition;
use super::error::{OffsetError, ParseResult};
use super::lexer::Lexer;
use super::scope::Scope;
use crate::domain::limits::NESTING;

pub(super) struct Parser<'a> {
    pub(super) lexer: Lexer<'a>,
    pub(super) scope: Scope<'a, ()>,
    pub(super) calls: Vec<(&'a str, usize)>,
    pub(super) definitions: Vec<Definition<'a>>,
    /// The names that are defined with a non-empty body. Go only allows empty definitions to
    /// repeat.
    pub(super) non_empty_names: HashSet<Cow<'a, str>>,
    /// The number of open blocks and parentheses.
    pub(super) depth: usize,
    pub(super) in_range: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: &'a [u8]) -> Self {
        Self {
            lexer: Lexer::new(source),
            scope: Scope::new(()),
            calls: Vec::new(),
            definitions: Vec::new(),
            non_empty_names: HashSet::new(),
            depth: 0,
            in_range: false,
        }
    }

    /// Runs `parse` one level deeper. All recursion goes through here, which limits stack use.
    pub(super) fn nested<T>(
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
