//! The quality rules that read one template's own files.

use serde_json::Value;

use super::{example, imports::Imports, schema::TemplateSchema, source, template_path};
use crate::{
    domain::{Files, Finding, Level, Rule},
    package::{
        ImageUse, Subject,
        closed::{Closed, Report},
        ignored, images,
    },
    syntax::{
        read_yaml,
        schema::{Draft, Patterns},
        text,
        yaml::Dialect,
    },
};

pub(super) fn review(subject: Subject<'_>) -> Vec<Finding> {
    let Subject { name, files, .. } = subject;
    let template = template_path(name, files);
    let schema = format!("{template}.schema");
    let mut findings = Vec::from_iter(match files.contains_key(&schema) {
        true => subject.undescribed(&schema, "add `description` under `info`"),
        false => {
            let message = "this template has no schema, so nothing describes it or its properties";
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
    findings.extend(templates(&imports, files, &template));
    findings.extend(imports.texts().err().into_iter().flatten());
    findings.extend(imports.missing);
    findings.extend(misspelled(files, &schema, &example::paths(name)));
    findings
}

fn misspelled(files: &Files, schema: &str, examples: &[String]) -> Vec<Finding> {
    let read = |path: &str| read_yaml(files.get(path)?.bytes(), Dialect::Python).ok();
    let examples = examples.iter().map(String::as_str);
    let mut found = ignored::files(files, examples.clone().chain([schema]));
    if let Some(document) = read(schema) {
        let places = [("", "info imports"), ("/info", "title description author")];
        found.extend(ignored::keys(schema, &document, &places));
        found.extend(ignored::keywords(schema, &document));
    }
    for (path, document) in examples.filter_map(|path| Some((path, read(path)?))) {
        found.extend(ignored::keys(path, &document, &[("", "imports resources")]));
        for index in 0..document.value["resources"].as_array().map_or(0, Vec::len) {
            let place = (&*format!("/resources/{index}"), "name type properties");
            found.extend(ignored::keys(path, &document, &[place]));
        }
    }
    found
}

/// The reads of undeclared properties in each template, and the faults in the schemas of all but
/// the `top` one, whose schema admission has checked.
fn templates(imports: &Imports<'_>, files: &Files, top: &str) -> Vec<Finding> {
    let (mut findings, mut report) = (Vec::new(), Report::default());
    let mut patterns = Patterns::default();
    let others = imports.reached.iter().copied().filter(|it| *it != top);
    for template in [top].into_iter().chain(others) {
        let mut faults = Vec::new();
        let schema = TemplateSchema::check(template, files, &mut patterns, &mut faults);
        for fault in faults.into_iter().filter(|_| template != top) {
            if fault.withholds() {
                let rule = Rule::ImportMissing;
                findings.push(Finding { rule, ..fault });
            } else if fault.rule == Rule::TooCostly {
                findings.push(fault);
            }
        }
        let Some(schema) = schema.filter(|it| it.compiled.excess().is_none()) else {
            continue;
        };
        let mut closed = Closed::new(&schema.json, Draft::Draft4);
        let code = source::code(files, template);
        for (keys, offset) in source::property_reads(template, &code) {
            if let Some(key) = closed.undeclared(&keys) {
                report.add(&key, (template, &schema.path), || {
                    text::position(&code, offset)
                });
            }
        }
    }
    [findings, report.findings()].concat()
}

pub(super) fn images(Subject { name, files, .. }: Subject<'_>) -> Vec<ImageUse> {
    let Some(schema) = TemplateSchema::of(&template_path(name, files), files) else {
        return Vec::new();
    };
    let defaults = schema.with_defaults(&Value::Null).unwrap_or_default();
    let place = |(pointer, image): (String, _)| ImageUse {
        image,
        path: schema.path.clone(),
        at: Some(
            schema
                .document
                .position(&super::schema::default_of(&pointer)),
        ),
    };
    images::named_in(&defaults, "")
        .into_iter()
        .map(place)
        .collect()
}
