//! The volumes of a pod.

use super::{container, env, metadata, storage};
use crate::node::Node;
use crate::report::Report;
use crate::syntax::Syntax;

const FILE_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
];

/// A volume without a source is an `emptyDir`.
pub(super) fn check(report: &mut Report, volume: Node) {
    report.required(volume.get("name"), Syntax::DnsLabel);
    // The server drops an `image` source where that feature is off.
    let mut sources = volume
        .entries()
        .filter(|(kind, source)| !matches!(*kind, "name" | "image") && source.is_set());
    let Some((kind, source)) = sources.next() else {
        return;
    };
    if let Some((_, second)) = sources.next().filter(|_| report.follows_references()) {
        report.forbidden(second, format_args!("together with `{kind}`"));
    }
    report.between(source.get("defaultMode"), 0..=0o777);
    match kind {
        "configMap" | "secret" => {
            report.require(source.get(if kind == "secret" {
                "secretName"
            } else {
                "name"
            }));
            check_keys(report, source);
        }
        "downwardAPI" => check_pod_files(report, source),
        "emptyDir" => container::check_amount(report, source.get("sizeLimit")),
        "ephemeral" => {
            metadata::check_template(report, source.at("volumeClaimTemplate.metadata"));
            storage::check_claim(report, source.at("volumeClaimTemplate.spec"));
        }
        "persistentVolumeClaim" => report.require_fields(source, &["claimName"]),
        "projected" => check_projections(report, source),
        _ => storage::check_source(report, kind, source),
    }
}

fn check_projections(report: &mut Report, volume: Node) {
    let mut paths = Vec::new();
    for projection in volume.get("sources").items() {
        report.at_most_one(
            projection,
            &["configMap", "secret", "downwardAPI", "serviceAccountToken"],
        );
        for (kind, source) in projection.entries().filter(|(_, source)| source.is_set()) {
            match kind {
                "configMap" | "secret" => {
                    report.require(source.get("name"));
                    check_keys(report, source);
                }
                "downwardAPI" => check_pod_files(report, source),
                "serviceAccountToken" => {
                    report.required(source.get("path"), Syntax::InnerPath);
                    report.between(source.get("expirationSeconds"), 600..=1 << 32);
                }
                _ => {}
            }
            paths.extend(source.get("items").items().map(|item| item.get("path")));
        }
    }
    report.unique(paths.into_iter());
}

fn check_keys(report: &mut Report, source: Node) {
    for item in source.get("items").items() {
        report.require(item.get("key"));
        check_file(report, item);
    }
}

fn check_pod_files(report: &mut Report, source: Node) {
    for item in source.get("items").items() {
        check_file(report, item);
        report.exactly_one(item, &["fieldRef", "resourceFieldRef"]);
        if let Some(reference) = item.get("fieldRef").present() {
            env::check_field_reference(report, reference, FILE_FIELDS);
        }
        if let Some(reference) = item.get("resourceFieldRef").present() {
            report.require(reference.get("containerName"));
            env::check_resource_reference(report, reference);
        }
    }
}

fn check_file(report: &mut Report, item: Node) {
    let path = item.get("path");
    report.required(path, Syntax::InnerPath);
    if path.str().starts_with("..") {
        report.invalid(path, "which starts with `..`", "choose another name");
    }
    report.between(item.get("mode"), 0..=0o777);
}
