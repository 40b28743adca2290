//! The parser's state, which is shared by the parsing of blocks and of pipelines.

use std::{borrow::Cow, collections::HashSet};

use charthouse_core::limits::NESTING;

use crate::{
    ast::Definition,
    error::{OffsetError, ParseResult},
    lexer::Lexer,
    scope::Scope,
};

pub(crate) struct Parser<'a> {
    pub(crate) lexer: Lexer<'a>,
    pub(crate) scope: Scope<'a, ()>,
    pub(crate) calls: Vec<(&'a str, usize)>,
    pub(crate) definitions: Vec<Definition<'a>>,
    /// The names that are defined with a non-empty body. Go only allows empty definitions to
    /// repeat.
    pub(crate) non_empty_names: HashSet<Cow<'a, str>>,
    /// The number of open blocks and parentheses.
    pub(crate) depth: usize,
    pub(crate) in_range: bool,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(source: &'a [u8]) -> Self {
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
