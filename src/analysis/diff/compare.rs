//! Compares two admitted versions of any kind.

use charthouse_core::{Kind, files};
use charthouse_syntax::document;

use super::{
    Change, ChangeRule, Diff, Impact, Severity, analyzed::AnalyzedVersion, is_within, manifest,
    models, renames, rendered::compare_scenarios,
};
use crate::{
    analysis::{
        install::{Budget, Cluster, LoadedChart, Threads, Unsimulated, Variant},
        scenarios::{Exploration, WrittenScenario},
    },
    package::{HelmVersion, ResolvedPackage},
};

/// Returns the changes from `old` to `new` that can affect users. Charts are rendered.
pub(crate) fn compare(old: &ResolvedPackage, new: &ResolvedPackage, threads: Threads) -> Diff {
    let has_same_files = || files::content_digest(&old.files) == files::content_digest(&new.files);
    if [old, new]
        .iter()
        .any(|package| package.kind != Kind::Helm || package.is_library())
        || has_same_files()
    {
        return compare_interfaces(old, new);
    }
    let render = || -> Result<Diff, Unsimulated> {
        let loaded = [old, new].map(|package| LoadedChart::new(package, HelmVersion::Four));
        let simulator = |index: usize| loaded[index].simulator(&Cluster::default());
        let (old_chart, new_chart) = (simulator(0)?, simulator(1)?);
        let explore = |chart, package| {
            Exploration::new(
                chart,
                &WrittenScenario::examples(package),
                &Budget::new(threads),
            )
        };
        Ok(compare_explored(
            &explore(&old_chart, old),
            &explore(&new_chart, new),
            &Budget::new(threads),
        ))
    };
    render().unwrap_or_else(|reason| compare_unrendered(old, new, &reason))
}

/// Compares two charts, of which one can't be rendered.
pub(crate) fn compare_unrendered(
    old: &ResolvedPackage,
    new: &ResolvedPackage,
    reason: &Unsimulated,
) -> Diff {
    let mut changes = compare_interfaces(old, new).changes;
    let is_said = changes
        .iter()
        .any(|change| change.impact == Impact::Unknown);
    if !is_said && !matches!(reason, Unsimulated::Library) {
        changes.push(Change::undecided(format_args!(
            "a version can't be rendered: {reason}"
        )));
    }
    Diff::new(changes, 0)
}

/// Compares what two versions declare, without rendering them.
pub(crate) fn compare_interfaces(old: &ResolvedPackage, new: &ResolvedPackage) -> Diff {
    compare_declared([old, new], AnalyzedVersion::new)
}

/// Compares only the manifests and the package's own parameters, which is quick.
pub(crate) fn compare_parameters(old: &ResolvedPackage, new: &ResolvedPackage) -> Diff {
    compare_declared([old, new], AnalyzedVersion::without_named_models)
}

fn compare_declared<'a>(
    [old, new]: [&'a ResolvedPackage; 2],
    analyze: fn(&'a ResolvedPackage) -> AnalyzedVersion<'a>,
) -> Diff {
    if old.kind != new.kind {
        let message = format!("was {}, and is now {}", old.kind, new.kind);
        return Diff::new(
            vec![Change::new(
                ChangeRule::KindChanged,
                "kind",
                Impact::Breaking,
                message,
            )],
            0,
        );
    }
    if files::content_digest(&old.files) == files::content_digest(&new.files) {
        return Diff::new(Vec::new(), 0);
    }
    let changes = with_interface_changes([old, new].map(analyze), |changes| changes);
    Diff::new(changes, 0)
}

/// Compares two charts whose scenarios have been rendered.
pub(crate) fn compare_explored(
    old: &Exploration<'_>,
    new: &Exploration<'_>,
    budget: &Budget,
) -> Diff {
    let mut scenarios = 0;
    let versions = [old, new].map(|side| AnalyzedVersion::new(side.chart.package));
    let changes = with_interface_changes(versions, |mut declared| {
        let has_schema_break = declared.iter().any(|change| change.witness.is_some());
        let rendered;
        (rendered, scenarios) = compare_scenarios(old, new, has_schema_break, budget);
        add_required_values(&mut declared, old);
        merge(declared, rendered)
    });
    Diff::new(changes, scenarios)
}

/// Compares only the output of two charts.
pub(crate) fn compare_output(
    old: &Exploration<'_>,
    new: &Exploration<'_>,
    budget: &Budget,
) -> Vec<Change> {
    compare_scenarios(old, new, false, budget).0
}

/// Passes the changes in the manifests and models to `extend`, and looks for renames in its result.
fn with_interface_changes(
    [old, new]: [AnalyzedVersion<'_>; 2],
    extend: impl FnOnce(Vec<Change>) -> Vec<Change>,
) -> Vec<Change> {
    let mut changes = manifest::compare(&old, &new);
    changes.extend(models::compare(&old, &new));
    renames::merge_renames(extend(changes), &old, &new)
}

/// A schema's witness only has what the schema needs. Helm also needs what the templates require.
fn add_required_values(declared: &mut [Change], old: &Exploration<'_>) {
    let Some((base, similar)) = old
        .rendered()
        .next()
        .filter(|(base, _)| !base.filled.is_empty())
    else {
        return;
    };
    // Without enough of this budget, the later witnesses stay as they are.
    let budget = Budget::share(Threads::One, 10);
    let own = declared
        .iter_mut()
        .filter(|change| change.is_about_parameters());
    // A value that the new schema requires must stay absent.
    let own = own.filter(|change| change.rule != ChangeRule::RequirementAdded);
    for witness in own.filter_map(|change| change.witness.as_mut()) {
        let mut completed = base.values.clone();
        document::overlay(&mut completed, witness);
        if old
            .chart
            .install(&completed, Variant::default(), Some(similar), &budget)
            .is_ok()
        {
            *witness = completed;
        }
    }
}

/// Drops the `declared` changes that the `rendered` ones describe better.
fn merge(mut declared: Vec<Change>, rendered: Vec<Change>) -> Vec<Change> {
    let about_parameters: Vec<&Change> = rendered
        .iter()
        .filter(|change| change.model.is_some())
        .collect();
    declared.retain(|change| {
        !about_parameters.iter().any(|better| {
            let covers = is_within(&change.path, &better.path);
            change.model == better.model
                && match change.rule {
                    ChangeRule::ParameterAdded => (better.replacement.as_ref())
                        .is_some_and(|new| is_within(new, &change.path)),
                    ChangeRule::ParameterUnread => covers || is_within(&better.path, &change.path),
                    ChangeRule::ParameterRemoved if Severity::of(change) != Severity::Breaking => {
                        covers || is_within(&better.path, &change.path)
                    }
                    ChangeRule::ParameterRemoved | ChangeRule::DefaultChanged => covers,
                    _ => false,
                }
        })
    });
    declared.extend(rendered);
    declared
}
