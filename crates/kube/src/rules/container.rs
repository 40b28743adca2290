//! Containers.

use std::collections::HashSet;

use super::env;
use crate::node::Node;
use crate::problem::ProblemKind;
use crate::quantity::Quantity;
use crate::release::Release;
use crate::report::{Report, closest, quote, shorten};
use crate::syntax::Syntax;

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

pub(super) fn check(report: &mut Report, container: Node, is_init: bool, volumes: &HashSet<&str>) {
    report.required(container.get("name"), Syntax::DnsLabel);
    report.require(container.get("image"));
    let release = report.release;
    let ports = container.get("ports").items();
    for port in ports.clone() {
        report.optional(port.get("name"), Syntax::PortName);
        report.port(port.get("containerPort"));
        report.between(port.get("hostPort"), 0..=65535);
    }
    report.unique(ports.map(|port| port.get("name")));
    env::check(report, container);
    check_mounts(report, container, volumes);
    check_resources(report, container.get("resources"));
    check_security(report, container.get("securityContext"));
    for policy in container
        .get("resizePolicy")
        .items()
        .filter(|_| release >= Release(33))
    {
        report.required_choice(policy.get("resourceName"), &["cpu", "memory"]);
        report.required_choice(
            policy.get("restartPolicy"),
            &["NotRequired", "RestartContainer"],
        );
    }

    let restart = container.get("restartPolicy");
    // Kubernetes 1.34 drops a policy that it doesn't allow.
    if restart.is_set() && release != Release(34) {
        match (release >= Release(35), is_init) {
            (true, _) => report.required_choice(restart, &["Always", "Never", "OnFailure"]),
            (false, true) => report.required_choice(restart, &["Always"]),

            (false, false) => {
                report.forbidden(restart, "outside an init container before Kubernetes 1.35")
            }
        }
    }
    let runs_once = is_init && restart.str() != "Always";
    for name in PROBES.into_iter().chain(["lifecycle"]) {
        let Some(node) = container.get(name).present() else {
            continue;
        };
        if runs_once {
            report.forbidden(node, "in an init container without `restartPolicy: Always`");
        } else if name == "lifecycle" {
            for hook in ["postStart", "preStop"]
                .into_iter()
                .filter_map(|hook| node.get(hook).present())
            {
                check_action(report, hook, &["exec", "httpGet", "tcpSocket", "sleep"]);
            }
        } else {
            check_probe(report, node, name == "readinessProbe");
        }
    }
}

fn check_probe(report: &mut Report, probe: Node, is_readiness: bool) {
    check_action(report, probe, &["exec", "httpGet", "tcpSocket", "grpc"]);
    report.not_negative(
        probe,
        &[
            "initialDelaySeconds",
            "timeoutSeconds",
            "periodSeconds",
            "successThreshold",
            "failureThreshold",
        ],
    );
    let (grace, successes) = (
        probe.get("terminationGracePeriodSeconds"),
        probe.get("successThreshold"),
    );
    if is_readiness && grace.is_set() {
        report.forbidden(grace, "in a readiness probe");
    }
    report.at_least(grace, 1);
    if !is_readiness && successes.int32() > Some(1) {
        report.invalid(
            successes,
            "which only a readiness probe allows",
            "set it to 1",
        );
    }
}

fn check_action(report: &mut Report, action: Node, kinds: &[&str]) {
    report.exactly_one(action, kinds);
    for (kind, node) in action.entries().filter(|(_, node)| node.is_set()) {
        match kind {
            "exec" => _ = report.require(node.get("command")),
            "httpGet" | "tcpSocket" | "grpc" => report.port(node.get("port")),
            "sleep" => report.at_least(node.get("seconds"), 0),
            _ => {}
        }
    }
    for header in action.at("httpGet.httpHeaders").items() {
        report.required(header.get("name"), Syntax::HeaderName);
    }
}

fn check_mounts(report: &mut Report, container: Node, volumes: &HashSet<&str>) {
    for (list, path) in [
        ("volumeMounts", "mountPath"),
        ("volumeDevices", "devicePath"),
    ] {
        for mount in container.get(list).items() {
            let name = mount.get("name");
            // A volume without a name has its own problem.
            if report.require(name)
                && !volumes.contains(name.str())
                && !volumes.contains("")
                && report.follows_references()
            {
                // Searching a long list for every mount would take quadratic time.
                let mut names = if volumes.len() <= 100 {
                    Vec::from_iter(volumes.iter().copied())
                } else {
                    Vec::new()
                };
                names.sort_unstable();
                let help = match closest(name.str(), names.into_iter()) {
                    Some(similar) => format!("did you mean `{}`?", shorten(similar)),
                    None => "add it to `volumes`, or remove the mount".to_owned(),
                };
                report.invalid(name, "which names no volume of the pod", help);
            }
            report.require(mount.get(path));
        }
    }
    for mount in container.get("volumeMounts").items() {
        let (path, expression) = (mount.get("subPath"), mount.get("subPathExpr"));
        report.optional(path, Syntax::InnerPath);
        report.optional(expression, Syntax::InnerPath);
        if !path.is_empty() && !expression.is_empty() {
            report.forbidden(expression, "together with `subPath`");
        }
        report.not_blank(mount, &["mountPropagation"]);
        report.choice(
            mount.get("recursiveReadOnly"),
            &["Disabled", "Enabled", "IfPossible"],
        );
        let propagation = mount.get("mountPropagation");
        if propagation.str() == "Bidirectional"
            && !container.at("securityContext.privileged").is_true()
        {
            report.invalid(
                propagation,
                "which needs a privileged container",
                "use `HostToContainer`, or set `privileged: true`",
            );
        }
    }
}

