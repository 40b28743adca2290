//! Compares chart types, Kubernetes version ranges, dependencies and the helpers of library charts.

use charthouse_core::{Dependency, Range, Version};

use super::{Change, ChangeRule, Impact, analyzed::AnalyzedVersion};

pub(super) fn compare(old: &AnalyzedVersion<'_>, new: &AnalyzedVersion<'_>) -> Vec<Change> {
    let mut changes = compare_helpers(old, new);
    let type_change = |message: &str| {
        Change::new(
            ChangeRule::KindChanged,
            "type",
            Impact::Breaking,
            message.to_owned(),
        )
    };
    match (old.surface.is_library, new.surface.is_library) {
        (false, true) => changes.push(type_change("is now `library`, so the chart can't be installed")),
        (true, false) => changes.push(
            type_change(
                "is no longer `library`, so the chart's templates render in each chart that uses it",
            )
            .likely(),
        ),
        _ => {}
    }
    changes.extend(compare_kube_version(
        &old.package.metadata.kube_version,
        &new.package.metadata.kube_version,
    ));
    changes.extend(
        (old.package.dependencies.iter())
            .filter_map(|declared| compare_dependency(declared, &new.package.dependencies)),
    );
    changes
}

fn compare_helpers(old: &AnalyzedVersion<'_>, new: &AnalyzedVersion<'_>) -> Vec<Change> {
    let (old, new) = (&old.surface, &new.surface);
    if !old.is_library {
        return Vec::new();
    }
    let removed = (old.helpers.difference(&new.helpers))
        .filter(|name| !new.dependency_helpers.contains(*name))
        .map(|name| {
            let message = "is no longer defined as a helper".to_owned();
            Change::new(ChangeRule::HelperRemoved, name, Impact::Breaking, message)
        });
    let added = (new.helpers.difference(&old.helpers))
        .filter(|name| !old.dependency_helpers.contains(*name))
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

fn compare_kube_version(old: &str, new: &str) -> Option<Change> {
    // Helm accepts every cluster if there is no range, and none if it can't parse the range.
    let parse_range =
        |text: &str| if text.is_empty() { ">=0.0.0-0" } else { text }.parse::<Range>();
    let (old_range, new_range) = (parse_range(old).ok()?, parse_range(new).ok());
    let mut releases = old_range.boundary_versions();
    releases.extend(new_range.iter().flat_map(Range::boundary_versions));
    releases.push(Version::new(1, 30, 0));
    // Kubernetes has only ever had major version 1.
    releases.retain(|release| release.major() == 1);
    let is_dropped = |release: &Version| {
        old_range.matches(release)
            && !new_range
                .as_ref()
                .is_some_and(|new_range| new_range.matches(release))
    };
    // Managed clusters report versions with a suffix, which count as prereleases.
    let managed = releases
        .iter()
        .filter_map(|release| format!("{release}-gke.1").parse().ok());
    let dropped = (releases
        .iter()
        .filter(|release| is_dropped(release))
        .max()
        .cloned())
    .or_else(|| managed.filter(is_dropped).max())?;
    let old = if old.is_empty() { "any version" } else { old };
    let message =
        format!("changed from {old} to {new}, so Kubernetes {dropped} is no longer supported");
    Some(Change::new(
        ChangeRule::KubeVersionNarrowed,
        "kubeVersion",
        Impact::Breaking,
        message,
    ))
}

/// Returns the embedded version of a dependency, or else the lowest version that its range allows.
fn lowest_version(dependency: &Dependency) -> Option<Version> {
    let range = &dependency.range;
    (dependency.pinned.clone().or_else(|| range.exact().cloned())).or_else(|| {
        range
            .boundary_versions()
            .into_iter()
            .filter(|version| range.matches(version))
            .min()
    })
}

/// Returns a change if every new dependency with the name of `old` may be incompatible with it.
fn compare_dependency(old: &Dependency, new_dependencies: &[Dependency]) -> Option<Change> {
    let from = lowest_version(old)?;
    let same_name = new_dependencies
        .iter()
        .filter(|candidate| candidate.name == old.name);
    let mut lowest: Option<(Version, &Dependency)> = None;
    for new in same_name {
        let to = lowest_version(new)?;
        // An unpinned range may have resolved to the same version as the other side has.
        let may_be_same = (old.pinned.is_none() && old.range.matches(&to))
            || (new.pinned.is_none() && new.range.matches(&from));
        if may_be_same || !to.may_break(&from) {
            return None;
        }
        if lowest.as_ref().is_none_or(|(version, _)| to < *version) {
            lowest = Some((to, new));
        }
    }
    let version_text = |dependency: &Dependency| {
        dependency
            .pinned
            .as_ref()
            .map_or_else(|| dependency.range.to_string(), Version::to_string)
    };
    let message = format!(
        "is a dependency that changed from {} to {}",
        version_text(old),
        version_text(lowest?.1)
    );
    Some(
        Change::new(
            ChangeRule::DependencyMajorBump,
            &old.name,
            Impact::Breaking,
            message,
        )
        .likely(),
    )
}
