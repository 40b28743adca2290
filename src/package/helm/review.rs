//! The quality rules that read one chart's own files.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    coalesce::Chart,
    companions,
    manifest::{self, CHART},
    schema::{SCHEMA, ValuesSchema, read_json},
    templates,
    values::{self, VALUES},
};
use crate::{
    domain::{Files, Finding, Rule, files},
    package::{ImageUse, Subject, closed, ignored, images},
    syntax::{document::Document, gotemplate},
};

pub(super) fn review(subject: Subject<'_>) -> Vec<Finding> {
    let Subject {
        files, metadata, ..
    } = subject;
    let mut findings = Vec::from_iter(subject.undescribed(CHART, "add `description`"));
    if metadata.maintainers.is_empty() && !subject.has_owners {
        let help = "add `maintainers`, or list `owners` in type.yaml";
        findings.push(Finding::new(
            Rule::MetadataIncomplete,
            CHART,
            "nobody is named as a maintainer or an owner",
            help,
        ));
    }
    let has_values = || {
        defaults(files).is_some_and(|it| it.value.as_object().is_some_and(|keys| !keys.is_empty()))
    };
    if !files.contains_key(SCHEMA) && !super::is_library(metadata) && has_values() {
        let message = "these values have no schema, so a user's mistakes go unnoticed";
        findings.push(Finding::new(
            Rule::SchemaMissing,
            VALUES,
            message,
            format!("add {SCHEMA}"),
        ));
    }
    findings.extend(companions::unusable(files));
    findings.extend(companions::stale_lock(files, &metadata.dependencies));
    findings.extend(undeclared(subject));
    let names = [VALUES, SCHEMA, "templates", "charts", "crds"];
    findings.extend(ignored::files(
        files,
        manifest::FILES.into_iter().chain(names),
    ));
    if let Some(Ok(schema)) = files.get(SCHEMA).map(|it| read_json(it.bytes())) {
        findings.extend(ignored::keywords(SCHEMA, &schema));
    }
    findings
}

fn defaults(files: &Files) -> Option<Document> {
    values::read(files.get(VALUES)?.bytes()).ok()
}

fn undeclared(
    Subject {
        files, metadata, ..
    }: Subject<'_>,
) -> Vec<Finding> {
    let Some(ValuesSchema { bundled, draft, .. }) = ValuesSchema::of(files) else {
        return Vec::new();
    };

    let is_helms =
        |key: &String| key == "global" || metadata.dependencies.iter().any(|one| one.key() == key);
    let mut found = Vec::new();
    for (path, blob) in templates::all(files, metadata) {
        let uses = gotemplate::parse(blob.bytes())
            .map(|it| it.value_uses())
            .unwrap_or_default();
        let mut seen = BTreeSet::new();
        for one in uses
            .iter()
            .filter(|it| it.certain && !it.path.first().is_some_and(is_helms))
        {
            let key = closed::undeclared(&bundled, draft, &one.path)
                .filter(|key| seen.insert(key.path.clone()));
            found.extend(key.map(|key| (key.finding(path, SCHEMA).at(one.at), one.path.clone())));
        }
    }
    if !found.is_empty() {
        let set = set_by_templates(files, found.iter().map(|(_, path)| path));
        found.retain(|(_, path)| !set.contains(path));
    }
    found.into_iter().map(|(finding, _)| finding).collect()
}

/// Those of `paths` that some template writes to, a subchart's helpers included.
///
/// A file that writes to a path makes its own reads of it uncertain, so each is made to read them.
fn set_by_templates<'a>(
    files: &Files,
    paths: impl Iterator<Item = &'a Vec<String>>,
) -> BTreeSet<Vec<String>> {
    let read = |path: &Vec<String>| {
        let keys: String = path
            .iter()
            .map(|key| format!(" {}", Value::from(key.as_str())))
            .collect();
        format!("{{{{ index $.Values{keys} }}}}")
    };
    let reads: String = BTreeSet::from_iter(paths).into_iter().map(read).collect();
    let mut set = BTreeSet::new();
    for (_, blob) in files
        .iter()
        .filter(|(path, _)| path.split('/').any(|step| step == "templates"))
    {
        let source = [&blob.bytes()[..], b"\n", reads.as_bytes()].concat();
        let uses = gotemplate::parse(&source)
            .map(|it| it.value_uses())
            .unwrap_or_default();
        let last = uses.last().map(|it| it.at.line);
        set.extend(
            uses.into_iter()
                .filter(|it| Some(it.at.line) == last && !it.certain)
                .map(|it| it.path),
        );
    }
    set
}

/// The images that the defaults name, for the chart and for its enabled subcharts.
pub(super) fn images(files: &Files) -> Vec<ImageUse> {
    let (Some(chart), Some(own)) = (Chart::load(files), defaults(files)) else {
        return Vec::new();
    };
    let merged = chart.merge(&Value::Null);
    let mut uses = Vec::new();
    for (pointer, chart) in &merged.charts {
        let Some(Value::Object(mut values)) = merged.values.pointer(pointer).cloned() else {
            continue;
        };
        values.retain(|key, _| !chart.subcharts.iter().any(|(one, _)| one.key() == key));
        let mut tag = chart.metadata.app_version.clone();
        if pointer.is_empty() && !tag.starts_with('v') && prefixes_app_version(files) {
            tag.insert(0, 'v');
        }
        for (inner, image) in images::named_in(&values.into(), &tag) {
            let whole = format!("{pointer}{inner}");
            // A subchart's own choice is not for the author of its parent to mend.
            if own.value.pointer(&whole).is_some() {
                uses.push(ImageUse {
                    image,
                    path: VALUES.to_owned(),
                    at: Some(own.position(&whole)),
                });
            }
        }
    }
    uses
}

/// Whether the templates make the tag `v1.2.3` of the `appVersion` 1.2.3.
fn prefixes_app_version(files: &Files) -> bool {
    files::below(files, "templates/").any(|(_, blob)| {
        let text = String::from_utf8_lossy(blob.bytes());
        text.contains("\"v%s\" .Chart.AppVersion") || text.contains(":v{{")
    })
}
