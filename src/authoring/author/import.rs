//! The `import` command, which copies the archives of a Helm repository byte for byte.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{
    Blob, Digest, Files, Folder, Name, PackagePath, State, Timestamp, Version, VersionId,
    selection, shorten, suggest,
};
use indicatif::ProgressBar;
use parking_lot::Mutex;

use super::{
    DownloadReport, Workspace,
    changes::Changes,
    downloads::{SkippedChart, in_parallel, remove_leftovers, require_admissible},
    paths::display_path,
    signed::SignedArchive,
};
use crate::{
    authoring::upstream::{HelmRepository, IndexEntry, UpstreamOptions},
    package::{self, FindingCache, IMPORT_METADATA_FILE},
    registry::{
        admission::LazyRegistry,
        history::{REPLACES_KEY, TYPES_FOLDER},
    },
    sys::disk::write_atomic,
};

/// The options of `import`.
#[derive(Clone)]
pub(crate) struct ImportOptions {
    /// The URL of a Helm repository, or the path of a folder of archives.
    pub(crate) source: String,
    pub(crate) dry_run: bool,
    /// The names of the charts to import. If it is empty, all charts are imported.
    pub(crate) only: Vec<String>,
    /// Whether an archive also takes over a number that is served, and not only a withheld one.
    pub(crate) replace: bool,
    /// Pairs of an address and its mirror, which take precedence over those in the settings.
    pub(crate) mirrors: Vec<(String, String)>,
    pub(crate) access: UpstreamOptions,
}

/// An entry of the index, with its chart's name.
type NamedEntry<'a> = (&'a String, &'a IndexEntry);

impl ImportOptions {
    pub(crate) fn run(
        &self,
        workspace: &Workspace,
        progress: &ProgressBar,
    ) -> Result<DownloadReport> {
        ensure!(
            !workspace.timeline.is_detected(),
            "importing creates version folders, which turns off the detection of working folders; run `charthouse init --import URL` instead"
        );
        self.run_from(&self.open(workspace)?, workspace, progress)
    }

    /// Reads the repository's index.
    pub(super) fn open(&self, workspace: &Workspace) -> Result<HelmRepository> {
        let access = workspace.with_mirrors(&self.access, &self.mirrors)?;
        let repository = match self.source.split_once("://") {
            Some(("http" | "https", _)) => HelmRepository::at_url(&self.source, access),
            Some(_) => bail!(
                "only a Helm repository can be listed; `helm pull` the charts into a folder, and import that"
            ),
            None => HelmRepository::in_folder(Path::new(&self.source), access),
        }?;
        if let Some(name) = (self.only.iter()).find(|name| !repository.entries.contains_key(*name))
        {
            let nearest = suggest::nearest(name, repository.entries.keys().map(String::as_str));
            bail!("--only: {}", selection::unknown_type_message(name, nearest));
        }
        ensure!(
            self.entries(&repository).next().is_some() || !repository.unreadable.is_empty(),
            "that repository has no charts"
        );
        Ok(repository)
    }

