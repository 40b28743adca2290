//! Changes that the API server refuses in an update.

mod normal;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::apis;
use crate::node::Node;
use crate::quantity::Quantity;
use crate::release::Release;
use crate::report::escape;
use crate::syntax::decode_base64;
use crate::types::{Shape, Struct};
use normal::normalize;

/// A change to a field that can't be changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImmutableChange {
    /// The immutable field, such as `spec.selector`.
    pub field: &'static str,
    /// A JSON pointer to the first place in the field that differs.
    pub pointer: String,
    /// The old value at `pointer`. It is `Null` if it is absent or a Secret's data.
    pub old: Value,
    pub new: Value,
}

/// Returns the changes that make `helm upgrade` from `old` to `new` fail. They are compared as the
/// server stores them, with its defaults.
pub fn immutable_changes(old: &Value, new: &Value, release: Release) -> Vec<ImmutableChange> {
    let (old, new) = (Node::new(old), Node::new(new));
    let kind = new.get("kind").str();
    let group_of = |object: Node<'_>| {
        apis::current_group(apis::group_of(object.get("apiVersion").str()), kind).to_owned()
    };
    let group = group_of(new);
    let current = apis::with_kind(kind).filter(|api| api.group() == group);
    let schema = current
        .filter_map(|api| api.type_name)
        .find_map(Struct::named);
    let Some(schema) = schema.filter(|_| old.get("kind").str() == kind && group_of(old) == group)
    else {
        return Vec::new();
    };
    let mut update = Update {
        old,
        new,
        schema,
        release,
        changes: Vec::new(),
    };
    match kind {
        // Old versions of these APIs derived a missing selector from the labels.
        "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet"
            if !old.at("spec.selector").is_set() => {}
        "DaemonSet" | "Deployment" | "ReplicaSet" => update.compare(&["spec.selector"]),
        "StatefulSet" => update.stateful_set(),
        "Job" => update.job(),
        "Pod" => update.pod(),
        "Service" => update.service(),
        "PersistentVolumeClaim" => update.claim(),
        "PersistentVolume" => update.volume(),
        "ConfigMap" => update.frozen_data(&["data", "binaryData"]),
        "Secret" => update.secret(),
        "RoleBinding" | "ClusterRoleBinding" => update.compare(&["roleRef"]),
        "CustomResourceDefinition" => update.definition(),
        "StorageClass" => update.compare(&[
            "provisioner",
            "parameters",
            "reclaimPolicy",
            "volumeBindingMode",
        ]),
        "CSIDriver" => update.compare(&["spec.attachRequired", "spec.volumeLifecycleModes"]),
        "PriorityClass" => update.compare(&["value", "preemptionPolicy"]),
        "IngressClass" => update.compare(&["spec.controller"]),
        "RuntimeClass" => update.compare(&["handler"]),
        "EndpointSlice" => update.compare(&["addressType"]),
        "ResourceQuota" => update.compare_with("spec.scopes", |scopes| {
            if let Some(scopes) = scopes.as_array_mut() {
                scopes.sort_by(|left, right| left.as_str().cmp(&right.as_str()));
                scopes.dedup();
            }
        }),
        _ => {}
    }
    update.changes
}

struct Update<'a> {
    old: Node<'a>,
    new: Node<'a>,
    schema: &'static Struct,
    release: Release,
    changes: Vec<ImmutableChange>,
}

impl<'a> Update<'a> {
    fn both(&self, path: &'a str) -> (Node<'a>, Node<'a>) {
        (self.old.at(path), self.new.at(path))
    }

    fn add(&mut self, field: &'static str, inner_pointer: &str) {
        let pointer = format!("/{}{inner_pointer}", field.replace('.', "/"));
        let [old, new] = [self.old, self.new].map(|object| {
            object
                .value()
                .pointer(&pointer)
                .cloned()
                .unwrap_or_default()
        });
        self.changes.push(ImmutableChange {
            field,
            pointer,
            old,
            new,
        });
    }

