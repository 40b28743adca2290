//! What GitHub Actions and GitLab CI say about their run.

use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{domain::ObjectId, history::Repository};

/// One run of a CI system.
pub(super) struct Run {
    pub(super) event: Event,
    /// The branch that the change is merged into or pushed to. A tag has none.
    pub(super) target: Option<String>,
    pub(super) default_branch: Option<String>,
    /// Whether the host protects the branch that the run is on.
    pub(super) is_protected: bool,
}

pub(super) enum Event {
    PullRequest {
        /// The first of these that exists is the base.
        bases: Vec<String>,
        /// The pull request's own tip, where the checkout is a trial merge of it.
        head: Option<String>,
    },
    /// A merge queue, which is going to push the checkout onto `base`.
    Queue { base: String },
    /// A run outside any pull request. If a push started it, the branch was at `before`.
    Branch { before: Option<String> },
}

impl Run {
    /// The run that the environment describes, unless it is about another repository.
    pub(super) fn find(
        repository: &Repository,
        checkout: Option<ObjectId>,
        is_base_given: bool,
    ) -> Result<Option<Self>> {
        let has = |id: Option<String>| id.map(|id| repository.commit(&id)).transpose();
        let is_theirs = |name| anyhow::Ok(has(variable(name))? != Some(None));
        // A container may get the variables without the file, which is needed only to find the base.
        let event =
            github_event().or_else(|error| is_base_given.then_some(Value::Null).ok_or(error))?;
        // A job that checks out the pull request's own tip lacks the trial merge.
        let tip = has(field(&event, "/pull_request/head/sha"))?.flatten();
        if let Some(run) = github(&event, checkout)
            && (is_theirs("GITHUB_SHA")? || tip.is_some())
        {
            return Ok(Some(run));
        }
        Ok(match gitlab(checkout) {
            Some(run) if is_theirs("CI_COMMIT_SHA")? => Some(run),
            _ => None,
        })
    }
}

/// Git and the CI systems name the commit before a branch's first with zeros.
pub(super) fn is_no_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|b| b == b'0')
}

/// The names under which a CI system's clone may have the branch `name`.
pub(super) fn branch(name: &str) -> Vec<String> {
    vec![format!("origin/{name}"), name.to_owned()]
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_true(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "true")
}

fn is_checked_out(name: &str, checkout: Option<ObjectId>) -> bool {
    checkout.is_some() && variable(name).and_then(|id| id.parse().ok()) == checkout
}

/// The event that started a GitHub Actions run, or null outside one.
fn github_event() -> Result<Value> {
    let Some(path) = variable("GITHUB_EVENT_PATH") else {
        return Ok(Value::Null);
    };
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
    read().with_context(|| {
        format!("can't read the event in {path}; make it readable, or pass --base")
    })
}

fn field(event: &Value, pointer: &str) -> Option<String> {
    event.pointer(pointer)?.as_str().map(str::to_owned)
}

fn github(event: &Value, checkout: Option<ObjectId>) -> Option<Run> {
    let field = |pointer| field(event, pointer);
    let branch_of = |reference: String| reference.strip_prefix("refs/heads/").map(str::to_owned);
    let default_branch = field("/repository/default_branch");
    let pull_target = variable("GITHUB_BASE_REF").or_else(|| field("/pull_request/base/ref"));
    let (event, target) = if let Some(base) = field("/merge_group/base_sha") {
        let target = field("/merge_group/base_ref").and_then(branch_of);
        (Event::Queue { base }, target)
    } else if let Some(target) = pull_target {
        let is_trial = variable("GITHUB_REF").is_some_and(|it| it.ends_with("/merge"))
            && is_checked_out("GITHUB_SHA", checkout);
        // This event checks out the base, and the base against itself would always pass.
        let is_on_base =
            variable("GITHUB_EVENT_NAME").is_some_and(|it| it == "pull_request_target");
        let tip = field("/pull_request/head/sha").filter(|_| is_on_base);
        let bases = (branch(&target).into_iter())
            .chain(field("/pull_request/base/sha"))
            .collect();
        let head = is_trial.then(|| "HEAD^2".to_owned()).or(tip);
        (Event::PullRequest { bases, head }, Some(target))
    } else {
        let before = field("/before");
        default_branch.as_ref().or(before.as_ref())?;
        let reference = variable("GITHUB_REF").or_else(|| field("/ref"));
        (Event::Branch { before }, reference.and_then(branch_of))
    };
    Some(Run {
        event,
        target,
        default_branch,
        is_protected: is_true("GITHUB_REF_PROTECTED"),
    })
}

fn gitlab(checkout: Option<ObjectId>) -> Option<Run> {
    let default_branch = variable("CI_DEFAULT_BRANCH");
    let (event, target) = if let Some(target) = variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME") {
        // Set only where the pipeline runs on a trial merge.
        let head = variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
            .filter(|_| is_checked_out("CI_COMMIT_SHA", checkout));
        let bases = (variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA").into_iter())
            .chain(branch(&target))
            .chain(variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"))
            .collect();
        (Event::PullRequest { bases, head }, Some(target))
    } else {
        default_branch.as_ref()?;
        // A pipeline that no push started has zeros here.
        let before = variable("CI_COMMIT_BEFORE_SHA").filter(|before| !is_no_commit(before));
        (Event::Branch { before }, variable("CI_COMMIT_BRANCH"))
    };
    Some(Run {
        event,
        target,
        default_branch,
        is_protected: is_true("CI_COMMIT_REF_PROTECTED"),
    })
}
