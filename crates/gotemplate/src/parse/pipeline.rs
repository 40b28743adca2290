//! Parses the inside of an action: variable declarations, followed by commands joined by `|`.

use std::borrow::Cow;

use charthouse_core::suggest::nearest;

use crate::{
    ast::{Command, Operand, Pipeline, Term},
    error::{OffsetError, ParseResult, excerpt},
    lexer::{Token, TokenKind, is_keyword},
    literal,
    state::Parser,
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
        loop {
            let token = self.lexer.peek()?;
            match token.kind {
                TokenKind::Close | TokenKind::CloseParen => {
                    self.lexer.next()?;
                    return match misplaced_end(&token, end, &pipeline) {
                        Some(error) => Err(error),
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
            pipeline.variables.push(name);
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
        let mut arguments = Vec::new();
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
                _ if token.follows_space => arguments.push(self.operand()?),
                _ => return Err(token.unexpected("put a space between arguments")),
            }
        }
        Ok(Command { head, arguments })
    }

    fn operand(&mut self) -> ParseResult<Operand<'a>> {
        let token = self.lexer.next()?;
        let offset = token.offset;
        let term = match token.kind {
            TokenKind::Fields(fields) => {
                return Ok(Operand {
                    offset,
                    term: Term::Dot,
                    fields,
                });
            }
            TokenKind::Dot => Term::Dot,
            TokenKind::Number => Term::Number,
            TokenKind::String => Term::String(string(&token)?),
            TokenKind::Word("true" | "false" | "nil") => Term::Constant,
            TokenKind::Word(name) if !is_keyword(name) => {
                self.calls.push((name, offset));
                Term::Function(name)
            }
            TokenKind::Variable(name) if self.scope.find(name).is_some() => Term::Variable(name),
            TokenKind::Variable(name) => return Err(self.undefined(name, offset)),
            TokenKind::OpenParen => {
                let inner = self.nested(offset, |parser| {
                    parser.pipeline(false, TokenKind::CloseParen)
                });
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
}

/// Returns the value of a string token.
pub(crate) fn string<'a>(token: &Token<'a>) -> ParseResult<Cow<'a, str>> {
    literal::string(token.text).ok_or_else(|| {
        let message = format!("invalid escape in the string `{}`", excerpt(token.text));
        OffsetError::new(
            token.offset,
            message,
            "double the backslash, or put the string in backticks",
        )
    })
}

/// Returns whether the operand can be called or have fields. Literals and a bare dot can't.
fn is_executable(operand: &Operand<'_>) -> bool {
    match operand.term {
        Term::Dot => !operand.fields.is_empty(),
        Term::Variable(_) | Term::Function(_) | Term::Group(_) => true,
        Term::String(_) | Term::Number | Term::Constant => false,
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
