//! From a version's folder to a package: one description, whatever the kind.

mod claim;
mod closed;
mod dm;
mod gaps;
mod helm;
mod ignored;
mod images;
mod kcl;
mod memo;
mod surface;

pub(crate) use dm::{Templates, TypeUse};
pub(crate) use gaps::{LIBRARY, left_to_user};
pub(crate) use helm::{
    IMPORT_NOTE, Imported, as_spelled, chart_id, is_archive_of, path_in_own_chart, read_vendored,
};
pub(crate) use images::{Image, ImageUse};
pub(crate) use kcl::{point_at_folders, with_paths};
pub(crate) use memo::Memo;
use serde_json::{Value, value::RawValue};
pub(crate) use surface::{Read, Surface};

use crate::{
    domain::{
        Dependency, Files, Finding, Kind, Metadata, Name, Position, Rule, Version, VersionId,
    },
    history::Folder,
    model::{Contract, Model},
    syntax::{SyntaxError, yaml::Dialect},
};

/// A version, read and checked by itself. Paths are told from its folder.
#[derive(Debug, Default)]
pub(crate) struct Package {
    /// `None` if the files are of no known kind.
    pub(crate) kind: Option<Kind>,
    pub(crate) metadata: Metadata,
    /// What goes into the archive, before dependencies are added.
    pub(crate) files: Files,
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) findings: Vec<Finding>,
    /// The archive, if the version brings its own.
    pub(crate) imported: Option<Imported>,
}

/// A dependency, and where it is declared.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub(crate) dependency: Dependency,
    pub(crate) path: String,
    pub(crate) at: Option<Position>,
    /// The folder of the archive that a copy has to go into, if one has to.
    pub(crate) embed_in: Option<String>,
    /// What a lock file says, if that is in range.
    pub(crate) locked: Option<Version>,
}

impl Requirement {
    fn new(dependency: Dependency, path: &str, at: Option<Position>) -> Self {
        Self {
            dependency,
            path: path.to_owned(),
            at,
            embed_in: None,
            locked: None,
        }
    }

    pub(crate) fn finding(&self, rule: Rule, message: String, help: impl Into<String>) -> Finding {
        Finding::new(rule, &self.path, message, help).at(self.at)
    }
}

/// An admitted version, as the quality rules see it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) name: &'a Name,
    /// Those of its archive.
    pub(crate) files: &'a Files,
    pub(crate) metadata: &'a Metadata,
    /// Whether `type.yaml` names any.
    pub(crate) has_owners: bool,
}

impl Subject<'_> {
    /// The finding for a version without a description, which belongs in the file at `path`.
    fn undescribed(self, path: &str, help: &str) -> Option<Finding> {
        let message = "there is no description for lists and search to show";
        (self.metadata.description.trim().is_empty())
            .then(|| Finding::new(Rule::MetadataIncomplete, path, message, help))
    }
}

/// Gives the version of this registry that a dependency means, and its files.
pub(crate) type Resolver<'a> = &'a dyn Fn(&Dependency) -> Option<(VersionId, Files)>;

/// Makes the contract of a model, given its id. Each id may be asked for once.
pub(crate) type Contracts<'a> = Box<dyn FnMut(&str) -> Option<Box<dyn Contract>> + 'a>;

/// The path of an example, and the values that it gives.
pub(crate) type Example = (String, Result<Value, SyntaxError>);

/// What the rest of the program needs from a kind of package.
pub(crate) trait Format: Sync {
    fn kind(&self) -> Kind;

    /// The files that tell this kind. One of them is enough.
    fn markers(&self, name: &Name) -> Vec<String>;

    /// Whether a file of this name can bear on what a version depends on.
    fn may_declare_dependencies(&self, file: &str) -> bool;

    fn read(&self, id: &VersionId, folder: Folder, memo: &Memo) -> Package;

    /// Reads a folder without a marker, if it holds an archive that was packaged elsewhere.
    fn read_imported(&self, _id: &VersionId, _folder: &Folder, _memo: &Memo) -> Option<Package> {
        None
    }

    /// A self-contained JSON Schema for the parameters of an admitted version, as JSON text.
    fn schema(&self, name: &Name, files: &Files) -> serde_json::Result<Box<RawValue>>;

    /// The documented parameters of an admitted version, the package's own first.
    fn models(&self, name: &Name, files: &Files) -> Vec<Model>;

    /// The model `id`, to notice the misspelled keys that its contract lets through. `None` if
    /// there is no such model, or its contract lets none through.
    fn model_for_typos(&self, name: &Name, files: &Files, id: &str) -> Option<Model> {
        self.models(name, files).into_iter().find(|it| it.id == id)
    }

