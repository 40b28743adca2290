//! `add`: a package from elsewhere, put into its place.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{
    Outcome, Workspace,
    changes::Changes,
    content::{Content, Entry},
    manifest::{self, Manifest},
    signed::Signed,
};
use crate::{
    domain::{Blob, Files, Finding, Kind, Name, Rule, Version, VersionId, files, limits},
    history::Folder,
    package::{self, Memo},
    syntax::tgz,
};

/// What to add.
#[derive(clap::Args)]
pub(crate) struct Add {
    /// A chart's, KCL module's or DM template's folder, or a .tgz of one. A .prov beside a .tgz is kept
    path: PathBuf,

    /// The type's name [default: the manifest's, or the template's]
    #[arg(long)]
    name: Option<Name>,

    /// Its number, which is also written to the copy's manifest [default: the manifest's]
    #[arg(long)]
    version: Option<Version>,
}

impl Add {
    pub(crate) fn run(&self, workspace: &Workspace) -> Result<Outcome> {
        let mut changes = Changes::default();
        let mut plan = || {
            let mut content = read(&self.path)?;
            let id = self.identify(&content)?;
            if self.path.is_file()
                && let Some(signed) = Signed::read(&self.path)?
            {
                require_as_signed(&content, &id)?;
                workspace.place(&id, signed.into_files(&id)?.into(), &mut changes)?;
                let note = format!(
                    "{id} is signed, so its archive is kept byte for byte, with the signature."
                );
                return Ok((Vec::new(), Some(note)));
            }
            manifest::stamp(&mut content, &id)?;
            let skipped = trim(&mut content, &id)?;
            let mut folders = workspace.working_folders(&id.name).into_iter();
            let note = match folders.find(|it| it.id < id) {
                Some(place) => workspace.replace(&place, &id, content, &mut changes)?,
                None => workspace
                    .settle(&id, content, &mut changes)
                    .map(|()| None)?,
            };
            anyhow::Ok((skipped, note))
        };
        let (skipped, note) =
            plan().with_context(|| format!("can't add {}", self.path.display()))?;
        let mut outcome = workspace.apply(changes)?;
        outcome.notes.extend(note);
        outcome.notes.extend(skipped.first().map(|first| {
            format!(
                "Left out {} of the files that .helmignore drops, such as {first}.",
                skipped.len()
            )
        }));
        outcome.next = "run `charthouse check`, and commit".to_owned();
        Ok(outcome)
    }

    fn identify(&self, content: &Content) -> Result<VersionId> {
        let template = self
            .name
            .clone()
            .or_else(|| template_name(content.0.keys()));
        // A chart or a module is found under any name.
        let manifest = Manifest::of(content, &template.clone().map_or_else(|| "any".parse(), Ok)?)
            .context("it has no Chart.yaml or kcl.mod at its top; for a DM template NAME.jinja or NAME.py, pass --name NAME")?;
        let [name, version] = manifest.claims(content)?;
        let path = &manifest.path;
        let name = match (&self.name, name) {
            (Some(name), _) => name.clone(),
            (None, Some(name)) => name
                .parse()
                .with_context(|| format!("{path} needs another name, or --name"))?,
            (None, None) => (template.filter(|_| manifest.kind == Kind::Dm))
                .with_context(|| format!("{path} has no name; add one"))?,
        };
        let version = match (&self.version, version) {
            (Some(version), _) => version.clone(),
            (None, Some(text)) => Version::parse_loosely(&text)
                .with_context(|| format!("{path} needs another version, or --version"))?,
            (None, None) => bail!("it names no version; pass --version"),
        };
        Ok(VersionId { name, version })
    }
}

/// Fails unless `content` is a chart that can be `id` without an edit.
fn require_as_signed(content: &Content, id: &VersionId) -> Result<()> {
    let manifest = Manifest::of(content, &id.name).filter(|it| it.kind == Kind::Helm);
    let manifest = manifest.context("only a chart's signature can be kept; move the .prov away")?;
    let [name, version] = manifest.claims(content)?;
    let is_same = |text: String| {
        Version::parse_loosely(&text).is_ok_and(|it| it.to_string() == id.version.to_string())
    };
    ensure!(
        name.as_deref() == Some(id.name.as_str()) && version.is_some_and(is_same),
        "making it {id} would void its signature; drop --name and --version, or move the .prov away"
    );
    Ok(())
}

