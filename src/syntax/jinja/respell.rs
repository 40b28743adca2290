//! Jinja2's spellings that MiniJinja lacks, written as ones that it has.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    domain::limits,
    syntax::{
        SyntaxError,
        depth::{self, Gauge, Token},
    },
};

/// The start of a tag, or a whole comment or raw block.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let raw = r"\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:\{%[-+]?\s*endraw\s*[-+]?%\}|\z)";
    Regex::new(&format!(r"(?s)\{{#.*?(?:#\}}|\z)|{raw}|\{{[{{%][-+]?")).expect("a fixed pattern")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?s)"(?:[^"\\]|\\.)*(?:"|\\?\z)|'(?:[^'\\]|\\.)*(?:'|\\?\z)|\w+|\S"#;
    Regex::new(pattern).expect("a fixed pattern")
});

/// One token of a tag.
struct Word<'a> {
    at: usize,
    text: &'a str,
    is_in_brackets: bool,
}

/// `source` as MiniJinja reads it, line for line. It is refused if it is too deep to parse.
pub(crate) fn respell(source: &str) -> Result<String, SyntaxError> {
    let mut out = String::with_capacity(source.len());
    let (mut copied, mut from) = (0, 0);
    // MiniJinja nests each `elif` in the one before it.
    let (mut branches, mut open_ifs) = (0, Vec::new());
    while let Some(start) = START.find_at(source, from) {
        from = start.end();
        let closer = match start.as_str().trim_end_matches(['-', '+']) {
            "{{" => "}}",
            "{%" => "%}",
            _ => continue,
        };
        let Some((words, end)) = read_tag(source, from, closer)? else {
            break;
        };
        from = end + closer.len();
        let statement = words.first().filter(|_| closer == "%}").map(|it| it.text);
        match statement {
            Some("if") => open_ifs.push(branches),
            Some("elif") => branches += 1,
            Some("endif") => branches = open_ifs.pop().unwrap_or(0),
            _ => {}
        }
        if branches > limits::EXPRESSION_DEPTH {
            return Err(depth::too_deep(source, Some(start.start())));
        }
        let mut edits = edits(statement, &words);
        if statement == Some("print") {
            edits.extend([
                (start.start(), 2, "{{"),
                (words[0].at, 5, "     "),
                (end, 2, "}}"),
            ]);
        }
        edits.sort_by_key(|&(at, length, _)| (at, length));
        for (at, length, text) in edits {
            out.extend([&source[copied..at], text]);
            copied = at + length;
        }
    }
    Ok(out + &source[copied..])
}

/// The words of the tag whose content starts at `from`, and where its `closer` is, if anywhere.
fn read_tag<'a>(
    source: &'a str,
    from: usize,
    closer: &str,
) -> Result<Option<(Vec<Word<'a>>, usize)>, SyntaxError> {
    let (mut words, mut gauge) = (Vec::new(), Gauge::default());
    for found in WORD.find_iter(&source[from..]) {
        let (at, text) = (from + found.start(), found.as_str());
        let is_in_brackets = gauge.is_in_brackets();
        let rest = &source[at..];
        let rest = rest.strip_prefix(['-', '+']).unwrap_or(rest);
        if !is_in_brackets && rest.starts_with(closer) {
            return Ok(Some((words, source.len() - rest.len())));
        }
        let token = match text {
            "(" | "[" | "{" => Some(Token::Open),
            ")" | "]" | "}" => Some(Token::Close),
            "," => Some(Token::Comma),
            _ => is_operator(text).then_some(Token::Operator),
        };
        if token.is_some_and(|token| !gauge.admits(token)) {
            return Err(depth::too_deep(source, Some(at)));
        }
        words.push(Word {
            at,
            text,
            is_in_brackets,
        });
    }
    Ok(None)
}

/// Whether an operand has to follow `word`.
fn is_operator(word: &str) -> bool {
    matches!(
        word,
        "and" | "or" | "not" | "in" | "is" | "if" | "elif" | "else"
    ) || word.starts_with(|c| "+-*/%~|.,:=<>!([{".contains(c))
}

/// Replacements in one tag: an offset, a length and the new text.
fn edits(statement: Option<&str>, mut words: &[Word<'_>]) -> Vec<(usize, usize, &'static str)> {
    let mut edits = Vec::new();
    // `{% if a: %}`
    if let [rest @ .., last] = words
        && last.text == ":"
        && matches!(
            statement,
            Some("if" | "elif" | "else" | "for" | "macro" | "call" | "filter" | "block" | "with")
        )
    {
        edits.push((last.at, 1, " "));
        words = rest;
    }
    // `+1`
    let (mut wants_operand, mut is_attribute) = (true, false);
    for word in words {
        if wants_operand && word.text == "+" {
            edits.push((word.at, 1, " "));
        }
        wants_operand = !is_attribute && is_operator(word.text);
        is_attribute = word.text == ".";
    }
    // `{% for a in 1, 2 %}`
    let is = |word: &Word<'_>, text: &str| !word.is_in_brackets && word.text == text;
    let expression = match statement {
        None => words,
        Some("if" | "elif") => &words[1..],
        Some("for") => {
            let after = words
                .splitn(2, |word| is(word, "in"))
                .nth(1)
                .unwrap_or_default();
            let mut parts = after.split(|word| is(word, "if") || is(word, "recursive"));
            parts.next().unwrap_or_default()
        }
        Some(_) => &[],
    };
    if let [first, .., last] = expression
        && expression.iter().any(|word| is(word, ","))
    {
        edits.extend([(first.at, 0, "("), (last.at + last.text.len(), 0, ")")]);
    }
    edits
}
