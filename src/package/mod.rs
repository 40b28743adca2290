//! Reads a version's folder into a [`Package`], which has the same form for every kind.

mod archive_limits;
pub(crate) mod builtin_schemas;
mod cache;
mod dm;
mod editor_schema;
pub(crate) mod fixed_regex;
mod forbidden_keys;
mod helm;
mod ignored;
mod images;
mod kcl;
mod kind;
pub(crate) mod link_definitions;
mod manifest_identity;
pub(crate) mod model;
mod required_values;
mod resolved;
mod surface;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use archive_limits::check_archive_limits;
pub(crate) use cache::FindingCache;
use charthouse_core::{Files, Finding, Folder, Kind, Name, Rule, VersionId};
use charthouse_syntax::schema::Contract;
pub(crate) use dm::{DmTemplates, ResourceType, TemplateError};
pub(crate) use helm::{
    Chart, ChartInstance, HelmIgnore, HelmVersion, IMPORT_METADATA_FILE, MergeError, MergedValues,
    VALUES_FILE, archive_version, declared_subcharts, embed, identify_chart, import_paths,
    is_archive_of, is_chart_manifest, is_example, match_key_case, read_dependency_folder,
    read_vendored, strip_subchart_prefix,
};
pub(crate) use images::{Image, LocatedImage};
pub(crate) use kcl::with_path_dependencies;
pub(crate) use kind::{DependencyResolver, Format, OCI_TITLE};
pub(crate) use manifest_identity::{Identity, IdentityField};
pub(crate) use resolved::ResolvedPackage;
use serde_json::json;
pub(crate) use surface::{Surface, ValueRead};
pub(crate) use types::{ImportedArchive, Package, Requirement};

use self::{model::Model, required_values::is_unset_required_value};

/// The kinds in order of precedence, for a folder that has the marker files of several.
const FORMATS: [&dyn Format; 3] = [&helm::Helm, &kcl::Kcl, &dm::Dm];

pub(crate) fn format(kind: Kind) -> &'static dyn Format {
    match kind {
        Kind::Helm => &helm::Helm,
        Kind::Dm => &dm::Dm,
        Kind::Kcl => &kcl::Kcl,
    }
}

/// Returns the kind of the package `name` and the marker file that shows it. `has_file` tells
/// whether the package's folder has a file.
pub(crate) fn detect(
    name: &Name,
    has_file: impl Fn(&str) -> bool,
) -> Option<(&'static dyn Format, String)> {
    FORMATS.into_iter().find_map(|format| {
        let mut markers = format.marker_files(name).into_iter();
        Some((format, markers.find(|marker| has_file(marker))?))
    })
}

/// Guesses the name of a package whose kind names it after its files, as a DM template is.
pub(crate) fn name_from_paths<'a>(paths: impl Iterator<Item = &'a str>) -> Option<Name> {
    let paths: Vec<&str> = paths.collect();
    FORMATS
        .iter()
        .find_map(|format| format.name_from_paths(&paths))
}

/// Returns each manifest that makes a folder a working folder, in order of precedence.
pub(crate) fn working_manifests() -> impl Iterator<Item = (&'static str, &'static dyn Format)> {
    (FORMATS.into_iter()).filter_map(|format| Some((format.working_manifest()?, format)))
}

/// Detects the kind of the version in `folder`, and reads the version.
pub(crate) fn read(id: &VersionId, folder: Folder, cache: &FindingCache) -> Package {
    let with_kind = |format: &dyn Format, package| Package {
        kind: Some(format.kind()),
        ..package
    };
    if let Some((format, _)) = detect(&id.name, |path| folder.files.contains_key(path)) {
        return with_kind(format, format.read(id, folder, cache));
    }
    for format in FORMATS {
        if let Some(package) = format.read_imported(id, &folder, cache) {
            return with_kind(format, package);
        }
    }
    let mut findings = folder.findings;
    if findings.is_empty() {
        findings.push(unknown_kind(&id.name, &folder.files));
    }
    Package {
        findings,
        ..Package::default()
    }
}

