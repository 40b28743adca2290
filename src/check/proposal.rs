//! The registry before and after the merge, both from the server's own replay of history.

use anyhow::{Result, bail};

use super::{
    Request,
    arrival::{Arrival, Merger},
    branch::Destination,
    ends::{self, Ends},
    paths::Paths,
};
use crate::{
    domain::{Finding, ObjectId, Rule, Timestamp},
    history::{
        Landing, Node, Objects, Repository, Timeline, Unreadable, WorkTree, merge,
        settings::{Merges, SETTINGS_FILE, Settings},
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
    pub(super) fork: Option<Node>,
    pub(super) opened: Option<Timestamp>,
    pub(super) destination: Destination,
    paths: Paths,
    _work_tree: Option<WorkTree>,
}

impl Proposal {
    pub(super) fn new(repository: &Repository, request: &Request) -> Result<Self> {
        let Ends {
            base,
            head,
            with_work_tree,
            is_push,
            destination,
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

        let mut arrival = Arrival::default();
        let is_rebased = settings(&before, &after).merges == Merges::Rebase && !own.is_empty();
        if is_push || (is_rebased && fork == base) {
            merger.fast_forward(tip, fork, &mut arrival)?;
        }
        // A branch that could be fast-forwarded may be rebased too, which unfolds its merges.
        if !is_push && is_rebased && base.is_some() && arrival.findings.is_empty() {
            merger.rebase(&own, (merged, &after), &mut arrival)?;
        }
        let mut findings = arrival.findings;
        // Otherwise the versions are judged as the head has them, which is what will be fixed.
        if let Some(stepwise) = arrival.timeline.filter(|_| findings.is_empty()) {
            after = stepwise;
        }
        if before.ever_had_settings() && (arrival.starts_anew || before.start != after.start) {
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
            fork,
            opened: commits.iter().map(|(_, written)| *written).min(),
            objects,
            before,
            after,
            findings,
            destination,
            paths: Paths::default(),
            _work_tree: work_tree,
        })
    }

    pub(super) fn settings(&self) -> &Settings {
        settings(&self.before, &self.after)
    }

    /// What is at `path` below `top`.
    pub(super) fn find(&self, top: Option<Node>, path: &str) -> Result<Option<Node>, Unreadable> {
        self.paths.find(&self.objects, top, path)
    }

    /// What the base has at `path`, which starts at the registry's root.
    pub(super) fn in_base(&self, path: &str) -> Result<Option<Node>, Unreadable> {
        self.find(self.before.root_node(), path)
    }

    /// What the result of the merge has at `path`, which starts at the registry's root.
    pub(super) fn in_result(&self, path: &str) -> Result<Option<Node>, Unreadable> {
        self.find(self.after.root_node(), path)
    }

    /// Whether a repository's first settings make history start anew.
    pub(super) fn starts_anew(&self) -> bool {
        self.before.start != self.after.start
    }

    /// Whether `landing` is in the base's history, even if only the head's `sources` take it in.
    pub(super) fn is_from_the_past(&self, landing: &Landing) -> bool {
        landing.seq < self.before.length()
    }

    /// Whether `landing` is a number that a working folder had in the base's history.
    pub(super) fn is_working_history(&self, landing: &Landing) -> bool {
        landing.origin.is_working && self.is_from_the_past(landing)
    }

    /// Whether the pull request starts history anew, and `landing` with it.
    pub(super) fn relands(&self, landing: &Landing) -> bool {
        self.starts_anew() && self.before.landing(&landing.id).is_some()
    }

    /// Whether `landing` lands only because history starts anew, with its folder untouched.
    pub(super) fn is_adopted_as_it_is(&self, landing: &Landing) -> bool {
        self.starts_anew()
            && (self.in_base(&landing.origin.folder)).is_ok_and(|was| was == Some(landing.node))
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

fn started_anew() -> Finding {
    let message = "this would make history start anew, and let every version change";
    let help = "drop `historyStartsHere`: it belongs only in a repository's first charthouse.yaml";
    Finding::new(Rule::HistoryRewritten, SETTINGS_FILE, message, help)
}
