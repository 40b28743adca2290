//! Parses the inside of an action: variable declarations, followed by commands joined by `|`.

use std::borrow::Cow;

use charthouse_core::suggest::nearest;

use super::{
    error::{OffsetError, ParseResult},
    lexer::{Token, TokenKind, is_keyword},
    literal,
    state::{Parser, close_list},
};
use crate::{
    ast::{Command, Operand, Pipeline, Term},
    fault::excerpt,
    functions,
};

impl<'a> Parser<'a> {
    /// Parses a pipeline up to and including `end`, which is `}}` or `)`.
    pub(crate) fn pipeline(
        &mut self,
        is_range: bool,
        end: TokenKind<'a>,
    ) -> ParseResult<Pipeline<'a>> {
        let mut pipeline = Pipeline::default();
        self.declarations(is_range, &mut pipeline)?;
        let start = self.commands.len();
        loop {
            let token = self.lexer.peek()?;
            match token.kind {
                TokenKind::Close | TokenKind::CloseParen => {
                    self.lexer.next()?;
                    pipeline.commands = close_list(self.arena, &mut self.commands, start);
                    return match misplaced_end(&token, end, &pipeline) {
                        Some(error) => Err(error),
                        None => Ok(pipeline),
                    };
                }
                _ => {
                    let command = self.command()?;
                    let stage = self.commands.len() - start + 1;
                    if stage > 1 && !is_executable(&command.head) {
                        return Err(not_executable(&token, stage));
                    }
                    self.commands.push(command);
                }
            }
        }
    }

    /// Parses the variables that a pipeline sets. Like Go, this brings a variable into scope before
    /// its value is parsed, and does so even for `=`. Go only reports those two mistakes when the
    /// template runs.
    fn declarations(&mut self, is_range: bool, pipeline: &mut Pipeline<'a>) -> ParseResult<()> {
        while let TokenKind::Variable(name) = self.lexer.peek()?.kind {
            let mut ahead = self.lexer;
            ahead.next()?;
            let operator = ahead.next()?;
            if !matches!(
                operator.kind,
                TokenKind::Declare | TokenKind::Assign | TokenKind::Comma
            ) {
                break;
            }
            self.lexer = ahead;
            self.scope.declare(name, ());
            pipeline.variables = match pipeline.variables {
                [first] => self.arena.alloc([*first, name]),
                _ => self.arena.alloc([name]),
            };
            if operator.kind != TokenKind::Comma {
                pipeline.reassigns = operator.kind == TokenKind::Assign;
                break;
            }
            if !is_range || pipeline.variables.len() > 1 {
                let help = "set one variable, or two in a `range`";
                return Err(OffsetError::new(
                    operator.offset,
                    "too many variables are declared",
                    help,
                ));
            }
            let second = self.lexer.peek()?;
            if !matches!(second.kind, TokenKind::Variable(_)) {
                return Err(second.unexpected("name two variables, as in `range $key, $value :=`"));
            }
        }
        Ok(())
    }

    /// Parses one command and the `|` after it, if any. Go allows a `|` after the last one too.
    fn command(&mut self) -> ParseResult<Command<'a>> {
        let head = self.operand()?;
        let start = self.operands.len();
        loop {
            let token = self.lexer.peek()?;
            match token.kind {
                TokenKind::Close | TokenKind::CloseParen => break,
                TokenKind::Pipe => {
                    self.lexer.next()?;
                    break;
                }
                TokenKind::Comma | TokenKind::Declare | TokenKind::Assign => {
                    return Err(not_a_value(&token));
                }
                _ if token.follows_space => {
                    let argument = self.operand()?;
                    self.operands.push(argument);
                }
                _ => return Err(token.unexpected("put a space between arguments")),
            }
        }
        let arguments = close_list(self.arena, &mut self.operands, start);
        Ok(Command { head, arguments })
    }

    fn operand(&mut self) -> ParseResult<Operand<'a>> {
        let token = self.lexer.next()?;
        let offset = token.offset;
        self.count_item(offset)?;
        let term = match token.kind {
            TokenKind::Fields(fields) => {
                return Ok(Operand {
                    offset,
                    term: Term::Dot,
                    fields,
                });
            }
            TokenKind::Dot => Term::Dot,
            TokenKind::Number(number) => Term::Number(number),
            TokenKind::String => Term::String(self.string(&token)?),
            TokenKind::Word("true") => Term::Bool(true),
            TokenKind::Word("false") => Term::Bool(false),
            TokenKind::Word("nil") => Term::Nil,
            TokenKind::Word(name) if let Some(function) = functions::find(name) => {
                Term::Function(function)
            }
            TokenKind::Word(name) if !is_keyword(name) => {
                self.unknown_calls.push((name, offset));
                Term::UnknownFunction
            }
            TokenKind::Variable(name) if self.scope.find(name).is_some() => Term::Variable(name),
            TokenKind::Variable(name) => return Err(self.undefined(name, offset)),
            TokenKind::OpenParen => {
                let inner = self.nested(offset, |parser| {
                    parser.pipeline(false, TokenKind::CloseParen)
                });
                Term::Group(self.arena.alloc(inner?))
            }
            _ => return Err(not_a_value(&token)),
        };
        let mut operand = Operand {
            offset,
            term,
            fields: "",
        };
        let next = self.lexer.peek()?;
        if let TokenKind::Fields(fields) = next.kind
            && !next.follows_space
        {
            if !is_executable(&operand) {
                return Err(next.unexpected("put a space before it, or remove what precedes it"));
            }
            self.lexer.next()?;
            operand.fields = fields;
        }
        Ok(operand)
    }

    fn undefined(&self, name: &str, offset: usize) -> OffsetError {
        let help = match nearest(name, self.scope.names()) {
            Some(known) => format!(
                "use `{}`, or declare it with `:=`",
                excerpt(known.as_bytes())
            ),
            None => "declare it with `:=` earlier in this block or one around it".to_owned(),
        };
        OffsetError::new(
            offset,
            format!("undefined variable `{}`", excerpt(name.as_bytes())),
            help,
        )
    }

    /// Returns the value of a string token.
    pub(crate) fn string(&self, token: &Token<'a>) -> ParseResult<&'a [u8]> {
        match literal::string(token.text) {
            Some(Cow::Borrowed(text)) => Ok(text),
            Some(Cow::Owned(text)) => Ok(self.arena.alloc_slice_copy(&text)),
            None => Err(OffsetError::new(
                token.offset,
                format!("invalid escape in the string `{}`", excerpt(token.text)),
                "double the backslash, or put the string in backticks",
            )),
        }
    }
}

