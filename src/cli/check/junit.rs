//! Formats the report as JUnit XML, with a test case for each finding and for each new version
//! without findings.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
};

use charthouse_core::{Finding, Level};

use super::text::{label, summary_line};
use crate::{
    authoring::check::Report,
    cli::{output::Colour, snippets},
    sys::text::escape_xml,
};

/// The class name of a test case that does not belong to a single type.
const REGISTRY_CLASS: &str = "registry";

pub(super) fn render(report: &Report) -> String {
    let mut cases = Vec::new();
    // CI systems merge test cases that have the same name, so repeated names are numbered.
    let mut seen = BTreeMap::<String, usize>::new();
    for finding in &report.findings {
        let name = format!("{} {}", finding.rule.id(), finding.location());
        let name = name.trim_end().to_owned();
        let occurrences = seen.entry(name.clone()).or_default();
        *occurrences += 1;
        let name = if *occurrences > 1 {
            format!("{name} ({occurrences})")
        } else {
            name
        };
        cases.push(case(&class(finding), &name, &outcome(report, finding)));
    }
    let with_findings: BTreeSet<String> = report.findings.iter().map(class).collect();
    let clean = report
        .versions
        .iter()
        .map(label)
        .filter(|label| !with_findings.contains(label));
    cases.extend(clean.map(|version| case(&version, "check", "")));
    if cases.is_empty() {
        // Some CI systems treat a report without test cases as broken.
        cases.push(case(REGISTRY_CLASS, "check", ""));
    }
    let failures = report
        .findings
        .iter()
        .filter(|finding| finding.level == Level::Error)
        .count();
    let counts = format!(
        r#"tests="{}" failures="{failures}" errors="0""#,
        cases.len()
    );
    let notes: String = report
        .notes
        .iter()
        .map(|note| escape_xml(note) + "\n")
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites {counts}>
  <testsuite name="charthouse" {counts}>
{}    <system-out>{notes}{}</system-out>
  </testsuite>
</testsuites>
"#,
        cases.concat(),
        summary_line(report)
    )
}

fn class(finding: &Finding) -> String {
    match (&finding.name, &finding.version) {
        (Some(name), Some(version)) => format!("{name}:{version}"),
        (Some(name), None) => name.to_string(),
        (None, _) => REGISTRY_CLASS.to_owned(),
    }
}

fn outcome(report: &Report, finding: &Finding) -> String {
    let snippet = snippets::render(slice::from_ref(finding), &report.sources, Colour::Off);
    let snippet = escape_xml(snippet.trim_end());
    if finding.level == Level::Error {
        let (rule, message) = (finding.rule.id(), escape_xml(&finding.message));
        format!(r#"<failure type="{rule}" message="{message}">{snippet}</failure>"#)
    } else {
        format!("<system-out>{snippet}</system-out>")
    }
}

fn case(class: &str, name: &str, body: &str) -> String {
    let (class, name) = (escape_xml(class), escape_xml(name));
    format!("    <testcase classname=\"{class}\" name=\"{name}\">{body}</testcase>\n")
}
