//! Finds the fields that can't be changed, but hold the chart's or the application's version.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use charthouse_core::{Finding, Level, Rule};
use charthouse_kube::immutable_changes;
use charthouse_syntax::document;

use super::fault::{Fault, FaultKey, describe_place, describe_scenario};
use crate::analysis::{
    install::{Budget, Object, Variant},
    scenarios::Exploration,
};

/// Comparing an object with every earlier form of it would take quadratic time.
const MAX_FORMS: usize = 8;

pub(super) fn faults(explored: &Exploration<'_>, budget: &Budget) -> Vec<Fault> {
    let chart = explored.chart;
    let release = chart.usual_release();
    // Only a scenario in which some immutable field is new has to be rendered again.
    let mut forms = HashMap::<_, Vec<&Arc<Object>>>::new();
    let scenarios = explored.rendered().filter(|(_, installation)| {
        let mut has_new_form = false;
        for object in installation.resources() {
            let known = forms.entry((&object.template, object.kind())).or_default();
            let is_same = |other: &&Arc<Object>| {
                Arc::ptr_eq(other, object)
                    || immutable_changes(&other.value, &object.value, release).is_empty()
            };
            if known.len() < MAX_FORMS && !known.iter().any(is_same) {
                known.push(object);
                has_new_form = true;
            }
        }
        has_new_form
    });
    let scenarios: Vec<_> = scenarios.collect();
    let found = budget.map(&scenarios, |(scenario, installation), budget| {
        let variant = Variant {
            has_other_version: true,
            ..scenario.variant(&chart.hints.optional_apis)
        };
        let later = chart.install(&scenario.values, variant, Some(installation), budget);
        let later = later
            .as_ref()
            .map(|later| later.resources_by_id())
            .unwrap_or_default();
        let changes = installation.resources().filter_map(|object| {
            let changes = immutable_changes(
                &object.value,
                &later.get(object.id.as_ref()?)?.value,
                release,
            );
            Some(changes.into_iter().map(move |change| (object, change)))
        });
        Vec::from_iter(changes.flatten())
    });
    let (mut faults, mut seen) = (Vec::new(), HashSet::new());
    for ((scenario, installation), mut changes) in scenarios.into_iter().zip(found) {
        changes.retain(|(object, change)| seen.insert((&object.template, change.field)));
        let fields = Vec::from_iter(
            changes
                .iter()
                .map(|(object, change)| (*object, &*change.pointer)),
        );
        let rendering = (
            &scenario.values,
            scenario.variant(&chart.hints.optional_apis),
        );
        let chains = chart.locate(rendering, installation, &fields, budget);
        for ((object, change), chain) in changes.iter().zip(chains) {
            let message = format!(
                "{}`{}` of {object} changes with the version, but Kubernetes refuses any change to `{}`, so later upgrades will fail",
                describe_scenario(&scenario.source, &scenario.values, None),
                document::dotted_path(&object.value, &change.pointer),
                change.field,
            );
            let help = match object.kind() {
                "Job" | "Pod" => "make it a hook, or put `.Release.Revision` in its name",
                _ => "leave `.Chart.Version` and `.Chart.AppVersion` out of this field",
            };
            let mut finding = Finding::new(Rule::SelectorUnstable, "", message, help);
            if object.deletes_itself() {
                finding.level = Level::Warning;
            }
            let key = FaultKey::Unstable {
                template: object.template.clone(),
                field: change.field,
            };
            faults.push(Fault::new(
                describe_place(finding, &chain, &object.template),
                key,
                &chain,
                "",
            ));
        }
    }
    faults
}
