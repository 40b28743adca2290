//! Renders a chart with a user's values, and reports what Helm or Kubernetes would refuse.

use charthouse_core::{Level, Rule};
use charthouse_syntax::document;
use serde_json::Value;

use super::{
    helm_versions::{BothHelms, only_in},
    ignored::ignored_values,
    user_values::UserValues,
    validation::{Trial, Validation, ValueFinding},
};
use crate::{
    analysis::{
        effects::Baseline,
        install::{
            Budget, Cluster, Coverage, Listing, ObjectProblem, Refusal, Simulator, Threads,
            ValuePath, Variant,
        },
        render::{ChartError, ChartErrorKind, Place},
        scenarios::{blames, minimize},
    },
    package::HelmVersion,
};

const MAX_PROBLEMS: usize = 20;

/// Adds to `declared`, which is what the schemas found. They must accept the values.
pub(super) fn validate(
    charts: &BothHelms<'_>,
    declared: Validation,
    user: &UserValues,
    cluster: &Cluster,
    threads: Threads,
    lists_objects: bool,
) -> Trial {
    let mut cluster = cluster.clone();
    cluster.settings.chart.integers = user.integers();
    let mut findings = declared.findings;
    let chart = &match charts.four.simulator(&cluster) {
        Ok(chart) => chart,
        Err(reason) => {
            if !reason.is_limit() {
                let (message, help) = (
                    format!("Helm can't install the chart: {reason}"),
                    "validate against a chart or a version that Helm can install",
                );
                findings.push(user.finding(Rule::RenderFailed, "", message, help.to_owned()));
            }
            let coverage = Coverage::nothing(format_args!("the output, because {reason}"));
            return Validation::of(findings).with_coverage(coverage).into();
        }
    };
    let (budget, variant, values) = (&Budget::new(threads), Variant::default(), &user.values);
    let outcome = chart.install(values, variant.with_reads(), None, budget);
    let three = charts.three.simulator(&cluster).ok();
    let in_three = three.as_ref().map(|three| {
        (
            three,
            three.install(values, variant, outcome.as_ref().ok(), budget),
        )
    });
    let mut coverage = Coverage::default();
    let (refusal, refused_only_by) = match (&outcome, &in_three) {
        (Err(refusal), Some((_, Ok(_)))) => (Some((chart, refusal)), Some(HelmVersion::Four)),
        (Err(refusal), _) => (Some((chart, refusal)), None),
        (Ok(_), Some((three, Err(refusal)))) => (Some((*three, refusal)), Some(HelmVersion::Three)),
        (Ok(_), _) => (None, None),
    };
    if let Some((chart, refusal)) = refusal {
        let prefix = refused_only_by.map_or("", only_in);
        findings.extend(refused(chart, refusal, prefix, user, budget));
    }
    if let Ok(installation) = &outcome {
        let baseline = Baseline {
            chart,
            values,
            variant,
            installation,
        };
        coverage.add(&Vec::from_iter(installation.objects()), &chart.releases);
        findings.extend(invalid_objects(baseline, user, budget));
        let ignored = ignored_values(baseline, user, &findings, budget);
        findings.extend(ignored);
    }
    if budget.was_exceeded() {
        coverage
            .not_checked
            .push("whatever is beyond the limit on work".to_owned());
    }
    let listed = outcome.as_ref().ok().filter(|_| lists_objects);
    Trial {
        validation: Validation::of(findings).with_coverage(coverage),
        refused_only_by,
        listing: listed
            .map(|installation| Listing::of(chart, (values, variant), installation, budget)),
    }
}

