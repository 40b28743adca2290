//! The type that each dialect gives to a scalar.

use std::sync::LazyLock;

use base64::Engine;
use regex::Regex;
use serde_json::{Number, Value};

use super::tree::Scalar;
use super::{Dialect, error};
use crate::syntax::{Position, SyntaxError};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

static PYTHON_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)^(?:
        [-+]? (?: 0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]* | [1-9][0-9_]* (?::[0-5]?[0-9])* )
      | (?: [-+]?[0-9][0-9_]*\.[0-9_]* | \.[0-9][0-9_]* ) (?:[eE][-+][0-9]+)?
      | [-+]? [0-9][0-9_]* (?::[0-5]?[0-9])+ \.[0-9_]*
    )$";
    Regex::new(pattern).expect("a valid pattern")
});

/// Unlike a JSON value, this can be infinite or not a number.
enum Typed {
    Null,
    Bool(bool),
    Integer(Number),
    Float(f64),
    Text(String),
}

pub(super) fn is_merge(key: Scalar<'_>) -> bool {
    key.text == "<<"
        && match key.tag {
            Some(tag) => tag.strip_prefix(STANDARD_TAGS) == Some("merge"),
            None => key.plain,
        }
}

pub(super) fn value(
    source: Scalar<'_>,
    dialect: Dialect,
    at: Position,
) -> Result<Value, SyntaxError> {
    Ok(match typed(source, dialect, at)? {
        Typed::Null => Value::Null,
        Typed::Bool(flag) => Value::Bool(flag),
        Typed::Integer(number) => Value::Number(number),
        Typed::Text(text) => Value::String(text),
        Typed::Float(float) => Value::Number(Number::from_f64(float).ok_or_else(|| {
            error(
                at,
                format!("`{}` is not a finite number", source.text),
                "write a finite number, or put the value in quotes",
            )
        })?),
    })
}

pub(super) fn key(
    source: Scalar<'_>,
    dialect: Dialect,
    at: Position,
) -> Result<String, SyntaxError> {
    if dialect == Dialect::Core {
        return Ok(source.text.to_owned());
    }
    let helm = dialect == Dialect::Helm;
    let refuse = |what| {
        let message = format!("the key is {what}, which Helm cannot read");
        Err(error(at, message, "put the key in quotes"))
    };
    Ok(match typed(source, dialect, at)? {
        Typed::Text(text) => text,
        Typed::Bool(flag) => flag.to_string(),
        Typed::Null if helm => return refuse("null"),
        Typed::Null => "null".to_owned(),
        Typed::Integer(number) if helm && !number.is_i64() => return refuse("a huge number"),
        Typed::Integer(number) => number.to_string(),
        Typed::Float(float) if helm => match go_float(float).as_str() {
            "+Inf" => ".inf",
            "-Inf" => "-.inf",
            "NaN" => ".nan",
            finite => finite,
        }
        .to_owned(),
        Typed::Float(float) => format!("{float:?}"),
    })
}

/// Go's `strconv.FormatFloat(float, 'g', -1, 32)`, with which Helm turns a float into text.
pub(super) fn go_float(float: f64) -> String {
    let single = float as f32;
    if single.is_infinite() {
        return if single > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
    }
    if let Some((digits, exponent)) = format!("{single:e}").split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
        && !(-4..6).contains(&exponent)
    {
        return format!("{digits}e{exponent:+03}");
    }
    single.to_string()
}

fn typed(source: Scalar<'_>, dialect: Dialect, at: Position) -> Result<Typed, SyntaxError> {
    let text = source.text;
    let string = || Typed::Text(text.to_owned());
    let Some(tag) = source.tag else {
        let implied = source.plain.then(|| implicit(text, dialect));
        return Ok(implied.flatten().unwrap_or_else(string));
    };
    let name = tag.strip_prefix(STANDARD_TAGS);
    let typed = match (name, implicit(text, dialect)) {
        (Some("null"), Some(typed @ Typed::Null))
        | (Some("bool"), Some(typed @ Typed::Bool(_)))
        | (Some("int"), Some(typed @ Typed::Integer(_)))
        | (Some("float"), Some(typed @ Typed::Float(_))) => Some(typed),
        (Some("float"), Some(Typed::Integer(number))) => number.as_f64().map(Typed::Float),
        (Some("null" | "bool" | "int" | "float"), _) => None,
        (Some("binary"), _) => binary(text, dialect),
        (Some("str" | "timestamp"), _) => Some(string()),
        _ if dialect == Dialect::Helm || tag == "!" => Some(string()),
        _ => {
            let help = "remove the tag, or put the value in quotes if the `!` is part of it";
            return Err(error(at, format!("the tag `{tag}` is unknown"), help));
        }
    };
    typed.ok_or_else(|| {
        let message = format!("the value is not a valid `!!{}`", name.unwrap_or(tag));
        error(at, message, "correct the value, or remove the tag")
    })
}

