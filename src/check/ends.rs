//! Finding the base and the head when they are not given: from the CI system, or from the clone.

use std::{env, fs};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::Request;
use crate::{domain::ObjectId, history::Repository};

pub(super) struct Ends {
    /// `None` if the branch has no commit yet.
    pub(super) base: Option<ObjectId>,
    /// `None` if `HEAD` has no commit yet.
    pub(super) head: Option<ObjectId>,
    /// Whether the work tree goes on top of the head.
    pub(super) with_work_tree: bool,
    pub(super) is_push: bool,
}

/// What a CI system says about its run.
#[derive(Default)]
struct Hint {
    /// The first of these that exists is the base.
    bases: Vec<String>,
    /// The pull request's own tip, where the checkout is a trial merge of it.
    head: Option<String>,
    is_push: bool,
}

/// The published branch of an ordinary clone. A fork's `origin` is not where it will be merged.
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
    // The variables describe one checkout. A job may well check another repository too.
    let is_here = |id: &String| repository.commit(id).is_ok_and(|id| id.is_some());
    let is_theirs = |name| variable(name).as_ref().is_none_or(is_here);
    // A job that checks out the pull request's own tip lacks the trial merge.
    let has_tip = || {
        event_field("/pull_request/head/sha")
            .as_ref()
            .is_some_and(is_here)
    };
    let hint = (github(checkout).filter(|_| is_theirs("GITHUB_SHA") || has_tip()))
        .or_else(|| gitlab(checkout).filter(|_| is_theirs("CI_COMMIT_SHA")))
        .unwrap_or_default();
    let named = |flag: &str, revision: &str| {
        let fix = "check its spelling, or run `git fetch`";
        repository
            .commit(revision)?
            .with_context(|| format!("the {flag} `{revision}` is not in this repository; {fix}"))
    };
    let given_head = request.head.as_ref().or(hint.head.as_ref());
    let head = given_head
        .map(|head| named("head", head))
        .transpose()?
        .or(checkout);
    let first_of = |names: &[String]| names.iter().find_map(|name| repository.commit(name).ok()?);
    let (base, is_push) = match (&request.base, hint.bases.first()) {
        (Some(base), _) if is_no_commit(base) => (None, false),
        (Some(base), _) => (Some(named("base", base)?), false),
        (None, Some(base)) if is_no_commit(base) => (None, hint.is_push),
        (None, Some(base)) if hint.is_push && !is_here(base) => bail!(
            "the branch was at {base}, which this clone lacks, so its history was probably \
             rewritten; run `git fetch origin {base}` first"
        ),
        (None, Some(base)) => (
            Some(first_of(&hint.bases).map_or_else(|| named("base", base), Ok)?),
            hint.is_push,
        ),
        (None, None) => match first_of(&USUAL_BASES.map(str::to_owned)) {
            None if request.all || checkout.is_none() || repository.has_one_branch()? => {
                (checkout, false)
            }
            None => bail!("can't tell which branch is published; pass --base"),
            base => (base, false),
        },
    };
    Ok(Ends {
        base,
        head,
        with_work_tree: given_head.is_none(),
        is_push: is_push || request.push,
    })
}

/// Git and the CI systems name the commit before a branch's first with zeros.
fn is_no_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|b| b == b'0')
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_checked_out(name: &str, checkout: Option<ObjectId>) -> bool {
    checkout.is_some() && variable(name).and_then(|id| id.parse().ok()) == checkout
}

fn branch(name: &str) -> Vec<String> {
    vec![format!("origin/{name}"), name.to_owned()]
}

/// A string in the event that started a GitHub Actions run.
fn event_field(pointer: &str) -> Option<String> {
    let json = fs::read(variable("GITHUB_EVENT_PATH")?).ok()?;
    let event: Value = serde_json::from_slice(&json).ok()?;
    event.pointer(pointer)?.as_str().map(str::to_owned)
}

/// A run outside any pull request: a push onto `before` of the default branch, or else another branch.
fn branch_run(before: Option<String>, default: &str) -> Hint {
    Hint {
        is_push: before.is_some(),
        bases: before.map_or_else(|| branch(default), |before| vec![before]),
        head: None,
    }
}

fn github(checkout: Option<ObjectId>) -> Option<Hint> {
    if let Some(base) = event_field("/merge_group/base_sha") {
        return Some(Hint {
            bases: vec![base],
            head: None,
            is_push: true,
        });
    }
    if let Some(target) =
        variable("GITHUB_BASE_REF").or_else(|| event_field("/pull_request/base/ref"))
    {
        let is_trial = variable("GITHUB_REF").is_some_and(|it| it.ends_with("/merge"))
            && is_checked_out("GITHUB_SHA", checkout);
        // This event checks out the base, and the base against itself would always pass.
        let is_on_base =
            variable("GITHUB_EVENT_NAME").is_some_and(|it| it == "pull_request_target");
        let tip = event_field("/pull_request/head/sha").filter(|_| is_on_base);
        let bases = branch(&target)
            .into_iter()
            .chain(event_field("/pull_request/base/sha"))
            .collect();
        return Some(Hint {
            bases,
            head: is_trial.then(|| "HEAD^2".to_owned()).or(tip),
            is_push: false,
        });
    }
    let default = event_field("/repository/default_branch")?;
    let is_on_default = variable("GITHUB_REF").or_else(|| event_field("/ref"))
        == Some(format!("refs/heads/{default}"));
    let before = event_field("/before").filter(|_| is_on_default);
    Some(branch_run(before, &default))
}

fn gitlab(checkout: Option<ObjectId>) -> Option<Hint> {
    if let Some(target) = variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME") {
        // Set only where the pipeline runs on a trial merge.
        let source = variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
            .filter(|_| is_checked_out("CI_COMMIT_SHA", checkout));
        let bases = variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
            .into_iter()
            .chain(branch(&target));
        let bases = bases
            .chain(variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"))
            .collect();
        return Some(Hint {
            bases,
            head: source,
            is_push: false,
        });
    }
    let default = variable("CI_DEFAULT_BRANCH")?;
    let before = variable("CI_COMMIT_BEFORE_SHA").filter(|before| !is_no_commit(before));
    let is_on_default = variable("CI_COMMIT_BRANCH").as_ref() == Some(&default);
    Some(branch_run(before.filter(|_| is_on_default), &default))
}
