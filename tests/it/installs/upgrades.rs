//! Tests the comparison of what two versions of a chart render.

use serde_json::{Value, json};

use super::*;

/// Returns the rule, the path, the certainty and the witness of each change that may break users.
fn breaks(old: &[Edit<'_>], new: &[Edit<'_>]) -> Value {
    let repo = Repo::new();
    let (old, new) = (web(&repo, "1.0.0", old), web(&repo, "1.0.1", new));
    let diff = charthouse(&["diff", &old, &new, "--format", "json"])
        .exits(0)
        .json();
    let changes = diff["changes"].as_array().unwrap().iter();
    let breaking =
        changes.filter(|change| change["impact"] == "breaking" || change["impact"] == "unknown");
    breaking
        .map(|change| {
            json!([
                change["rule"],
                change["path"],
                change["certainty"],
                change["witness"]
            ])
        })
        .collect()
}

const JOB: &str = "apiVersion: batch/v1
kind: Job
metadata:
  name: setup
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: setup, image: 'setup:{{ .Chart.Version }}'}]
";

#[test]
fn each_break_has_the_smallest_values_that_show_it() {
    let with_claim = json!({"persistence": {"enabled": true}});
    assert_eq!(
        breaks(&[], &[NEW_SELECTOR]),
        json!([[
            "immutable-field-changed",
            "Deployment/release-web spec.selector",
            "proven",
            {}
        ]])
    );
    assert_eq!(
        breaks(&[], &[RENAMED_CLAIM]),
        json!([[
            "resource-removed",
            "PersistentVolumeClaim/release-data",
            "proven",
            with_claim
        ]])
    );
    assert_eq!(
        breaks(
            &[],
            &[(
                "templates/service.yaml",
                SERVICE,
                "{{ .Values.service | toJson | sha256sum | printf \"# %s\" }}"
            )]
        )[0],
        json!(["parameter-ignored", "service.port", "proven", {"service": {"port": 81}}])
    );
    assert_eq!(
        breaks(
            &[],
            &[(
                "templates/claim.yaml",
                "apiVersion",
                "{{ fail \"no\" }}apiVersion"
            )]
        ),
        json!([[
            "render-refused",
            "templates/claim.yaml",
            "proven",
            with_claim
        ]])
    );
    assert_eq!(
        breaks(
            &[],
            &[(
                "templates/claim.yaml",
                "ReadWriteOnce]",
                "ReadWriteOnce]\n  size: big"
            )]
        ),
        json!([[
            "resource-refused",
            "PersistentVolumeClaim/release-data spec.size",
            "proven",
            with_claim
        ]])
    );
    assert_eq!(
        breaks(
            &[],
            &[("templates/deployment.yaml", "{{ .Values.replicas }}", "1")]
        ),
        json!([["parameter-ignored", "replicas", "proven", {"replicas": 2}]])
    );
    assert_eq!(
        breaks(
            &[],
            &[(
                "templates/upgrade.yaml",
                "",
                "{{ if .Release.IsUpgrade }}{{ fail \"no\" }}{{ end }}"
            )]
        ),
        json!([["render-refused", "templates/upgrade.yaml", "proven", {}]])
    );
}

#[test]
fn a_job_only_breaks_an_upgrade_if_helm_would_update_it() {
    let job = |edit: (&str, &str)| {
        let job = JOB.replacen(edit.0, edit.1, 1);
        let edits = [("templates/job.yaml", "", &*job)];
        breaks(&edits, &edits)
    };
    assert_eq!(job(("", ""))[0][2], "proven");
    assert_eq!(
        job(("spec:", "spec:\n  ttlSecondsAfterFinished: 9"))[0][2],
        "likely"
    );
    for name in [
        "setup-{{ .Release.Revision }}",
        "setup-{{ randNumeric 5 }}",
        "setup\n  annotations: {helm.sh/hook: pre-upgrade}",
    ] {
        assert_eq!(job(("setup", name)), json!([]), "{name}");
    }
}

