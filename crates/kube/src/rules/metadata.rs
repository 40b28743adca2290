//! Names, labels, annotations and label selectors.

use crate::apis::Api;
use crate::node::Node;
use crate::problem::ProblemKind;
use crate::release::Release;
use crate::report::Report;
use crate::syntax::Syntax;

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

/// The form of an object's name, and its greatest length.
pub(super) type NameRule = (Syntax, usize);

pub(super) fn name_rule(kind: &str, release: Release) -> NameRule {
    match kind {
        // Later releases may allow a digit at the start.
        "Service" if release <= Release(35) => (Syntax::StrictDnsLabel, 63),
        "Namespace" | "Service" | "StatefulSet" => (Syntax::DnsLabel, 63),
        // The server adds 11 characters to name each Job.
        "CronJob" => (Syntax::Subdomain, 52),
        "APIService"
        | "CertificateSigningRequest"
        | "ClusterRole"
        | "ClusterRoleBinding"
        | "ClusterTrustBundle"
        | "Event"
        | "IPAddress"
        | "PodDisruptionBudget"
        | "Role"
        | "RoleBinding" => (Syntax::PathSegment, usize::MAX),
        _ => (Syntax::Subdomain, 253),
    }
}

pub(super) fn check_object(
    report: &mut Report,
    object: Node,
    (syntax, length): NameRule,
    is_namespaced: bool,
) {
    let metadata = object.get("metadata");
    let name = metadata.get("name");
    if name.is_empty() && !metadata.get("generateName").is_empty() {
        report.missing(
            name,
            "set it, because Helm 4 can't install an object with only `generateName`",
        );
    }
    report.required(name, syntax);
    check_name_length(report, name, length);
    if !metadata.get("uid").is_empty() {
        report.forbidden(metadata.get("uid"), "in a new object");
    }
    if is_namespaced {
        report.optional(metadata.get("namespace"), Syntax::DnsLabel);
    }
    // Helm sets this label itself, whatever the chart says.
    for (key, value) in metadata
        .get("labels")
        .entries()
        .filter(|(key, _)| *key != "app.kubernetes.io/managed-by")
    {
        check_label(report, key, value);
    }
    check_annotations(report, metadata.get("annotations"));
    for finalizer in metadata.get("finalizers").items() {
        report.required(finalizer, Syntax::QualifiedName);
    }
    for owner in metadata.get("ownerReferences").items() {
        report.require_fields(owner, &["apiVersion", "kind", "name", "uid"]);
    }
}

/// These kinds allow only Kubernetes' own finalizers to go without a prefix.
pub(super) fn check_finalizers(report: &mut Report, finalizers: Node, api: &Api) {
    for finalizer in finalizers.items().filter(|_| {
        matches!(
            api.kind,
            "ConfigMap"
                | "Namespace"
                | "PersistentVolumeClaim"
                | "Pod"
                | "Secret"
                | "Service"
                | "ServiceAccount"
        )
    }) {
        if !finalizer.str().contains('/')
            && !matches!(
                finalizer.str(),
                "kubernetes" | "orphan" | "foregroundDeletion"
            )
        {
            report.invalid(
                finalizer,
                "which has no prefix",
                "use a name such as `example.com/cleanup`",
            );
        }
    }
}

pub(super) fn check_name_length(report: &mut Report, name: Node, length: usize) {
    if name.str().len() > length {
        let reason = format_args!("which has {} characters", name.str().len());
        report.invalid(
            name,
            reason,
            format_args!("shorten it to {length} characters"),
        );
    }
}

/// Checks the metadata of a template.
pub(super) fn check_template(report: &mut Report, metadata: Node) {
    check_labels(report, metadata.get("labels"));
    check_annotations(report, metadata.get("annotations"));
}

pub(super) fn check_labels(report: &mut Report, labels: Node) {
    for (key, value) in labels.entries() {
        check_label(report, key, value);
    }
}

fn check_label(report: &mut Report, key: &str, value: Node) {
    report.key(key, value, Syntax::QualifiedName);
    report.optional(value, Syntax::LabelValue);
}

fn check_annotations(report: &mut Report, annotations: Node) {
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        report.key(&key.to_lowercase(), value, Syntax::QualifiedName);
        bytes += key.len() + value.str().len();
    }
    if bytes > MAX_ANNOTATION_BYTES {
        let predicate = format_args!("has {bytes} bytes");
        report.add(
            ProblemKind::Invalid,
            annotations,
            predicate,
            "keep all annotations within 256 KiB",
        );
    }
}

pub(super) fn check_selector(report: &mut Report, selector: Node) {
    check_labels(report, selector.get("matchLabels"));
    for expression in selector.get("matchExpressions").items() {
        report.required(expression.get("key"), Syntax::QualifiedName);
        report.required_choice(
            expression.get("operator"),
            &["In", "NotIn", "Exists", "DoesNotExist"],
        );
        check_operands(report, expression);
        for value in expression.get("values").items() {
            report.optional(value, Syntax::LabelValue);
        }
    }
}

/// Checks that an expression has as many `values` as its `operator` takes.
pub(super) fn check_operands(report: &mut Report, expression: Node) {
    let values = expression.get("values");
    match (expression.get("operator").str(), values.items().len()) {
        ("In" | "NotIn" | "Gt" | "Lt", 0) => report.missing(values, "add a value to compare with"),
        (operator @ ("Exists" | "DoesNotExist"), 1..) => {
            report.forbidden(values, format_args!("with the operator `{operator}`"))
        }
        ("Gt" | "Lt", 2..) => report.invalid(values, "which has several items", "keep one"),
        _ => {}
    }
}
