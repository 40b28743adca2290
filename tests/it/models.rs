//! Tests the parameter models of charts, CRDs and DM templates, and the documentation rules.

use serde_json::{Value, json};

use crate::support::*;

const MODELS: &str = "/api/v1/types/app/1.0.0/models";

const VALUES: &str = r#"# Default values for app.
# This is a YAML-formatted file.

# How many pods
# to run.
replicas: 1
port: 80 # The port. # @schema minimum:1
colour: "a # b"
# A heading that is dropped.
# @schema
# type: string
# @schema
# -- (string) The tag,
# continued.
# @default -- the appVersion
# @section -- Images
tag:
# @ignored
hidden: 1
## @section Users
## @param auth.users [array] Who may log in
## @extra auth.token A token
## @skip auth.secret
auth:
  users: []
  # - name: admin
  secret: x
# old.style -- Named the old way.
old:
  style: true
## The password.
# password: secret
script: |
  # Not a comment.
# DEPRECATED: use other.
podLabels:
  team: web
## mode: Picks a policy
## Defaults to none
mode: a
resources: {}
  # limits:
  #   cpu: 100m
"#;

const CRDS: &str = "
kind: CustomResourceDefinition
spec:
  group: example.com
  names: {kind: Backup}
  versions:
  - {name: v0, served: false}
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        properties:
          port: {x-kubernetes-int-or-string: true, nullable: true}
---
kind: CustomResourceDefinition
spec:
  group: example.com
  names: {kind: Old}
  version: v1beta1
  validation: {openAPIV3Schema: {required: [size], properties: {size: {type: integer}}}}
";

fn chart(values: &str, schema: Option<Value>) -> Repo {
    let repo = Repo::new();
    let manifest = "apiVersion: v2\nname: app\nversion: 1.0.0\n";
    repo.write("types/app/1.0.0/Chart.yaml", manifest)
        .write("types/app/1.0.0/values.yaml", values);
    if let Some(schema) = schema {
        repo.write("types/app/1.0.0/values.schema.json", format!("{schema:#}"));
    }
    repo
}

fn show(repo: &Repo) -> Value {
    repo.commit("Publish");
    let args = ["show", "app", "--registry", repo.arg(), "--format", "json"];
    charthouse(&args).exits(0).json()
}

#[track_caller]
fn assert_rows(rows: &Value, expected: Value) {
    let expected = expected.as_object().unwrap();
    // A key that appears in several alternatives is checked only in the first one.
    let mut seen = std::collections::HashSet::new();
    let mut paths = column(rows, "path");
    paths.retain(|path| seen.insert(path.clone()));
    assert_eq!(paths, Vec::from_iter(expected.keys().cloned()));
    for (path, fields) in expected {
        for (field, value) in fields.as_object().unwrap() {
            assert_eq!(&find(rows, "path", path)[field], value, "{field} of {path}");
        }
    }
}

/// Asserts the rules of the findings about documentation, and records those findings.
#[track_caller]
fn assert_docs_findings(snapshot: &Snapshot, shown: &Value, rules: &[&str]) {
    let is_about_docs = |finding: &&Value| {
        let rule = finding["rule"].as_str().unwrap();
        rule.starts_with("docs-") || rule.starts_with("union-")
    };
    let all = shown["findings"].as_array().unwrap().iter();
    let findings: Value = all.filter(is_about_docs).cloned().collect();
    assert_eq!(column(&findings, "rule"), rules);
    snapshot.value("findings", findings);
}

#[test]
fn each_comment_style_is_parsed() {
    let snapshot = Snapshot::new("models/comment_styles");
    let shown = show(&chart(VALUES, None));
    assert_rows(
        &shown["models"][0]["parameters"],
        json!({
            "replicas": {"type": "integer", "default": 1, "description": "How many pods to run.",
                "source": {"path": "values.yaml", "line": 6}},
            "port": {"description": "The port."},
            "colour": {"description": ""},
            "tag": {"type": "string", "description": "The tag, continued.", "defaultExpression": "the appVersion"},
            "auth": {"description": "", "default": null},
            "auth.users": {"description": "Who may log in", "examples": [[{"name": "admin"}]]},
            "auth.token": {"description": "A token"},
            "old": {"description": ""},
            "old.style": {"description": "Named the old way."},
            "script": {"description": ""},
            "podLabels": {"default": {"team": "web"}, "deprecated": "use other."},
            "mode": {"description": "Picks a policy\nDefaults to none"},
            "resources": {"default": {}, "examples": [{"limits": {"cpu": "100m"}}]},
        }),
    );
    assert_docs_findings(&snapshot, &shown, &["docs-missing"]);
}

