//! The rules of the API server that no schema states.

mod access;
mod autoscaling;
mod cluster;
mod config;
mod container;
mod definition;
mod env;
mod job;
mod metadata;
mod network;
mod placement;
mod pod;
mod schedule;
mod service;
mod storage;
mod value;
mod volume;
mod webhook;
mod workload;

pub(crate) use workload::unchecked_parts;

use crate::apis::{Api, Scope};
use crate::node::Node;
use crate::report::Report;
use crate::syntax::Syntax;

pub(crate) fn check(report: &mut Report, object: Node, api: &Api) {
    let name = metadata::name_rule(api.kind, report.release);
    metadata::check_object(report, object, name, api.scope == Scope::Namespaced);
    metadata::check_finalizers(report, object.at("metadata.finalizers"), api);
    let spec = object.get("spec");
    match api.kind {
        "APIService" => cluster::check_api_service(report, object),
        "ClusterRole" | "Role" => access::check_role(report, object, api.scope),
        "ClusterRoleBinding" | "RoleBinding" => access::check_binding(report, object, api.scope),
        "ConfigMap" => config::check_config_map(report, object),
        "CronJob" => job::check_cron_job(report, spec),
        "CSIDriver" => storage::check_driver(report, spec),
        "CustomResourceDefinition" => definition::check(report, object),
        "DaemonSet" => workload::check_daemon_set(report, spec),
        "Deployment" => workload::check_deployment(report, spec),
        "Endpoints" => service::check_endpoints(report, object),
        "EndpointSlice" => report.require_fields(object, &["addressType"]),
        "HorizontalPodAutoscaler" => autoscaling::check_autoscaler(report, spec),
        "Ingress" => network::check_ingress(report, spec),
        "IngressClass" => network::check_ingress_class(report, spec),
        "Job" => job::check_job(report, object),
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            webhook::check(report, object)
        }
        "NetworkPolicy" => network::check_policy(report, spec),
        "PersistentVolume" => storage::check_volume(report, spec),
        "PersistentVolumeClaim" => storage::check_claim(report, spec),
        "Pod" => pod::check_pod(report, spec),
        "PodDisruptionBudget" => autoscaling::check_budget(report, spec),
        "PodTemplate" => pod::check_template(report, object.get("template"), Node::NOTHING),
        "PriorityClass" => cluster::check_priority_class(report, object),
        "ReplicaSet" => workload::check_replica_set(report, spec),
        "ResourceQuota" => cluster::check_quota(report, spec),
        "RuntimeClass" => report.required(object.get("handler"), Syntax::DnsLabel),
        "Secret" => config::check_secret(report, object),
        "Service" => service::check_service(report, spec),
        "StatefulSet" => workload::check_stateful_set(report, spec),
        "StorageClass" => storage::check_class(report, object),
        _ => {}
    }
}

pub(crate) fn check_custom_metadata(report: &mut Report, object: Node, is_namespaced: bool) {
    metadata::check_object(report, object, (Syntax::Subdomain, 253), is_namespaced);
}
