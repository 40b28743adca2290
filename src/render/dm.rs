//! DM templates, expanded through imports and references until only primitives are left.

use std::{
    collections::{HashMap, HashSet},
    time::Instant,
};

use serde_json::{Value, json};

use super::{Failure, Options, Renderable, Resolve, python::Python};
use crate::{
    domain::{Kind, limits, shorten},
    package::{Templates, TypeUse},
    syntax::yaml::{self, Dialect},
};

/// The primitives, each with `name`, `type` and `properties`.
pub(super) fn render(
    what: &Renderable,
    values: &Value,
    resolve: Resolve<'_>,
    options: &Options,
) -> Result<Vec<Value>, Failure> {
    let mut walk = Walk {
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
    let templates = Templates::of(&what.name, &what.files);
    let top = json!({"name": options.release, "type": templates.top, "properties": values});
    match walk.expand(what, &templates, &templates.top, &top) {
        Ok(()) => Ok(walk.primitives),
        Err(failure) => {
            Err(failure.reworded(|text| format!("{text}; in {}", walk.chain.join(" > "))))
        }
    }
}

struct Walk<'a> {
    resolve: Resolve<'a>,
    options: &'a Options,
    started: Instant,
    python: Option<Python>,
    resolved: HashMap<String, Renderable>,
    /// The templates being expanded, outermost first. A failure leaves it as it stands.
    chain: Vec<String>,
    expansions: usize,
    bytes: usize,
    names: HashSet<String>,
    primitives: Vec<Value>,
}

fn refuse<T>(why: String) -> Result<T, Failure> {
    Err(Failure::Refused(why))
}

fn within(count: usize, limit: usize, unit: &str) -> Result<(), Failure> {
    if count > limit {
        return refuse(format!("the expansion is over the limit of {limit} {unit}"));
    }
    Ok(())
}

impl Walk<'_> {
    /// Expands `instance`, a resource whose type is the template at `path` of `what`.
    fn expand(
        &mut self,
        what: &Renderable,
        templates: &Templates<'_>,
        path: &str,
        instance: &Value,
    ) -> Result<(), Failure> {
        let name = shorten(instance["name"].as_str().unwrap_or_default(), 80);
        self.chain.push(format!("`{name}` ({} {path})", what.label));
        self.expansions += 1;
        within(self.chain.len(), limits::RENDER_DEPTH, "levels")?;
        within(self.expansions, limits::RENDER_TEMPLATES, "templates")?;
        let time_limit = self.options.time_limit;
        if self.started.elapsed() > time_limit {
            return refuse(format!("it ran over the time limit of {time_limit:?}"));
        }
        let text = self.run(what, templates, path, instance)?;
        self.bytes += text.len();
        within(
            self.bytes.div_ceil(1 << 20),
            limits::RENDER_BYTES >> 20,
            "MiB",
        )?;
        let mut siblings = HashSet::new();
        for resource in resources(path, &text)? {
            let (Some(name), Some(kind)) = (
                yaml::helm_string(&resource["name"]).filter(|it| !it.is_empty()),
                resource["type"].as_str(),
            ) else {
                return refuse(format!("{path}: each resource needs a `name` and a `type`"));
            };
            let meaning = templates.meaning(path, kind);
            let is_primitive = matches!(meaning, TypeUse::Primitive);
            if !siblings.insert(name.clone()) || (is_primitive && !self.names.insert(name.clone()))
            {
                let name = shorten(&name, 80);
                return refuse(format!(
                    "{path}: two resources are named `{name}`; rename one"
                ));
            }
            let mut resource = resource.clone();
            resource["name"] = name.into();
            if resource["properties"].is_null() {
                resource["properties"] = json!({});
            }
            match meaning {
                TypeUse::Primitive => {
                    self.primitives.push(resource);
                    within(self.primitives.len(), limits::RENDER_RESOURCES, "resources")?;
                }
                TypeUse::Local(path) => self.expand(what, templates, path, &resource)?,
                TypeUse::Missing => {
                    let kind = shorten(kind, 200);
                    return refuse(format!("{path}: `{kind}` is not a file of this version"));
                }
                TypeUse::Reference(dependency) => {
                    let found = match self.resolved.get(kind) {
                        Some(found) => found.clone(),
                        None => (self.resolve)(&dependency)
                            .or_else(|why| refuse(format!("{path}: {why}")))?,
                    };
                    if found.kind != Kind::Dm {
                        return refuse(format!("{path}: {} is not a DM template", found.label));
                    }
                    self.resolved.insert(kind.to_owned(), found.clone());
                    let templates = Templates::of(&found.name, &found.files);
                    self.expand(&found, &templates, &templates.top, &resource)?;
                }
            }
        }
        self.chain.pop();
        Ok(())
    }

    /// What one template writes.
    fn run(
        &mut self,
        what: &Renderable,
        templates: &Templates<'_>,
        path: &str,
        instance: &Value,
    ) -> Result<String, Failure> {
        let (properties, violations) = templates
            .properties(path, &instance["properties"])
            .or_else(refuse)?;
        // Published templates break each other's schemas and work, and their users can't mend that.
        for violation in violations {
            let words = format!("{}; in {}", violation.message, self.chain.join(" > "));
            tracing::warn!("{}", words.replace(char::is_control, " "));
        }
        let env = json!({
            "deployment": self.options.release,
            "project": "project",
            "name": instance["name"],
            "type": instance["type"],
        });
        if !path.ends_with(".py") {
            return templates.jinja(path, &env, &properties).or_else(refuse);
        }
        let python = (self.python.take()).map_or_else(|| Python::find(self.options), Ok)?;
        (self.python.insert(python)).expand(&what.files, templates, path, &env, &properties)
    }
}

fn resources(path: &str, text: &str) -> Result<Vec<Value>, Failure> {
    let mut output = yaml::parse(text, Dialect::Python).or_else(|error| {
        let finding = error.finding(crate::domain::Rule::TemplateSyntax, "its output");
        let (place, why) = (finding.place(), &finding.message);
        refuse(format!("{path} does not write YAML: {place}: {why}"))
    })?;
    match output.value.get_mut("resources").map(Value::take) {
        Some(Value::Array(resources)) => Ok(resources),
        Some(Value::Null) => Ok(Vec::new()),
        _ => refuse(format!("{path}: its output has no list called `resources`")),
    }
}
