//! Reads what GitHub Actions and GitLab CI report about the current run.

use std::{env, fs};

use anyhow::{Context, Result};
use charthouse_core::ObjectId;
use serde_json::Value;

use crate::registry::history::Repository;

/// One run of a CI system.
pub(super) struct CiRun {
    pub(super) event: CiEvent,
    /// The branch that the change is merged into or pushed to. `None` for a tag.
    pub(super) target: Option<String>,
    pub(super) default_branch: Option<String>,
    /// Whether the run is on a branch that the git host protects.
    pub(super) is_protected: bool,
}

pub(super) enum CiEvent {
    PullRequest {
        /// Candidate revisions for the base. The first that exists is used.
        bases: Vec<String>,
        /// The pull request's own head commit, if the checkout is something else, such as a trial
        /// merge.
        head: Option<String>,
    },
    /// A merge queue, which will push the checked-out commit onto `base`.
    Queue { base: String },
    /// A run outside any pull request. If a push started it, `before` is the branch's previous
    /// commit.
    Branch { before: Option<String> },
}

impl CiRun {
    /// Returns the run that the environment describes, unless that run is for another repository.
    pub(super) fn detect(
        repository: &Repository,
        checkout: Option<ObjectId>,
        is_base_given: bool,
    ) -> Result<Option<Self>> {
        let find_commit = |id: Option<String>| id.map(|id| repository.commit(&id)).transpose();
        let names_local_commit = |name| anyhow::Ok(find_commit(variable(name))? != Some(None));
        // A container may receive the variables without the event file. The file is only needed to
        // find the base.
        let event =
            github_event().or_else(|error| is_base_given.then_some(Value::Null).ok_or(error))?;
        // A job that checks out the pull request's head commit does not have the trial merge
        // commit.
        let pull_head = find_commit(field(&event, "/pull_request/head/sha"))?.flatten();
        if let Some(run) = github(&event, checkout)
            && (names_local_commit("GITHUB_SHA")? || pull_head.is_some())
        {
            return Ok(Some(run));
        }
        Ok(match gitlab(checkout) {
            Some(run) if names_local_commit("CI_COMMIT_SHA")? => Some(run),
            _ => None,
        })
    }
}

/// Returns whether `revision` is all zeros, which is how git and the CI systems write the commit
/// before a branch's first commit.
pub(super) fn is_no_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|b| b == b'0')
}

/// Returns the names that the branch `name` may have in a CI system's clone.
pub(super) fn branch_refs(name: &str) -> Vec<String> {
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

/// Returns the event that started a GitHub Actions run, or null outside GitHub Actions.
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

fn github(event: &Value, checkout: Option<ObjectId>) -> Option<CiRun> {
    let field = |pointer| field(event, pointer);
    let branch_of = |reference: String| reference.strip_prefix("refs/heads/").map(str::to_owned);
    let default_branch = field("/repository/default_branch");
    let pull_target = variable("GITHUB_BASE_REF").or_else(|| field("/pull_request/base/ref"));
    let (event, target) = if let Some(base) = field("/merge_group/base_sha") {
        let target = field("/merge_group/base_ref").and_then(branch_of);
        (CiEvent::Queue { base }, target)
    } else if let Some(target) = pull_target {
        let is_trial_merge = variable("GITHUB_REF")
            .is_some_and(|reference| reference.ends_with("/merge"))
            && is_checked_out("GITHUB_SHA", checkout);
        // This event checks out the base, and comparing the base with itself would always pass.
        let is_on_base =
            variable("GITHUB_EVENT_NAME").is_some_and(|name| name == "pull_request_target");
        let pull_head = field("/pull_request/head/sha").filter(|_| is_on_base);
        let bases = (branch_refs(&target).into_iter())
            .chain(field("/pull_request/base/sha"))
            .collect();
        let head = is_trial_merge.then(|| "HEAD^2".to_owned()).or(pull_head);
        (CiEvent::PullRequest { bases, head }, Some(target))
    } else {
        let before = field("/before");
        default_branch.as_ref().or(before.as_ref())?;
        let reference = variable("GITHUB_REF").or_else(|| field("/ref"));
        (CiEvent::Branch { before }, reference.and_then(branch_of))
    };
    Some(CiRun {
        event,
        target,
        default_branch,
        is_protected: is_true("GITHUB_REF_PROTECTED"),
    })
}

fn gitlab(checkout: Option<ObjectId>) -> Option<CiRun> {
    let default_branch = variable("CI_DEFAULT_BRANCH");
    let (event, target) = if let Some(target) = variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME") {
        // GitLab sets this variable only when the pipeline runs on a trial merge.
        let head = variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
            .filter(|_| is_checked_out("CI_COMMIT_SHA", checkout));
        let bases = (variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA").into_iter())
            .chain(branch_refs(&target))
            .chain(variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"))
            .collect();
        (CiEvent::PullRequest { bases, head }, Some(target))
    } else {
        default_branch.as_ref()?;
        // This variable is all zeros in a pipeline that was not started by a push.
        let before = variable("CI_COMMIT_BEFORE_SHA").filter(|before| !is_no_commit(before));
        (CiEvent::Branch { before }, variable("CI_COMMIT_BRANCH"))
    };
    Some(CiRun {
        event,
        target,
        default_branch,
        is_protected: is_true("CI_COMMIT_REF_PROTECTED"),
    })
}
