//! Checks what a change does to the registry's configuration files, and to folders that are not
//! valid versions.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::Result;
use charthouse_core::{Finding, Name, RegistryIdentity, Rule, State, Version, VersionId};

use super::Proposal;
use crate::registry::{
    admission::LazyRegistry,
    history::{
        CommittedVersion, TYPES_FOLDER, TypeHistory,
        settings::{SETTINGS_FILE, TYPE_CONFIG_FILE},
    },
};

/// Reports the problems that the change introduces. With `all`, also reports existing problems.
pub(super) fn findings(
    proposal: &Proposal,
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
    all: bool,
) -> Result<Vec<Finding>> {
    let (mut old, mut new) = (before.timeline.findings(), after.timeline.findings());
    let embedders = embedders(before, after);
    for (name, new_history) in &after.timeline.types {
        let old_history = before.timeline.types.get(name).cloned().unwrap_or_default();
        if all || !Arc::ptr_eq(&old_history, new_history) {
            old.extend(old_history.findings(name));
            old.extend(before.timeline.unknown_versions(before.objects, name));
            new.extend(new_history.findings(name));
            new.extend(after.timeline.unknown_versions(after.objects, name));
            new.extend(removals(after, name, &old_history, new_history, &embedders));
            new.extend(reused_numbers(proposal, after, &old_history, new_history));
        }
    }
    new.extend(dropped_settings(proposal));
    let old: BTreeSet<_> = old.iter().map(identity).collect();
    let mut introduced = Vec::new();
    for finding in new {
        // An edit to a settings file that is still invalid would have no effect, so it must fail.
        let is_old = old.contains(&identity(&finding))
            && (finding.rule != Rule::SettingsInvalid
                || proposal.in_base(&finding.path)? == proposal.in_result(&finding.path)?);
        introduced.extend((all || !is_old).then_some(finding));
    }
    Ok(introduced)
}

/// Returns the parts of `finding` that stay the same as long as its cause does. An unrelated change
/// may move its line, or alter the number that its help suggests.
///
/// The message tells apart two problems in one file. Both sides are worded by this run, and are
/// only compared for equality, so rewording a message can't change the result.
fn identity(finding: &Finding) -> (Rule, &str, &str) {
    (finding.rule, &finding.path, &finding.message)
}

/// Maps each version that the change removes to the versions that embed it.
fn embedders(
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
) -> BTreeMap<VersionId, Vec<String>> {
    let is_removed = |registry: &LazyRegistry<'_>, id: &VersionId| {
        let history = registry.timeline.types.get(&id.name);
        history.is_some_and(|history| history.removed.contains_key(&id.version))
    };
    let removed: BTreeSet<VersionId> = (after.timeline.versions().map(|committed| &committed.id))
        .filter(|id| is_removed(after, id) && !is_removed(before, id))
        .cloned()
        .collect();
    let mut embedders = BTreeMap::<_, Vec<_>>::new();
    if removed.is_empty() {
        return embedders;
    }
    let old = before.embedders(&removed).into_iter();
    // An earlier commit of the pull request may have added another version that embeds it.
    let added = (after.timeline.versions())
        .filter(|committed| before.timeline.version(&committed.id).is_none());
    for (registry, committed) in
        (old.map(|committed| (before, committed))).chain(added.map(|committed| (after, committed)))
    {
        let admission = registry.admission_result(committed);
        let embeds = admission
            .contents
            .iter()
            .flat_map(|contents| &contents.embeds);
        for id in embeds.filter(|id| removed.contains(id)) {
            let users = embedders.entry(id.clone()).or_default();
            users.push(committed.id.to_string());
        }
    }
    embedders
}

fn removals(
    after: &LazyRegistry<'_>,
    name: &Name,
    old_history: &TypeHistory,
    new_history: &TypeHistory,
    embedders: &BTreeMap<VersionId, Vec<String>>,
) -> Vec<Finding> {
    let section = LazyCell::new(|| {
        after
            .timeline
            .type_config_section(after.objects, name, "removed")
    });
    let finding = |version: &Version| {
        let id = VersionId::new(name, version);
        new_history.versions.get(version)?;
        let (message, help) = if old_history.config.removed.contains_key(version)
            && !new_history.config.removed.contains_key(version)
        {
            (
                format!("{id} stays removed even if its entry under `removed` is deleted"),
                "keep the entry, so that the file shows what is removed",
            )
        } else if !old_history.removed.contains_key(version) {
            let also_removed = (embedders.get(&id)).map(|embedders| {
                format!(
                    ", and so would the versions that embed it: {}",
                    embedders.join(", ")
                )
            });
            (
                format!(
                    "{id} would be erased permanently{}",
                    also_removed.unwrap_or_default()
                ),
                "unless it contains a secret, yank it instead",
            )
        } else {
            return None;
        };
        Some(section.finding(Rule::RemovalPermanent, &id, message, help))
    };
    new_history.removed.keys().filter_map(finding).collect()
}

/// Reports new versions whose number is listed as removed, or ever was.
fn reused_numbers(
    proposal: &Proposal,
    after: &LazyRegistry<'_>,
    old_history: &TypeHistory,
    new_history: &TypeHistory,
) -> Vec<Finding> {
    let finding = |version: &Version| {
        let committed: &CommittedVersion = new_history.versions.get(version)?;
        let id = &committed.id;
        let (message, help) = if new_history.removed.contains_key(version) {
            let is_authored = !old_history.versions.contains_key(version)
                && !proposal.is_working_history(committed)
                && !proposal.is_adopted_unchanged(committed);
            is_authored.then_some(())?;
            (
                format!("`removed` lists {version} or once did, so {id} would never be served"),
                format!("number it {}", new_history.next_free(version)),
            )
        } else {
            // A removal is forgotten only when history restarts.
            matches!(after.state(committed), State::Published | State::Yanked).then_some(())?;
            (
                format!("{id} was removed, and would be served again after history restarts"),
                format!(
                    "list it under `removed` in {TYPES_FOLDER}/{}/{TYPE_CONFIG_FILE}",
                    id.name
                ),
            )
        };
        Some(
            Finding::new(Rule::VersionReused, &committed.origin.folder, message, help)
                .for_version(id),
        )
    };
    let ever_removed: BTreeSet<&Version> = old_history
        .removed
        .keys()
        .chain(new_history.removed.keys())
        .collect();
    ever_removed.into_iter().filter_map(finding).collect()
}

/// Reports the values of `name`, `urls` and `sources` that the change deletes but that still apply.
fn dropped_settings(proposal: &Proposal) -> Vec<Finding> {
    let (old, new) = (&proposal.before.settings, &proposal.after.settings);
    let mut configured = RegistryIdentity::default();
    configured.extend(new.name.as_deref(), &new.urls);
    let addresses = (old.name.iter().chain(&old.urls))
        .filter(|address| !configured.matches_repository(address))
        .map(|address| (address, "dependencies on it still resolve to this registry"));
    let sources = (old.sources.iter())
        .filter(|source| !new.sources.contains(source))
        .map(|source| {
            (
                source,
                "each new version in those folders is still published",
            )
        });
    let finding = |(value, effect)| {
        let message = format!("deleting `{value}` has no effect: {effect}");
        let help = "keep it, so that the file shows the settings that apply";
        Finding::new(Rule::SettingPermanent, SETTINGS_FILE, message, help)
    };
    addresses.chain(sources).map(finding).collect()
}
