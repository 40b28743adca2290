//! Helm charts.

mod chart;
mod coalesce;
mod comments;
mod companions;
mod contract;
mod crds;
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
mod values;

pub(crate) use imported::{IMPORT_NOTE, Imported, is_archive_of, read_vendored};
pub(crate) use manifest::as_spelled;
use serde_json::Value;

use self::{chart::ChartReader, schema::ValuesSchema};
use super::{Example, Format, ImageUse, Memo, Package, Resolver, Subject, Surface};
use crate::{
    domain::{Files, Finding, Kind, Metadata, Name, VersionId, limits},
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
        [review::review(subject), docs::review(subject)].concat()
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
        let own = model::Values::read(files).map(|values| values.model());
        own.into_iter().chain(crds::models(files)).collect()
    }

    fn model_for_typos(&self, _: &Name, files: &Files, id: &str) -> Option<Model> {
        match id {
            PARAMETERS => Some(model::Values::read(files)?.model()),
            _ => crds::models(files).into_iter().find(|it| it.id == id),
        }
    }

    fn contract(&self, _: &Name, files: &Files, model: Option<&str>) -> Option<Box<dyn Contract>> {
        match model.filter(|id| *id != PARAMETERS) {
            Some(id) => Some(Box::new(crds::Resource::load(files, id)?)),
            None => Some(Box::new(coalesce::Chart::load(files)?)),
        }
    }

    fn limit_on_contract(&self, files: &Files) -> Option<String> {
        let limit = limits::size(limits::MERGED_VALUES_BYTES);
        (coalesce::Chart::read(files)?.is_too_heavy()).then(|| {
            format!("its defaults and its subcharts', counted for each alias, are over the limit of {limit}")
        })
    }

    fn schema(&self, _: &Name, files: &Files) -> Value {
        match ValuesSchema::of(files) {
            Some(schema) => schema.bundled,
            None => model::open_schema(files),
        }
    }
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
