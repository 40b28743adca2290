//! The container images that an object pulls.

use std::collections::HashSet;

use serde_json::Value;

use crate::apis::{group_of, is_built_in_group};
use crate::node::{MAX_DEPTH, Node};

/// Returns each image once, in the order of the manifest.
///
/// In a custom resource, an image is any string in a field called `image` under `spec`, or in an
/// item of a list of containers.
pub fn images(object: &Value) -> Vec<&str> {
    let object = Node::new(object);
    let mut found = Vec::new();
    if is_built_in_group(group_of(object.get("apiVersion").str())) {
        let pod = match object.get("kind").str() {
            "Pod" => "spec",
            "PodTemplate" => "template.spec",
            "CronJob" => "spec.jobTemplate.spec.template.spec",
            "DaemonSet"
            | "Deployment"
            | "Job"
            | "ReplicaSet"
            | "ReplicationController"
            | "StatefulSet" => "spec.template.spec",
            _ => return found,
        };
        for (name, list) in object.at(pod).entries() {
            let path = match name {
                "volumes" => "image.reference",
                _ if holds_containers(name) => "image",
                _ => continue,
            };
            found.extend(list.items().filter_map(|item| item.at(path).text()));
        }
    } else {
        for (name, child) in object
            .entries()
            .filter(|(name, _)| !matches!(*name, "metadata" | "status"))
        {
            search(name, child, name == "spec", 0, &mut found);
        }
    }
    let mut seen = HashSet::new();
    found.retain(|image| seen.insert(*image));
    found
}

fn holds_containers(name: &str) -> bool {
    matches!(
        name,
        "containers" | "initContainers" | "ephemeralContainers"
    )
}

/// Searches `node`, which is the value of the field `name` or an item of it.
fn search<'a>(
    name: &str,
    node: Node<'a>,
    is_in_spec: bool,
    depth: usize,
    found: &mut Vec<&'a str>,
) {
    if depth >= MAX_DEPTH || matches!(name, "labels" | "annotations" | "matchLabels") {
        return;
    }
    for item in node.items() {
        search(name, item, is_in_spec, depth + 1, found);
    }
    for (key, child) in node.entries() {
        if key == "image" && name == "volumes" {
            found.extend(child.get("reference").text());
        }
        if key == "image" && (is_in_spec || holds_containers(name)) {
            found.extend(child.text());
        }
        search(key, child, is_in_spec, depth + 1, found);
    }
}
