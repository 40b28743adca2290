//! What a change does to the registry's own files, and to folders that are not a version.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::Result;

use super::Proposal;
use crate::{
    admission::Survey,
    domain::{Finding, Identity, Name, Rule, State, Version, VersionId},
    history::{
        Landing, TYPES, TypeHistory,
        settings::{NOTES_FILE, SETTINGS_FILE},
    },
};

/// The faults that the change brings. With `all`, those that were there before too.
pub(super) fn findings(
    proposal: &Proposal,
    before: &Survey<'_>,
    after: &Survey<'_>,
    all: bool,
) -> Result<Vec<Finding>> {
    let (mut old, mut new) = (before.timeline.findings(), after.timeline.findings());
    let embedders = embedders(before, after);
    for (name, is) in &after.timeline.types {
        let was = before.timeline.types.get(name).cloned().unwrap_or_default();
        if all || !Arc::ptr_eq(&was, is) {
            old.extend(was.findings(name));
            old.extend(before.timeline.unknown_versions(before.objects, name));
            new.extend(is.findings(name));
            new.extend(after.timeline.unknown_versions(after.objects, name));
            new.extend(removals(after, name, &was, is, &embedders));
            new.extend(reused(proposal, after, &was, is));
        }
    }
    new.extend(dropped_settings(proposal));
    let old: BTreeSet<_> = (old.iter())
        .map(|it| (it.rule, &it.path, &it.message))
        .collect();
    let mut brought = Vec::new();
    for it in new {
        // An edit to a file that is broken would be ignored, so it can't pass.
        let is_old = old.contains(&(it.rule, &it.path, &it.message))
            && (it.rule != Rule::SettingsInvalid
                || proposal.in_base(&it.path)? == proposal.in_result(&it.path)?);
        brought.extend((all || !is_old).then_some(it));
    }
    Ok(brought)
}

/// The versions that embed each of those that the change removes.
fn embedders(before: &Survey<'_>, after: &Survey<'_>) -> BTreeMap<VersionId, Vec<String>> {
    let is_removed = |survey: &Survey<'_>, id: &VersionId| {
        let history = survey.timeline.types.get(&id.name);
        history.is_some_and(|it| it.removed.contains_key(&id.version))
    };
    let removed: BTreeSet<VersionId> = (after.timeline.landings().map(|it| &it.id))
        .filter(|id| is_removed(after, id) && !is_removed(before, id))
        .cloned()
        .collect();
    let mut embedders = BTreeMap::<_, Vec<_>>::new();
    if removed.is_empty() {
        return embedders;
    }
    let old = before.embedders(&removed).into_iter();
    // An earlier commit of the pull request may have added one more.
    let added = (after.timeline.landings()).filter(|it| before.timeline.landing(&it.id).is_none());
    for (survey, landing) in (old.map(|it| (before, it))).chain(added.map(|it| (after, it))) {
        let verdict = survey.verdict(landing);
        let embeds = verdict.contents.iter().flat_map(|it| &it.embeds);
        for id in embeds.filter(|id| removed.contains(id)) {
            let users = embedders.entry(id.clone()).or_default();
            users.push(landing.id.to_string());
        }
    }
    embedders
}

fn removals(
    after: &Survey<'_>,
    name: &Name,
    was: &TypeHistory,
    is: &TypeHistory,
    embedders: &BTreeMap<VersionId, Vec<String>>,
) -> Vec<Finding> {
    let section = LazyCell::new(|| after.timeline.notes_section(after.objects, name, "removed"));
    let finding = |version: &Version| {
        let id = VersionId::new(name, version);
        is.landed.get(version)?;
        let (message, help) =
            if was.notes.removed.contains_key(version) && !is.notes.removed.contains_key(version) {
                (
                    format!("{id} stays removed without its line"),
                    "keep the line, so that readers know",
                )
            } else if !was.removed.contains_key(version) {
                let along = (embedders.get(&id)).map(|it| {
                    format!(
                        ", and so would the versions that embed it: {}",
                        it.join(", ")
                    )
                });
                (
                    format!("{id} would be erased for good{}", along.unwrap_or_default()),
                    "unless it holds a secret, yank it instead",
                )
            } else {
                return None;
            };
        Some(section.finding(Rule::RemovalPermanent, &id, message, help))
    };
    is.removed.keys().filter_map(finding).collect()
}

/// The versions that the change brings with a number that is, or ever was, listed as removed.
fn reused(
    proposal: &Proposal,
    after: &Survey<'_>,
    was: &TypeHistory,
    is: &TypeHistory,
) -> Vec<Finding> {
    let finding = |version: &Version| {
        let landing: &Landing = is.landed.get(version)?;
        let id = &landing.id;
        let (message, help) = if is.removed.contains_key(version) {
            let is_written = !was.landed.contains_key(version)
                && !proposal.is_working_history(landing)
                && !proposal.is_adopted_as_it_is(landing);
            is_written.then_some(())?;
            (
                format!("`removed` lists {version} or once did, so {id} would never be served"),
                format!("number it {}", is.next_free(version)),
            )
        } else {
            // Only a new start of history forgets a removal.
            matches!(after.state(landing), State::Published | State::Yanked).then_some(())?;
            (
                format!("{id} was removed, and would be served once history starts anew"),
                format!(
                    "list it under `removed` in {TYPES}/{}/{NOTES_FILE}",
                    id.name
                ),
            )
        };
        Some(Finding::new(Rule::VersionReused, &landing.origin.folder, message, help).about(id))
    };
    let ever_removed: BTreeSet<&Version> = was.removed.keys().chain(is.removed.keys()).collect();
    ever_removed.into_iter().filter_map(finding).collect()
}

/// The values of `name`, `urls` and `sources` that the change drops, and that go on applying.
fn dropped_settings(proposal: &Proposal) -> Vec<Finding> {
    let (was, is) = (&proposal.before.settings, &proposal.after.settings);
    let mut written = Identity::default();
    written.extend(is.name.as_deref(), &is.urls);
    let addresses = (was.name.iter().chain(&was.urls))
        .filter(|it| !written.covers(it))
        .map(|it| (it, "dependencies on it still mean this registry"));
    let sources = (was.sources.iter())
        .filter(|it| !is.sources.contains(it))
        .map(|it| (it, "each new number in those folders is still published"));
    let finding = |(value, effect)| {
        let message = format!("dropping `{value}` changes nothing: {effect}");
        let help = "keep it in the file, so that readers know";
        Finding::new(Rule::SettingPermanent, SETTINGS_FILE, message, help)
    };
    addresses.chain(sources).map(finding).collect()
}
