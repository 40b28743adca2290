//! Checks how a version's dependencies on this registry resolve.

use std::collections::HashSet;

use charthouse_core::{Dependency, Finding, Rule, State, VersionId, limits, shorten};

use crate::{
    package::Requirement,
    registry::{
        admission::{AdmissionResult, LazyRegistry},
        history::CommittedVersion,
    },
};

/// Returns the version that `dependency` resolves to, or the reason why it does not resolve.
/// Returns `None` if the dependency is not on this registry.
pub(super) fn resolve_target<'a>(
    registry: &LazyRegistry<'a>,
    dependency: &Dependency,
) -> Option<Result<&'a CommittedVersion, String>> {
    let resolved = registry.resolve_dependency(dependency);
    resolved.map_err(|error| error.to_string()).transpose()
}

pub(super) fn findings(
    registry: &LazyRegistry<'_>,
    committed: &CommittedVersion,
    admission: &AdmissionResult,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut reported = Vec::new();
    let mut followed = HashSet::new();
    for requirement in registry.requirements(committed) {
        let declared = &requirement.dependency;
        let is_declared = |dependency: &&Dependency| {
            (&dependency.name, &dependency.range, &dependency.repository)
                == (&declared.name, &declared.range, &declared.repository)
        };
        // The admission result has the pin, and the requirement has the source position.
        let Some(dependency) = admission
            .dependencies
            .iter()
            .find(is_declared)
            .filter(|dependency| !reported.contains(dependency))
        else {
            continue;
        };
        reported.push(dependency);
        if let Some(Ok(target)) = resolve_target(registry, dependency) {
            findings.extend(yanked(registry, &requirement, target));
            findings.extend(unlocked(&requirement, &target.id));
        }
        // Admission has already resolved a chart's embedded dependencies.
        let is_invalid = |finding: &Finding| {
            finding.rule == Rule::DependencyInvalid
                && finding.line == requirement.at.map(|at| at.line)
        };
        if dependency.embedded.is_none()
            && !admission.findings.iter().any(is_invalid)
            && let Err((message, help)) = follow(
                registry,
                dependency,
                &mut vec![&committed.id],
                &mut followed,
            )
        {
            findings.push(requirement.finding(Rule::ReferenceMissing, message, help));
        }
    }
    findings
}

fn yanked(
    registry: &LazyRegistry<'_>,
    requirement: &Requirement,
    target: &CommittedVersion,
) -> Option<Finding> {
    (registry.state(target) == State::Yanked).then_some(())?;
    let id = &target.id;
    let reason = registry.timeline.types[&id.name]
        .config
        .yanked
        .get(&id.version)?;
    let message = format!(
        "this depends on {id}, which is yanked: {}",
        shorten(reason, 200)
    );
    let help = match requirement.locked {
        Some(_) => "update the lock file to a version that is not yanked",
        None => "depend on a version that is not yanked",
    };
    Some(requirement.finding(Rule::ReferenceYanked, message, help))
}

fn unlocked(requirement: &Requirement, pin: &VersionId) -> Option<Finding> {
    let Dependency { name, range, .. } = &requirement.dependency;
    let is_unlocked =
        requirement.embed_in.is_some() && requirement.locked.is_none() && range.exact().is_none();
    is_unlocked.then(|| {
        let message = format!("no lock file pins {name} {range}, so it will be pinned permanently when this is merged; it currently resolves to {}", pin.version);
        let help = "to choose the version yourself, commit the lock file or write an exact version";
        requirement.finding(Rule::DependencyUnlocked, message, help)
    })
}

/// Resolves `dependency` and its transitive dependencies. `path` is the chain of versions that
/// leads to it. Returns the message and the help text of the first error.
fn follow<'a>(
    registry: &LazyRegistry<'a>,
    dependency: &Dependency,
    path: &mut Vec<&'a VersionId>,
    followed: &mut HashSet<&'a VersionId>,
) -> Result<(), (String, &'static str)> {
    let fail = |last: String, reason: &str, help| {
        let chain: String = path.iter().map(|id| format!("{id} → ")).collect();
        Err((format!("{chain}{last}: {reason}"), help))
    };
    let next = match resolve_target(registry, dependency) {
        None => return Ok(()),
        Some(Ok(next)) => next,
        Some(Err(reason)) => {
            let help = "correct the reference, or add that version first or in the same commit";
            return fail(
                format!("{} {}", dependency.name, dependency.range),
                &reason,
                help,
            );
        }
    };
    if path.contains(&&next.id) {
        return fail(
            next.id.to_string(),
            "these references form a cycle",
            "drop one of these references",
        );
    }
    if path.len() > limits::PATH_DEPTH {
        let reason = format!(
            "this chain is over the limit of {} versions",
            limits::PATH_DEPTH
        );
        return fail(next.id.to_string(), &reason, "shorten the chain");
    }
    if followed.insert(&next.id) {
        path.push(&next.id);
        for transitive in registry
            .requirements(next)
            .iter()
            .filter(|requirement| requirement.embed_in.is_none())
        {
            follow(registry, &transitive.dependency, path, followed)?;
        }
        path.pop();
    }
    Ok(())
}