    fn compare(&mut self, fields: &[&'static str]) {
        for field in fields {
            self.compare_with(field, |_| {});
        }
    }

    /// Compares a field after `adjust` has removed from each side what may change.
    fn compare_with(&mut self, field: &'static str, adjust: impl Fn(&mut Value)) {
        let (old, new) = self.both(field);
        if old.value() == new.value() {
            return;
        }
        let [old, new] = [self.old, self.new].map(|object| {
            let whole = normalize(
                object.value(),
                &Shape::Struct(self.schema),
                self.release.nearest_with_schemas(),
                0,
            );
            let mut value = Node::new(&whole).at(field).value().clone();
            adjust(&mut value);
            value
        });
        let (old_source, new_source) = self.both(field);
        if let Some(mut pointer) = first_difference(&old, &new) {
            // Normal forms can differ at a place that neither manifest has.
            while [old_source, new_source]
                .iter()
                .all(|source| source.value().pointer(&pointer).is_none())
            {
                pointer.truncate(pointer.rfind('/').unwrap_or(0));
            }
            self.add(field, &pointer);
        }
    }

    fn stateful_set(&mut self) {
        self.compare(&[
            "spec.selector",
            "spec.serviceName",
            "spec.podManagementPolicy",
            "spec.volumeClaimTemplates",
        ]);
        if self.release <= Release(30) {
            self.compare(&["spec.revisionHistoryLimit"]);
        }
    }

    fn job(&mut self) {
        // A suspended Job that never ran may change where it runs, and later also its resources.
        let is_suspended = self.old.at("spec.suspend").is_true();
        // The server copies the account to its other field, from which it comes back if it is dropped.
        let (old_pod, new_pod) = self.both("spec.template.spec");
        let had_account = ["serviceAccount", "serviceAccountName"]
            .iter()
            .any(|name| !old_pod.get(name).is_empty());
        let keeps_account = had_account && new_pod.get("serviceAccountName").is_empty();
        self.compare_with("spec.template", |template| {
            if let Some(pod) = template.get_mut("spec").filter(|_| keeps_account) {
                remove(pod, &["serviceAccountName"]);
            }
            if is_suspended {
                remove(template, &["metadata"]);
                if let Some(pod) = template.get_mut("spec") {
                    remove(
                        pod,
                        &["affinity", "nodeSelector", "tolerations", "schedulingGates"],
                    );
                    remove_from_containers(pod, "resources");
                }
            }
        });
        self.compare(&[
            "spec.completionMode",
            "spec.podFailurePolicy",
            "spec.backoffLimitPerIndex",
            "spec.managedBy",
            "spec.successPolicy",
        ]);
        if self.both("spec.selector").0.is_set() && self.new.at("spec.selector").is_set() {
            self.compare(&["spec.selector"]);
        }
        // The default of 1 applies only if `parallelism` is unset too. The server fills that in, and
        // an update keeps what the server filled in.
        let (old, new) = self.both("spec.completions");
        let (old_parallelism, new_parallelism) = self.both("spec.parallelism");
        let before = old.int().or((!old_parallelism.is_set()).then_some(1));
        let drops_both = old_parallelism.is_set() && !new_parallelism.is_set();
        let after = match new.int() {
            None if drops_both => Some(1),
            None if !old.is_set() => before,
            given => given,
        };
        let is_elastic = self.new.at("spec.completionMode").str() == "Indexed"
            && after == new_parallelism.int().or(Some(1));
        if before != after && !is_elastic {
            self.add("spec.completions", "");
        }
    }

    fn pod(&mut self) {
        // Admission fills in or adds to these, so the stored pod differs from its manifest.
        const MAY_CHANGE: &[&str] = &[
            "activeDeadlineSeconds",
            "tolerations",
            "schedulingGates",
            "terminationGracePeriodSeconds",
            "enableServiceLinks",
            "priority",
            "preemptionPolicy",
        ];
        let is_gated = !self.old.at("spec.schedulingGates").is_empty();
        let keeps_account = self.new.at("spec.serviceAccountName").is_empty()
            || [self.old, self.new]
                .iter()
                .all(|pod| matches!(pod.at("spec.serviceAccountName").str(), "" | "default"));
        self.compare_with("spec", |pod| {
            remove(pod, MAY_CHANGE);
            remove(
                pod,
                if is_gated {
                    &["affinity", "nodeSelector"]
                } else {
                    &[]
                },
            );
            remove(
                pod,
                if keeps_account {
                    &["serviceAccountName"]
                } else {
                    &[]
                },
            );
            // The default policy follows the image, which may change. Requests default to limits.
            for field in ["image", "imagePullPolicy"] {
                remove_from_containers(pod, field);
            }
            for_each_container(pod, |container| {
                let limits = container
                    .pointer("/resources/limits")
                    .cloned()
                    .unwrap_or_default();
                if let Some(resources) = container
                    .get_mut("resources")
                    .and_then(Value::as_object_mut)
                    && let Some(requests) = resources
                        .entry("requests")
                        .or_insert_with(|| json!({}))
                        .as_object_mut()
                {
                    for (name, limit) in Node::new(&limits).entries() {
                        requests
                            .entry(name)
                            .or_insert_with(|| limit.value().clone());
                    }
                }
            });
        });
    }

    fn service(&mut self) {
        let (old_type, new_type) = self.both("spec.type");
        if [old_type, new_type]
            .iter()
            .any(|kind| kind.str() == "ExternalName")
        {
            return;
        }
        let address = |service: Node<'a>| {
            service
                .at("spec.clusterIP")
                .text()
                .or_else(|| service.at("spec.clusterIPs").items().next()?.text())
        };
        let is_refused = match (address(self.old), address(self.new)) {
            // The server keeps the address, and these types can't be headless.
            (old, None) => {
                old == Some("None") && matches!(new_type.str(), "NodePort" | "LoadBalancer")
            }
            // The server chose the old address, and a chart can't know which.
            (old, new) => old != new,
        };
        if is_refused {
            self.add("spec.clusterIP", "");
        }
        if [old_type, new_type]
            .iter()
            .all(|kind| kind.str() == "LoadBalancer")
        {
            self.compare(&["spec.loadBalancerClass"]);
            let (old, new) = self.both("spec.healthCheckNodePort");
            if matches!((old.int(), new.int()), (Some(1..), Some(1..))) {
                self.compare(&["spec.healthCheckNodePort"]);
            }
        }
    }

