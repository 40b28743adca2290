//! Splits KCL source into tokens and groups them into logical lines.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Name,
    Number,
    String,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: TokenKind,
    pub(super) text: &'a str,
    pub(super) start: usize,
}

impl Token<'_> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// A logical line, including the lines joined to it by brackets or backslashes. It has at least one
/// token.
pub(super) struct Statement<'a> {
    pub(super) indent: usize,
    pub(super) line: u32,
    pub(super) tokens: Vec<Token<'a>>,
    /// The comments directly above the statement or, if there are none, the comment at its end.
    pub(super) comments: Vec<&'a str>,
}

pub(super) struct Lexer<'a> {
    source: &'a str,
    offset: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        let offset = source.len() - source.trim_start_matches('\u{feff}').len();
        Self {
            source,
            offset,
            line: 1,
            line_start: offset,
        }
    }

    fn peek(&self, ahead: usize) -> Option<u8> {
        self.source.as_bytes().get(self.offset + ahead).copied()
    }

    fn skip_while(&mut self, predicate: impl Fn(u8) -> bool) {
        while self.peek(0).is_some_and(&predicate) {
            self.offset += 1;
        }
    }

    /// Consumes the newline at the cursor.
    fn newline(&mut self) {
        self.offset += 1;
        self.line = self.line.saturating_add(1);
        self.line_start = self.offset;
    }

    /// Returns whether a schema starts at the cursor. A schema ends any bracket that was left open.
    fn at_schema(&self) -> bool {
        let rest = self.source[self.offset..].strip_prefix("schema ");
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
    }

    fn string(&mut self, quote: u8) {
        let is_triple = |lexer: &Self| lexer.peek(1) == Some(quote) && lexer.peek(2) == Some(quote);
        let is_multiline = is_triple(self);
        let width = if is_multiline { 3 } else { 1 };
        self.offset += width;
        while let Some(byte) = self.peek(0) {
            match byte {
                b'\n' if is_multiline => self.newline(),
                b'\n' => return,
                b'\\' => {
                    self.offset += 1;
                    match self.peek(0) {
                        Some(b'\n') => self.newline(),
                        Some(b'\\' | b'"' | b'\'') => self.offset += 1,
                        _ => {}
                    }
                }
                _ if byte == quote && (!is_multiline || is_triple(self)) => {
                    self.offset += width;
                    return;
                }
                _ => self.offset += 1,
            }
        }
    }

    fn token(&mut self, first: u8) -> Token<'a> {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
        let start = self.offset;
        let kind = match (first, self.peek(1)) {
            (b'"' | b'\'', _) => {
                self.string(first);
                TokenKind::String
            }
            (b'r' | b'R', Some(quote @ (b'"' | b'\''))) => {
                self.offset += 1;
                self.string(quote);
                TokenKind::String
            }
            (b'0'..=b'9', _) => {
                self.skip_while(|byte| is_word(byte) || byte == b'.');
                let in_exponent = self.source[..self.offset].ends_with(['e', 'E']);
                if in_exponent && matches!(self.peek(0), Some(b'+' | b'-')) {
                    self.offset += 1;
                    self.skip_while(is_word);
                }
                TokenKind::Number
            }
            _ if first == b'$' || is_word(first) => {
                self.offset += 1;
                self.skip_while(is_word);
                TokenKind::Name
            }
            (b'=' | b'!' | b'<' | b'>' | b'|' | b'+', Some(b'=')) | (b'-', Some(b'>')) => {
                self.offset += 2;
                TokenKind::Symbol
            }
            _ => {
                self.offset += 1;
                TokenKind::Symbol
            }
        };
        Token {
            kind,
            text: &self.source[start..self.offset],
            start,
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Statement<'a>;

    fn next(&mut self) -> Option<Statement<'a>> {
        let (mut tokens, mut comments) = (Vec::new(), Vec::new());
        let (mut indent, mut line, mut depth) = (0, 0, 0_usize);
        let (mut is_blank, mut is_joined) = (true, false);
        while let Some(byte) = self.peek(0) {
            match byte {
                b'\n' => {
                    self.newline();
                    if tokens.is_empty() && is_blank {
                        comments.clear();
                    }
                    if !tokens.is_empty() && ((depth == 0 && !is_joined) || self.at_schema()) {
                        break;
                    }
                    (is_blank, is_joined) = (true, false);
                }
                b' ' | b'\t' | b'\r' => self.offset += 1,
                b'\\' => {
                    self.offset += 1;
                    is_joined = true;
                }
                b'#' => {
                    let start = self.offset;
                    self.skip_while(|byte| byte != b'\n');
                    if tokens.is_empty() || (depth == 0 && comments.is_empty()) {
                        comments.push(
                            self.source[start..self.offset]
                                .trim_start_matches('#')
                                .trim(),
                        );
                    }
                    is_blank = false;
                }
                _ => {
                    if tokens.is_empty() {
                        (indent, line) = (self.offset - self.line_start, self.line);
                    }
                    match byte {
                        b'(' | b'[' | b'{' => depth += 1,
                        b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                        _ => {}
                    }
                    tokens.push(self.token(byte));
                    is_joined = false;
                }
            }
        }
        (!tokens.is_empty()).then_some(Statement {
            indent,
            line,
            tokens,
            comments,
        })
    }
}

/// Returns all tokens in `source`.
pub(super) fn tokens(source: &str) -> Vec<Token<'_>> {
    Lexer::new(source)
        .flat_map(|statement| statement.tokens)
        .collect()
}

/// Splits `tokens` at the first of `words` that is outside all brackets.
pub(super) fn split<'t, 'a>(
    tokens: &'t [Token<'a>],
    words: &[&str],
) -> (&'t [Token<'a>], Option<&'t [Token<'a>]>) {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            word if depth == 0 && words.contains(&word) => {
                return (&tokens[..index], Some(&tokens[index + 1..]));
            }
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    (tokens, None)
}

/// The tokens that have not been read yet.
pub(super) struct Cursor<'t, 'a>(pub(super) &'t [Token<'a>]);

impl<'a> Cursor<'_, 'a> {
    pub(super) fn take(&mut self) -> Option<Token<'a>> {
        self.0.split_off_first().copied()
    }

    pub(super) fn at(&self, word: &str) -> bool {
        self.0.first().is_some_and(|token| token.text == word)
    }

    /// Consumes `word` if it is the next token.
    pub(super) fn eat(&mut self, word: &str) -> bool {
        self.at(word) && self.take().is_some()
    }

    /// Consumes a name and returns it without its `$` escape.
    pub(super) fn name(&mut self) -> Option<&'a str> {
        self.0
            .first()
            .filter(|token| token.kind == TokenKind::Name)?;
        Some(self.take()?.text.trim_start_matches('$'))
    }

    /// Consumes a sequence of names separated by dots.
    pub(super) fn dotted(&mut self) -> Option<String> {
        let mut path = self.name()?.to_owned();
        while self.eat(".") {
            path.push('.');
            path.push_str(self.name()?);
        }
        Some(path)
    }
}
