//! Checks what `historyStartsHere` does to the versions that are already served.

use std::collections::BTreeMap;

use charthouse_core::{Finding, Name, Rule, State, files};
use rayon::prelude::*;

use super::Proposal;
use crate::registry::{
    admission::LazyRegistry,
    history::{CommittedVersion, settings::SETTINGS_FILE},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RestartEffect {
    Changes,
    Disappears,
}

/// Reports, for each type, the versions whose archive would change and those that would disappear.
///
/// A version folder that the pull request itself modifies is left to the immutability rules.
pub(super) fn findings(
    proposal: &Proposal,
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
) -> Vec<Finding> {
    if !proposal.restarts_history() {
        return Vec::new();
    }
    let is_touched = |committed: &CommittedVersion| {
        let [old, new] = [before, after].map(|registry| {
            let history = registry.timeline.types.get(&committed.id.name)?;
            history.folder(&committed.origin.folder)
        });
        !committed.origin.is_working && old != new && new != Some(committed.node)
    };
    let versions: Vec<&CommittedVersion> = before.timeline.versions().collect();
    let effects: Vec<(&CommittedVersion, RestartEffect)> = (versions.into_par_iter())
        .filter(|committed| !is_touched(committed))
        .filter_map(|committed| Some((committed, effect(before, after, committed)?)))
        .collect();
    let mut by_type = BTreeMap::<(&Name, RestartEffect), Vec<String>>::new();
    for (CommittedVersion { id, .. }, effect) in effects {
        let versions = by_type.entry((&id.name, effect)).or_default();
        versions.push(id.version.to_string());
    }
    let finding = |((name, effect), versions): ((&Name, RestartEffect), Vec<String>)| {
        let verb = match effect {
            RestartEffect::Changes => "get different archives",
            RestartEffect::Disappears => "disappear",
        };
        let message = format!(
            "history would restart, and these versions of {name} would {verb}: {}",
            versions.join(", ")
        );
        let help = "if this registry has served them to anyone, drop `historyStartsHere`";
        Finding::new(Rule::VersionReplaced, SETTINGS_FILE, message, help).for_type(name)
    };
    by_type.into_iter().map(finding).collect()
}

fn effect(
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
    old: &CommittedVersion,
) -> Option<RestartEffect> {
    let new = after.timeline.version(&old.id);
    // An unchanged folder produces a different archive only if a dependency gets a different pin,
    // or a symlink a different target.
    if new.is_some_and(|new| new.node == old.node)
        && before.requirements(old).is_empty()
        && !before.reads_outside(old)
    {
        return None;
    }
    let archive_digest = |registry: &LazyRegistry<'_>, committed: &CommittedVersion| {
        matches!(registry.state(committed), State::Published | State::Yanked).then_some(())?;
        let admission = registry.admission_result(committed);
        Some(match &admission.imported {
            Some(imported) => imported.archive.digest(),
            None => files::content_digest(&admission.contents.as_ref()?.files),
        })
    };
    let old_digest = archive_digest(before, old)?;
    match new.and_then(|new| archive_digest(after, new)) {
        Some(new_digest) => (new_digest != old_digest).then_some(RestartEffect::Changes),
        None => Some(RestartEffect::Disappears),
    }
}
