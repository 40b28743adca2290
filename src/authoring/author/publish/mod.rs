//! The `publish` command, which adds a package to a remote registry without a checkout.
//!
//! The only change to the remote is one push of one commit, which the remote applies whole or not
//! at all.

mod attempt;
mod downloads;
mod options;
mod removed;
mod report;
mod retry;
mod source;
mod subcharts;
mod target;
mod used_number;

use anyhow::{Context, Result, bail};
pub(crate) use options::PublishOptions;
pub(crate) use report::{PublishOutcome, PublishReport};

use self::{
    attempt::Publisher,
    retry::{GiveUp, Retries},
    source::Boundary,
    target::Target,
};
use super::add::{self, IncomingPackage};
use crate::registry::history::{PushResult, TemporaryClone};

impl PublishOptions {
    pub(crate) fn run(&self) -> Result<PublishReport> {
        let branch = self.branch.as_deref().map(TemporaryClone::branch_name);
        let branch = branch.transpose()?;
        let clone = TemporaryClone::new(
            &self.url,
            self.token.as_deref(),
            &self.root,
            self.time_limit,
        )?;
        let failure = || format!("can't publish {}", self.package.path.display());
        let boundary = Boundary::around(&self.package.path).with_context(failure)?;
        let (package, ignored) = self.read_package(&boundary).with_context(failure)?;
        let mut publisher =
            Publisher::new(self, &clone, &package, &boundary, ignored).with_context(failure)?;

        let mut retries = Retries::new(self.time_limit);
        let mut target = Target::fetch(&clone, branch, None)?;
        loop {
            let (mut report, commit) = publisher.prepare(&target).with_context(failure)?;
            report.pushes = retries.failures();
            let Some(commit) = commit else {
                return Ok(report);
            };
            (report.commit, report.pushes) = (Some(commit), report.pushes + 1);
            let pushed_branch = report.proposal.as_ref().unwrap_or(&report.branch);
            let (message, help) = match clone.push(commit, pushed_branch)? {
                PushResult::Accepted => return Ok(report),
                PushResult::Rejected(message) if self.propose => {
                    (message, "allow this account to create such a branch")
                }
                PushResult::Rejected(message) => (
                    message,
                    "if the branch is protected, allow this account to push to it, or pass --propose",
                ),
                PushResult::Unanswered(message) => (
                    message,
                    "check the network, and that this account may write to the repository",
                ),
            };
            // A proposal does not compete with pushes to the target branch.
            let position = |target: &Target<'_>| target.head.filter(|_| !self.propose);
            retries.wait_after_failure(position(&target));
            target = Target::fetch(&clone, branch, Some(&target.workspace.timeline))?;
            // The push may have arrived although its answer did not.
            let proposed = (report.proposal.as_ref()).and_then(|name| target.listed.find(name));
            if target.workspace.timeline.contains_commit(commit)
                || proposed.is_some_and(|proposed| proposed.head == commit)
            {
                return Ok(report);
            }
            match retries.reason_to_give_up(position(&target)) {
                Some(GiveUp::Refused) => {
                    bail!("can't push to `{pushed_branch}` of {clone}: {message}; {help}")
                }
                Some(GiveUp::OutOfTime) => bail!(
                    "other pushes to `{pushed_branch}` came first for {:?}; run the command again, or raise --timeout",
                    self.time_limit
                ),
                None => tracing::info!("the push did not go through; trying again"),
            }
        }
    }

    /// Returns the package, and the paths of its files that `.helmignore` excludes.
    fn read_package(&self, boundary: &Boundary) -> Result<(IncomingPackage, Vec<String>)> {
        let (content, ignored) = match self.folder() {
            Some(folder) => source::read_folder(folder, boundary)?,
            None => (add::read(&self.package.path)?, Vec::new()),
        };
        let mut package = self.package.prepare(content)?;
        if let Some(app_version) = &self.app_version {
            source::set_app_version(&mut package, app_version)?;
        }
        Ok((package, ignored))
    }
}
