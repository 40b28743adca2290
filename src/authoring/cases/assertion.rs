//! Parses and evaluates the assertions that a test case makes about the rendered output.

use std::sync::LazyLock;

use charthouse_core::{Position, shorten};
use charthouse_syntax::document::{self, Document};
use regex::Regex;
use serde_json::Value;

/// An error in the definition of a test case: its position, its message and its help text.
pub(super) type CaseError = (Position, &'static str, &'static str);

pub(crate) struct Assertion {
    pub(super) at: Position,
    /// The fields that select documents (`kind`, `type` or `name`), each with its required value.
    select: Vec<(String, Value)>,
    condition: Condition,
}

enum Condition {
    Count(Value),
    /// A test of the value at a JSON pointer.
    At(String, ValueTest),
}

enum ValueTest {
    Equals(Value),
    Matches(Regex),
    Exists(bool),
}

impl Assertion {
    /// Parses `written`, which has already passed schema validation. `position_of` maps a JSON
    /// pointer within it to a position in the file.
    pub(super) fn read(
        written: &Value,
        position_of: impl Fn(&str) -> Position,
    ) -> Result<Self, CaseError> {
        let keys = ["count", "equals", "matches", "exists"];
        let given: Vec<_> = keys
            .into_iter()
            .filter_map(|key| Some((key, written.get(key)?)))
            .collect();
        let condition = match (&given[..], written["path"].as_str()) {
            ([("count", count)], None) => Condition::Count((*count).clone()),
            ([(key, value)], Some(path)) if *key != "count" => {
                let help = r#"write it like `spec.ports[0].port` or `labels."a.b/c"`"#;
                let pointer =
                    pointer(path).ok_or((position_of("/path"), "this is not a path", help))?;
                let test = match *key {
                    "equals" => ValueTest::Equals((*value).clone()),
                    "exists" => ValueTest::Exists(**value == true),
                    _ => ValueTest::Matches(
                        Regex::new(value.as_str().unwrap_or_default()).map_err(|_| {
                            (
                                position_of("/matches"),
                                "this is not a regular expression",
                                "correct it; lookaround is not supported",
                            )
                        })?,
                    ),
                };
                Condition::At(pointer, test)
            }
            _ => {
                return Err((
                    position_of(""),
                    "an assertion must have exactly one condition",
                    "give `count`, or `path` with one of `equals`, `matches` and `exists`",
                ));
            }
        };
        let select = written["select"].as_object().cloned().unwrap_or_default();
        Ok(Self {
            at: position_of(""),
            select: select.into_iter().collect(),
            condition,
        })
    }

    /// Evaluates the assertion, and returns a failure message if it does not hold.
    pub(super) fn failure(&self, output: &[Document]) -> Option<String> {
        let all = || {
            output
                .iter()
                .map(|document| &document.value)
                .filter(|document| !document.is_null())
        };
        let selected: Vec<&Value> = all()
            .filter(|document| {
                self.select
                    .iter()
                    .all(|(key, wanted)| field(document, key) == wanted)
            })
            .collect();
        match &self.condition {
            Condition::Count(count) => (!values_equal(count, &selected.len().into()))
                .then(|| format!("the count is {}, not {count}", selected.len())),
            Condition::At(..) if selected.is_empty() => {
                let labels: Vec<String> = all().map(label).collect();
                Some(format!(
                    "`select` matches none of these documents: [{}]",
                    shorten(&labels.join(", "), 400)
                ))
            }
            Condition::At(pointer, test) => selected.into_iter().find_map(|document| {
                let found = document.pointer(pointer);
                let wanted = test.unsatisfied(found)?;
                let found = found.map_or_else(|| "absent".to_owned(), display_value);
                Some(format!(
                    "in {}, `{}` is {found}, but should {wanted}",
                    label(document),
                    document::dotted_path(document, pointer)
                ))
            }),
        }
    }
}

impl ValueTest {
    /// Returns a description of the expectation if `found` does not satisfy it.
    fn unsatisfied(&self, found: Option<&Value>) -> Option<String> {
        match self {
            Self::Equals(wanted) => (!found.is_some_and(|value| values_equal(value, wanted)))
                .then(|| format!("be {}", display_value(wanted))),
            Self::Matches(pattern) => {
                let text = found.map(|value| {
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), str::to_owned)
                });
                (!text.is_some_and(|text| pattern.is_match(&text)))
                    .then(|| format!("match `{pattern}`"))
            }
            Self::Exists(wanted) => (found.is_some() != *wanted)
                .then(|| if *wanted { "exist" } else { "be absent" }.to_owned()),
        }
    }
}

/// Compares two values, treating `1` and `1.0` as equal.
fn values_equal(one: &Value, other: &Value) -> bool {
    one == other || ((one.is_f64() || other.is_f64()) && one.as_f64() == other.as_f64())
}

fn display_value(value: &Value) -> String {
    shorten(&value.to_string(), 200)
}

/// Returns a field of a Kubernetes object or of a DM resource. A DM resource has its object under
/// `properties`.
fn field<'a>(document: &'a Value, key: &str) -> &'a Value {
    match document.get(key) {
        Some(value) => value,
        None if key == "name" => &document["metadata"]["name"],
        None if key == "kind" => &document["properties"]["kind"],
        None => &Value::Null,
    }
}

fn label(document: &Value) -> String {
    let text = |key| field(document, key).as_str();
    let kind = text("kind").or(text("type")).unwrap_or("document");
    format!("{kind} {}", text("name").unwrap_or("without a name"))
}

/// Converts a dotted path to a JSON pointer. This is the inverse of [`document::dotted`].
fn pointer(path: &str) -> Option<String> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(?:\.([^.\[\]"]+)|\[([0-9]+)\]|\.("(?:[^"\\]|\\.)*"))"#)
            .expect("it is valid")
    });
    let path = format!(".{path}");
    let (mut rest, mut pointer) = (path.as_str(), String::new());
    while !rest.is_empty() {
        let step = STEP.captures(rest)?;
        let key: String = match step.get(1).or(step.get(2)) {
            Some(plain) => plain.as_str().to_owned(),
            None => serde_json::from_str(&step[3]).ok()?,
        };
        pointer = document::child_pointer(&pointer, &key);
        rest = &rest[step[0].len()..];
    }
    Some(pointer)
}
