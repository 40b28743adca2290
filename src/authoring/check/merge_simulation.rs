//! Simulates what a pull request does if its commits reach the branch one at a time, by a
//! fast-forward or a rebase.

use anyhow::{Context, Result};
use charthouse_core::{Finding, ObjectId, Rule};

use crate::registry::{
    admission::Validator,
    history::{
        CommittedVersion, Objects, TYPES_FOLDER, Timeline, merge, settings::TYPE_CONFIG_FILE,
    },
};

/// The combined result of the merge methods that were simulated.
#[derive(Default)]
pub(super) struct MergeSimulation {
    /// The registry after the first simulated merge.
    pub(super) timeline: Option<Timeline>,
    pub(super) findings: Vec<Finding>,
    /// Whether any simulation restarts history, even if a later commit drops `historyStartsHere`.
    pub(super) restarts_history: bool,
}

impl MergeSimulation {
    fn record(&mut self, before: &Timeline, after: Timeline, findings: Vec<Finding>) {
        self.restarts_history |= before.start.is_none() && after.start.is_some();
        self.findings.extend(findings);
        self.timeline.get_or_insert(after);
    }
}

/// Applies commits to the base, in memory.
pub(super) struct MergeSimulator<'a> {
    pub(super) objects: &'a Objects,
    pub(super) before: &'a Timeline,
    pub(super) base: Option<ObjectId>,
}

impl MergeSimulator<'_> {
    pub(super) fn replay(&self, head: ObjectId) -> Result<Timeline> {
        let mut timeline = self.before.clone();
        timeline.advance(self.objects, head)?;
        Ok(timeline)
    }

    /// Simulates moving the branch to `head`, whose merge base with the branch is `fork`.
    pub(super) fn fast_forward(
        &self,
        head: ObjectId,
        fork: Option<ObjectId>,
        simulation: &mut MergeSimulation,
    ) -> Result<()> {
        let pushed = self.replay(head)?;
        let findings = match self.base.filter(|base| !pushed.contains_commit(*base)) {
            Some(base) => vec![history_rewritten(base, fork == Some(base))],
            None => undone_by_later_commit(self.objects, self.before, &pushed),
        };
        simulation.record(self.before, pushed, findings);
        Ok(())
    }

    /// Simulates rebasing `commits`, and compares the result against the tree and the registry that
    /// a plain merge produces.
    pub(super) fn rebase(
        &self,
        commits: &[ObjectId],
        (tree, merged): (ObjectId, &Timeline),
        simulation: &mut MergeSimulation,
    ) -> Result<()> {
        let last = self.cherry_pick(commits)?;
        let mut rebased = self.replay(last)?;
        let mut findings = changed_by_rebase(self.before, &rebased, merged);
        rebased.advance(self.objects, self.objects.put_commit(tree, Some(last), 0)?)?;
        findings.extend(undone_by_later_commit(self.objects, self.before, &rebased));
        simulation.record(self.before, rebased, findings);
        Ok(())
    }

    /// Applies `commits` to the base one at a time, as `git rebase` does, and returns the last
    /// commit.
    fn cherry_pick(&self, commits: &[ObjectId]) -> Result<ObjectId> {
        let objects = self.objects;
        let mut last = self.base;
        for id in commits {
            let commit = objects.commit(*id)?;
            if let (Some(onto), [] | [_]) = (last, commit.parents.as_slice()) {
                let ancestor = commit
                    .parents
                    .first()
                    .map(|parent| objects.commit(*parent))
                    .transpose()?;
                let (ancestor, ours) = (
                    ancestor.map(|commit| commit.tree),
                    objects.commit(onto)?.tree,
                );
                let tree = merge(objects, self.before.root(), ancestor, ours, commit.tree)?;
                last = Some(objects.put_commit(tree, last, 0)?);
            }
        }
        last.context("there is no base to rebase on; pass --base")
    }
}

fn history_rewritten(base: ObjectId, is_still_an_ancestor: bool) -> Finding {
    let (message, help) = match is_still_an_ancestor {
        true => (
            format!(
                "the base was merged into this branch, so a fast-forward would take {base:.12} off the first-parent history"
            ),
            "rebase the branch on the base; if pull requests are never fast-forwarded, set `merges` in charthouse.yaml",
        ),
        false => (
            format!("this would drop the published commit {base:.12} from the branch"),
            "add commits on top of it instead; to withdraw a version, yank or remove it",
        ),
    };
    Finding::new(Rule::HistoryRewritten, "", message, help)
}

const SQUASH_HELP: &str = "squash the commits into one; if pull requests are never rebased, set `merges` in charthouse.yaml";

/// Reports the committed versions that a rebase would change although a merge would not.
///
/// For example, a branch that adds a folder and then deletes it also deletes the folder of that
/// name which the base has gained in the meantime.
fn changed_by_rebase(before: &Timeline, rebased: &Timeline, merged: &Timeline) -> Vec<Finding> {
    let is_changed = |committed: &&CommittedVersion| {
        let [original, rebased, merged] = [before, rebased, merged].map(|timeline| {
            timeline
                .types
                .get(&committed.id.name)?
                .folder(&committed.origin.folder)
        });
        original == merged && rebased != original && rebased != Some(committed.node)
    };
    let finding = |CommittedVersion { id, origin, .. }: &CommittedVersion| {
        let message = format!(
            "{id} is already committed, and rebasing these commits would change its folder"
        );
        Finding::new(Rule::VersionRestaged, &origin.folder, message, SQUASH_HELP).for_version(id)
    };
    before.versions().filter(is_changed).map(finding).collect()
}

/// Reports what one commit would make permanent although a later commit undoes it.
fn undone_by_later_commit(
    objects: &Objects,
    before: &Timeline,
    stepwise: &Timeline,
) -> Vec<Finding> {
    let validator = Validator::new(objects, stepwise, &|_| None);
    let is_same_archive = |id, nodes| {
        validator
            .significant_edits(id, nodes, &before.settings)
            .is_ok_and(|edits| edits.is_empty())
    };
    let restarts_history = before.start != stepwise.start;
    let mut findings = Vec::new();
    for committed in stepwise
        .versions()
        .filter(|committed| restarts_history || committed.commit_index >= before.commit_count())
    {
        let CommittedVersion {
            id, origin, node, ..
        } = committed;
        let action = match stepwise.types[&id.name].current_contents(committed) {
            Some(current) if current == *node => continue,
            Some(current) if origin.is_working && is_same_archive(id, (*node, current)) => continue,
            None if origin.is_working => "replaces",
            Some(_) => "changes",
            None => "deletes",
        };
        let message =
            format!("one commit would publish {id} permanently, and a later commit {action} it");
        findings.push(
            Finding::new(Rule::VersionRestaged, &origin.folder, message, SQUASH_HELP)
                .for_version(id),
        );
    }
    for (name, history) in &stepwise.types {
        let was_removed = |version| {
            before
                .types
                .get(name)
                .is_some_and(|history| history.removed.contains_key(version))
        };
        for version in history.removed.keys().filter(|version| {
            !was_removed(version) && !history.config.removed.contains_key(version)
        }) {
            let message = format!(
                "one commit would remove {name}:{version} permanently, and a later commit undoes the removal"
            );
            let path = format!("{TYPES_FOLDER}/{name}/{TYPE_CONFIG_FILE}");
            findings.push(
                Finding::new(Rule::VersionRestaged, path, message, SQUASH_HELP).for_type(name),
            );
        }
    }
    findings
}
