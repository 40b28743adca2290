//! Claims, PersistentVolumes, StorageClasses and CSI drivers.

use super::{metadata, placement};
use crate::node::Node;
use crate::quantity::Quantity;
use crate::report::Report;
use crate::syntax::{Syntax, has_parent_step};

pub(super) fn check_claim(report: &mut Report, spec: Node) {
    check_access_and_size(report, spec, spec.at("resources.requests.storage"));
    metadata::check_selector(report, spec.get("selector"));
    if let Some(source) = spec.get("dataSourceRef").present() {
        report.require_fields(source, &["kind", "name"]);
    }
}

fn check_access_and_size(report: &mut Report, spec: Node, size: Node) {
    let modes = spec.get("accessModes");
    report.require(modes);
    for mode in modes.items() {
        report.require(mode);
    }
    let is_exclusive = |mode: &Node| mode.str() == "ReadWriteOncePod";
    if let Some(mode) = modes
        .items()
        .find(is_exclusive)
        .filter(|_| !modes.items().all(|mode| is_exclusive(&mode)))
    {
        report.forbidden(mode, "together with other modes");
    }
    if report.require(size) && Quantity::of(size.value()).is_some_and(|size| size <= Quantity::ZERO)
    {
        report.invalid(size, "which is not above zero", "use a size such as `1Gi`");
    }
    report.optional(spec.get("storageClassName"), Syntax::Subdomain);
    report.not_blank(spec, &["volumeMode"]);
}

pub(super) fn check_volume(report: &mut Report, spec: Node) {
    const SOURCES: &[&str] = &[
        "csi",
        "hostPath",
        "local",
        "nfs",
        "awsElasticBlockStore",
        "azureDisk",
        "azureFile",
        "cephfs",
        "cinder",
        "fc",
        "flexVolume",
        "flocker",
        "gcePersistentDisk",
        "glusterfs",
        "iscsi",
        "photonPersistentDisk",
        "portworxVolume",
        "quobyte",
        "rbd",
        "scaleIO",
        "storageos",
        "vsphereVolume",
    ];
    check_access_and_size(report, spec, spec.at("capacity.storage"));
    report.exactly_one(spec, SOURCES);
    for (kind, source) in spec.entries().filter(|(_, source)| source.is_set()) {
        check_source(report, kind, source);
    }
    if spec.get("csi").is_set() {
        report.require(spec.at("csi.volumeHandle"));
    }
    if spec.get("local").is_set() || spec.get("nodeAffinity").is_set() {
        report.require(spec.at("nodeAffinity.required"));
    }
    placement::check_node_selector(report, spec.at("nodeAffinity.required"));
}

pub(super) fn check_class(report: &mut Report, class: Node) {
    let provisioner = class.get("provisioner");
    if !Syntax::QualifiedName.allows(&provisioner.str().to_lowercase()) {
        report.required(provisioner, Syntax::QualifiedName);
    }
    report.choice(class.get("reclaimPolicy"), &["Delete", "Retain"]);
    report.not_blank(class, &["volumeBindingMode"]);
}

/// Checks a source of a PersistentVolume, or of a volume in a pod.
pub(super) fn check_source(report: &mut Report, kind: &str, source: Node) {
    let required: &[&str] = match kind {
        "awsElasticBlockStore" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "csi" | "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "hostPath" | "local" => &["path"],
        "nfs" => &["server", "path"],
        _ => &[],
    };
    report.require_fields(source, required);
    let (path, driver) = (source.get("path"), source.get("driver"));
    match kind {
        "hostPath" | "local" if has_parent_step(path.str()) => {
            report.invalid(path, "which has `..` in it", "use a path without `..`")
        }
        "nfs" if !path.str().starts_with('/') => {
            report.invalid(path, "which is not absolute", "start it with `/`")
        }
        "csi"
            if driver.str().len() > 63
                || !Syntax::Subdomain.allows(&driver.str().to_lowercase()) =>
        {
            report.invalid(
                driver,
                "which is not a driver's name",
                "use a name such as `csi.example.com`",
            );
        }
        _ => {}
    }
}

pub(super) fn check_driver(report: &mut Report, spec: Node) {
    report.choice(
        spec.get("fsGroupPolicy"),
        &["File", "None", "ReadWriteOnceWithFSType"],
    );
    for mode in spec.get("volumeLifecycleModes").items() {
        report.required_choice(mode, &["Persistent", "Ephemeral"]);
    }
}
