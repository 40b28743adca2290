//! The registry before and after the merge, both from the server's own replay of history.

use anyhow::{Context, Result, bail};

use super::{
    Request,
    ends::{self, Ends},
};
use crate::{
    admission::Judge,
    domain::{Finding, ObjectId, Rule, Timestamp},
    history::{
        Landing, Objects, Repository, Timeline, WorkTree, merge,
        settings::{Merges, NOTES_FILE, SETTINGS_FILE, Settings},
    },
};

pub(super) struct Proposal {
    pub(super) objects: Objects,
    pub(super) base: Option<ObjectId>,
    pub(super) head: Option<ObjectId>,
    pub(super) before: Timeline,
    pub(super) after: Timeline,
    /// What is wrong with the way in which the commits would arrive.
    pub(super) findings: Vec<Finding>,
    /// The registry's root where the head left the base, and when its first commit was written.
    pub(super) fork: Option<ObjectId>,
    pub(super) opened: Option<Timestamp>,
    _work_tree: Option<WorkTree>,
}

impl Proposal {
    pub(super) fn new(repository: &Repository, request: &Request) -> Result<Self> {
        let Ends {
            base,
            head,
            with_work_tree,
            is_push,
        } = ends::find(repository, request)?;
        let work_tree = if with_work_tree {
            repository.work_tree()?
        } else {
            None
        };
        let objects = repository.objects_with(work_tree.as_ref())?;
        let tree_of = |commit: Option<ObjectId>| {
            commit
                .map(|id| objects.commit(id).map(|it| it.tree))
                .transpose()
        };
        let draft = match work_tree.as_ref().map(|it| it.tree) {
            Some(tree) if Some(tree) != tree_of(head)? => Some(objects.put_commit(tree, head, 0)?),
            _ => None,
        };
        let Some(tip) = draft.or(head) else {
            bail!("there is nothing to check; commit something, or pass --head")
        };

        let mut before = Timeline::new(repository.root());
        let mut fork = None;
        if let Some(base) = base {
            before.advance(&objects, base)?;
            fork = head
                .map(|head| repository.merge_base(base, head))
                .transpose()?
                .flatten();
        }
        let commits = head
            .map(|head| repository.commits_between(base, head))
            .transpose()?
            .unwrap_or_default();
        let own: Vec<ObjectId> = commits.iter().map(|(id, _)| *id).chain(draft).collect();
        let merger = Merger {
            objects: &objects,
            before: &before,
            base,
        };
        let merged = match tree_of(base)? {
            Some(ours) if !is_push => merge(
                &objects,
                before.root(),
                tree_of(fork)?,
                ours,
                objects.commit(tip)?.tree,
            )?,
            _ => objects.commit(tip)?.tree,
        };
        let mut after = merger.replay(objects.put_commit(merged, base, 0)?)?;
        if after.root_node().is_none() && before.root_node().is_none() {
            bail!(
                "./{} is in neither the base nor the head; check the path",
                before.root()
            );
        }

        let mut findings = Vec::new();
        let mut starts_anew = before.start != after.start;
        let is_rebased = settings(&before, &after).merges == Merges::Rebase && !own.is_empty();
        if is_push || is_rebased {
            let mut stepwise = None;
            if is_push || fork == base {
                let pushed = merger.replay(tip)?;
                starts_anew |= before.start.is_none() && pushed.start.is_some();
                findings = match base.filter(|base| !pushed.passed_through(*base)) {
                    Some(base) => vec![rewritten(base, fork == Some(base))],
                    None => restaged(&objects, &before, &pushed),
                };
                stepwise = Some(pushed);
            }
            // A branch that could be fast-forwarded may be rebased too, which unfolds its merges.
            if !is_push && base.is_some() && findings.is_empty() {
                let mut rebased = merger.replay(merger.rebase(&own)?)?;
                starts_anew |= before.start != rebased.start;
                findings = disturbed(&before, &rebased, &after);
                let last = rebased.tip().map(|commit| commit.id);
                rebased.advance(&objects, objects.put_commit(merged, last, 0)?)?;
                findings.extend(restaged(&objects, &before, &rebased));
                stepwise.get_or_insert(rebased);
            }
            // Otherwise the versions are judged as the head has them, which is what will be fixed.
            if let Some(stepwise) = stepwise.filter(|_| findings.is_empty()) {
                after = stepwise;
            }
        }
        if starts_anew && before.ever_had_settings() {
            findings.push(started_anew());
            after.start = before.start;
        }
        let fork = tree_of(fork)?
            .map(|tree| objects.find(tree, before.root()))
            .transpose()?
            .flatten();
        Ok(Self {
            base,
            head: head.filter(|_| draft.is_none()),
            fork: fork.map(|node| node.id),
            opened: commits.iter().map(|(_, written)| *written).min(),
            objects,
            before,
            after,
            findings,
            _work_tree: work_tree,
        })
    }

    pub(super) fn settings(&self) -> &Settings {
        settings(&self.before, &self.after)
    }

    /// Whether `landing` is in the base's history, even if only the head's `sources` take it in.
    pub(super) fn is_from_the_past(&self, landing: &Landing) -> bool {
        landing.seq < self.before.length()
    }

    /// Whether the pull request starts history anew, and `landing` with it.
    pub(super) fn relands(&self, landing: &Landing) -> bool {
        self.before.start != self.after.start && self.before.landing(&landing.id).is_some()
    }

    /// Whether `landing` lands only because history starts anew, with its folder untouched.
    pub(super) fn is_adopted_as_it_is(&self, landing: &Landing) -> bool {
        let was = self.before.node(&self.objects, &landing.origin.folder);
        self.before.start != self.after.start && was == Some(landing.node)
    }
}

/// The base's settings, so that a pull request can't switch its own checks off. Only a repository's
/// first settings apply at once: deleting the file earns no second turn.
fn settings<'a>(before: &'a Timeline, after: &'a Timeline) -> &'a Settings {
    if before.ever_had_settings() {
        &before.settings
    } else {
        &after.settings
    }
}

struct Merger<'a> {
    objects: &'a Objects,
    before: &'a Timeline,
    base: Option<ObjectId>,
}

impl Merger<'_> {
    fn replay(&self, tip: ObjectId) -> Result<Timeline> {
        let mut timeline = self.before.clone();
        timeline.advance(self.objects, tip)?;
        Ok(timeline)
    }

    /// Puts `commits` on the base one by one, as `git rebase` does.
    fn rebase(&self, commits: &[ObjectId]) -> Result<ObjectId> {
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

fn started_anew() -> Finding {
    let message = "this would make history start anew, and let every version change";
    let help = "drop `historyStartsHere`: it belongs only in a repository's first charthouse.yaml";
    Finding::new(Rule::HistoryRewritten, SETTINGS_FILE, message, help)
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
    let (help, starts_anew) = (SQUASH, before.start != stepwise.start);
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
        findings.push(Finding::new(Rule::VersionRestaged, &origin.folder, message, help).about(id));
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
            let path = format!("{}/{name}/{NOTES_FILE}", crate::history::TYPES);
            findings
                .push(Finding::new(Rule::VersionRestaged, path, message, help).about_type(name));
        }
    }
    findings
}
