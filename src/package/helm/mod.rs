//! Helm charts.

mod chart;
mod coalesce;
mod contract;
mod ignore;
mod manifest;
mod passed;
mod review;
mod schema;
mod templates;
mod values;

use serde_json::{Value, json};

use self::{chart::ChartReader, schema::ValuesSchema};
use super::{Format, ImageUse, Memo, Package, Resolver, Subject};
use crate::{
    domain::{Files, Finding, Kind, Name, VersionId},
    history::Folder,
    model::{Contract, Model, PARAMETERS},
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

    fn review(&self, subject: Subject<'_>) -> Vec<Finding> {
        review::review(subject)
    }

    fn check_passed_values(
        &self,
        subject: Subject<'_>,
        folder: &Files,
        _: Resolver<'_>,
    ) -> Vec<Finding> {
        passed::check(subject.files, &values::examples(folder))
    }

    fn images(&self, subject: Subject<'_>) -> Vec<ImageUse> {
        review::images(subject.files)
    }

    fn models(&self, _: &Name, _: &Files) -> Vec<Model> {
        Vec::new()
    }

    fn contract(&self, _: &Name, files: &Files, model: Option<&str>) -> Option<Box<dyn Contract>> {
        model.is_none_or(|id| id == PARAMETERS).then_some(())?;
        Some(Box::new(coalesce::Chart::load(files)?))
    }

    fn schema(&self, _: &Name, files: &Files) -> Value {
        match ValuesSchema::load(files, &mut Vec::new()) {
            Some(schema) => schema.bundled,
            None => {
                json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"})
            }
        }
    }
}
