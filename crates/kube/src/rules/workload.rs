//! Deployments, DaemonSets, StatefulSets and ReplicaSets.

use super::{metadata, pod, storage};
use crate::apis::Api;
use crate::node::Node;
use crate::problem::ProblemKind;
use crate::release::Release;
use crate::report::{Report, quote, shorten};
use crate::syntax::Syntax;

/// Earlier servers accept a StatefulSet whose pods or claims they will refuse later.
const CHECKS_STATEFUL_PODS: Release = Release(34);
const CHECKS_STATEFUL_CLAIMS: Release = Release(34);

/// The parts of an object that the server decodes, but whose values it doesn't check.
pub(crate) fn unchecked_parts<'a>(object: Node<'a>, api: &Api, release: Release) -> Vec<Node<'a>> {
    let mut parts = vec![object.get("status")];
    if api.kind == "PriorityClass" {
        parts.push(object.get("value"));
    } else if api.kind == "StatefulSet" {
        parts.extend((release < CHECKS_STATEFUL_PODS).then(|| object.at("spec.template.spec")));
        let claims = object.at("spec.volumeClaimTemplates").items();
        parts.extend(claims.map(|claim| {
            if release < CHECKS_STATEFUL_CLAIMS {
                claim
            } else {
                claim.get("status")
            }
        }));
    }
    parts
}

pub(super) fn check_replica_set(report: &mut Report, spec: Node) {
    check_controller(report, spec);
    pod::check_template(report, spec.get("template"), Node::NOTHING);
}

pub(super) fn check_deployment(report: &mut Report, spec: Node) {
    check_replica_set(report, spec);
    report.at_least(spec.get("revisionHistoryLimit"), 0);
    let (deadline, ready) = (
        spec.get("progressDeadlineSeconds"),
        spec.get("minReadySeconds"),
    );
    if deadline.int32().unwrap_or(600) <= ready.int32().unwrap_or(0) {
        let help = "make `progressDeadlineSeconds`, which is 600 by default, greater than `minReadySeconds`";
        report.invalid(
            deadline.present().unwrap_or(ready),
            "which leaves no time to become ready",
            help,
        );
    }
    let Some(update) = spec.at("strategy.rollingUpdate").present() else {
        return;
    };
    if spec.at("strategy.type").str() == "Recreate" {
        return report.forbidden(update, "with the type `Recreate`");
    }
    if let (Some(0), Some(0)) = check_pace(report, update, u64::MAX) {
        report.invalid(
            update.get("maxUnavailable"),
            "and so is `maxSurge`",
            "raise one of them",
        );
    }
}

pub(super) fn check_daemon_set(report: &mut Report, spec: Node) {
    check_replica_set(report, spec);
    report.at_least(spec.get("revisionHistoryLimit"), 0);
    if spec.at("updateStrategy.type").str() == "OnDelete" {
        return;
    }
    let update = spec.at("updateStrategy.rollingUpdate");
    match check_pace(report, update, 100) {
        (Some(0), None | Some(0)) => report.invalid(
            update.get("maxUnavailable"),
            "and so is `maxSurge`",
            "raise one of them",
        ),
        (None | Some(1..), Some(1..)) => report.invalid(
            update.get("maxSurge"),
            "but `maxUnavailable` is not 0",
            "set one of them to 0",
        ),
        _ => {}
    }
}

/// Checks and returns `maxUnavailable` and `maxSurge`.
fn check_pace(report: &mut Report, update: Node, most_surge: u64) -> (Option<u64>, Option<u64>) {
    (
        report.count_or_percentage(update.get("maxUnavailable"), 100),
        report.count_or_percentage(update.get("maxSurge"), most_surge),
    )
}

pub(super) fn check_stateful_set(report: &mut Report, spec: Node) {
    check_controller(report, spec);
    let claims = spec.get("volumeClaimTemplates");
    if report.release >= CHECKS_STATEFUL_PODS {
        for claim in claims.items() {
            report.required(claim.at("metadata.name"), Syntax::DnsLabel);
        }
        pod::check_template(report, spec.get("template"), claims);
    } else {
        metadata::check_template(report, spec.at("template.metadata"));
    }
    if report.release >= CHECKS_STATEFUL_CLAIMS {
        for claim in claims.items() {
            storage::check_claim(report, claim.get("spec"));
        }
    }
    if report.release >= Release(33) {
        report.optional(spec.get("serviceName"), Syntax::DnsLabel);
    }
    report.at_least(spec.at("ordinals.start"), 0);
    for name in ["whenDeleted", "whenScaled"] {
        report.choice(
            spec.get("persistentVolumeClaimRetentionPolicy").get(name),
            &["Retain", "Delete"],
        );
    }
    let update = spec.at("updateStrategy.rollingUpdate");
    if update.is_set() && spec.at("updateStrategy.type").str() == "OnDelete" {
        report.forbidden(update, "with the type `OnDelete`");
    }
    report.at_least(update.get("partition"), 0);
}

fn check_controller(report: &mut Report, spec: Node) {
    report.not_negative(spec, &["replicas", "minReadySeconds"]);
    let selector = spec.get("selector");
    if selector.get("matchLabels").is_empty() && selector.get("matchExpressions").is_empty() {
        report.missing(
            selector.get("matchLabels"),
            "list the labels that select the pods",
        );
    }
    check_selection(report, selector, spec.at("template.metadata.labels"));
    let pod = spec.at("template.spec");
    report.choice(pod.get("restartPolicy"), &["Always"]);
    if pod.get("activeDeadlineSeconds").is_set() {
        report.forbidden(
            pod.get("activeDeadlineSeconds"),
            "in pods that run for ever",
        );
    }
}

/// Checks a selector, and that it selects pods with `labels`.
pub(super) fn check_selection(report: &mut Report, selector: Node, labels: Node) {
    const HELP: &str = "give the pod template every label that `spec.selector` asks for";
    metadata::check_selector(report, selector);
    if !report.follows_references() {
        return;
    }
    for (key, wanted) in selector.get("matchLabels").entries() {
        let label = labels.get(key);
        if label.absent.is_some() {
            // One problem is enough, since the labels usually differ for one reason.
            let predicate = "selects a label that the pod template lacks";
            return report.add(ProblemKind::Invalid, wanted, predicate, HELP);
        } else if label.str() != wanted.str() {
            return report.invalid(
                label,
                format_args!("but the selector asks for {}", quote(wanted.value())),
                HELP,
            );
        }
    }
    for expression in selector.get("matchExpressions").items() {
        let key = expression.get("key").str();
        let label = labels.get(key);
        let exists = label.absent.is_none();
        let is_listed = exists
            && expression
                .get("values")
                .items()
                .any(|value| value.str() == label.str());
        let matches = match expression.get("operator").str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => exists,
            "DoesNotExist" => !exists,
            _ => true,
        };
        if !matches {
            let predicate =
                format_args!("doesn't match the pod template's label `{}`", shorten(key));
            return report.add(ProblemKind::Invalid, expression, predicate, HELP);
        }
    }
}
