//! Rewrites a value so that two manifests are equal if the API server stores the same for both.

use serde_json::{Map, Value, json};

use crate::node::{MAX_DEPTH, Node};
use crate::quantity::Quantity;
use crate::release::Release;
use crate::types::{Shape, Struct};

/// Returns `Null` for whatever equals an absent field.
pub(super) fn normalize(value: &Value, shape: &Shape, release: Release, depth: usize) -> Value {
    match (shape, value) {
        _ if depth >= MAX_DEPTH => Value::Null,
        (Shape::Quantity, Value::String(_) | Value::Number(_)) => Quantity::of(value)
            .map_or(Value::Null, |quantity| {
                quantity.thousandths().to_string().into()
            }),
        (Shape::Int32 | Shape::Int64 | Shape::IntOrString, Value::Number(_)) => {
            Node::new(value).int().into()
        }
        (Shape::List(shape), Value::Array(items)) if !items.is_empty() => items
            .iter()
            .map(|item| normalize_element(item, shape, release, depth))
            .collect(),
        (Shape::Map(shape), Value::Object(map)) if !map.is_empty() => map
            .iter()
            .map(|(key, value)| (key.clone(), normalize_element(value, shape, release, depth)))
            .collect(),
        (Shape::Struct(schema), Value::Object(_)) => {
            normalize_struct(Node::new(value), schema, release, depth)
        }
        (_, Value::Array(_) | Value::Object(_)) => Value::Null,
        _ => value.clone(),
    }
}

/// A null in a list or a map stays, as a zero value.
fn normalize_element(value: &Value, shape: &Shape, release: Release, depth: usize) -> Value {
    match (shape, value) {
        (Shape::String | Shape::Base64, Value::Null) => "".into(),
        (Shape::Quantity, Value::Null) => "0".into(),
        _ => normalize(value, shape, release, depth + 1),
    }
}

fn normalize_struct(node: Node, schema: &Struct, release: Release, depth: usize) -> Value {
    let type_name = schema.name.rsplit('.').next().unwrap_or_default();
    let mut fields = Map::new();
    for (name, child) in node.entries() {
        let Some(field) = schema
            .field(name, release)
            .filter(|field| !may_be_dropped(schema, field.name, release))
        else {
            continue;
        };
        let mut value = normalize(child.value(), &field.shape, release, depth + 1);
        if value.is_null() && child.value().is_object() && keeps_empty_map(type_name, name) {
            value = json!({});
        }
        let is_zero = value == "" || value == 0 || value == false;
        let is_unset = value.is_null() || is_zero && !keeps_zero(type_name, name);
        if !is_unset && default(type_name, name, node).as_ref() != Some(&value) {
            fields.insert(name.to_owned(), value);
        }
    }
    match type_name {
        "PodSpec" => {
            // Only init containers keep a restart policy before 1.35.
            let containers = fields
                .get_mut("containers")
                .and_then(Value::as_array_mut)
                .filter(|_| release < Release(35));
            for container in containers
                .into_iter()
                .flatten()
                .filter_map(Value::as_object_mut)
            {
                container.shift_remove("restartPolicy");
            }
            if let Some(alias) = fields.shift_remove("serviceAccount") {
                fields.entry("serviceAccountName").or_insert(alias);
            }
        }
        // The server fills these in for a StatefulSet's claims.
        "PersistentVolumeClaim" => {
            fields.retain(|name, _| matches!(name.as_str(), "metadata" | "spec"))
        }
        _ => {}
    }
    if fields.is_empty() {
        Value::Null
    } else {
        fields.into()
    }
}

/// A new field's feature is off for its first releases, and the server then drops the field.
fn may_be_dropped(schema: &Struct, name: &str, release: Release) -> bool {
    match name {
        "stopSignal" => true,
        "hostUsers" | "procMount" | "resizePolicy" | "supplementalGroupsPolicy" => {
            release < Release(33)
        }
        _ => {
            let mut forms = schema.fields().iter().filter(|field| field.name == name);
            forms.all(|field| {
                field
                    .releases
                    .first
                    .is_some_and(|first| release.0 < first.0 + 2)
            })
        }
    }
}