fn check_resources(report: &mut Report, resources: Node) {
    let (limits, requests) = (resources.get("limits"), resources.get("requests"));
    for (name, amount) in limits.entries().chain(requests.entries()) {
        if name.contains('/') {
            report.key(name, amount, Syntax::QualifiedName);
        } else if !matches!(name, "cpu" | "memory" | "ephemeral-storage")
            && !name.starts_with("hugepages-")
        {
            let help = match closest(name, ["cpu", "memory", "ephemeral-storage"].into_iter()) {
                Some(similar) => format!("did you mean `{similar}`?"),
                None => {
                    "use `cpu`, `memory`, `ephemeral-storage`, or a name such as `example.com/gpu`"
                        .to_owned()
                }
            };
            report.add(
                ProblemKind::Invalid,
                amount,
                "is not a resource of containers",
                help,
            );
        }
        check_amount(report, amount);
        if is_extended(name)
            && Quantity::of(amount.value()).is_some_and(|amount| amount.thousandths() % 1000 != 0)
        {
            report.invalid(amount, "which is not a whole number", "use a whole number");
        }
    }
    for (name, request) in requests.entries() {
        let limit = limits.get(name);
        let must_equal = is_extended(name) || name.starts_with("hugepages-");
        if limit.absent.is_some() {
            if must_equal {
                report.missing(limit, "set a limit that equals the request");
            }
            continue;
        }
        let [Some(wanted), Some(most)] =
            [request, limit].map(|node| Quantity::of(node.value()).map(Quantity::thousandths))
        else {
            continue;
        };
        if wanted > most && !limit.is_set() {
            report.missing(limit, "set it or remove it, because a null limit is 0");
        } else if wanted > most && most >= 0 {
            report.invalid(
                request,
                format_args!("which is above the limit of {}", quote(limit.value())),
                "lower the request, or raise the limit",
            );
        } else if wanted != most && must_equal {
            report.invalid(
                request,
                "which differs from the limit",
                "make them equal, as this resource requires",
            );
        }
    }
}

fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

pub(super) fn check_amount(report: &mut Report, amount: Node) {
    if Quantity::of(amount.value()).is_some_and(|amount| amount < Quantity::ZERO) {
        report.invalid(amount, "which is negative", "use 0 or more");
    }
}

fn check_security(report: &mut Report, context: Node) {
    if !context.is_set() {
        return;
    }
    check_identity(report, context);
    let escalation = context.get("allowPrivilegeEscalation");
    if escalation.value() == false {
        if context.get("privileged").is_true() {
            report.invalid(
                escalation,
                "but the container is privileged",
                "remove it, or remove `privileged`",
            );
        } else if context
            .at("capabilities.add")
            .items()
            .any(|capability| capability.str() == "CAP_SYS_ADMIN")
        {
            report.invalid(
                escalation,
                "but the container adds CAP_SYS_ADMIN",
                "remove it, or remove the capability",
            );
        }
    }
}

/// Checks what the security contexts of pods and of containers share.
pub(super) fn check_identity(report: &mut Report, context: Node) {
    for name in ["runAsUser", "runAsGroup"] {
        report.between(context.get(name), 0..=i32::MAX.into());
    }
    for name in ["seccompProfile", "appArmorProfile"] {
        let Some(profile) = context.get(name).present() else {
            continue;
        };
        let (kind, file) = (profile.get("type"), profile.get("localhostProfile"));
        report.require(kind);
        match kind.str() {
            "Localhost" if !file.is_set() || file.is_empty() && name == "appArmorProfile" => {
                report.missing(file, "name the profile")
            }
            "Localhost" if name == "seccompProfile" => report.optional(file, Syntax::InnerPath),
            "RuntimeDefault" | "Unconfined" if file.is_set() => {
                report.forbidden(file, "unless `type` is `Localhost`")
            }
            _ => {}
        }
    }
}