#[test]
fn changes_that_kubernetes_and_helm_accept_are_no_break() {
    let kept = (
        "templates/claim.yaml",
        "-data\n",
        "-data\n  annotations: {helm.sh/resource-policy: keep}\n",
    );
    let lookup = r#"{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" "a" "b")) }}{{ fail "?" }}{{ end }}"#;
    #[rustfmt::skip]
    let cases: [&[Edit<'_>]; 4] = [
        &[("values.yaml", "1Gi", "1024Mi"), ("values.yaml", "level: info", "level: example")],
        &[("values.yaml", "tls: false", "tls: true"), ("templates/_helpers.tpl", "labels:", "labels:\n  team: a")],
        &[("templates/claim.yaml", "spec:", "spec:\n  volumeMode: Filesystem"), kept],
        &[("templates/password.yaml", "", lookup)],
    ];
    for edits in cases {
        assert_eq!(breaks(&[], edits), json!([]), "{edits:?}");
    }
}

#[test]
fn what_does_not_render_is_unknown() {
    let refuses = [("templates/no.yaml", "", "{{ fail \"never\" }}")];
    assert_eq!(
        breaks(&refuses, &refuses),
        json!([["render-undecided", "", "likely", null]])
    );
}

#[test]
fn a_rename_is_found_by_its_effect() {
    let snapshot = Snapshot::new("installs/renames");
    let repo = Repo::new();
    web(&repo, "1.0.0", &[]);
    web(&repo, "2.0.0", &MOVED_VALUES);
    let diff = ["diff", "./types/web/1.0.0", "./types/web/2.0.0"];
    snapshot.command(&run(&repo, &diff).exits(0));
    let found = run(&repo, &[&diff[..], &["--format", "json"]].concat()).json();
    for (old, new) in [
        ("service.type", "service.spec.type"),
        ("logs.level", "log.level"),
    ] {
        assert_eq!(find(&found["changes"], "path", old)["replacement"], new);
    }
}

#[test]
fn the_same_field_of_another_component_is_no_replacement() {
    let account = |name: &str, annotations: &str| {
        format!(
            "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n  annotations: {annotations}\n---\n"
        )
    };
    let old = account("cache", "{{ toJson .Values.accounts.cache.annotations }}")
        + &account("worker", "{}");
    let new = account("cache", "{}")
        + &account("worker", "{{ toJson .Values.accounts.worker.annotations }}");
    let found = breaks(
        &[
            ("templates/accounts.yaml", "", &old),
            ("values.yaml", "", "accounts: {cache: {annotations: {}}}"),
        ],
        &[
            ("templates/accounts.yaml", "", &new),
            ("values.yaml", "", "accounts: {worker: {annotations: {}}}"),
        ],
    );
    assert_eq!(found[0][0], "parameter-ignored", "{found}");
}

#[test]
fn the_same_value_in_another_variable_container_or_section_is_no_replacement() {
    let deployment = "templates/deployment.yaml";
    let variable = |name: &str, key: &str| {
        format!("          env: [{{name: {name}, value: '{{{{ .Values.{key} }}}}'}}]\n")
    };
    let container = |image: &str, key: &str| {
        format!("        - {{name: a, image: {image}, args: ['{{{{ .Values.{key} }}}}']}}\n")
    };
    let section = |name: &str, key: &str| {
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  a: |\n    {name}:\n      b: {{{{ .Values.{key} }}}}\n"
        )
    };
    for write in [
        &variable as &dyn Fn(&str, &str) -> String,
        &container,
        &section,
    ] {
        for (name, rule) in [
            ("first", "parameter-renamed"),
            ("second", "parameter-ignored"),
        ] {
            let found = breaks(
                &[
                    (deployment, "", &write("first", "old")),
                    ("values.yaml", "", "old: a"),
                ],
                &[
                    (deployment, "", &write(name, "new")),
                    ("values.yaml", "", "new: a"),
                ],
            );
            assert_eq!(found[0][0], rule, "{}", write(name, "new"));
        }
    }
}

#[test]
fn a_crd_whose_pattern_ignores_case_is_compared() {
    let crd = |more: &str| {
        format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: example.com\n  names: {{kind: Rule}}
  versions: [{{name: v1, served: true, schema: {{openAPIV3Schema: {{properties: {{mode: {{pattern: '^((?i)abort|[0-9])(?:,((?i)warn))?$'}}{more}}}}}}}}}]"
        )
    };
    assert_eq!(
        breaks(
            &[("crds/a.yaml", "", &crd(""))],
            &[("crds/a.yaml", "", &crd(", new: {}"))]
        ),
        json!([])
    );
}

#[test]
fn a_part_that_now_asks_for_its_api_through_a_helper_is_not_ignored() {
    let monitor = |condition: &str| {
        format!(
            "{{{{ if and .Values.monitor {condition} }}}}\napiVersion: example.com/v1\nkind: Monitor\nmetadata: {{name: a}}\n{{{{ end }}}}"
        )
    };
    let (old, new) = (
        monitor("true"),
        monitor(r#"(.Capabilities.APIVersions.Has (include "apiVersions.monitor" .))"#),
    );
    let helper = "{{ define \"apiVersions.monitor\" }}\n{{- print \"example.com/v1\" }}{{ end }}";
    let default = ("values.yaml", "", "monitor: false");
    let found = breaks(
        &[default, ("templates/monitor.yaml", "", &old)],
        &[
            default,
            ("templates/monitor.yaml", "", &new),
            ("templates/_apis.tpl", "", helper),
        ],
    );
    assert_eq!(found, json!([]));
}

#[test]
fn the_witness_of_a_schema_has_the_values_that_templates_require() {
    let needs = (
        "templates/NOTES.txt",
        "",
        "{{ required \"?\" .Values.owner }}",
    );
    let schema = (
        "values.schema.json",
        "",
        r#"{"properties": {"replicas": {"type": "integer", "maximum": 1}}}"#,
    );
    let open = (
        "values.schema.json",
        "",
        r#"{"properties": {"replicas": {"type": "integer"}}}"#,
    );
    assert_eq!(
        breaks(&[needs, open], &[needs, schema])[0][3],
        json!({"owner": "example", "replicas": 2})
    );
}
