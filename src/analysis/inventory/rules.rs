//! Puts the rules of a ClusterRole in plain words, and marks the risky ones.

use std::collections::BTreeSet;

use charthouse_core::shorten;
use serde::Serialize;
use serde_json::Value;

const MAX_LISTED: usize = 30;

#[derive(Serialize)]
pub(crate) struct Permission {
    /// What it allows, as in "Read `pods` and `services`".
    pub(crate) text: String,
    pub(crate) risks: BTreeSet<Risk>,
    /// How it can lead to further permissions, as in "run a pod as any service account".
    pub(crate) escalations: Vec<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) enum Risk {
    Wildcard,
    Secrets,
    Escalation,
    /// The chart does not have the rules.
    Unknown,
}

/// Any of these verbs on any of these resources leads to further permissions.
struct Escalation {
    groups: &'static [&'static str],
    resources: &'static [&'static str],
    verbs: &'static [&'static str],
    effect: &'static str,
}

const RBAC: &[&str] = &["rbac.authorization.k8s.io"];
const WRITE: &[&str] = &["create", "update", "patch"];

#[rustfmt::skip]
const ESCALATIONS: [Escalation; 10] = [
    Escalation { groups: RBAC, resources: &["roles", "clusterroles"], verbs: &["escalate", "bind"], effect: "grant permissions that it doesn't have" },
    Escalation { groups: RBAC, resources: &["rolebindings", "clusterrolebindings"], verbs: WRITE, effect: "pass its permissions on to others" },
    Escalation { groups: &[""], resources: &["users", "groups", "serviceaccounts"], verbs: &["impersonate"], effect: "act as another user" },
    Escalation { groups: &[""], resources: &["serviceaccounts/token"], verbs: &["create"], effect: "get a service account's token" },
    Escalation { groups: &["", "apps", "batch", "extensions"], resources: &["pods", "replicationcontrollers", "deployments", "daemonsets", "statefulsets", "replicasets", "jobs", "cronjobs"], verbs: WRITE, effect: "run its own code as another service account" },
    Escalation { groups: &[""], resources: &["pods/exec", "pods/attach", "pods/ephemeralcontainers"], verbs: &["get", "create", "update", "patch"], effect: "run commands in other pods" },
    Escalation { groups: &[""], resources: &["nodes/proxy"], verbs: &["get", "create"], effect: "run commands in pods through the kubelet" },
    Escalation { groups: &[""], resources: &["persistentvolumes"], verbs: &["create"], effect: "mount a node's files" },
    Escalation { groups: &["certificates.k8s.io"], resources: &["certificatesigningrequests/approval"], verbs: &["update", "patch"], effect: "approve client certificates" },
    Escalation { groups: &["admissionregistration.k8s.io"], resources: &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"], verbs: WRITE, effect: "intercept requests to the API server" },
];

/// The words for the usual verbs.
const ACTIONS: [(&str, &[&str]); 4] = [
    ("read", &["get", "list", "watch"]),
    ("create", &["create"]),
    ("change", &["update", "patch"]),
    ("delete", &["delete", "deletecollection"]),
];

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn of_role(role: &Value) -> Vec<Permission> {
    let rules = items(&role["rules"]).map(Rule::read);
    let mut permissions = Vec::from_iter(rules.filter_map(|rule| rule.permission()));
    if role["aggregationRule"].is_object() {
        let text = "Do whatever other ClusterRoles with matching labels allow";
        permissions.push(Permission::new(text, &[Risk::Unknown]));
    }
    permissions
}

/// Describes a role that a chart binds and does not create.
pub(super) fn of_existing_role(name: &str) -> Permission {
    use Risk::{Escalation, Secrets, Unknown, Wildcard};
    let (text, risks): (_, &[_]) = match name {
        "cluster-admin" => (
            "Do anything with every resource",
            &[Wildcard, Secrets, Escalation],
        ),
        "admin" => (
            "Read and change most resources and roles in every namespace",
            &[Secrets, Escalation],
        ),
        "edit" => (
            "Read and change most resources in every namespace",
            &[Secrets, Escalation],
        ),
        "view" => (
            "Read most resources in every namespace, but not Secrets",
            &[],
        ),
        "system:auth-delegator" => ("Check the tokens and permissions of others", &[]),
        _ => (
            "Do whatever this role allows in your cluster; the chart does not create it",
            &[Unknown],
        ),
    };
    Permission::new(text, risks)
}

impl Permission {
    fn new(text: &str, risks: &[Risk]) -> Self {
        Self {
            text: text.to_owned(),
            risks: risks.iter().copied().collect(),
            escalations: Vec::new(),
        }
    }
}

struct Rule<'a> {
    groups: Vec<&'a str>,
    resources: Vec<&'a str>,
    names: Vec<&'a str>,
    urls: Vec<&'a str>,
    verbs: Vec<&'a str>,
}

