//! Checks what a change does to working folders.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use charthouse_core::{Finding, Rule, Version};

use super::{
    Proposal,
    immutability::{describe_existing, describe_modification, first_difference},
};
use crate::registry::{
    admission::LazyRegistry,
    history::{CommittedVersion, TreeNode},
};

/// Reports edits to a working folder that keep the number of a version in the base. With `all`,
/// also reports earlier edits.
pub(super) fn findings(
    proposal: &Proposal,
    after: &LazyRegistry<'_>,
    all: bool,
) -> Result<Vec<Finding>> {
    let before = &proposal.before;
    let mut findings: Vec<Finding> = Vec::new();
    for (name, new_history) in &after.timeline.types {
        let old_history = before.types.get(name);
        if old_history.is_some_and(|old_history| Arc::ptr_eq(old_history, new_history)) && !all {
            continue;
        }
        let mut old_nodes = BTreeMap::<&Version, Vec<TreeNode>>::new();
        for (_, version, node) in old_history
            .iter()
            .flat_map(|old_history| old_history.working_folders())
        {
            old_nodes.entry(version).or_default().push(node);
        }
        for (path, version, node) in new_history.working_folders() {
            let Some(committed) = new_history
                .versions
                .get(version)
                .filter(|committed| committed.node != node)
            else {
                continue;
            };
            let edits_since = |from: TreeNode| {
                after.validator().significant_edits(
                    &committed.id,
                    (from, node),
                    proposal.settings(),
                )
            };
            let baseline = after.validator().baseline(&committed.id, &committed.origin);
            let edits = edits_since(baseline)?;
            // A folder that already differed from its version may stay as it is, be moved, or be
            // reverted to that content.
            let mut earlier = old_nodes.get(version).cloned().unwrap_or_default();
            earlier
                .extend(old_history.and_then(|old_history| old_history.last_working_copy(version)));
            let in_base = proposal.in_base(path)?;
            earlier.extend(in_base);
            earlier.retain(|node| *node != baseline && !all);
            earlier.dedup();
            let is_same = |node: &TreeNode| edits_since(*node).is_ok_and(|edits| edits.is_empty());
            if edits.is_empty() || earlier.iter().any(is_same) {
                continue;
            }
            let CommittedVersion { id, origin, .. } = &**committed;
            let message = match proposal.is_in_base_history(committed) {
                true => format!(
                    "{}, but {}: {edits}",
                    describe_existing(committed, after.state(committed)),
                    describe_modification(in_base != Some(node))
                ),
                false => format!(
                    "{id} is also in {}, with different content: {edits}",
                    origin.folder
                ),
            };
            let last = new_history.last_in_working_folder(version);
            let from = match new_history
                .versions
                .keys()
                .any(|other| other > last && !other.is_prerelease())
            {
                true => format!(" --from {version}"),
                false => String::new(),
            };
            let help = format!(
                "set the version to {}, as `charthouse new {name}{from}` does{}",
                new_history.next_free(last),
                edits.exempt_advice()
            );
            let first = edits.files.first().filter(|edit| edit.new.is_some());
            let first_path = first.map_or("", |edit| &edit.path);
            let finding = Finding::new(Rule::VersionMutated, first_path, message, help)
                .at(first.and_then(|edit| first_difference(after.objects, edit)));
            findings.push(finding.with_path_prefix(path).for_version(id));
        }
    }
    Ok(findings)
}
