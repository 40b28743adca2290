//! The properties that a Jinja template passes to other templates, against their schemas.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};

use super::{
    example, expand::expand, imports::Imports, references, schema::TemplateSchema, source,
    template_path,
};
use crate::{
    domain::{Files, Finding, Name, Position, Rule, shorten},
    package::{Resolver, gaps::is_left_to_user},
    syntax::{
        document,
        jinja::worker::Failure,
        schema::{Patterns, Violation, ViolationKind},
        yaml::{self, Dialect},
    },
};

/// Templates to expand for one version. They may use each other without end.
const MOST_EXPANSIONS: usize = 100;

/// How far properties are what a user would really give.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    Example,
    Defaults,
    /// Defaults, in a template that needs more than those.
    Gaps,
}

impl Basis {
    /// Whether `violation` is the template's fault, whatever a user would add.
    fn proves(self, violation: &Violation, properties: &Value) -> bool {
        let value = properties
            .pointer(&violation.pointer)
            .unwrap_or(&Value::Null);
        match self {
            _ if violation.kind == ViolationKind::Unknown => true,
            // It is replaced when the resources are deployed.
            _ if value.as_str().is_some_and(|text| text.contains("$(")) => false,
            Self::Example => true,
            Self::Defaults => {
                violation.kind == ViolationKind::Missing || !is_left_to_user(violation, properties)
            }
            Self::Gaps => violation.kind == ViolationKind::Type && value.is_array(),
        }
    }
}

pub(super) fn check(name: &Name, files: &Files, resolve: Resolver<'_>) -> Vec<Finding> {
    let imports = Imports::of(name, files);
    let top = template_path(name, files);

    let given = example::properties(name, &top, files).into_iter();
    let mut pending: VecDeque<_> = given
        .map(|(_, it)| (top.as_str(), name.to_string(), it, Basis::Example))
        .collect();
    if pending.is_empty() {
        pending.push_back((&top, name.to_string(), json!({}), Basis::Defaults));
    }
    let mut schemas = HashMap::new();
    let mut patterns = Patterns::default();
    // A schema that can't be used has a finding of its own.
    let mut schema_of = |path: &str, files: &Files| {
        TemplateSchema::check(path, files, &mut patterns, &mut Vec::new())
            .filter(|it| it.compiled.excess().is_none())
    };
    let mut findings: Vec<Finding> = Vec::new();
    let mut expansions = 0;
    while let Some((path, instance, given, basis)) = pending.pop_front() {
        expansions += 1;
        if expansions > MOST_EXPANSIONS {
            tracing::warn!(
                "{name}: the properties that it passes on are checked only for its first {MOST_EXPANSIONS} templates"
            );
            break;
        }
        let env =
            json!({"deployment": "example", "project": "example", "name": instance, "type": path});
        let (resources, basis) = match resources(files, &imports, path, &env, given, basis) {
            Some(Ok(both)) => both,
            Some(Err(why)) => {
                let why = why.replace(char::is_control, " ");
                tracing::warn!("{name}: the properties that it passes on are not checked: {why}");
                break;
            }
            None => continue,
        };
        let code = source::code(files, path);
        for (index, resource) in resources.iter().enumerate().take(source::MOST_FINDINGS) {
            let (Some(kind), properties) = (resource["type"].as_str(), &resource["properties"])
            else {
                continue;
            };
            let instance = yaml::helm_string(&resource["name"]).unwrap_or_default();
            let local = imports
                .find(path, kind)
                .filter(|it| source::is_template(it));
            pending.extend(local.map(|it| (it, instance.clone(), properties.clone(), basis)));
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
                .filter(|it| basis.proves(it, properties))
            {
                let earlier = resources[..index]
                    .iter()
                    .filter(|it| it["type"] == kind)
                    .count();
                let at = locate(&code, kind, earlier, &violation.pointer);
                let message = format!(
                    "for `{}`, a {target}, {}",
                    shorten(&instance, 80),
                    violation.message
                );
                let finding =
                    Finding::new(Rule::DependencyValuesInvalid, path, message, violation.help)
                        .at(at);
                if findings.len() < source::MOST_FINDINGS && !findings.contains(&finding) {
                    findings.push(finding);
                }
            }
        }
    }
    findings
}

/// What the template makes of `given`. One that can't be expanded here proves nothing, since it
/// may use what only Deployment Manager has. An error is a limit that it went over.
fn resources(
    files: &Files,
    imports: &Imports<'_>,
    path: &str,
    env: &Value,
    given: Value,
    basis: Basis,
) -> Option<Result<(Vec<Value>, Basis), String>> {
    path.ends_with(".jinja").then_some(())?;
    let (properties, is_valid) = match TemplateSchema::of(path, files) {
        Some(schema) => (
            schema.with_defaults(&given).ok()?,
            schema.violations(&given).is_empty(),
        ),
        None => (given, basis == Basis::Example),
    };
    let expansion = match expand(files, imports, path, env, &properties) {
        Err(Failure::Stopped(why)) => return Some(Err(why)),
        other => other.ok()?,
    };
    let mut output = yaml::parse(&expansion.text, Dialect::Python).ok()?.value;
    let Value::Array(resources) = output.get_mut("resources")?.take() else {
        return None;
    };
    let is_whole = is_valid && !expansion.has_gaps;
    Some(Ok((resources, if is_whole { basis } else { Basis::Gaps })))
}

/// Where the template most likely writes the property: after the resource's `type`, and before the next.
fn locate(code: &str, kind: &str, earlier: usize, pointer: &str) -> Option<Position> {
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
        document::steps(pointer)
            .first()
            .map_or("properties", String::as_str)
    );
    let mut lines = (1..end).zip(code.lines()).skip(start.line as usize);
    let written = lines.find_map(|(line, text)| {
        let column = u32::try_from(text.len() - text.trim_start().len() + 1).ok()?;
        text.trim_start()
            .starts_with(&key)
            .then_some(Position { line, column })
    });
    written.or(Some(start))
}
