//! Finds the values that a chart accepts, but that have no effect.

use charthouse_core::Rule;
use charthouse_gotemplate::Access;
use serde_json::Value;

use super::{dotted_keys, user_values::UserValues, validation::ValueFinding};
use crate::{
    analysis::{
        diff::is_within,
        effects::{Baseline, Replacements},
        install::{Budget, ValuePath},
    },
    package::model::is_blank,
};

const MAX_FINDINGS: usize = 50;

/// A value that only lacks an effect because its part is off, or because another value overrides
/// it, is not reported. Nor is one that `earlier` findings are about.
pub(super) fn ignored_values(
    baseline: Baseline<'_>,
    user: &UserValues,
    earlier: &[ValueFinding],
    budget: &Budget,
) -> Vec<ValueFinding> {
    let mut suspects = ValuePath::leaves(&user.values);
    suspects.retain(|(path, value)| {
        let is_reported = |found: &ValueFinding| {
            !found.parameter.is_empty() && is_within(&path.to_string(), &found.parameter)
        };
        // Globals and tags are often shared between charts.
        !["global", "tags"].contains(&&*path[0])
            && !is_blank(value)
            && is_suspect(baseline, path, value)
            && !earlier.iter().any(is_reported)
    });
    let verdicts = budget.map(&suspects, |(path, _), budget| {
        baseline.has_effect(path, budget)
    });
    let ignored = suspects
        .into_iter()
        .zip(verdicts)
        .filter(|(_, has_effect)| *has_effect == Some(false));
    let ignored = Vec::from_iter(ignored.map(|(suspect, _)| suspect));
    if ignored.is_empty() {
        return Vec::new();
    }
    let replacements = Replacements::new(baseline, &Value::Null);
    let first = &ignored[..ignored.len().min(MAX_FINDINGS)];
    let mut moved = budget.map(first, |(path, value), budget| {
        new_places(baseline, &replacements, path, value, budget)
    });
    moved.resize(ignored.len(), Vec::new());
    let (mut findings, mut reported) = (Vec::new(), ValuePath::default());
    for ((path, _), moved) in ignored.iter().zip(moved) {
        let mut prefixes = (1..path.len()).map(|length| path.prefix(length));
        let unknown_map = prefixes.find(|prefix| {
            baseline.installation.reads.access(prefix) == Access::None
                && prefix.get(&baseline.chart.defaults).is_none()
        });
        let (subject, help) = match moved.is_empty() {
            false => (
                path.clone(),
                format!(
                    "it seems to have moved to {}; `charthouse diff --migrate` can confirm that and move it",
                    Vec::from_iter(moved.iter().map(|path| format!("`{path}`"))).join(" or ")
                ),
            ),
            true if !reported.is_empty() && path.starts_with(&reported) => continue,
            true => {
                let subject = unknown_map.unwrap_or_else(|| path.clone());
                let help = nested_form(baseline, &subject).unwrap_or_else(|| {
                    "remove it, or look up its new name in the chart's parameters".to_owned()
                });
                (subject, help)
            }
        };
        let message = format!("`{subject}` has no effect on what this version renders");
        findings.push(user.finding(Rule::ValueIgnored, &subject.pointer(), message, help));
        reported = subject;
    }
    findings.truncate(MAX_FINDINGS);
    findings
}

fn nested_form(baseline: Baseline<'_>, path: &ValuePath) -> Option<String> {
    let siblings = path.parent().get(&baseline.chart.defaults)?;
    dotted_keys::nested_form(path.key(), path.get(baseline.values)?, |first| {
        siblings.get(first).is_some()
    })
}

fn is_suspect(baseline: Baseline<'_>, path: &ValuePath, value: &Value) -> bool {
    let surface = baseline.chart.surface();
    let (chart, reads) = (baseline.chart, &baseline.installation.reads);
    if let Some(default) = path.get(&chart.defaults) {
        return default != value && !surface.is_read(path);
    }
    let mut prefixes = (0..path.len()).rev().map(|length| path.prefix(length));
    let declared = prefixes
        .find(|prefix| prefix.get(&chart.defaults).is_some())
        .unwrap_or_default();
    let takes_any_key = !declared.is_empty() && declared.get(&chart.defaults).is_some_and(is_blank);
    let is_in_unused_part = !declared.is_empty() && reads.access(&declared) == Access::None;
    let is_named_in_template = surface
        .reads_of(path)
        .any(|read| read.path.len() > declared.len() && read.path[declared.len()] != "*");
    let is_in_subchart = chart.chart.subchart_at(&path[0]).is_some();
    let is_known = takes_any_key
        || is_in_unused_part
        || is_named_in_template
        || chart.parameter(path).is_some();
    let is_switched_off = || {
        let mut parents =
            (1..path.len()).map(|length| path.prefix(length).join(&["enabled".to_owned()]));
        parents.any(|switch| {
            switch != *path
                && reads.access(&switch) != Access::None
                && *chart.value_at(&switch, baseline.values) == false
        })
    };
    (!surface.is_read(path) && !is_in_subchart) || !(is_known || is_switched_off())
}

/// Returns the parameters with the same last key at which the value has an effect.
fn new_places(
    baseline: Baseline<'_>,
    replacements: &Replacements,
    path: &ValuePath,
    value: &Value,
    budget: &Budget,
) -> Vec<ValuePath> {
    let places = replacements.of(path).into_iter().filter(|candidate| {
        // Any key has an effect in a map that is passed on.
        let is_parameter = candidate.get(&baseline.chart.defaults).is_some()
            || baseline.installation.reads.access(candidate) == Access::Named;
        if !is_parameter
            || !Replacements::are_alike(path, candidate)
            || candidate.get(baseline.values).is_some()
        {
            return false;
        }
        let values = candidate.with(baseline.values, value.clone());
        let (chart, variant) = (baseline.chart, baseline.variant);
        chart
            .install(
                &values,
                variant.with_reads(),
                Some(baseline.installation),
                budget,
            )
            .is_ok_and(|installation| {
                let moved = Baseline {
                    values: &values,
                    installation: &installation,
                    ..baseline
                };
                let known = chart.problems(baseline.installation).keys();
                chart.problems(&installation).keys().is_subset(&known)
                    && moved.has_effect(candidate, budget) == Some(true)
            })
    });
    places.collect()
}
