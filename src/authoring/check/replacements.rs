//! Checks what happens to served versions when a change restarts history, ends the detection of
//! working folders, or gives a number to another folder.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::{Finding, Level, Name, Rule, State, files, selection::abbreviate_list};
use rayon::prelude::*;

use super::Proposal;
use crate::registry::{
    admission::LazyRegistry,
    history::{
        CommittedVersion, FoundBy, TYPES_FOLDER,
        settings::{SETTINGS_FILE, TYPE_CONFIG_FILE},
    },
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Changes,
    Disappears,
    /// The version is removed because it embeds a removed one, and would be served again.
    Returns,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The first settings have `historyStartsHere`.
    Restart,
    /// The first settings or the first version folder end the detection.
    DetectionEnds,
    /// The same, for the first settings and a version that only the search found.
    SearchEnds,
    /// An imported archive takes over the version, or one that it embeds.
    Import,
    /// A usual folder takes over a number from a folder that the search found.
    Move,
}

/// Reports, for each type, the versions whose archive would change and those that would disappear.
pub(super) fn findings(
    proposal: &Proposal,
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
) -> Vec<Finding> {
    let mut candidates = candidates(proposal, before, after);
    let effects_of = |candidates: &[(&'_ CommittedVersion, Cause)]| -> Vec<Option<Effect>> {
        (candidates.par_iter().with_max_len(64))
            .map(|(committed, cause)| effect(before, after, committed, *cause))
            .collect()
    };
    let mut effects = effects_of(&candidates);
    let replaced = (candidates.iter().zip(&effects)).filter(|((_, cause), effect)| {
        matches!(cause, Cause::Import | Cause::Move) && effect.is_some()
    });
    if let Some(((_, cause), _)) = replaced.clone().next() {
        let ids: BTreeSet<_> = replaced
            .map(|((committed, _), _)| committed.id.clone())
            .collect();
        let embedders = Vec::from_iter(
            before
                .embedders(&ids)
                .into_iter()
                .map(|embedder| (embedder, *cause)),
        );
        effects.extend(effects_of(&embedders));
        candidates.extend(embedders);
    }
    let mut by_type = BTreeMap::<(&Name, Cause, Effect), BTreeSet<_>>::new();
    for ((CommittedVersion { id, .. }, cause), effect) in candidates.into_iter().zip(effects) {
        if let Some(effect) = effect {
            by_type
                .entry((&id.name, cause, effect))
                .or_default()
                .insert(&id.version);
        }
    }
    let sources =
        (before.timeline.detected_sources(before.objects)).map(|sources| sources.patterns);
    let finding = |((name, cause, effect), versions): ((&Name, Cause, Effect), BTreeSet<_>)| {
        let verb = match effect {
            Effect::Changes => "get different archives",
            Effect::Disappears => "disappear",
            Effect::Returns => "be served again, although they were removed",
        };
        let versions = match cause {
            Cause::Import => abbreviate_list(versions.iter().rev()),
            _ => Vec::from_iter(versions.iter().map(ToString::to_string)).join(", "),
        };
        let outcome = format!("these versions of {name} would {verb}: {versions}");
        if effect == Effect::Returns {
            let help =
                format!("list them under `removed` in {TYPES_FOLDER}/{name}/{TYPE_CONFIG_FILE}");
            return Finding::new(Rule::VersionReused, ".", outcome, help).for_type(name);
        }
        cause
            .finding(
                proposal,
                name,
                &outcome,
                sources.as_deref().unwrap_or_default(),
            )
            .for_type(name)
    };
    by_type.into_iter().map(finding).collect()
}

impl Cause {
    fn finding(
        self,
        proposal: &Proposal,
        name: &Name,
        outcome: &str,
        sources: &[String],
    ) -> Finding {
        let folder = format!("{TYPES_FOLDER}/{name}");
        let detection_ends = |rule| {
            let message = format!("working folders would no longer be detected, and {outcome}");
            let help = format!(
                "put `sources: {sources:?}` and `keepDetectedVersions: true` in {SETTINGS_FILE}, or let `charthouse init` write that file"
            );
            Finding::new(rule, SETTINGS_FILE, message, help)
        };
        let imported = |help| {
            let message = format!("imported archives would replace what git gives, and {outcome}");
            Finding::new(Rule::VersionReplaced, &folder, message, help)
        };
        match self {
            Self::Restart => Finding::new(
                Rule::VersionReplaced,
                SETTINGS_FILE,
                format!("history would restart, and {outcome}"),
                "if this registry has served them to anyone, drop `historyStartsHere`",
            ),
            Self::DetectionEnds => detection_ends(Rule::HistoryRewritten),
            Self::SearchEnds => detection_ends(Rule::VersionReplaced),
            Self::Import
                if !(proposal.before.is_detected() && proposal.after.ever_had_settings()) =>
            {
                Finding {
                    level: Level::Error,
                    ..imported(
                        "delete those imported folders; or, if nobody has used these versions from this registry, first merge `rules: {version-replaced: warning}` into charthouse.yaml",
                    )
                }
            }
            Self::Import => imported(
                "this is expected in a migration; a server that has served them needs a new data folder to serve the imported ones",
            ),
            Self::Move => Finding::new(
                Rule::HistoryRewritten,
                ".",
                format!("another folder would take over a number, and {outcome}"),
                "raise the chart's version in the same commit, or first merge the settings that `charthouse init` writes",
            ),
        }
    }
}

/// Returns the base's versions that the change may affect directly.
///
/// A version folder that the pull request itself modifies is left to the immutability rules.
fn candidates<'a>(
    proposal: &Proposal,
    before: &LazyRegistry<'a>,
    after: &LazyRegistry<'_>,
) -> Vec<(&'a CommittedVersion, Cause)> {
    let (old, new) = (before.timeline, after.timeline);
    let is_touched = |committed: &CommittedVersion| {
        let [old, new] = [old, new].map(|timeline| {
            let history = timeline.types.get(&committed.id.name)?;
            history.folder(&committed.origin.folder)
        });
        !committed.origin.is_working && old != new && new != Some(committed.node)
    };
    let detection_ends = old.is_detected() && !new.is_detected();
    // Without `keepDetectedVersions`, a version in a usual folder may pin one that the search found.
    let has_searched = old
        .versions()
        .any(|committed| committed.found_by == FoundBy::Search);
    let cause = |committed: &CommittedVersion| {
        if proposal.restarts_history() {
            return (!is_touched(committed)).then_some(Cause::Restart);
        }
        let current = new.version(&committed.id);
        let is_same = current.is_some_and(|current| current.origin == committed.origin);
        if !is_same && current.is_some_and(|current| current.replaced_by_import().is_some()) {
            return Some(Cause::Import);
        }
        let may_pin_otherwise = has_searched
            && committed.found_by == FoundBy::UsualFolder
            && current.is_some_and(|current| current.found_by != committed.found_by);
        match (detection_ends, committed.found_by) {
            _ if is_same && !may_pin_otherwise => None,
            (true, FoundBy::Search) if new.ever_had_settings() => Some(Cause::SearchEnds),
            (true, _) => Some(Cause::DetectionEnds),
            (false, found_by) => {
                (found_by == FoundBy::Search && current.is_some()).then_some(Cause::Move)
            }
        }
    };
    (old.versions()
        .filter_map(|committed| Some((committed, cause(committed)?))))
    .collect()
}

