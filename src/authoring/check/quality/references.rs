//! Checks how a version's dependencies on this registry resolve.

use std::collections::HashSet;

use charthouse_core::{Dependency, Finding, Rule, State, VersionId, limits::PATH_DEPTH, shorten};

use crate::{
    package::Requirement,
    registry::{
        admission::{AdmissionResult, LazyRegistry},
        catalog::ResolveError,
        history::CommittedVersion,
    },
};

/// A reference that can't be followed.
struct ReferenceError<'a> {
    /// The versions that lead to the reference, starting with the one that is checked.
    chain: Vec<&'a VersionId>,
    cause: Cause<'a>,
}

enum Cause<'a> {
    Unresolved(Dependency, Box<ResolveError>),
    Cycle(&'a VersionId),
    TooLong(&'a VersionId),
}

impl ReferenceError<'_> {
    fn finding(&self, requirement: &Requirement) -> Finding {
        let (last_step, help) = match &self.cause {
            Cause::Unresolved(Dependency { name, range, .. }, error) => (
                format!("{name} {range}: {error}"),
                "correct the reference, or add that version first or in the same commit",
            ),
            Cause::Cycle(id) => (
                format!("{id}: these references form a cycle"),
                "drop one of these references",
            ),
            Cause::TooLong(id) => (
                format!("{id}: this chain is over the limit of {PATH_DEPTH} versions"),
                "shorten the chain",
            ),
        };
        let chain: String = self.chain.iter().map(|id| format!("{id} → ")).collect();
        requirement.finding(Rule::ReferenceMissing, chain + &last_step, help)
    }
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
        if let Ok(Some(target)) = registry.resolve_dependency(dependency) {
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
            && let Err(error) = follow(
                registry,
                dependency,
                &mut vec![&committed.id],
                &mut followed,
            )
        {
            findings.push(error.finding(&requirement));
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
        requirement.needs_embedding() && requirement.locked.is_none() && range.exact().is_none();
    is_unlocked.then(|| {
        let message = format!("no lock file pins {name} {range}, so it will be pinned permanently when this is merged; it currently resolves to {}", pin.version);
        let help = "to choose the version yourself, commit the lock file or write an exact version";
        requirement.finding(Rule::DependencyUnlocked, message, help)
    })
}

/// Resolves `dependency` and its transitive dependencies. `path` is the chain of versions that
/// leads to it. Stops at the first error.
fn follow<'a>(
    registry: &LazyRegistry<'a>,
    dependency: &Dependency,
    path: &mut Vec<&'a VersionId>,
    followed: &mut HashSet<&'a VersionId>,
) -> Result<(), Box<ReferenceError<'a>>> {
    let fail = |cause| {
        Box::new(ReferenceError {
            chain: path.clone(),
            cause,
        })
    };
    let resolved = (registry.resolve_dependency(dependency))
        .map_err(|error| fail(Cause::Unresolved(dependency.clone(), error)))?;
    let Some(next) = resolved else {
        return Ok(());
    };
    if path.contains(&&next.id) {
        return Err(fail(Cause::Cycle(&next.id)));
    }
    if path.len() > PATH_DEPTH {
        return Err(fail(Cause::TooLong(&next.id)));
    }
    if followed.insert(&next.id) {
        path.push(&next.id);
        for transitive in registry
            .requirements(next)
            .iter()
            .filter(|requirement| !requirement.needs_embedding())
        {
            follow(registry, &transitive.dependency, path, followed)?;
        }
        path.pop();
    }
    Ok(())
}
