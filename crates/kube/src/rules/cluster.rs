//! Small kinds that configure a cluster.

use super::container::check_amount;
use crate::node::Node;
use crate::report::{Report, shorten};
use crate::syntax::Syntax;

pub(super) fn check_priority_class(report: &mut Report, class: Node) {
    let name = class.at("metadata.name");
    match name.str().strip_prefix("system-") {
        Some("node-critical" | "cluster-critical") => {}
        Some(_) => report.invalid(name, "which is reserved", "don't start it with `system-`"),
        None => report.between(class.get("value"), i32::MIN.into()..=1_000_000_000),
    }
    report.not_blank(class, &["preemptionPolicy"]);
}

pub(super) fn check_quota(report: &mut Report, spec: Node) {
    for scope in spec.get("scopes").items() {
        report.require(scope);
    }
    for (name, amount) in spec.get("hard").entries() {
        report.key(name, amount, Syntax::QualifiedName);
        check_amount(report, amount);
    }
}

pub(super) fn check_api_service(report: &mut Report, object: Node) {
    let spec = object.get("spec");
    report.required(spec.get("version"), Syntax::StrictDnsLabel);
    if spec.get("version").str() != "v1" {
        report.required(spec.get("group"), Syntax::Subdomain);
    }
    check_derived_name(report, object, [spec.get("version"), spec.get("group")]);
    report.require_fields(spec, &["groupPriorityMinimum", "versionPriority"]);
    report.between(spec.get("groupPriorityMinimum"), 1..=20000);
    report.between(spec.get("versionPriority"), 1..=1000);
    if let Some(service) = spec.get("service").present() {
        report.require_fields(service, &["name", "namespace"]);
        report.between(service.get("port"), 1..=65535);
        if spec.get("insecureSkipTLSVerify").is_true() && !spec.get("caBundle").is_empty() {
            report.forbidden(
                spec.get("insecureSkipTLSVerify"),
                "together with `caBundle`",
            );
        }
    }
}

/// Checks that an object's name is its two `parts` with a dot between them.
pub(super) fn check_derived_name(report: &mut Report, object: Node, parts: [Node; 2]) {
    let name = object.at("metadata.name");
    if let [Some(first), Some(second)] = parts.map(Node::text)
        && name.str() != format!("{first}.{second}")
    {
        let help = format_args!("call it `{}.{}`", shorten(first), shorten(second));
        report.invalid(name, "which doesn't follow from `spec`", help);
    }
}
