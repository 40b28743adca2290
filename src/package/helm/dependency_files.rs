//! Checks a chart's lock files and `requirements.yaml`, apart from their lists of dependencies.

use std::sync::LazyLock;

use charthouse_core::{ChartDependency, Files, Finding, Range, Rule, Version, shorten};
use charthouse_syntax::{
    document::{self, Document},
    schema::Schema,
};
use regex::Regex;
use serde_json::Value;

use super::{
    layout::strip_subchart_prefix,
    manifest::{self, CHART, LOCKS, REQUIREMENTS},
};
use crate::package::{builtin_schemas, fixed_regex::fixed_regex};

/// Loads a file and discards its errors, which admission has already reported.
pub(super) fn load(files: &Files, path: &str, shape: &Schema) -> Option<Document> {
    manifest::load(files, path, shape, &mut Vec::new())
}

/// Returns the errors that prevent Helm from loading the published chart, including errors in its
/// subcharts.
pub(super) fn check_loadable(files: &Files) -> Vec<Finding> {
    let mut findings = Vec::new();
    for path in files.keys() {
        match strip_subchart_prefix(path) {
            REQUIREMENTS => findings.extend(check_overrides(files, path).into_iter().flatten()),
            file if LOCKS.contains(&file) => findings.extend(check_lock_fields(files, path)),
            _ => {}
        }
    }
    findings
}

fn check_lock_fields(files: &Files, path: &str) -> Vec<Finding> {
    let Some(lock) = load(files, path, &builtin_schemas::REQUIREMENTS) else {
        return Vec::new();
    };
    let (generated, digest) = (&lock.value["generated"], &lock.value["digest"]);
    let checks = [
        (
            "generated",
            generated.is_null() || generated.as_str().is_some_and(is_time),
            "a time such as \"2024-05-01T12:00:00Z\"",
        ),
        (
            "digest",
            !digest.is_array() && !digest.is_object(),
            "a string",
        ),
    ];
    let finding = |(key, _, expected): (&str, bool, &str)| {
        let value = shorten(&lock.value[key].to_string(), 80);
        let message =
            format!("Helm can't load this chart, because `{key}` is {value} and not {expected}");
        let help = "correct it, or run `helm dependency update`";
        Finding::new(Rule::ManifestUnusable, path, message, help)
            .at(lock.position(&document::child_pointer("", key)))
    };
    let failed = checks.into_iter().filter(|(_, is_valid, _)| !is_valid);
    failed.map(finding).collect()
}

/// Returns whether Helm accepts `text` as a time: RFC 3339, with the few deviations that Helm
/// allows.
fn is_time(text: &str) -> bool {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let clock = r"([01]?[0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.,][0-9]+)?";
        let zone = r"(Z|[+-]([01][0-9]|2[0-4]):([0-5][0-9]|60))";
        fixed_regex(&format!(
            r"^([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})T{clock}{zone}$"
        ))
    });
    (TIME.captures(text)).is_some_and(|groups| groups[1].parse::<jiff::civil::Date>().is_ok())
}

/// Checks the fields of `requirements.yaml`. Helm reads that file on top of `Chart.yaml`, so any
/// field in it replaces the chart's field.
fn check_overrides(files: &Files, path: &str) -> Option<Vec<Finding>> {
    let file = load(files, path, &builtin_schemas::REQUIREMENTS)?;
    let folder = path.strip_suffix(REQUIREMENTS)?;
    let chart = load(files, &format!("{folder}{CHART}"), &builtin_schemas::CHART)?.value;
    let mut merged = chart.clone();
    let fields = file.value.as_object()?.clone().into_iter();
    (merged.as_object_mut()?).extend(fields.filter(|(_, value)| !value.is_null()));
    let violations = builtin_schemas::CHART.violations(&merged).into_iter();
    // Helm determines the API version before it reads this file.
    let mut findings: Vec<Finding> = (violations
        .filter(|violation| violation.pointer != "/apiVersion"))
    .map(|violation| violation.finding(Rule::ManifestUnusable, path, &file))
    .collect();
    for key in ["name", "version"] {
        let [own, other] = [&chart, &merged].map(|fields: &Value| manifest::text(&fields[key]));
        let number = |text| {
            Version::parse_loosely(text)
                .ok()
                .filter(|_| key == "version")
        };
        if own != other && number(&own).is_none_or(|own| Some(own) != number(&other)) {
            let other = shorten(&other, 80);
            let message =
                format!("Helm takes the {key} `{other}` from this file instead of {CHART}");
            let finding = Finding::new(Rule::ManifestUnusable, path, message, "delete this line");
            findings.push(finding.at(file.position(&document::child_pointer("", key))));
        }
    }
    Some(findings)
}

/// Reports each range in `declared` that has entries in the chart's lock file, none of which is
/// within the range.
pub(super) fn check_stale_lock(files: &Files, declared: &[ChartDependency]) -> Vec<Finding> {
    let mut locks = LOCKS.into_iter().rev();
    let Some((path, lock)) =
        locks.find_map(|path| Some((path, load(files, path, &builtin_schemas::REQUIREMENTS)?)))
    else {
        return Vec::new();
    };
    let locked = manifest::dependencies(&lock.value);
    let finding = |dependency: &ChartDependency| {
        let range = dependency
            .version
            .parse::<Range>()
            .ok()
            .filter(|range| range.exact().is_none())?;
        let entries = || {
            (0..)
                .zip(&locked)
                .filter(|(_, entry)| entry.name == dependency.name)
        };
        let pins = |entry: &ChartDependency| {
            Version::parse_loosely(&entry.version).is_ok_and(|version| range.matches(&version))
        };
        let (index, entry): (usize, _) = entries()
            .next()
            .filter(|_| !entries().any(|(_, entry)| pins(entry)))?;
        let message = format!(
            "`{}` is not a version in the range {range} of {}, so this entry pins nothing",
            shorten(&entry.version, 80),
            shorten(&dependency.name, 80)
        );
        let finding = Finding::new(
            Rule::LockStale,
            path,
            message,
            "run `helm dependency update`",
        );
        Some(finding.at(lock.position(&format!("/dependencies/{index}/version"))))
    };
    declared.iter().filter_map(finding).collect()
}
