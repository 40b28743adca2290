//! What sets the number of a workload's pods: autoscalers and disruption budgets.

use super::metadata::check_selector;
use crate::node::Node;
use crate::quantity::Quantity;
use crate::release::Release;
use crate::report::Report;
use crate::syntax::Syntax;

/// Each type of metric, and the field that describes it.
const METRICS: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub(super) fn check_budget(report: &mut Report, spec: Node) {
    report.at_most_one(spec, &["minAvailable", "maxUnavailable"]);
    report.count_or_percentage(spec.get("minAvailable"), 100);
    report.count_or_percentage(spec.get("maxUnavailable"), 100);
    report.not_blank(spec, &["unhealthyPodEvictionPolicy"]);
    check_selector(report, spec.get("selector"));
}

pub(super) fn check_autoscaler(report: &mut Report, spec: Node) {
    let target = spec.get("scaleTargetRef");
    check_reference(report, target);
    let version = target.get("apiVersion");
    if report.release >= Release(34)
        && target.get("kind").str() != "ReplicationController"
        && version.str().matches('/').count() != 1
    {
        report.invalid(
            version,
            "which is not a group and a version",
            "use one such as `apps/v1`",
        );
    }
    let (least, most) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    // Later releases may scale to zero.
    report.at_least(least, (report.release <= Release(35)).into());
    report.require(most);
    if most.int32() < Some(least.int32().unwrap_or(1).max(1)) {
        report.invalid(
            most,
            "which is too few",
            "use at least 1, and at least `minReplicas`",
        );
    }
    report.at_least(spec.get("targetCPUUtilizationPercentage"), 1);
    for metric in spec.get("metrics").items() {
        check_metric(report, metric);
    }
    for (_, rules) in spec.get("behavior").entries() {
        report.between(rules.get("stabilizationWindowSeconds"), 0..=3600);
        report.not_blank(rules, &["selectPolicy"]);
        report.choice(rules.get("selectPolicy"), &["Max", "Min", "Disabled"]);
        if rules.get("policies").is_set() {
            report.require(rules.get("policies"));
        }
        for policy in rules.get("policies").items() {
            report.required_choice(policy.get("type"), &["Pods", "Percent"]);
            report.require_fields(policy, &["value", "periodSeconds"]);
            report.at_least(policy.get("value"), 1);
            report.between(policy.get("periodSeconds"), 1..=1800);
        }
    }
}

fn check_reference(report: &mut Report, reference: Node) {
    report.required(reference.get("kind"), Syntax::PathSegment);
    report.required(reference.get("name"), Syntax::PathSegment);
}

fn check_metric(report: &mut Report, metric: Node) {
    let Some((_, field)) = METRICS
        .into_iter()
        .find(|(kind, _)| *kind == metric.get("type").str())
    else {
        return report.required_choice(metric.get("type"), &METRICS.map(|(kind, _)| kind));
    };
    let source = metric.get(field);
    if !report.require(source) {
        return;
    }
    report.at_most_one(metric, &METRICS.map(|(_, field)| field));
    let target = source.get("target");
    report.required_choice(
        target.get("type"),
        &["Utilization", "Value", "AverageValue"],
    );
    report.at_least(target.get("averageUtilization"), 1);
    for amount in ["value", "averageValue"]
        .into_iter()
        .filter_map(|name| target.get(name).present())
    {
        if Quantity::of(amount.value()).is_some_and(|amount| amount <= Quantity::ZERO) {
            report.invalid(amount, "which is not above zero", "raise it");
        }
    }
    match field {
        "resource" | "containerResource" => {
            report.require(source.get("name"));
            report.exactly_one(target, &["averageUtilization", "averageValue"]);
        }
        _ => report.required(source.at("metric.name"), Syntax::PathSegment),
    }
    match field {
        "containerResource" => report.required(source.get("container"), Syntax::DnsLabel),
        "pods" => report.require_fields(target, &["averageValue"]),
        "external" => report.exactly_one(target, &["value", "averageValue"]),
        "object" => {
            check_reference(report, source.get("describedObject"));
            if !target.get("averageValue").is_set() {
                report.require(target.get("value"));
            }
        }
        _ => {}
    }
}
