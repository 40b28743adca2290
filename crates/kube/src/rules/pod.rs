//! Pods and their templates.

use std::collections::HashSet;

use super::{container, metadata, placement, volume};
use crate::node::Node;
use crate::release::Release;
use crate::report::Report;
use crate::syntax::Syntax;

pub(super) fn check_pod(report: &mut Report, spec: Node) {
    check_spec(report, spec, Node::NOTHING);
    for container in containers(spec) {
        let image = container.get("image");
        if image.str().trim() != image.str() {
            report.invalid(image, "which has spaces around it", "remove the spaces");
        }
    }
}

/// `claims` lists a StatefulSet's claims, which its containers can mount like volumes.
pub(super) fn check_template(report: &mut Report, template: Node, claims: Node) {
    metadata::check_template(report, template.get("metadata"));
    check_spec(report, template.get("spec"), claims);
}

fn containers(spec: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    spec.get("containers")
        .items()
        .chain(spec.get("initContainers").items())
}

fn check_spec(report: &mut Report, spec: Node, claims: Node) {
    if !report.require(spec.get("containers")) {
        return;
    }
    let mut volumes: HashSet<_> = claims
        .items()
        .map(|claim| claim.at("metadata.name").str())
        .collect();
    // A claim replaces the volume that has its name.
    for volume in spec
        .get("volumes")
        .items()
        .filter(|volume| !volumes.contains(volume.get("name").str()))
    {
        volume::check(report, volume);
    }
    volumes.extend(
        spec.get("volumes")
            .items()
            .map(|volume| volume.get("name").str()),
    );
    for (list, is_init) in [("containers", false), ("initContainers", true)] {
        for container in spec.get(list).items() {
            container::check(report, container, is_init, &volumes);
        }
    }
    report.unique(containers(spec).map(|container| container.get("name")));
    if !spec.get("ephemeralContainers").is_empty() {
        report.forbidden(spec.get("ephemeralContainers"), "in a manifest");
    }

    let account = spec.get("serviceAccountName");
    report.optional(
        if account.is_empty() {
            spec.get("serviceAccount")
        } else {
            account
        },
        Syntax::Subdomain,
    );
    report.optional(spec.get("nodeName"), Syntax::Subdomain);
    report.optional(spec.get("priorityClassName"), Syntax::Subdomain);
    report.if_set(spec.get("runtimeClassName"), Syntax::Subdomain);
    report.not_blank(spec, &["preemptionPolicy"]);
    report.between(spec.get("activeDeadlineSeconds"), 1..=i32::MAX.into());
    for gate in spec.get("readinessGates").items() {
        report.required(gate.get("conditionType"), Syntax::QualifiedName);
    }
    for gate in spec.get("schedulingGates").items() {
        report.required(gate.get("name"), Syntax::QualifiedName);
    }
    if let Some(system) = spec.get("os").present() {
        report.required_choice(system.get("name"), &["linux", "windows"]);
    }
    check_host_ports(report, spec);
    check_names_and_dns(report, spec);
    check_security(report, spec);
    placement::check(report, spec);
}

fn check_host_ports(report: &mut Report, spec: Node) {
    let mut taken = HashSet::new();
    for port in spec
        .get("containers")
        .items()
        .flat_map(|container| container.get("ports").items())
    {
        let host_port = port.get("hostPort");
        let Some(number @ 1..) = host_port.int32() else {
            continue;
        };
        if spec.get("hostNetwork").is_true()
            && port
                .get("containerPort")
                .int32()
                .is_some_and(|inner| inner != number)
        {
            report.invalid(
                host_port,
                "which differs from `containerPort`",
                "make them equal, as `hostNetwork` requires",
            );
        }
        if !taken.insert((
            number,
            port.get("protocol").text().unwrap_or("TCP"),
            port.get("hostIP").str(),
        )) {
            report.repeated(host_port);
        }
    }
}

fn check_names_and_dns(report: &mut Report, spec: Node) {
    report.optional(spec.get("hostname"), Syntax::DnsLabel);
    report.optional(spec.get("subdomain"), Syntax::DnsLabel);
    for alias in spec.get("hostAliases").items() {
        report.required(alias.get("ip"), Syntax::Ip);
        for name in alias.get("hostnames").items() {
            report.required(name, Syntax::Subdomain);
        }
    }
    let dns = spec.get("dnsConfig");
    let servers = dns.get("nameservers");
    if spec.get("dnsPolicy").str() == "None" && servers.is_empty() {
        report.missing(servers, "add a name server, as `dnsPolicy: None` requires");
    }
    if servers.items().len() > 3 {
        report.invalid(servers, "which has too many items", "keep at most 3");
    }
    for server in servers.items() {
        report.required(server, Syntax::Ip);
    }
    for search in dns.get("searches").items() {
        let name = search.str().replace('_', "a");
        if name != "." && !Syntax::Subdomain.allows(name.strip_suffix('.').unwrap_or(&name)) {
            report.required(search, Syntax::Subdomain);
        }
    }
    for option in dns.get("options").items() {
        report.require(option.get("name"));
    }
}

fn check_security(report: &mut Report, spec: Node) {
    if spec.get("shareProcessNamespace").is_true() && spec.get("hostPID").is_true() {
        report.forbidden(spec.get("shareProcessNamespace"), "together with `hostPID`");
    }
    if report.release >= Release(33) && spec.get("hostUsers").value() != false {
        for mount in containers(spec).map(|container| container.at("securityContext.procMount")) {
            if mount.str() == "Unmasked" {
                report.invalid(
                    mount,
                    "which needs a user namespace",
                    "set `hostUsers: false` in the pod",
                );
            }
        }
    }
    let Some(context) = spec.get("securityContext").present() else {
        return;
    };
    container::check_identity(report, context);
    for group in context
        .get("supplementalGroups")
        .items()
        .chain([context.get("fsGroup")])
    {
        report.between(group, 0..=i32::MAX.into());
    }
    report.not_blank(context, &["fsGroupChangePolicy"]);
    let names = context
        .get("sysctls")
        .items()
        .map(|setting| setting.get("name"));
    for name in names.clone() {
        let is_part = |part: &str| {
            Syntax::LabelValue.allows(part)
                && !part.is_empty()
                && !part.contains(|letter: char| letter.is_ascii_uppercase())
        };
        if !name
            .str()
            .split(['.', '/'])
            .all(|part| part.len() > 63 || is_part(part))
        {
            report.invalid(
                name,
                "which is not the name of a kernel setting",
                "use a name such as `net.core.somaxconn`",
            );
        }
    }
    report.unique(names);
}
