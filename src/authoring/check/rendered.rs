//! Implements `--render`: runs the test cases of new versions, and compares the rendered output of
//! each version and of its dependents before and after the change.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use charthouse_core::{
    Blob, Dependency, Files, Finding, Name, Range, Rule, Version, VersionId, shorten,
};
use charthouse_syntax::{
    read_yaml,
    yaml::{Dialect, helm_string},
};
use rayon::prelude::*;
use serde::Serialize;

use super::RenderOptions;
use crate::{
    analysis::render::Renderer,
    authoring::cases::{self, Difference, Effect, Expectation, Runner, Suite},
    package::{
        self, Requirement, ResolvedPackage,
        embed::{self, EmbedError, Subchart, SubchartError},
    },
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
        let dependents =
            after.dependents(&new.iter().map(|committed| &committed.id.name).collect());
        for (dependent, requirement) in &dependents {
            let used = new
                .iter()
                .filter(|committed| committed.id.name.as_str() == requirement.dependency.name);
            jobs.extend(
                used.map(|committed| (*committed, Some((*dependent, requirement.clone())))),
            );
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
            Some((dependent, requirement)) => {
                render_dependent(after, committed, dependent, requirement, runner)
            }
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
    let mut findings: Vec<Finding> = suite
        .unreadable
        .iter()
        .flat_map(|outcome| outcome.findings.clone())
        .collect();
    // One error in a template fails every case, so it is only reported for the first.
    let mut render_errors = BTreeSet::new();
    for case in &suite.cases {
        let result = suite.run(case, runner)?;
        if result
            .render_error
            .is_none_or(|error| render_errors.insert(error))
        {
            findings.extend(result.findings);
        }
    }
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
    let locate = |finding: Finding| {
        finding
            .with_path_prefix(&committed.origin.folder)
            .for_version(&committed.id)
    };
    Ok((findings.into_iter().map(locate).collect(), rendered))
}

/// Compares the output of `dependent` with the output it would have if it embedded `new` instead of
/// its current copy of that chart.
fn render_dependent(
    after: &LazyRegistry<'_>,
    new: &CommittedVersion,
    dependent: &CommittedVersion,
    requirement: &Requirement,
    runner: Runner<'_>,
) -> Result<RenderResults> {
    let (wanted, admission, to) = (
        &requirement.dependency,
        after.admission_result(dependent),
        &new.id.version,
    );
    let pinned = (admission.dependencies.iter())
        .find(|dependency| dependency.name == wanted.name && dependency.range == wanted.range)
        .and_then(|dependency| dependency.pinned.as_ref())
        .filter(|pin| *pin < to && (wanted.range.matches(to) || pin.major() == to.major()));
    let (Some(from), Some(_), Some(suite), Some(subchart)) = (
        pinned,
        &requirement.embed_in,
        Suite::for_version(after, dependent),
        after.admission_result(new).contents.clone(),
    ) else {
        return Ok(RenderResults::default());
    };
    let mut with_new_copy = ResolvedPackage::clone(&suite.renderer.version);
    let files = Arc::make_mut(&mut with_new_copy.files);
    embed::remove_embedded(files, requirement, from);
    let mut subchart = Arc::new(Subchart::from(Arc::unwrap_or_clone(subchart)));
    let render_failed = |message: String, help: &str| {
        Finding::new(Rule::RenderFailed, &new.origin.folder, message, help).for_version(&new.id)
    };
    if let Err(EmbedError::Rejected(_, error)) = embed::embed(files, requirement, &mut subchart) {
        // The finding is on the version's folder, so the message has to name the file.
        let path = match &error {
            SubchartError::UnsafePath(error) => format!("{}: ", shorten(&error.path, 200)),
            _ => String::new(),
        };
        let cause = error.into_finding();
        let message = format!(
            "{} can't embed this version: {path}{}",
            dependent.id, cause.message
        );
        return Ok((vec![render_failed(message, &cause.help)], Vec::new()));
    }
    repin(files, requirement, from, to);
    let rendered = compare(
        &suite,
        &dependent.id,
        (&suite.renderer, from),
        (&Renderer::new(Arc::new(with_new_copy)), &new.id),
        runner,
    )?;
    let broken = rendered.iter().filter(|comparison| {
        comparison.difference.effect == Effect::NewlyRefused && !to.may_break(from)
    });
    let findings = broken.map(|comparison| {
        let reason = comparison.difference.refusal.as_deref().unwrap_or_default();
        let message = format!(
            "with this version, {} no longer renders ({}): {reason}",
            dependent.id, comparison.case
        );
        let help = "keep what that chart depends on, or give this version a number that allows breaking changes";
        render_failed(message, help)
    });
    Ok((findings.collect(), rendered))
}

/// Changes the declared version of the subchart to `to`. Helm ignores the alias and the condition
/// of a subchart whose version is outside its declared range.
fn repin(files: &mut Files, requirement: &Requirement, from: &Version, to: &Version) -> Option<()> {
    let manifest = files.get_mut(&requirement.path)?;
    let mut value = read_yaml(manifest.bytes(), Dialect::Helm).ok()?.value;
    let list = package::match_key_case(&value, "/dependencies");
    for declared in value.pointer_mut(&list)?.as_array_mut()? {
        let [name, version] =
            ["/name", "/version"].map(|key| package::match_key_case(declared, key));
        let text = |pointer| declared.pointer(pointer).and_then(helm_string);
        let range = text(&version).and_then(|text| text.parse::<Range>().ok());
        if text(&name).as_ref() == Some(&requirement.dependency.name)
            && range.is_none_or(|range| range.matches(from))
        {
            declared[&version[1..]] = to.to_string().into();
        }
    }
    *manifest = Blob::new(value.to_string());
    Some(())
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
