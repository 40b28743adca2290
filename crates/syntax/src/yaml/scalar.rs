//! Determines the type of a scalar in each dialect.

use std::sync::LazyLock;

use base64::Engine;
use regex::Regex;
use serde_json::{Number, Value};

use super::{Dialect, explain::error, tree::Scalar};
use crate::{Position, SyntaxError};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

static PYTHON_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)^(?:
        [-+]? (?: 0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]* | [1-9][0-9_]* (?::[0-5]?[0-9])* )
      | (?: [-+]?[0-9][0-9_]*\.[0-9_]* | \.[0-9][0-9_]* ) (?:[eE][-+][0-9]+)?
      | [-+]? [0-9][0-9_]* (?::[0-5]?[0-9])+ \.[0-9_]*
    )$";
    Regex::new(pattern).expect("a valid pattern")
});

/// A typed scalar. Unlike a JSON value, it can be infinite or NaN.
enum TypedScalar {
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
        TypedScalar::Null => Value::Null,
        TypedScalar::Bool(flag) => Value::Bool(flag),
        TypedScalar::Integer(number) => Value::Number(number),
        TypedScalar::Text(text) => Value::String(text),
        TypedScalar::Float(float) => Value::Number(Number::from_f64(float).ok_or_else(|| {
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
    let is_helm = dialect == Dialect::Helm;
    let reject = |what| {
        let message = format!("the key is {what}, which Helm cannot read");
        Err(error(at, message, "put the key in quotes"))
    };
    Ok(match typed(source, dialect, at)? {
        TypedScalar::Text(text) => text,
        TypedScalar::Bool(flag) => flag.to_string(),
        TypedScalar::Null if is_helm => return reject("null"),
        TypedScalar::Null => "null".to_owned(),
        TypedScalar::Integer(number) if is_helm && !number.is_i64() => {
            return reject("a number that is too large");
        }
        TypedScalar::Integer(number) => number.to_string(),
        TypedScalar::Float(float) if is_helm => match go_float(float).as_str() {
            "+Inf" => ".inf",
            "-Inf" => "-.inf",
            "NaN" => ".nan",
            finite => finite,
        }
        .to_owned(),
        TypedScalar::Float(float) => format!("{float:?}"),
    })
}

/// Formats a float as Helm does, which is Go's `strconv.FormatFloat(float, 'g', -1, 32)`.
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

fn typed(source: Scalar<'_>, dialect: Dialect, at: Position) -> Result<TypedScalar, SyntaxError> {
    let text = source.text;
    let string = || TypedScalar::Text(text.to_owned());
    let Some(tag) = source.tag else {
        let implied = source.plain.then(|| infer_type(text, dialect));
        return Ok(implied.flatten().unwrap_or_else(string));
    };
    let name = tag.strip_prefix(STANDARD_TAGS);
    let typed = match (name, infer_type(text, dialect)) {
        (Some("null"), Some(typed @ TypedScalar::Null))
        | (Some("bool"), Some(typed @ TypedScalar::Bool(_)))
        | (Some("int"), Some(typed @ TypedScalar::Integer(_)))
        | (Some("float"), Some(typed @ TypedScalar::Float(_))) => Some(typed),
        (Some("float"), Some(TypedScalar::Integer(number))) => {
            number.as_f64().map(TypedScalar::Float)
        }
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

fn binary(text: &str, dialect: Dialect) -> Option<TypedScalar> {
    let skipped = |c| matches!(c, '\n' | '\r') || (c == ' ' && dialect != Dialect::Helm);
    let engine = base64::engine::general_purpose::STANDARD;
    let bytes = engine.decode(text.replace(skipped, "")).ok()?;
    Some(TypedScalar::Text(
        String::from_utf8_lossy(&bytes).into_owned(),
    ))
}

/// Returns whether `text` is read as a string, and not as a number, a boolean or null, if it has no
/// quotes.
pub fn is_string_without_quotes(text: &str, dialect: Dialect) -> bool {
    infer_type(text, dialect).is_none()
}

/// Infers the type of an unquoted scalar. Returns `None` if it is a string.
fn infer_type(text: &str, dialect: Dialect) -> Option<TypedScalar> {
    let is_yaml_1_1 = dialect != Dialect::Core;
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => TypedScalar::Null,
        "true" | "True" | "TRUE" => TypedScalar::Bool(true),
        "false" | "False" | "FALSE" => TypedScalar::Bool(false),
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" if is_yaml_1_1 => TypedScalar::Bool(true),
        "no" | "No" | "NO" | "off" | "Off" | "OFF" if is_yaml_1_1 => TypedScalar::Bool(false),
        "y" | "Y" if dialect == Dialect::Helm => TypedScalar::Bool(true),
        "n" | "N" if dialect == Dialect::Helm => TypedScalar::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => TypedScalar::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => TypedScalar::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => TypedScalar::Float(f64::NAN),
        _ if !text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.')) => return None,
        _ => match dialect {
            Dialect::Helm => helm_number(text)?,
            Dialect::Python => python_number(text)?,
            Dialect::Core => core_number(text)?,
        },
    })
}

fn helm_number(text: &str) -> Option<TypedScalar> {
    // After a leading dot Go's float syntax applies, where an underscore must separate two digits.
    let digit = |c: char| c.is_ascii_digit();
    let separates_digits =
        |(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit);
    if text.starts_with('.') && !text.match_indices('_').all(separates_digits) {
        return None;
    }
    let text = text.replace('_', "");
    // Helm also accepts a sign after `0b`.
    if let Some(digits) = text.strip_prefix("0b")
        && let Ok(number) = i64::from_str_radix(digits, 2)
    {
        return Some(TypedScalar::Integer(number.into()));
    }
    match prefixed_integer(&text) {
        // Helm reads an integer with a plus sign only if it fits a signed type.
        Some(TypedScalar::Integer(number)) if text.starts_with('+') && !number.is_i64() => None,
        integer => integer,
    }
    .or_else(|| float(&text))
}

fn python_number(text: &str) -> Option<TypedScalar> {
    if !PYTHON_NUMBER.is_match(text) {
        return None;
    }
    let text = text.replace('_', "");
    if !text.contains(':') {
        return prefixed_integer(&text).or_else(|| float(&text));
    }
    let mut sexagesimal_digits = text.trim_start_matches(['+', '-']).split(':');
    let magnitude = sexagesimal_digits.try_fold(0.0, |sum, digit| {
        Some(sum * 60.0 + digit.parse::<f64>().ok()?)
    })?;
    let total = if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    };
    let whole = (!text.contains('.')).then(|| total.to_string().parse::<i64>().ok());
    Some(match whole.flatten() {
        Some(whole) => TypedScalar::Integer(whole.into()),
        None => TypedScalar::Float(total),
    })
}

fn core_number(text: &str) -> Option<TypedScalar> {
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

/// Parses an integer whose prefix gives its base. A leading zero alone means octal.
fn prefixed_integer(text: &str) -> Option<TypedScalar> {
    let (negative, digits) = sign(text);
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => integer(negative, &digits[2..], 16),
        [b'0', b'o' | b'O', ..] => integer(negative, &digits[2..], 8),
        [b'0', b'b' | b'B', ..] => integer(negative, &digits[2..], 2),
        [b'0', ..] => integer(negative, digits, 8),
        _ => integer(negative, digits, 10),
    }
}

fn integer(negative: bool, digits: &str, radix: u32) -> Option<TypedScalar> {
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Number::from_i128(if negative { -magnitude } else { magnitude }).map(TypedScalar::Integer)
}

/// Parses a finite float. Rust's syntax is the same as YAML's, except for `inf` and `nan`.
fn float(text: &str) -> Option<TypedScalar> {
    let float = text.parse::<f64>().ok()?;
    float.is_finite().then_some(TypedScalar::Float(float))
}
