//! Finds the scenarios that end in a template error.

use std::collections::HashSet;

use charthouse_core::{Finding, Level, Rule};

use super::fault::{Fault, FaultKey, describe_scenario, is_own_file};
use crate::{
    analysis::{
        install::{Budget, Refusal, Simulator, ValuePath, Variant},
        render::{ChartError, ChartErrorKind, Place},
        scenarios::{Scenario, ScenarioSource, blames, minimize},
    },
    package::model::is_blank,
};

/// Returns the error of `scenario`, if the chart is at fault, and whether that is certain.
fn error_of<'a>(chart: &Simulator<'_>, scenario: &'a Scenario) -> Option<(&'a ChartError, bool)> {
    let refusal = scenario.outcome.as_ref().err()?;
    let Refusal::Template(error, trace) = refusal else {
        return None;
    };
    // `function-unknown` reports this, and can be waived for a function that a plugin adds.
    let file = error.chain.first().and_then(|place| place.path.as_deref());
    if error.kind == ChartErrorKind::Syntax && file.is_some_and(is_own_file) {
        return None;
    }
    let is_excused = match scenario.source {
        ScenarioSource::Defaults => refusal.is_deliberate(),
        ScenarioSource::Written(_) => refusal.is_deliberate() && trace.asks_cluster,
        ScenarioSource::Sampled => false,
        ScenarioSource::Generated => {
            // A part may need a value that is too complex to make up.
            let is_unset = |path: &ValuePath| {
                path.get(&scenario.values).is_none()
                    && path.get(&chart.defaults).is_some_and(is_blank)
            };
            let unset = (trace.reads.named().into_iter().map(ValuePath))
                .filter(|path| error.kind == ChartErrorKind::Evaluation && is_unset(path));
            // A choice such as `provider=aws` may need the user to add the map `aws`.
            let chosen =
                ValuePath::leaves(&scenario.values)
                    .into_iter()
                    .filter_map(|(path, value)| {
                        Some(path.parent().join(&[value.as_str()?.to_owned()]))
                    });
            let is_in_a_value = error
                .chain
                .first()
                .is_some_and(|place| place.path.is_none());
            refusal.is_deliberate()
                || is_in_a_value
                || (unset.chain(chosen).chain(scenario.filled.clone()))
                    .any(|path| blames(error, &path))
        }
    };
    let may_need_cluster = trace.asks_cluster
        && error.kind == ChartErrorKind::Evaluation
        && error
            .value
            .as_ref()
            .is_some_and(|value| value.pointer.is_none());
    (!is_excused).then_some((
        error,
        error.kind != ChartErrorKind::Limit && !may_need_cluster,
    ))
}

fn key_of(error: &ChartError) -> FaultKey {
    let place = Place::first_in_file(&error.chain);
    FaultKey::Template {
        kind: error.kind,
        path: place.and_then(|place| place.path.clone()),
        source: place.map_or("", |place| place.source.trim()).to_owned(),
        message: error.message.clone(),
    }
}

pub(super) fn keys(chart: &Simulator<'_>, scenarios: &[&Scenario]) -> Vec<FaultKey> {
    let errors = scenarios
        .iter()
        .copied()
        .filter_map(|scenario| error_of(chart, scenario));
    errors.map(|(error, _)| key_of(error)).collect()
}

pub(super) fn faults(
    chart: &Simulator<'_>,
    scenarios: &[&Scenario],
    budget: &Budget,
) -> Vec<Fault> {
    let mut seen = HashSet::new();
    let failed: Vec<_> = (scenarios.iter().copied())
        .filter_map(|scenario| Some((scenario, error_of(chart, scenario)?)))
        .filter(|(_, (error, _))| seen.insert(key_of(error)))
        .collect();
    let describe = |&(scenario, (error, is_certain)): &(&Scenario, (&ChartError, bool)),
                    budget: &Budget| {
        let variant = scenario.variant(&chart.hints.optional_apis);
        let fails = |values: &_, variant| {
            let refusal = chart.install(values, variant, None, budget).err();
            refusal.is_some_and(|refusal| refusal.template_error() == Some(error))
        };
        let values = match scenario.source {
            ScenarioSource::Generated | ScenarioSource::Sampled => {
                minimize(&scenario.values, |values| fails(values, variant))
            }
            _ => scenario.values.clone(),
        };
        let apis = variant.apis.filter(|_| !fails(&values, Variant::default()));
        let located = chart.locate_error(error, &values, variant, budget);
        let prefix = describe_scenario(&scenario.source, &values, apis);
        let mut finding = located.describe_in(
            Finding::new(Rule::RenderFailed, "", prefix, ""),
            is_own_file,
        );
        if !is_certain {
            finding.level = Level::Warning;
        }
        Fault::new(finding, key_of(error), &located.chain, "")
    };
    // A fault is reported even if the budget leaves no room to describe it well.
    failed
        .iter()
        .map(|failure| describe(failure, budget))
        .collect()
}
