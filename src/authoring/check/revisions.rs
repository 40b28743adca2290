//! Finds the base and head commits of a check. If no flag gives them, they come from the CI system
//! or from the clone.

use anyhow::{Context, Result, bail};
use charthouse_core::ObjectId;

use super::{
    CheckOptions,
    branch::{Destination, PublishedBranch},
    ci::{self, CiEvent, CiRun, is_no_commit},
};
use crate::registry::history::{Repository, is_long_lived_branch, settings};

pub(super) struct Revisions {
    /// The base commit, or `None` if the branch has no commit yet.
    pub(super) base: Option<ObjectId>,
    /// The head commit, or `None` if `HEAD` has no commit yet.
    pub(super) head: Option<ObjectId>,
    /// Whether the work tree is checked as a further commit on top of the head.
    pub(super) with_work_tree: bool,
    pub(super) is_push: bool,
    pub(super) destination: Destination,
}

/// Returns the names that the default branch may have in this clone, given the name that the
/// repository `declared`.
///
/// A server prefers local branches, but a change is merged into the remote's. `upstream` comes
/// first, because a fork's changes are not merged into its `origin`.
fn default_bases(declared: Option<&str>) -> Vec<String> {
    let upstream = ["upstream/HEAD", "upstream/main", "upstream/master"].map(str::to_owned);
    let usual = [
        "origin/HEAD",
        "origin/main",
        "origin/master",
        "main",
        "master",
        "trunk",
    ]
    .map(str::to_owned);
    let declared = declared.into_iter().flat_map(ci::branch_refs);
    upstream.into_iter().chain(declared).chain(usual).collect()
}

pub(super) fn find(repository: &Repository, options: &CheckOptions) -> Result<Revisions> {
    let checkout = repository.commit("HEAD")?;
    let run = CiRun::detect(repository, checkout, options.base.is_some())?;
    let finder = RevisionFinder {
        repository,
        options,
        run: run.as_ref(),
    };
    let given_head = options.head.as_ref().or(match finder.event() {
        Some(CiEvent::PullRequest { head, .. }) => head.as_ref(),
        _ => None,
    });
    let head = given_head.map(|revision| finder.require("head", revision));
    let head = head.transpose()?.or(checkout);
    let published = finder.published(head)?;
    let (base, is_push) = finder.base(&published, checkout)?;
    let target = match &options.base {
        Some(base) => repository.branch_named_by(base)?,
        None => finder.run.and_then(|run| run.target.clone()),
    };
    let is_push = is_push || options.push;
    Ok(Revisions {
        base,
        head,
        with_work_tree: given_head.is_none(),
        is_push,
        destination: Destination {
            published,
            target,
            is_push,
        },
    })
}

struct RevisionFinder<'a> {
    repository: &'a Repository,
    options: &'a CheckOptions,
    run: Option<&'a CiRun>,
}

