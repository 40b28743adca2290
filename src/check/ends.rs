//! Finding the base and the head when they are not given: from the CI system, or from the clone.

use anyhow::{Context, Result, bail};

use super::{
    Request,
    branch::{Destination, Published},
    ci::{self, Event, Run, is_no_commit},
};
use crate::{
    domain::ObjectId,
    history::{Repository, is_lasting_branch, settings},
};

pub(super) struct Ends {
    /// `None` if the branch has no commit yet.
    pub(super) base: Option<ObjectId>,
    /// `None` if `HEAD` has no commit yet.
    pub(super) head: Option<ObjectId>,
    /// Whether the work tree goes on top of the head.
    pub(super) with_work_tree: bool,
    pub(super) is_push: bool,
    pub(super) destination: Destination,
}

/// The default branch of an ordinary clone. A fork's `origin` is not where it will be merged.
const USUAL_BASES: [&str; 9] = [
    "upstream/HEAD",
    "upstream/main",
    "upstream/master",
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
    "trunk",
];

pub(super) fn find(repository: &Repository, request: &Request) -> Result<Ends> {
    let checkout = repository.commit("HEAD")?;
    let run = Run::find(repository, checkout, request.base.is_some())?;
    let finder = Finder {
        repository,
        request,
        run: run.as_ref(),
    };
    let given_head = request.head.as_ref().or(match finder.event() {
        Some(Event::PullRequest { head, .. }) => head.as_ref(),
        _ => None,
    });
    let head = given_head.map(|it| finder.require("head", it));
    let head = head.transpose()?.or(checkout);
    let published = finder.published(head)?;
    let (base, is_push) = finder.base(&published, checkout)?;
    let target = match &request.base {
        Some(base) => repository.branch_behind(base)?,
        None => finder.run.and_then(|it| it.target.clone()),
    };
    let is_push = is_push || request.push;
    Ok(Ends {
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

struct Finder<'a> {
    repository: &'a Repository,
    request: &'a Request,
    run: Option<&'a Run>,
}

impl<'a> Finder<'a> {
    fn event(&self) -> Option<&'a Event> {
        self.run.map(|it| &it.event)
    }

    fn require(&self, role: &str, revision: &str) -> Result<ObjectId> {
        self.require_any(role, revision, &[revision])
    }

    /// The commit of the first of `revisions` that exists.
    fn first_of(&self, revisions: &[impl AsRef<str>]) -> Result<Option<ObjectId>> {
        let revisions = revisions.iter().map(AsRef::as_ref);
        let mut commits = (revisions.filter(|it| !is_no_commit(it)))
            .filter_map(|it| self.repository.commit(it).transpose());
        commits.next().transpose()
    }

    /// The revisions that may be the target before the change, by what is given.
    fn given_bases(&self) -> &'a [String] {
        match (&self.request.base, self.event()) {
            (Some(base), _)
            | (None, Some(Event::Queue { base } | Event::Branch { before: Some(base) })) => {
                std::slice::from_ref(base)
            }
            (None, Some(Event::PullRequest { bases, .. })) => bases,
            (None, _) => &[],
        }
    }

    /// The base's settings come first, and those of a pushed head don't count, so that no change
    /// can escape its check by naming another branch.
    fn published(&self, head: Option<ObjectId>) -> Result<Published> {
        if let Some(name) = &self.request.branch {
            let name = name.strip_prefix("refs/heads/").unwrap_or(name);
            return Ok(Published::Named(name.to_owned()));
        }
        let default = match self.run.and_then(|it| it.default_branch.clone()) {
            Some(name) => Some(name),
            None => match self.repository.branch_behind("upstream/HEAD")? {
                Some(name) => Some(name),
                None => self.repository.branch_behind("origin/HEAD")?,
            },
        };
        let default_tip = match &default {
            Some(name) => self.first_of(&self.places(name))?,
            None => self.first_of(&USUAL_BASES)?,
        };
        let is_pushed = self.request.push || matches!(self.event(), Some(Event::Branch { .. }));
        let target = self.run.and_then(|it| it.target.as_ref());
        let is_pushed_to_default = is_pushed && target.is_some() && target == default.as_ref();
        let commits = [
            self.first_of(self.given_bases())?,
            default_tip.filter(|_| !is_pushed_to_default),
        ];
        let (objects, root) = (self.repository.objects()?, self.repository.root());
        for commit in commits.into_iter().flatten() {
            if let Some(name) = settings::published_branch(&objects, commit, root)? {
                return Ok(Published::Named(name));
            }
        }
        // The change may name a branch that is made only after the merge.
        if let Some(head) = head.filter(|_| !is_pushed)
            && let Some(name) = settings::published_branch(&objects, head, root)?
            && self.first_of(&self.places(&name))?.is_some()
        {
            return Ok(Published::Named(name));
        }
        Ok(default.map_or(Published::Unknown, Published::Default))
    }

    /// The names under which this clone may have the branch `name`.
    fn places(&self, name: &str) -> Vec<String> {
        let upstream = self.run.is_none().then(|| format!("upstream/{name}"));
        upstream.into_iter().chain(ci::branch(name)).collect()
    }

    /// The commit of the first of `revisions`, which are all names of `wanted`.
    fn require_any(
        &self,
        role: &str,
        wanted: &str,
        revisions: &[impl AsRef<str>],
    ) -> Result<ObjectId> {
        let fix = "check its spelling, or run `git fetch`";
        (self.first_of(revisions)?)
            .with_context(|| format!("the {role} `{wanted}` is not in this repository; {fix}"))
    }

    /// The base, and whether the CI system says that the head replaces it.
    fn base(
        &self,
        published: &Published,
        checkout: Option<ObjectId>,
    ) -> Result<(Option<ObjectId>, bool)> {
        let commit = match (&self.request.base, self.event(), published) {
            (Some(base), ..) if is_no_commit(base) => None,
            (Some(base), ..) => Some(self.require("base", base)?),
            (None, Some(Event::PullRequest { bases, .. }), _) => {
                let target = self.run.and_then(|it| it.target.as_deref());
                Some(self.require_any("base", target.unwrap_or_default(), bases)?)
            }
            (None, Some(Event::Queue { base }), _) => return self.pushed_onto(base),
            (None, Some(Event::Branch { before: Some(it) }), _)
                if self.may_publish(published, it)? =>
            {
                return self.pushed_onto(it);
            }
            (None, Some(_), Published::Default(name)) | (None, _, Published::Named(name)) => {
                Some(self.require_any("published branch", name, &self.places(name))?)
            }
            (None, ..) => match self.first_of(&USUAL_BASES)? {
                None if self.request.all
                    || checkout.is_none()
                    || self.repository.has_one_branch()? =>
                {
                    checkout
                }
                None => bail!("can't tell which branch is published; pass --branch or --base"),
                base => base,
            },
        };
        Ok((commit, false))
    }

    /// Whether the run is on the published branch. If nothing names that, a branch that is protected
    /// or has a usual name may be it. Any other is a topic branch, whose drafts are free to change.
    fn may_publish(&self, published: &Published, before: &str) -> Result<bool> {
        let Some((run, target)) = self.run.and_then(|it| Some((it, it.target.as_deref()?))) else {
            return Ok(false);
        };
        let is_lasting = run.is_protected || is_lasting_branch(target);
        let is_unnamed = !matches!(published, Published::Named(_));
        Ok(published.name() == Some(target)
            || (is_unnamed && is_lasting && self.first_of(&[before])?.is_some()))
    }

    fn pushed_onto(&self, before: &str) -> Result<(Option<ObjectId>, bool)> {
        match self.first_of(&[before])? {
            None if !is_no_commit(before) => bail!(
                "the branch was at {before}, which this clone lacks, so its history was probably \
                 rewritten; run `git fetch origin {before}` first"
            ),
            base => Ok((base, true)),
        }
    }
}
