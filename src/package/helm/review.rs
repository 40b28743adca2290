//! The quality rules that read a chart's own files.

use charthouse_core::{Files, Finding, Rule, files};
use charthouse_syntax::document::Document;
use memchr::memmem;
use serde_json::Value;

use super::{
    chart_tree::Chart,
    dependency_files,
    manifest::{self, CHART},
    schema::{SCHEMA, read_json},
    values::{self, VALUES},
};
use crate::package::{LocatedImage, ResolvedPackage, ignored, images, kind::check_description};

pub(super) fn review(package: &ResolvedPackage, has_owners: bool) -> Vec<Finding> {
    let ResolvedPackage {
        files, metadata, ..
    } = package;
    let mut findings = Vec::from_iter(check_description(package, CHART, "add `description`"));
    if metadata.maintainers.is_empty() && !has_owners {
        let help = "add `maintainers`, or list `owners` in type.yaml";
        findings.push(Finding::new(
            Rule::MetadataIncomplete,
            CHART,
            "the chart has no maintainer or owner",
            help,
        ));
    }
    let has_values = || {
        defaults(files).is_some_and(|document| {
            document
                .value
                .as_object()
                .is_some_and(|keys| !keys.is_empty())
        })
    };
    if !files.contains_key(SCHEMA) && !manifest::is_library(metadata) && has_values() {
        let message = "these values have no schema, so a user's mistakes go unnoticed";
        findings.push(Finding::new(
            Rule::SchemaMissing,
            VALUES,
            message,
            format!("add {SCHEMA}"),
        ));
    }
    findings.extend(dependency_files::check_loadable(files));
    findings.extend(dependency_files::check_stale_lock(
        files,
        &metadata.dependencies,
    ));
    findings.extend(super::repositories::check_credentials(files));
    findings.extend(super::undeclared::review(package));
    let names = [VALUES, SCHEMA, "templates", "charts", "crds"];
    findings.extend(ignored::misnamed_files(
        files,
        manifest::FILES.into_iter().chain(names),
    ));
    if let Some(Ok(schema)) = files.get(SCHEMA).map(|blob| read_json(blob.bytes())) {
        findings.extend(ignored::miscased_keywords(SCHEMA, &schema));
    }
    findings
}

fn defaults(files: &Files) -> Option<Document> {
    values::defaults(files).filter(|_| files.contains_key(VALUES))
}

/// Returns the images that the chart's defaults name, for itself and for its enabled subcharts.
pub(super) fn images(files: &Files) -> Vec<LocatedImage> {
    let (Some(chart), Some(own)) = (Chart::load(files), defaults(files)) else {
        return Vec::new();
    };
    let merged = chart.merge(&Value::Null);
    let mut uses = Vec::new();
    for (pointer, chart) in &merged.charts {
        let Some(Value::Object(mut values)) = merged.values.pointer(pointer).cloned() else {
            continue;
        };
        values.retain(|key, _| {
            !chart
                .subcharts
                .iter()
                .any(|(dependency, _)| dependency.key() == key)
        });
        let mut tag = chart.metadata.app_version.clone();
        if pointer.is_empty() && !tag.starts_with('v') && prefixes_app_version(files) {
            tag.insert(0, 'v');
        }
        for (inner, image) in images::find_in_values(&values.into(), &tag) {
            let full_pointer = format!("{pointer}{inner}");
            // The author of a parent chart is not responsible for an image that a subchart chooses.
            if own.value.pointer(&full_pointer).is_some() {
                uses.push(LocatedImage {
                    image,
                    path: VALUES.to_owned(),
                    at: Some(own.position(&full_pointer)),
                });
            }
        }
    }
    uses
}

/// Returns whether the templates turn an `appVersion` of 1.2.3 into the tag `v1.2.3`.
fn prefixes_app_version(files: &Files) -> bool {
    files::files_under(files, "templates/").any(|(_, blob)| {
        let contains = |text: &str| memmem::find(blob.bytes(), text.as_bytes()).is_some();
        contains("\"v%s\" .Chart.AppVersion") || contains(":v{{")
    })
}
