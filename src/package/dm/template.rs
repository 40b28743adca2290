//! The interface through which a renderer uses a version's templates.

use std::collections::BTreeMap;

use charthouse_core::{Dependency, Files, Finding, Name};
use charthouse_syntax::{
    jinja::worker::ExpansionError,
    schema::{PatternSet, Violation},
};
use serde_json::Value;

use super::{
    expand::{expand, format_findings},
    imports::Imports,
    references,
    schema::TemplateSchema,
    source::{self, template_path},
};

/// Why a template can't be expanded. Each message starts with the file that is at fault.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TemplateError {
    /// A schema is unusable, or an import is not text.
    #[error("{}", format_findings(.0))]
    InvalidFiles(Vec<Finding>),
    #[error("{schema}: {}; {}", .violation.message, .violation.help)]
    Defaults {
        schema: String,
        violation: Box<Violation>,
    },
    #[error(transparent)]
    Expansion(#[from] ExpansionError),
}

pub(crate) struct DmTemplates<'a> {
    files: &'a Files,
    imports: Imports<'a>,
    /// The path of the top-level template.
    pub(crate) top_level_path: String,
}

/// What the `type` of a resource refers to.
pub(crate) enum ResourceType<'a> {
    Local(&'a str),
    Reference(Dependency),
    /// A template that is missing from the version.
    Missing,
    Primitive,
}

impl<'a> DmTemplates<'a> {
    pub(crate) fn of(name: &Name, files: &'a Files) -> Self {
        Self {
            files,
            imports: Imports::of(name, files),
            top_level_path: template_path(name, files),
        }
    }

    /// Resolves the resource type `kind` as it is used in the template at `from`.
    pub(crate) fn resolve_type(&self, from: &str, kind: &str) -> ResourceType<'a> {
        let local = self.imports.find(from, kind);
        match (local, references::dependency(kind)) {
            (Some(path), _) if source::is_template(path) => ResourceType::Local(path),
            (_, Some(dependency)) => ResourceType::Reference(dependency),
            _ if source::is_template(kind) => ResourceType::Missing,
            _ => ResourceType::Primitive,
        }
    }

    /// Returns `given` merged with the defaults of the template at `path`, and its schema
    /// violations. Fails if the schema is unusable, because the defaults are then unknown.
    pub(crate) fn merge_and_validate(
        &self,
        path: &str,
        given: &Value,
    ) -> Result<(Value, Vec<Violation>), TemplateError> {
        let mut errors = Vec::new();
        let schema =
            TemplateSchema::check(path, self.files, &mut PatternSet::default(), &mut errors);
        errors.retain(Finding::withholds);
        if !errors.is_empty() {
            return Err(TemplateError::InvalidFiles(errors));
        }
        let Some(schema) = schema else {
            return Ok((given.clone(), Vec::new()));
        };
        let filled = schema.with_defaults(given);
        let filled = filled.map_err(|violation| TemplateError::Defaults {
            schema: schema.path.clone(),
            violation: Box::new(violation),
        })?;
        Ok((filled, schema.violations(given)))
    }

    /// Returns the text of each import, by name.
    pub(crate) fn import_texts(&self) -> Result<BTreeMap<&str, &'a str>, TemplateError> {
        self.imports.texts().map_err(TemplateError::InvalidFiles)
    }

    /// Returns the name and the path of each import.
    pub(crate) fn imports(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.imports.named()
    }

    /// Returns the output of the Jinja template at `path`.
    pub(crate) fn expand_jinja(
        &self,
        path: &str,
        env: &Value,
        properties: &Value,
    ) -> Result<String, TemplateError> {
        Ok(expand(self.files, &self.imports, path, env, properties)?.text)
    }
}