fn effect(
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
    old: &CommittedVersion,
    cause: Cause,
) -> Option<Effect> {
    let new = after.timeline.version(&old.id);
    // A withheld version that is lost can't be rescued any more, so it counts too.
    if new.is_none() && cause == Cause::DetectionEnds {
        return Some(Effect::Disappears);
    }
    let is_served = |registry: &LazyRegistry<'_>, committed: &CommittedVersion| {
        matches!(registry.state(committed), State::Published | State::Yanked)
    };
    // An unchanged folder produces a different archive only if a dependency gets a different pin,
    // or a symlink a different target.
    if new.is_some_and(|new| new.node == old.node)
        && before.requirements(old).is_empty()
        && !before.reads_outside(old)
    {
        return None;
    }
    // A number that was itself listed as removed is reported with the other reused numbers.
    let is_listed = before.timeline.types[&old.id.name]
        .removed
        .contains_key(&old.id.version);
    if !is_listed && before.state(old) == State::Removed {
        return new
            .is_some_and(|new| is_served(after, new))
            .then_some(Effect::Returns);
    }
    // Even with the same archive, an import brings its own signature and date.
    if cause == Cause::Import
        && new.is_some_and(|new| new.origin != old.origin && is_served(after, new))
    {
        return is_served(before, old).then_some(Effect::Changes);
    }
    let archive_digest = |registry: &LazyRegistry<'_>, committed: &CommittedVersion| {
        is_served(registry, committed).then_some(())?;
        let admission = registry.admission_result(committed);
        Some(match &admission.imported {
            Some(imported) => imported.archive.digest(),
            None => files::content_digest(&admission.contents.as_ref()?.files),
        })
    };
    let old_digest = archive_digest(before, old)?;
    match new.and_then(|new| archive_digest(after, new)) {
        Some(new_digest) => (new_digest != old_digest).then_some(Effect::Changes),
        None => Some(Effect::Disappears),
    }
}
