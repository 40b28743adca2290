//! Helm charts.

mod chart;
mod coalesce;
mod comments;
mod contract;
mod crds;
mod docs;
mod ignore;
pub(super) mod imported;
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

use serde_json::Value;

use self::{chart::ChartReader, schema::ValuesSchema};
use super::{Format, ImageUse, Memo, Package, Resolver, Subject};
use crate::{
    domain::{Files, Finding, Kind, Name, VersionId, limits},
    history::Folder,
    model::{Contract, Model, PARAMETERS},
    syntax::yaml::Dialect,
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

    fn surface(&self, files: &Files, metadata: &crate::domain::Metadata) -> super::Surface {
        surface::of(files, metadata)
    }

    fn examples(&self, _: &Name, folder: &Files) -> Vec<super::Example> {
        let read = |bytes: &[u8]| crate::syntax::read_yaml(bytes, Dialect::Helm).map(|it| it.value);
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
