//! Reviews an application chart.

use std::cell::LazyCell;

use anyhow::Result;
use charthouse_core::{Finding, Kind, Level, Rule};

use super::review::{InstallReview, mark_inherited};
use crate::{
    analysis::{
        diff, faults,
        install::{Budget, Cluster, Coverage, LoadedChart, Threads, Unsimulated},
        scenarios::Exploration,
    },
    authoring::cases::{Runner, Suite},
    package::{HelmVersion, MergeError},
};

pub(super) fn review(
    suite: &Suite,
    previous: Option<&Suite>,
    cluster: &Cluster,
    runner: Runner<'_>,
) -> Result<InstallReview> {
    let package = &*suite.renderer.version;
    let previous = previous.filter(|previous| previous.renderer.version.kind == Kind::Helm);
    let old_package = previous.map(|previous| &*previous.renderer.version);
    let mut review = InstallReview {
        findings: suite.failed_assertions(runner)?,
        ..InstallReview::default()
    };
    review
        .findings
        .extend(faults::unused_values(package, old_package));
    let loaded = LoadedChart::new(package, HelmVersion::Four);
    let chart = loaded.simulator(cluster);
    let chart = match &chart {
        Ok(chart) => chart,
        Err(reason) => {
            review.findings.extend(unsimulated(reason));
            review.coverage = Coverage::nothing(format_args!("the output, because {reason}"));
            review.diff = old_package.map(|old| diff::compare_unrendered(old, package, reason));
            return Ok(review);
        }
    };
    let old_loaded = old_package.map(|old| LoadedChart::new(old, HelmVersion::Four));
    let old_chart = old_loaded.as_ref().map(|loaded| loaded.simulator(cluster));
    let old_chart = old_chart.as_ref().map(Result::as_ref);
    let budget = || Budget::new(Threads::All);
    let (written, old_written) = (
        suite.scenarios(),
        previous.map(Suite::scenarios).unwrap_or_default(),
    );
    let (explored, old_explored) = rayon::join(
        || Exploration::new(chart, &written, &budget()),
        || {
            old_chart
                .map(|chart| chart.map(|chart| Exploration::new(chart, &old_written, &budget())))
        },
    );
    let compare = || match old_explored.as_ref()? {
        Ok(old) => Some(diff::compare_explored(old, &explored, &budget())),
        Err(reason) => Some(diff::compare_unrendered(old_package?, package, reason)),
    };
    let find = || {
        let budget = budget();
        (faults::find(&explored, &budget), budget.was_exceeded())
    };
    let (found, is_cut_short);
    ((found, is_cut_short), review.diff) = rayon::join(find, compare);
    review.coverage = explored.coverage();
    if is_cut_short {
        let reason = "empty values, later upgrades and other versions of Kubernetes beyond the limit on work";
        review.coverage.not_checked.push(reason.to_owned());
    }
    if found.is_empty() {
        review.findings.extend(nothing_renders(&explored));
    }
    let old = old_explored.as_ref().and_then(|old| old.as_ref().ok());
    let old_keys = LazyCell::new(|| {
        old.map(|old| faults::keys(old, &budget()))
            .unwrap_or_default()
    });
    for mut fault in found {
        if let Some(old) =
            old_package.filter(|_| fault.keys.iter().all(|key| old_keys.contains(key)))
        {
            mark_inherited(&mut fault.finding, &old.id.version);
        }
        review.findings.push(fault.finding);
    }
    Ok(review)
}

fn unsimulated(reason: &Unsimulated) -> Option<Finding> {
    match reason {
        Unsimulated::NoKubeVersion(_) | Unsimulated::OtherKubeVersion(..) => Some(Finding::new(
            Rule::RenderFailed,
            "Chart.yaml",
            format!("Helm can't install the chart: {reason}"),
            "correct `kubeVersion`, or `kubeVersions` in charthouse.yaml",
        )),
        Unsimulated::Unloadable(MergeError::InvalidValues(finding)) => Some(Finding {
            rule: Rule::RenderFailed,
            ..*finding.clone()
        }),
        // `too-costly` reports a chart that is over a limit.
        Unsimulated::Unloadable(_) | Unsimulated::SchemaOverLimit | Unsimulated::Library => None,
    }
}

/// A chart that refuses every scenario has no fault, but a pass must not suggest that it installs.
fn nothing_renders(explored: &Exploration<'_>) -> Option<Finding> {
    let refusal = explored.scenarios.first()?.outcome.as_ref().err()?;
    let message = format!(
        "no values were found that the chart accepts, so its output is not checked: {refusal}"
    );
    let finding = Finding::new(
        Rule::RenderFailed,
        "",
        message,
        "add values that work, as ci/example-values.yaml",
    );
    explored.rendered().next().is_none().then_some(Finding {
        level: Level::Warning,
        ..finding
    })
}