    /// What the model with the id `model` accepts, or by default the package itself.
    fn contract(
        &self,
        name: &Name,
        files: &Files,
        model: Option<&str>,
    ) -> Option<Box<dyn Contract>>;

    /// The limit that leaves the version without a contract, if one does.
    fn limit_on_contract(&self, _files: &Files) -> Option<String> {
        None
    }

    /// The contracts of the models `ids`. A kind with many models reads its files only once for them.
    fn contracts<'a>(&'a self, name: &'a Name, files: &'a Files, _ids: &[&str]) -> Contracts<'a> {
        Box::new(|id| self.contract(name, files, Some(id)))
    }

    /// What the quality rules find in the version's own files. None of its code is run.
    fn review(&self, subject: Subject<'_>) -> Vec<Finding>;

    /// What the schemas of its dependencies have against the values that the version passes them.
    ///
    /// `folder` also has the files that the archive leaves out. This may expand templates, so it is
    /// not for the server.
    fn check_passed_values(
        &self,
        _subject: Subject<'_>,
        _folder: &Files,
        _resolve: Resolver<'_>,
    ) -> Vec<Finding> {
        Vec::new()
    }

    /// What users can depend on in an admitted version, besides its models.
    fn surface(&self, _files: &Files, _metadata: &Metadata) -> Surface {
        Surface::default()
    }

    /// Whether its manifest says that a version only serves others.
    fn is_library(&self, _metadata: &Metadata) -> bool {
        false
    }

    /// Whether a version is taken for a library if it has no contract of its own.
    fn is_library_without_contract(&self) -> bool {
        false
    }

    /// The words in which the version asks for a value, if that is all that its tool's `refusal` is.
    fn demand_in<'a>(&self, _refusal: &'a str, _files: &Files) -> Option<&'a str> {
        None
    }

    /// The examples in a version's own `folder`.
    fn examples(&self, _name: &Name, _folder: &Files) -> Vec<Example> {
        Vec::new()
    }

    /// How its tool reads a user's values.
    fn dialect(&self) -> Dialect {
        Dialect::Python
    }

    /// The container images that the defaults name.
    fn images(&self, _subject: Subject<'_>) -> Vec<ImageUse> {
        Vec::new()
    }
}

const FORMATS: [&dyn Format; 3] = [&helm::Helm, &kcl::Kcl, &dm::Dm];

pub(crate) fn format(kind: Kind) -> &'static dyn Format {
    match kind {
        Kind::Helm => &helm::Helm,
        Kind::Dm => &dm::Dm,
        Kind::Kcl => &kcl::Kcl,
    }
}

pub(crate) fn read(id: &VersionId, folder: Folder, memo: &Memo) -> Package {
    let of_kind = |format: &dyn Format, package| Package {
        kind: Some(format.kind()),
        ..package
    };
    let has = |marker: &String| folder.files.contains_key(marker);
    let is_marked = |format: &&dyn Format| format.markers(&id.name).iter().any(has);
    if let Some(format) = FORMATS.into_iter().find(is_marked) {
        return of_kind(format, format.read(id, folder, memo));
    }
    for format in FORMATS {
        if let Some(package) = format.read_imported(id, &folder, memo) {
            return of_kind(format, package);
        }
    }
    let mut findings = folder.faults;
    if findings.is_empty() {
        findings.push(unknown_kind(&id.name, &folder.files));
    }
    Package {
        findings,
        ..Package::default()
    }
}

/// Whether `path` has to be read to know what a version depends on, whatever its kind.
pub(crate) fn may_declare_dependencies(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    FORMATS
        .iter()
        .any(|format| format.may_declare_dependencies(name))
}

fn unknown_kind(name: &Name, files: &Files) -> Finding {
    let markers: Vec<String> = FORMATS
        .iter()
        .flat_map(|format| format.markers(name))
        .collect();
    let near_miss = files.keys().find_map(|path| {
        let file = path.rsplit('/').next()?;
        Some((
            path,
            markers
                .iter()
                .find(|marker| ignored::is_meant_as(file, marker))?,
        ))
    });
    let help = match near_miss {
        Some((path, marker)) => format!("move {path} to {marker}, at the top of the folder"),
        None => format!("add one of {}", markers.join(", ")),
    };
    let message = "this folder is not a chart, a DM template or a KCL module";
    Finding::new(Rule::KindUnknown, "", message, help)
}
