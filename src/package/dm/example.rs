//! Reads and checks the example configuration of a template.

use charthouse_core::{Files, Finding, Name, Rule};
use charthouse_syntax::{read_yaml, yaml::Dialect};
use serde_json::Value;

use super::{references, schema::TemplateSchema};

pub(super) fn paths(name: &Name) -> [String; 2] {
    ["example.yaml".to_owned(), format!("{name}.yaml")]
}

/// Returns the example's path and the properties for each use of the template in an example.
pub(super) fn properties(name: &Name, template: &str, files: &Files) -> Vec<(String, Value)> {
    let read = |path: &str| read_yaml(files.get(path)?.bytes(), Dialect::Python).ok();
    let mut found = Vec::new();
    for path in paths(name) {
        let Some(example) = read(&path) else { continue };
        let uses = template_uses(name, template, &example.value).into_iter();
        found.extend(uses.map(|(_, properties)| (path.clone(), properties.clone())));
    }
    found
}

pub(super) fn check(
    name: &Name,
    template: &str,
    files: &Files,
    schema: Option<&TemplateSchema>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for path in paths(name) {
        let Some(blob) = files.get(&path) else {
            continue;
        };
        let example = match read_yaml(blob.bytes(), Dialect::Python) {
            Ok(example) => example,
            Err(error) => {
                findings.push(error.into_finding(Rule::ExampleInvalid, &path));
                continue;
            }
        };
        for (index, properties) in template_uses(name, template, &example.value) {
            for mut violation in schema
                .iter()
                .flat_map(|schema| schema.violations(properties))
            {
                violation
                    .pointer
                    .insert_str(0, &format!("/resources/{index}/properties"));
                findings.push(violation.finding(Rule::ExampleInvalid, &path, &example));
            }
        }
    }
    findings
}

/// Returns the index and the properties of each resource in `example` whose type is this template.
fn template_uses<'a>(name: &Name, template: &str, example: &'a Value) -> Vec<(usize, &'a Value)> {
    let is_file = |path: &Value| {
        path.as_str()
            .is_some_and(|path| path.rsplit('/').next() == Some(template))
    };
    let is_template = |kind: &Value| {
        let mut imports = example["imports"].as_array().into_iter().flatten();
        let reference = kind.as_str().and_then(references::dependency);
        is_file(kind)
            || imports.any(|import| import["name"] == *kind && is_file(&import["path"]))
            || reference.is_some_and(|reference| reference.name == name.as_str())
    };
    let resources = example["resources"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate();
    let own = resources
        .filter(|(_, resource)| resource["type"].is_string() && is_template(&resource["type"]));
    own.map(|(index, resource)| (index, &resource["properties"]))
        .collect()
}
