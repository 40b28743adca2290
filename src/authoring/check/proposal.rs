//! Builds the registry before and after the merge, by replaying history just as the server does.

use anyhow::{Result, bail};
use charthouse_core::{Finding, ObjectId, Rule, Timestamp};

use super::{
    CheckOptions,
    branch::Destination,
    merge_simulation::{MergeSimulation, MergeSimulator},
    path_cache::PathCache,
    revisions::{self, Revisions},
};
use crate::package::IMPORT_METADATA_FILE;
use crate::registry::history::{
    CommittedVersion, ObjectReadError, Objects, Repository, Timeline, TreeNode, WorkTree, merge,
    settings::{MergeMode, SETTINGS_FILE, Settings},
};

/// A proposed change, with the registry's history before and after it.
pub(super) struct Proposal {
    pub(super) objects: Objects,
    pub(super) base: Option<ObjectId>,
    pub(super) head: Option<ObjectId>,
    pub(super) before: Timeline,
    pub(super) after: Timeline,
    /// The findings from simulating how the commits would be merged.
    pub(super) findings: Vec<Finding>,
    /// The registry's root folder at the merge base.
    pub(super) fork: Option<TreeNode>,
    /// When the earliest commit of the change was authored.
    pub(super) opened: Option<Timestamp>,
    pub(super) destination: Destination,
    paths: PathCache,
    _work_tree: Option<WorkTree>,
}

impl Proposal {
    pub(super) fn new(repository: &Repository, options: &CheckOptions) -> Result<Self> {
        let Revisions {
            base,
            head,
            with_work_tree,
            is_push,
            destination,
        } = revisions::find(repository, options)?;
        let work_tree = if with_work_tree {
            repository.work_tree()?
        } else {
            None
        };
        let objects = repository.objects_with(work_tree.as_ref())?;
        let tree_of = |commit: Option<ObjectId>| {
            commit
                .map(|id| objects.commit(id).map(|commit| commit.tree))
                .transpose()
        };
        let work_tree_commit = match work_tree.as_ref().map(|work_tree| work_tree.tree) {
            Some(tree) if Some(tree) != tree_of(head)? => Some(objects.put_commit(tree, head, 0)?),
            _ => None,
        };
        let Some(proposed) = work_tree_commit.or(head) else {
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
        let own_commits: Vec<ObjectId> = commits
            .iter()
            .map(|(id, _)| *id)
            .chain(work_tree_commit)
            .collect();
        let simulator = MergeSimulator {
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
                objects.commit(proposed)?.tree,
            )?,
            _ => objects.commit(proposed)?.tree,
        };
        let mut after = simulator.replay(objects.put_commit(merged, base, 0)?)?;
        if after.root_node().is_none() && before.root_node().is_none() {
            bail!(
                "./{} is in neither the base nor the head; check the path",
                before.root()
            );
        }

        let mut simulation = MergeSimulation::default();
        let is_rebased =
            settings(&before, &after).merges == MergeMode::Rebase && !own_commits.is_empty();
        if is_push || (is_rebased && fork == base) {
            simulator.fast_forward(proposed, fork, &mut simulation)?;
        }
        // A branch that could be fast-forwarded may also be rebased, which flattens its merge
        // commits.
        if !is_push && is_rebased && base.is_some() && simulation.findings.is_empty() {
            simulator.rebase(&own_commits, (merged, &after), &mut simulation)?;
        }
        let mut findings = simulation.findings;
        // If the simulation has findings, versions are checked as they are in the head, because
        // that is the content the author will go on to fix.
        if let Some(stepwise) = simulation.timeline.filter(|_| findings.is_empty()) {
            after = stepwise;
        }
        if before.ever_had_settings()
            && (simulation.restarts_history || before.start != after.start)
        {
            findings.push(history_restarted());
            after.start = before.start;
        }
        let fork = tree_of(fork)?
            .map(|tree| objects.find(tree, before.root()))
            .transpose()?
            .flatten();
        Ok(Self {
            base,
            head: head.filter(|_| work_tree_commit.is_none()),
            fork,
            opened: commits.iter().map(|(_, authored)| *authored).min(),
            objects,
            before,
            after,
            findings,
            destination,
            paths: PathCache::default(),
            _work_tree: work_tree,
        })
    }

