//! Makes and checks the commit that adds a package on top of one head of the target branch.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use charthouse_core::{Digest, Finding, ObjectId, VersionId, files};

use super::{
    downloads::{Downloads, MissingCharts},
    options::PublishOptions,
    removed::refuse_removed_subcharts,
    report::{PublishOutcome, PublishReport, point_findings_at, reword_findings},
    source::Boundary,
    subcharts::{EmbeddedChart, Embedder, NoRemoteCharts},
    target::Target,
    used_number::{self, UsedNumber},
};
use crate::{
    authoring::{
        author::{Workspace, add::IncomingPackage, changes::Changes, workspace::git_setting},
        check::{self, CheckOptions},
    },
    registry::history::TemporaryClone,
};

/// How git writes the commit before a branch's first commit.
const NO_COMMIT: [u8; 20] = [0; 20];

/// What stays the same from one attempt to the next.
pub(super) struct Publisher<'a> {
    options: &'a PublishOptions,
    clone: &'a TemporaryClone,
    package: &'a IncomingPackage,
    /// The package with the dependencies that are on this machine. This is what the user wrote, so
    /// it decides whether two runs have the same content.
    authored: IncomingPackage,
    embedder: Embedder<'a>,
    downloads: Downloads<'a>,
    /// The files of the package that `.helmignore` excludes.
    ignored: Vec<String>,
}

impl<'a> Publisher<'a> {
    pub(super) fn new(
        options: &'a PublishOptions,
        clone: &'a TemporaryClone,
        package: &'a IncomingPackage,
        boundary: &'a Boundary,
        ignored: Vec<String>,
    ) -> Result<Self> {
        let (embedder, mut authored) = (Embedder::new(&package.id, boundary), package.clone());
        embedder.embed_missing(&mut authored.content, options.folder(), &mut NoRemoteCharts)?;
        Ok(Self {
            options,
            clone,
            package,
            authored,
            embedder,
            downloads: Downloads::new(&options.downloads),
            ignored,
        })
    }

    /// Returns the report, and the commit that has to be pushed for the report to be true.
    pub(super) fn prepare(
        &mut self,
        target: &Target<'_>,
    ) -> Result<(PublishReport, Option<ObjectId>)> {
        let Target { branch, head, .. } = target;
        ensure!(
            head.is_some() || !self.options.propose,
            "there is no branch `{branch}` to propose a change to; drop --propose to create it"
        );
        if let Some(head) = *head
            && let Some(used) =
                used_number::compare(&target.workspace, &self.authored, &self.embedder)?
        {
            return Ok((self.report_used_number(target, head, used)?, None));
        }
        let mut absent_folders = Vec::new();
        let (commit, embedded, mut notes) = self.commit(target, &mut absent_folders)?;
        let mut report = self.check(target, commit)?;
        reword_findings(&mut report.check, &absent_folders);
        report.embedded = embedded;
        if !report.check.ok {
            return Ok((report, None));
        }
        if head.is_none() {
            notes.push(format!("The branch `{branch}` is new."));
        }
        report.notes = notes;
        report.proposal = (self.options.propose.then(|| self.proposal_name(branch))).transpose()?;
        if self.options.dry_run {
            report.outcome = PublishOutcome::Checked;
            return Ok((report, None));
        }
        let Some(proposal) = &report.proposal else {
            report.outcome = PublishOutcome::Published;
            return Ok((report, Some(commit)));
        };
        report.outcome = PublishOutcome::Proposed;
        let Some(existing) = target.listed.find(proposal) else {
            return Ok((report, Some(commit)));
        };
        (report.notes)
            .push("The same content was proposed before, so nothing was pushed.".to_owned());
        report.commit = Some(existing.head);
        Ok((report, None))
    }

    fn report_used_number(
        &self,
        target: &Target<'_>,
        head: ObjectId,
        used: UsedNumber,
    ) -> Result<PublishReport> {
        let mut report = self.check(target, head)?;
        match used {
            UsedNumber::Same { notes } => {
                let committed = target.workspace.timeline.version(&self.package.id);
                report.commit = committed.map(|committed| committed.origin.commit);
                (report.outcome, report.notes) = (PublishOutcome::Unchanged, notes);
            }
            UsedNumber::Conflict(mut finding) => {
                if self.options.folder().is_some() {
                    finding.path = self.options.package.path.display().to_string();
                }
                report.check.findings.insert(0, *finding);
                report.check.ok = false;
            }
        }
        report.check.checked = 1;
        Ok(report)
    }

