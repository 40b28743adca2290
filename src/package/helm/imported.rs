//! Reads a chart that was packaged elsewhere: an imported version, or a vendored dependency.

use charthouse_core::{
    Blob, Files, Finding, Folder, Name, PackagePath, Rule, Timestamp, Version, VersionId, limits,
};
use charthouse_syntax::{
    read_yaml, text,
    tgz::{self, Layout},
    yaml::Dialect,
};

use super::{
    chart::ChartReader,
    manifest::{self, CHART, Manifest, Role},
};
use crate::package::{FindingCache, ImportedArchive, Package, ignored};

/// The file next to an imported archive that records when the archive was first published.
pub(crate) const IMPORT_METADATA_FILE: &str = "imported.yaml";

/// Returns whether `file` is the archive name of `id`, however the name and the number are written.
pub(crate) fn is_archive_of(id: &VersionId, file: &str) -> bool {
    archive_version(&id.name, file).is_some_and(|version| version == id.version)
}

/// Returns the version in `file`, if that is the name of an archive of the type `name`.
pub(crate) fn archive_version(name: &Name, file: &str) -> Option<Version> {
    let stem = file.strip_suffix(".tgz")?;
    stem.match_indices('-').find_map(|(at, _)| {
        let (prefix, version) = (&stem[..at], &stem[at + 1..]);
        // A shorter prefix can't map to the name.
        let is_name = prefix == name.as_str()
            || (prefix.len() >= name.as_str().len()
                && Name::for_imported(prefix).as_ref() == Ok(name));
        Version::parse_loosely(is_name.then_some(version)?).ok()
    })
}

/// Returns the name of the archive of the version `id` in `files`. One that has exactly the type's
/// name comes first.
pub(super) fn archive_of<'a>(id: &VersionId, files: &'a Files) -> Option<&'a PackagePath> {
    let is_exact = |path: &PackagePath| {
        let number = (path.strip_prefix(id.name.as_str()))
            .and_then(|rest| rest.strip_prefix('-')?.strip_suffix(".tgz"));
        number.is_some_and(|number| Version::parse_loosely(number).is_ok())
    };
    (files.keys().filter(|path| is_archive_of(id, path))).min_by_key(|path| !is_exact(path))
}

fn unpack(archive: &Blob) -> Result<Folder, Box<Finding>> {
    let invalid_layout = |message| {
        Finding::new(
            Rule::LayoutInvalid,
            "",
            message,
            "use an archive made by `helm package`",
        )
    };
    let files = tgz::unpack(archive.bytes(), Layout::TopFolder);
    let files =
        files.map_err(|error| invalid_layout(format!("this archive can't be used: {error}")))?;
    match files.contains_key(CHART) {
        true => Ok(Folder {
            files,
            findings: Vec::new(),
        }),
        false => Err(invalid_layout(format!("this archive has no {CHART}")).into()),
    }
}

fn failed_package(finding: Finding) -> Package {
    Package {
        findings: vec![finding],
        ..Package::default()
    }
}

/// Reads a version folder that contains the archive `file`.
pub(super) fn read_imported(
    id: &VersionId,
    folder: &Folder,
    file: &str,
    cache: &FindingCache,
) -> Package {
    let archive = folder.files[file].clone();
    let mut package = match unpack(&archive) {
        Err(finding) => failed_package(*finding),
        // The files are exactly those in the archive, because an imported archive is never
        // modified.
        Ok(contents) => Package {
            files: contents.files.clone(),
            ..ChartReader::new(&contents, cache).read_packaged(Role::Imported(id))
        },
    };
    for requirement in &mut package.requirements {
        if requirement
            .embed_in
            .take()
            .is_some_and(|folder| folder == "charts/")
        {
            let message = format!(
                "the archive is missing its dependency {}, so Helm can't install it",
                requirement.dependency.name
            );
            package.findings.push(requirement.finding(
                Rule::DependencyMissing,
                message,
                "publish a version that includes the dependency",
            ));
        }
    }
    package
        .requirements
        .retain(|requirement| requirement.dependency.embedded.is_some());
    for requirement in &mut package.requirements {
        requirement.path = format!("{file}/{}", requirement.path);
    }
    package.findings = package
        .findings
        .into_iter()
        .map(|finding| finding.with_path_prefix(file))
        .collect();
    package.findings.extend(folder.findings.iter().cloned());
    package.findings.extend(check_spelling(&folder.files, file));
    let provenance =
        read_provenance(&folder.files, file).map_err(|finding| package.findings.push(*finding));
    let created = read_created(&folder.files).map_err(|finding| package.findings.push(*finding));
    let (provenance, created) = (provenance.ok().flatten(), created.ok().flatten());
    Package {
        imported: Some(ImportedArchive {
            archive,
            file: file.to_owned(),
            name: manifest::name(&package.files, "").filter(|name| name != id.name.as_str()),
            provenance,
            created,
        }),
        ..package
    }
}

