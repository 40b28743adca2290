//! Roles and their bindings.

use super::metadata::check_selector;
use crate::apis::Scope;
use crate::node::Node;
use crate::report::Report;
use crate::syntax::Syntax;

const GROUP: &str = "rbac.authorization.k8s.io";

pub(super) fn check_role(report: &mut Report, role: Node, scope: Scope) {
    for rule in role.get("rules").items() {
        report.require(rule.get("verbs"));
        let urls = rule.get("nonResourceURLs");
        if urls.is_empty() {
            report.require_fields(rule, &["apiGroups", "resources"]);
        } else if scope == Scope::Namespaced {
            report.forbidden(urls, "outside a ClusterRole");
        } else if ["apiGroups", "resources", "resourceNames"]
            .iter()
            .any(|name| !rule.get(name).is_empty())
        {
            report.forbidden(urls, "in a rule about resources");
        }
    }
    if let Some(aggregation) = role.get("aggregationRule").present() {
        let selectors = aggregation.get("clusterRoleSelectors");
        report.require(selectors);
        selectors
            .items()
            .for_each(|selector| check_selector(report, selector));
    }
}

pub(super) fn check_binding(report: &mut Report, binding: Node, scope: Scope) {
    let role = binding.get("roleRef");
    let kinds: &[&str] = if scope == Scope::Namespaced {
        &["Role", "ClusterRole"]
    } else {
        &["ClusterRole"]
    };
    report.choice(role.get("apiGroup"), &[GROUP]);
    report.required_choice(role.get("kind"), kinds);
    report.required(role.get("name"), Syntax::PathSegment);
    for subject in binding.get("subjects").items() {
        let (kind, name, group) = (
            subject.get("kind"),
            subject.get("name"),
            subject.get("apiGroup"),
        );
        report.required_choice(kind, &["ServiceAccount", "User", "Group"]);
        report.require(name);
        if kind.str() != "ServiceAccount" {
            report.choice(group, &[GROUP]);
            continue;
        }
        report.optional(name, Syntax::Subdomain);
        if !group.is_empty() {
            report.forbidden(group, "for a ServiceAccount");
        }
        if scope == Scope::Cluster {
            report.require(subject.get("namespace"));
        }
    }
}
