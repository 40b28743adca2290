//! Pinning a chart's dependency for good, from git alone.

use std::collections::BTreeSet;

use super::Obstacle;
use crate::{
    domain::{Dependency, Range, Rule, State, Version, selection, suggest},
    history::{Landing, Timeline},
    package::Requirement,
};

/// The version that `requirement` of `parent` means, among those that had landed by then.
///
/// Those in `taken_along` count as removed, though no `type.yaml` lists them.
pub(super) fn pin<'a>(
    timeline: &'a Timeline,
    parent: &Landing,
    requirement: &Requirement,
    taken_along: &BTreeSet<&Version>,
) -> Result<&'a Landing, Box<Obstacle>> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    let missing = |reason: String, help: String| {
        let path = vec![format!("{name} {range}")];
        Box::new(Obstacle {
            rule: Rule::DependencyMissing,
            path,
            reason,
            help,
        })
    };
    if !timeline.identity.covers(repository) {
        return Err(missing(
            format!("{repository} is not this registry"),
            outside_help(repository),
        ));
    }
    let by_then = |landing: &Landing| landing.seq <= parent.seq;
    let known = timeline.types.get_key_value(name.as_str());
    let Some((name, history)) = known.filter(|(_, it)| it.landed.values().any(|one| by_then(one)))
    else {
        let others = timeline
            .types
            .iter()
            .filter(|(_, it)| it.landed.values().any(|one| by_then(one)));
        let help = match suggest::nearest(name, others.map(|(name, _)| name.as_str())) {
            Some(nearest) => format!("did you mean {nearest}?"),
            None => format!("add {name} first, or in the same commit"),
        };
        return Err(missing(
            format!("this registry had no {name} when {} landed", parent.id),
            help,
        ));
    };
    let state = |version| match taken_along.contains(version) {
        true => State::Removed,
        false => history.state_at(version, parent.seq),
    };
    let candidates = (history
        .landed
        .iter()
        .filter(|(_, landing)| by_then(landing)))
    .map(|(version, landing)| (version, state(version), &**landing));
    let wanted = requirement
        .locked
        .as_ref()
        .map_or_else(|| range.clone(), Range::exactly);
    selection::select(&wanted, candidates).map_err(|miss| {
        let (whose, help) = match requirement.locked {
            Some(_) => (
                "going by the lock file, ",
                "update the lock file, or add that version first",
            ),
            None => ("", "change the range, or add a version that is in it first"),
        };
        let explanation = miss.explain(name, &wanted);
        missing(
            format!("{whose}as of that commit {explanation}"),
            help.to_owned(),
        )
    })
}

fn outside_help(repository: &str) -> String {
    match repository
        .strip_prefix('@')
        .or_else(|| repository.strip_prefix("alias:"))
    {
        Some(alias) => format!(
            "if it is, set `name: {alias}` in charthouse.yaml; if not, put the chart in charts/"
        ),
        None if repository.starts_with("file://") => {
            "point it at a folder of this version that has the chart".to_owned()
        }
        None => "if it is, add it to `urls` in charthouse.yaml; if not, put the chart in charts/"
            .to_owned(),
    }
}
