//! The block structure of a template: `define`, `if`, `range` and the rest, each up to its `end`.

use std::borrow::Cow;
use std::collections::HashSet;
use std::mem;

use super::ast::{Branch, Control, Definition, Node, Tree};
use super::lexer::{Kind, Lexer};
use super::pipeline::string;
use super::scope::Scope;
use super::source::{Fault, Parsed, excerpt};
use crate::domain::limits::NESTING;

pub(super) fn parse(source: &[u8]) -> Parsed<Tree<'_>> {
    let mut parser = Parser {
        lexer: Lexer::new(source),
        scope: Scope::new(()),
        calls: Vec::new(),
        definitions: Vec::new(),
        filled: HashSet::new(),
        depth: 0,
        in_range: false,
    };
    let (body, stop) = parser.body()?;
    let (offset, keyword) = match stop {
        Stop::End(offset) => (offset, "end"),
        Stop::Else(offset) => (offset, "else"),
        Stop::File => {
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
    let message = format!("`{keyword}` has no open block to belong to");
    Err(Fault::new(
        offset,
        message,
        "remove it, or add the `if`, `with` or `range` that it needs",
    ))
}

pub(super) struct Parser<'a> {
    pub(super) lexer: Lexer<'a>,
    pub(super) scope: Scope<'a, ()>,
    pub(super) calls: Vec<(&'a str, usize)>,
    definitions: Vec<Definition<'a>>,
    /// The names defined with a body that isn't empty. Go lets only empty ones repeat.
    filled: HashSet<Cow<'a, str>>,
    /// How many blocks and parentheses are open.
    depth: usize,
    in_range: bool,
}

/// What ended a run of nodes, and where.
enum Stop {
    End(usize),
    /// Only the keyword has been read, as `if` or `with` may follow it.
    Else(usize),
    File,
}

impl<'a> Parser<'a> {
    /// Runs `parse` one level deeper. All recursion passes through here, which bounds the stack.
    pub(super) fn nested<T>(
        &mut self,
        offset: usize,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        if self.depth == NESTING {
            let message = format!("blocks and parentheses nest more than {NESTING} deep");
            return Err(Fault::new(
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

    fn body(&mut self) -> Parsed<(Vec<Node<'a>>, Stop)> {
        let mut nodes = Vec::new();
        while let Some(offset) = self.lexer.next_action()? {
            let keyword = match self.lexer.peek()?.kind {
                Kind::Word(word) if is_keyword(word) => word,
                _ => {
                    nodes.push(Node::Action(self.pipeline(false, Kind::Close)?));
                    continue;
                }
            };
            self.lexer.next()?;
            match keyword {
                "end" => return self.close("`end`").map(|()| (nodes, Stop::End(offset))),
                "else" => return Ok((nodes, Stop::Else(offset))),
                "if" => nodes.push(self.control(Control::If, offset)?),
                "with" => nodes.push(self.control(Control::With, offset)?),
                "range" => nodes.push(self.control(Control::Range, offset)?),
                "template" => nodes.push(self.template()?),
                "block" => nodes.push(self.block(offset)?),
                "define" => self.define(offset)?,
                _ => self.jump(keyword, offset)?,
            }
        }
        Ok((nodes, Stop::File))
    }

    fn control(&mut self, kind: Control, offset: usize) -> Parsed<Node<'a>> {
        // Go's parser keeps a branch's variables in scope for the later branches too.
        let mark = self.scope.mark();
        let node = self.nested(offset, |parser| parser.branches(kind, offset))?;
        self.scope.unwind(mark);
        Ok(node)
    }

    fn branches(&mut self, kind: Control, offset: usize) -> Parsed<Node<'a>> {
        let is_range = kind == Control::Range;
        let was_in_range = self.in_range;
        let mut branches = Vec::with_capacity(1);
        let otherwise = loop {
            let subject = self.pipeline(is_range, Kind::Close)?;
            self.in_range |= is_range;
            let (body, stop) = self.body()?;
            self.in_range = was_in_range;
            branches.push(Branch { subject, body });
            match stop {
                Stop::End(_) => break Vec::new(),
                Stop::File => return Err(unclosed(kind.keyword(), offset)),
                Stop::Else(_) if self.continues_chain(kind)? => {}
                Stop::Else(_) => break self.last_body(kind.keyword(), offset)?,
            }
        };
        Ok(Node::Control {
            kind,
            branches,
            otherwise,
        })
    }

    /// Reads what follows `else`, and tells whether it opens another conditional branch.
    fn continues_chain(&mut self, kind: Control) -> Parsed<bool> {
        let token = self.lexer.next()?;
        match (token.kind, kind) {
            (Kind::Close, _) => Ok(false),
            (Kind::Word("if"), Control::If) | (Kind::Word("with"), Control::With) => Ok(true),
            (Kind::Word(other @ ("if" | "with")), _) => Err(Fault::new(
                token.offset,
                format!("`else {other}` can't continue `{}`", kind.keyword()),
                format!("write a plain `else`, and put the `{other}` inside it with its own `end`"),
            )),
            _ => Err(token.unexpected("write `else` alone, or `else if` before a condition")),
        }
    }

    /// A body that only `end` may follow.
    fn last_body(&mut self, keyword: &str, offset: usize) -> Parsed<Vec<Node<'a>>> {
        match self.body()? {
            (body, Stop::End(_)) => Ok(body),
            (_, Stop::File) => Err(unclosed(keyword, offset)),
            (_, Stop::Else(offset)) => Err(Fault::new(
                offset,
                format!("found `else` where `{keyword}` needs its `end`"),
                "remove this `else`, or check that each block before it has exactly one `end`",
            )),
        }
    }

    fn template(&mut self) -> Parsed<Node<'a>> {
        self.template_name()?;
        if self.lexer.peek()?.kind == Kind::Close {
            self.lexer.next()?;
            return Ok(Node::Invoke(None));
        }
        Ok(Node::Invoke(Some(self.pipeline(false, Kind::Close)?)))
    }

    fn block(&mut self, offset: usize) -> Parsed<Node<'a>> {
        let name = self.template_name()?;
        let context = self.pipeline(false, Kind::Close)?;
        self.definition("block", name, offset)?;
        Ok(Node::Invoke(Some(context)))
    }

    fn define(&mut self, offset: usize) -> Parsed<()> {
        if self.depth > 0 {
            let help = "add the `end` that is missing before it, or move it to the top level";
            return Err(Fault::new(offset, "`define` is inside another block", help));
        }
        let name = self.template_name()?;
        self.close("the template's name")?;
        self.definition("define", name, offset)
    }

    /// The body of a named template, which sees neither the variables nor the loops around it.
    fn definition(&mut self, keyword: &str, name: Cow<'a, str>, offset: usize) -> Parsed<()> {
        let scope = mem::replace(&mut self.scope, Scope::new(()));
        let in_range = mem::take(&mut self.in_range);
        let body = self.nested(offset, |parser| parser.last_body(keyword, offset))?;
        (self.scope, self.in_range) = (scope, in_range);
        let is_empty = body.is_empty() && !self.lexer.has_text_since(offset);
        if !is_empty && !self.filled.insert(name.clone()) {
            let message = format!("template `{}` is defined twice", excerpt(name.as_bytes()));
            return Err(Fault::new(
                offset,
                message,
                "rename or remove one of the definitions",
            ));
        }
        self.definitions.push(Definition { name, offset, body });
        Ok(())
    }

    /// `break` or `continue`.
    fn jump(&mut self, keyword: &str, offset: usize) -> Parsed<()> {
        if !self.in_range {
            let message = format!("`{keyword}` is outside a `range`");
            return Err(Fault::new(
                offset,
                message,
                "remove it, or move it into the loop's body",
            ));
        }
        self.close(&format!("`{keyword}`"))
    }

    fn template_name(&mut self) -> Parsed<Cow<'a, str>> {
        let token = self.lexer.next()?;
        if token.kind != Kind::String {
            let help = "give the template's name in double quotes; only `include` can compute one";
            return Err(token.unexpected(help));
        }
        string(&token)
    }

    fn close(&mut self, after: &str) -> Parsed<()> {
        let token = self.lexer.next()?;
        if token.kind != Kind::Close {
            return Err(token.unexpected(format!("close the action with `}}}}` after {after}")));
        }
        Ok(())
    }
}

/// Whether `word` may only start an action.
pub(super) fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "block"
            | "break"
            | "continue"
            | "define"
            | "else"
            | "end"
            | "if"
            | "range"
            | "template"
            | "with"
    )
}

fn unclosed(keyword: &str, offset: usize) -> Fault {
    let help = "add the `{{ end }}` that it, or a block inside it, is missing";
    Fault::new(offset, format!("`{keyword}` is never closed"), help)
}