/// Returns the name and the version in the manifest among `files`, if the kind has both there and
/// they are valid in a registry.
pub(crate) fn declared_id(kind: Kind, files: &Files) -> Option<VersionId> {
    let path = format(kind).working_manifest()?;
    let identity = format(kind).identify(files.get(path)?.bytes()).ok()?;
    identity.parse(path).ok()
}

/// Returns whether the file at `path` can affect the dependencies of a version of any kind.
pub(crate) fn may_declare_dependencies(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    FORMATS
        .iter()
        .any(|format| format.may_declare_dependencies(name))
}

/// Returns those of the folder's findings that its package doesn't ignore, among other findings.
/// Only manifests are read.
pub(crate) fn unignored_findings(folder: &Folder) -> Vec<Finding> {
    let findings = folder.findings.clone();
    if !folder.files.contains_key(helm::CHART) {
        return findings;
    }
    let mut files = folder.files.clone();
    files.retain(|path, _| may_declare_dependencies(path));
    read_dependency_folder(&Folder { files, findings }, &FindingCache::default()).findings
}

fn unknown_kind(name: &Name, files: &Files) -> Finding {
    let markers: Vec<String> = FORMATS
        .iter()
        .flat_map(|format| format.marker_files(name))
        .collect();
    let near_miss = files.keys().find_map(|path| {
        let file = path.rsplit('/').next()?;
        Some((
            path,
            markers
                .iter()
                .find(|marker| ignored::is_near_name(file, marker))?,
        ))
    });
    let help = match near_miss {
        Some((path, marker)) => format!("move {path} to {marker}, at the top of the folder"),
        None => format!("add one of {}", markers.join(", ")),
    };
    let message = "this folder is not a chart, a DM template or a KCL module";
    Finding::new(Rule::KindUnknown, "", message, help)
}

/// The reason why a library is not rendered by itself.
pub(crate) const LIBRARY_HAS_NO_OUTPUT: &str = "a library has no output of its own";

impl ResolvedPackage {
    pub(crate) fn format(&self) -> &'static dyn Format {
        format(self.kind)
    }

    pub(crate) fn models(&self) -> Vec<Model> {
        self.format().models(&self.id.name, &self.files)
    }

    pub(crate) fn surface(&self) -> Surface {
        self.format().surface(&self.files, &self.metadata)
    }

    /// Returns the model of the package's own parameters, without reading its other models.
    pub(crate) fn parameters(&self) -> Option<Model> {
        (self.format()).open_model(&self.id.name, &self.files, model::PARAMETERS_MODEL_ID)
    }

    /// Returns the contract of the model with the id `model`, or by default of the package itself.
    pub(crate) fn contract(&self, model: Option<&str>) -> Option<Box<dyn Contract>> {
        self.format().contract(&self.id.name, &self.files, model)
    }

    /// Returns the schema for a user's file of values for `model`, whose contract is `contract`.
    pub(crate) fn editor_schema(
        &self,
        model: Option<&str>,
        contract: &dyn Contract,
    ) -> serde_json::Value {
        let model = model.filter(|id| *id != model::PARAMETERS_MODEL_ID);
        let title = model.map_or_else(|| self.id.to_string(), |id| format!("{id} of {}", self.id));
        let own = model
            .is_none()
            .then(|| self.format().editor_schema(&title, &self.files));
        (own.flatten()).unwrap_or_else(|| editor_schema::of_contract(&title, contract))
    }

    pub(crate) fn is_library(&self) -> bool {
        self.format().is_library(&self.metadata)
    }

    /// Returns the reason why the version can't be rendered with its defaults alone, if that is by
    /// design.
    pub(crate) fn reason_defaults_cannot_render(&self) -> Option<String> {
        let Some(contract) = self.contract(None) else {
            return self
                .format()
                .is_library_without_contract()
                .then(|| LIBRARY_HAS_NO_OUTPUT.to_owned());
        };
        let no_values = json!({});
        let (rejections, defaults) = (
            contract.violations(&no_values),
            contract.merge_defaults(&no_values),
        );
        let first = rejections.first()?;
        (rejections
            .iter()
            .all(|violation| is_unset_required_value(violation, &defaults)))
        .then(|| format!("the user must set a value: {}", first.message))
    }
}
