//! Finds the branch that a version is published to, and reads the registry on it.

use std::cell::OnceCell;

use anyhow::{Context, Result, bail};
use charthouse_core::ObjectId;

use crate::{
    authoring::author::Workspace,
    registry::history::{
        FileEdit, FileMode, RemoteBranches, TemporaryClone, Timeline, TreeNode, has_skipped_word,
        settings::SETTINGS_FILE,
    },
};

/// The first branch of an empty remote. A server finds it whatever the remote's `HEAD` says.
const FIRST_BRANCH: &str = "main";

/// How far below the top of a repository to look for a registry that the user may have meant.
const SEARCH_DEPTH: usize = 3;

/// The target branch, as the remote has it now.
pub(super) struct Target<'a> {
    clone: &'a TemporaryClone,
    pub(super) listed: RemoteBranches,
    pub(super) branch: String,
    /// The branch's commit, or `None` if the branch does not exist yet.
    pub(super) head: Option<ObjectId>,
    pub(super) workspace: Workspace,
    published: OnceCell<Option<Workspace>>,
}

impl<'a> Target<'a> {
    /// Fetches the branch `requested`, or else the published branch. Only the commits that are not
    /// in `known` are replayed.
    pub(super) fn fetch(
        clone: &'a TemporaryClone,
        requested: Option<&str>,
        known: Option<&Timeline>,
    ) -> Result<Self> {
        let listed = clone.list()?;
        let branch = match requested {
            Some(name) => name.to_owned(),
            None if listed.is_empty() => FIRST_BRANCH.to_owned(),
            None => {
                let name = (clone.published_branch(&listed)?)
                    .with_context(|| format!("{clone} has no default branch; name the published one, as in `--branch {FIRST_BRANCH}`, which is created if it is missing"))?;
                let found = listed.find(&name).with_context(|| {
                    format!("{SETTINGS_FILE} names the branch `{name}`, which {clone} does not have; create it, or pass --branch")
                })?;
                found.branch.name().to_owned()
            }
        };
        let head = (listed.find(&branch).map(|found| clone.fetch(found))).transpose()?;
        Ok(Self {
            workspace: read_registry(clone, head, known)?,
            clone,
            listed,
            branch,
            head,
            published: OnceCell::new(),
        })
    }

    /// Returns the registry on the published branch, if that is another branch than the target. It
    /// is fetched only when it is asked for.
    pub(super) fn published_elsewhere(&self) -> Result<Option<&Workspace>> {
        if self.published.get().is_none() {
            let name = self.clone.published_branch(&self.listed)?;
            let found = (name.and_then(|name| self.listed.find(&name)))
                .filter(|found| found.branch.name() != self.branch);
            let head = found.map(|found| self.clone.fetch(found)).transpose()?;
            let workspace = head.map(|head| read_registry(self.clone, Some(head), None));
            drop(self.published.set(workspace.transpose()?));
        }
        Ok(self.published.get().and_then(Option::as_ref))
    }

    /// Returns the edit that gives a new branch the settings of the published branch, so that the
    /// same rules apply on both.
    ///
    /// A new branch shares no history with the published one. If it did, it would keep serving a
    /// version after that version was removed from the published branch.
    pub(super) fn first_settings(&self) -> Result<Option<FileEdit>> {
        if self.head.is_some() {
            return Ok(None);
        }
        let Some(Workspace {
            objects, timeline, ..
        }) = self.published_elsewhere()?
        else {
            return Ok(None);
        };
        let Some(node) = (timeline.node(objects, SETTINGS_FILE)).filter(|node| node.mode.is_file())
        else {
            return Ok(None);
        };
        Ok(Some(FileEdit {
            path: SETTINGS_FILE.to_owned(),
            content: Some((FileMode::File, objects.blob(node.id)?.bytes().clone())),
        }))
    }
}

/// Reads the registry at `head`. Fails if the registry's root seems to be wrong, because a version
/// in the wrong folder would be accepted and never served.
fn read_registry(
    clone: &TemporaryClone,
    head: Option<ObjectId>,
    known: Option<&Timeline>,
) -> Result<Workspace> {
    let (objects, root) = (clone.repository().objects()?, clone.repository().root());
    let Some(head) = head else {
        return Ok(Workspace::without_work_tree(objects, Timeline::new(root)));
    };
    let mut timeline = known.cloned().unwrap_or_else(|| Timeline::new(root));
    timeline.advance(&objects, head)?;
    let Some(top) = timeline.root_node().and_then(TreeNode::as_tree) else {
        bail!("{root} is not a folder of {clone}; check --root, or commit a {SETTINGS_FILE} there");
    };
    let mut level = vec![(root.to_owned(), top)];
    // Without a layout of its own, the root may only seem to have the charts of a registry in it.
    for _ in (0..=SEARCH_DEPTH).take_while(|_| timeline.has_undecided_sources()) {
        for (folder, id) in std::mem::take(&mut level) {
            for (name, node) in objects.tree(id)?.entries() {
                if name == SETTINGS_FILE.as_bytes() {
                    bail!(
                        "the registry of {clone} is in the folder {folder}; pass --root {folder}, or run `charthouse init` where you want another one"
                    );
                }
                let name = String::from_utf8_lossy(name);
                let path = format!("{folder}/{name}");
                level.extend(
                    (node.as_tree().filter(|_| !has_skipped_word(&name)))
                        .map(|id| (path.trim_start_matches('/').to_owned(), id)),
                );
            }
        }
    }
    Ok(Workspace::without_work_tree(objects, timeline))
}
