//! Tokens, grouped into logical lines.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Number,
    Text,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) start: usize,
}

impl Token<'_> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// A line, with those that brackets or backslashes join to it. It has at least one token.
pub(super) struct Statement<'a> {
    pub(super) indent: usize,
    pub(super) line: u32,
    pub(super) tokens: Vec<Token<'a>>,
    /// The comments right above it, or else the one at its end.
    pub(super) comments: Vec<&'a str>,
}

pub(super) struct Lexer<'a> {
    source: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        let at = source.len() - source.trim_start_matches('\u{feff}').len();
        Self {
            source,
            at,
            line: 1,
            line_start: at,
        }
    }

    fn peek(&self, ahead: usize) -> Option<u8> {
        self.source.as_bytes().get(self.at + ahead).copied()
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        while self.peek(0).is_some_and(&wanted) {
            self.at += 1;
        }
    }

    /// Steps over the newline that comes next.
    fn newline(&mut self) {
        self.at += 1;
        self.line = self.line.saturating_add(1);
        self.line_start = self.at;
    }

    /// Whether a schema starts here, which ends a bracket that was left open.
    fn at_schema(&self) -> bool {
        let rest = self.source[self.at..].strip_prefix("schema ");
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
    }

    fn string(&mut self, quote: u8) {
        let is_triple = |it: &Self| it.peek(1) == Some(quote) && it.peek(2) == Some(quote);
        let long = is_triple(self);
        let width = if long { 3 } else { 1 };
        self.at += width;
        while let Some(byte) = self.peek(0) {
            match byte {
                b'\n' if long => self.newline(),
                b'\n' => return,
                b'\\' => {
                    self.at += 1;
                    match self.peek(0) {
                        Some(b'\n') => self.newline(),
                        Some(b'\\' | b'"' | b'\'') => self.at += 1,
                        _ => {}
                    }
                }
                _ if byte == quote && (!long || is_triple(self)) => {
                    self.at += width;
                    return;
                }
                _ => self.at += 1,
            }
        }
    }

    fn token(&mut self, first: u8) -> Token<'a> {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
        let start = self.at;
        let kind = match (first, self.peek(1)) {
            (b'"' | b'\'', _) => {
                self.string(first);
                Kind::Text
            }
            (b'r' | b'R', Some(quote @ (b'"' | b'\''))) => {
                self.at += 1;
                self.string(quote);
                Kind::Text
            }
            (b'0'..=b'9', _) => {
                self.skip_while(|byte| is_word(byte) || byte == b'.');
                let in_exponent = self.source[..self.at].ends_with(['e', 'E']);
                if in_exponent && matches!(self.peek(0), Some(b'+' | b'-')) {
                    self.at += 1;
                    self.skip_while(is_word);
                }
                Kind::Number
            }
            _ if first == b'$' || is_word(first) => {
                self.at += 1;
                self.skip_while(is_word);
                Kind::Name
            }
            (b'=' | b'!' | b'<' | b'>' | b'|' | b'+', Some(b'=')) | (b'-', Some(b'>')) => {
                self.at += 2;
                Kind::Symbol
            }
            _ => {
                self.at += 1;
                Kind::Symbol
            }
        };
        Token {
            kind,
            text: &self.source[start..self.at],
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
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\\' => {
                    self.at += 1;
                    is_joined = true;
                }
                b'#' => {
                    let start = self.at;
                    self.skip_while(|byte| byte != b'\n');
                    if tokens.is_empty() || (depth == 0 && comments.is_empty()) {
                        comments.push(self.source[start..self.at].trim_start_matches('#').trim());
                    }
                    is_blank = false;
                }
                _ => {
                    if tokens.is_empty() {
                        (indent, line) = (self.at - self.line_start, self.line);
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

/// All tokens of a piece of code.
pub(super) fn tokens(source: &str) -> Vec<Token<'_>> {
    Lexer::new(source).flat_map(|it| it.tokens).collect()
}

/// The tokens before and after the first of `words` that is outside all brackets.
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

/// The tokens that are still to be read.
pub(super) struct Cursor<'t, 'a>(pub(super) &'t [Token<'a>]);

impl<'a> Cursor<'_, 'a> {
    pub(super) fn take(&mut self) -> Option<Token<'a>> {
        self.0.split_off_first().copied()
    }

    pub(super) fn at(&self, word: &str) -> bool {
        self.0.first().is_some_and(|token| token.text == word)
    }

    /// Steps over `word` if it comes next.
    pub(super) fn eat(&mut self, word: &str) -> bool {
        self.at(word) && self.take().is_some()
    }

    /// The name that comes next, without its `$`.
    pub(super) fn name(&mut self) -> Option<&'a str> {
        self.0.first().filter(|token| token.kind == Kind::Name)?;
        Some(self.take()?.text.trim_start_matches('$'))
    }

    /// Names with dots between them.
    pub(super) fn dotted(&mut self) -> Option<String> {
        let mut path = self.name()?.to_owned();
        while self.eat(".") {
            path.push('.');
            path.push_str(self.name()?);
        }
        Some(path)
    }
}
