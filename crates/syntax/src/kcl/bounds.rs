//! Extracts the numeric bounds that a line of a `check` block puts on individual attributes.

use serde_json::Number;

use super::{
    lexer::{self, Cursor, Token, split},
    literal,
};

#[derive(Debug, PartialEq)]
pub struct Bound {
    pub attribute: String,
    /// Whether the bound applies to `len(attribute)`.
    pub on_length: bool,
    pub is_lower: bool,
    pub is_strict: bool,
    pub limit: Number,
}

impl Bound {
    fn allows_zero(&self) -> bool {
        let limit = self.limit.as_f64().unwrap_or_default();
        let margin = if self.is_lower { -limit } else { limit };
        margin > 0.0 || (margin == 0.0 && !self.is_strict)
    }

    /// Returns whether the bound applies to every value, although it is only checked if `guard` is
    /// true.
    fn applies_despite_guard(&self, guard: &[Token<'_>]) -> bool {
        let mut cursor = Cursor(guard);
        if cursor.name() != Some(&self.attribute) || cursor.0.len() > 8 {
            return false;
        }
        let words: Vec<_> = cursor.0.iter().map(|token| token.text).collect();
        match words[..] {
            // Zero and empty values are false, so the guard skips the check for them.
            [] => self.allows_zero(),
            ["!=", "None" | "Undefined"]
            | ["is", "not", "None" | "Undefined"]
            | [
                "not",
                "in",
                "[",
                "None" | "Undefined",
                ",",
                "None" | "Undefined",
                "]",
            ] => true,
            _ => false,
        }
    }
}

/// Returns bounds that every value satisfies if it passes `check`. The check may require more.
pub fn extract(check: &str) -> Vec<Bound> {
    let tokens = lexer::tokens(check);
    let (condition, guard) = split(split(&tokens, &[","]).0, &["if"]);
    if split(condition, &["or"]).1.is_some() {
        return Vec::new();
    }
    let mut bounds = Vec::new();
    let mut rest = Some(condition);
    while let Some(tokens) = rest {
        let (part, after) = split(tokens, &["and"]);
        bounds.extend(comparison_chain(Cursor(part)).unwrap_or_default());
        rest = after;
    }
    bounds.retain(|bound| guard.is_none_or(|guard| bound.applies_despite_guard(guard)));
    bounds
}

/// Returns whether `bounds`, which were extracted from `check`, express everything that it
/// requires.
pub fn fully_describe(check: &str, bounds: &[Bound]) -> bool {
    let tokens = lexer::tokens(check);
    let condition = split(split(&tokens, &[","]).0, &["if"]).0;
    let expected_bounds = |part: &[Token<'_>]| {
        let weights = part.iter().map(|token| match token.text {
            "<" | "<=" | ">" | ">=" => 1,
            "==" => 2,
            _ => 0,
        });
        weights.sum::<usize>().max(1)
    };
    let parts = condition.split(|token| token.text == "and");
    parts.map(expected_bounds).sum::<usize>() == bounds.len()
}

enum Term<'a> {
    Number(Number),
    /// An attribute's name, and whether it is wrapped in `len()`.
    Attribute(&'a str, bool),
}

/// Parses a chain of comparisons such as `1 <= port <= 65535`.
fn comparison_chain(mut cursor: Cursor<'_, '_>) -> Option<Vec<Bound>> {
    let mut bounds = Vec::new();
    let mut left = term(&mut cursor)?;
    while let Some(operator) = cursor.take() {
        let (ascends, is_strict): (&[bool], _) = match operator.text {
            "<" => (&[true], true),
            "<=" => (&[true], false),
            ">" => (&[false], true),
            ">=" => (&[false], false),
            "==" => (&[true, false], false),
            _ => return None,
        };
        let right = term(&mut cursor)?;
        if let (Term::Number(limit), Term::Attribute(name, on_length))
        | (Term::Attribute(name, on_length), Term::Number(limit)) = (&left, &right)
        {
            bounds.extend(ascends.iter().map(|&ascends| Bound {
                attribute: (*name).to_owned(),
                on_length: *on_length,
                is_lower: ascends == matches!(left, Term::Number(_)),
                is_strict,
                limit: limit.clone(),
            }));
        }
        left = right;
    }
    Some(bounds)
}

fn term<'a>(cursor: &mut Cursor<'_, 'a>) -> Option<Term<'a>> {
    match cursor.name() {
        Some("len") if cursor.eat("(") => {
            let name = cursor.name()?;
            cursor.eat(")").then_some(Term::Attribute(name, true))
        }
        Some(name) => Some(Term::Attribute(name, false)),
        None => literal::value(cursor, 0)?
            .as_number()
            .cloned()
            .map(Term::Number),
    }
}