fn refused(
    chart: &Simulator<'_>,
    refusal: &Refusal,
    prefix: &str,
    user: &UserValues,
    budget: &Budget,
) -> Option<ValueFinding> {
    let Refusal::Template(error, trace) = refusal else {
        return None;
    };
    let (values, variant) = (&user.values, Variant::default());
    let located = chart.locate_error(error, values, variant, budget);
    let with_apis = Variant {
        apis: Some(&chart.hints.optional_apis),
        ..variant
    };
    let help = if !chart.hints.optional_apis.is_empty()
        && chart.install(values, with_apis, None, budget).is_ok()
    {
        let apis = Vec::from_iter(chart.hints.optional_apis.iter().map(String::as_str)).join(",");
        format!(
            "if your cluster has the API that the chart asks for, say so with `--api-versions {apis}`"
        )
    } else if trace.asks_cluster && error.kind == ChartErrorKind::Fail {
        format!(
            "{}; `lookup` finds nothing here, but may in your cluster",
            located.help
        )
    } else {
        located.help.clone()
    };
    let pointer = match located
        .value
        .as_ref()
        .and_then(|value| value.pointer.clone())
    {
        Some(pointer) => pointer,
        None => cause_of_error(chart, &located, refusal, values, budget).pointer(),
    };
    let rule = if refusal.is_deliberate() {
        Rule::ValueRefused
    } else {
        Rule::RenderFailed
    };
    let mut found = user.finding(rule, &pointer, format!("{prefix}{located}"), help);
    // Helm has no such limit, so it may well accept the values.
    if error.kind == ChartErrorKind::Limit {
        found.finding.level = Level::Warning;
    }
    Some(found)
}

fn cause_of_error(
    chart: &Simulator<'_>,
    error: &ChartError,
    refusal: &Refusal,
    values: &Value,
    budget: &Budget,
) -> ValuePath {
    let fails = |values: &Value| {
        chart
            .install(values, Variant::default(), None, budget)
            .is_err_and(|other| other.has_same_cause(refusal))
    };
    let needed = minimize(values, fails);
    most_likely(&needed, |path, _| blames(error, path))
}

/// Returns the value that `is_named`, or else the last one.
fn most_likely(values: &Value, is_named: impl Fn(&ValuePath, &Value) -> bool) -> ValuePath {
    let leaves = ValuePath::leaves(values);
    let named = leaves.iter().find(|(path, value)| is_named(path, value));
    named
        .or(leaves.last())
        .map(|(path, _)| path.clone())
        .unwrap_or_default()
}

fn invalid_objects(
    baseline: Baseline<'_>,
    user: &UserValues,
    budget: &Budget,
) -> Vec<ValueFinding> {
    let Baseline {
        chart,
        values,
        variant,
        installation,
    } = baseline;
    let mut problems = chart.problems(installation).found;
    if problems.is_empty() {
        return Vec::new();
    }
    let refusing = chart.refusals_by_release((values, variant), installation, budget);
    problems.retain(|problem| refusing.contains_key(&problem.key()));
    problems.sort_by_key(|problem| std::cmp::Reverse(refusing[&problem.key()].len()));
    problems.truncate(MAX_PROBLEMS);
    let fields = Vec::from_iter(
        problems
            .iter()
            .map(|problem| (&problem.object, problem.pointer())),
    );
    let chains = chart.locate((values, variant), installation, &fields, budget);
    let mut findings: Vec<ValueFinding> = Vec::new();
    for (problem, chain) in problems.iter().zip(chains) {
        let releases = &refusing[&problem.key()];
        let place = Place::first_in_file(&chain).map(|place| format!(" ({place})"));
        let message = problem.message(releases, &chart.releases) + &place.unwrap_or_default();
        let cause = cause_of_problem(baseline, problem, budget);
        let mut found = user.finding(problem.rule(), &cause.pointer(), message, problem.help());
        if releases.len() < chart.releases.len() {
            found.finding.level = Level::Warning;
        }
        // One wrong label is in every object.
        let is_repeated = |earlier: &ValueFinding| {
            !cause.is_empty()
                && earlier.parameter == found.parameter
                && earlier.finding.help == found.finding.help
        };
        if !findings.iter().any(is_repeated) {
            findings.push(found);
        }
    }
    findings
}

fn cause_of_problem(baseline: Baseline<'_>, problem: &ObjectProblem, budget: &Budget) -> ValuePath {
    let (key, keys) = (problem.key(), document::pointer_segments(problem.pointer()));
    let wrong = problem.object.value.pointer(problem.pointer());
    let shows = |values: &Value| {
        let installation = baseline.install(values, budget);
        installation
            .is_ok_and(|installation| baseline.chart.problems(&installation).keys().contains(&key))
    };
    most_likely(&minimize(baseline.values, shows), |path, value| {
        keys.last().is_some_and(|last| path.contains(last))
            || (Some(value) == wrong && !value.is_boolean())
    })
}