    fn entries<'a>(&self, repository: &'a HelmRepository) -> impl Iterator<Item = NamedEntry<'a>> {
        (repository.entries.iter())
            .filter(|(name, _)| self.only.is_empty() || self.only.contains(name))
            .flat_map(|(name, all)| all.iter().map(move |entry| (name, entry)))
    }

    pub(super) fn run_from(
        &self,
        repository: &HelmRepository,
        workspace: &Workspace,
        progress: &ProgressBar,
    ) -> Result<DownloadReport> {
        let mut report = DownloadReport {
            dry_run: self.dry_run,
            ..DownloadReport::default()
        };
        for (file, reason) in (repository.unreadable.iter()).filter(|_| self.only.is_empty()) {
            report.skip(file.clone(), reason.clone());
        }
        let mut outcomes = Vec::new();
        let mut by_id = BTreeMap::<VersionId, Vec<(usize, &IndexEntry)>>::new();
        let entries = Vec::from_iter(self.entries(repository));
        for (index, entry) in entries.iter().enumerate() {
            match identify(*entry) {
                Ok(id) => by_id.entry(id).or_default().push((index, entry.1)),
                Err(error) => outcomes.push((index, Err(error))),
            }
        }
        let importer = Importer {
            options: self,
            workspace,
            committed: LazyRegistry::new(&workspace.objects, &workspace.committed),
            repository,
            cache: FindingCache::default(),
            writing: Mutex::default(),
        };
        for name in BTreeSet::from_iter(by_id.keys().map(|id| &id.name))
            .into_iter()
            .filter(|_| !self.dry_run)
        {
            remove_leftovers(&workspace.root.join(TYPES_FOLDER).join(name.as_str()))?;
        }
        let by_id = Vec::from_iter(by_id);
        let imported = in_parallel(&by_id, (progress, "versions imported"), |(id, entries)| {
            importer.import_first(id, entries)
        })?;
        outcomes.extend(imported.into_iter().flatten());
        outcomes.sort_by_key(|(index, _)| *index);

        let mut archives = Vec::new();
        for ((name, entry), (_, outcome)) in entries.into_iter().zip(outcomes) {
            let chart = shorten(&format!("{name} {}", entry.version), 200);
            match outcome {
                Ok(Outcome::Present(path)) => {
                    report.present += 1;
                    archives.push(path);
                }
                Ok(Outcome::Written { folder, file, replaces }) => {
                    report.record_created(&folder);
                    report.replaced += usize::from(replaces);
                    archives.push(folder.join(file));
                }
                Ok(Outcome::Served) => report.skipped.push(SkippedChart {
                    chart,
                    reason: "the number is already used, by a version that is served; if nobody has used that one, pass --replace".to_owned(),
                    is_served: true,
                }),
                Err(error) => report.skip(chart, format!("{error:#}")),
            }
        }
        let mut signatures = Vec::new();
        for path in &archives {
            let Some(signed) = SignedArchive::read(path)? else {
                continue;
            };
            signatures.push(path.with_added_extension("prov"));
            let names = signed.signed_names().unwrap_or_default();
            if names
                .iter()
                .any(|name| path.file_name() == Some(name.as_ref()))
            {
                report.signed += 1;
            } else {
                report.wrongly_signed.push(display_path(path));
            }
        }
        archives.extend(signatures);
        report.unignore(
            &workspace.root.join(TYPES_FOLDER),
            "!/*/*/*.tgz*",
            &archives,
        )?;
        Ok(report)
    }
}

fn identify((name, entry): NamedEntry<'_>) -> Result<VersionId> {
    Ok(VersionId::new(
        &Name::for_imported(name)?,
        &Version::parse_loosely(&entry.version)?,
    ))
}

enum Outcome {
    /// An earlier import wrote the archive at this path.
    Present(PathBuf),
    Written {
        folder: PathBuf,
        file: String,
        replaces: bool,
    },
    /// The registry serves another archive under this number.
    Served,
}

/// What has a number before it is imported.
enum NumberUse {
    Free,
    /// A version in history that nobody has received from this registry.
    Withheld,
    Served,
}

struct Importer<'a> {
    options: &'a ImportOptions,
    workspace: &'a Workspace,
    /// The registry at `HEAD`.
    committed: LazyRegistry<'a>,
    repository: &'a HelmRepository,
    cache: FindingCache,
    /// Is held while a folder is written, because undoing a failed write deletes its new parents.
    writing: Mutex<()>,
}

