//! Helm's `--set` syntax: `a.b=1,list[0].c={x,y}`.

use serde_json::{Map, Value};

use crate::{
    domain::limits,
    syntax::{SyntaxError, document},
};

/// As Helm has it.
const HIGHEST_INDEX: usize = 65_536;

/// How the text after `=` becomes a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Typing {
    /// Booleans, null and whole numbers are recognised.
    Guessed,
    Text,
    Json,
}

impl Typing {
    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::Guessed => "--set",
            Self::Text => "--set-string",
            Self::Json => "--set-json",
        }
    }

    fn scalar(self, text: String) -> Value {
        match text.to_ascii_lowercase().as_str() {
            _ if self == Self::Text => text.into(),
            "true" => true.into(),
            "false" => false.into(),
            "null" => Value::Null,
            digits if digits.starts_with('0') && digits != "0" => text.into(),
            digits => digits
                .parse::<i64>()
                .map_or_else(|_| text.into(), Value::from),
        }
    }
}

fn malformed(message: impl Into<String>) -> SyntaxError {
    let help = r"write it as a.b=value,list[0]=value, with \ before a comma or a dot that is text";
    SyntaxError {
        at: None,
        message: message.into(),
        help: help.to_owned(),
    }
}

/// Makes each assignment of `text` in `values`, and returns the pointers that were set.
pub(super) fn apply(
    values: &mut Value,
    mut text: &str,
    typing: Typing,
) -> Result<Vec<String>, SyntaxError> {
    let mut pointers = Vec::new();
    while !text.is_empty() {
        let (slot, pointer) = slot(values, &mut text)?;
        *slot = value(&mut text, typing)?;
        pointers.push(pointer);
    }
    Ok(pointers)
}

/// The path by which `--set` names what is at `pointer` in `values`.
pub(super) fn path_of(values: &Value, pointer: &str) -> String {
    let (mut path, mut at) = (String::new(), values);
    for step in document::steps(pointer) {
        if let (Value::Array(_), Ok(index)) = (at, step.parse::<usize>()) {
            path.extend(["[", &step, "]"]);
            at = &at[index];
            continue;
        }
        path.extend((!path.is_empty()).then_some('.'));
        for character in step.chars() {
            path.extend(r"\=[,.".contains(character).then_some('\\'));
            path.push(character);
        }
        at = &at[&step];
    }
    path
}

/// The text up to the first of `stops` that has no backslash, and that stop.
fn take(text: &mut &str, stops: &[char]) -> (String, Option<char>) {
    let (mut chars, mut taken) = (text.chars(), String::new());
    let stop = loop {
        match chars.next() {
            Some('\\') => taken.extend(chars.next()),
            Some(c) if !stops.contains(&c) => taken.push(c),
            stop => break stop,
        }
    };
    *text = chars.as_str();
    (taken, stop)
}

