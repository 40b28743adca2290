//! What a change does to the registry's own files, and to folders that are not a version.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    admission::Survey,
    domain::{Finding, Name, Position, Rule, Version, VersionId},
    history::{TYPES, TypeHistory, settings::NOTES_FILE},
    syntax::{document, read_yaml, yaml::Dialect},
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
                    .chain(unknown_versions(before, name, &was)),
            );
            new.extend(
                is.findings(name)
                    .into_iter()
                    .chain(unknown_versions(after, name, is)),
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

/// A finding on the line of `type.yaml` that has `version` under `section`.
fn on_line(
    survey: &Survey<'_>,
    rule: Rule,
    id: &VersionId,
    section: &str,
    (message, help): (String, &str),
) -> Finding {
    let path = format!("{TYPES}/{}/{NOTES_FILE}", id.name);
    let position = || -> Option<Position> {
        let blob = survey
            .objects
            .blob(survey.timeline.node(survey.objects, &path)?.id)
            .ok()?;
        let file = read_yaml(blob.bytes(), Dialect::Core).ok()?;
        let mut keys = file.value[section].as_object()?.keys();
        let key = keys.find(|key| key.parse::<Version>().is_ok_and(|it| it == id.version))?;
        Some(file.position(&document::push(&format!("/{section}"), key)))
    };
    Finding::new(rule, &path, message, help)
        .at(position())
        .about(id)
}

/// A slip in a number would leave the bad version in service, and nobody would know.
fn unknown_versions(survey: &Survey<'_>, name: &Name, history: &TypeHistory) -> Vec<Finding> {
    let notes = &history.notes;
    let listed = (notes.yanked.keys().map(|version| ("yanked", version)))
        .chain(notes.removed.keys().map(|version| ("removed", version)))
        .chain(notes.waivers.keys().map(|version| ("waivers", version)));
    (listed.filter(|(_, version)| !history.landed.contains_key(version)))
        .map(|(section, version)| {
            let id = VersionId::new(name, version);
            let message = format!("`{section}` lists {version}, and {name} has no such version");
            on_line(
                survey,
                Rule::VersionUnknown,
                &id,
                section,
                (message, "correct the number, or delete the line"),
            )
        })
        .collect()
}

fn removals(
    before: &Survey<'_>,
    after: &Survey<'_>,
    name: &Name,
    was: &TypeHistory,
    is: &TypeHistory,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for version in is.removed.keys() {
        let id = VersionId::new(name, version);
        let words =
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
        findings.push(on_line(
            after,
            Rule::RemovalPermanent,
            &id,
            "removed",
            words,
        ));
    }
    findings
}