    pub(super) fn settings(&self) -> &Settings {
        settings(&self.before, &self.after)
    }

    /// Returns the node at `path`, which is relative to `top`.
    pub(super) fn find(
        &self,
        top: Option<TreeNode>,
        path: &str,
    ) -> Result<Option<TreeNode>, ObjectReadError> {
        self.paths.find(&self.objects, top, path)
    }

    /// Returns the base's node at `path`, which is relative to the registry's root.
    pub(super) fn in_base(&self, path: &str) -> Result<Option<TreeNode>, ObjectReadError> {
        self.find(self.before.root_node(), path)
    }

    /// Returns the merge result's node at `path`, which is relative to the registry's root.
    pub(super) fn in_result(&self, path: &str) -> Result<Option<TreeNode>, ObjectReadError> {
        self.find(self.after.root_node(), path)
    }

    /// Returns whether the change restarts history, which a repository's first settings may do.
    pub(super) fn restarts_history(&self) -> bool {
        self.before.start != self.after.start
    }

    /// Returns whether `committed` was committed in the base's history, even if it only becomes a
    /// version through the head's `sources`.
    pub(super) fn is_in_base_history(&self, committed: &CommittedVersion) -> bool {
        committed.commit_index < self.before.commit_count()
    }

    /// Returns whether `committed` is a version that a working folder had in the base's history.
    pub(super) fn is_working_history(&self, committed: &CommittedVersion) -> bool {
        committed.origin.is_working && self.is_in_base_history(committed)
    }

    /// Returns whether `committed` is an old release that `import` copied from another repository.
    /// One that would become the latest version of a type in use is a new release, like any other.
    pub(super) fn is_import(&self, committed: &CommittedVersion) -> bool {
        let history =
            (self.before.types.get(&committed.id.name)).filter(|_| !self.before.is_detected());
        let highest = history.and_then(|history| history.versions.keys().last());
        committed.is_imported(&self.objects)
            && highest.is_none_or(|highest| committed.id.version <= *highest)
            && matches!(
                self.objects.find(committed.node.id, IMPORT_METADATA_FILE),
                Ok(Some(_))
            )
    }

    /// Returns whether `committed` was released before the change, from this history or from
    /// another repository. The change chose neither its number nor its contents.
    pub(super) fn is_released_earlier(&self, committed: &CommittedVersion) -> bool {
        self.is_working_history(committed)
            || self.is_adopted_unchanged(committed)
            || self.is_import(committed)
    }

    /// Returns whether `committed` exists in the base and is committed again because history
    /// restarts.
    pub(super) fn is_recommitted(&self, committed: &CommittedVersion) -> bool {
        self.restarts_history() && self.before.version(&committed.id).is_some()
    }

    /// Returns whether `committed` is new only because history restarts, and its folder is
    /// unchanged.
    pub(super) fn is_adopted_unchanged(&self, committed: &CommittedVersion) -> bool {
        self.restarts_history()
            && (self.in_base(&committed.origin.folder))
                .is_ok_and(|node| node == Some(committed.node))
    }
}

/// Returns the settings that apply to the check.
///
/// These are the base's settings, so that a pull request can't switch off its own checks. Only a
/// repository's first settings apply immediately. Deleting the file and adding it again does not
/// count as first settings.
fn settings<'a>(before: &'a Timeline, after: &'a Timeline) -> &'a Settings {
    if before.ever_had_settings() {
        &before.settings
    } else {
        &after.settings
    }
}

fn history_restarted() -> Finding {
    let message =
        "this would restart the registry's history, which would allow every version to change";
    let help = "drop `historyStartsHere`: it belongs only in a repository's first charthouse.yaml";
    Finding::new(Rule::HistoryRewritten, SETTINGS_FILE, message, help)
}
