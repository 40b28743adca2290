//! Rewrites Jinja2 syntax that MiniJinja does not support into equivalent syntax that it does.

use std::sync::LazyLock;

use charthouse_core::limits;
use regex::Regex;

use crate::{
    SyntaxError,
    depth::{self, DepthTracker, Token},
};

/// Matches the start of a tag, or a whole comment or raw block.
static TAG_START: LazyLock<Regex> = LazyLock::new(|| {
    let raw = r"\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:\{%[-+]?\s*endraw\s*[-+]?%\}|\z)";
    Regex::new(&format!(r"(?s)\{{#.*?(?:#\}}|\z)|{raw}|\{{[{{%][-+]?")).expect("a fixed pattern")
});
static TAG_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?s)"(?:[^"\\]|\\.)*(?:"|\\?\z)|'(?:[^'\\]|\\.)*(?:'|\\?\z)|\w+|\S"#;
    Regex::new(pattern).expect("a fixed pattern")
});

/// One token of a tag.
struct TagToken<'a> {
    offset: usize,
    text: &'a str,
    is_in_brackets: bool,
}

/// Rewrites `source` for MiniJinja, preserving line numbers. Returns an error if it is nested too
/// deeply to parse safely.
pub fn to_minijinja(source: &str) -> Result<String, SyntaxError> {
    let mut out = String::with_capacity(source.len());
    let (mut copied, mut from) = (0, 0);
    // MiniJinja nests each `elif` inside the previous one.
    let (mut branches, mut open_ifs) = (0, Vec::new());
    while let Some(start) = TAG_START.find_at(source, from) {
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
        let statement = words
            .first()
            .filter(|_| closer == "%}")
            .map(|word| word.text);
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
                (words[0].offset, 5, "     "),
                (end, 2, "}}"),
            ]);
        }
        edits.sort_by_key(|&(offset, length, _)| (offset, length));
        for (offset, length, text) in edits {
            out.extend([&source[copied..offset], text]);
            copied = offset + length;
        }
    }
    Ok(out + &source[copied..])
}

/// Returns the tokens of the tag whose content starts at `from`, and the offset of its `closer`.
/// Returns `None` if the tag is never closed.
fn read_tag<'a>(
    source: &'a str,
    from: usize,
    closer: &str,
) -> Result<Option<(Vec<TagToken<'a>>, usize)>, SyntaxError> {
    let (mut words, mut tracker) = (Vec::new(), DepthTracker::default());
    for found in TAG_TOKEN.find_iter(&source[from..]) {
        let (offset, text) = (from + found.start(), found.as_str());
        let is_in_brackets = tracker.is_in_brackets();
        let rest = &source[offset..];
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
        if token.is_some_and(|token| !tracker.record(token)) {
            return Err(depth::too_deep(source, Some(offset)));
        }
        words.push(TagToken {
            offset,
            text,
            is_in_brackets,
        });
    }
    Ok(None)
}

/// Returns whether an operand must follow `word`.
fn is_operator(word: &str) -> bool {
    matches!(
        word,
        "and" | "or" | "not" | "in" | "is" | "if" | "elif" | "else"
    ) || word.starts_with(|c| "+-*/%~|.,:=<>!([{".contains(c))
}

/// Returns the replacements for one tag, each as an offset, a length and the new text.
fn edits(statement: Option<&str>, mut words: &[TagToken<'_>]) -> Vec<(usize, usize, &'static str)> {
    let mut edits = Vec::new();
    // Remove the trailing colon in `{% if a: %}`.
    if let [rest @ .., last] = words
        && last.text == ":"
        && matches!(
            statement,
            Some("if" | "elif" | "else" | "for" | "macro" | "call" | "filter" | "block" | "with")
        )
    {
        edits.push((last.offset, 1, " "));
        words = rest;
    }
    // Remove the unary plus in `+1`.
    let (mut expects_operand, mut is_attribute) = (true, false);
    for word in words {
        if expects_operand && word.text == "+" {
            edits.push((word.offset, 1, " "));
        }
        expects_operand = !is_attribute && is_operator(word.text);
        is_attribute = word.text == ".";
    }
    // Add parentheses to the tuple in `{% for a in 1, 2 %}`.
    let is_top_level = |word: &TagToken<'_>, text: &str| !word.is_in_brackets && word.text == text;
    let expression = match statement {
        None => words,
        Some("if" | "elif") => &words[1..],
        Some("for") => {
            let after = words
                .splitn(2, |word| is_top_level(word, "in"))
                .nth(1)
                .unwrap_or_default();
            let mut parts =
                after.split(|word| is_top_level(word, "if") || is_top_level(word, "recursive"));
            parts.next().unwrap_or_default()
        }
        Some(_) => &[],
    };
    if let [first, .., last] = expression
        && expression.iter().any(|word| is_top_level(word, ","))
    {
        edits.extend([
            (first.offset, 0, "("),
            (last.offset + last.text.len(), 0, ")"),
        ]);
    }
    edits
}
