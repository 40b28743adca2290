//! Helm charts.

mod adjacent_comments;
mod chart;
mod chart_tree;
mod coalesce;
mod comment_block;
mod comments;
mod contract;
mod crds;
mod dependency_files;
mod dependency_folder;
mod dependency_values;
mod docs;
mod editor_schema;
pub(crate) mod embed;
mod helmignore;
mod imported;
mod layout;
mod manifest;
mod model;
mod oci;
mod packed_subcharts;
mod prose;
mod repositories;
mod review;
mod schema;
mod surface;
mod tables;
mod templates;
mod undeclared;
mod values;
mod values_check;

pub(crate) use chart_tree::{Chart, MergeError, import_paths};
use charthouse_core::{Digest, Files, Finding, Folder, Kind, Metadata, Name, VersionId};
use charthouse_syntax::{Language, SyntaxError, read_yaml, schema::Contract, yaml::Dialect};
pub(crate) use coalesce::{ChartInstance, MergedValues};
pub(crate) use dependency_folder::{identify_chart, is_chart_manifest, read_dependency_folder};
pub(crate) use helmignore::HelmIgnore;
pub(crate) use imported::{IMPORT_METADATA_FILE, archive_version, is_archive_of, read_vendored};
pub(crate) use layout::strip_subchart_prefix;
pub(crate) use manifest::{CHART, match_key_case};
pub(crate) use repositories::declared_subcharts;
use serde_json::value::{RawValue, to_raw_value};
pub(crate) use values::{HelmVersion, VALUES as VALUES_FILE, is_example};

use self::{chart::ChartReader, manifest::Role, schema::ValuesSchema};
use super::{
    FindingCache, Identity, LocatedImage, Package, ResolvedPackage, Surface,
    kind::{
        Contracts, DependencyResolver, Distribution, Example, Interface, Labels, OciArtifact,
        Presentation, Reader, Reviewer, Skeleton, skeleton,
    },
};
use crate::package::model::{Model, PARAMETERS_MODEL_ID};

pub(super) struct Helm;

impl Reader for Helm {
    fn kind(&self) -> Kind {
        Kind::Helm
    }

    fn marker_files(&self, _: &Name) -> Vec<String> {
        vec![manifest::CHART.to_owned()]
    }

    fn may_declare_dependencies(&self, file: &str) -> bool {
        manifest::FILES.contains(&file) || file == ".helmignore" || file.ends_with(".tgz")
    }

    fn read(&self, id: &VersionId, folder: Folder, cache: &FindingCache) -> Package {
        ChartReader::new(&folder, cache).read_folder(Role::Version(id))
    }

    fn read_imported(
        &self,
        id: &VersionId,
        folder: &Folder,
        cache: &FindingCache,
    ) -> Option<Package> {
        let file = imported::archive_of(id, &folder.files)?;
        Some(imported::read_imported(id, folder, file, cache))
    }

    fn manifest(&self, marker: String) -> (String, Language) {
        (marker, Language::Yaml(Dialect::Helm))
    }

    fn identify(&self, manifest: &[u8]) -> Result<Identity, SyntaxError> {
        Ok(manifest::identity(&read_yaml(manifest, Dialect::Helm)?))
    }

    fn working_manifest(&self) -> Option<&'static str> {
        Some(manifest::CHART)
    }
}

impl Interface for Helm {
    fn schema(&self, _: &Name, files: &Files) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(&match ValuesSchema::of(files) {
            Some(schema) => schema.bundled,
            None => model::permissive_schema(files),
        })
    }

    fn editor_schema(&self, title: &str, files: &Files) -> Option<serde_json::Value> {
        Some(editor_schema::of(title, &Chart::load(files)?))
    }

    fn models(&self, _: &Name, files: &Files) -> Vec<Model> {
        [model::of(files)]
            .into_iter()
            .chain(crds::models(files))
            .collect()
    }

    fn open_model(&self, _: &Name, files: &Files, id: &str) -> Option<Model> {
        match id {
            PARAMETERS_MODEL_ID => Some(model::of(files)),
            _ => crds::models(files).into_iter().find(|model| model.id == id),
        }
    }

    fn contract(
        &self,
        name: &Name,
        files: &Files,
        model: Option<&str>,
    ) -> Option<Box<dyn Contract>> {
        match model.filter(|id| *id != PARAMETERS_MODEL_ID) {
            Some(id) => self.contracts(name, files, &[id])(id),
            None => Some(Box::new(Chart::load(files)?)),
        }
    }

    fn exceeded_contract_limit(&self, files: &Files) -> Option<String> {
        Chart::read(files, HelmVersion::Three)
            .err()
            .map(|error| error.to_string())
    }

    fn contracts<'a>(&'a self, _: &'a Name, files: &'a Files, ids: &[&str]) -> Contracts<'a> {
        let mut resources = crds::CrdSchemas::read(files, ids);
        Box::new(move |id| match id {
            PARAMETERS_MODEL_ID => Some(Box::new(Chart::load(files)?)),
            _ => Some(Box::new(resources.take(id)?)),
        })
    }

    fn surface(&self, files: &Files, metadata: &Metadata) -> Surface {
        surface::of(files, metadata)
    }

    fn is_library(&self, metadata: &Metadata) -> bool {
        manifest::is_library(metadata)
    }

    fn dialect(&self) -> Dialect {
        Dialect::Helm
    }

    fn may_define_models(&self, files: &Files) -> bool {
        (files.keys()).any(|path| path.starts_with("crds/") || path.contains("/crds/"))
    }
}

impl Reviewer for Helm {
    fn review(&self, package: &ResolvedPackage, has_owners: bool) -> Vec<Finding> {
        [
            review::review(package, has_owners),
            docs::review(package),
            crds::check_readable(&package.files),
        ]
        .concat()
    }

    fn check_dependency_values(
        &self,
        package: &ResolvedPackage,
        folder: &Files,
        _: DependencyResolver<'_>,
    ) -> Vec<Finding> {
        dependency_values::check(&package.files, &values::examples(folder))
    }

    fn examples(&self, _: &Name, folder: &Files) -> Vec<Example> {
        let read = |bytes: &[u8]| read_yaml(bytes, Dialect::Helm).map(|document| document.value);
        let examples = values::examples(folder).into_iter();
        examples
            .map(|(path, blob)| (path.into(), read(blob.bytes())))
            .collect()
    }

    fn images(&self, package: &ResolvedPackage) -> Vec<LocatedImage> {
        review::images(&package.files)
    }
}

impl Distribution for Helm {
    fn oci_artifact(&self, id: &VersionId, metadata: &Metadata, _: Option<Digest>) -> OciArtifact {
        oci::artifact(id, metadata)
    }

    fn signature_media_type(&self) -> Option<&'static str> {
        Some(oci::PROVENANCE)
    }

    fn is_in_helm_index(&self) -> bool {
        true
    }
}

impl Presentation for Helm {
    fn labels(&self) -> Labels {
        Labels {
            one: "A Helm chart",
            many: "Helm charts",
        }
    }

    fn skeleton(&self) -> Skeleton {
        skeleton![
            "Chart.yaml",
            "README.md",
            "values.yaml",
            "values.schema.json",
            "ci/example-values.yaml",
            "templates/configmap.yaml"
        ]
    }
}