#[test]
fn references_and_unions_are_merged_with_the_defaults() {
    let alternative = |kind: &str, key: &str| json!({"required": [key], "properties": {"kind": {"const": kind}, key: {"type": "string"}}});
    let schema = json!({
        "required": ["size", "tree"],
        "properties": {
            "tree": {"$ref": "#node"},
            "size": {"allOf": [{"type": "number", "minimum": 1}, {"type": "integer", "minimum": 2}]},
            "port": {"anyOf": [{"type": "integer"}, {"type": "string"}], "deprecated": true},
            "store": {"oneOf": [alternative("s3", "bucket"), alternative("disk", "folder")]},
            "env": {"additionalProperties": {"type": "string"}},
        },
        "$defs": {"node": {"$anchor": "node", "properties": {"kids": {"items": {"$ref": "#node"}}}}},
    });
    let shown = show(&chart("# The size.\nsize: 3\nenv: {A: b}\n", Some(schema)));
    assert_rows(
        &shown["models"][0]["parameters"],
        json!({
            "size": {"type": "integer", "constraints": {"minimum": 2}, "required": false, "description": "The size."},
            "env": {"default": {"A": "b"}},
            "env.*": {"type": "string"},
            "tree": {"required": true},
            "tree.kids": {"type": "array"},
            "tree.kids[]": {"sameAs": "tree"},
            "port": {"type": "integer | string", "deprecated": ""},
            "store": {"type": "object"},
            "store.kind": {"alternative": "kind: s3"},
            "store.bucket": {"alternative": "kind: s3", "required": true},
            "store.folder": {"alternative": "kind: disk"},
        }),
    );
}

#[test]
fn references_that_expand_exponentially_give_a_bounded_number_of_rows() {
    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        (
            n.to_string(),
            json!({"description": "x".repeat(2000), "properties": {"a": next, "b": next}}),
        )
    };
    let mut levels: serde_json::Map<_, _> = (0..16).map(level).collect();
    levels.insert("16".into(), json!({}));
    let shown = show(&chart(
        "",
        Some(json!({"$ref": "#/$defs/0", "$defs": levels})),
    ));
    let rows = shown["models"][0]["parameters"].as_array().unwrap();
    assert!(rows.len() < 10_000, "{}", rows.len());
    assert_eq!(rows.last().unwrap()["path"], "b");
    assert_eq!(rows.last().unwrap()["sameAs"], "a");
}

#[test]
fn crd_models_are_paginated_and_a_schema_is_derived_from_the_values() {
    let snapshot = Snapshot::new("models/crds");
    let repo = chart(VALUES, None);
    repo.write("types/app/1.0.0/crds/all.yaml", CRDS)
        .commit("Publish");
    let server = Server::start(&repo);
    let all = server.json(MODELS);
    let ids = [
        "parameters",
        "Backup.v1.example.com",
        "Old.v1beta1.example.com",
    ];
    assert_eq!(column(&all["models"], "id"), ids);
    assert_rows(
        &all["models"][1]["parameters"],
        json!({"port": {"type": "integer | string | null", "source": {"path": "crds/all.yaml", "line": 13}}}),
    );
    let page = server.json(&format!("{MODELS}?offset=1&limit=1"));
    assert_eq!(
        page,
        json!({"total": 3, "models": [all["models"][1]], "nextOffset": 2})
    );
    let one = server.json(&format!("{MODELS}?model=Old"));
    assert_eq!(one["models"], json!([all["models"][2]]));
    let missing = server.get(&format!("{MODELS}?model=Bakup"));
    snapshot.problem(missing, 404, "model-not-found");

    let schema = server.json("/api/v1/types/app/1.0.0/schema");
    let replicas = json!({"description": "How many pods to run.", "default": 1});
    assert_eq!(schema["properties"]["replicas"], replicas);

    let text = |more: &[&str]| {
        let args = [&["show", "app", "--registry", &server.url], more].concat();
        charthouse(&args).exits(0).stdout
    };
    snapshot.value("show", text(&[]));
    snapshot.value("show", text(&["--model", ids[2]]));

    repo.write("types/app/type.yaml", "removed: {1.0.0: A secret.}")
        .commit("Remove");
    server.sync();
    server.get(MODELS).problem(410, "version-removed");
}

