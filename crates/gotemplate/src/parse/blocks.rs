//! Parses the block structure of a template: `define`, `if`, `range` and others, up to their `end`.

use std::mem;

use super::{
    error::{OffsetError, ParseResult},
    lexer::{AfterText, TokenKind, is_keyword},
    state::{Parser, close_list},
};
use crate::{
    ast::{Branch, Control, Definition, Node, Tree, is_blank},
    fault::excerpt,
    scope::Scope,
};

/// What ended a sequence of nodes, with its offset.
enum Terminator {
    End(usize),
    /// Only the `else` keyword has been read, because `if` or `with` may follow it.
    Else(usize),
    EndOfFile,
}

impl<'a> Parser<'a> {
    pub(crate) fn file(&mut self) -> ParseResult<Tree<'a>> {
        let (body, terminator) = self.body()?;
        let (offset, keyword) = match terminator {
            Terminator::End(offset) => (offset, "end"),
            Terminator::Else(offset) => (offset, "else"),
            Terminator::EndOfFile => {
                self.definitions.sort_by_key(|definition| definition.offset);
                return Ok(Tree {
                    body,
                    definitions: mem::take(&mut self.definitions),
                    unknown_calls: mem::take(&mut self.unknown_calls),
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

    fn body(&mut self) -> ParseResult<(&'a [Node<'a>], Terminator)> {
        let start = self.nodes.len();
        let terminator = loop {
            let (offset, text, next) = self.lexer.text()?;
            self.count_item(offset)?;
            self.text_bytes += text.len();
            if !text.is_empty() {
                self.nodes.push(Node::Text { offset, text });
            }
            let offset = match next {
                AfterText::Action(offset) => offset,
                AfterText::Comment => continue,
                AfterText::EndOfFile => break Terminator::EndOfFile,
            };
            let keyword = match self.lexer.peek()?.kind {
                TokenKind::Word(word) if is_keyword(word) => word,
                _ => {
                    let pipeline = self.pipeline(false, TokenKind::Close)?;
                    self.nodes.push(Node::Action(pipeline));
                    continue;
                }
            };
            self.lexer.next()?;
            let node = match keyword {
                "end" => break self.close("`end`").map(|()| Terminator::End(offset))?,
                "else" => break Terminator::Else(offset),
                "if" => self.control(Control::If, offset)?,
                "with" => self.control(Control::With, offset)?,
                "range" => self.control(Control::Range, offset)?,
                "template" => self.template()?,
                "block" => self.block(offset)?,
                "break" => self.loop_control(keyword, offset).map(|()| Node::Break)?,
                "continue" => self
                    .loop_control(keyword, offset)
                    .map(|()| Node::Continue)?,
                _ => {
                    self.define(offset)?;
                    continue;
                }
            };
            self.nodes.push(node);
        };
        Ok((close_list(self.arena, &mut self.nodes, start), terminator))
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
        let start = self.branches.len();
        let else_body = loop {
            let subject = self.pipeline(is_range, TokenKind::Close)?;
            self.in_range |= is_range;
            let (body, terminator) = self.body()?;
            self.in_range = was_in_range;
            self.branches.push(Branch { subject, body });
            match terminator {
                Terminator::End(_) => break &[][..],
                Terminator::EndOfFile => return Err(unclosed(kind.keyword(), offset)),
                Terminator::Else(_) if self.continues_chain(kind)? => {}
                Terminator::Else(_) => break self.body_until_end(kind.keyword(), offset)?,
            }
        };
        Ok(Node::Control {
            kind,
            branches: close_list(self.arena, &mut self.branches, start),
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
    fn body_until_end(&mut self, keyword: &str, offset: usize) -> ParseResult<&'a [Node<'a>]> {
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
        let offset = self.lexer.peek()?.offset;
        let name = self.template_name()?;
        let context = if self.lexer.peek()?.kind == TokenKind::Close {
            self.lexer.next()?;
            None
        } else {
            Some(&*self.arena.alloc(self.pipeline(false, TokenKind::Close)?))
        };
        Ok(Node::Invoke {
            offset,
            name,
            context,
        })
    }

    fn block(&mut self, offset: usize) -> ParseResult<Node<'a>> {
        let name = self.template_name()?;
        let context = self.pipeline(false, TokenKind::Close)?;
        self.definition("block", name, offset)?;
        Ok(Node::Invoke {
            offset,
            name,
            context: Some(self.arena.alloc(context)),
        })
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
    fn definition(&mut self, keyword: &str, name: &'a [u8], offset: usize) -> ParseResult<()> {
        let scope = mem::replace(&mut self.scope, Scope::new(()));
        let in_range = mem::take(&mut self.in_range);
        let body = self.nested(offset, |parser| parser.body_until_end(keyword, offset))?;
        (self.scope, self.in_range) = (scope, in_range);
        if !is_blank(body) && !self.non_empty_names.insert(name) {
            let message = format!("template `{}` is defined twice", excerpt(name));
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

    fn template_name(&mut self) -> ParseResult<&'a [u8]> {
        let token = self.lexer.next()?;
        if token.kind != TokenKind::String {
            let help = "give the template's name in double quotes; only `include` can compute one";
            return Err(token.unexpected(help));
        }
        self.string(&token)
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
