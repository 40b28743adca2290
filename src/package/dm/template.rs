//! The interface through which a renderer uses a version's templates.

use std::collections::BTreeMap;

use charthouse_core::{Dependency, Files, Finding, Name};
use charthouse_syntax::schema::{PatternSet, Violation};
use serde_json::Value;

use super::{
    expand::{expand, format_findings},
    imports::Imports,
    references,
    schema::TemplateSchema,
    source::{self, template_path},
};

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
    ) -> Result<(Value, Vec<Violation>), String> {
        let mut errors = Vec::new();
        let schema =
            TemplateSchema::check(path, self.files, &mut PatternSet::default(), &mut errors);
        errors.retain(Finding::withholds);
        if !errors.is_empty() {
            return Err(format_findings(&errors));
        }
        let Some(schema) = schema else {
            return Ok((given.clone(), Vec::new()));
        };
        let filled = schema.with_defaults(given);
        let filled = filled.map_err(|violation| {
            format!("{}: {}; {}", schema.path, violation.message, violation.help)
        })?;
        Ok((filled, schema.violations(given)))
    }

    /// Returns the text of each import, by name. An error starts with the path of the file that is
    /// not text.
    pub(crate) fn import_texts(&self) -> Result<BTreeMap<&str, &'a str>, String> {
        self.imports
            .texts()
            .map_err(|errors| format_findings(&errors))
    }

    /// Returns the name and the path of each import.
    pub(crate) fn imports(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.imports.named()
    }

    /// Returns the output of the Jinja template at `path`. An error starts with the file and the
    /// line.
    pub(crate) fn expand_jinja(
        &self,
        path: &str,
        env: &Value,
        properties: &Value,
    ) -> Result<String, String> {
        let expansion = expand(self.files, &self.imports, path, env, properties);
        expansion
            .map(|expansion| expansion.text)
            .map_err(|failure| failure.to_string())
    }
}