    fn claim(&mut self) {
        self.compare(&[
            "spec.accessModes",
            "spec.selector",
            "spec.volumeMode",
            "spec.resources.limits",
        ]);
        // The cluster fills these in where they are unset, perhaps with the new value.
        for field in [
            "spec.storageClassName",
            "spec.volumeName",
            "spec.dataSource",
            "spec.dataSourceRef",
        ] {
            let (old, new) = self.both(field);
            let is_filled_in_again = !new.is_set() && field.starts_with("spec.dataSource");
            if old.is_set()
                && !is_filled_in_again
                && (field != "spec.volumeName" || !old.is_empty())
            {
                self.compare(&[field]);
            }
        }
        let (old, new) = self.both("spec.resources.requests.storage");
        if let (Some(old), Some(new)) = (Quantity::of(old.value()), Quantity::of(new.value()))
            && new < old
        {
            self.add("spec.resources.requests.storage", "");
        }
    }

    fn volume(&mut self) {
        self.compare(&[
            "spec.volumeMode",
            "spec.hostPath",
            "spec.local",
            "spec.nfs",
            "spec.awsElasticBlockStore",
            "spec.gcePersistentDisk",
            "spec.azureFile",
            "spec.cephfs",
        ]);
        self.compare_with("spec.csi", |source| {
            remove(
                source,
                &["controllerExpandSecretRef", "nodeExpandSecretRef"],
            )
        });
        if self.old.at("spec.nodeAffinity").is_set() && self.release <= Release(34) {
            self.compare(&["spec.nodeAffinity"]);
        }
    }

