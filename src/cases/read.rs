//! Finding a version's cases in its folder.

use serde_json::{Value, json};

use super::{Outcome, assertion::Assertion};
use crate::{
    domain::{Files, Finding, Position, Rule, shorten},
    package,
    render::Renderable,
    syntax::{document::Document, read_yaml, shapes, yaml::Dialect},
};

/// Values, and what has to come of them.
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) expect: Expect,
    pub(super) values: Value,
    path: String,
    at: Option<Position>,
}

pub(crate) enum Expect {
    /// Any output, unless a value is left to the user.
    Defaults,
    /// Any output.
    Example,
    /// A refusal that holds this text.
    Refusal(String),
    Output(Vec<Assertion>),
}

impl Expect {
    /// Whether nobody wrote the case as one.
    pub(super) fn is_implied(&self) -> bool {
        matches!(self, Self::Defaults | Self::Example)
    }
}

impl Case {
    fn new(name: &str, path: &str, values: &Value, expect: Expect) -> Self {
        Self {
            name: name.to_owned(),
            expect,
            values: if values.is_null() {
                json!({})
            } else {
                values.clone()
            },
            path: path.to_owned(),
            at: None,
        }
    }

    pub(crate) fn finding(&self, rule: Rule, message: &str, help: &str) -> Finding {
        let message = format!(
            "{}: {}",
            shorten(&self.name, 200),
            shorten(message.trim(), 2_000)
        );
        Finding::new(rule, &self.path, message, help).at(self.at)
    }
}

/// The cases, and a failure for each file that should hold some and can't be read.
pub(super) fn cases(version: &Renderable, folder: &Files) -> (Vec<Case>, Vec<Outcome>) {
    let format = package::format(version.kind);
    let mut cases = vec![Case::new("defaults", "", &Value::Null, Expect::Defaults)];
    let mut unreadable = Vec::new();
    for (path, values) in format.examples(&version.name, folder) {
        let name = match cases.iter().filter(|it| it.path == path).count() {
            0 => path.clone(),
            before => format!("{path} ({})", before + 1),
        };
        match values {
            Ok(values) => cases.push(Case::new(&name, &path, &values, Expect::Example)),
            Err(error) => unreadable.push(Outcome::of(
                &name,
                vec![error.finding(Rule::RenderFailed, &path)],
            )),
        }
    }
    for (path, blob) in folder {
        let lower = path.to_ascii_lowercase();
        if let Some(name) = lower.strip_prefix("tests/")
            && !name.contains('/')
            && (name.ends_with(".yaml") || name.ends_with(".yml"))
        {
            match file(path, blob.bytes(), format.dialect()) {
                Ok(found) => cases.extend(found),
                Err(findings) => unreadable.push(Outcome::of(path, findings)),
            }
        }
    }
    (cases, unreadable)
}

/// Whether a line starts with `cases:`, whatever the encoding and its byte order mark.
fn seems_to_have_cases(bytes: &[u8]) -> bool {
    let ascii = bytes.iter().filter(|it| matches!(it, 1..=0x7F));
    let ascii: Vec<u8> = ascii.map(u8::to_ascii_lowercase).collect();
    (ascii.split(|it| b"\r\n".contains(it))).any(|line| line.starts_with(b"cases:"))
}

/// The cases in one file. That of another tool has none, even if it is not YAML.
fn file(path: &str, bytes: &[u8], dialect: Dialect) -> Result<Vec<Case>, Vec<Finding>> {
    let is_ours = |key: &String| key.eq_ignore_ascii_case("cases");
    let document = match read_yaml(bytes, dialect) {
        Ok(it) if (it.value.as_object()).is_some_and(|map| map.keys().any(is_ours)) => it,
        Err(error) if seems_to_have_cases(bytes) => {
            return Err(vec![error.finding(Rule::CaseFailed, path)]);
        }
        _ => return Ok(Vec::new()),
    };
    let violations = shapes::CASES.violations(&document.value).into_iter();
    let mut faults: Vec<Finding> = violations
        .map(|it| it.finding(Rule::CaseFailed, path, &document))
        .collect();
    if !faults.is_empty() {
        return Err(faults);
    }
    let mut cases = Vec::new();
    for (index, written) in document.value["cases"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
    {
        let pointer = format!("/cases/{index}");
        match expectation(&document, &pointer, written) {
            Ok(expect) => cases.push(Case {
                at: Some(document.position(&pointer)),
                ..Case::new(
                    written["name"].as_str().unwrap_or_default(),
                    path,
                    &written["values"],
                    expect,
                )
            }),
            Err((at, message, help)) => {
                faults.push(Finding::new(Rule::CaseFailed, path, message, help).at(at))
            }
        }
    }
    if faults.is_empty() {
        Ok(cases)
    } else {
        Err(faults)
    }
}

/// Where a case makes no sense, why, and the fix.
pub(super) type Fault = (Position, &'static str, &'static str);

fn expectation(document: &Document, pointer: &str, case: &Value) -> Result<Expect, Fault> {
    let refusal = match &case["refused"] {
        Value::Bool(true) => Some(""),
        other => other.as_str(),
    };
    match (refusal, case["assert"].as_array()) {
        (Some(_), Some(_)) => Err((
            document.position(&format!("{pointer}/assert")),
            "a refused case has no output to assert on",
            "keep one of `refused` and `assert`",
        )),
        (Some(text), None) => Ok(Expect::Refusal(text.to_owned())),
        (None, assertions) => (assertions.into_iter().flatten().enumerate())
            .map(|(index, it)| {
                Assertion::read(it, |key| {
                    document.position(&format!("{pointer}/assert/{index}{key}"))
                })
            })
            .collect::<Result<_, _>>()
            .map(Expect::Output),
    }
}