/// Reports the files and keys next to `archive` that are ignored because they are misspelled.
fn check_spelling(files: &Files, archive: &str) -> Vec<Finding> {
    let mut findings = ignored::misnamed_files(files, [IMPORT_METADATA_FILE]);
    let signature = format!("{archive}.prov");
    let others =
        (files.keys()).filter(|path| path.ends_with(".prov") && path.as_str() != signature);
    findings.extend(others.map(|path| ignored::misnamed(path, &signature)));
    if let Some(Ok(document)) =
        (files.get(IMPORT_METADATA_FILE)).map(|blob| read_yaml(blob.bytes(), Dialect::Core))
    {
        findings.extend(ignored::miscased_keys(
            IMPORT_METADATA_FILE,
            &document,
            &[("", "created")],
        ));
    }
    findings
}

fn read_provenance(files: &Files, archive: &str) -> Result<Option<String>, Box<Finding>> {
    let path = format!("{archive}.prov");
    let Some(blob) = files.get(&path) else {
        return Ok(None);
    };
    if blob.bytes().len() > limits::PROVENANCE_BYTES {
        let message = format!(
            "this file is over the limit of {}",
            limits::format_size(limits::PROVENANCE_BYTES)
        );
        return Err(Finding::new(
            Rule::TooLarge,
            path,
            message,
            "use the file that `helm package --sign` wrote",
        )
        .into());
    }
    text::decode(blob.bytes()).map_err(|error| error.into_finding(Rule::LayoutInvalid, &path))?;
    // `decode` strips a byte order mark, but the file must be served byte for byte.
    Ok(str::from_utf8(blob.bytes()).ok().map(str::to_owned))
}

fn read_created(files: &Files) -> Result<Option<Timestamp>, Box<Finding>> {
    let Some(blob) = files.get(IMPORT_METADATA_FILE) else {
        return Ok(None);
    };
    let document = read_yaml(blob.bytes(), Dialect::Core)
        .map_err(|error| error.into_finding(Rule::ManifestInvalid, IMPORT_METADATA_FILE))?;
    let Some(created) = document.value.get("created") else {
        return Ok(None);
    };
    created
        .as_str()
        .unwrap_or_default()
        .parse()
        .map(Some)
        .map_err(|error: charthouse_core::ParseError| {
            Finding::new(
                Rule::ManifestInvalid,
                IMPORT_METADATA_FILE,
                error.message,
                error.help,
            )
            .at(document.position("/created"))
            .into()
        })
}

/// Reads a vendored archive, which must contain the chart `name` at `version`.
pub(crate) fn read_vendored(
    archive: &Blob,
    name: &str,
    version: &Version,
    cache: &FindingCache,
) -> Package {
    let contents = match unpack(archive) {
        Ok(contents) => contents,
        Err(finding) => return failed_package(*finding),
    };
    let mut package = ChartReader::new(&contents, cache).read_packaged(Role::Subchart);
    let manifest = Manifest::read(&contents.files, Role::Subchart, &mut Vec::new());
    if let Some(actual) =
        manifest.filter(|manifest| manifest.name != name || manifest.version != *version)
    {
        let message = format!(
            "this archive contains {} {}, not {name} {version}",
            actual.name, actual.version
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
