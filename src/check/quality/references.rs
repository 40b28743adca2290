//! What a version's dependencies on this registry come to.

use std::collections::HashSet;

use crate::{
    admission::{Survey, Verdict},
    domain::{Dependency, DependencySource, Finding, Rule, State, VersionId, limits, shorten},
    history::Landing,
    package::Requirement,
};

/// The version that `dependency` means, or why there is none. `None` if it is not on this registry.
pub(super) fn target<'a>(
    survey: &Survey<'a>,
    dependency: &Dependency,
) -> Option<Result<&'a Landing, String>> {
    if dependency.source(&survey.timeline.identity) != DependencySource::Registry {
        return None;
    }
    Some(match &dependency.pinned {
        Some(pin) => Ok(survey
            .timeline
            .types
            .get(dependency.name.as_str())?
            .landed
            .get(pin)?),
        None => survey.resolve(&dependency.name, &dependency.range),
    })
}

pub(super) fn findings(survey: &Survey<'_>, landing: &Landing, verdict: &Verdict) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut reported = Vec::new();
    let mut followed = HashSet::new();
    for requirement in survey.requirements(landing) {
        let declared = &requirement.dependency;
        let is_it = |it: &&Dependency| {
            (&it.name, &it.range, &it.repository)
                == (&declared.name, &declared.range, &declared.repository)
        };
        // The verdict has the pin, and the requirement has the place.
        let Some(dependency) = verdict
            .dependencies
            .iter()
            .find(is_it)
            .filter(|it| !reported.contains(it))
        else {
            continue;
        };
        reported.push(dependency);
        if let Some(Ok(target)) = target(survey, dependency) {
            findings.extend(yanked(survey, &requirement, target));
            findings.extend(unlocked(&requirement, &target.id));
        }
        // Admission has followed a chart's dependencies already.
        let is_invalid = |it: &Finding| {
            it.rule == Rule::DependencyInvalid && it.line == requirement.at.map(|at| at.line)
        };
        if dependency.embedded.is_none()
            && !verdict.findings.iter().any(is_invalid)
            && let Err((message, help)) =
                follow(survey, dependency, &mut vec![&landing.id], &mut followed)
        {
            findings.push(requirement.finding(Rule::ReferenceMissing, message, help));
        }
    }
    findings
}

fn yanked(survey: &Survey<'_>, requirement: &Requirement, target: &Landing) -> Option<Finding> {
    (survey.state(target) == State::Yanked).then_some(())?;
    let id = &target.id;
    let reason = survey.timeline.types[&id.name]
        .notes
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
    let floats =
        requirement.embed_in.is_some() && requirement.locked.is_none() && range.exact().is_none();
    floats.then(|| {
        let message = format!("no lock file pins {name} {range}, so it is pinned for good when this lands: as things stand, to {}", pin.version);
        let help = "to choose for yourself, commit the lock file or write an exact version";
        requirement.finding(Rule::DependencyUnlocked, message, help)
    })
}

/// Follows `dependency` of the last of `path` to any depth. Gives the first obstacle, and its fix.
fn follow<'a>(
    survey: &Survey<'a>,
    dependency: &Dependency,
    path: &mut Vec<&'a VersionId>,
    followed: &mut HashSet<&'a VersionId>,
) -> Result<(), (String, &'static str)> {
    let stop = |last: String, reason: &str, help| {
        let above: String = path.iter().map(|id| format!("{id} → ")).collect();
        Err((format!("{above}{last}: {reason}"), help))
    };
    let next = match target(survey, dependency) {
        None => return Ok(()),
        Some(Ok(next)) => next,
        Some(Err(reason)) => {
            let help = "correct the reference, or add that version first or in the same commit";
            return stop(
                format!("{} {}", dependency.name, dependency.range),
                &reason,
                help,
            );
        }
    };
    if path.contains(&&next.id) {
        return stop(
            next.id.to_string(),
            "this is a cycle",
            "drop one of these references",
        );
    }
    if path.len() > limits::PATH_DEPTH {
        let reason = format!(
            "this chain is over the limit of {} versions",
            limits::PATH_DEPTH
        );
        return stop(next.id.to_string(), &reason, "shorten it");
    }
    if followed.insert(&next.id) {
        path.push(&next.id);
        for below in survey
            .requirements(next)
            .iter()
            .filter(|it| it.embed_in.is_none())
        {
            follow(survey, &below.dependency, path, followed)?;
        }
        path.pop();
    }
    Ok(())
}
