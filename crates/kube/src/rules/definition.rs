//! CustomResourceDefinitions.

use std::collections::HashSet;

use super::{cluster, webhook};
use crate::custom;
use crate::node::{MAX_DEPTH, Node};
use crate::problem::ProblemKind;
use crate::report::Report;
use crate::structure;
use crate::syntax::Syntax;
use crate::types::Struct;

pub(super) fn check(report: &mut Report, definition: Node) {
    let spec = definition.get("spec");
    let (group, names) = (spec.get("group"), spec.get("names"));
    report.required(group, Syntax::Subdomain);
    if !group.str().contains('.') {
        report.invalid(
            group,
            "which has no dot",
            "use a domain such as `example.com`",
        );
    }
    let approval = definition
        .at("metadata.annotations")
        .get("api-approved.kubernetes.io");
    let is_reserved = ["k8s.io", "kubernetes.io"].iter().any(|domain| {
        group
            .str()
            .strip_suffix(domain)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    });
    if is_reserved && approval.is_empty() {
        report.missing(approval, "a group that belongs to Kubernetes needs it");
    }
    report.required_choice(spec.get("scope"), &["Namespaced", "Cluster"]);
    check_names(report, names);
    cluster::check_derived_name(report, definition, [names.get("plural"), group]);
    if spec.get("preserveUnknownFields").is_true() {
        report.forbidden(
            spec.get("preserveUnknownFields"),
            "in `apiextensions.k8s.io/v1`",
        );
    }
    check_versions(report, spec.get("versions"));
    if let Some(conversion) = spec.get("conversion").present() {
        report.required_choice(conversion.get("strategy"), &["None", "Webhook"]);
        if conversion.get("strategy").str() == "Webhook" {
            webhook::check_client(report, conversion.at("webhook.clientConfig"));
            webhook::check_review_versions(
                report,
                conversion.at("webhook.conversionReviewVersions"),
            );
        }
    }
}

fn check_names(report: &mut Report, names: Node) {
    report.require_fields(names, &["plural", "kind"]);
    report.optional(names.get("plural"), Syntax::StrictDnsLabel);
    report.optional(names.get("singular"), Syntax::StrictDnsLabel);
    for name in names
        .get("shortNames")
        .items()
        .chain(names.get("categories").items())
    {
        report.required(name, Syntax::StrictDnsLabel);
    }
    for kind in [names.get("kind"), names.get("listKind")] {
        if kind
            .text()
            .is_some_and(|text| !Syntax::StrictDnsLabel.allows(&text.to_lowercase()))
        {
            report.invalid(
                kind,
                "which is not a valid kind",
                "use a name such as `WidgetPolicy`",
            );
        }
    }
}

fn check_versions(report: &mut Report, versions: Node) {
    if !report.require(versions) {
        return;
    }
    report.unique(versions.items().map(|version| version.get("name")));
    let stored = versions
        .items()
        .filter(|version| version.get("storage").is_true())
        .count();
    if stored != 1 && report.follows_references() {
        let predicate = format_args!("has {stored} versions with `storage: true`");
        report.add(
            ProblemKind::Invalid,
            versions,
            predicate,
            "mark exactly one",
        );
    }
    for version in versions.items() {
        report.required(version.get("name"), Syntax::StrictDnsLabel);
        let schema = version.at("schema.openAPIV3Schema");
        if report.require(schema) {
            report.choice(schema.get("type"), &["object"]);
            check_schema(report, schema, 0);
        }
        if version.get("deprecationWarning").is_set() && !version.get("deprecated").is_true() {
            report.forbidden(
                version.get("deprecationWarning"),
                "without `deprecated: true`",
            );
        }
        for column in version.get("additionalPrinterColumns").items() {
            report.require(column.get("name"));
            report.required_choice(
                column.get("type"),
                &["string", "integer", "number", "boolean", "date"],
            );
            check_path(report, column.get("jsonPath"), ".");
        }
        if let Some(scale) = version.at("subresources.scale").present() {
            check_path(report, scale.get("specReplicasPath"), ".spec.");
            check_path(report, scale.get("statusReplicasPath"), ".status.");
        }
    }
}

