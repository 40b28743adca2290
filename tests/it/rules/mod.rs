//! Tests that every rule has a fixture that triggers it, a nearly identical one that doesn't, and a
//! heading in the manual. The fixtures are in the submodules, and in `quality/` for the rules that
//! need many.

mod changes;
mod diff;
mod files;
mod scenarios;

use std::{collections::BTreeSet, fs, path::Path};

use regex::Regex;
use serde_json::Value;

use crate::{check::*, support::*};

const SCHEMA: &str = "values.schema.json";

/// Settings that turn off the two rules that every chart from [`Repo::chart`] would trigger.
const QUIET_SETTINGS: &str =
    "merges: rebase\nrules: {metadata-incomplete: off, schema-missing: off}\n";

fn pick<T>(fails: bool, failing: T, passing: T) -> T {
    if fails { failing } else { passing }
}

/// Returns a registry with no versions, whose base has [`QUIET_SETTINGS`].
fn quiet_registry() -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", QUIET_SETTINGS)
        .commit("Start");
    repo
}

/// Returns the findings whose path starts with `prefix`.
fn findings_below(report: &Value, prefix: &str) -> Value {
    let all = report["findings"].as_array().unwrap().iter();
    all.filter(|finding| finding["path"].as_str().unwrap().starts_with(prefix))
        .cloned()
        .collect()
}

/// Asserts that `rule` is among the first list of findings and not among the second, and records
/// both lists.
#[track_caller]
pub(crate) fn assert_rule_pair(rule: &str, snapshot: &Snapshot, [failing, passing]: [Value; 2]) {
    let has_rule = |findings| column(findings, "rule").iter().any(|id| id == rule);
    assert!(has_rule(&failing), "{rule} is not reported: {failing:#}");
    assert!(!has_rule(&passing), "{rule} is a false alarm: {passing:#}");
    snapshot.value(&format!("{rule}: triggered"), failing);
    snapshot.value(&format!("{rule}: not triggered"), passing);
}

/// Returns the text of a file of this project, or of all files below a folder.
fn project_text(path: impl AsRef<Path>) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    match fs::read_dir(&path) {
        Ok(entries) => entries
            .map(|entry| project_text(entry.unwrap().path()))
            .collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    }
}

/// Returns the id and the default level of each rule in the program's table of rules.
fn all_rules() -> Vec<(String, String)> {
    let table = project_text("crates/core/src/rule.rs");
    let rows = table
        .lines()
        .filter_map(|line| line.split_once(" = \"")?.1.split_once("\", "));
    let rules: Vec<_> = rows
        .map(|(id, rest)| {
            (
                id.to_owned(),
                rest.split([';', ',']).next().unwrap().to_owned(),
            )
        })
        .collect();
    assert!(rules.len() > 30);
    rules
}

#[test]
fn each_rule_has_a_pair_of_fixtures() {
    let mut covered = BTreeSet::new();
    covered.extend(files::cases().iter().map(|case| case.0));
    covered.extend(
        changes::TOGETHER
            .iter()
            .chain(changes::ALONE)
            .map(|case| case.0),
    );
    covered.extend(scenarios::CASES.iter().map(|case| case.0));
    // Both of these functions fail unless they are given a fixture of each kind.
    let call = Regex::new(r#"assert_rule_(?:table|pair)\(\s*"([a-z-]+)""#).unwrap();
    let quality = project_text("tests/it/quality");
    covered.extend(
        call.captures_iter(&quality)
            .map(|captures| captures.get(1).unwrap().as_str()),
    );

    let rules = all_rules();
    assert_eq!(covered, rules.iter().map(|(id, _)| id.as_str()).collect());
}

#[test]
fn each_rule_has_a_heading_in_the_manual() {
    let (rules, docs) = (all_rules(), project_text("docs/reference/rules.md"));
    for (id, level) in &rules {
        let heading = format!("\n### {id}\n\n**{level}.**");
        assert!(
            docs.contains(&heading),
            "docs/reference/rules.md is missing{heading}"
        );
    }
    assert_eq!(
        docs.matches("\n### ").count(),
        rules.len(),
        "a heading is not a rule"
    );
}