    /// Returns the new commit, with the dependencies that were embedded and the notes on its plan.
    fn commit(
        &mut self,
        target: &Target<'_>,
        absent_folders: &mut Vec<Finding>,
    ) -> Result<(ObjectId, Vec<EmbeddedChart>, Vec<String>)> {
        let (mut package, mut embedded) = (self.package.clone(), Vec::new());
        let (workspace, id) = (&target.workspace, &self.package.id);
        if package.signed.is_none() {
            let mut missing = MissingCharts {
                id,
                target,
                downloads: &mut self.downloads,
                absent_folders,
            };
            let content = &mut package.content;
            embedded =
                (self.embedder).embed_missing(content, self.options.folder(), &mut missing)?;
            (self.embedder).remove_redundant(content, &mut embedded, &workspace.registry())?;
        }
        refuse_removed_subcharts(&self.embedder.read(&package.content)?.files, target)?;
        let mut changes = Changes::default();
        let note = match package.plan(workspace, &mut changes) {
            Err(error) if workspace.timeline.is_detected() => {
                bail!("{error:#}, in a clone of the registry")
            }
            note => note?,
        };
        let mut notes = Vec::from_iter(note);
        if !self.ignored.is_empty() {
            notes.push(format!(
                "The commit has these examples and test cases, although .helmignore excludes their folder: {}. To keep one back, name it in .helmignore.",
                self.ignored.join(", ")
            ));
        }
        let deleted = Vec::from_iter(changes.deleted().map(Path::to_string_lossy));
        if !deleted.is_empty() {
            notes.push(format!(
                "The commit deletes these files, which the new version lacks: {}.",
                deleted.join(", ")
            ));
        }
        let Workspace {
            objects, timeline, ..
        } = workspace;
        objects.ensure_fetched()?;
        let mut edits = changes.into_edits(|path| timeline.node(objects, path).is_some())?;
        edits.extend(target.first_settings()?);

        let body = self.options.message.as_deref().unwrap_or_default();
        let message = format!("Publish {} {}\n\n{body}", id.name, id.version);
        let user_setting = |key: &str| git_setting(Path::new("."), key);
        let commit = (self.clone).commit(target.head, &edits, message.trim_end(), user_setting)?;
        Ok((commit, embedded, notes))
    }

    /// Checks the push of `commit` to the target branch. The report's outcome is still a failure.
    fn check(&self, target: &Target<'_>, commit: ObjectId) -> Result<PublishReport> {
        let options = CheckOptions {
            base: Some(target.head.unwrap_or(NO_COMMIT.into()).to_string()),
            head: Some(commit.to_string()),
            branch: Some(target.branch.clone()),
            push: true,
            patches: self.options.patches,
            ..CheckOptions::default()
        };
        let mut check = check::run_in(self.clone.repository(), Path::new(""), &options)?;
        if let Some(folder) = self.options.folder() {
            point_findings_at(&mut check, &self.package.id, folder);
        }
        Ok(PublishReport {
            outcome: PublishOutcome::Failed,
            id: self.package.id.clone(),
            branch: target.branch.clone(),
            proposal: None,
            commit: None,
            pushes: 0,
            embedded: Vec::new(),
            notes: Vec::new(),
            check,
        })
    }

    /// Returns the name of the branch for review. It depends on the content, so a repeated run
    /// finds its branch, and changed content gets another branch instead of a force-push.
    fn proposal_name(&self, target_branch: &str) -> Result<String> {
        let VersionId { name, version } = &self.package.id;
        let content = files::content_digest(&self.embedder.read(&self.authored.content)?.files);
        let digest = Digest::of(format!("{content} {target_branch} {}", self.options.root));
        Ok(format!("charthouse/{name}-{version}-{digest:.8}"))
    }
}