impl<'a> RevisionFinder<'a> {
    fn event(&self) -> Option<&'a CiEvent> {
        self.run.map(|run| &run.event)
    }

    fn require(&self, role: &str, revision: &str) -> Result<ObjectId> {
        self.require_any(role, revision, &[revision])
    }

    /// Returns the commit of the first revision in `revisions` that exists.
    fn first_existing(&self, revisions: &[impl AsRef<str>]) -> Result<Option<ObjectId>> {
        let revisions = revisions.iter().map(AsRef::as_ref);
        let mut commits = (revisions.filter(|revision| !is_no_commit(revision)))
            .filter_map(|revision| self.repository.commit(revision).transpose());
        commits.next().transpose()
    }

    /// Returns the candidates for the base that `--base` or the CI system gives.
    fn given_bases(&self) -> &'a [String] {
        match (&self.options.base, self.event()) {
            (Some(base), _)
            | (None, Some(CiEvent::Queue { base } | CiEvent::Branch { before: Some(base) })) => {
                std::slice::from_ref(base)
            }
            (None, Some(CiEvent::PullRequest { bases, .. })) => bases,
            (None, _) => &[],
        }
    }

    /// Determines the published branch.
    ///
    /// The base's settings take precedence, and the settings of a pushed head are ignored, so that
    /// a change can't avoid its check by naming another branch.
    fn published(&self, head: Option<ObjectId>) -> Result<PublishedBranch> {
        if let Some(name) = &self.options.branch {
            let name = name.strip_prefix("refs/heads/").unwrap_or(name);
            return Ok(PublishedBranch::Named(name.to_owned()));
        }
        let default = match self.run.and_then(|run| run.default_branch.clone()) {
            Some(name) => Some(name),
            None => match self.repository.branch_named_by("upstream/HEAD")? {
                Some(name) => Some(name),
                None => (self.repository.declared_default_branch()?)
                    .map(|branch| branch.name().to_owned()),
            },
        };
        let default_head = match &default {
            Some(name) => self.first_existing(&self.branch_refs(name))?,
            None => self.first_existing(&default_bases(None))?,
        };
        let is_pushed = self.options.push || matches!(self.event(), Some(CiEvent::Branch { .. }));
        let target = self.run.and_then(|run| run.target.as_ref());
        let is_pushed_to_default = is_pushed && target.is_some() && target == default.as_ref();
        let commits = [
            self.first_existing(self.given_bases())?,
            default_head.filter(|_| !is_pushed_to_default),
        ];
        let (objects, root) = (self.repository.objects()?, self.repository.root());
        for commit in commits.into_iter().flatten() {
            if let Some(name) = settings::published_branch(&objects, commit, root)? {
                return Ok(PublishedBranch::Named(name));
            }
        }
        // The change may name a branch that will only be created after the merge.
        if let Some(head) = head.filter(|_| !is_pushed)
            && let Some(name) = settings::published_branch(&objects, head, root)?
            && self.first_existing(&self.branch_refs(&name))?.is_some()
        {
            return Ok(PublishedBranch::Named(name));
        }
        Ok(default.map_or(PublishedBranch::Unknown, PublishedBranch::Default))
    }

    /// Returns the names that the branch `name` may have in this clone.
    fn branch_refs(&self, name: &str) -> Vec<String> {
        let upstream = self.run.is_none().then(|| format!("upstream/{name}"));
        upstream.into_iter().chain(ci::branch_refs(name)).collect()
    }

    /// Returns the commit of the first revision in `revisions` that exists, or an error that names
    /// `wanted`. All the revisions are alternative names for `wanted`.
    fn require_any(
        &self,
        role: &str,
        wanted: &str,
        revisions: &[impl AsRef<str>],
    ) -> Result<ObjectId> {
        let help = "check its spelling, or run `git fetch`";
        (self.first_existing(revisions)?)
            .with_context(|| format!("the {role} `{wanted}` is not in this repository; {help}"))
    }

    /// Returns the base commit, and whether the CI system says that the head is pushed onto it.
    fn base(
        &self,
        published: &PublishedBranch,
        checkout: Option<ObjectId>,
    ) -> Result<(Option<ObjectId>, bool)> {
        let commit = match (&self.options.base, self.event(), published) {
            (Some(base), ..) if is_no_commit(base) => None,
            (Some(base), ..) => Some(self.require("base", base)?),
            (None, Some(CiEvent::PullRequest { bases, .. }), _) => {
                let target = self.run.and_then(|run| run.target.as_deref());
                Some(self.require_any("base", target.unwrap_or_default(), bases)?)
            }
            (None, Some(CiEvent::Queue { base }), _) => return self.pushed_onto(base),
            (
                None,
                Some(CiEvent::Branch {
                    before: Some(before),
                }),
                _,
            ) if self.may_publish(published, before)? => {
                return self.pushed_onto(before);
            }
            (None, Some(_), PublishedBranch::Default(name))
            | (None, _, PublishedBranch::Named(name)) => {
                Some(self.require_any("published branch", name, &self.branch_refs(name))?)
            }
            (None, ..) => match self.first_existing(&default_bases(published.name()))? {
                None if self.options.all
                    || checkout.is_none()
                    || self.repository.has_one_branch()? =>
                {
                    checkout
                }
                None => bail!("can't determine which branch is published; pass --branch or --base"),
                base => base,
            },
        };
        Ok((commit, false))
    }

    /// Returns whether the run may be on the published branch.
    ///
    /// If the published branch is not named, any protected or conventionally named branch may be
    /// it. Every other branch is a topic branch, whose unpublished versions are free to change.
    fn may_publish(&self, published: &PublishedBranch, before: &str) -> Result<bool> {
        let Some((run, target)) = self.run.and_then(|run| Some((run, run.target.as_deref()?)))
        else {
            return Ok(false);
        };
        let is_lasting = run.is_protected || is_long_lived_branch(target);
        let is_unnamed = !matches!(published, PublishedBranch::Named(_));
        Ok(published.name() == Some(target)
            || (is_unnamed && is_lasting && self.first_existing(&[before])?.is_some()))
    }

    fn pushed_onto(&self, before: &str) -> Result<(Option<ObjectId>, bool)> {
        match self.first_existing(&[before])? {
            None if !is_no_commit(before) => bail!(
                "the branch was at {before}, which is missing from this clone, so its history was probably \
                 rewritten; run `git fetch origin {before}` first"
            ),
            base => Ok((base, true)),
        }
    }
}