#[test]
fn the_dm_schema_dialect_is_parsed() {
    let snapshot = Snapshot::new("models/dm_dialect");
    let repo = Repo::new();
    let schema = "required: [size, zone]\nproperties:\n  size: {type: int, default: 2, description: Pods.}\n  zone: {type: string}\n";
    repo.write("types/app/v1/app.jinja", "resources: []")
        .write("types/app/v1/app.jinja.schema", schema);
    let shown = show(&repo);
    assert_rows(
        &shown["models"][0]["parameters"],
        json!({
            "size": {"type": "integer", "default": 2, "required": false},
            "zone": {"required": true, "source": {"path": "app.jinja.schema", "line": 4}},
        }),
    );
    assert_docs_findings(&snapshot, &shown, &["docs-missing"]);
}

#[test]
fn only_incorrect_documentation_is_reported() {
    let snapshot = Snapshot::new("models/wrong_docs");
    let values = "
## @param replicaCount Renamed
## @param labels.team Goes in an empty map
## @param password Commented out
## @param token Read by a template
## @param apparmor profile - string - required

# -- (string) Pods.
# @default -- `2`
replicas: 1
# -- (int) Unset.
# @default -- 5
limit:
# NOTE -- this is prose.
labels: {}
# password: x
";
    let alternative = |key: &str| json!({"properties": {key: {}}});
    let schema = json!({"properties": {
        "replicas": {"default": 3},
        "limit": {"default": 5},
        "store": {"description": "Where.", "anyOf": [alternative("a"), alternative("b")]},
    }});
    let repo = chart(values, Some(schema));
    repo.write("types/app/1.0.0/templates/a.yaml", "a: {{ .Values.token }}");
    assert_docs_findings(
        &snapshot,
        &show(&repo),
        &[
            "docs-mismatch",
            "docs-mismatch",
            "docs-stale",
            "docs-mismatch",
            "union-undiscriminated",
        ],
    );
}

#[test]
fn the_comment_of_a_commented_out_key_is_not_attached_to_another_key() {
    let values = "\
# -- (string) A fixed address.
# @default -- none
# address: 10.0.0.1
weight: 2
# @ignored
# secret: a
shown: 1
# -- Another address.
# @default -- none
# backup: 10.0.0.2
# -- The port.
port: 80
# -- How long the timeout is.
# unit: seconds
timeout: 5
# -- Which nodes the pods run on.
# disktype: ssd
selector:
# -- A fixed address, which overrides the size.
# loadBalancerIP: 10.0.0.1
size: 2
tls: {}
  # -- Whether to verify.
  # verify: true
";
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/values.yaml", values)
        .commit("Publish");
    let shown = charthouse(&["show", "app", "-r", repo.arg(), "--format=json"])
        .exits(0)
        .json();
    let rows = &shown["models"][0]["parameters"];
    assert_eq!(
        column(rows, "path"),
        [
            "weight", "shown", "port", "timeout", "selector", "size", "tls"
        ]
    );
    assert_eq!(
        column(rows, "description"),
        [
            "",
            "",
            "The port.",
            "How long the timeout is.",
            "Which nodes the pods run on.",
            "",
            ""
        ]
    );
    assert_eq!(column(rows, "defaultExpression"), ["null"; 7]);
    assert_eq!(rows[0]["type"], "integer");
}

#[test]
fn an_unreadable_crd_or_kcl_file_is_named_in_the_error() {
    let snapshot = Snapshot::new("models/unreadable_files");
    let definition = "kind: CustomResourceDefinition\nspec:\n  group: x\n  names: {kind: A}\n  versions: [{name: v1, schema: {openAPIV3Schema: {pattern: '('}}}]\n";
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/crds/a.yaml", definition)
        .write("types/app/1.0.0/crds/b.yaml", "a: 1\n---\nb: c: d\n")
        .write(
            "types/lib/1.0.0/kcl.mod",
            "[package]\nname = \"lib\"\nversion = \"1.0.0\"\n",
        )
        .write("types/lib/1.0.0/a.k", "schema A:\n    b: B\n")
        .write("types/lib/1.0.0/b.k", b"# caf\xe9\nschema B:\n    c: int\n")
        .commit("Publish");
    let run = |args: &[&str]| charthouse(&[args, &["-r", repo.arg()]].concat());
    let outcome = run(&["check", "--all"]);
    snapshot.command(&outcome);
    assert_contains(&outcome.stdout, &["file-ignored", "crds/b.yaml:3"]);
    snapshot.command(&run(&["validate", "app", "--model=A.v1.x"]).exits(1));
    let outcome = run(&["validate", "lib", "--set=b=1"]).exits(1);
    snapshot.command(&outcome);
    assert_contains(&outcome.stdout, &["b.k:1:6"]);
}
