//! Parses the block structure of a template: `define`, `if`, `range` and others, up to their `end`.

use std::{borrow::Cow, mem};

use crate::{
    ast::{Branch, Control, Definition, Node, Tree},
    error::{OffsetError, ParseResult, excerpt},
    lexer::{TokenKind, is_keyword},
    pipeline::string,
    scope::Scope,
    state::Parser,
};

pub(crate) fn parse(source: &[u8]) -> ParseResult<Tree<'_>> {
    let mut parser = Parser::new(source);
    let (body, terminator) = parser.body()?;
    let (offset, keyword) = match terminator {
        Terminator::End(offset) => (offset, "end"),
        Terminator::Else(offset) => (offset, "else"),
        Terminator::EndOfFile => {
            let Parser {
                mut definitions,
                calls,
                ..
            } = parser;
            definitions.sort_by_key(|definition| definition.offset);
            return Ok(Tree {
                body,
                definitions,
                calls,
            });
        }
    };
    let message = format!("`{keyword}` is not inside any block");
    Err(OffsetError::new(
        offset,
        message,
        "remove it, or add the `if`, `with` or `range` that it needs",
    ))
}

/// What ended a sequence of nodes, with its offset.
enum Terminator {
    End(usize),
    /// Only the `else` keyword has been read, because `if` or `with` may follow it.
    Else(usize),
    EndOfFile,
}

impl<'a> Parser<'a> {
    fn body(&mut self) -> ParseResult<(Vec<Node<'a>>, Terminator)> {
        let mut nodes = Vec::new();
        while let Some(offset) = self.lexer.next_action()? {
            let keyword = match self.lexer.peek()?.kind {
                TokenKind::Word(word) if is_keyword(word) => word,
                _ => {
                    nodes.push(Node::Action(self.pipeline(false, TokenKind::Close)?));
                    continue;
                }
            };
            self.lexer.next()?;
            match keyword {
                "end" => {
                    return self
                        .close("`end`")
                        .map(|()| (nodes, Terminator::End(offset)));
                }
                "else" => return Ok((nodes, Terminator::Else(offset))),
                "if" => nodes.push(self.control(Control::If, offset)?),
                "with" => nodes.push(self.control(Control::With, offset)?),
                "range" => nodes.push(self.control(Control::Range, offset)?),
                "template" => nodes.push(self.template()?),
                "block" => nodes.push(self.block(offset)?),
                "define" => self.define(offset)?,
                _ => self.loop_control(keyword, offset)?,
            }
        }
        Ok((nodes, Terminator::EndOfFile))
    }

