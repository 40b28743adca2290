//! Finds who gets which permissions in the whole cluster.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::shorten;
use serde::Serialize;
use serde_json::Value;

use super::rules::{self, Permission, items};
use crate::analysis::install::{Installation, Object, ObjectRole};

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
const AGGREGATE_TO: &str = "rbac.authorization.k8s.io/aggregate-to-";
/// Finding the roles that one includes takes a pass over all of them.
const MAX_AGGREGATING_ROLES: usize = 50;

/// A ClusterRole, and who has it outside a single namespace.
#[derive(Serialize)]
pub(crate) struct Grant {
    pub(crate) role: String,
    pub(crate) holders: Holders,
    /// The permissions with the most risks come first.
    pub(crate) permissions: Vec<Permission>,
}

#[derive(Serialize)]
pub(crate) enum Holders {
    /// The subjects of ClusterRoleBindings, as in "ServiceAccount web".
    Bound(BTreeSet<String>),
    /// Whoever has one of these built-in roles, which the role adds its rules to.
    BuiltInRoles(Vec<String>),
    /// No object of the chart binds the role.
    Nobody,
}

/// A ClusterRole that only RoleBindings refer to is left out, because it applies in their
/// namespaces alone. So is what only `helm test` creates.
pub(super) fn grants(installation: &Installation, namespace: &str) -> Vec<Grant> {
    let of_kind = |kind: &'static str| {
        let objects = installation.objects().map(|object| &**object);
        objects.filter(move |object| {
            object.role != ObjectRole::Test && object.group_and_kind() == (RBAC_GROUP, kind)
        })
    };
    let roles: BTreeMap<&str, &Object> = of_kind("ClusterRole")
        .filter_map(|role| Some((role.id.as_ref()?.name.as_str(), role)))
        .collect();
    let mut subjects = BTreeMap::<&str, BTreeSet<String>>::new();
    for binding in of_kind("ClusterRoleBinding") {
        let names =
            items(&binding.value["subjects"]).map(|subject| describe_subject(subject, namespace));
        let names = Vec::from_iter(names);
        if let Some(role) = bound_role(binding).filter(|_| !names.is_empty()) {
            subjects.entry(role).or_default().extend(names);
        }
    }
    let mut used: BTreeSet<&str> = of_kind("RoleBinding").filter_map(bound_role).collect();
    let (mut grants, mut aggregating) = (Vec::new(), 0);
    let mut add = |name: &str, holders, mut permissions: Vec<Permission>| {
        permissions.sort_by_key(|permission| std::cmp::Reverse(permission.risks.len()));
        grants.push(Grant {
            role: shorten(name, 253),
            holders,
            permissions,
        });
    };
    for (name, subjects) in subjects {
        used.insert(name);
        let Some(role) = roles.get(name) else {
            add(
                name,
                Holders::Bound(subjects),
                vec![rules::of_existing_role(name)],
            );
            continue;
        };
        let mut permissions = rules::of_role(&role.value);
        if role.value["aggregationRule"].is_object() {
            aggregating += 1;
            let candidates = roles
                .iter()
                .filter(|_| aggregating <= MAX_AGGREGATING_ROLES);
            for (name, included) in candidates.filter(|(_, other)| includes(role, other)) {
                used.insert(name);
                permissions.extend(rules::of_role(&included.value));
            }
        }
        add(name, Holders::Bound(subjects), permissions);
    }
    for (name, role) in &roles {
        let labels = &role.value["metadata"]["labels"];
        let extended = ["admin", "edit", "view"].into_iter();
        let extended =
            extended.filter(|target| labels[format!("{AGGREGATE_TO}{target}")] == "true");
        let holders = match Vec::from_iter(extended.map(str::to_owned)) {
            extended if !extended.is_empty() => Holders::BuiltInRoles(extended),
            _ if used.contains(name) => continue,
            _ => Holders::Nobody,
        };
        add(name, holders, rules::of_role(&role.value));
    }
    grants
}

fn bound_role(binding: &Object) -> Option<&str> {
    let reference = &binding.value["roleRef"];
    (reference["name"].as_str()).filter(|_| reference["kind"] == "ClusterRole")
}

fn describe_subject(subject: &Value, namespace: &str) -> String {
    let text = |key: &str| shorten(subject[key].as_str().unwrap_or_default(), 100);
    let name = format!("{} `{}`", text("kind"), text("name"));
    match text("namespace") {
        other if other.is_empty() || other == namespace => name,
        other => format!("{name} in `{other}`"),
    }
}

/// Returns whether the `matchLabels` of the aggregation rule of `role` select `other`.
fn includes(role: &Object, other: &Object) -> bool {
    let labels = &other.value["metadata"]["labels"];
    let selectors = items(&role.value["aggregationRule"]["clusterRoleSelectors"]);
    let mut selectors = selectors.filter_map(|selector| selector["matchLabels"].as_object());
    role.id != other.id
        && selectors.any(|wanted| wanted.iter().all(|(key, value)| labels[key] == *value))
}
