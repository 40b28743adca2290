//! Ingresses and NetworkPolicies.

use super::metadata::check_selector;
use crate::node::Node;
use crate::report::Report;
use crate::syntax::{Syntax, parse_cidr};

pub(super) fn check_ingress(report: &mut Report, spec: Node) {
    let (rules, fallback) = (spec.get("rules"), spec.get("defaultBackend"));
    if fallback.is_set() {
        check_backend(report, fallback);
    } else if rules.is_empty() {
        report.missing(rules, "add a rule, or set `defaultBackend`");
    }
    report.if_set(spec.get("ingressClassName"), Syntax::Subdomain);
    for rule in rules.items() {
        let host = rule.get("host");
        report.optional(host, Syntax::Host);
        if Syntax::Ip.allows(host.str()) {
            report.invalid(
                host,
                "which is an IP address",
                "use a host name, or leave it out",
            );
        }
        if rule.get("http").is_set() && report.require(rule.at("http.paths")) {
            for route in rule.at("http.paths").items() {
                check_path(report, route);
                check_backend(report, route.get("backend"));
            }
        }
    }
    for certificate in spec.get("tls").items() {
        for host in certificate.get("hosts").items() {
            report.required(host, Syntax::Host);
        }
        report.optional(certificate.get("secretName"), Syntax::Subdomain);
    }
}

fn check_path(report: &mut Report, route: Node) {
    let (kind, path) = (route.get("pathType"), route.get("path"));
    report.required_choice(kind, &["Prefix", "Exact", "ImplementationSpecific"]);
    let (text, is_plain) = (path.str(), matches!(kind.str(), "Prefix" | "Exact"));
    if !text.starts_with('/') && (is_plain || !text.is_empty()) {
        report.invalid(path, "which is not absolute", "start it with `/`");
    }
    let has_odd_step = ["//", "/./", "/../", "%2f", "%2F"]
        .iter()
        .any(|part| text.contains(part))
        || text.ends_with("/.")
        || text.ends_with("/..");
    if is_plain && has_odd_step {
        report.invalid(
            path,
            "which is not a plain path",
            "remove `//`, `%2F`, and the steps `.` and `..`",
        );
    }
}

fn check_backend(report: &mut Report, backend: Node) {
    report.exactly_one(backend, &["service", "resource"]);
    if let Some(resource) = backend.get("resource").present() {
        report.required(resource.get("kind"), Syntax::PathSegment);
        report.required(resource.get("name"), Syntax::PathSegment);
    }
    let Some(service) = backend.get("service").present() else {
        return;
    };
    report.required(
        service.get("name"),
        super::metadata::name_rule("Service", report.release).0,
    );
    let (name, number) = (service.at("port.name"), service.at("port.number"));
    if name.is_empty() {
        report.port(number);
    } else if number.int32().is_some_and(|number| number != 0) {
        report.forbidden(number, "together with `name`");
    }
    report.optional(name, Syntax::PortName);
}

pub(super) fn check_ingress_class(report: &mut Report, spec: Node) {
    let controller = spec.get("controller");
    let parts = controller.str().split_once('/');
    if !parts.is_some_and(|(domain, path)| Syntax::Subdomain.allows(domain) && !path.is_empty()) {
        report.invalid(
            controller,
            "which is not a domain with a path",
            "use a name such as `example.com/controller`",
        );
    }
    if let Some(parameters) = spec.get("parameters").present() {
        report.require_fields(parameters, &["kind", "name"]);
    }
}

pub(super) fn check_policy(report: &mut Report, spec: Node) {
    check_selector(report, spec.get("podSelector"));
    let kinds = spec.get("policyTypes");
    if kinds.items().len() > 2 {
        report.invalid(
            kinds,
            "which has too many items",
            "list `Ingress`, `Egress` or both",
        );
    }
    for kind in kinds.items() {
        report.require(kind);
    }
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.get(direction).items() {
            rule.get("ports")
                .items()
                .for_each(|port| check_policy_port(report, port));
            rule.get(peers)
                .items()
                .for_each(|peer| check_peer(report, peer));
        }
    }
}

fn check_policy_port(report: &mut Report, port: Node) {
    let (first, last) = (port.get("port"), port.get("endPort"));
    report.not_blank(port, &["protocol"]);
    if first.is_set() || last.is_set() {
        report.port(first);
    }
    match first.int32() {
        Some(first) => report.between(last, first..=65535),
        None if last.is_set() && !first.is_empty() => report.forbidden(last, "with a named port"),
        None => {}
    }
}

fn check_peer(report: &mut Report, peer: Node) {
    let selectors = ["podSelector", "namespaceSelector"].map(|name| peer.get(name));
    selectors
        .into_iter()
        .for_each(|selector| check_selector(report, selector));
    let Some(block) = peer.get("ipBlock").present() else {
        if !selectors.into_iter().any(Node::is_set) {
            report.exactly_one(peer, &["podSelector", "namespaceSelector", "ipBlock"]);
        }
        return;
    };
    if selectors.into_iter().any(Node::is_set) {
        report.forbidden(block, "together with a selector");
    }
    report.required(block.get("cidr"), Syntax::Cidr);
    for exception in block.get("except").items() {
        report.required(exception, Syntax::Cidr);
        if let (
            Some((std::net::IpAddr::V4(outer), length)),
            Some((std::net::IpAddr::V4(inner), inner_length)),
        ) = (
            parse_cidr(block.get("cidr").str()),
            parse_cidr(exception.str()),
        ) && (inner_length <= length
            || (outer.to_bits() ^ inner.to_bits()).leading_zeros() < length)
        {
            report.invalid(
                exception,
                "which is not within `cidr`",
                "use a smaller range inside `cidr`",
            );
        }
    }
}
