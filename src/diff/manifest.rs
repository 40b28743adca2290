//! Changes to what a version is, what it needs, and what it lends.

use super::{Change, ChangeRule, Impact, compare::Reading};
use crate::domain::{Dependency, Range, Version};

pub(super) fn compare(old: &Reading<'_>, new: &Reading<'_>) -> Vec<Change> {
    let mut changes = helpers(old, new);
    let retyped = |message: &str| {
        Change::new(
            ChangeRule::KindChanged,
            "type",
            Impact::Breaking,
            message.to_owned(),
        )
    };
    match (old.surface.is_library, new.surface.is_library) {
        (false, true) => changes.push(retyped("is now library, which can't be installed")),
        (true, false) => changes.push(
            retyped(
                "is no longer library, so the chart's templates render in each chart that uses it",
            )
            .likely(),
        ),
        _ => {}
    }
    changes.extend(kube_version(
        &old.side.metadata.kube_version,
        &new.side.metadata.kube_version,
    ));
    changes.extend(
        (old.side.dependencies.iter()).filter_map(|was| dependency(was, new.side.dependencies)),
    );
    changes
}

fn helpers(old: &Reading<'_>, new: &Reading<'_>) -> Vec<Change> {
    let (old, new) = (&old.surface, &new.surface);
    if !old.is_library {
        return Vec::new();
    }
    let removed = (old.helpers.difference(&new.helpers))
        .filter(|name| !new.borrowed_helpers.contains(*name))
        .map(|name| {
            let message = "is no longer defined as a helper".to_owned();
            Change::new(ChangeRule::HelperRemoved, name, Impact::Breaking, message)
        });
    let added = (new.helpers.difference(&old.helpers))
        .filter(|name| !old.borrowed_helpers.contains(*name))
        .map(|name| {
            Change::new(
                ChangeRule::HelperAdded,
                name,
                Impact::Feature,
                "is a new helper".to_owned(),
            )
        });
    removed.chain(added).collect()
}

fn kube_version(old: &str, new: &str) -> Option<Change> {
    // With no range Helm takes any cluster, and with one that it can't read, none.
    let read = |text: &str| if text.is_empty() { ">=0.0.0-0" } else { text }.parse::<Range>();
    let (was, is) = (read(old).ok()?, read(new).ok());
    let mut releases = was.edges();
    releases.extend(is.iter().flat_map(Range::edges));
    releases.push(Version::new(1, 30, 0));
    // Kubernetes has had no other major version.
    releases.retain(|it| it.major() == 1);
    let is_lost = |it: &Version| was.matches(it) && !is.as_ref().is_some_and(|is| is.matches(it));
    // Managed clusters report versions with a suffix, which count as prereleases.
    let managed = releases
        .iter()
        .filter_map(|it| format!("{it}-gke.1").parse().ok());
    let lost = (releases.iter().filter(|it| is_lost(it)).max().cloned())
        .or_else(|| managed.filter(is_lost).max())?;
    let old = if old.is_empty() { "any version" } else { old };
    let message = format!("goes from {old} to {new}, so Kubernetes {lost} is refused");
    Some(Change::new(
        ChangeRule::KubeVersionNarrowed,
        "kubeVersion",
        Impact::Breaking,
        message,
    ))
}

/// The version of a dependency that is embedded, or else the lowest that it may be.
fn floor(dependency: &Dependency) -> Option<Version> {
    let range = &dependency.range;
    (dependency.pinned.clone().or_else(|| range.exact().cloned())).or_else(|| {
        range
            .edges()
            .into_iter()
            .filter(|it| range.matches(it))
            .min()
    })
}

fn dependency(was: &Dependency, all: &[Dependency]) -> Option<Change> {
    let from = floor(was)?;
    let namesakes = all.iter().filter(|it| it.name == was.name);
    let mut lowest: Option<(Version, &Dependency)> = None;
    for is in namesakes {
        let to = floor(is)?;
        // Where a range is all that is known, it may well have meant the other side's version.
        let may_be_same = (was.pinned.is_none() && was.range.matches(&to))
            || (is.pinned.is_none() && is.range.matches(&from));
        if may_be_same || !to.may_break(&from) {
            return None;
        }
        if lowest.as_ref().is_none_or(|(it, _)| to < *it) {
            lowest = Some((to, is));
        }
    }
    let shown = |it: &Dependency| {
        it.pinned
            .as_ref()
            .map_or_else(|| it.range.to_string(), Version::to_string)
    };
    let message = format!(
        "is a dependency that goes from {} to {}",
        shown(was),
        shown(lowest?.1)
    );
    Some(
        Change::new(
            ChangeRule::DependencyMajorBump,
            &was.name,
            Impact::Breaking,
            message,
        )
        .likely(),
    )
}