    fn control(&mut self, kind: Control, offset: usize) -> ParseResult<Node<'a>> {
        // Go's parser keeps a branch's variables in scope for the later branches too.
        let mark = self.scope.mark();
        let node = self.nested(offset, |parser| parser.branches(kind, offset))?;
        self.scope.unwind(mark);
        Ok(node)
    }

    fn branches(&mut self, kind: Control, offset: usize) -> ParseResult<Node<'a>> {
        let is_range = kind == Control::Range;
        let was_in_range = self.in_range;
        let mut branches = Vec::with_capacity(1);
        let else_body = loop {
            let subject = self.pipeline(is_range, TokenKind::Close)?;
            self.in_range |= is_range;
            let (body, terminator) = self.body()?;
            self.in_range = was_in_range;
            branches.push(Branch { subject, body });
            match terminator {
                Terminator::End(_) => break Vec::new(),
                Terminator::EndOfFile => return Err(unclosed(kind.keyword(), offset)),
                Terminator::Else(_) if self.continues_chain(kind)? => {}
                Terminator::Else(_) => break self.body_until_end(kind.keyword(), offset)?,
            }
        };
        Ok(Node::Control {
            kind,
            branches,
            else_body,
        })
    }

    /// Reads what follows `else`, and returns whether it opens another conditional branch.
    fn continues_chain(&mut self, kind: Control) -> ParseResult<bool> {
        let token = self.lexer.next()?;
        match (token.kind, kind) {
            (TokenKind::Close, _) => Ok(false),
            (TokenKind::Word("if"), Control::If) | (TokenKind::Word("with"), Control::With) => {
                Ok(true)
            }
            (TokenKind::Word(other @ ("if" | "with")), _) => Err(OffsetError::new(
                token.offset,
                format!("`else {other}` can't continue `{}`", kind.keyword()),
                format!("write a plain `else`, and put the `{other}` inside it with its own `end`"),
            )),
            _ => Err(token.unexpected("write `else` alone, or `else if` before a condition")),
        }
    }

    /// Parses a body that must be followed by `end`.
    fn body_until_end(&mut self, keyword: &str, offset: usize) -> ParseResult<Vec<Node<'a>>> {
        match self.body()? {
            (body, Terminator::End(_)) => Ok(body),
            (_, Terminator::EndOfFile) => Err(unclosed(keyword, offset)),
            (_, Terminator::Else(offset)) => Err(OffsetError::new(
                offset,
                format!("found `else` where `{keyword}` needs its `end`"),
                "remove this `else`, or check that each block before it has exactly one `end`",
            )),
        }
    }

    fn template(&mut self) -> ParseResult<Node<'a>> {
        self.template_name()?;
        if self.lexer.peek()?.kind == TokenKind::Close {
            self.lexer.next()?;
            return Ok(Node::Invoke(None));
        }
        Ok(Node::Invoke(Some(self.pipeline(false, TokenKind::Close)?)))
    }

    fn block(&mut self, offset: usize) -> ParseResult<Node<'a>> {
        let name = self.template_name()?;
        let context = self.pipeline(false, TokenKind::Close)?;
        self.definition("block", name, offset)?;
        Ok(Node::Invoke(Some(context)))
    }

    fn define(&mut self, offset: usize) -> ParseResult<()> {
        if self.depth > 0 {
            let help = "add the `end` that is missing before it, or move it to the top level";
            return Err(OffsetError::new(
                offset,
                "`define` is inside another block",
                help,
            ));
        }
        let name = self.template_name()?;
        self.close("the template's name")?;
        self.definition("define", name, offset)
    }

    /// Parses the body of a named template, which can't see the enclosing variables or loops.
    fn definition(&mut self, keyword: &str, name: Cow<'a, str>, offset: usize) -> ParseResult<()> {
        let scope = mem::replace(&mut self.scope, Scope::new(()));
        let in_range = mem::take(&mut self.in_range);
        let body = self.nested(offset, |parser| parser.body_until_end(keyword, offset))?;
        (self.scope, self.in_range) = (scope, in_range);
        let is_empty = body.is_empty() && !self.lexer.has_text_since(offset);
        if !is_empty && !self.non_empty_names.insert(name.clone()) {
            let message = format!("template `{}` is defined twice", excerpt(name.as_bytes()));
            return Err(OffsetError::new(
                offset,
                message,
                "rename or remove one of the definitions",
            ));
        }
        self.definitions.push(Definition { name, offset, body });
        Ok(())
    }

    /// Parses `break` or `continue`.
    fn loop_control(&mut self, keyword: &str, offset: usize) -> ParseResult<()> {
        if !self.in_range {
            let message = format!("`{keyword}` is outside a `range`");
            return Err(OffsetError::new(
                offset,
                message,
                "remove it, or move it into the loop's body",
            ));
        }
        self.close(&format!("`{keyword}`"))
    }

    fn template_name(&mut self) -> ParseResult<Cow<'a, str>> {
        let token = self.lexer.next()?;
        if token.kind != TokenKind::String {
            let help = "give the template's name in double quotes; only `include` can compute one";
            return Err(token.unexpected(help));
        }
        string(&token)
    }

    fn close(&mut self, after: &str) -> ParseResult<()> {
        let token = self.lexer.next()?;
        if token.kind != TokenKind::Close {
            return Err(token.unexpected(format!("close the action with `}}}}` after {after}")));
        }
        Ok(())
    }
}

fn unclosed(keyword: &str, offset: usize) -> OffsetError {
    let help = "add the `{{ end }}` that it, or a block inside it, is missing";
    OffsetError::new(offset, format!("`{keyword}` is never closed"), help)
}
