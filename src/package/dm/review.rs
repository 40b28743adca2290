//! The quality rules that read a DM template's own files.

use charthouse_core::{Files, Finding, Level, Rule};
use charthouse_syntax::{
    read_yaml,
    schema::{Draft, PatternSet},
    text,
    yaml::Dialect,
};
use serde_json::Value;

use super::{
    example,
    imports::Imports,
    schema::TemplateSchema,
    source::{self, template_path},
};
use crate::package::{
    LocatedImage, ResolvedPackage,
    forbidden_keys::{ForbiddenKeyFinder, ForbiddenReadReport},
    ignored, images,
    kind::check_description,
};

pub(super) fn review(package: &ResolvedPackage) -> Vec<Finding> {
    let (name, files) = (&package.id.name, &*package.files);
    let template = template_path(name, files);
    let schema = format!("{template}.schema");
    let mut findings = Vec::from_iter(match files.contains_key(&schema) {
        true => check_description(package, &schema, "add `description` under `info`"),
        false => {
            let message = "this template has no schema, so it and its properties are undocumented";
            let finding = Finding::new(
                Rule::SchemaMissing,
                &template,
                message,
                format!("add {schema}"),
            );
            Some(Finding {
                level: Level::Error,
                ..finding
            })
        }
    });
    let imports = Imports::of(name, files);
    findings.extend(check_templates(&imports, files, &template));
    findings.extend(imports.texts().err().into_iter().flatten());
    findings.extend(imports.missing);
    findings.extend(check_spelling(files, &schema, &example::paths(name)));
    findings
}

fn check_spelling(files: &Files, schema: &str, examples: &[String]) -> Vec<Finding> {
    let read = |path: &str| read_yaml(files.get(path)?.bytes(), Dialect::Python).ok();
    let examples = examples.iter().map(String::as_str);
    let mut found = ignored::misnamed_files(files, examples.clone().chain([schema]));
    if let Some(document) = read(schema) {
        let sections = [("", "info imports"), ("/info", "title description author")];
        found.extend(ignored::miscased_keys(schema, &document, &sections));
        found.extend(ignored::miscased_keywords(schema, &document));
    }
    for (path, document) in examples.filter_map(|path| Some((path, read(path)?))) {
        found.extend(ignored::miscased_keys(
            path,
            &document,
            &[("", "imports resources")],
        ));
        for index in 0..document.value["resources"].as_array().map_or(0, Vec::len) {
            let section = (&*format!("/resources/{index}"), "name type properties");
            found.extend(ignored::miscased_keys(path, &document, &[section]));
        }
    }
    found
}

/// Reports the reads of undeclared properties in each template, and the errors in each template's
/// schema. The schema of `top` is skipped, because admission has already checked it.
fn check_templates(imports: &Imports<'_>, files: &Files, top: &str) -> Vec<Finding> {
    let (mut findings, mut report) = (Vec::new(), ForbiddenReadReport::default());
    let mut patterns = PatternSet::default();
    let others = imports
        .reachable
        .iter()
        .copied()
        .filter(|path| *path != top);
    for template in [top].into_iter().chain(others) {
        let mut errors = Vec::new();
        let schema = TemplateSchema::check(template, files, &mut patterns, &mut errors);
        for error in errors.into_iter().filter(|_| template != top) {
            if error.withholds() {
                let rule = Rule::ImportMissing;
                findings.push(Finding { rule, ..error });
            } else if error.rule == Rule::TooCostly {
                findings.push(error);
            }
        }
        let Some(schema) = schema.filter(|schema| schema.compiled.exceeded_limit().is_none())
        else {
            continue;
        };
        let mut finder = ForbiddenKeyFinder::new(&schema.json, Draft::Draft4);
        let code = source::read_code(files, template);
        for (keys, offset) in source::property_reads(template, &code) {
            if let Some(key) = finder.forbidden_key(&keys) {
                report.add(&key, (template, &schema.path), || {
                    text::position(&code, offset)
                });
            }
        }
    }
    [findings, report.findings()].concat()
}

pub(super) fn images(package: &ResolvedPackage) -> Vec<LocatedImage> {
    let (name, files) = (&package.id.name, &*package.files);
    let Some(schema) = TemplateSchema::of(&template_path(name, files), files) else {
        return Vec::new();
    };
    let defaults = schema.with_defaults(&Value::Null).unwrap_or_default();
    let locate = |(pointer, image): (String, _)| LocatedImage {
        image,
        path: schema.path.clone(),
        at: Some(
            schema
                .document
                .position(&super::schema::default_pointer(&pointer)),
        ),
    };
    images::find_in_values(&defaults, "")
        .into_iter()
        .map(locate)
        .collect()
}
