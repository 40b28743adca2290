//! What a case says about the output.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::read::Fault;
use crate::{
    domain::{Position, shorten},
    syntax::document::{self, Document},
};

pub(crate) struct Assertion {
    pub(super) at: Position,
    /// `kind`, `type` or `name`, and what it has to be.
    select: Vec<(String, Value)>,
    claim: Claim,
}

enum Claim {
    Count(Value),
    /// About the value at a JSON pointer.
    At(String, Test),
}

enum Test {
    Equals(Value),
    Matches(Regex),
    Exists(bool),
}

impl Assertion {
    /// `written` has passed the schema. `place` tells where a pointer into it is.
    pub(super) fn read(written: &Value, place: impl Fn(&str) -> Position) -> Result<Self, Fault> {
        let keys = ["count", "equals", "matches", "exists"];
        let given: Vec<_> = keys
            .into_iter()
            .filter_map(|key| Some((key, written.get(key)?)))
            .collect();
        let claim = match (&given[..], written["path"].as_str()) {
            ([("count", count)], None) => Claim::Count((*count).clone()),
            ([(key, value)], Some(path)) if *key != "count" => {
                let help = r#"write it like `spec.ports[0].port` or `labels."a.b/c"`"#;
                let pointer = pointer(path).ok_or((place("/path"), "this is not a path", help))?;
                let test = match *key {
                    "equals" => Test::Equals((*value).clone()),
                    "exists" => Test::Exists(**value == true),
                    _ => Test::Matches(Regex::new(value.as_str().unwrap_or_default()).map_err(
                        |_| {
                            (
                                place("/matches"),
                                "this is not a regular expression",
                                "correct it; lookaround is not supported",
                            )
                        },
                    )?),
                };
                Claim::At(pointer, test)
            }
            _ => {
                return Err((
                    place(""),
                    "an assertion makes exactly one claim",
                    "give `count`, or `path` with one of `equals`, `matches` and `exists`",
                ));
            }
        };
        let select = written["select"].as_object().cloned().unwrap_or_default();
        Ok(Self {
            at: place(""),
            select: select.into_iter().collect(),
            claim,
        })
    }

    /// Why it does not hold, if it does not.
    pub(super) fn fault(&self, output: &[Document]) -> Option<String> {
        let all = || output.iter().map(|it| &it.value).filter(|it| !it.is_null());
        let selected: Vec<&Value> = all()
            .filter(|it| {
                self.select
                    .iter()
                    .all(|(key, wanted)| field(it, key) == wanted)
            })
            .collect();
        match &self.claim {
            Claim::Count(count) => (!same(count, &selected.len().into()))
                .then(|| format!("the count is {}, not {count}", selected.len())),
            Claim::At(..) if selected.is_empty() => {
                let there: Vec<String> = all().map(label).collect();
                Some(format!(
                    "nothing is selected among [{}]",
                    shorten(&there.join(", "), 400)
                ))
            }
            Claim::At(pointer, test) => selected.into_iter().find_map(|it| {
                let found = it.pointer(pointer);
                let wanted = test.unmet(found)?;
                let found = found.map_or_else(|| "absent".to_owned(), shown);
                Some(format!(
                    "in {}, `{}` is {found}, but should {wanted}",
                    label(it),
                    document::dotted(it, pointer)
                ))
            }),
        }
    }
}

impl Test {
    /// What `found` should do and does not.
    fn unmet(&self, found: Option<&Value>) -> Option<String> {
        match self {
            Self::Equals(wanted) => {
                (!found.is_some_and(|it| same(it, wanted))).then(|| format!("be {}", shown(wanted)))
            }
            Self::Matches(pattern) => {
                let text =
                    found.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
                (!text.is_some_and(|it| pattern.is_match(&it)))
                    .then(|| format!("match `{pattern}`"))
            }
            Self::Exists(wanted) => (found.is_some() != *wanted)
                .then(|| if *wanted { "exist" } else { "be absent" }.to_owned()),
        }
    }
}

/// `1` and `1.0` are one number.
fn same(one: &Value, other: &Value) -> bool {
    one == other || ((one.is_f64() || other.is_f64()) && one.as_f64() == other.as_f64())
}

fn shown(value: &Value) -> String {
    shorten(&value.to_string(), 200)
}

/// A field of a Kubernetes object or of a DM resource, which holds its object under `properties`.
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
    let sort = text("kind").or(text("type")).unwrap_or("document");
    format!("{sort} {}", text("name").unwrap_or("without a name"))
}

/// The inverse of [`document::dotted`].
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
        pointer = document::push(&pointer, &key);
        rest = &rest[step[0].len()..];
    }
    Some(pointer)
}
