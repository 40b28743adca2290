//! What a change does to working folders and to `vendor/`.

use std::sync::Arc;

use anyhow::Result;

use super::{Proposal, immutability::first_difference};
use crate::{
    admission::Survey,
    domain::{Finding, Rule, VersionId, selection::some_of},
    history::{Landing, Node, Timeline, settings::SETTINGS_FILE},
};

/// The edits that keep the number of a version that the base has. With `all`, earlier ones too.
pub(super) fn findings(proposal: &Proposal, after: &Survey<'_>, all: bool) -> Result<Vec<Finding>> {
    let before = &proposal.before;
    let mut findings: Vec<Finding> = dropped(before, after.timeline).into_iter().collect();
    for (name, is) in &after.timeline.types {
        let was = before.types.get(name);
        if was.is_some_and(|was| Arc::ptr_eq(was, is)) && !all {
            continue;
        }
        for (path, version, node) in is.working_folders() {
            let Some(landing) = is.landed.get(version).filter(|it| it.node != node) else {
                continue;
            };
            let differs = |from: Node| {
                after
                    .judge()
                    .edits_that_count(&landing.id, (from, node), proposal.settings())
            };
            // A folder that had drifted may be left so, and may be moved.
            let claims = was.iter().flat_map(|was| was.working_folders());
            let held = claims
                .filter(|(_, claimed, _)| *claimed == version)
                .map(|(.., node)| node);
            let mut held = held
                .chain(before.node(after.objects, path))
                .filter(|_| !all);
            if held.any(|held| differs(held).is_ok_and(|edits| edits.is_empty())) {
                continue;
            }
            let edits = differs(landing.node)?;
            let Some(first) = edits.first() else { continue };
            let Landing { id, origin, .. } = &**landing;
            let message = match proposal.is_from_the_past(landing) {
                true => format!(
                    "{id} landed in commit {:.12}, and would change: {}",
                    origin.commit,
                    some_of(edits.iter())
                ),
                false => format!(
                    "{id} is in {} too, with other content: {}",
                    origin.folder,
                    some_of(edits.iter())
                ),
            };
            let help = format!(
                "set the version to {}, as `charthouse new {name}` does",
                is.next_free(version)
            );
            let shown = if first.is.is_some() {
                first.path.as_str()
            } else {
                ""
            };
            let finding = Finding::new(Rule::VersionMutated, shown, message, help)
                .at(first_difference(after.objects, first));
            findings.push(finding.within(path).about(id));
        }
    }
    Ok(findings)
}

/// Settings or a version folder end the assumption of where working folders are.
fn dropped(before: &Timeline, after: &Timeline) -> Option<Finding> {
    let is_lost = |it: &&Landing| {
        after
            .landing(&it.id)
            .is_none_or(|now| now.origin != it.origin)
    };
    let ends =
        before.assumed().is_some() && after.assumed().is_none() && before.start == after.start;
    let lost: Vec<&VersionId> = before
        .landings()
        .filter(|it| ends && is_lost(it))
        .map(|it| &it.id)
        .collect();
    let message = format!(
        "working folders would no longer be assumed, and these would be lost: {}",
        some_of(lost.iter())
    );
    let help = format!("put `sources: {:?}` in {SETTINGS_FILE}", before.assumed()?);
    (!lost.is_empty()).then(|| Finding::new(Rule::HistoryRewritten, SETTINGS_FILE, message, help))
}

/// What is wrong with each archive that the change vendors. The first under a name is there for good.
pub(super) fn vendored(proposal: &Proposal, after: &Survey<'_>, all: bool) -> Vec<Finding> {
    let new = after
        .timeline
        .vendor
        .all()
        .filter(|it| all || it.seq >= proposal.before.length());
    new.filter_map(|vendored| {
        let fault = after
            .judge()
            .vendored(vendored)
            .findings
            .into_iter()
            .find(Finding::withholds)?;
        let place = if fault.path.is_empty() {
            String::new()
        } else {
            format!("{}: ", fault.place())
        };
        let message = format!(
            "this archive can't be a dependency: {place}{}",
            fault.message
        );
        Some(Finding::new(
            Rule::VendorInvalid,
            &vendored.path,
            message,
            "delete it, and depend on another version",
        ))
    })
    .collect()
}
