//! Parses Helm's `--set` syntax, such as `a.b=1,list[0].c={x,y}`.

use charthouse_core::limits;
use charthouse_syntax::{SyntaxError, document};
use serde_json::{Map, Value};

/// The highest list index that Helm allows.
const MAX_INDEX: usize = 65_536;

/// How the text after `=` is converted to a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SetMode {
    /// `--set`: booleans, null and integers are recognized, and anything else is a string.
    Inferred,
    /// `--set-string`: every value is a string.
    Text,
    /// `--set-json`: the value is JSON.
    Json,
}

impl SetMode {
    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Inferred => "--set",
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
    let help = r"write it as a.b=value,list[0]=value, with \ before a literal comma or dot";
    SyntaxError {
        position: None,
        message: message.into(),
        help: help.to_owned(),
    }
}

/// Applies each assignment in `text` to `values`, and returns the JSON pointers that were set.
pub(crate) fn apply(
    values: &mut Value,
    mut text: &str,
    mode: SetMode,
) -> Result<Vec<String>, SyntaxError> {
    let mut pointers = Vec::new();
    while !text.is_empty() {
        let (slot, pointer) = parse_path(values, &mut text)?;
        *slot = parse_value(&mut text, mode)?;
        pointers.push(pointer);
    }
    Ok(pointers)
}

/// Returns the `--set` path of the value at `pointer` in `values`.
pub(crate) fn set_path(values: &Value, pointer: &str) -> String {
    let (mut path, mut at) = (String::new(), values);
    for step in document::pointer_segments(pointer) {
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

/// Consumes `text` through the first unescaped character in `stops`. Returns the unescaped text
/// before that character, and the character.
fn take_until(text: &mut &str, stops: &[char]) -> (String, Option<char>) {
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

/// Consumes a path and its `=`, and creates any missing containers. Returns the value to assign to
/// and its JSON pointer.
fn parse_path<'a>(
    mut slot: &'a mut Value,
    text: &mut &str,
) -> Result<(&'a mut Value, String), SyntaxError> {
    const STOPS: [char; 4] = ['=', '[', ',', '.'];
    let (mut pointer, mut delimiter) = (String::new(), '.');
    let whole = *text;
    for _ in 0..limits::NESTING {
        let parent = &whole[..(whole.len() - text.len()).saturating_sub(1)];
        let (step, stop) = take_until(text, if delimiter == '[' { &[']'] } else { &STOPS });
        if slot.is_null() {
            *slot = if delimiter == '[' {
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
            Value::Object(keys) if delimiter == '.' => {
                (keys.entry(&step).or_insert(Value::Null), stop)
            }
            Value::Array(items) if delimiter == '[' => {
                let index = step.parse().ok().filter(|index| *index <= MAX_INDEX);
                let index: usize = index.ok_or_else(|| {
                    malformed(format!("`{step}` is not an index from 0 to {MAX_INDEX}"))
                })?;
                items.resize(items.len().max(index + 1), Value::Null);
                let (between, stop) = take_until(text, &STOPS);
                (
                    &mut items[index],
                    stop.filter(|stop| between.is_empty() && *stop != ','),
                )
            }

            _ => {
                let wanted = if delimiter == '[' { "a list" } else { "a map" };
                return Err(malformed(format!(
                    "`{parent}` is already set to a value that is not {wanted}"
                )));
            }
        };
        (slot, pointer) = (inner, document::child_pointer(&pointer, &step));
        delimiter = stop.ok_or_else(|| malformed("`=`, `.` or `[` must follow an index"))?;
        if delimiter == '=' {
            return Ok((slot, pointer));
        }
    }
    Err(malformed(format!(
        "the path is over the limit of {} steps",
        limits::NESTING
    )))
}

fn parse_value(text: &mut &str, mode: SetMode) -> Result<Value, SyntaxError> {
    let value = if mode == SetMode::Json {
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
            let (item, stop) = take_until(text, &[',', '}']);
            items.push(mode.scalar(item));
            if stop.ok_or_else(|| malformed("a list is missing its closing `}`"))? == '}' {
                break Value::Array(items);
            }
        }
    } else {
        return Ok(mode.scalar(take_until(text, &[',']).0));
    };
    *text = text.strip_prefix(',').unwrap_or(text);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{SetMode, apply};

    fn set(text: &str, mode: SetMode) -> Result<Value, String> {
        let mut values = json!({});
        apply(&mut values, text, mode)
            .map(|_| values)
            .map_err(|error| error.message)
    }

    #[test]
    fn parses_assignments_as_helm_does() {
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
            assert_eq!(set(text, SetMode::Inferred), Ok(expected), "{text}");
        }
        assert_eq!(set("a=1", SetMode::Text), Ok(json!({"a": "1"})));
        assert_eq!(
            set(r#"a={"b":[1]},c=2.5"#, SetMode::Json),
            Ok(json!({"a": {"b": [1]}, "c": 2.5}))
        );
    }

    #[test]
    fn malformed_assignments_are_explained() {
        for (text, message) in [
            ("a", "has no value"),
            ("a,b=1", "has no value"),
            ("a[x]=1", "not an index"),
            ("a[99999999]=1", "not an index"),
            ("a[0]b=1", "must follow an index"),
            ("a={1", "is missing its closing `}`"),
            ("a=1,a.b=2", "a value that is not a map"),
            (&"a.".repeat(200), "limit"),
        ] {
            assert!(
                set(text, SetMode::Inferred).unwrap_err().contains(message),
                "{text}"
            );
        }
    }
}
