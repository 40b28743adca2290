//! Reads a version's test cases from its folder.

use charthouse_core::{Files, Finding, Position, Rule, shorten};
use charthouse_syntax::{document::Document, read_yaml, yaml::Dialect};
use serde_json::{Value, json};

use super::{
    CaseResult,
    assertion::{Assertion, CaseError},
};
use crate::package::{ResolvedPackage, builtin_schemas};

/// A test case: input values and the expected result.
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) expect: Expectation,
    pub(crate) values: Value,
    path: String,
    at: Option<Position>,
}

pub(crate) enum Expectation {
    /// Rendering succeeds. The case is skipped if a required value has no default.
    Defaults,
    /// Rendering succeeds.
    Example,
    /// Rendering fails with an error that contains this text.
    Error(String),
    Output(Vec<Assertion>),
}

impl Expectation {
    /// Returns whether the case comes from the defaults or an example instead of a test file.
    pub(super) fn is_implied(&self) -> bool {
        matches!(self, Self::Defaults | Self::Example)
    }
}

impl Case {
    fn new(name: &str, path: &str, values: &Value, expect: Expectation) -> Self {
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

    /// Returns the file that has the case, with the case's name if the file has several.
    pub(super) fn source(&self) -> String {
        match self.at {
            Some(_) => format!("\"{}\" in {}", self.name, self.path),
            None => self.name.clone(),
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

/// Returns the test cases, and a failed result for each example or test file that can't be read.
pub(super) fn cases(version: &ResolvedPackage, folder: &Files) -> (Vec<Case>, Vec<CaseResult>) {
    let format = version.format();
    let mut cases = vec![Case::new(
        "defaults",
        "",
        &Value::Null,
        Expectation::Defaults,
    )];
    let mut unreadable = Vec::new();
    for (path, values) in format.examples(&version.id.name, folder) {
        let name = match cases.iter().filter(|case| case.path == path).count() {
            0 => path.clone(),
            before => format!("{path} ({})", before + 1),
        };
        match values {
            Ok(values) => cases.push(Case::new(&name, &path, &values, Expectation::Example)),
            Err(error) => unreadable.push(CaseResult::from_findings(
                &name,
                vec![error.into_finding(Rule::RenderFailed, &path)],
            )),
        }
    }
    for (path, blob) in folder {
        if is_test_file(path) {
            match read_test_file(path, blob.bytes(), format.dialect()) {
                Ok(found) => cases.extend(found),
                Err(findings) => unreadable.push(CaseResult::from_findings(path, findings)),
            }
        }
    }
    (cases, unreadable)
}

/// Returns whether `path` is named like a file of test cases.
pub(crate) fn is_test_file(path: &str) -> bool {
    matches!(
        path.to_ascii_lowercase().rsplit_once('/'),
        Some(("tests", name)) if name.ends_with(".yaml") || name.ends_with(".yml")
    )
}

/// Returns whether a chart's file is valid and has at least one test case.
pub(crate) fn has_cases(path: &str, bytes: &[u8]) -> bool {
    read_test_file(path, bytes, Dialect::Helm).is_ok_and(|cases| !cases.is_empty())
}

/// Returns whether a line starts with `cases:`, in any encoding and with or without a byte order
/// mark.
fn seems_to_have_cases(bytes: &[u8]) -> bool {
    let ascii = bytes.iter().filter(|byte| matches!(byte, 1..=0x7F));
    let ascii: Vec<u8> = ascii.map(u8::to_ascii_lowercase).collect();
    (ascii.split(|byte| b"\r\n".contains(byte))).any(|line| line.starts_with(b"cases:"))
}

/// Reads the cases in one file. A file that belongs to another tool has no cases, even if it is not
/// valid YAML.
fn read_test_file(path: &str, bytes: &[u8], dialect: Dialect) -> Result<Vec<Case>, Vec<Finding>> {
    let is_cases_key = |key: &String| key.eq_ignore_ascii_case("cases");
    let document = match read_yaml(bytes, dialect) {
        Ok(document)
            if (document.value.as_object()).is_some_and(|map| map.keys().any(is_cases_key)) =>
        {
            document
        }
        Err(error) if seems_to_have_cases(bytes) => {
            return Err(vec![error.into_finding(Rule::CaseFailed, path)]);
        }
        _ => return Ok(Vec::new()),
    };
    let violations = builtin_schemas::CASES
        .violations(&document.value)
        .into_iter();
    let mut findings: Vec<Finding> = violations
        .map(|violation| violation.finding(Rule::CaseFailed, path, &document))
        .collect();
    if !findings.is_empty() {
        return Err(findings);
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
                findings.push(Finding::new(Rule::CaseFailed, path, message, help).at(at))
            }
        }
    }
    if findings.is_empty() {
        Ok(cases)
    } else {
        Err(findings)
    }
}

fn expectation(document: &Document, pointer: &str, case: &Value) -> Result<Expectation, CaseError> {
    let expected_error = match &case["refused"] {
        Value::Bool(true) => Some(""),
        other => other.as_str(),
    };
    match (expected_error, case["assert"].as_array()) {
        (Some(_), Some(_)) => Err((
            document.position(&format!("{pointer}/assert")),
            "a case that expects an error has no output to assert on",
            "keep one of `refused` and `assert`",
        )),
        (Some(text), None) => Ok(Expectation::Error(text.to_owned())),
        (None, assertions) => (assertions.into_iter().flatten().enumerate())
            .map(|(index, assertion)| {
                Assertion::read(assertion, |key| {
                    document.position(&format!("{pointer}/assert/{index}{key}"))
                })
            })
            .collect::<Result<_, _>>()
            .map(Expectation::Output),
    }
}
