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

use charthouse_core::{Files, Finding, Folder, Kind, Name, Rule, VersionId};
use charthouse_syntax::{
    jinja, python,
    schema::{Contract, PatternSet},
    text,
};
use serde_json::value::{RawValue, to_raw_value};
pub(crate) use template::{DmTemplates, ResourceType};

use self::{contract::TemplateContract, schema::TemplateSchema, source::template_path};
use super::{DependencyResolver, Example, FindingCache, Format, LocatedImage, Package, Subject};
use crate::package::model::{Model, PARAMETERS_MODEL_ID};

pub(super) struct Dm;

impl Format for Dm {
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
                &String::from_utf8_lossy(blob.bytes()),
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

    fn review(&self, subject: Subject<'_>) -> Vec<Finding> {
        [review::review(subject), model::review(subject)].concat()
    }

    fn check_dependency_values(
        &self,
        subject: Subject<'_>,
        _: &Files,
        resolve: DependencyResolver<'_>,
    ) -> Vec<Finding> {
        dependency_values::check(subject.name, subject.files, resolve)
    }

    fn examples(&self, name: &Name, folder: &Files) -> Vec<Example> {
        let uses = example::properties(name, &template_path(name, folder), folder);
        uses.into_iter()
            .map(|(path, properties)| (path, Ok(properties)))
            .collect()
    }

    fn images(&self, subject: Subject<'_>) -> Vec<LocatedImage> {
        review::images(subject)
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

    fn schema(&self, name: &Name, files: &Files) -> serde_json::Result<Box<RawValue>> {
        let schema = TemplateSchema::of(&template_path(name, files), files);
        to_raw_value(&schema.map_or_else(schema::permissive_schema, |schema| schema.json))
    }
}