impl Importer<'_> {
    /// Imports the first usable one of `entries`, whose numbers all have the same precedence.
    fn import_first(
        &self,
        id: &VersionId,
        entries: &[(usize, &IndexEntry)],
    ) -> Vec<(usize, Result<Outcome>)> {
        let mut first: Option<&str> = None;
        let mut import = |entry| {
            if let Some(first) = first {
                bail!("it has the same precedence as {first}, which the repository lists first");
            }
            let outcome = self.import(id, entry)?;
            first = Some(&entry.version);
            Ok(outcome)
        };
        entries
            .iter()
            .map(|(index, entry)| (*index, import(*entry)))
            .collect()
    }

    fn import(&self, id: &VersionId, entry: &IndexEntry) -> Result<Outcome> {
        let file = file_name(id, entry);
        let type_folder = self
            .workspace
            .root
            .join(TYPES_FOLDER)
            .join(id.name.as_str());
        // The second spelling is for a number whose withheld version has the first one.
        let folders = ["", "v"].map(|prefix| type_folder.join(format!("{prefix}{}", id.version)));
        for path in folders.iter().map(|folder| folder.join(&file)) {
            if self.is_already_imported(&path, entry)? {
                self.add_missing_signature(id, &path, entry)?;
                return Ok(Outcome::Present(path));
            }
        }
        let replaces = match self.number_use(id)? {
            NumberUse::Free => false,
            NumberUse::Served if !self.options.replace => return Ok(Outcome::Served),
            NumberUse::Withheld | NumberUse::Served => true,
        };
        let mut usable = folders.iter().take(1 + usize::from(replaces));
        let folder =
            (usable.find(|folder| folder.symlink_metadata().is_err())).with_context(|| {
                format!("{} already exists; move it away", display_path(&folders[0]))
            })?;
        let files = self.download(&file, entry, replaces)?;
        self.require_admissible(id, files.clone())?;
        if !self.options.dry_run {
            let _writing = self.writing.lock();
            let mut changes = Changes::default();
            changes.create_version(folder.clone(), id, files.into());
            changes.apply(|| Ok(()))?;
        }
        Ok(Outcome::Written {
            folder: folder.clone(),
            file,
            replaces,
        })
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

    /// Asks again for the signature of an archive that is not committed yet. A refusal looks the same
    /// as a missing file, so the earlier import may have taken a signed archive for an unsigned one.
    fn add_missing_signature(
        &self,
        id: &VersionId,
        archive: &Path,
        entry: &IndexEntry,
    ) -> Result<()> {
        let path = archive.with_added_extension("prov");
        let is_committed = (self.workspace.committed.version(id))
            .is_some_and(|committed| committed.is_imported(&self.workspace.objects));
        if path.exists() || is_committed || self.options.dry_run {
            return Ok(());
        }
        let Some(provenance) = self.repository.provenance(entry)? else {
            return Ok(());
        };
        let file = file_name(id, entry);
        let files = Files::from([
            (file.parse()?, Blob::new(fs::read(archive)?)),
            (format!("{file}.prov").try_into()?, provenance.clone()),
        ]);
        self.require_admissible(id, files)?;
        write_atomic(&path, provenance.bytes())
    }

    fn require_admissible(&self, id: &VersionId, files: Files) -> Result<()> {
        let findings = Vec::new();
        require_admissible(package::read(id, Folder { files, findings }, &self.cache))?;
        Ok(())
    }

    fn number_use(&self, id: &VersionId) -> Result<NumberUse> {
        let Workspace {
            timeline,
            committed,
            ..
        } = self.workspace;
        let is_listed_as_removed = (timeline.types.get(&id.name))
            .is_some_and(|history| history.removed.contains_key(&id.version));
        let state = committed
            .version(id)
            .map(|version| self.committed.state(version));
        ensure!(
            !is_listed_as_removed && state != Some(State::Removed),
            "the number is already used, by a version that was removed"
        );
        let Some(existing) = timeline.version(id) else {
            return Ok(NumberUse::Free);
        };
        let is_committed = existing.commit_index < committed.commit_count();
        // Within one commit, a folder in `types/` takes precedence over a working folder.
        if existing.origin.is_working && !is_committed {
            return Ok(NumberUse::Free);
        }
        ensure!(
            is_committed && existing.replaced_by_import().is_none(),
            "the number is already used, by {}",
            existing.origin.folder
        );
        Ok(match state {
            Some(State::Published | State::Yanked) => NumberUse::Served,
            _ => NumberUse::Withheld,
        })
    }

    fn download(&self, file: &str, entry: &IndexEntry, replaces: bool) -> Result<Files> {
        let mut files = Files::from([(file.parse()?, self.repository.archive(entry)?)]);
        if let Some(provenance) = self.repository.provenance(entry)? {
            files.insert(format!("{file}.prov").try_into()?, provenance);
        }
        let mut metadata = "# Written by `charthouse import`.\n".to_owned();
        if let Some(created) = entry.created.as_ref().filter(|created| !created.is_empty()) {
            created
                .parse::<Timestamp>()
                .context("`created` in the index")?;
            metadata += &format!("created: {}\n", serde_json::to_string(created)?);
        }
        if replaces {
            metadata += &format!("{REPLACES_KEY}: true\n");
        }
        files.insert(
            PackagePath::from_static(IMPORT_METADATA_FILE),
            Blob::new(metadata),
        );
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
