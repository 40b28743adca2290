//! What a change does to the registry's own files, and to folders that are not a version.

use std::{cell::LazyCell, collections::BTreeSet, sync::Arc};

use crate::{
    admission::Survey,
    domain::{Finding, Name, Rule, VersionId},
    history::TypeHistory,
};

/// The faults that the change brings. With `all`, those that were there before too.
pub(super) fn findings(before: &Survey<'_>, after: &Survey<'_>, all: bool) -> Vec<Finding> {
    let (mut old, mut new) = (before.timeline.findings(), after.timeline.findings());
    for (name, is) in &after.timeline.types {
        let was = before.timeline.types.get(name).cloned().unwrap_or_default();
        if all || !Arc::ptr_eq(&was, is) {
            old.extend(
                was.findings(name)
                    .into_iter()
                    .chain(before.timeline.unknown_versions(before.objects, name)),
            );
            new.extend(
                is.findings(name)
                    .into_iter()
                    .chain(after.timeline.unknown_versions(after.objects, name)),
            );
            new.extend(removals(before, after, name, &was, is));
        }
    }
    // An edit to a file that is broken would be ignored, so it can't pass.
    let is_untouched = |finding: &Finding| {
        before.timeline.node(before.objects, &finding.path)
            == after.timeline.node(after.objects, &finding.path)
    };
    let is_old = |finding: &Finding| {
        old.iter().any(|it| {
            (it.rule, &it.path, &it.message) == (finding.rule, &finding.path, &finding.message)
        }) && (finding.rule != Rule::SettingsInvalid || is_untouched(finding))
    };
    new.retain(|finding| all || !is_old(finding));
    new
}

fn removals(
    before: &Survey<'_>,
    after: &Survey<'_>,
    name: &Name,
    was: &TypeHistory,
    is: &TypeHistory,
) -> Vec<Finding> {
    let section = LazyCell::new(|| after.timeline.notes_section(after.objects, name, "removed"));
    let mut findings = Vec::new();
    for version in is.removed.keys() {
        let id = VersionId::new(name, version);
        let (message, help) =
            if was.notes.removed.contains_key(version) && !is.notes.removed.contains_key(version) {
                (
                    format!("{id} stays removed without its line"),
                    "keep the line, so that readers know",
                )
            } else if !was.removed.contains_key(version) && is.landed.contains_key(version) {
                let embedders = before.embedders(&BTreeSet::from([id.clone()]));
                // An earlier commit of the pull request may have added one more.
                let added = after.timeline.landings().filter(|it| {
                    before.timeline.landing(&it.id).is_none()
                        && (after.verdict(it).contents.as_ref())
                            .is_some_and(|it| it.embeds.contains(&id))
                });
                let embedders = embedders.into_iter().chain(added);
                let embedders: Vec<String> = embedders.map(|it| it.id.to_string()).collect();
                let along = match embedders.is_empty() {
                    true => String::new(),
                    false => format!(
                        ", and so would the versions that embed it: {}",
                        embedders.join(", ")
                    ),
                };
                (
                    format!("{id} would be erased for good{along}"),
                    "unless it holds a secret, yank it instead",
                )
            } else {
                continue;
            };
        findings.push(section.finding(Rule::RemovalPermanent, &id, message, help));
    }
    findings
}
