//! Tests each kind of change that `diff` reports.

use super::*;

/// A rule, the package that both sides start from, the path of a file, and three texts to append
/// to that file: the old one, a new one that triggers the rule, and a new one that doesn't.
type Case = (&'static str, Package, &'static str, [&'static str; 3]);
type Package = &'static [(&'static str, &'static str)];

const MANIFEST: (&str, &str) = ("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
const CHART: Package = &[MANIFEST];
const LIBRARY: Package = &[MANIFEST, ("Chart.yaml", "type: library\n")];
const MODULE: Package = &[
    (
        "kcl.mod",
        "[package]\nname = \"app\"\nversion = \"1.0.0\"\n",
    ),
    ("main.k", "schema A:\n    a: int\n    b: int\n"),
];
/// A chart whose schema is cut off inside `properties`. The schema allows no other keys.
const CLOSED: Package = &[
    MANIFEST,
    (SCHEMA, r#"{"additionalProperties": false, "properties": {"#),
];
/// A chart whose schema is cut off inside the definition of the parameter `a`.
const ONE_KEY: Package = &[MANIFEST, (SCHEMA, r#"{"properties": {"a": {"#)];
/// A chart with a CRD whose list of versions is cut off after `v1`.
const WITH_CRD: Package = &[
    MANIFEST,
    (
        "crds/job.yaml",
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n  names: {kind: Job}\n  versions:\n  - {name: v1, served: true, schema: {openAPIV3Schema: {type: object}}}\n",
    ),
];
const SECRET: Package = &[
    MANIFEST,
    (
        "templates/a.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n",
    ),
];
const READS_A: Package = &[MANIFEST, ("templates/a.yaml", "{{ .Values.a }}")];

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("parameter-removed", CLOSED, SCHEMA, [r#""a": {}, "b": {}}}"#, r#""a": {}}}"#, r#""b": {}, "a": {}}}"#]),
    ("parameter-renamed", CLOSED, SCHEMA, [r#""pull_policy": {}}}"#, r#""pullPolicy": {}}}"#, r#""pull_policy": {}, "pullPolicy": {}}}"#]),
    ("parameter-added", CLOSED, SCHEMA, [r#""a": {}}}"#, r#""a": {}, "b": {}}}"#, r#""a": {"title": "b"}}}"#]),
    ("type-changed", ONE_KEY, SCHEMA, [r#""type": "integer"}}}"#, r#""type": "string"}}}"#, r#""type": ["integer"]}}}"#]),
    ("requirement-added", ONE_KEY, SCHEMA, ["}}}", r#"}}, "required": ["a"]}"#, r#"}}, "required": []}"#]),
    ("enum-narrowed", ONE_KEY, SCHEMA, [r#""enum": [1, 2]}}}"#, r#""enum": [1]}}}"#, r#""enum": [2, 1]}}}"#]),
    ("bound-tightened", ONE_KEY, SCHEMA, [r#""maximum": 5}}}"#, r#""maximum": 4}}}"#, r#""maximum": 6}}}"#]),
    ("pattern-changed", ONE_KEY, SCHEMA, [r#""pattern": "^[ab]$"}}}"#, r#""pattern": "^a$"}}}"#, r#""pattern": "^[ab]$", "title": "A"}}}"#]),
    ("object-closed", ONE_KEY, SCHEMA, ["}}}", r#"}}, "additionalProperties": false}"#, r#"}}, "additionalProperties": true}"#]),
    ("constraint-added", ONE_KEY, SCHEMA, [r#""type": "array"}}}"#, r#""type": "array", "uniqueItems": true}}}"#, r#""type": "array", "uniqueItems": false}}}"#]),
    ("constraint-relaxed", ONE_KEY, SCHEMA, [r#""maximum": 5}}}"#, r#""maximum": 6}}}"#, r#""maximum": 4}}}"#]),
    ("schema-undecided", MODULE, "main.k", ["", "    check:\n        a < b\n", "    # a < b\n"]),
    ("default-changed", READS_A, "values.yaml", ["a: 1", "a: 2", "a: 1 # One."]),
    ("model-removed", MODULE, "main.k", ["schema B:\n    a?: int\n", "", "schema B:\n    a?: int # One.\n"]),
    ("model-added", MODULE, "main.k", ["", "schema B:\n    a?: int\n", "# schema B:\n"]),
    ("crd-version-removed", WITH_CRD, "crds/job.yaml", [
        "  - {name: v2, served: true, schema: {openAPIV3Schema: {type: object}}}",
        "  - {name: v2, served: false, schema: {openAPIV3Schema: {type: object}}}",
        "  - {name: v2, served: true, deprecated: true, schema: {openAPIV3Schema: {type: object}}}",
    ]),
    ("helper-removed", LIBRARY, "templates/_a.tpl", [r#"{{ define "a" }}1{{ end }}"#, "", r#"{{ define "a" }}2{{ end }}"#]),
    ("helper-added", LIBRARY, "templates/_a.tpl", ["", r#"{{ define "a" }}{{ end }}"#, r#"{{/* define "a" */}}"#]),
    ("dependency-major-bump", CHART, "Chart.yaml", [
        "dependencies: [{name: db, version: 1.0.0}]",
        "dependencies: [{name: db, version: 2.0.0}]",
        "dependencies: [{name: db, version: 1.1.0}]",
    ]),
    ("kube-version-narrowed", CHART, "Chart.yaml", ["kubeVersion: '>=1.20'", "kubeVersion: '>=1.21'", "kubeVersion: '>=1.19'"]),
    ("kind-changed", CHART, "Chart.yaml", ["", "type: library", "type: application"]),
    ("immutable-field-changed", SECRET, "templates/a.yaml", ["", "type: other", "type: Opaque"]),
    ("render-refused", SECRET, "templates/a.yaml", ["", "{{ fail \"no\" }}", "{{ if false }}{{ fail \"no\" }}{{ end }}"]),
    ("resource-refused", SECRET, "templates/a.yaml", ["", "date: {}", "data: {}"]),
    ("resource-removed", SECRET, "templates/a.yaml", ["", "metadata: {name: b}", "metadata: {name: a}"]),
    ("parameter-ignored", SECRET, "templates/a.yaml", ["stringData: {a: '{{ .Values.a }}'}", "", "stringData: {b: '{{ .Values.a }}'}"]),
    ("render-undecided", SECRET, "templates/a.yaml", ["", "{{ until 100000000 }}", "{{ $list := until 1 }}"]),
    ("parameter-unread", CHART, "values.yaml", ["a: 1\nb: '{{ .Values.a }}'", "b: ''", "b: '{{ .Values.a }}'"]),
];

#[test]
fn each_diff_rule_is_reported_only_for_its_change() {
    let snapshot = Snapshot::new("rules/diff");
    let repo = Repo::new();
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        repo.chart("db", version);
    }
    repo.commit("Publish the dependency");
    for (rule, package, path, texts) in CASES {
        for (side, text) in ["old", "triggers", "passes"].iter().zip(texts) {
            repo.write_parts(
                &format!("{rule}/{side}"),
                &[package, &[(*path, *text)][..]].concat(),
            );
        }
        let changes = ["triggers", "passes"].map(|side| {
            let [old, new] = ["old", side].map(|side| format!("./{rule}/{side}"));
            let args = ["diff", &old, &new, "--registry", ".", "--format", "json"];
            let run = charthouse_with(&args, |command| command.current_dir(repo.path()));
            run.exits(0).json()["changes"].take()
        });
        assert_rule_pair(rule, &snapshot, changes);
    }
}

#[test]
fn each_diff_rule_has_a_pair_of_fixtures() {
    let document = Server::demo().json("/api/v1/openapi.json");
    let mut covered: Vec<&str> = CASES.iter().map(|case| case.0).collect();
    let mut rules: Vec<String> =
        serde_json::from_value(document["components"]["schemas"]["ChangeRule"]["enum"].clone())
            .unwrap();
    covered.sort_unstable();
    rules.sort_unstable();
    assert_eq!(covered, rules);
}
