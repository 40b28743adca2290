//! KCL modules.

mod contract;
mod dependencies;
mod docs;
mod fields;
mod imports;
mod manifest;
mod mod_file;
mod models;
mod module;
mod oci;
mod schema;
mod scope;
mod skipped;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;

use charthouse_core::{
    Dependency, Digest, Files, Finding, Folder, Kind, Metadata, Name, VersionId,
};
use charthouse_syntax::{Language, SyntaxError, schema::Contract, text, tgz::Layout, toml::Table};
pub(crate) use dependencies::{use_local_dependencies, with_path_dependencies};
use serde_json::value::RawValue;

use self::module::Module;
use super::{
    FindingCache, Identity, Package, ResolvedPackage,
    kind::{
        Contracts, Distribution, Interface, Labels, OciArtifact, Presentation, Reader, Reviewer,
        Skeleton, check_description, skeleton,
    },
};
use crate::package::model::Model;

pub(super) struct Kcl;

impl Reader for Kcl {
    fn kind(&self) -> Kind {
        Kind::Kcl
    }

    fn marker_files(&self, _: &Name) -> Vec<String> {
        vec![mod_file::MANIFEST.to_owned()]
    }

    fn may_declare_dependencies(&self, file: &str) -> bool {
        file == mod_file::MANIFEST
    }

    fn read(&self, id: &VersionId, folder: Folder, _: &FindingCache) -> Package {
        let mut package = Package {
            files: folder.files,
            findings: folder.findings,
            ..Package::default()
        };
        manifest::read(id, &mut package);
        package
    }

    fn manifest(&self, marker: String) -> (String, Language) {
        (marker, Language::Toml)
    }

    fn identify(&self, manifest: &[u8]) -> Result<Identity, SyntaxError> {
        Ok(manifest::identity(&Table::parse(text::decode(manifest)?)?))
    }

    fn working_manifest(&self) -> Option<&'static str> {
        Some(mod_file::MANIFEST)
    }

    fn has_release_line_folders(&self) -> bool {
        true
    }
}

impl Interface for Kcl {
    fn schema(&self, _: &Name, files: &Files) -> serde_json::Result<Box<RawValue>> {
        schema::for_module(&Module::read(files))
    }

    fn models(&self, _: &Name, files: &Files) -> Vec<Model> {
        models::all(&Module::read(files))
    }

    /// A KCL schema already rejects unknown keys, and its module may be very large.
    fn open_model(&self, _: &Name, _: &Files, _: &str) -> Option<Model> {
        None
    }

    fn contract(&self, _: &Name, files: &Files, model: Option<&str>) -> Option<Box<dyn Contract>> {
        contract::of(&Module::read(files), model)
    }

    fn contracts<'a>(&'a self, _: &'a Name, files: &'a Files, _: &[&str]) -> Contracts<'a> {
        let module = LazyCell::new(|| Module::read(files));
        Box::new(move |id| contract::of(&module, Some(id)))
    }

    fn is_library_without_contract(&self) -> bool {
        true
    }

    fn has_parameters(&self) -> bool {
        false
    }

    fn may_define_models(&self, _: &Files) -> bool {
        true
    }
}

impl Reviewer for Kcl {
    fn review(&self, package: &ResolvedPackage, _: bool) -> Vec<Finding> {
        let undescribed = check_description(
            package,
            mod_file::MANIFEST,
            "add `description` under `[package]`",
        );
        undescribed
            .into_iter()
            .chain(manifest::ignored_keys(&package.files))
            .chain(manifest::check_lock_syntax(&package.files))
            .chain(dependencies::check_resolvable(&package.files))
            .chain(skipped::check(&package.files))
            .chain(imports::check(&package.files))
            .chain(docs::check(&Module::read(&package.files)))
            .collect()
    }
}

impl Distribution for Kcl {
    /// kpm expects `kcl.mod` at the root of the archive.
    fn archive_layout(&self) -> Layout {
        Layout::Flat
    }

    fn checksum(&self, files: &Files) -> Option<Digest> {
        Some(oci::checksum(files))
    }

    fn oci_artifact(
        &self,
        id: &VersionId,
        metadata: &Metadata,
        checksum: Option<Digest>,
    ) -> OciArtifact {
        oci::artifact(id, metadata, checksum)
    }

    fn use_local_dependencies(
        &self,
        files: &mut Files,
        folder_of: &dyn Fn(&Dependency) -> Option<String>,
    ) -> anyhow::Result<()> {
        use_local_dependencies(files, folder_of)
    }
}

impl Presentation for Kcl {
    fn labels(&self) -> Labels {
        Labels {
            one: "A KCL module",
            many: "KCL modules",
        }
    }

    fn skeleton(&self) -> Skeleton {
        skeleton!["kcl.mod", "README.md", "main.k"]
    }
}
