//! What a pull request does if its commits reach the branch one by one.

use anyhow::{Context, Result};

use crate::{
    admission::Judge,
    domain::{Finding, ObjectId, Rule},
    history::{Landing, Objects, TYPES, Timeline, merge, settings::NOTES_FILE},
};

/// The outcome of the ways of arriving that were tried.
#[derive(Default)]
pub(super) struct Arrival {
    /// The registry after the first of them.
    pub(super) timeline: Option<Timeline>,
    pub(super) findings: Vec<Finding>,
    /// Whether any of them gives history a start, even if a later commit drops the line.
    pub(super) starts_anew: bool,
}

impl Arrival {
    fn add(&mut self, before: &Timeline, after: Timeline, findings: Vec<Finding>) {
        self.starts_anew |= before.start.is_none() && after.start.is_some();
        self.findings.extend(findings);
        self.timeline.get_or_insert(after);
    }
}

/// Puts commits on the base, in memory.
pub(super) struct Merger<'a> {
    pub(super) objects: &'a Objects,
    pub(super) before: &'a Timeline,
    pub(super) base: Option<ObjectId>,
}

impl Merger<'_> {
    pub(super) fn replay(&self, tip: ObjectId) -> Result<Timeline> {
        let mut timeline = self.before.clone();
        timeline.advance(self.objects, tip)?;
        Ok(timeline)
    }

    /// Moves the branch to `tip`, which left the base at `fork`.
    pub(super) fn fast_forward(
        &self,
        tip: ObjectId,
        fork: Option<ObjectId>,
        arrival: &mut Arrival,
    ) -> Result<()> {
        let pushed = self.replay(tip)?;
        let findings = match self.base.filter(|base| !pushed.passed_through(*base)) {
            Some(base) => vec![rewritten(base, fork == Some(base))],
            None => restaged(self.objects, self.before, &pushed),
        };
        arrival.add(self.before, pushed, findings);
        Ok(())
    }

    /// Rebases `commits`, and holds the result to the tree and the registry that a merge gives.
    pub(super) fn rebase(
        &self,
        commits: &[ObjectId],
        (tree, merged): (ObjectId, &Timeline),
        arrival: &mut Arrival,
    ) -> Result<()> {
        let last = self.pick(commits)?;
        let mut rebased = self.replay(last)?;
        let mut findings = disturbed(self.before, &rebased, merged);
        rebased.advance(self.objects, self.objects.put_commit(tree, Some(last), 0)?)?;
        findings.extend(restaged(self.objects, self.before, &rebased));
        arrival.add(self.before, rebased, findings);
        Ok(())
    }

    /// Puts `commits` on the base one by one, as `git rebase` does, and gives the last.
    fn pick(&self, commits: &[ObjectId]) -> Result<ObjectId> {
        let objects = self.objects;
        let mut tip = self.base;
        for id in commits {
            let commit = objects.commit(*id)?;
            if let (Some(onto), [] | [_]) = (tip, commit.parents.as_slice()) {
                let ancestor = commit
                    .parents
                    .first()
                    .map(|parent| objects.commit(*parent))
                    .transpose()?;
                let (ancestor, ours) = (ancestor.map(|it| it.tree), objects.commit(onto)?.tree);
                let tree = merge(objects, self.before.root(), ancestor, ours, commit.tree)?;
                tip = Some(objects.put_commit(tree, tip, 0)?);
            }
        }
        tip.context("there is no base to rebase on; pass --base")
    }
}

fn rewritten(base: ObjectId, is_still_an_ancestor: bool) -> Finding {
    let (message, help) = match is_still_an_ancestor {
        true => (
            format!(
                "the base was merged into this branch, so a fast-forward would take {base:.12} off the first-parent history"
            ),
            "rebase the branch on the base; if pull requests are never fast-forwarded, set `merges` in charthouse.yaml",
        ),
        false => (
            format!("this would drop the published commit {base:.12} from the branch"),
            "add commits on top of it; to take a version back, yank or remove it",
        ),
    };
    Finding::new(Rule::HistoryRewritten, "", message, help)
}

const SQUASH: &str = "squash the commits into one; if pull requests are never rebased, set `merges` in charthouse.yaml";

/// The landed versions that a merge leaves alone and a rebase doesn't: a branch that adds a folder
/// and drops it again deletes the one that the base has gained meanwhile.
fn disturbed(before: &Timeline, rebased: &Timeline, merged: &Timeline) -> Vec<Finding> {
    let is_disturbed = |landing: &&Landing| {
        let [was, rebased, merged] = [before, rebased, merged].map(|it| {
            it.types
                .get(&landing.id.name)?
                .folder(&landing.origin.folder)
        });
        was == merged && rebased != was && rebased != Some(landing.node)
    };
    let finding = |Landing { id, origin, .. }: &Landing| {
        let message =
            format!("{id} has landed, and rebasing these commits would change its folder");
        Finding::new(Rule::VersionRestaged, &origin.folder, message, SQUASH).about(id)
    };
    before
        .landings()
        .filter(is_disturbed)
        .map(finding)
        .collect()
}

/// What one commit would make permanent, and a later one takes back.
fn restaged(objects: &Objects, before: &Timeline, stepwise: &Timeline) -> Vec<Finding> {
    let judge = Judge::new(objects, stepwise, &|_| None);
    let is_same_archive = |id, nodes| {
        judge
            .edits_that_count(id, nodes, &before.settings)
            .is_ok_and(|it| it.is_empty())
    };
    let starts_anew = before.start != stepwise.start;
    let mut findings = Vec::new();
    for landing in stepwise
        .landings()
        .filter(|it| starts_anew || it.seq >= before.length())
    {
        let Landing {
            id, origin, node, ..
        } = landing;
        let fate = match stepwise.types[&id.name].present(landing) {
            Some(now) if now == *node => continue,
            Some(now) if origin.is_working && is_same_archive(id, (*node, now)) => continue,
            None if origin.is_working => "replaces",
            Some(_) => "changes",
            None => "deletes",
        };
        let message = format!("one commit would publish {id} for good, and a later one {fate} it");
        findings
            .push(Finding::new(Rule::VersionRestaged, &origin.folder, message, SQUASH).about(id));
    }
    for (name, history) in &stepwise.types {
        let was_removed = |version| {
            before
                .types
                .get(name)
                .is_some_and(|it| it.removed.contains_key(version))
        };
        for version in history
            .removed
            .keys()
            .filter(|it| !was_removed(it) && !history.notes.removed.contains_key(it))
        {
            let message = format!(
                "one commit would remove {name}:{version} for good, and a later one takes that back"
            );
            let path = format!("{TYPES}/{name}/{NOTES_FILE}");
            findings
                .push(Finding::new(Rule::VersionRestaged, path, message, SQUASH).about_type(name));
        }
    }
    findings
}
