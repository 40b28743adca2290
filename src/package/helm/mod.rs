//! Helm charts.

mod chart;
mod ignore;
mod manifest;
mod schema;
mod templates;
mod values;

use serde_json::{Value, json};

use self::{chart::ChartReader, schema::ValuesSchema};
use super::{Format, Memo, Package};
use crate::{
    domain::{Files, Kind, Name, VersionId},
    history::Folder,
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

    fn schema(&self, _: &Name, files: &Files) -> Value {
        match ValuesSchema::load(files, &mut Vec::new()) {
            Some(schema) => schema.bundled,
            None => {
                json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"})
            }
        }
    }
}