    fn frozen_data(&mut self, fields: &[&'static str]) {
        if self.old.get("immutable").is_true() {
            self.compare(&["immutable"]);
            self.compare(fields);
        }
    }

    fn secret(&mut self) {
        self.compare(&["type"]);
        self.frozen_data(&[]);
        if !self.old.get("immutable").is_true() {
            return;
        }
        let contents = |secret: Node<'a>| {
            let data = secret
                .get("data")
                .entries()
                .map(|(key, value)| (key, decode_base64(value.str())));
            let text = secret
                .get("stringData")
                .entries()
                .map(|(key, value)| (key, Some(value.str().into())));
            data.chain(text).collect::<BTreeMap<_, Option<Vec<u8>>>>()
        };
        let (old, new) = (contents(self.old), contents(self.new));
        let is_text = |secret: Node, key: &str| secret.get("stringData").get(key).absent.is_none();
        // A key from `stringData` stays in `data` when the manifest drops it.
        let stays = |key: &str| !new.contains_key(key) && is_text(self.old, key);
        if let Some(key) = old
            .keys()
            .chain(new.keys())
            .find(|key| old.get(*key) != new.get(*key) && !stays(key))
        {
            let field = if is_text(self.new, key) {
                "stringData"
            } else {
                "data"
            };
            let pointer = format!("/{field}/{}", escape(key));
            self.changes.push(ImmutableChange {
                field,
                pointer,
                old: Value::Null,
                new: Value::Null,
            });
        }
    }

    fn definition(&mut self) {
        if self.old.at("spec.scope").is_set() {
            self.compare(&["spec.scope"]);
        }
        self.compare(&["spec.names.kind"]);
        let (old, new) = self.both("spec.versions");
        let stored = old
            .items()
            .enumerate()
            .find(|(_, version)| version.get("storage").is_true());
        if let Some((index, stored)) = stored
            && !new.is_empty()
            && !new
                .items()
                .any(|version| version.get("name").str() == stored.get("name").str())
        {
            self.add("spec.versions", &format!("/{index}/name"));
        }
    }
}

fn remove(value: &mut Value, names: &[&str]) {
    if let Some(map) = value.as_object_mut() {
        map.retain(|name, _| !names.contains(&name.as_str()));
    }
}

fn for_each_container(pod: &mut Value, change: impl Fn(&mut Value)) {
    for list in ["containers", "initContainers"] {
        pod.get_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(&change);
    }
}

fn remove_from_containers(pod: &mut Value, name: &str) {
    for_each_container(pod, |container| remove(container, &[name]));
}

/// Returns a JSON pointer to the first place where two normal forms differ.
fn first_difference(old: &Value, new: &Value) -> Option<String> {
    let below = |step: String, old: Option<&Value>, new: Option<&Value>| {
        let rest = first_difference(old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null));
        rest.or_else(|| (old.is_some() != new.is_some()).then(String::new))
            .map(|rest| format!("/{}{rest}", escape(&step)))
    };
    match (old, new) {
        (Value::Object(left), Value::Object(right)) => {
            let added = right.keys().filter(|key| !left.contains_key(*key));
            left.keys()
                .chain(added)
                .find_map(|key| below(key.clone(), left.get(key), right.get(key)))
        }
        (Value::Array(left), Value::Array(right)) => (0..left.len().max(right.len()))
            .find_map(|index| below(index.to_string(), left.get(index), right.get(index))),
        _ => (old != new).then(String::new),
    }
}
