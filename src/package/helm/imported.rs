//! A chart that was packaged elsewhere: an imported version, or a vendored dependency.

use super::{chart::ChartReader, manifest::CHART};
use crate::{
    domain::{Blob, Files, Finding, Rule, Timestamp, Version, VersionId, limits},
    history::Folder,
    package::{Memo, Package, ignored},
    syntax::{
        read_yaml, text,
        tgz::{self, Layout},
        yaml::Dialect,
    },
};

/// Lies beside an imported archive, and holds the date on which it was first published.
pub(crate) const IMPORT_NOTE: &str = "imported.yaml";

/// An archive that is served byte for byte.
#[derive(Clone, Debug)]
pub(crate) struct Imported {
    pub(crate) archive: Blob,
    /// The signature covers this name.
    pub(crate) file: String,
    pub(crate) provenance: Option<String>,
    pub(crate) created: Option<Timestamp>,
}

/// Whether `file` is named like the archive of `id`, however its number is spelled.
pub(crate) fn is_archive_of(id: &VersionId, file: &str) -> bool {
    let number = (file.strip_prefix(id.name.as_str()))
        .and_then(|it| it.strip_prefix('-')?.strip_suffix(".tgz"));
    number.is_some_and(|it| Version::parse_loosely(it).is_ok_and(|it| it == id.version))
}

/// The name of the archive in `files` that is the version `id`.
pub(super) fn archive_of<'a>(id: &VersionId, files: &'a Files) -> Option<&'a String> {
    files.keys().find(|path| is_archive_of(id, path))
}

fn unpack(archive: &Blob) -> Result<Folder, Box<Finding>> {
    let refuse = |message| {
        Finding::new(
            Rule::LayoutInvalid,
            "",
            message,
            "use an archive made by `helm package`",
        )
    };
    let files = tgz::unpack(archive.bytes(), Layout::TopFolder);
    let files =
        files.map_err(|refusal| refuse(format!("this archive can't be used: {refusal}")))?;
    match files.contains_key(CHART) {
        true => Ok(Folder {
            files,
            faults: Vec::new(),
        }),
        false => Err(refuse(format!("this archive has no {CHART}")).into()),
    }
}

fn refused(finding: Finding) -> Package {
    Package {
        findings: vec![finding],
        ..Package::default()
    }
}

/// Reads a version folder that holds the archive `file`.
pub(super) fn read_imported(id: &VersionId, folder: &Folder, file: &str, memo: &Memo) -> Package {
    let archive = folder.files[file].clone();
    let mut package = match unpack(&archive) {
        Err(fault) => refused(*fault),
        // The files are the archive's own, since nothing can be added to it or unpacked in it.
        Ok(inside) => Package {
            files: inside.files.clone(),
            ..ChartReader::new(&inside, memo).read_packaged(Some(id))
        },
    };
    for requirement in &mut package.requirements {
        if requirement
            .embed_in
            .take()
            .is_some_and(|folder| folder == "charts/")
        {
            let message = format!(
                "the archive lacks its dependency {}, so Helm can't install it",
                requirement.dependency.name
            );
            package.findings.push(requirement.finding(
                Rule::DependencyMissing,
                message,
                "publish a version that has it",
            ));
        }
    }
    package
        .requirements
        .retain(|it| it.dependency.embedded.is_some());
    for requirement in &mut package.requirements {
        requirement.path = format!("{file}/{}", requirement.path);
    }
    package.findings = package
        .findings
        .into_iter()
        .map(|finding| finding.within(file))
        .collect();
    package.findings.extend(folder.faults.iter().cloned());
    package.findings.extend(unread(&folder.files, file));
    let provenance = provenance(&folder.files, file).map_err(|fault| package.findings.push(*fault));
    let created = created(&folder.files).map_err(|fault| package.findings.push(*fault));
    let (provenance, created) = (provenance.ok().flatten(), created.ok().flatten());
    Package {
        imported: Some(Imported {
            archive,
            file: file.to_owned(),
            provenance,
            created,
        }),
        ..package
    }
}

/// What lies beside `archive` and was surely meant to be read, but is spelled otherwise.
fn unread(files: &Files, archive: &str) -> Vec<Finding> {
    let mut findings = ignored::files(files, [IMPORT_NOTE]);
    let signature = format!("{archive}.prov");
    let others = (files.keys()).filter(|path| path.ends_with(".prov") && **path != signature);
    findings.extend(others.map(|path| ignored::misnamed(path, &signature)));
    if let Some(Ok(note)) = (files.get(IMPORT_NOTE)).map(|it| read_yaml(it.bytes(), Dialect::Core))
    {
        findings.extend(ignored::keys(IMPORT_NOTE, &note, &[("", "created")]));
    }
    findings
}

fn provenance(files: &Files, archive: &str) -> Result<Option<String>, Box<Finding>> {
    let path = format!("{archive}.prov");
    let Some(blob) = files.get(&path) else {
        return Ok(None);
    };
    if blob.bytes().len() > limits::PROVENANCE_BYTES {
        let message = format!(
            "this file is over the limit of {}",
            limits::size(limits::PROVENANCE_BYTES)
        );
        return Err(Finding::new(
            Rule::TooLarge,
            path,
            message,
            "use the file that `helm package --sign` wrote",
        )
        .into());
    }
    text::decode(blob.bytes()).map_err(|error| error.finding(Rule::LayoutInvalid, &path))?;
    Ok(Some(String::from_utf8_lossy(blob.bytes()).into_owned()))
}

fn created(files: &Files) -> Result<Option<Timestamp>, Box<Finding>> {
    let Some(blob) = files.get(IMPORT_NOTE) else {
        return Ok(None);
    };
    let note = read_yaml(blob.bytes(), Dialect::Core)
        .map_err(|error| error.finding(Rule::ManifestInvalid, IMPORT_NOTE))?;
    let Some(created) = note.value.get("created") else {
        return Ok(None);
    };
    created
        .as_str()
        .unwrap_or_default()
        .parse()
        .map(Some)
        .map_err(|bad: crate::domain::Invalid| {
            Finding::new(Rule::ManifestInvalid, IMPORT_NOTE, bad.message, bad.help)
                .at(note.position("/created"))
                .into()
        })
}

/// Reads a vendored archive, which has to be the chart `name` at `version`.
pub(crate) fn read_vendored(archive: &Blob, name: &str, version: &Version, memo: &Memo) -> Package {
    let inside = match unpack(archive) {
        Ok(inside) => inside,
        Err(fault) => return refused(*fault),
    };
    let mut package = ChartReader::new(&inside, memo).read_packaged(None);
    let manifest = super::manifest::Manifest::read(&inside.files, None, &mut Vec::new());
    if let Some(it) = manifest.filter(|it| it.name != name || it.version != *version) {
        let message = format!(
            "this archive holds {} {}, and not {name} {version}",
            it.name, it.version
        );
        package.findings.push(Finding::new(
            Rule::ManifestMismatch,
            "",
            message,
            "run `charthouse vendor`",
        ));
    }
    package
}
