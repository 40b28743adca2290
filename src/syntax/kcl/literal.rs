//! Expressions that are plain data, as JSON.

use serde_json::{Map, Number, Value};

use super::lexer::{self, Cursor, Kind, Token};

/// Deeper data counts as code. JSON readers stop at 128, and a default is served inside a document.
const DEPTH: usize = 64;

/// The value of `code`, unless it has to be evaluated.
pub(crate) fn literal(code: &str) -> Option<Value> {
    whole(&lexer::tokens(code))
}

/// As [`literal`], but `Port {number = 80}` gives what is between its braces.
pub(crate) fn instance(code: &str) -> Option<Value> {
    let tokens = lexer::tokens(code);
    let mut cursor = Cursor(&tokens);
    let is_instance = cursor.dotted().is_some() && cursor.at("{");
    whole(if is_instance { cursor.0 } else { &tokens })
}

fn whole(tokens: &[Token<'_>]) -> Option<Value> {
    let mut cursor = Cursor(tokens);
    value(&mut cursor, 0).filter(|_| cursor.0.is_empty())
}

pub(super) fn value(cursor: &mut Cursor<'_, '_>, depth: usize) -> Option<Value> {
    let token = cursor.take().filter(|_| depth < DEPTH)?;
    match (token.kind, token.text) {
        (Kind::Text, text) => string(text).map(Value::String),
        (Kind::Number, text) => number(text, 1),
        (_, "-") => number(cursor.take().filter(|it| it.kind == Kind::Number)?.text, -1),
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
                // Two entries with one key are merged, which takes evaluation.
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

/// A newline may stand for the comma, but `1 - 2` and `[1][0]` are not two items.
fn end_item(cursor: &mut Cursor<'_, '_>) -> Option<()> {
    (cursor.eat(",") || !(cursor.at("-") || cursor.at("["))).then_some(())
}

/// A name, bare or quoted.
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
        Ok(whole) => whole.checked_mul(sign.into()).map(Value::from),
        Err(_) => Number::from_f64(text.parse::<f64>().ok()? * f64::from(sign)).map(Value::Number),
    }
}

/// What is between the quotes of a string token.
pub(super) fn unquoted(token: &str) -> Option<&str> {
    let token = token.strip_prefix(['r', 'R']).unwrap_or(token);
    let inside = |quote| token.strip_prefix(quote)?.strip_suffix(quote);
    ["\"\"\"", "'''", "\"", "'"].into_iter().find_map(inside)
}

/// The value of a string token, unless it interpolates.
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
                // The rarer escapes are shown as they are written.
                'a' | 'b' | 'f' | 'v' | 'x' | 'N' | 'U' | '0'..='7' => return None,
                other => text.extend(['\\', other]),
            },
            other => text.push(other),
        }
    }
    Some(text)
}