/// The files in a package's `.tgz`, whoever made it.
pub(crate) fn read_archive(path: &Path) -> Result<Files> {
    let about = fs::metadata(path)?;
    if !about.is_file() || about.len() > limits::VERSION_BYTES as u64 {
        bail!(
            "it is neither a folder nor a .tgz of at most {}",
            limits::size(limits::VERSION_BYTES)
        );
    }
    tgz::unpack_any(&fs::read(path)?)
        .map_err(|refusal| anyhow!("{refusal}; pass a folder, or package it again"))
}

fn read(path: &Path) -> Result<Content> {
    if path.is_dir() {
        return Content::from_disk(path);
    }
    let mut files = read_archive(path)?;
    files.retain(|path, _| {
        !path
            .split('/')
            .any(|step| step.eq_ignore_ascii_case(".git"))
    });
    Ok(files.into())
}

/// The only template at the top, or else the only one that has a schema.
pub(crate) fn template_name<'a>(paths: impl Iterator<Item = &'a String> + Clone) -> Option<Name> {
    [".schema", ""].into_iter().find_map(|suffix| {
        let stems = paths.clone().filter_map(|path| {
            let path = path.strip_suffix(suffix)?;
            path.strip_suffix(".jinja")
                .or(path.strip_suffix(".py"))?
                .parse()
                .ok()
        });
        <[Name; 1]>::try_from(stems.collect::<Vec<_>>())
            .ok()
            .map(|[name]| name)
    })
}

/// Takes out what `.helmignore` drops and a version can't hold, and gives its paths. Other
/// dropped files stay: examples and tests belong in the registry, if not in the archive.
fn trim(content: &mut Content, id: &VersionId) -> Result<Vec<String>> {
    let size = |entry: &Entry| match entry {
        Entry::File { bytes, .. } => bytes.len(),
        Entry::OnDisk { size, .. } => *size,
        Entry::Link(_) => 0,
    };
    let is_too_much = |content: &Content| {
        let folders = content
            .0
            .keys()
            .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        content.0.len() + folders.collect::<BTreeSet<_>>().len() > limits::VERSION_FILES
            || content.0.values().map(size).sum::<usize>() > limits::VERSION_BYTES
    };
    let (packaged, drop_all) = (packaged(content, id)?, is_too_much(content));
    let mut skipped = Vec::new();
    content.0.retain(|path, entry| {
        let is_unfit = match entry {
            Entry::Link(target) => target
                .to_str()
                .and_then(|it| files::join(&format!("{path}/.."), it))
                .is_none(),
            _ => size(entry) > limits::FILE_BYTES || files::path_fault(path).is_some(),
        };
        let is_needed = path == ".helmignore" || path.starts_with("ci/");
        let goes = (is_unfit || drop_all && !is_needed)
            && packaged.as_ref().is_some_and(|it| !it.contains(path));
        skipped.extend(goes.then(|| path.clone()));
        !goes
    });
    if is_too_much(content) {
        let (files, bytes) = (limits::VERSION_FILES, limits::size(limits::VERSION_BYTES));
        bail!(
            "it is over the limit of {files} files or {bytes}; keep large data outside the package"
        );
    }
    Ok(skipped)
}

/// The paths that the package's own ignore rules keep, if it has any that can be read.
fn packaged(content: &Content, id: &VersionId) -> Result<Option<BTreeSet<String>>> {
    let mut folder = Folder::default();
    for path in ["Chart.yaml", ".helmignore"] {
        let Some(bytes) = content.read(path)? else {
            return Ok(None);
        };
        folder.files.insert(path.to_owned(), Blob::new(bytes));
    }
    // A reader passes on a fault only if its path is kept, so this asks without reading any file.
    folder.faults = content
        .0
        .keys()
        .map(|path| Finding::new(Rule::PathUnsafe, path, "", ""))
        .collect();
    let findings = package::read(id, folder, &Memo::default()).findings;
    let is_readable = findings.iter().all(|it| it.rule != Rule::HelmignoreInvalid);
    Ok(is_readable.then(|| findings.into_iter().map(|it| it.path).collect()))
}
