//! Validates the properties that a Jinja template passes to other templates against their schemas.

use std::collections::{HashMap, VecDeque};

use charthouse_core::{Files, Finding, Name, Position, Rule, shorten};
use charthouse_syntax::{
    document,
    jinja::worker::ExpansionError,
    schema::{PatternSet, Violation, ViolationKind},
    text::LineBreaks,
    yaml::{self, Dialect},
};
use serde_json::{Value, json};

use super::{
    example,
    expand::expand,
    imports::Imports,
    references,
    schema::TemplateSchema,
    source::{self, template_path},
};
use crate::package::{DependencyResolver, required_values::is_unset_required_value};

/// The maximum number of expansions for one version, because templates may use each other
/// recursively.
const MAX_EXPANSIONS: usize = 100;

/// Where properties come from, which determines how closely they match what a user would set.
#[derive(Clone, Copy, PartialEq)]
enum PropertyOrigin {
    Example,
    Defaults,
    /// The defaults of a template that requires more values than its defaults provide.
    IncompleteDefaults,
}

impl PropertyOrigin {
    /// Returns whether `violation` is an error in the template, whatever values a user adds.
    fn is_template_error(self, violation: &Violation, properties: &Value) -> bool {
        let value = properties
            .pointer(&violation.pointer)
            .unwrap_or(&Value::Null);
        match self {
            _ if violation.kind == ViolationKind::Unknown => true,
            // A `$(...)` reference is replaced when the resources are deployed.
            _ if value.as_str().is_some_and(|text| text.contains("$(")) => false,
            Self::Example => true,
            Self::Defaults => {
                violation.kind == ViolationKind::Missing
                    || !is_unset_required_value(violation, properties)
            }
            Self::IncompleteDefaults => violation.kind == ViolationKind::Type && value.is_array(),
        }
    }
}

pub(super) fn check(name: &Name, files: &Files, resolve: DependencyResolver<'_>) -> Vec<Finding> {
    let imports = Imports::of(name, files);
    let top = template_path(name, files);

    let given = example::properties(name, &top, files).into_iter();
    let mut pending: VecDeque<_> = given
        .map(|(_, properties)| {
            (
                top.as_str(),
                name.to_string(),
                properties,
                PropertyOrigin::Example,
            )
        })
        .collect();
    if pending.is_empty() {
        pending.push_back((&top, name.to_string(), json!({}), PropertyOrigin::Defaults));
    }
    let mut schemas = HashMap::new();
    let mut patterns = PatternSet::default();
    // An unusable schema is reported separately.
    let mut schema_of = |path: &str, files: &Files| {
        TemplateSchema::check(path, files, &mut patterns, &mut Vec::new())
            .filter(|schema| schema.compiled.exceeded_limit().is_none())
    };
    let mut findings: Vec<Finding> = Vec::new();
    let mut expansions = 0;
    while let Some((path, instance, given, origin)) = pending.pop_front() {
        expansions += 1;
        if expansions > MAX_EXPANSIONS {
            tracing::warn!(
                "{name}: the properties that it passes to other templates are checked only for its first {MAX_EXPANSIONS} templates"
            );
            break;
        }
        let env =
            json!({"deployment": "example", "project": "example", "name": instance, "type": path});
        let (resources, origin) = match expand_resources(files, &imports, path, &env, given, origin)
        {
            Some(Ok(expanded)) => expanded,
            Some(Err(error)) => {
                let reason = error.to_string().replace(char::is_control, " ");
                tracing::warn!(
                    "{name}: the properties that it passes to other templates are not checked: {reason}"
                );
                break;
            }
            None => continue,
        };
        let code = source::read_code(files, path);
        for (index, resource) in resources.iter().enumerate().take(source::MAX_FINDINGS) {
            let (Some(kind), properties) = (resource["type"].as_str(), &resource["properties"])
            else {
                continue;
            };
            let instance = yaml::helm_string(&resource["name"]).unwrap_or_default();
            let local = imports
                .find(path, kind)
                .filter(|file| source::is_template(file));
            pending.extend(local.map(|file| (file, instance.clone(), properties.clone(), origin)));
            let target = schemas
                .entry((path, kind.to_owned()))
                .or_insert_with(|| match local {
                    Some(local) => Some((local.to_owned(), schema_of(local, files)?)),
                    None => {
                        let (id, files) = resolve(&references::dependency(kind)?)?;
                        Some((
                            id.to_string(),
                            schema_of(&template_path(&id.name, &files), &files)?,
                        ))
                    }
                });
            let Some((target, schema)) = target else {
                continue;
            };
            for violation in schema
                .violations(properties)
                .into_iter()
                .filter(|violation| origin.is_template_error(violation, properties))
            {
                let earlier = resources[..index]
                    .iter()
                    .filter(|other| other["type"] == kind)
                    .count();
                let at = locate_property(&code, kind, earlier, &violation.pointer);
                let message = format!(
                    "for `{}`, a {target}, {}",
                    shorten(&instance, 80),
                    violation.message
                );
                let finding =
                    Finding::new(Rule::DependencyValuesInvalid, path, message, violation.help)
                        .at(at);
                if findings.len() < source::MAX_FINDINGS && !findings.contains(&finding) {
                    findings.push(finding);
                }
            }
        }
    }
    findings
}

