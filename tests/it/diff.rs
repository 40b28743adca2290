//! Tests `charthouse diff` and its API route.

use serde_json::{Value, json};

use crate::support::*;

/// A package's files. A path that is given twice gets both texts.
type Fixture<'a> = &'a [(&'a str, &'a str)];

const CHART: (&str, &str) = ("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
const LIBRARY: (&str, &str) = ("Chart.yaml", "type: library\n");
const MODULE: (&str, &str) = (
    "kcl.mod",
    "[package]\nname = \"app\"\nversion = \"1.0.0\"\n",
);
const VALUES: &str = "values.yaml";
const SCHEMA: &str = "values.schema.json";
const TEMPLATE: &str = "templates/NOTES.txt";

fn run(repo: &Repo, arguments: &[&str]) -> Run {
    charthouse_with(&[&["diff"], arguments].concat(), |command| {
        command.current_dir(repo.path())
    })
}

fn diff(common: Fixture<'_>, old: Fixture<'_>, new: Fixture<'_>) -> Value {
    let repo = Repo::new();
    repo.write_parts("old", &[common, old].concat());
    repo.write_parts("new", &[common, new].concat());
    let same = run(&repo, &["new", "new", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(
        same,
        json!({"requiredBump": "patch", "changes": [], "scenarios": 0})
    );
    run(&repo, &["old", "new", "--format", "json"])
        .exits(0)
        .json()
}

/// Asserts the bump, and each change as `rule path`.
#[track_caller]
fn assert_changes(diff: &Value, bump: &str, expected: &[&str]) {
    let result = column(&diff["changes"], "rule")
        .into_iter()
        .zip(column(&diff["changes"], "path"));
    let result: Vec<String> = result
        .map(|(rule, path)| format!("{rule} {path}"))
        .collect();
    assert_eq!(result, expected, "{diff:#}");
    assert_eq!(diff["requiredBump"], bump, "{diff:#}");
}

#[test]
fn a_key_that_is_no_longer_read_is_a_likely_break() {
    let old = [
        (VALUES, "a: {b: 1, c: 2}\nidle: 1"),
        (TEMPLATE, "{{ .Values.a.b }}{{ .Values.a.c }}"),
    ];
    let result = diff(
        &[CHART],
        &old,
        &[
            (VALUES, "a: {c: 2}"),
            (TEMPLATE, "{{ tpl (toString .Values.a.c) . }}"),
        ],
    );
    assert_changes(
        &result,
        "minor",
        &["parameter-unread a.b", "default-changed idle"],
    );
    assert_eq!(result["changes"][0]["certainty"], "likely");
    for still_read in [
        (TEMPLATE, "{{ toYaml .Values.a }}"),
        (TEMPLATE, "{{ range .Values.a }}x{{ end }}"),
        ("files/a.conf", "{{ .Values.a.b }}"),
    ] {
        let new = [(VALUES, "a: {c: 2}\nidle: 1"), still_read];
        assert_changes(
            &diff(&[CHART], &old, &new),
            "patch",
            &["default-changed a.b"],
        );
    }
}

#[test]
fn additions_type_changes_and_renames_are_detected_from_the_defaults() {
    let snapshot = Snapshot::new("diff/rename");
    let common = [CHART, (TEMPLATE, "{{ toYaml .Values.a }}")];
    let values = |old, new| diff(&common, &[(VALUES, old)], &[(VALUES, new)]);
    assert_changes(
        &values("a: {x: 1, z: 1}", "a: {x: 2, z: 2, w: 3}"),
        "patch",
        &["default-changed a"],
    );
    assert_changes(
        &values("a: 1", "a: 1\nb: {c: 1}"),
        "minor",
        &["parameter-added b"],
    );
    assert_changes(
        &values("a: text", "a: {name: text}"),
        "minor",
        &["type-changed a"],
    );
    assert_changes(&values("a: {}", "a: []"), "patch", &["default-changed a"]);
    let renamed = diff(
        &[CHART],
        &[
            (VALUES, "pull_policy: Always"),
            (TEMPLATE, "{{ .Values.pull_policy }}"),
        ],
        &[
            (VALUES, "pullPolicy: Always"),
            (TEMPLATE, "{{ .Values.pullPolicy }}"),
        ],
    );
    assert_changes(&renamed, "minor", &["parameter-renamed pull_policy"]);
    snapshot.value("message", &renamed["changes"][0]["message"]);
}

#[test]
fn a_proven_break_is_reported_once_with_its_witness() {
    let result = diff(
        &[
            CHART,
            (SCHEMA, r#"{"additionalProperties": false, "properties": {"#),
        ],
        &[
            (SCHEMA, r#""a": {"type": "integer"}}}"#),
            (VALUES, "a: 1"),
            (TEMPLATE, "{{ .Values.a }}"),
        ],
        &[(SCHEMA, "}}")],
    );
    assert_changes(&result, "major", &["parameter-removed a"]);
    assert!(
        result["changes"][0]["witness"]["a"].is_number(),
        "{result:#}"
    );
}

#[test]
fn a_narrower_kube_version_is_reported_with_a_version_that_it_excludes() {
    for (old, new, excluded) in [
        ("", ">=1.20.0-0", Some("1.19.0")),
        (">=1.19", ">=1.19 <1.25", Some("1.30.0")),
        (">=1.19.0-0", ">=1.19.0", Some("-gke.1")),
        (">=1.20", ">=1.19", None),
        (">=1.19", "^1.19.0", None),
    ] {
        let [old, new] = [old, new].map(|range| format!("kubeVersion: '{range}'"));
        let result = diff(&[CHART], &[(CHART.0, &old)], &[(CHART.0, &new)]);
        match excluded {
            Some(_) => assert_changes(&result, "major", &["kube-version-narrowed kubeVersion"]),
            None => assert_changes(&result, "patch", &[]),
        }
        assert_contains(&result, excluded.as_slice());
    }
}

#[test]
fn a_changed_kind_or_a_removed_library_helper_needs_a_major_bump() {
    assert_changes(
        &diff(&[], &[CHART], &[MODULE]),
        "major",
        &["kind-changed kind"],
    );
    assert_changes(
        &diff(&[CHART], &[], &[LIBRARY]),
        "major",
        &["kind-changed type"],
    );
    let old = [(
        "templates/_a.tpl",
        r#"{{ define "a" }}{{ end }}{{ define "b" }}{{ end }}"#,
    )];
    let new = [(
        "templates/_b.tpl",
        r#"{{ define "b" }}{{ end }}{{ define "c" }}{{ end }}"#,
    )];
    assert_changes(
        &diff(&[CHART, LIBRARY], &old, &new),
        "major",
        &["helper-removed a", "helper-added c"],
    );
    assert_changes(&diff(&[CHART], &old, &new), "patch", &[]);
}

#[test]
fn versions_of_a_crd_are_compared() {
    let head = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: jobs.example.com}\nspec:\n  group: example.com\n  names: {kind: Job, plural: jobs}\n  versions:\n";
    let version = |name: &str, kind: &str| {
        format!(
            "  - {{name: {name}, served: true, schema: {{openAPIV3Schema: {{type: object, properties: {{size: {{type: {kind}}}}}}}}}}}\n"
        )
    };
    let (path, old) = (
        "crds/job.yaml",
        version("v1", "string") + &version("v2", "string"),
    );
    let result = diff(
        &[CHART, (path, head)],
        &[(path, &old)],
        &[(path, &version("v2", "integer"))],
    );
    assert_changes(
        &result,
        "major",
        &[
            "crd-version-removed Job.v1.example.com",
            "type-changed size",
        ],
    );
    let moved = diff(
        &[CHART],
        &[(path, head), (path, &version("v1", "string"))],
        &[(
            "files/job.yaml",
            &head.replace("{kind: Job, plural: jobs}", "\n    kind: Job"),
        )],
    );
    assert_eq!(column(&moved["changes"], "impact"), ["unknown"]);
}

#[test]
fn a_change_to_a_kcl_schema_is_reported_where_it_is_declared() {
    let users = "schema Child(Base):\n    name?: str\n\nschema User:\n    base?: Base\n\n";
    let result = diff(
        &[MODULE, ("main.k", users)],
        &[(
            "main.k",
            "schema Base:\n    port?: int\n\nschema Gone:\n    a?: int\n",
        )],
        &[("main.k", "schema Base:\n    port?: str\n")],
    );
    assert_changes(
        &result,
        "major",
        &["type-changed port", "model-removed Gone"],
    );
    assert_eq!(result["changes"][0]["model"], "Base");
}

#[test]
fn a_folder_is_compared_with_its_dependencies_only_if_a_registry_is_available() {
    let snapshot = Snapshot::new("diff/dependencies");
    let repo = Repo::new();
    let dependency = |range: &str| format!("dependencies: [{{name: db, version: '{range}'}}]");
    repo.chart("db", "1.0.0").chart("db", "2.0.0");
    repo.write(
        "types/db/1.0.0/values.schema.json",
        r#"{"properties": {"size": {"type": "integer"}}}"#,
    );
    repo.write_parts("types/app/1.0.0", &[CHART, (CHART.0, &dependency("^1"))]);
    repo.write_parts("next", &[CHART, (CHART.0, &dependency("^2"))]);
    repo.commit("Add charts");
    let result = run(&repo, &["app", "next", "--format", "json"]).exits(0);
    assert_eq!(result.stderr, "");
    snapshot.value(
        "change",
        find(&result.json()["changes"], "rule", "dependency-major-bump"),
    );

    let archive = repo.path().join("app.tgz");
    std::fs::write(&archive, Server::start(&repo).archive("app", "1.0.0").body).unwrap();
    let folder = repo.path().join("types/app/1.0.0");
    let without_registry =
        charthouse(&["diff", arg(&folder), arg(&archive), "--format", "json"]).exits(0);
    snapshot.command(&without_registry);
    assert_changes(&without_registry.json(), "patch", &[]);
}

#[test]
fn the_route_and_the_command_agree_for_a_server_and_a_local_registry() {
    let snapshot = Snapshot::new("diff/text");
    let repo = Repo::new();
    for (version, max) in [("1.0.0", 9), ("1.0.1", 5), ("2.0.0", 5)] {
        let schema = json!({"properties": {"size": {"type": "integer", "maximum": max}}});
        repo.chart("app", version)
            .write(&format!("types/app/{version}/{SCHEMA}"), schema.to_string());
    }
    repo.commit("Add app");
    let server = Server::start(&repo);
    let result = server.json("/api/v1/diff?old=app:1.0.0&new=app:v2");
    assert_changes(&result, "major", &["bound-tightened size"]);
    for registry in [&server.url, repo.arg()] {
        assert_eq!(
            run(
                &repo,
                &["app:1.0.0", "2.0.0", "-r", registry, "--format", "json"]
            )
            .json(),
            result
        );
    }
    server
        .get("/api/v1/diff?old=app:1.0.0")
        .problem(400, "invalid-request");
    server
        .get("/api/v1/diff?old=app:1.0.0&new=app:3")
        .problem(404, "no-match");

    let text = run(&repo, &["app:1.0.0", "2.0.0", "--fail-on", "likely"]).exits(1);
    snapshot.command(&text);
    run(&repo, &["app:1.0.1", "2.0.0", "--fail-on", "feature"]).exits(0);
    run(&repo, &["app:2.0.0", "1.0.0", "--fail-on", "unknown"]).exits(0);
    run(&repo, &["app:2.0.0", "1.0.0", "--fail-on", "feature"]).exits(1);
}

#[test]
fn a_path_that_is_not_a_package_is_rejected() {
    let snapshot = Snapshot::new("diff/not_a_package");
    let repo = Repo::new();
    repo.write_parts("bad", &[CHART, (VALUES, "a: [")]);
    repo.write("empty/README.md", "").write("cut.tgz", "no");
    for path in ["bad", "empty", "cut.tgz", "./none"] {
        snapshot.command(&run(&repo, &[path, path]).exits(2));
    }
}

#[test]
fn a_numeric_key_is_not_treated_as_an_array_index() {
    let snapshot = Snapshot::new("diff/numeric_keys");
    let template = (TEMPLATE, "{{ toYaml .Values.tcp }}");
    let old = [(VALUES, "tcp: {80: a, 443: a}")];
    let result = diff(
        &[CHART, template],
        &old,
        &[(VALUES, "tcp: {80: b, 443: a}")],
    );
    assert_changes(&result, "patch", &["default-changed tcp.80"]);
    let result = diff(
        &[CHART, template],
        &old,
        &[(VALUES, "tcp: {80: b, 443: b}")],
    );
    snapshot.value("two numeric keys", result);
}