fn check_path(report: &mut Report, path: Node, start: &str) {
    if !path.str().starts_with(start) {
        report.invalid(
            path,
            "which is not a valid path here",
            format_args!("start it with `{start}`"),
        );
    }
}

fn check_list_keys(report: &mut Report, keys: Node, items: Node) {
    report.require(keys);
    report.unique(keys.items());
    let required: HashSet<_> = items.get("required").items().map(Node::str).collect();
    for key in keys.items().filter(|_| items.value().is_object()) {
        let property = items.get("properties").get(key.str());
        if !property.is_set() {
            report.invalid(
                key,
                "which is not a property of the items",
                "name one of their properties",
            );
        } else if !required.contains(key.str()) && !property.get("default").is_set() {
            report.invalid(
                key,
                "which an item may lack",
                "make that property required, or give it a default",
            );
        }
    }
}

/// Checks that a schema says what type every field has, as Kubernetes requires.
fn check_schema(report: &mut Report, schema: Node, depth: usize) {
    if depth >= MAX_DEPTH || report.is_full() {
        return;
    }
    let kind = schema.get("type");
    let keeps_unknown = schema.get("x-kubernetes-preserve-unknown-fields");
    if !kind.is_empty()
        || !keeps_unknown.is_true() && !schema.get("x-kubernetes-int-or-string").is_true()
    {
        report.required_choice(
            kind,
            &["object", "array", "string", "integer", "number", "boolean"],
        );
    }
    if schema.get("x-kubernetes-embedded-resource").is_true() {
        report.required_choice(kind, &["object"]);
    }
    if keeps_unknown.value() == false {
        report.invalid(keeps_unknown, "which is not allowed", "remove it");
    }
    if schema.get("uniqueItems").is_true() {
        report.invalid(
            schema.get("uniqueItems"),
            "which is not allowed",
            "use `x-kubernetes-list-type: set`",
        );
    }
    for keyword in [
        "$ref",
        "$schema",
        "id",
        "definitions",
        "dependencies",
        "patternProperties",
    ]
    .map(|name| schema.get(name))
    {
        if !keyword.is_empty() {
            report.forbidden(keyword, "in the schema of a custom resource");
        }
    }
    let (properties, others, items) = (
        schema.get("properties"),
        schema.get("additionalProperties"),
        schema.get("items"),
    );
    if !properties.is_empty() && others.is_set() && !others.is_true() {
        report.forbidden(others, "together with `properties`");
    }
    let list_type = schema.get("x-kubernetes-list-type");
    report.choice(list_type, &["atomic", "set", "map"]);
    report.choice(schema.get("x-kubernetes-map-type"), &["atomic", "granular"]);
    report.not_blank(schema, &["x-kubernetes-list-type", "x-kubernetes-map-type"]);
    if list_type.str() == "map" {
        check_list_keys(report, schema.get("x-kubernetes-list-map-keys"), items);
    }
    for rule in schema.get("x-kubernetes-validations").items() {
        report.require(rule.get("rule"));
    }
    custom::check_default(report, schema);
    if kind.str() == "array" && !items.is_set() {
        report.missing(items, "describe the items");
    } else if items.is_set() && !items.value().is_object() {
        report.wrong_type(items, "a map");
    }
    if others.is_set() && !others.value().is_object() && !others.value().is_boolean() {
        report.wrong_type(others, "a map or a boolean");
    }
    let inner = [items, others]
        .into_iter()
        .filter(|inner| inner.value().is_object());
    // The schema of definitions allows anything here, but the server decodes a schema.
    if let Some(fields) = Struct::named("apiextensions.v1.JSONSchemaProps") {
        inner
            .clone()
            .for_each(|inner| structure::check_decodable(report, inner, fields));
    }
    for inner in properties
        .entries()
        .map(|(_, property)| property)
        .chain(inner)
    {
        check_schema(report, inner, depth + 1);
    }
}
