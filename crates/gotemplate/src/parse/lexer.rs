//! Finds the actions in a template and splits them into tokens.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::{
    error::{OffsetError, ParseResult},
    literal,
};
use crate::{ast::Number, fault::excerpt};

static OPEN: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("{{"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TokenKind<'a> {
    /// A keyword, a function's name, `true`, `false` or `nil`.
    Word(&'a str),
    Variable(&'a str),
    /// One or more fields with nothing between them, such as `.Values.image`.
    Fields(&'a str),
    Dot,
    /// A quoted or raw string. Its escapes have not been checked yet.
    String,
    /// A valid number or character constant.
    Number(Number),
    Declare,
    Assign,
    Comma,
    Pipe,
    OpenParen,
    CloseParen,
    /// The `}}` that ends the action.
    Close,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) kind: TokenKind<'a>,
    pub(crate) offset: usize,
    pub(crate) text: &'a [u8],
    /// Whether whitespace precedes the token.
    pub(crate) follows_space: bool,
}

impl Token<'_> {
    pub(crate) fn unexpected(&self, help: impl Into<String>) -> OffsetError {
        let message = format!("unexpected `{}`", excerpt(self.text.trim_ascii()));
        OffsetError::new(self.offset, message, help)
    }
}

/// What follows a piece of text.
pub(crate) enum AfterText {
    /// An action, which the lexer has entered. This is the offset of its `{{`.
    Action(usize),
    /// A comment, which the lexer has skipped.
    Comment,
    EndOfFile,
}

/// A cursor over the source. Copy it to look ahead by more than one token.
#[derive(Clone, Copy)]
pub(crate) struct Lexer<'a> {
    source: &'a [u8],
    offset: usize,
    /// The offset of the current action's `{{`.
    action: usize,
    /// Whether the last action or comment ended with a trim marker.
    trims_text: bool,
    peeked: Option<Token<'a>>,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(source: &'a [u8]) -> Self {
        Self {
            source,
            offset: 0,
            action: 0,
            trims_text: false,
            peeked: None,
        }
    }

    /// Reads the text up to the next action or comment. Returns its offset, the text without the
    /// whitespace that trim markers remove, and what follows it.
    pub(crate) fn text(&mut self) -> ParseResult<(usize, &'a [u8], AfterText)> {
        if self.trims_text {
            self.skip_spaces();
        }
        let (start, rest) = (self.offset, self.rest());
        let Some(length) = OPEN.find(rest) else {
            self.offset = self.source.len();
            return Ok((start, rest, AfterText::EndOfFile));
        };
        let mut text = &rest[..length];
        self.action = start + length;
        self.offset = self.action + 2;
        if matches!(self.rest(), [b'-', next, ..] if is_space(*next)) {
            self.offset += 2;
            while let [before @ .., last] = text
                && is_space(*last)
            {
                text = before;
            }
        }
        if !self.rest().starts_with(b"/*") {
            return Ok((start, text, AfterText::Action(self.action)));
        }
        self.comment()?;
        Ok((start, text, AfterText::Comment))
    }

    pub(crate) fn peek(&mut self) -> ParseResult<Token<'a>> {
        let token = self.next()?;
        self.peeked = Some(token);
        Ok(token)
    }

    pub(crate) fn next(&mut self) -> ParseResult<Token<'a>> {
        if let Some(token) = self.peeked.take() {
            return Ok(token);
        }
        let before = self.offset;
        self.skip_spaces();
        let (offset, rest) = (self.offset, self.rest());
        let follows_space = offset > before;
        let (kind, length) = match rest {
            [b'}', b'}', ..] => (TokenKind::Close, 2),
            [b'-', b'}', b'}', ..] if follows_space => (TokenKind::Close, 3),
            [b':', b'=', ..] => (TokenKind::Declare, 2),
            [b'=', ..] => (TokenKind::Assign, 1),
            [b',', ..] => (TokenKind::Comma, 1),
            [b'|', ..] => (TokenKind::Pipe, 1),
            [b'(', ..] => (TokenKind::OpenParen, 1),
            [b')', ..] => (TokenKind::CloseParen, 1),
            [quote @ (b'"' | b'`'), ..] => (TokenKind::String, self.quoted(*quote)?),
            [b'\'', ..] => self.character()?,
            [b'+' | b'-' | b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number()?,
            [b'.', ..] => match self.name(fields_length(rest).max(1))? {
                "." => (TokenKind::Dot, 1),
                fields => (TokenKind::Fields(fields), fields.len()),
            },
            [b'$', name @ ..] => {
                let name = self.name(1 + word_length(name))?;
                (TokenKind::Variable(name), name.len())
            }
            _ => match word_length(rest) {
                0 => return Err(self.unexpected_character(offset)),
                length => (TokenKind::Word(self.name(length)?), length),
            },
        };
        self.offset += length;
        self.trims_text = rest[0] == b'-';
        Ok(Token {
            kind,
            offset,
            text: &rest[..length],
            follows_space,
        })
    }

    fn skip_spaces(&mut self) {
        self.offset += self.rest().iter().take_while(|b| is_space(**b)).count();
    }

    fn rest(&self) -> &'a [u8] {
        &self.source[self.offset..]
    }

    fn comment(&mut self) -> ParseResult<()> {
        self.offset += 2;
        let Some(length) = memmem::find(self.rest(), b"*/") else {
            return Err(OffsetError::new(
                self.action,
                "unclosed comment",
                "close it with `*/}}`",
            ));
        };
        self.offset += length + 2;
        self.trims_text = !self.rest().starts_with(b"}}");
        self.offset += match self.rest() {
            [b'}', b'}', ..] => 2,
            [space, b'-', b'}', b'}', ..] if is_space(*space) => 4,
            _ => {
                return Err(OffsetError::new(
                    self.offset - 2,
                    "comment ends before the closing braces",
                    "end it with exactly `*/}}` or `*/ -}}`",
                ));
            }
        };
        Ok(())
    }

    /// Returns the name of `length` bytes at the cursor, if the next character can end a name.
    fn name(&self, length: usize) -> ParseResult<&'a str> {
        let (name, after) = self.rest().split_at(length);
        let ended = match after {
            [b'.' | b',' | b'|' | b':' | b'(' | b')', ..] | [b'}', b'}', ..] => true,
            other => other.first().is_some_and(|byte| is_space(*byte)),
        };
        match str::from_utf8(name) {
            Ok(name) if ended => Ok(name),
            _ => Err(self.unexpected_character(self.offset + length)),
        }
    }

    /// Returns the length of the literal at the cursor, including both quotes.
    fn quoted(&self, quote: u8) -> ParseResult<usize> {
        let raw = quote == b'`';
        let mut escaped = false;
        for (index, &byte) in self.rest().iter().enumerate().skip(1) {
            if byte == quote && !escaped {
                return Ok(index + 1);
            } else if byte == b'\n' && !raw {
                break;
            }
            escaped = byte == b'\\' && !escaped && !raw;
        }
        let (what, help) = match quote {
            b'`' => ("raw string", "close it with a backtick"),
            b'"' => ("string", "close it with `\"` on the same line"),
            _ => ("character constant", "close it with `'` on the same line"),
        };
        Err(OffsetError::new(
            self.offset,
            format!("unterminated {what}"),
            help,
        ))
    }

    fn character(&self) -> ParseResult<(TokenKind<'a>, usize)> {
        let length = self.quoted(b'\'')?;
        let text = &self.rest()[..length];
        if let Some(code) = literal::character(text) {
            return Ok((TokenKind::Number(Number::Int(code.into())), length));
        }
        let message = format!("malformed character constant `{}`", excerpt(text));
        Err(OffsetError::new(
            self.offset,
            message,
            "put strings in double quotes",
        ))
    }

    fn number(&self) -> ParseResult<(TokenKind<'a>, usize)> {
        let rest = self.rest();
        let (length, number) = literal::number(rest);
        let suffix = word_length(&rest[length..]);
        if let (Some(number), 0) = (number, suffix) {
            return Ok((TokenKind::Number(number), length));
        }
        let (message, help) = match &rest[..length + suffix] {
            [b'-'] | [b'-', b'a'..=b'z', ..] => (
                "misplaced `-`".to_owned(),
                "write trim markers as `{{- ` and ` -}}`, with a space on the inner side only",
            ),
            text => (
                format!("invalid number `{}`", excerpt(text)),
                "write a number that fits in 64 bits, or put the text in double quotes",
            ),
        };
        Err(OffsetError::new(self.offset, message, help))
    }

    /// Returns the error for a character that is not allowed at `offset`.
    fn unexpected_character(&self, offset: usize) -> OffsetError {
        let rest = &self.source[offset..];
        let help = match rest {
            [] | [b'{', b'{', ..] => {
                let help = "close it with `}}`; to nest a call, use parentheses";
                return OffsetError::new(self.action, "unclosed action", help);
            }
            [b'}', ..] => "close the action with `}}`",
            [b'-', b'}', b'}', ..] => "put a space before `-}}`",
            [b'-', ..] => "read a key that has a dash with `index`, as in `index .Values \"a-b\"`",
            [b'/', b'*', ..] => "start a comment with exactly `{{/*` or `{{- /*`",
            [b'=', ..] => "put a space before `=`",
            _ => "remove it, or close the action with `}}` before it",
        };
        let character = first_char(rest).unwrap_or(char::REPLACEMENT_CHARACTER);
        let shown = if character.is_ascii_graphic() {
            format!("`{character}`")
        } else {
            format!("U+{:04X}", u32::from(character))
        };
        OffsetError::new(
            offset,
            format!("unexpected character {shown} in an action"),
            help,
        )
    }
}

/// Returns whether `word` is a keyword, which is only allowed at the start of an action.
pub(crate) fn is_keyword(word: &str) -> bool {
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

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

fn first_char(text: &[u8]) -> Option<char> {
    text[..text.len().min(4)]
        .utf8_chunks()
        .next()?
        .valid()
        .chars()
        .next()
}

/// Returns the length of the letters, digits and underscores at the start of `text`.
///
/// Outside ASCII this allows a little more than Go does (`²`, some combining marks), because the
/// standard library doesn't expose Unicode's general categories.
fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(&byte) = text.get(length) {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            length += 1;
        } else if !byte.is_ascii()
            && let Some(letter) = first_char(&text[length..]).filter(|c| c.is_alphanumeric())
        {
            length += letter.len_utf8();
        } else {
            break;
        }
    }
    length
}

/// Returns the length of the `.name` sequence at the start of `text`. A digit after a dot starts a
/// number instead.
fn fields_length(text: &[u8]) -> usize {
    let mut length = 0;
    while let [b'.', name @ ..] = &text[length..]
        && !name.first().is_some_and(u8::is_ascii_digit)
        && let word @ 1.. = word_length(name)
    {
        length += 1 + word;
    }
    length
}
