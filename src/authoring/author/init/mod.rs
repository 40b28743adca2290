//! The `init` command, which writes a registry's settings and its CI check, moves an existing Helm
//! repository in, and reports what will be served.

mod addresses;
mod ci;
mod conventions;
mod location;
mod options;
mod settings;
mod settings_file;

use std::fs;

use anyhow::{Context, Result, bail};
use charthouse_core::{VersionId, selection::abbreviate_list};
use indicatif::ProgressBar;
use serde::Serialize;

pub(crate) use self::{ci::CiSystem, options::InitOptions};
use self::{
    conventions::EarlierReleases, location::Location, settings::SettingsPlan,
    settings_file::SettingsFile,
};
use super::{
    DownloadReport, EditReport, ImportOptions, VendorOptions, Workspace, changes::Changes,
    downloads::start_stage, paths::display_path,
};
use crate::{
    authoring::{availability::Availability, upstream::HelmRepository},
    registry::history::{CommittedVersion, settings::SETTINGS_FILE},
};

/// What `init` did, and what the registry will serve once that is merged.
#[derive(Default, Serialize)]
pub(crate) struct InitReport {
    #[serde(flatten)]
    pub(crate) edits: EditReport,
    pub(crate) import: Option<DownloadReport>,
    pub(crate) vendor: Option<DownloadReport>,
    /// `None` if the registry has no versions.
    pub(crate) availability: Option<Availability>,
}

impl InitReport {
    pub(crate) fn is_complete(&self) -> bool {
        (self.import.iter().chain(&self.vendor)).all(|downloads| downloads.skipped.is_empty())
    }
}

impl InitOptions {
    pub(crate) fn run(&self, progress: &ProgressBar) -> Result<InitReport> {
        let location = Location::of(&self.root)?;
        let before = location.workspace()?;
        // Nothing is written unless the old repository can be read.
        let source = (self
            .migration
            .as_ref()
            .map(|(import, _)| import.open(&before)))
        .transpose()?;
        let releases = EarlierReleases::find(&location.top);
        let released_at = releases
            .as_ref()
            .and_then(|releases| releases.url.as_deref());

        let is_merged = (self.adopt || self.migration.is_some())
            && location.has_merged_settings(before.timeline.settings.branch.as_deref())?;
        if self.adopt && is_merged && before.timeline.start.is_none() {
            bail!(
                "--adopt is only for a repository's first {SETTINGS_FILE}, and that is merged; `--import URL` alone serves the archives that were released before"
            );
        }
        // Version folders show that a registry is in use, even without settings.
        let has_version_folders = (before.committed.versions()).any(|committed| {
            !committed.origin.is_working && !committed.is_imported(&before.objects)
        });
        let mut report = InitReport::default();
        let mut workspace =
            self.write_files(&location, before, released_at, &mut report.edits, progress)?;
        if let Some(((import, vendor), source)) = self.migration.as_ref().zip(source) {
            let import = ImportOptions {
                replace: import.replace || !(is_merged || has_version_folders),
                ..import.clone()
            };
            workspace = migrate(workspace, (&import, &source), vendor, &mut report, progress)?;
        }
        let Workspace {
            timeline, objects, ..
        } = &workspace;
        let unlisted = timeline.unlisted_sources(objects)?;
        report.edits.notes.extend((!unlisted.is_empty()).then(|| {
            format!(
                "The charts in {} are not published. To add them, run this again with --source.",
                unlisted.join(", ")
            )
        }));
        report.edits.findings = Vec::from_iter(
            timeline
                .findings()
                .into_iter()
                .filter(|finding| finding.withholds()),
        );
        if timeline.versions().next().is_some() {
            start_stage(progress, "versions validated", 0);
            report.availability = Some(Availability::of(&workspace.registry(), progress));
            report.edits.notes.extend(describe_drift(&workspace));
            let has_imports = || {
                timeline
                    .versions()
                    .any(|committed| committed.is_imported(objects))
            };
            let unimported = releases.filter(|_| self.migration.is_none() && !has_imports());
            report
                .edits
                .notes
                .extend(unimported.as_ref().map(describe_loss));
        }
        report.edits.next = self.next_step(&location, &report);
        Ok(report)
    }

    /// Writes the settings and the CI job, and returns the registry that results.
    fn write_files(
        &self,
        location: &Location,
        before: Workspace,
        released_at: Option<&str>,
        edits: &mut EditReport,
        progress: &ProgressBar,
    ) -> Result<Workspace> {
        let path = location.root.join(SETTINGS_FILE);
        let is_new = path.symlink_metadata().is_err();
        let file = match is_new {
            true => SettingsFile::new(),
            false => SettingsFile::existing(
                &fs::read(&path).with_context(|| format!("can't read {}", display_path(&path)))?,
            )?,
        };
        let has_urls = !file
            .settings()
            .with_context(|| display_path(&path))?
            .urls
            .is_empty();
        let mut plan = SettingsPlan {
            options: self,
            file,
            notes: &mut edits.notes,
        };
        match is_new {
            true => plan.start(&before, &location.top)?,
            false => plan.continue_existing(&before)?,
        }
        plan.apply_flags()?;
        let imported_from =
            (self.migration.as_ref()).and_then(|(import, _)| addresses::public_url(&import.source));
        plan.file.extend("urls", imported_from.as_slice())?;
        plan.add_addresses(&before, released_at, has_urls, progress)?;

        let mut changes = Changes::default();
        changes.edit_file(path.clone(), |_| Ok(plan.file.text.clone()))?;
        self.plan_ci(location, &mut changes, plan.notes)?;
        edits.written = changes.apply(|| Ok(()))?;
        let after = location.workspace()?;
        // New `sources` may bring versions whose dependencies have not been looked at.
        if !has_urls
            && after
                .timeline
                .versions()
                .any(|committed| before.timeline.version(&committed.id).is_none())
        {
            let (old_text, mut changes) = (plan.file.text.clone(), Changes::default());
            plan.add_addresses(&after, released_at, false, progress)?;
            if plan.file.text != old_text {
                changes.edit_file(path, |_| Ok(plan.file.text))?;
                changes.apply(|| Ok(()))?;
                return after.reopen();
            }
        }
        if !edits
            .written
            .iter()
            .any(|file| file.path == display_path(&path))
        {
            edits
                .notes
                .insert(0, format!("Kept {}.", display_path(&path)));
        }
        Ok(after)
    }

