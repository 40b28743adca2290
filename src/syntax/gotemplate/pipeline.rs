//! The inside of an action: variables being set, then commands joined by `|`.

use std::borrow::Cow;

use super::ast::{Command, Operand, Pipeline, Term};
use super::lexer::{Kind, Token};
use super::literal;
use super::parser::{Parser, is_keyword};
use super::source::{Fault, Parsed, excerpt};
use crate::domain::suggest::nearest;

impl<'a> Parser<'a> {
    /// Parses a pipeline up to and including `end`, which is `}}` or `)`.
    pub(super) fn pipeline(&mut self, is_range: bool, end: Kind<'a>) -> Parsed<Pipeline<'a>> {
        let mut pipeline = Pipeline::default();
        self.declarations(is_range, &mut pipeline)?;
        loop {
            let token = self.lexer.peek()?;
            match token.kind {
                Kind::Close | Kind::CloseParen => {
                    self.lexer.next()?;
                    return match misplaced_end(&token, end, &pipeline) {
                        Some(fault) => Err(fault),
                        None => Ok(pipeline),
                    };
                }
                _ => {
                    let command = self.command()?;
                    if !pipeline.commands.is_empty() && !is_executable(&command.head) {
                        return Err(not_executable(&token, pipeline.commands.len() + 1));
                    }
                    pipeline.commands.push(command);
                }
            }
        }
    }

    /// Like Go, this brings a variable into scope before its value is read, and even with `=`:
    /// both mistakes only show when the template runs.
    fn declarations(&mut self, is_range: bool, pipeline: &mut Pipeline<'a>) -> Parsed<()> {
        while let Kind::Variable(name) = self.lexer.peek()?.kind {
            let mut ahead = self.lexer;
            ahead.next()?;
            let operator = ahead.next()?;
            if !matches!(operator.kind, Kind::Declare | Kind::Assign | Kind::Comma) {
                break;
            }
            self.lexer = ahead;
            self.scope.declare(name, ());
            pipeline.variables.push(name);
            if operator.kind != Kind::Comma {
                pipeline.reassigns = operator.kind == Kind::Assign;
                break;
            }
            if !is_range || pipeline.variables.len() > 1 {
                let help = "set one variable, or two in a `range`";
                return Err(Fault::new(
                    operator.offset,
                    "too many variables are declared",
                    help,
                ));
            }
            let second = self.lexer.peek()?;
            if !matches!(second.kind, Kind::Variable(_)) {
                return Err(second.unexpected("name two variables, as in `range $key, $value :=`"));
            }
        }
        Ok(())
    }

    /// Parses one command and the `|` after it, if any. Go allows a `|` after the last one too.
    fn command(&mut self) -> Parsed<Command<'a>> {
        let head = self.operand()?;
        let mut arguments = Vec::new();
        loop {
            let token = self.lexer.peek()?;
            match token.kind {
                Kind::Close | Kind::CloseParen => break,
                Kind::Pipe => {
                    self.lexer.next()?;
                    break;
                }
                Kind::Comma | Kind::Declare | Kind::Assign => return Err(not_a_value(&token)),
                _ if token.spaced => arguments.push(self.operand()?),
                _ => return Err(token.unexpected("put a space between arguments")),
            }
        }
        Ok(Command { head, arguments })
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        let token = self.lexer.next()?;
        let offset = token.offset;
        let term = match token.kind {
            Kind::Fields(fields) => {
                return Ok(Operand {
                    offset,
                    term: Term::Dot,
                    fields,
                });
            }
            Kind::Dot => Term::Dot,
            Kind::Number => Term::Number,
            Kind::String => Term::String(string(&token)?),
            Kind::Word("true" | "false" | "nil") => Term::Constant,
            Kind::Word(name) if !is_keyword(name) => {
                self.calls.push((name, offset));
                Term::Function(name)
            }
            Kind::Variable(name) if self.scope.find(name).is_some() => Term::Variable(name),
            Kind::Variable(name) => return Err(self.undefined(name, offset)),
            Kind::OpenParen => {
                let inner = self.nested(offset, |parser| parser.pipeline(false, Kind::CloseParen));
                Term::Group(Box::new(inner?))
            }
            _ => return Err(not_a_value(&token)),
        };
        let mut operand = Operand {
            offset,
            term,
            fields: "",
        };
        let next = self.lexer.peek()?;
        if let Kind::Fields(fields) = next.kind
            && !next.spaced
        {
            if !is_executable(&operand) {
                return Err(next.unexpected("put a space before it, or remove what precedes it"));
            }
            self.lexer.next()?;
            operand.fields = fields;
        }
        Ok(operand)
    }

    fn undefined(&self, name: &str, offset: usize) -> Fault {
        let help = match nearest(name, self.scope.names()) {
            Some(known) => format!(
                "use `{}`, or declare it with `:=`",
                excerpt(known.as_bytes())
            ),
            None => "declare it with `:=` earlier in this block or one around it".to_owned(),
        };
        Fault::new(
            offset,
            format!("undefined variable `{}`", excerpt(name.as_bytes())),
            help,
        )
    }
}

/// The value of a string token.
pub(super) fn string<'a>(token: &Token<'a>) -> Parsed<Cow<'a, str>> {
    literal::string(token.text).ok_or_else(|| {
        let message = format!("invalid escape in the string `{}`", excerpt(token.text));
        Fault::new(
            token.offset,
            message,
            "double the backslash, or put the string in backticks",
        )
    })
}

/// Whether the operand could be called or have fields, which literals and a bare dot can't.
fn is_executable(operand: &Operand<'_>) -> bool {
    match operand.term {
        Term::Dot => !operand.fields.is_empty(),
        Term::Variable(_) | Term::Function(_) | Term::Group(_) => true,
        Term::String(_) | Term::Number | Term::Constant => false,
    }
}

/// Why `token` can't end the pipeline, if it can't.
fn misplaced_end(token: &Token<'_>, end: Kind<'_>, pipeline: &Pipeline<'_>) -> Option<Fault> {
    let (message, help) = match token.kind {
        Kind::Close if end != Kind::Close => ("unclosed `(`", "add the missing `)`"),
        Kind::CloseParen if end == Kind::Close => ("unmatched `)`", "remove it, or add its `(`"),
        _ if pipeline.commands.is_empty() => ("missing value", "add a value or a call here"),
        _ => return None,
    };
    Some(Fault::new(token.offset, message, help))
}

fn not_executable(token: &Token<'_>, stage: usize) -> Fault {
    let message = format!("non-executable command in pipeline stage {stage}");
    Fault::new(
        token.offset,
        message,
        "put a function after `|`, such as `default`",
    )
}

fn not_a_value(token: &Token<'_>) -> Fault {
    token.unexpected(match token.kind {
        Kind::Word("template") => "use `include` to get a template's output as a value",
        Kind::Word(_) => "start a new action for this keyword",
        Kind::Comma => "separate arguments with spaces only",
        Kind::Declare | Kind::Assign => "set a variable as `$name := value`, or compare with `eq`",
        _ => "put a value or a call before it; for a logical or, call `or`",
    })
}
