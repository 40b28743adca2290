//! Expands Deployment Manager templates through their imports and references until only primitive
//! resources remain.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use charthouse_core::{Kind, Rule, limits, shorten};
use charthouse_syntax::yaml::{self, Dialect};
use serde_json::{Value, json};

use super::{PackageResolver, RenderError, RenderSettings, error::ResourceError, python::Python};
use crate::package::{DmTemplates, ResolvedPackage, ResourceType};

/// Returns the primitive resources, each with a `name`, a `type` and `properties`.
pub(super) fn render(
    version: &ResolvedPackage,
    values: &Value,
    resolve: PackageResolver<'_>,
    options: &RenderSettings,
) -> Result<Vec<Value>, RenderError> {
    let mut expander = Expander {
        resolve,
        options,
        started: Instant::now(),
        python: None,
        resolved: HashMap::new(),
        chain: Vec::new(),
        expansions: 0,
        bytes: 0,
        names: HashSet::new(),
        primitives: Vec::new(),
    };
    let templates = DmTemplates::of(&version.id.name, &version.files);
    let top =
        json!({"name": options.release, "type": templates.top_level_path, "properties": values});
    match expander.expand(version, &templates, &templates.top_level_path, &top) {
        Ok(()) => Ok(expander.primitives),
        Err(error) => Err(RenderError::InTemplates {
            chain: expander.chain,
            error: Box::new(error),
        }),
    }
}

struct Expander<'a> {
    resolve: PackageResolver<'a>,
    options: &'a RenderSettings,
    started: Instant,
    python: Option<Python>,
    resolved: HashMap<String, Arc<ResolvedPackage>>,
    /// The templates being expanded, outermost first. After an error, it shows where that occurred.
    chain: Vec<String>,
    expansions: usize,
    bytes: usize,
    /// The names of the primitive resources, which must be unique in the whole deployment.
    names: HashSet<String>,
    primitives: Vec<Value>,
}

fn reject<T>(path: &str, error: ResourceError) -> Result<T, RenderError> {
    Err(RenderError::Resource {
        path: path.to_owned(),
        error,
    })
}

fn check_limit(count: usize, limit: usize, unit: &'static str) -> Result<(), RenderError> {
    if count > limit {
        return Err(RenderError::ExpansionTooLarge { limit, unit });
    }
    Ok(())
}

impl Expander<'_> {
    /// Expands `instance`, a resource whose type is the template at `path` in `version`.
    fn expand(
        &mut self,
        version: &ResolvedPackage,
        templates: &DmTemplates<'_>,
        path: &str,
        instance: &Value,
    ) -> Result<(), RenderError> {
        let name = shorten(instance["name"].as_str().unwrap_or_default(), 80);
        self.chain.push(format!("`{name}` ({version} {path})"));
        self.expansions += 1;
        check_limit(self.chain.len(), limits::RENDER_DEPTH, "levels")?;
        check_limit(self.expansions, limits::RENDER_TEMPLATES, "templates")?;
        let time_limit = self.options.time_limit;
        if self.started.elapsed() > time_limit {
            return Err(RenderError::ExpansionTooSlow(time_limit));
        }
        let text = self.run_template(version, templates, path, instance)?;
        self.bytes += text.len();
        check_limit(
            self.bytes.div_ceil(1 << 20),
            limits::RENDER_BYTES >> 20,
            "MiB",
        )?;
        let mut siblings = HashSet::new();
        for resource in parse_resources(path, &text)? {
            let (Some(name), Some(kind)) = (
                yaml::helm_string(&resource["name"]).filter(|name| !name.is_empty()),
                resource["type"].as_str(),
            ) else {
                return reject(path, ResourceError::Incomplete);
            };
            let type_use = templates.resolve_type(path, kind);
            let is_primitive = matches!(type_use, ResourceType::Primitive);
            if !siblings.insert(name.clone()) || (is_primitive && !self.names.insert(name.clone()))
            {
                return reject(path, ResourceError::Duplicate { name });
            }
            let mut resource = resource.clone();
            resource["name"] = name.into();
            if resource["properties"].is_null() {
                resource["properties"] = json!({});
            }
            match type_use {
                ResourceType::Primitive => {
                    self.primitives.push(resource);
                    check_limit(self.primitives.len(), limits::RENDER_RESOURCES, "resources")?;
                }
                ResourceType::Local(path) => self.expand(version, templates, path, &resource)?,
                ResourceType::Missing => {
                    let file = kind.to_owned();
                    return reject(path, ResourceError::MissingTemplate { file });
                }
                ResourceType::Reference(dependency) => {
                    let found = match self.resolved.get(kind) {
                        Some(found) => found.clone(),
                        None => (self.resolve)(&dependency).map_err(|cause| {
                            RenderError::Dependency {
                                path: path.to_owned(),
                                cause,
                            }
                        })?,
                    };
                    if found.kind != Kind::Dm {
                        let package = found.to_string();
                        return reject(path, ResourceError::NotATemplate { package });
                    }
                    self.resolved.insert(kind.to_owned(), found.clone());
                    let templates = DmTemplates::of(&found.id.name, &found.files);
                    self.expand(&found, &templates, &templates.top_level_path, &resource)?;
                }
            }
        }
        self.chain.pop();
        Ok(())
    }

    /// Runs one template and returns its output.
    fn run_template(
        &mut self,
        version: &ResolvedPackage,
        templates: &DmTemplates<'_>,
        path: &str,
        instance: &Value,
    ) -> Result<String, RenderError> {
        let (properties, violations) =
            templates.merge_and_validate(path, &instance["properties"])?;
        // Violations are only warnings: some published templates violate each other's schemas and
        // still work, and their users can't fix that.
        for violation in violations {
            let message = format!("{}; in {}", violation.message, self.chain.join(" > "));
            tracing::warn!("{}", message.replace(char::is_control, " "));
        }
        let env = json!({
            "deployment": self.options.release,
            "project": "project",
            "name": instance["name"],
            "type": instance["type"],
        });
        if !path.ends_with(".py") {
            return Ok(templates.expand_jinja(path, &env, &properties)?);
        }
        let python = (self.python.take()).map_or_else(|| Python::find(self.options), Ok)?;
        (self.python.insert(python)).expand(&version.files, templates, path, &env, &properties)
    }
}

fn parse_resources(path: &str, text: &str) -> Result<Vec<Value>, RenderError> {
    let mut output =
        yaml::parse(text, Dialect::Python).map_err(|error| RenderError::TemplateOutputNotYaml {
            path: path.to_owned(),
            finding: Box::new(error.into_finding(Rule::TemplateSyntax, "its output")),
        })?;
    match output.value.get_mut("resources").map(Value::take) {
        Some(Value::Array(resources)) => Ok(resources),
        Some(Value::Null) => Ok(Vec::new()),
        _ => reject(path, ResourceError::NoList),
    }
}