impl<'a> Rule<'a> {
    fn read(rule: &'a Value) -> Self {
        // The API server reads a null in a list of strings as the empty string.
        let list = |key: &str| {
            Vec::from_iter(items(&rule[key]).map(|item| item.as_str().unwrap_or_default()))
        };
        Self {
            groups: list("apiGroups"),
            resources: list("resources"),
            names: list("resourceNames"),
            urls: list("nonResourceURLs"),
            verbs: list("verbs"),
        }
    }

    /// Returns whether it allows one of `verbs` on one of `resources` in one of `groups`.
    fn allows(&self, groups: &[&str], resources: &[&str], verbs: &[&str]) -> bool {
        let has = |own: &[&str], wanted: &[&str]| {
            own.iter().any(|item| *item == "*" || wanted.contains(item))
        };
        let has_subresource = self.resources.iter().any(|own| {
            (own.strip_prefix('*')).is_some_and(|end| {
                end.starts_with('/') && resources.iter().any(|name| name.ends_with(end))
            })
        });
        has(&self.groups, groups)
            && has(&self.verbs, verbs)
            && (has_subresource || has(&self.resources, resources))
    }

    /// Returns `None` for a rule that allows nothing.
    fn permission(&self) -> Option<Permission> {
        let text = format!("{} {}", self.actions()?, self.targets()?);
        let escalations = (ESCALATIONS.iter())
            .filter(|way| self.allows(way.groups, way.resources, way.verbs))
            .map(|way| way.effect);
        let escalations = Vec::from_iter(escalations);
        let mut patterns = [&self.groups, &self.resources, &self.verbs, &self.urls]
            .into_iter()
            .flatten();
        let secret_verbs =
            Vec::from_iter(ACTIONS.iter().flat_map(|(_, verbs)| verbs.iter().copied()));
        let risks = [
            (
                Risk::Wildcard,
                patterns.any(|pattern| pattern.contains('*')),
            ),
            (
                Risk::Secrets,
                self.allows(&[""], &["secrets"], &secret_verbs),
            ),
            (Risk::Escalation, !escalations.is_empty()),
        ];
        let mut letters = text.chars();
        Some(Permission {
            text: letters.next()?.to_uppercase().chain(letters).collect(),
            risks: (risks
                .into_iter()
                .filter_map(|(risk, has)| has.then_some(risk)))
            .collect(),
            escalations,
        })
    }

    fn actions(&self) -> Option<String> {
        if self.verbs.contains(&"*") {
            return Some("do anything with".to_owned());
        }
        let usual = (ACTIONS.iter())
            .filter(|(_, verbs)| verbs.iter().any(|verb| self.verbs.contains(verb)))
            .map(|(word, _)| (*word).to_owned());
        let is_usual = |verb: &&str| ACTIONS.iter().any(|(_, verbs)| verbs.contains(verb));
        let others = self.verbs.iter().filter(|verb| !is_usual(verb));
        join(usual.chain(others.map(|verb| shorten(verb, 40))))
    }

    fn targets(&self) -> Option<String> {
        let code =
            |texts: &[&str]| join(texts.iter().map(|text| format!("`{}`", shorten(text, 100))));
        if self.urls.contains(&"*") {
            return Some("every other URL of the API server".to_owned());
        }
        if let Some(urls) = code(&self.urls) {
            return Some(format!("the API server's {urls}"));
        }
        let is_every = self.resources.contains(&"*");
        let resources = match is_every {
            true => "every resource".to_owned(),
            false => code(&self.resources)?,
        };
        let groups = match &self.groups[..] {
            groups if groups.contains(&"*") => " of every API group".to_owned(),
            [""] if !is_every => String::new(),
            groups => {
                let name = |group: &&str| match *group {
                    "" => "the core API".to_owned(),
                    group => shorten(group, 100),
                };
                format!(" of {}", join(groups.iter().map(name))?)
            }
        };
        let names = code(&self.names).map(|names| format!(", but only {names}"));
        Some(format!("{resources}{groups}{}", names.unwrap_or_default()))
    }
}

/// Joins words as in "a, b and c". Returns `None` if there are none.
fn join(mut words: impl Iterator<Item = String>) -> Option<String> {
    let mut listed = Vec::from_iter(words.by_ref().take(MAX_LISTED));
    let last = match words.count() {
        0 => listed.pop()?,
        more => format!("{more} more"),
    };
    Some(match listed.is_empty() {
        true => last,
        false => format!("{} and {last}", listed.join(", ")),
    })
}
