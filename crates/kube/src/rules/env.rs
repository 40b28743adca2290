//! Environment variables, and the fields of a pod that they can refer to.

use crate::node::Node;
use crate::release::Release;
use crate::report::Report;
use crate::syntax::Syntax;

const VARIABLE_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub(super) fn check(report: &mut Report, container: Node) {
    let name_syntax = if report.release >= Release(32) {
        Syntax::EnvName
    } else {
        Syntax::StrictEnvName
    };
    for variable in container.get("env").items() {
        report.required(variable.get("name"), name_syntax);
        let Some(source) = variable.get("valueFrom").present() else {
            continue;
        };
        if !variable.get("value").is_empty() {
            report.forbidden(source, "together with `value`");
        }
        // The server drops `fileKeyRef` where that feature is off.
        if !source.get("fileKeyRef").is_set() {
            report.exactly_one(
                source,
                &[
                    "configMapKeyRef",
                    "secretKeyRef",
                    "fieldRef",
                    "resourceFieldRef",
                ],
            );
        }
        for (kind, reference) in source.entries().filter(|(_, reference)| reference.is_set()) {
            match kind {
                // The server still takes the old name of `spec.nodeName`.
                "fieldRef" if reference.get("fieldPath").str() == "spec.host" => {}
                "fieldRef" => check_field_reference(report, reference, VARIABLE_FIELDS),
                "resourceFieldRef" => check_resource_reference(report, reference),
                "configMapKeyRef" | "secretKeyRef" => {
                    report.required(reference.get("name"), Syntax::Subdomain);
                    report.required(reference.get("key"), Syntax::DataKey);
                }
                _ => {}
            }
        }
    }
    for source in container.get("envFrom").items() {
        report.optional(source.get("prefix"), name_syntax);
        report.exactly_one(source, &["configMapRef", "secretRef"]);
        for reference in ["configMapRef", "secretRef"]
            .into_iter()
            .filter_map(|kind| source.get(kind).present())
        {
            let name = reference.get("name");
            // The server checks this name as a prefix, which may end with a dash.
            if !name.str().ends_with('-') {
                report.required(name, Syntax::Subdomain);
            }
        }
    }
}

pub(super) fn check_field_reference(report: &mut Report, reference: Node, fields: &[&str]) {
    report.choice(reference.get("apiVersion"), &["v1"]);
    let path = reference.get("fieldPath");
    let key = match path
        .str()
        .strip_suffix("']")
        .and_then(|start| start.split_once("['"))
    {
        Some(("metadata.labels", key)) => key.to_owned(),
        Some(("metadata.annotations", key)) => key.to_lowercase(),
        _ => return report.required_choice(path, fields),
    };
    if !Syntax::QualifiedName.allows(&key) {
        report.invalid(
            path,
            "which has an invalid key",
            Syntax::QualifiedName.description().1,
        );
    }
}

pub(super) fn check_resource_reference(report: &mut Report, reference: Node) {
    let resource = reference.get("resource");
    if !["limits.hugepages-", "requests.hugepages-"]
        .iter()
        .any(|prefix| resource.str().starts_with(prefix))
    {
        let names = [
            "limits.cpu",
            "limits.memory",
            "limits.ephemeral-storage",
            "requests.cpu",
            "requests.memory",
            "requests.ephemeral-storage",
        ];
        report.required_choice(resource, &names);
    }
}
