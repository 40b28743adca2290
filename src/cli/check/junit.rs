//! JUnit XML: a test case for each finding, and for each new version that has none.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
};

use super::text::{label, verdict};
use crate::{
    check::Report,
    cli::{
        output::{Colour, harmless},
        snippets,
    },
    domain::{Finding, Level},
};

/// The class of a case that is about no one type.
const REGISTRY: &str = "registry";

pub(super) fn render(report: &Report) -> String {
    let mut cases = Vec::new();
    // CI systems merge cases of one name.
    let mut seen = BTreeMap::<String, usize>::new();
    for finding in &report.findings {
        let name = format!("{} {}", finding.rule.id(), finding.place());
        let name = name.trim_end().to_owned();
        let times = seen.entry(name.clone()).or_default();
        *times += 1;
        let name = if *times > 1 {
            format!("{name} ({times})")
        } else {
            name
        };
        cases.push(case(&class(finding), &name, &outcome(report, finding)));
    }
    let faulted: BTreeSet<String> = report.findings.iter().map(class).collect();
    let clean = report
        .versions
        .iter()
        .map(label)
        .filter(|it| !faulted.contains(it));
    cases.extend(clean.map(|version| case(&version, "check", "")));
    if cases.is_empty() {
        // Some systems take a report without cases for a broken one.
        cases.push(case(REGISTRY, "check", ""));
    }
    let failures = report
        .findings
        .iter()
        .filter(|it| it.level == Level::Error)
        .count();
    let counts = format!(
        r#"tests="{}" failures="{failures}" errors="0""#,
        cases.len()
    );
    let notes: String = report.notes.iter().map(|it| escape(it) + "\n").collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites {counts}>
  <testsuite name="charthouse" {counts}>
{}    <system-out>{notes}{}</system-out>
  </testsuite>
</testsuites>
"#,
        cases.concat(),
        verdict(report)
    )
}

fn class(finding: &Finding) -> String {
    match (&finding.name, &finding.version) {
        (Some(name), Some(version)) => format!("{name}:{version}"),
        (Some(name), None) => name.to_string(),
        (None, _) => REGISTRY.to_owned(),
    }
}

fn outcome(report: &Report, finding: &Finding) -> String {
    let snippet = snippets::render(slice::from_ref(finding), &report.sources, Colour::Off);
    let snippet = escape(snippet.trim_end());
    if finding.level == Level::Error {
        let (rule, message) = (finding.rule.id(), escape(&finding.message));
        format!(r#"<failure type="{rule}" message="{message}">{snippet}</failure>"#)
    } else {
        format!("<system-out>{snippet}</system-out>")
    }
}

fn case(class: &str, name: &str, inside: &str) -> String {
    let (class, name) = (escape(class), escape(name));
    format!("    <testcase classname=\"{class}\" name=\"{name}\">{inside}</testcase>\n")
}

/// XML can't hold most control characters, nor U+FFFE and U+FFFF, even as references.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\n' => escaped.push('\n'),
            '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(harmless(character)),
        }
    }
    escaped
}
