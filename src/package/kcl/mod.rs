//! KCL modules.

mod imports;
mod manifest;

use serde_json::{Value, json};

use super::{Format, Memo, Package, Subject};
use crate::{
    domain::{Files, Finding, Kind, Name, VersionId},
    history::Folder,
    model::{Contract, Model},
};

pub(super) struct Kcl;

impl Format for Kcl {
    fn kind(&self) -> Kind {
        Kind::Kcl
    }

    fn markers(&self, _: &Name) -> Vec<String> {
        vec![manifest::MANIFEST.to_owned()]
    }

    fn may_declare_dependencies(&self, file: &str) -> bool {
        file == manifest::MANIFEST
    }

    fn read(&self, id: &VersionId, folder: Folder, _: &Memo) -> Package {
        let mut package = Package {
            files: folder.files,
            findings: folder.faults,
            ..Package::default()
        };
        manifest::read(id, &mut package);
        package
    }

    fn review(&self, subject: Subject<'_>) -> Vec<Finding> {
        let undescribed =
            subject.undescribed(manifest::MANIFEST, "add `description` under `[package]`");
        undescribed
            .into_iter()
            .chain(imports::check(subject.files))
            .collect()
    }

    fn models(&self, _: &Name, _: &Files) -> Vec<Model> {
        Vec::new()
    }

    fn contract(&self, _: &Name, _: &Files, _: Option<&str>) -> Option<Box<dyn Contract>> {
        None
    }

    fn schema(&self, _: &Name, _: &Files) -> Value {
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"})
    }
}
