//! A version's templates, as a renderer needs them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    expand::expand, imports::Imports, references, schema::TemplateSchema, source, template_path,
};
use crate::{
    domain::{Dependency, Files, Finding, Name},
    syntax::schema::{Patterns, Violation},
};

pub(crate) struct Templates<'a> {
    files: &'a Files,
    imports: Imports<'a>,
    /// The path of the top-level template.
    pub(crate) top: String,
}

/// What the `type` of a resource means.
pub(crate) enum TypeUse<'a> {
    Local(&'a str),
    Reference(Dependency),
    /// A template that the version does not have.
    Missing,
    Primitive,
}

impl<'a> Templates<'a> {
    pub(crate) fn of(name: &Name, files: &'a Files) -> Self {
        Self {
            files,
            imports: Imports::of(name, files),
            top: template_path(name, files),
        }
    }

    /// What `kind` means in the template at `from`.
    pub(crate) fn meaning(&self, from: &str, kind: &str) -> TypeUse<'a> {
        let local = self.imports.find(from, kind);
        match (local, references::dependency(kind)) {
            (Some(path), _) if source::is_template(path) => TypeUse::Local(path),
            (_, Some(dependency)) => TypeUse::Reference(dependency),
            _ if source::is_template(kind) => TypeUse::Missing,
            _ => TypeUse::Primitive,
        }
    }

    /// `given` with the defaults of the template at `path`, and what its schema has against it.
    /// It fails if the schema can't be used, since the defaults are then unknown.
    pub(crate) fn properties(
        &self,
        path: &str,
        given: &Value,
    ) -> Result<(Value, Vec<Violation>), String> {
        let mut faults = Vec::new();
        let schema = TemplateSchema::check(path, self.files, &mut Patterns::default(), &mut faults);
        faults.retain(Finding::withholds);
        if !faults.is_empty() {
            return Err(in_words(&faults));
        }
        let Some(schema) = schema else {
            return Ok((given.clone(), Vec::new()));
        };
        let filled = schema.with_defaults(given);
        let filled =
            filled.map_err(|it| format!("{}: {}; {}", schema.path, it.message, it.help))?;
        Ok((filled, schema.violations(given)))
    }

    /// The text of each import by its name. An error starts with the file that is not text.
    pub(crate) fn import_texts(&self) -> Result<BTreeMap<&str, &'a str>, String> {
        self.imports.texts().map_err(|faults| in_words(&faults))
    }

    /// The path of each import by its name.
    pub(crate) fn imports(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.imports.named()
    }

    /// What the Jinja template at `path` writes. An error starts with the file and the line.
    pub(crate) fn jinja(
        &self,
        path: &str,
        env: &Value,
        properties: &Value,
    ) -> Result<String, String> {
        let expansion = expand(self.files, &self.imports, path, env, properties);
        expansion.map(|it| it.text).map_err(|it| it.to_string())
    }
}

/// Each finding with its place and its fix, on a line of its own.
pub(super) fn in_words(findings: &[Finding]) -> String {
    let lines: Vec<String> = findings.iter().map(ToString::to_string).collect();
    lines.join("\n")
}
