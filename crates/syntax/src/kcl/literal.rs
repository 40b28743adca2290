//! Converts KCL expressions that are plain data to JSON.

use serde_json::{Map, Number, Value};

use super::lexer::{self, Cursor, Token, TokenKind};

/// Data that is nested deeper than this is treated as code. JSON parsers stop at 128 levels, and a
/// default is served nested inside another document.
const MAX_DEPTH: usize = 64;

/// Returns the value of `code`, or `None` if it would have to be evaluated.
pub fn literal(code: &str) -> Option<Value> {
    parse_all(&lexer::tokens(code))
}

/// Works like [`literal`], but also accepts an instance such as `Port {number = 80}`, for which it
/// returns the map in the braces.
pub fn instance(code: &str) -> Option<Value> {
    let tokens = lexer::tokens(code);
    let mut cursor = Cursor(&tokens);
    let is_instance = cursor.dotted().is_some() && cursor.at("{");
    parse_all(if is_instance { cursor.0 } else { &tokens })
}

fn parse_all(tokens: &[Token<'_>]) -> Option<Value> {
    let mut cursor = Cursor(tokens);
    value(&mut cursor, 0).filter(|_| cursor.0.is_empty())
}

pub(super) fn value(cursor: &mut Cursor<'_, '_>, depth: usize) -> Option<Value> {
    let token = cursor.take().filter(|_| depth < MAX_DEPTH)?;
    match (token.kind, token.text) {
        (TokenKind::String, text) => string(text).map(Value::String),
        (TokenKind::Number, text) => number(text, 1),
        (_, "-") => number(
            cursor
                .take()
                .filter(|token| token.kind == TokenKind::Number)?
                .text,
            -1,
        ),
        (_, "True") => Some(Value::Bool(true)),
        (_, "False") => Some(Value::Bool(false)),
        (_, "None") => Some(Value::Null),
        (_, "[") => {
            let mut items = Vec::new();
            while !cursor.eat("]") {
                items.push(value(cursor, depth + 1)?);
                end_item(cursor)?;
            }
            Some(Value::Array(items))
        }
        (_, "{") => {
            let mut entries = Map::new();
            while !cursor.eat("}") {
                let key = key(cursor)?;
                (cursor.eat(":") || cursor.eat("=")).then_some(())?;
                // KCL merges two entries with the same key, which requires evaluation.
                entries
                    .insert(key, value(cursor, depth + 1)?)
                    .is_none()
                    .then_some(())?;
                end_item(cursor)?;
            }
            Some(Value::Object(entries))
        }
        _ => None,
    }
}

/// Consumes the separator after an item. A newline may replace the comma, but `1 - 2` and `[1][0]`
/// are not two items.
fn end_item(cursor: &mut Cursor<'_, '_>) -> Option<()> {
    (cursor.eat(",") || !(cursor.at("-") || cursor.at("["))).then_some(())
}

/// Consumes a bare or quoted name.
pub(super) fn key(cursor: &mut Cursor<'_, '_>) -> Option<String> {
    match cursor.name() {
        Some(name) => Some(name.to_owned()),
        None => string(cursor.take()?.text),
    }
}

fn number(text: &str, sign: i8) -> Option<Value> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        Some(("0b", digits)) => (digits, 2),
        _ => (text.as_str(), 10),
    };
    match i64::from_str_radix(digits, radix) {
        Ok(integer) => integer.checked_mul(sign.into()).map(Value::from),
        Err(_) => Number::from_f64(text.parse::<f64>().ok()? * f64::from(sign)).map(Value::Number),
    }
}

/// Returns the text between the quotes of a string token.
pub(super) fn unquoted(token: &str) -> Option<&str> {
    let token = token.strip_prefix(['r', 'R']).unwrap_or(token);
    let inside = |quote| token.strip_prefix(quote)?.strip_suffix(quote);
    ["\"\"\"", "'''", "\"", "'"].into_iter().find_map(inside)
}

/// Returns the value of a string token, or `None` if it uses interpolation.
pub(super) fn string(token: &str) -> Option<String> {
    let inside = unquoted(token)?;
    if token.starts_with(['r', 'R']) {
        return Some(inside.to_owned());
    }
    let mut text = String::with_capacity(inside.len());
    let mut chars = inside.chars();
    while let Some(next) = chars.next() {
        match next {
            '$' if chars.as_str().starts_with('{') => return None,
            '\\' => match chars.next()? {
                '\n' => {}
                'n' => text.push('\n'),
                'r' => text.push('\r'),
                't' => text.push('\t'),
                same @ ('\\' | '"' | '\'' | '$') => text.push(same),
                'u' => {
                    let (digits, rest) = chars.as_str().split_at_checked(4)?;
                    text.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
                    chars = rest.chars();
                }
                // A string with one of the rarer escapes is not converted, so it is shown as source
                // code.
                'a' | 'b' | 'f' | 'v' | 'x' | 'N' | 'U' | '0'..='7' => return None,
                other => text.extend(['\\', other]),
            },
            other => text.push(other),
        }
    }
    Some(text)
}