    fn plan_ci(
        &self,
        location: &Location,
        changes: &mut Changes,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let Location {
            top, repository, ..
        } = location;
        let system = self.ci.unwrap_or_else(|| ci::detect_ci(top));
        if system == CiSystem::None && self.ci.is_none() {
            notes.push(
                "No CI system was recognised. To add a check, run this again with --ci.".to_owned(),
            );
        }
        let branch = match &self.branch {
            None => repository
                .as_ref()
                .map(ci::named_branch)
                .transpose()?
                .flatten(),
            given => given.clone(),
        };
        ci::plan_ci(
            system,
            top,
            repository.as_ref(),
            branch.as_deref(),
            changes,
            notes,
        );
        Ok(())
    }

    fn next_step(&self, location: &Location, report: &InitReport) -> String {
        let first = if location.repository.is_some() {
            ""
        } else {
            "run `git init`, "
        };
        let folder = location.where_to_run();
        match &report.availability {
            None => format!(
                "{first}commit, and start a type with `charthouse new NAME` in the registry's folder"
            ),
            Some(_) if !report.is_complete() => {
                "correct what was skipped and run this again, or commit without it".to_owned()
            }
            Some(availability) if availability.needs_vendoring() => {
                let alias = (availability.causes.iter()).find(|group| {
                    group
                        .repository
                        .as_ref()
                        .is_some_and(|repository| !repository.contains("://"))
                });
                let help = alias.map_or("run `charthouse vendor --history`", |group| &group.help);
                format!("{help}{folder}")
            }
            Some(_) => format!("{first}commit, and run `charthouse serve`{folder}"),
        }
    }
}

/// Imports the old archives, and vendors what the other versions need.
fn migrate(
    workspace: Workspace,
    (import, source): (&ImportOptions, &HelmRepository),
    vendor: &VendorOptions,
    report: &mut InitReport,
    progress: &ProgressBar,
) -> Result<Workspace> {
    let mut imported = import.run_from(source, &workspace, progress)?;
    let kept = imported
        .skipped
        .extract_if(.., |skipped| skipped.is_served)
        .count();
    let workspace = workspace.reopen()?;
    let notes = &mut report.edits.notes;
    notes.extend((kept > 0).then(|| format!(
        "{kept} of the archives were not imported, because this registry already serves their numbers, built from git. Those versions keep their digests, and have no signatures. If nobody has used them, run this again with --replace."
    )));
    let timeline = &workspace.timeline;
    let unreleased: Vec<&VersionId> = (timeline.versions())
        .filter(|committed| {
            committed.origin.is_working
                && timeline.types[&committed.id.name]
                    .current_contents(committed)
                    .is_none()
        })
        .map(|committed| &committed.id)
        .collect();
    if let Some(first) = unreleased
        .first()
        .filter(|_| !workspace.committed.ever_had_settings())
    {
        notes.push(format!(
            "Old versions that are only in git are served from there: {} in all, such as {first}. To leave them out, run this again with --adopt.",
            unreleased.len()
        ));
    }
    report.import = Some(imported);
    report.vendor = Some(vendor.run(&workspace, progress)?);
    workspace.reopen()
}

/// Names the working folders whose present content is not what their version serves.
fn describe_drift(workspace: &Workspace) -> Option<String> {
    let registry = workspace.registry();
    let has_drifted = |committed: &&CommittedVersion| {
        !registry
            .validator()
            .working_drift(&committed.id, &committed.origin)
            .is_empty()
    };
    let drifted = Vec::from_iter(
        workspace
            .timeline
            .versions()
            .filter(has_drifted)
            .map(|committed| &committed.id),
    );
    (!drifted.is_empty()).then(|| format!(
        "These folders were edited after they got their version, which keeps its first content: {}. To publish the edits, run `charthouse new NAME`; if your build sets the version, use `charthouse publish --version` in it.",
        abbreviate_list(drifted.iter())
    ))
}

fn describe_loss(releases: &EarlierReleases) -> String {
    format!(
        "This repository {}. Without an import, old versions are built again from git: they get other digests and dates, lose their signatures, and are missing if git never had them. To keep them, run `charthouse init --import {}` before you merge.",
        releases.evidence,
        releases.url.as_deref().unwrap_or("URL")
    )
}
