//! The `import` command, which copies the archives of a Helm repository byte for byte.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{
    Blob, Digest, Files, Folder, PackagePath, Timestamp, Version, VersionId, selection, shorten,
    suggest,
};
use indicatif::ProgressBar;

use super::{
    DownloadReport, Workspace, changes::Changes, paths::display_path, vendor::require_admissible,
};
use crate::{
    authoring::upstream::{HelmRepository, IndexEntry, UpstreamOptions},
    package::{self, FindingCache, IMPORT_METADATA_FILE},
    registry::history::TYPES_FOLDER,
};

/// The options of `import`.
pub(crate) struct ImportOptions {
    /// The URL of a Helm repository, or the path of a folder of archives.
    pub(crate) source: String,
    pub(crate) dry_run: bool,
    /// The names of the charts to import. If it is empty, all charts are imported.
    pub(crate) only: Vec<String>,
    pub(crate) access: UpstreamOptions,
}

impl ImportOptions {
    pub(crate) fn run(
        &self,
        workspace: &Workspace,
        progress: &ProgressBar,
    ) -> Result<DownloadReport> {
        ensure!(
            workspace.timeline.assumed_sources().is_none(),
            "importing creates version folders, which turns off the automatic detection of working folders; run `charthouse init` first"
        );
        let repository = self.open()?;
        let names = || repository.entries.keys().map(String::as_str);
        if let Some(name) = self
            .only
            .iter()
            .find(|name| !repository.entries.contains_key(*name))
        {
            bail!(
                "--only: {}",
                selection::unknown_type_message(name, suggest::nearest(name, names()))
            );
        }
        let mut report = DownloadReport {
            dry_run: self.dry_run,
            ..DownloadReport::default()
        };
        for (file, reason) in repository
            .unreadable
            .iter()
            .filter(|_| self.only.is_empty())
        {
            report.skip(file.clone(), reason.clone());
        }
        let charts = repository
            .entries
            .iter()
            .filter(|(name, _)| self.only.is_empty() || self.only.contains(name));
        let entries: Vec<_> = charts
            .flat_map(|(name, all)| all.iter().map(move |entry| (name, entry)))
            .collect();
        ensure!(
            !entries.is_empty() || !report.skipped.is_empty(),
            "that repository has no charts"
        );
        progress.set_length(entries.len() as u64);
        let mut importer = Importer {
            workspace,
            repository: &repository,
            cache: FindingCache::default(),
            imported: BTreeMap::new(),
            report,
        };
        for (name, entry) in progress.wrap_iter(entries.into_iter()) {
            if let Err(error) = importer.import(name, entry) {
                importer.report.skip(
                    shorten(&format!("{name} {}", entry.version), 200),
                    format!("{error:#}"),
                );
            }
        }
        Ok(importer.report)
    }

    fn open(&self) -> Result<HelmRepository> {
        match self.source.split_once("://") {
            Some(("http" | "https", _)) => {
                HelmRepository::at_url(&self.source, self.access.clone())
            }
            Some(_) => bail!(
                "only a Helm repository can be listed; `helm pull` the charts into a folder, and import that"
            ),
            None => HelmRepository::in_folder(Path::new(&self.source), self.access.clone()),
        }
    }
}

struct Importer<'a> {
    workspace: &'a Workspace,
    repository: &'a HelmRepository,
    cache: FindingCache,
    /// The versions handled so far, each with its version as the index writes it.
    imported: BTreeMap<VersionId, &'a str>,
    report: DownloadReport,
}

impl<'a> Importer<'a> {
    fn import(&mut self, name: &str, entry: &'a IndexEntry) -> Result<()> {
        let id = VersionId::new(&name.parse()?, &Version::parse_loosely(&entry.version)?);
        if let Some(first) = self.imported.get(&id) {
            bail!("it has the same precedence as {first}, which the repository lists first");
        }
        let file = file_name(&id, entry);
        let folder = self
            .workspace
            .root
            .join(TYPES_FOLDER)
            .join(name)
            .join(id.version.to_string());
        let path = folder.join(&file);
        if self.is_already_imported(&path, entry)? {
            self.report.present += 1;
        } else {
            self.ensure_free(&id)?;
            ensure!(
                folder.symlink_metadata().is_err(),
                "{} already exists; move it away",
                display_path(&folder)
            );
            let files = self.download(&file, entry)?;
            let version_folder = Folder {
                files: files.clone(),
                findings: Vec::new(),
            };
            require_admissible(package::read(&id, version_folder, &self.cache))?;
            if !self.report.dry_run {
                let mut changes = Changes::default();
                changes.create_version(folder.clone(), &id, files.into());
                changes.apply(|| Ok(()))?;
            }
            self.report.record_created(&folder);
        }
        self.report.record_if_ignored(&path);
        self.imported.insert(id, &entry.version);
        Ok(())
    }

    /// Returns whether an earlier import already wrote this exact archive to `path`.
    fn is_already_imported(&self, path: &Path, entry: &IndexEntry) -> Result<bool> {
        if !path.is_file() {
            return Ok(false);
        }
        let upstream_digest = match entry.digest() {
            Some(digest) => digest,
            None => self.repository.archive(entry)?.digest(),
        };
        Ok(upstream_digest == Digest::of(fs::read(path).with_context(|| display_path(path))?))
    }

    fn ensure_free(&self, id: &VersionId) -> Result<()> {
        let Some(history) = self.workspace.timeline.types.get(&id.name) else {
            return Ok(());
        };
        ensure!(
            !history.removed.contains_key(&id.version),
            "the number is already used, by a version that was removed"
        );
        // Within one commit, a folder in `types/` takes precedence over a working folder.
        let next = self.workspace.committed.commit_count();
        match history.versions.get(&id.version) {
            Some(existing) if existing.commit_index < next || !existing.origin.is_working => {
                bail!("the number is already used, by {}", existing.origin.folder)
            }
            _ => Ok(()),
        }
    }

    fn download(&self, file: &str, entry: &IndexEntry) -> Result<Files> {
        let mut files = Files::from([(file.parse()?, self.repository.archive(entry)?)]);
        if let Some(provenance) = self.repository.provenance(entry)? {
            files.insert(format!("{file}.prov").try_into()?, provenance);
        }
        if let Some(created) = entry.created.as_ref().filter(|created| !created.is_empty()) {
            created
                .parse::<Timestamp>()
                .context("`created` in the index")?;
            let note = format!("created: {}\n", serde_json::to_string(created)?);
            files.insert(
                PackagePath::from_static(IMPORT_METADATA_FILE),
                Blob::new(note),
            );
        }
        Ok(files)
    }
}

/// Returns the file name for the archive. The published name is kept if it matches `id`, because
/// the signature covers that name.
fn file_name(id: &VersionId, entry: &IndexEntry) -> String {
    let published = entry
        .file_name()
        .filter(|file| package::is_archive_of(id, file));
    published.unwrap_or_else(|| format!("{}-{}.tgz", id.name, entry.version))
}
