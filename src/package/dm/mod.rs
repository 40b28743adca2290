//! Deployment Manager templates.

mod contract;
mod defaults;
mod example;
mod expand;
mod imports;
mod model;
mod passed;
mod references;
mod review;
mod schema;
mod source;
mod template;

use serde_json::value::{RawValue, to_raw_value};
pub(crate) use template::{Templates, TypeUse};

use self::schema::TemplateSchema;
use super::{Example, Format, ImageUse, Memo, Package, Resolver, Subject};
use crate::{
    domain::{Files, Finding, Kind, Name, Rule, VersionId},
    history::Folder,
    model::{Contract, Model, PARAMETERS},
    syntax::{jinja, python, schema::Patterns, text},
};

pub(super) struct Dm;

impl Format for Dm {
    fn kind(&self) -> Kind {
        Kind::Dm
    }

    fn markers(&self, name: &Name) -> Vec<String> {
        vec![format!("{name}.jinja"), format!("{name}.py")]
    }

    fn may_declare_dependencies(&self, file: &str) -> bool {
        source::is_template(file)
    }

    fn read(&self, id: &VersionId, folder: Folder, memo: &Memo) -> Package {
        let Folder {
            files,
            faults: mut findings,
        } = folder;
        let mut package = Package::default();
        if self
            .markers(&id.name)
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
            findings.extend(memo.findings(rule, path, blob, |bytes| {
                let error = text::decode(bytes).and_then(check).err();
                error
                    .map(|error| error.finding(rule, ""))
                    .into_iter()
                    .collect()
            }));
            package.requirements.extend(references::scan(
                path,
                &String::from_utf8_lossy(blob.bytes()),
            ));
        }
        let template = template_path(&id.name, &files);
        let schema =
            TemplateSchema::check(&template, &files, &mut Patterns::default(), &mut findings);
        if let Some(schema) = &schema {
            package.metadata = schema.metadata();
        }
        let schema = schema.filter(|it| it.compiled.excess().is_none());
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

    fn check_passed_values(
        &self,
        subject: Subject<'_>,
        _: &Files,
        resolve: Resolver<'_>,
    ) -> Vec<Finding> {
        passed::check(subject.name, subject.files, resolve)
    }

    fn examples(&self, name: &Name, folder: &Files) -> Vec<Example> {
        let uses = example::properties(name, &template_path(name, folder), folder);
        uses.into_iter().map(|(path, it)| (path, Ok(it))).collect()
    }

    fn images(&self, subject: Subject<'_>) -> Vec<ImageUse> {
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
        model.is_none_or(|id| id == PARAMETERS).then_some(())?;
        Some(Box::new(TemplateSchema::of(
            &template_path(name, files),
            files,
        )))
    }

    fn schema(&self, name: &Name, files: &Files) -> serde_json::Result<Box<RawValue>> {
        let schema = TemplateSchema::of(&template_path(name, files), files);
        to_raw_value(&schema.map_or_else(schema::open, |schema| schema.json))
    }
}

/// The top-level template of a version.
fn template_path(name: &Name, files: &Files) -> String {
    Dm.markers(name)
        .into_iter()
        .find(|marker| files.contains_key(marker))
        .unwrap_or_default()
}
