//! Admission webhooks.

use super::metadata::check_selector;
use crate::node::Node;
use crate::report::Report;
use crate::syntax::Syntax;

pub(super) fn check(report: &mut Report, configuration: Node) {
    for webhook in configuration.get("webhooks").items() {
        let name = webhook.get("name");
        report.required(name, Syntax::Subdomain);
        if name.str().split('.').count() < 3 {
            report.invalid(
                name,
                "which has fewer than three parts",
                "use a name such as `check.example.com`",
            );
        }
        report.required_choice(webhook.get("sideEffects"), &["None", "NoneOnDryRun"]);
        report.not_blank(
            webhook,
            &["failurePolicy", "matchPolicy", "reinvocationPolicy"],
        );
        report.choice(webhook.get("reinvocationPolicy"), &["Never", "IfNeeded"]);
        report.between(webhook.get("timeoutSeconds"), 1..=30);
        check_selector(report, webhook.get("namespaceSelector"));
        check_selector(report, webhook.get("objectSelector"));
        check_review_versions(report, webhook.get("admissionReviewVersions"));
        check_client(report, webhook.get("clientConfig"));
        for rule in webhook.get("rules").items() {
            check_rule(report, rule);
        }
        for condition in webhook.get("matchConditions").items() {
            report.required(condition.get("name"), Syntax::QualifiedName);
            report.require(condition.get("expression"));
        }
    }
}

pub(super) fn check_review_versions(report: &mut Report, versions: Node) {
    for version in versions.items() {
        report.required(version, Syntax::StrictDnsLabel);
    }
    report.unique(versions.items());
    if !versions
        .items()
        .any(|version| matches!(version.str(), "v1" | "v1beta1"))
    {
        report.invalid(
            versions,
            "which has no version that Kubernetes knows",
            "add `v1`",
        );
    }
}

pub(super) fn check_client(report: &mut Report, client: Node) {
    report.exactly_one(client, &["service", "url"]);
    let url = client.get("url");
    let rest = url
        .str()
        .split_once("://")
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("https"));
    if url.is_set() && rest.is_none_or(|(_, rest)| rest.is_empty() || rest.starts_with('/')) {
        report.invalid(
            url,
            "which is not an HTTPS address",
            "start it with `https://` and a host",
        );
    }
    if let Some(service) = client.get("service").present() {
        report.require_fields(service, &["name", "namespace"]);
        report.between(service.get("port"), 1..=65535);
        let path = service.get("path");
        let is_plain = |steps: &str| {
            steps
                .split_terminator('/')
                .all(|step| Syntax::Subdomain.allows(step))
        };
        if !path.is_empty() && !path.str().strip_prefix('/').is_some_and(is_plain) {
            report.invalid(
                path,
                "which is not a plain path",
                "start it with `/`, and use lowercase letters, digits, `-` and `.`",
            );
        }
    }
}

fn check_rule(report: &mut Report, rule: Node) {
    for name in ["operations", "apiGroups", "apiVersions", "resources"] {
        let list = rule.get(name);
        report.require(list);
        for item in list.items() {
            if name != "apiGroups" {
                report.require(item);
            }
            if item.str() == "*" && list.items().len() > 1 && name != "resources" {
                report.forbidden(item, "together with other items");
            }
        }
    }
    report.not_blank(rule, &["scope"]);
    report.choice(rule.get("scope"), &["*", "Cluster", "Namespaced"]);
}