/// Returns whether the operand can be called or have fields. Literals and a bare dot can't.
fn is_executable(operand: &Operand<'_>) -> bool {
    match operand.term {
        Term::Dot => !operand.fields.is_empty(),
        Term::Variable(_) | Term::Function(_) | Term::UnknownFunction | Term::Group(_) => true,
        Term::String(_) | Term::Number(_) | Term::Bool(_) | Term::Nil => false,
    }
}

/// Returns an error if `token` can't end the pipeline.
fn misplaced_end(
    token: &Token<'_>,
    end: TokenKind<'_>,
    pipeline: &Pipeline<'_>,
) -> Option<OffsetError> {
    let (message, help) = match token.kind {
        TokenKind::Close if end != TokenKind::Close => ("unclosed `(`", "add the missing `)`"),
        TokenKind::CloseParen if end == TokenKind::Close => {
            ("unmatched `)`", "remove it, or add its `(`")
        }
        _ if pipeline.commands.is_empty() => ("missing value", "add a value or a call here"),
        _ => return None,
    };
    Some(OffsetError::new(token.offset, message, help))
}

fn not_executable(token: &Token<'_>, stage: usize) -> OffsetError {
    let message = format!("non-executable command in pipeline stage {stage}");
    OffsetError::new(
        token.offset,
        message,
        "put a function after `|`, such as `default`",
    )
}

fn not_a_value(token: &Token<'_>) -> OffsetError {
    token.unexpected(match token.kind {
        TokenKind::Word("template") => "use `include` to get a template's output as a value",
        TokenKind::Word(_) => "start a new action for this keyword",
        TokenKind::Comma => "separate arguments with spaces only",
        TokenKind::Declare | TokenKind::Assign => {
            "set a variable as `$name := value`, or compare with `eq`"
        }
        _ => "put a value or a call before it; for a logical or, call `or`",
    })
}
