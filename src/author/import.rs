//! `import`: taking over the archives of a Helm repository, byte for byte.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;

use super::{Downloads, Workspace, changes::Changes, vendor::admissible, workspace::shown};
use crate::{
    domain::{Blob, Digest, Files, Timestamp, Version, VersionId, selection, shorten, suggest},
    history::{Folder, TYPES},
    package::{self, IMPORT_NOTE, Memo},
    upstream::{Access, Entry, HelmRepository},
};

#[derive(clap::Args)]
pub(crate) struct Import {
    /// A Helm repository's URL, or a folder of archives with or without an index.yaml
    source: String,

    /// Download and check, but write nothing
    #[arg(long)]
    dry_run: bool,

    /// Only this chart; may be given more than once
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,

    #[command(flatten)]
    access: Access,
}

impl Import {
    pub(crate) fn run(&self, workspace: &Workspace, progress: &ProgressBar) -> Result<Downloads> {
        ensure!(
            workspace.timeline.assumed().is_none(),
            "with version folders, working folders are no longer assumed; run `charthouse init` first"
        );
        let repository = self.open()?;
        let names = || repository.entries.keys().map(String::as_str);
        if let Some(name) = self
            .only
            .iter()
            .find(|it| !repository.entries.contains_key(*it))
        {
            bail!(
                "--only: {}",
                selection::no_type(name, suggest::nearest(name, names()))
            );
        }
        let mut done = Downloads {
            dry_run: self.dry_run,
            ..Downloads::default()
        };
        for (file, reason) in repository
            .unreadable
            .iter()
            .filter(|_| self.only.is_empty())
        {
            done.skip(file.clone(), reason.clone());
        }
        let charts = repository
            .entries
            .iter()
            .filter(|(name, _)| self.only.is_empty() || self.only.contains(name));
        let entries: Vec<_> = charts
            .flat_map(|(name, all)| all.iter().map(move |it| (name, it)))
            .collect();
        ensure!(
            !entries.is_empty() || !done.skipped.is_empty(),
            "that repository has no charts"
        );
        progress.set_length(entries.len() as u64);
        let mut run = Run {
            workspace,
            repository: &repository,
            memo: Memo::default(),
            taken: BTreeMap::new(),
            done,
        };
        for (name, entry) in progress.wrap_iter(entries.into_iter()) {
            if let Err(error) = run.import(name, entry) {
                run.done.skip(
                    shorten(&format!("{name} {}", entry.version), 200),
                    format!("{error:#}"),
                );
            }
        }
        Ok(run.done)
    }

    fn open(&self) -> Result<HelmRepository> {
        match self.source.split_once("://") {
            Some(("http" | "https", _)) => HelmRepository::at_url(&self.source, self.access),
            Some(_) => bail!(
                "only a Helm repository can be listed; `helm pull` the charts into a folder, and import that"
            ),
            None => HelmRepository::in_folder(Path::new(&self.source), self.access),
        }
    }
}

struct Run<'a> {
    workspace: &'a Workspace,
    repository: &'a HelmRepository,
    memo: Memo,
    /// The versions that are dealt with, and how the index spells each.
    taken: BTreeMap<VersionId, &'a str>,
    done: Downloads,
}

impl<'a> Run<'a> {
    fn import(&mut self, name: &str, entry: &'a Entry) -> Result<()> {
        let id = VersionId::new(&name.parse()?, &Version::parse_loosely(&entry.version)?);
        if let Some(first) = self.taken.get(&id) {
            bail!("it has the same precedence as {first}, which the repository lists first");
        }
        let file = file_name(&id, entry);
        let folder = self
            .workspace
            .root
            .join(TYPES)
            .join(name)
            .join(id.version.to_string());
        let path = folder.join(&file);
        if self.has(&path, entry)? {
            self.done.present += 1;
        } else {
            self.ensure_free(&id)?;
            ensure!(
                folder.symlink_metadata().is_err(),
                "{} exists already; move it away",
                shown(&folder)
            );
            let files = self.download(&file, entry)?;
            let inside = Folder {
                files: files.clone(),
                faults: Vec::new(),
            };
            admissible(package::read(&id, inside, &self.memo))?;
            if !self.done.dry_run {
                let mut changes = Changes::default();
                changes.create_version(folder.clone(), &id, files.into());
                changes.apply(|| Ok(()))?;
            }
            self.done.note_created(&folder);
        }
        self.done.note_if_ignored(&path);
        self.taken.insert(id, &entry.version);
        Ok(())
    }

    /// Whether an earlier run put this very archive at `path`.
    fn has(&self, path: &Path, entry: &Entry) -> Result<bool> {
        if !path.is_file() {
            return Ok(false);
        }
        let theirs = match entry.digest() {
            Some(digest) => digest,
            None => self.repository.archive(entry)?.digest(),
        };
        Ok(theirs == Digest::of(fs::read(path).with_context(|| shown(path))?))
    }

    fn ensure_free(&self, id: &VersionId) -> Result<()> {
        let Some(history) = self.workspace.timeline.types.get(&id.name) else {
            return Ok(());
        };
        ensure!(
            !history.removed.contains_key(&id.version),
            "the number is already used, by a version that was removed"
        );
        // Within one commit, `types/` wins over a working folder.
        let next = self.workspace.committed.length();
        match history.landed.get(&id.version) {
            Some(it) if it.seq < next || !it.origin.is_working => {
                bail!("the number is already used, by {}", it.origin.folder)
            }
            _ => Ok(()),
        }
    }

    fn download(&self, file: &str, entry: &Entry) -> Result<Files> {
        let mut files = Files::from([(file.to_owned(), self.repository.archive(entry)?)]);
        files.extend(
            self.repository
                .provenance(entry)?
                .map(|it| (format!("{file}.prov"), it)),
        );
        if let Some(created) = entry.created.as_ref().filter(|it| !it.is_empty()) {
            created
                .parse::<Timestamp>()
                .context("`created` in the index")?;
            let note = format!("created: {}\n", serde_json::to_string(created)?);
            files.insert(IMPORT_NOTE.to_owned(), Blob::new(note));
        }
        Ok(files)
    }
}

/// The name that the archive was published under, which its signature covers, if that names `id`.
fn file_name(id: &VersionId, entry: &Entry) -> String {
    let published = entry.file().filter(|it| package::is_archive_of(id, it));
    published.unwrap_or_else(|| format!("{}-{}.tgz", id.name, entry.version))
}
