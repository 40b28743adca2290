//! Expands Deployment Manager templates through their imports and references until only primitive
//! resources remain.

use std::{
    collections::{HashMap, HashSet},
    time::Instant,
};

use charthouse_core::{Kind, limits, shorten};
use charthouse_syntax::yaml::{self, Dialect};
use serde_json::{Value, json};

use super::{RenderError, RenderSettings, Renderable, RenderableResolver, python::Python};
use crate::package::{DmTemplates, ResourceType};

/// Returns the primitive resources, each with a `name`, a `type` and `properties`.
pub(super) fn render(
    version: &Renderable,
    values: &Value,
    resolve: RenderableResolver<'_>,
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
    let templates = DmTemplates::of(&version.name, &version.files);
    let top =
        json!({"name": options.release, "type": templates.top_level_path, "properties": values});
    match expander.expand(version, &templates, &templates.top_level_path, &top) {
        Ok(()) => Ok(expander.primitives),
        Err(failure) => {
            Err(failure.map_message(|text| format!("{text}; in {}", expander.chain.join(" > "))))
        }
    }
}

struct Expander<'a> {
    resolve: RenderableResolver<'a>,
    options: &'a RenderSettings,
    started: Instant,
    python: Option<Python>,
    resolved: HashMap<String, Renderable>,
    /// The templates being expanded, outermost first. After an error, it shows where that occurred.
    chain: Vec<String>,
    expansions: usize,
    bytes: usize,
    /// The names of the primitive resources, which must be unique in the whole deployment.
    names: HashSet<String>,
    primitives: Vec<Value>,
}

fn reject<T>(reason: String) -> Result<T, RenderError> {
    Err(RenderError::Rejected(reason))
}

fn check_limit(count: usize, limit: usize, unit: &str) -> Result<(), RenderError> {
    if count > limit {
        return reject(format!("the expansion is over the limit of {limit} {unit}"));
    }
    Ok(())
}

impl Expander<'_> {
    /// Expands `instance`, a resource whose type is the template at `path` in `version`.
    fn expand(
        &mut self,
        version: &Renderable,
        templates: &DmTemplates<'_>,
        path: &str,
        instance: &Value,
    ) -> Result<(), RenderError> {
        let name = shorten(instance["name"].as_str().unwrap_or_default(), 80);
        self.chain
            .push(format!("`{name}` ({} {path})", version.label));
        self.expansions += 1;
        check_limit(self.chain.len(), limits::RENDER_DEPTH, "levels")?;
        check_limit(self.expansions, limits::RENDER_TEMPLATES, "templates")?;
        let time_limit = self.options.time_limit;
        if self.started.elapsed() > time_limit {
            return reject(format!(
                "the expansion ran over the time limit of {time_limit:?}"
            ));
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
                return reject(format!("{path}: each resource needs a `name` and a `type`"));
            };
            let type_use = templates.resolve_type(path, kind);
            let is_primitive = matches!(type_use, ResourceType::Primitive);
            if !siblings.insert(name.clone()) || (is_primitive && !self.names.insert(name.clone()))
            {
                let name = shorten(&name, 80);
                return reject(format!(
                    "{path}: two resources are named `{name}`; rename one"
                ));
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
                    let kind = shorten(kind, 200);
                    return reject(format!("{path}: `{kind}` is not a file of this version"));
                }
                ResourceType::Reference(dependency) => {
                    let found = match self.resolved.get(kind) {
                        Some(found) => found.clone(),
                        None => (self.resolve)(&dependency)
                            .or_else(|reason| reject(format!("{path}: {reason}")))?,
                    };
                    if found.kind != Kind::Dm {
                        return reject(format!("{path}: {} is not a DM template", found.label));
                    }
                    self.resolved.insert(kind.to_owned(), found.clone());
                    let templates = DmTemplates::of(&found.name, &found.files);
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
        version: &Renderable,
        templates: &DmTemplates<'_>,
        path: &str,
        instance: &Value,
    ) -> Result<String, RenderError> {
        let (properties, violations) = templates
            .merge_and_validate(path, &instance["properties"])
            .or_else(reject)?;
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
            return templates
                .expand_jinja(path, &env, &properties)
                .or_else(reject);
        }
        let python = (self.python.take()).map_or_else(|| Python::find(self.options), Ok)?;
        (self.python.insert(python)).expand(&version.files, templates, path, &env, &properties)
    }
}

fn parse_resources(path: &str, text: &str) -> Result<Vec<Value>, RenderError> {
    let mut output = yaml::parse(text, Dialect::Python).or_else(|error| {
        let finding = error.into_finding(charthouse_core::Rule::TemplateSyntax, "its output");
        let (location, reason) = (finding.location(), &finding.message);
        reject(format!(
            "{path} does not produce valid YAML: {location}: {reason}"
        ))
    })?;
    match output.value.get_mut("resources").map(Value::take) {
        Some(Value::Array(parse_resources)) => Ok(parse_resources),
        Some(Value::Null) => Ok(Vec::new()),
        _ => reject(format!("{path}: its output has no list called `resources`")),
    }
}