/// Reads a path up to its `=`, and makes room for it.
fn slot<'a>(
    mut slot: &'a mut Value,
    text: &mut &str,
) -> Result<(&'a mut Value, String), SyntaxError> {
    const STOPS: [char; 4] = ['=', '[', ',', '.'];
    let (mut pointer, mut sign) = (String::new(), '.');
    let whole = *text;
    for _ in 0..limits::NESTING {
        let above = &whole[..(whole.len() - text.len()).saturating_sub(1)];
        let (step, stop) = take(text, if sign == '[' { &[']'] } else { &STOPS });
        if slot.is_null() {
            *slot = if sign == '[' {
                Value::Array(Vec::new())
            } else {
                Value::Object(Map::new())
            };
        }
        if matches!(stop, None | Some(',')) {
            return Err(malformed(format!("`{step}` has no value")));
        }
        if step.is_empty() {
            return Err(malformed("a key or an index is empty"));
        }
        let (inner, stop) = match slot {
            Value::Object(keys) if sign == '.' => (keys.entry(&step).or_insert(Value::Null), stop),
            Value::Array(items) if sign == '[' => {
                let index = step.parse().ok().filter(|index| *index <= HIGHEST_INDEX);
                let index: usize = index.ok_or_else(|| {
                    malformed(format!(
                        "`{step}` is not an index from 0 to {HIGHEST_INDEX}"
                    ))
                })?;
                items.resize(items.len().max(index + 1), Value::Null);
                let (between, stop) = take(text, &STOPS);
                (
                    &mut items[index],
                    stop.filter(|stop| between.is_empty() && *stop != ','),
                )
            }

            _ => {
                let wanted = if sign == '[' { "a list" } else { "a map" };
                return Err(malformed(format!(
                    "`{above}` was given before, and not as {wanted}"
                )));
            }
        };
        (slot, pointer) = (inner, document::push(&pointer, &step));
        sign = stop.ok_or_else(|| malformed("`=`, `.` or `[` has to follow an index"))?;
        if sign == '=' {
            return Ok((slot, pointer));
        }
    }
    Err(malformed(format!(
        "the path is over the limit of {} steps",
        limits::NESTING
    )))
}

fn value(text: &mut &str, typing: Typing) -> Result<Value, SyntaxError> {
    let value = if typing == Typing::Json {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        let value = stream
            .next()
            .transpose()
            .map_err(|error| malformed(format!("the value is not JSON: {error}")))?;
        *text = text[stream.byte_offset()..].trim_start();
        value.unwrap_or_default()
    } else if let Some(rest) = text.strip_prefix('{') {
        *text = rest;
        let mut items = Vec::new();
        loop {
            let (item, stop) = take(text, &[',', '}']);
            items.push(typing.scalar(item));
            if stop.ok_or_else(|| malformed("a list lacks its `}`"))? == '}' {
                break Value::Array(items);
            }
        }
    } else {
        return Ok(typing.scalar(take(text, &[',']).0));
    };
    *text = text.strip_prefix(',').unwrap_or(text);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Typing, apply};

    fn set(text: &str, typing: Typing) -> Result<Value, String> {
        let mut values = json!({});
        apply(&mut values, text, typing)
            .map(|_| values)
            .map_err(|error| error.message)
    }

    #[test]
    fn reads_what_helm_reads() {
        for (text, expected) in [
            (
                "a.b=1,a.c=TRUE,d=null",
                json!({"a": {"b": 1, "c": true}, "d": null}),
            ),
            (
                "a=1.5,b=007,c=0,d=",
                json!({"a": "1.5", "b": "007", "c": 0, "d": ""}),
            ),
            (r"a\.b=x\,y=z", json!({"a.b": "x,y=z"})),
            ("a={1,x},b=2", json!({"a": [1, "x"], "b": 2})),
            (
                "a[1].b=1,c[0][0]=x",
                json!({"a": [null, {"b": 1}], "c": [["x"]]}),
            ),
        ] {
            assert_eq!(set(text, Typing::Guessed), Ok(expected), "{text}");
        }
        assert_eq!(set("a=1", Typing::Text), Ok(json!({"a": "1"})));
        assert_eq!(
            set(r#"a={"b":[1]},c=2.5"#, Typing::Json),
            Ok(json!({"a": {"b": [1]}, "c": 2.5}))
        );
    }

    #[test]
    fn says_what_is_malformed() {
        for (text, words) in [
            ("a", "has no value"),
            ("a,b=1", "has no value"),
            ("a[x]=1", "not an index"),
            ("a[99999999]=1", "not an index"),
            ("a[0]b=1", "has to follow an index"),
            ("a={1", "lacks its `}`"),
            ("a=1,a.b=2", "not as a map"),
            (&"a.".repeat(200), "limit"),
        ] {
            assert!(
                set(text, Typing::Guessed).unwrap_err().contains(words),
                "{text}"
            );
        }
    }
}
