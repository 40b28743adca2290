//! Deployment Manager templates.

mod contract;
mod defaults;
mod dependency_values;
mod example;
mod expand;
mod imports;
mod model;
mod references;
mod review;
mod schema;
mod source;
mod template;

use charthouse_core::{Digest, Files, Finding, Folder, Kind, Metadata, Name, Rule, VersionId};
use charthouse_syntax::{
    Language, SyntaxError, jinja, python, read_yaml,
    schema::{Contract, PatternSet},
    text,
    yaml::Dialect,
};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
pub(crate) use template::{DmTemplates, ResourceType, TemplateError};

use self::{contract::TemplateContract, schema::TemplateSchema, source::template_path};
use super::{
    FindingCache, Identity, IdentityField, LocatedImage, Package, ResolvedPackage,
    kind::{
        DependencyResolver, Distribution, Example, Interface, Labels, OciArtifact, Presentation,
        Reader, Reviewer, Skeleton, skeleton,
    },
};
use crate::package::model::{Model, PARAMETERS_MODEL_ID};

pub(super) struct Dm;

impl Reader for Dm {
    fn kind(&self) -> Kind {
        Kind::Dm
    }

    fn marker_files(&self, name: &Name) -> Vec<String> {
        source::top_level_names(name)
    }

    fn may_declare_dependencies(&self, file: &str) -> bool {
        source::is_template(file)
    }

    fn read(&self, id: &VersionId, folder: Folder, cache: &FindingCache) -> Package {
        let Folder {
            files,
            mut findings,
        } = folder;
        let mut package = Package::default();
        if self
            .marker_files(&id.name)
            .iter()
            .all(|marker| files.contains_key(marker))
        {
            let message = format!("there are two templates, {0}.jinja and {0}.py", id.name);
            findings.push(Finding::new(
                Rule::LayoutInvalid,
                "",
                message,
                "rename one of them",
            ));
        }
        for (path, blob) in &files {
            let (rule, check): (_, fn(&str) -> _) = match path.rsplit_once('.') {
                Some((_, "jinja")) => (Rule::TemplateSyntax, jinja::check),
                Some((_, "py")) => (Rule::PythonSyntax, python::check),
                _ => continue,
            };
            findings.extend(cache.get_or_check(rule, path, blob, |bytes| {
                let error = text::decode(bytes).and_then(check).err();
                error
                    .map(|error| error.into_finding(rule, ""))
                    .into_iter()
                    .collect()
            }));
            // A Python file that is not UTF-8 is still published, so its references still count.
            package.requirements.extend(references::scan(
                path,
                &String::from_utf8_lossy(text::strip_bom(blob.bytes())),
            ));
        }
        let template = template_path(&id.name, &files);
        let schema =
            TemplateSchema::check(&template, &files, &mut PatternSet::default(), &mut findings);
        if let Some(schema) = &schema {
            package.metadata = schema.metadata();
        }
        let schema = schema.filter(|schema| schema.compiled.exceeded_limit().is_none());
        findings.extend(schema.iter().flat_map(TemplateSchema::check_defaults));
        findings.extend(example::check(&id.name, &template, &files, schema.as_ref()));
        Package {
            files,
            findings,
            ..package
        }
    }

    fn name_from_paths(&self, paths: &[&str]) -> Option<Name> {
        [".schema", ""].into_iter().find_map(|suffix| {
            let stems = paths.iter().filter_map(|path| {
                let path = path.strip_suffix(suffix)?;
                (path.strip_suffix(".jinja").or(path.strip_suffix(".py"))?)
                    .parse()
                    .ok()
            });
            let [only] = <[Name; 1]>::try_from(stems.collect::<Vec<_>>()).ok()?;
            Some(only)
        })
    }

    fn manifest(&self, marker: String) -> (String, Language) {
        (marker + ".schema", Language::Yaml(Dialect::Python))
    }

    fn identify(&self, manifest: &[u8]) -> Result<Identity, SyntaxError> {
        let schema = read_yaml(manifest, Dialect::Python)?;
        let pointer = "/info/version";
        let text = schema.value.pointer(pointer).and_then(Value::as_str);
        let text = schema.plain_text(pointer).or(text).map(str::to_owned);
        Ok(Identity {
            name: None,
            version: IdentityField::new(pointer, text, schema.position(pointer)),
        })
    }
}

impl Interface for Dm {
    fn schema(&self, name: &Name, files: &Files) -> serde_json::Result<Box<RawValue>> {
        let schema = TemplateSchema::of(&template_path(name, files), files);
        to_raw_value(&schema.map_or_else(schema::permissive_schema, |schema| schema.json))
    }

    fn models(&self, name: &Name, files: &Files) -> Vec<Model> {
        vec![model::model(name, files)]
    }

    fn contract(
        &self,
        name: &Name,
        files: &Files,
        model: Option<&str>,
    ) -> Option<Box<dyn Contract>> {
        model
            .is_none_or(|id| id == PARAMETERS_MODEL_ID)
            .then_some(())?;
        Some(Box::new(TemplateContract(TemplateSchema::of(
            &template_path(name, files),
            files,
        ))))
    }
}

impl Reviewer for Dm {
    fn review(&self, package: &ResolvedPackage, _: bool) -> Vec<Finding> {
        [review::review(package), model::review(package)].concat()
    }

    fn check_dependency_values(
        &self,
        package: &ResolvedPackage,
        _: &Files,
        resolve: DependencyResolver<'_>,
    ) -> Vec<Finding> {
        dependency_values::check(&package.id.name, &package.files, resolve)
    }

    fn examples(&self, name: &Name, folder: &Files) -> Vec<Example> {
        let uses = example::properties(name, &template_path(name, folder), folder);
        uses.into_iter()
            .map(|(path, properties)| (path, Ok(properties)))
            .collect()
    }

    fn images(&self, package: &ResolvedPackage) -> Vec<LocatedImage> {
        review::images(package)
    }
}

impl Distribution for Dm {
    fn oci_artifact(&self, id: &VersionId, metadata: &Metadata, _: Option<Digest>) -> OciArtifact {
        OciArtifact {
            artifact_type: Some("application/vnd.charthouse.dm.template.v1"),
            ..OciArtifact::standard(id, metadata)
        }
    }
}

impl Presentation for Dm {
    fn labels(&self) -> Labels {
        Labels {
            one: "A Deployment Manager template",
            many: "DM templates",
        }
    }

    fn skeleton(&self) -> Skeleton {
        skeleton![
            "NAME.jinja",
            "NAME.jinja.schema",
            "README.md",
            "example.yaml"
        ]
    }
}