fn binary(text: &str, dialect: Dialect) -> Option<Typed> {
    let skipped = |c| matches!(c, '\n' | '\r') || (c == ' ' && dialect != Dialect::Helm);
    let engine = base64::engine::general_purpose::STANDARD;
    let bytes = engine.decode(text.replace(skipped, "")).ok()?;
    Some(Typed::Text(String::from_utf8_lossy(&bytes).into_owned()))
}

/// The type of an unquoted scalar, unless it is a string.
fn implicit(text: &str, dialect: Dialect) -> Option<Typed> {
    let old = dialect != Dialect::Core;
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Typed::Null,
        "true" | "True" | "TRUE" => Typed::Bool(true),
        "false" | "False" | "FALSE" => Typed::Bool(false),
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" if old => Typed::Bool(true),
        "no" | "No" | "NO" | "off" | "Off" | "OFF" if old => Typed::Bool(false),
        "y" | "Y" if dialect == Dialect::Helm => Typed::Bool(true),
        "n" | "N" if dialect == Dialect::Helm => Typed::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Typed::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Typed::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Typed::Float(f64::NAN),
        _ if !text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.')) => return None,
        _ => match dialect {
            Dialect::Helm => helm_number(text)?,
            Dialect::Python => python_number(text)?,
            Dialect::Core => core_number(text)?,
        },
    })
}

fn helm_number(text: &str) -> Option<Typed> {
    // After a leading dot Go's own syntax applies, where an underscore must part two digits.
    let digit = |c: char| c.is_ascii_digit();
    let parts_digits = |(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit);
    if text.starts_with('.') && !text.match_indices('_').all(parts_digits) {
        return None;
    }
    let text = text.replace('_', "");
    prefixed_integer(&text).or_else(|| float(&text))
}

fn python_number(text: &str) -> Option<Typed> {
    if !PYTHON_NUMBER.is_match(text) {
        return None;
    }
    let text = text.replace('_', "");
    if !text.contains(':') {
        return prefixed_integer(&text).or_else(|| float(&text));
    }
    let mut places = text.trim_start_matches(['+', '-']).split(':');
    let size = places.try_fold(0.0, |sum, s| Some(sum * 60.0 + s.parse::<f64>().ok()?))?;
    let total = if text.starts_with('-') { -size } else { size };
    let whole = (!text.contains('.')).then(|| total.to_string().parse::<i64>().ok());
    Some(match whole.flatten() {
        Some(whole) => Typed::Integer(whole.into()),
        None => Typed::Float(total),
    })
}

fn core_number(text: &str) -> Option<Typed> {
    if text.starts_with("0x") || text.starts_with("0o") {
        return prefixed_integer(text);
    }
    let (negative, digits) = sign(text);
    integer(negative, digits, 10).or_else(|| float(text))
}

fn sign(text: &str) -> (bool, &str) {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    (text.starts_with('-'), unsigned)
}

/// An integer whose prefix gives its base; a bare leading zero means octal.
fn prefixed_integer(text: &str) -> Option<Typed> {
    let (negative, digits) = sign(text);
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => integer(negative, &digits[2..], 16),
        [b'0', b'o' | b'O', ..] => integer(negative, &digits[2..], 8),
        [b'0', b'b' | b'B', ..] => integer(negative, &digits[2..], 2),
        [b'0', ..] => integer(negative, digits, 8),
        _ => integer(negative, digits, 10),
    }
}

fn integer(negative: bool, digits: &str, radix: u32) -> Option<Typed> {
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Number::from_i128(if negative { -size } else { size }).map(Typed::Integer)
}

/// Rust's float syntax is YAML's, but for the words `inf` and `nan`.
fn float(text: &str) -> Option<Typed> {
    let float = text.parse::<f64>().ok()?;
    float.is_finite().then_some(Typed::Float(float))
}