/// Whether the server tells `{}` from an absent field. Fields not listed count as equal, which can
/// only hide a change.
fn keeps_empty_map(type_name: &str, field: &str) -> bool {
    matches!(
        (type_name, field),
        ("Container", "securityContext")
            | ("PodSpec", "affinity" | "dnsConfig")
            | ("Affinity", _)
            | ("SecurityContext", "capabilities" | "seLinuxOptions")
            | ("PodSecurityContext", "seLinuxOptions")
            | ("PersistentVolumeClaimSpec", "selector")
    )
}

/// Whether the server tells `""`, `0` or `false` from an absent field.
fn keeps_zero(type_name: &str, field: &str) -> bool {
    matches!(
        type_name,
        "SecurityContext" | "PodSecurityContext" | "JobSpec" | "CSIDriverSpec"
    ) || matches!(
        field,
        "automountServiceAccountToken"
            | "defaultMode"
            | "enableServiceLinks"
            | "hostUsers"
            | "optional"
            | "setHostnameAsFQDN"
            | "revisionHistoryLimit"
            | "shareProcessNamespace"
            | "terminationGracePeriodSeconds"
            | "tolerationSeconds"
    ) || (type_name, field) == ("PersistentVolumeClaimSpec", "storageClassName")
}

/// The value that the server gives `field` of `parent` if it is absent.
fn default(type_name: &str, field: &str, parent: Node) -> Option<Value> {
    Some(match (type_name, field) {
        ("Container", "imagePullPolicy") => pull_policy(parent.get("image").str()).into(),
        ("ImageVolumeSource", "pullPolicy") => pull_policy(parent.get("reference").str()).into(),
        ("Container", "terminationMessagePath") => "/dev/termination-log".into(),
        ("Container", "terminationMessagePolicy") => "File".into(),
        ("ContainerPort", "protocol") => "TCP".into(),
        ("SecurityContext", "procMount") => "Default".into(),
        ("PodSpec", "dnsPolicy") => "ClusterFirst".into(),
        ("PodSpec", "restartPolicy") => "Always".into(),
        ("PodSpec", "schedulerName") => "default-scheduler".into(),
        ("PodSpec", "terminationGracePeriodSeconds") => 30.into(),
        ("Probe", "timeoutSeconds" | "successThreshold") => 1.into(),
        ("Probe", "periodSeconds") => 10.into(),
        ("Probe", "failureThreshold") => 3.into(),
        ("HTTPGetAction", "path") => "/".into(),
        ("HTTPGetAction", "scheme") => "HTTP".into(),
        ("ObjectFieldSelector", "apiVersion") => "v1".into(),
        ("ResourceFieldSelector", "divisor") => "0".into(),
        ("ServiceAccountTokenProjection", "expirationSeconds") => 3600.into(),
        (_, "defaultMode") => 0o644.into(),
        (_, "volumeMode") => "Filesystem".into(),
        ("StatefulSetSpec", "podManagementPolicy") => "OrderedReady".into(),
        ("StatefulSetSpec", "revisionHistoryLimit") => 10.into(),
        ("JobSpec", "completionMode") => "NonIndexed".into(),
        ("PodFailurePolicyOnPodConditionsPattern", "status") => "True".into(),
        ("Secret", "type") => "Opaque".into(),
        ("RoleRef", "apiGroup") => "rbac.authorization.k8s.io".into(),
        ("StorageClass", "reclaimPolicy") => "Delete".into(),
        ("StorageClass", "volumeBindingMode") => "Immediate".into(),
        ("CSIDriverSpec", "attachRequired") => true.into(),
        ("CSIDriverSpec", "volumeLifecycleModes") => json!(["Persistent"]),
        ("PriorityClass", "preemptionPolicy") => "PreemptLowerPriority".into(),
        _ => return None,
    })
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    let last_part = name.rsplit('/').next().unwrap_or_default();
    match last_part.split_once(':') {
        Some((_, "latest")) => "Always",
        None if digest.is_empty() && !name.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}
