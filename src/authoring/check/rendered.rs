//! Implements `--render`: compares the rendered output of each new version and of its dependents
//! before and after the change.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use charthouse_core::{Dependency, Finding, Name, Rule, Version, VersionId};
use rayon::prelude::*;
use serde::Serialize;

use super::{RenderOptions, upgraded_dependent::UpgradableDependent};
use crate::{
    analysis::render::Renderer,
    authoring::cases::{self, Difference, Effect, Expectation, Runner, Suite},
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// How the output of one version changes for one test case.
#[derive(Debug, Serialize)]
pub(crate) struct OutputComparison {
    pub(crate) name: Name,
    pub(crate) version: Version,
    pub(crate) case: String,
    /// The subchart that is upgraded from `from` to `to`, or `None` if the type itself is upgraded.
    pub(crate) dependency: Option<Name>,
    pub(crate) from: Version,
    pub(crate) to: Version,
    #[serde(flatten)]
    pub(crate) difference: Difference,
}

type RenderResults = (Vec<Finding>, Vec<OutputComparison>);

pub(super) fn run(
    after: &LazyRegistry<'_>,
    new: &[&CommittedVersion],
    render: &RenderOptions,
) -> Result<RenderResults> {
    let mut jobs: Vec<_> = new.iter().map(|committed| (*committed, None)).collect();
    if render.dependents {
        for committed in new {
            let dependents = UpgradableDependent::all(after, committed).into_iter();
            jobs.extend(dependents.map(|dependent| (*committed, Some(dependent))));
        }
    }
    let results = jobs.par_iter().map(|(committed, dependent)| {
        let resolve = |dependency: &Dependency| cases::resolve(after, dependency);
        let runner = Runner {
            resolve: &resolve,
            options: &render.options,
        };
        match dependent {
            None => render_version(after, committed, runner),
            Some(dependent) => render_dependent(after, committed, dependent, runner),
        }
    });
    let (findings, rendered): (Vec<_>, Vec<_>) = results
        .collect::<Result<Vec<RenderResults>>>()?
        .into_iter()
        .unzip();
    let mut rendered: Vec<OutputComparison> = rendered.into_iter().flatten().collect();
    // Two aliases of the same subchart produce identical comparisons.
    let mut seen = BTreeSet::new();
    rendered.retain(|comparison| {
        seen.insert((
            comparison.name.clone(),
            comparison.from.clone(),
            comparison.to.clone(),
            comparison.dependency.clone(),
            comparison.case.clone(),
            comparison.difference.diff.clone(),
        ))
    });
    Ok((findings.concat(), rendered))
}

fn render_version(
    after: &LazyRegistry<'_>,
    committed: &CommittedVersion,
    runner: Runner<'_>,
) -> Result<RenderResults> {
    // A withheld version can't be rendered, and its admission findings already say why.
    let Some(suite) = Suite::for_version(after, committed) else {
        return Ok(RenderResults::default());
    };
    let mut rendered = Vec::new();
    if let Some(previous) = after.predecessor(&committed.id)
        && let Some(old) = &after.admission_result(previous).contents
        && !suite.renderer.version.is_library()
    {
        let old = (&Renderer::new(old.clone()), &previous.id.version);
        rendered = compare(
            &suite,
            &committed.id,
            old,
            (&suite.renderer, &committed.id),
            runner,
        )?;
    }
    Ok((Vec::new(), rendered))
}

/// Compares the output of `dependent` with the output it would have if it embedded `new` instead of
/// its current copy of that chart.
fn render_dependent(
    after: &LazyRegistry<'_>,
    new: &CommittedVersion,
    dependent: &UpgradableDependent<'_>,
    runner: Runner<'_>,
) -> Result<RenderResults> {
    let (Some(suite), Some(subchart)) = (
        Suite::for_version(after, dependent.committed),
        after.admission_result(new).contents.clone(),
    ) else {
        return Ok(RenderResults::default());
    };
    let (from, to, id) = (&dependent.pinned, &new.id.version, &dependent.committed.id);
    let locate = |finding: Finding| {
        finding
            .with_path_prefix(&new.origin.folder)
            .for_version(&new.id)
    };
    let upgraded = match dependent.with(&subchart) {
        Ok(upgraded) => Renderer::new(Arc::new(upgraded)),
        Err(finding) => return Ok((vec![locate(*finding)], Vec::new())),
    };
    let rendered = compare(
        &suite,
        id,
        (&suite.renderer, from),
        (&upgraded, &new.id),
        runner,
    )?;
    // Every check judges a library through the charts that use it.
    let may_break = to.may_break(from) || subchart.is_library();
    let broken = rendered
        .iter()
        .filter(|comparison| comparison.difference.effect == Effect::NewlyRefused && !may_break);
    let findings = broken.map(|comparison| {
        let reason = comparison.difference.refusal.as_deref().unwrap_or_default();
        let message = format!(
            "with this version, {} no longer renders ({}): {reason}",
            id, comparison.case
        );
        let help = "keep what that chart depends on, or give this version a number that allows breaking changes";
        locate(Finding::new(Rule::RenderFailed, "", message, help))
    });
    Ok((findings.collect(), rendered))
}

/// Compares the output of `old` and `new` for each case in `suite`, which is the suite of `id`.
fn compare(
    suite: &Suite,
    id: &VersionId,
    old: (&Renderer, &Version),
    (new, upgraded): (&Renderer, &VersionId),
    runner: Runner<'_>,
) -> Result<Vec<OutputComparison>> {
    let mut rendered = Vec::new();
    for case in suite
        .cases
        .iter()
        .filter(|case| !matches!(case.expect, Expectation::Error(_)))
    {
        let needs_values =
            |renderer: &Renderer| renderer.version.reason_defaults_cannot_render().is_some();
        if matches!(case.expect, Expectation::Defaults) && needs_values(old.0) && needs_values(new)
        {
            continue;
        }
        let difference = cases::difference(old, (new, &upgraded.version), case, runner)?;
        rendered.extend(difference.map(|difference| OutputComparison {
            name: id.name.clone(),
            version: id.version.clone(),
            case: case.name.clone(),
            dependency: (upgraded != id).then(|| upgraded.name.clone()),
            from: old.1.clone(),
            to: upgraded.version.clone(),
            difference,
        }));
    }
    Ok(rendered)
}