/// Expands the template with `given`, and returns its resources. Returns `None` if the template
/// can't be expanded here, which is not an error because it may use features that only Deployment
/// Manager has. An `Err` describes a limit that the expansion exceeded.
fn expand_resources(
    files: &Files,
    imports: &Imports<'_>,
    path: &str,
    env: &Value,
    given: Value,
    origin: PropertyOrigin,
) -> Option<Result<(Vec<Value>, PropertyOrigin), ExpansionError>> {
    path.ends_with(".jinja").then_some(())?;
    let (properties, is_valid) = match TemplateSchema::of(path, files) {
        Some(schema) => (
            schema.with_defaults(&given).ok()?,
            schema.violations(&given).is_empty(),
        ),
        None => (given, origin == PropertyOrigin::Example),
    };
    let expansion = match expand(files, imports, path, env, &properties) {
        Err(error @ ExpansionError::Stopped(_)) => return Some(Err(error)),
        other => other.ok()?,
    };
    let mut output = yaml::parse(&expansion.text, Dialect::Python).ok()?.value;
    let Value::Array(resources) = output.get_mut("resources")?.take() else {
        return None;
    };
    let is_complete = is_valid && !expansion.printed_undefined;
    Some(Ok((
        resources,
        if is_complete {
            origin
        } else {
            PropertyOrigin::IncompleteDefaults
        },
    )))
}

/// Returns the likely position of the property in the template: after the resource's `type`, and
/// before the next resource's `type`.
fn locate_property(code: &str, kind: &str, earlier: usize, pointer: &str) -> Option<Position> {
    let types = references::types(code);
    let (_, start) = *types
        .iter()
        .filter(|(text, _)| *text == kind)
        .take(earlier + 1)
        .last()?;
    let is_template =
        |text: &str| source::is_template(text) || references::dependency(text).is_some();
    let end = types
        .iter()
        .find(|(text, at)| *at > start && is_template(text))
        .map_or(u32::MAX, |(_, at)| at.line);
    let key = format!(
        "{}:",
        document::pointer_segments(pointer)
            .first()
            .map_or("properties", String::as_str)
    );
    let mut locator = LineBreaks::Python.locator(code);
    let written = references::lines(code)
        .filter(|(_, text)| text.trim_start().starts_with(&key))
        .map(|(offset, text)| locator.locate(offset + text.len() - text.trim_start().len()))
        .find(|at| at.line > start.line)
        .filter(|at| at.line < end);
    written.or(Some(start))
}
