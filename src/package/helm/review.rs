//! The quality rules that read one chart's own files.

use serde_json::Value;

use super::{
    coalesce::Chart,
    companions,
    manifest::{self, CHART},
    schema::{SCHEMA, read_json},
    values::{self, VALUES},
};
use crate::{
    domain::{Files, Finding, Rule, files},
    package::{ImageUse, Subject, ignored, images},
    syntax::document::Document,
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
    findings.extend(super::undeclared::review(subject));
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
    values::defaults(files).filter(|_| files.contains_key(VALUES))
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
