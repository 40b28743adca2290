//! Services and their Endpoints.

use std::collections::HashSet;

use super::metadata;
use crate::node::Node;
use crate::release::Release;
use crate::report::Report;
use crate::syntax::{Syntax, parse_ip};

pub(super) fn check_service(report: &mut Report, spec: Node) {
    let kind = spec.get("type").text().unwrap_or("ClusterIP");
    let address = spec.get("clusterIP");
    let is_headless = address.str() == "None";
    match kind {
        "ExternalName" => check_external_name(report, spec),
        "NodePort" | "LoadBalancer" if is_headless => report.invalid(
            address,
            format_args!("which the type `{kind}` doesn't allow"),
            "remove it, or use the type `ClusterIP`",
        ),
        "ClusterIP" | "NodePort" | "LoadBalancer" if !is_headless => {
            report.optional(address, Syntax::Ip);
            report.require(spec.get("ports"));
        }
        "ClusterIP" => {}
        _ => return,
    }
    if let Some(first) = spec
        .get("clusterIPs")
        .items()
        .next()
        .filter(|first| first.str() != address.str())
    {
        match address.text() {
            Some(_) => report.invalid(first, "which differs from `clusterIP`", "make them equal"),
            None => report.missing(address, "set it to the first of `clusterIPs`"),
        }
    }
    check_ports(report, spec.get("ports"), kind);
    metadata::check_labels(report, spec.get("selector"));
    for address in spec.get("externalIPs").items() {
        check_reachable(report, address);
    }
    report.not_blank(spec, &["ipFamilyPolicy", "internalTrafficPolicy"]);
    if report.release <= Release(34) && spec.get("trafficDistribution").is_set() {
        report.required_choice(
            spec.get("trafficDistribution"),
            &["PreferClose", "PreferSameZone", "PreferSameNode"],
        );
    }
    for family in spec.get("ipFamilies").items() {
        report.require(family);
    }
    report.unique(spec.get("ipFamilies").items());
    if spec.get("sessionAffinity").str() == "ClientIP" {
        report.between(
            spec.at("sessionAffinityConfig.clientIP.timeoutSeconds"),
            1..=86400,
        );
    }
    check_outside_access(report, spec, kind);
}

fn check_external_name(report: &mut Report, spec: Node) {
    let name = spec.get("externalName");
    if !Syntax::Subdomain.allows(name.str().strip_suffix('.').unwrap_or(name.str())) {
        report.required(name, Syntax::Subdomain);
    }
    for node in ["clusterIP", "ipFamilies", "ipFamilyPolicy"].map(|name| spec.get(name)) {
        if !node.is_empty() {
            report.forbidden(node, "with the type `ExternalName`");
        }
    }
}

fn check_ports(report: &mut Report, ports: Node, kind: &str) {
    let (mut numbers, mut node_ports) = (HashSet::new(), HashSet::new());
    for port in ports.items() {
        check_port_name(report, port, ports);
        report.port(port.get("port"));
        // 0 and "" stand for the value of `port`.
        let (target, node_port) = (port.get("targetPort"), port.get("nodePort"));
        if !target.is_empty() && target.int32() != Some(0) {
            report.port(target);
        }
        report.if_set(port.get("appProtocol"), Syntax::QualifiedName);
        let protocol = port.get("protocol").text().unwrap_or("TCP");
        if port
            .get("port")
            .int32()
            .is_some_and(|number| !numbers.insert((number, protocol)))
        {
            report.repeated(port.get("port"));
        }
        if let Some(number) = node_port.int32().filter(|number| *number != 0) {
            // Each cluster has its own range for these.
            report.between(node_port, 1..=65535);
            if kind == "ClusterIP" {
                report.forbidden(node_port, "with the type `ClusterIP`");
            } else if !node_ports.insert((number, protocol)) {
                report.repeated(node_port);
            }
        }
    }
    report.unique(ports.items().map(|port| port.get("name")));
}

fn check_port_name(report: &mut Report, port: Node, ports: Node) {
    let name = port.get("name");
    if name.is_empty() && ports.items().len() > 1 {
        report.missing(name, "name every port, as there are several");
    }
    report.optional(name, Syntax::DnsLabel);
}

fn check_outside_access(report: &mut Report, spec: Node, kind: &str) {
    let (ranges, class) = (
        spec.get("loadBalancerSourceRanges"),
        spec.get("loadBalancerClass"),
    );
    if kind == "LoadBalancer" {
        for range in ranges
            .items()
            .filter(|range| !Syntax::Cidr.allows(range.str().trim()))
        {
            report.required(range, Syntax::Cidr);
        }
        report.if_set(class, Syntax::QualifiedName);
    } else {
        let set = [class, spec.get("allocateLoadBalancerNodePorts")]
            .into_iter()
            .filter(|node| node.is_set());
        for node in set.chain((!ranges.is_empty()).then_some(ranges)) {
            report.forbidden(node, "unless the type is `LoadBalancer`");
        }
    }
    let policy = spec.get("externalTrafficPolicy");
    let is_reachable = matches!(kind, "NodePort" | "LoadBalancer")
        || kind == "ClusterIP" && !spec.get("externalIPs").is_empty();
    if !policy.is_empty() && !is_reachable {
        report.forbidden(policy, "in a Service that can't be reached from outside");
    }
    let health = spec.get("healthCheckNodePort");
    report.between(health, 0..=65535);
    if health.int32() > Some(0) && (kind, policy.str()) != ("LoadBalancer", "Local") {
        report.forbidden(
            health,
            "without the type `LoadBalancer` and `externalTrafficPolicy: Local`",
        );
    }
}

fn check_reachable(report: &mut Report, address: Node) {
    report.required(address, Syntax::Ip);
    if parse_ip(address.str())
        .is_some_and(|address| address.is_loopback() || address.is_unspecified())
    {
        report.invalid(
            address,
            "which no other host can reach",
            "use an address on the network",
        );
    }
}

pub(super) fn check_endpoints(report: &mut Report, endpoints: Node) {
    for subset in endpoints.get("subsets").items() {
        let (ready, others) = (subset.get("addresses"), subset.get("notReadyAddresses"));
        if others.is_empty() {
            report.require(ready);
        }
        for address in ready.items().chain(others.items()) {
            check_reachable(report, address.get("ip"));
            report.optional(address.get("hostname"), Syntax::DnsLabel);
        }
        for port in subset.get("ports").items() {
            check_port_name(report, port, subset.get("ports"));
            report.port(port.get("port"));
        }
    }
}
