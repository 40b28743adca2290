//! A version's templates, as a renderer needs them.

use serde_json::Value;

use super::{
    expand::expand, imports::Imports, references, schema::TemplateSchema, source, template_path,
};
use crate::{
    domain::{Dependency, Files, Name},
    syntax::schema::Violation,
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
    pub(crate) fn properties(&self, path: &str, given: &Value) -> (Value, Vec<Violation>) {
        let schema = TemplateSchema::of(path, self.files);
        let contract: &dyn crate::model::Contract = &schema;
        (contract.merged(given), contract.rejections(given))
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
