//! Helm charts.

mod chart;
mod coalesce;
mod comments;
mod companions;
mod contract;
mod crds;
mod defaults;
mod docs;
mod ignore;
mod imported;
mod manifest;
mod model;
mod nearby;
mod passed;
mod prose;
mod review;
mod schema;
mod surface;
mod templates;
mod undeclared;
mod values;

pub(crate) use imported::{IMPORT_NOTE, Imported, is_archive_of, read_vendored};
pub(crate) use manifest::as_spelled;
use serde_json::value::{RawValue, to_raw_value};

use self::{chart::ChartReader, schema::ValuesSchema};
use super::{Contracts, Example, Format, ImageUse, Memo, Package, Resolver, Subject, Surface};
use crate::{
    domain::{Files, Finding, Kind, Metadata, Name, VersionId},
    history::Folder,
    model::{Contract, Model, PARAMETERS},
    syntax::{read_yaml, yaml::Dialect},
};

pub(super) struct Helm;

impl Format for Helm {
    fn kind(&self) -> Kind {
        Kind::Helm
    }

    fn markers(&self, _: &Name) -> Vec<String> {
        vec![manifest::CHART.to_owned()]
    }

    fn may_declare_dependencies(&self, file: &str) -> bool {
        manifest::FILES.contains(&file) || file == ".helmignore" || file.ends_with(".tgz")
    }

    fn read(&self, id: &VersionId, folder: Folder, memo: &Memo) -> Package {
        ChartReader::new(&folder, memo).read_version(id)
    }

    fn read_imported(&self, id: &VersionId, folder: &Folder, memo: &Memo) -> Option<Package> {
        let file = imported::archive_of(id, &folder.files)?;
        Some(imported::read_imported(id, folder, file, memo))
    }

    fn review(&self, subject: Subject<'_>) -> Vec<Finding> {
        [
            review::review(subject),
            docs::review(subject),
            crds::unreadable(subject.files),
        ]
        .concat()
    }

    fn check_passed_values(
        &self,
        subject: Subject<'_>,
        folder: &Files,
        _: Resolver<'_>,
    ) -> Vec<Finding> {
        passed::check(subject.files, &values::examples(folder))
    }

    fn surface(&self, files: &Files, metadata: &Metadata) -> Surface {
        surface::of(files, metadata)
    }

    fn is_library(&self, metadata: &Metadata) -> bool {
        is_library(metadata)
    }

    fn demand_in<'a>(&self, refusal: &'a str, files: &Files) -> Option<&'a str> {
        templates::required(refusal, files)
    }

    fn examples(&self, _: &Name, folder: &Files) -> Vec<Example> {
        let read = |bytes: &[u8]| read_yaml(bytes, Dialect::Helm).map(|it| it.value);
        let examples = values::examples(folder).into_iter();
        examples
            .map(|(path, blob)| (path, read(blob.bytes())))
            .collect()
    }

    fn dialect(&self) -> Dialect {
        Dialect::Helm
    }

    fn images(&self, subject: Subject<'_>) -> Vec<ImageUse> {
        review::images(subject.files)
    }

    fn models(&self, _: &Name, files: &Files) -> Vec<Model> {
        [model::of(files)]
            .into_iter()
            .chain(crds::models(files))
            .collect()
    }

    fn model_for_typos(&self, _: &Name, files: &Files, id: &str) -> Option<Model> {
        match id {
            PARAMETERS => Some(model::of(files)),
            _ => crds::models(files).into_iter().find(|it| it.id == id),
        }
    }

    fn contract(
        &self,
        name: &Name,
        files: &Files,
        model: Option<&str>,
    ) -> Option<Box<dyn Contract>> {
        match model.filter(|id| *id != PARAMETERS) {
            Some(id) => self.contracts(name, files, &[id])(id),
            None => Some(Box::new(coalesce::Chart::load(files)?)),
        }
    }

    fn contracts<'a>(&'a self, _: &'a Name, files: &'a Files, ids: &[&str]) -> Contracts<'a> {
        let mut resources = crds::Resources::read(files, ids);
        Box::new(move |id| Some(Box::new(resources.take(id)?)))
    }

    fn limit_on_contract(&self, files: &Files) -> Option<String> {
        coalesce::Chart::read(files)
            .err()
            .map(|why| why.to_string())
    }

    fn schema(&self, _: &Name, files: &Files) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(&match ValuesSchema::of(files) {
            Some(schema) => schema.bundled,
            None => model::open_schema(files),
        })
    }
}

/// The name and the version that a chart's manifest gives, if a registry could have them.
pub(crate) fn chart_id(files: &Files) -> Option<VersionId> {
    let manifest = manifest::Manifest::read(files, None, &mut Vec::new())?;
    Some(VersionId::new(
        &manifest.name.parse().ok()?,
        &manifest.version,
    ))
}

fn is_library(metadata: &Metadata) -> bool {
    metadata.chart_type == "library"
}

/// `path`, told from the innermost subchart that holds it.
pub(crate) fn path_in_own_chart(mut path: &str) -> &str {
    while let Some((_, rest)) = (path.strip_prefix("charts/")).and_then(|it| it.split_once('/')) {
        path = rest;
    }
    path
}
