//! What decides the node that a pod runs on.

use super::metadata::{check_labels, check_operands, check_selector};
use crate::node::Node;
use crate::release::Release;
use crate::report::Report;
use crate::syntax::Syntax;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn check(report: &mut Report, pod: Node) {
    check_labels(report, pod.get("nodeSelector"));
    for toleration in pod.get("tolerations").items() {
        check_toleration(report, toleration);
    }
    for (kind, affinity) in pod.get("affinity").entries() {
        for preference in affinity.get(PREFERRED).items() {
            report.require(preference.get("weight"));
            report.between(preference.get("weight"), 1..=100);
            match kind {
                "nodeAffinity" => check_node_term(report, preference.get("preference"), false),
                _ => check_pod_term(report, preference.get("podAffinityTerm")),
            }
        }
        match kind {
            "nodeAffinity" => check_node_selector(report, affinity.get(REQUIRED)),
            _ => affinity
                .get(REQUIRED)
                .items()
                .for_each(|term| check_pod_term(report, term)),
        }
    }
    for constraint in pod.get("topologySpreadConstraints").items() {
        report.require_fields(constraint, &["maxSkew", "topologyKey", "whenUnsatisfiable"]);
        report.not_blank(constraint, &["nodeAffinityPolicy", "nodeTaintsPolicy"]);
        report.at_least(constraint.get("maxSkew"), 1);
        let domains = constraint.get("minDomains");
        report.at_least(domains, 1);
        if domains.is_set() && constraint.get("whenUnsatisfiable").str() == "ScheduleAnyway" {
            report.forbidden(domains, "with `ScheduleAnyway`");
        }
        check_pod_selector(report, constraint);
    }
}

fn check_toleration(report: &mut Report, toleration: Node) {
    let (key, value) = (toleration.get("key"), toleration.get("value"));
    report.optional(key, Syntax::QualifiedName);
    match toleration.get("operator").str() {
        "Exists" if !value.is_empty() => report.forbidden(value, "with the operator `Exists`"),
        "" | "Equal" if key.is_empty() => report.missing(
            key,
            "set it, or use `operator: Exists` to tolerate every taint",
        ),
        "" | "Equal" => report.optional(value, Syntax::LabelValue),
        _ => {}
    }
    if toleration.get("tolerationSeconds").is_set() {
        report.required_choice(toleration.get("effect"), &["NoExecute"]);
    }
}

pub(super) fn check_node_selector(report: &mut Report, selector: Node) {
    if selector.is_set() && report.require(selector.get("nodeSelectorTerms")) {
        for term in selector.get("nodeSelectorTerms").items() {
            check_node_term(report, term, true);
        }
    }
}

fn check_node_term(report: &mut Report, term: Node, is_required: bool) {
    for expression in term.get("matchExpressions").items() {
        report.required(expression.get("key"), Syntax::QualifiedName);
        report.require(expression.get("operator"));
        check_operands(report, expression);
        if is_required && report.release >= Release(33) {
            for value in expression.get("values").items() {
                report.optional(value, Syntax::LabelValue);
            }
        }
    }
    for expression in term.get("matchFields").items() {
        report.required_choice(expression.get("key"), &["metadata.name"]);
        report.required_choice(expression.get("operator"), &["In", "NotIn"]);
        check_operands(report, expression);
    }
}

fn check_pod_term(report: &mut Report, term: Node) {
    report.required(term.get("topologyKey"), Syntax::QualifiedName);
    check_pod_selector(report, term);
    check_selector(report, term.get("namespaceSelector"));
    for namespace in term.get("namespaces").items() {
        report.required(namespace, Syntax::DnsLabel);
    }
}

fn check_pod_selector(report: &mut Report, term: Node) {
    let selector = term.get("labelSelector");
    check_selector(report, selector);
    for key in term.get("matchLabelKeys").items() {
        report.required(key, Syntax::QualifiedName);
        if !selector.is_set() {
            report.missing(selector, "set it, as `matchLabelKeys` requires");
        }
    }
}
