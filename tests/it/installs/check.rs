//! Tests what a plain `check` finds in the output of charts and templates.

use super::*;
use crate::check::{NONE, check, errors};

const BASE: [&str; 3] = ["check", "--base", "HEAD"];

/// Checks the first version of `web`.
fn first_version(settings: &str, edits: &[Edit<'_>]) -> Run {
    let repo = registry(settings);
    web(&repo, "1.0.0", edits);
    run(&repo, &BASE)
}

const CRD: Edit<'_> = (
    "crds/backup.yaml",
    "",
    "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {keep: {type: integer}}}}}
",
);

#[test]
fn each_fault_is_reported_once_at_its_line_with_its_smallest_scenario() {
    let snapshot = Snapshot::new("installs/faults");
    let backup =
        "apiVersion: example.com/v1\nkind: Backup\nmetadata: {name: a}\nspec:\n  keep: all\n";
    #[rustfmt::skip]
    let cases: [(&str, &[Edit<'_>]); 15] = [
        ("resource-invalid", &[("templates/claim.yaml", "  accessModes: [ReadWriteOnce]\n", "")]),
        ("resource-invalid", &[("templates/service.yaml", "", "  {{- with .Values.ips }}\n  externalIps: {{ toJson . }}\n  {{- end }}\n")]),
        ("resource-invalid", &[("templates/service.yaml", "", "  {{ if .Release.IsUpgrade }}old: true{{ end }}\n")]),
        ("resource-invalid", &[("templates/ingress.yaml", "k8s.io", "k8.io")]),
        ("render-failed", &[("values.yaml", "", "ports: []"), ("templates/service.yaml", "", "    {{- with .Values.ports }}\n    {{- toYaml . | indent 4 }}\n    {{- end }}\n")]),
        ("resource-invalid", &[MISSPELT_FIELD]),
        ("resource-invalid", &[("templates/_helpers.tpl", "labels:", "lables:")]),
        ("resource-invalid", &[("templates/copy.yaml", "", SERVICE)]),
        ("resource-invalid", &[CRD, ("templates/backup.yaml", "", backup)]),
        ("resource-invalid", &[("ci/big-values.yaml", "", "persistence: {enabled: true, size: 1GB}")]),
        ("render-failed", &[("templates/deployment.yaml", "toYaml . | nindent 8", "toYaml . | indent 8")]),
        ("render-failed", &[("templates/claim.yaml", ".persistence.size", ".persistance.size")]),
        ("render-failed", &[("ci/host-values.yaml", "", "ingress: {enabled: true}")]),
        ("api-removed", &[("templates/ingress.yaml", "networking.k8s.io/v1", "extensions/v1beta1")]),
        ("selector-unstable", &[("templates/_helpers.tpl", "{{ .Release.Name }}\n", "web-{{ .Chart.Version }}\n")]),
    ];
    for (rule, edits) in cases {
        let report = first_version("", edits);
        assert_eq!(report.status, 1, "{edits:?}");
        assert_eq!(
            report.stdout.matches("error[").count(),
            1,
            "{}",
            report.stdout
        );
        assert_contains(&report.stdout, &[&format!("error[{rule}]")]);
        snapshot.command(&report);
    }
}

#[test]
fn a_chart_that_only_needs_values_or_an_operator_passes() {
    let snapshot = Snapshot::new("installs/passes");
    let monitor = r#"{{- if .Values.metrics.enabled }}
{{- if not (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}{{ fail "install it" }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: web}
{{- end }}"#;
    let budget = r#"apiVersion: policy/{{ ternary "v1" "v1beta1" (.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget") }}
kind: PodDisruptionBudget
metadata: {name: web}"#;
    #[rustfmt::skip]
    let cases: [&[Edit<'_>]; 8] = [
        // The template tests a key of a map that it prints.
        &[("values.yaml", "", "context: {privileged: false, allowPrivilegeEscalation: false}"), ("templates/deployment.yaml", "          args:\n", "          securityContext: {{ toJson .Values.context }}\n          {{- if or .Values.context.privileged .Values.context.other }}{{ end }}\n          args:\n")],
        // The default is a map, but users have to give a list.
        &[("values.yaml", "", "ports: {}"), ("templates/service.yaml", "", "    {{- with .Values.ports }}\n    {{- toYaml . | nindent 4 }}\n    {{- end }}\n")],
        &[],
        &[("templates/monitor.yaml", "", monitor), ("templates/budget.yaml", "", budget)],
        // The user has to name the image, and then the host.
        &[("values.yaml", "example.com/web", "\"\""), ("templates/deployment.yaml", "{{ .Values.image.repository", "{{ required \"?\" .Values.image.repository")],
        &[("templates/ingress.yaml", "required \"set ingress.host\" .Values.ingress.host }}", ".Values.ingress.host }}.example.com")],
        &[("templates/claim.yaml", "apiVersion", "{{ fail \"not supported\" }}apiVersion")],
        // `false` stands for a number that is not set.
        &[("values.yaml", "replicas: 1", "replicas: false"), ("templates/deployment.yaml", "replicas: {{ .Values.replicas }}", "{{ with .Values.replicas }}replicas: {{ . }}{{ end }}")],
    ];
    for edits in cases {
        let report = first_version("", edits).exits(0);
        assert_contains(&report.stdout, &["Passed: 1 version checked."]);
        snapshot.command(&report);
    }
}

#[test]
fn the_versions_of_kubernetes_that_matter_decide_the_level() {
    let snapshot = Snapshot::new("installs/kube_versions");
    let old_api = (
        "templates/budget.yaml",
        "",
        "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n",
    );
    let only_old = ("Chart.yaml", "", "kubeVersion: <1.25.0-0\n");
    snapshot.command(&first_version("kubeVersions: '>=1.23'", &[old_api]).exits(0));
    snapshot.command(&first_version("kubeVersions: '>=1.25'", &[old_api]).exits(1));
    snapshot.command(&first_version("kubeVersions: '>=1.23'", &[old_api, only_old]).exits(0));
    snapshot.command(&first_version("kubeVersions: '>=1.31'", &[only_old]).exits(1));
    let repo = registry("");
    for range in ["soon", "'>=2'"] {
        repo.write("charthouse.yaml", format!("kubeVersions: {range}\n"));
        snapshot.command(&run(&repo, &BASE).exits(1));
    }
}

#[test]
fn an_old_fault_is_a_warning_and_a_new_one_asks_for_no_higher_number() {
    let snapshot = Snapshot::new("installs/old_faults");
    let repo = registry("");
    web(&repo, "1.0.0", &[MISSPELT_FIELD]);
    repo.commit("Publish");
    web(&repo, "1.0.1", &[MISSPELT_FIELD]);
    snapshot.command(&run(&repo, &BASE).exits(0));
    web(
        &repo,
        "1.0.1",
        &[
            MISSPELT_FIELD,
            ("templates/service.yaml", "ports:", "port:"),
        ],
    );
    assert_eq!(
        errors(&check(&repo, &BASE[1..])),
        ["resource-invalid web:1.0.1"]
    );
}

#[test]
fn an_upgrade_that_fails_needs_a_major_version() {
    let snapshot = Snapshot::new("installs/bump");
    let repo = registry("");
    web(&repo, "1.0.0", &[]);
    repo.commit("Publish");
    web(&repo, "1.0.1", &[NEW_SELECTOR, RENAMED_CLAIM]);
    snapshot.command(&run(&repo, &BASE).exits(1));
    repo.remove("types/web/1.0.1");
    web(&repo, "2.0.0", &[NEW_SELECTOR, RENAMED_CLAIM]);
    snapshot.command(&run(&repo, &BASE).exits(0));
}

#[test]
fn a_misspelled_default_and_a_dropped_one_are_reported() {
    let snapshot = Snapshot::new("installs/unused");
    let repo = registry("");
    web(&repo, "1.0.0", &[]);
    repo.commit("Publish");
    web(&repo, "2.0.0", &[("values.yaml", "level:", "levell:")]);
    snapshot.command(&run(&repo, &BASE).exits(0));
}

#[test]
fn a_difference_in_the_output_is_shown_once_for_all_cases_and_objects() {
    let snapshot = Snapshot::new("installs/render");
    let repo = registry("");
    let example = (
        "ci/ingress-values.yaml",
        "",
        "ingress: {enabled: true, host: a.example.com}",
    );
    web(&repo, "1.0.0", &[example]);
    repo.commit("Publish");
    web(
        &repo,
        "1.0.1",
        &[
            example,
            (
                "templates/_helpers.tpl",
                "labels:\n",
                "labels:\n  team: a\n",
            ),
        ],
    );
    let report = run(&repo, &[&BASE[..], &["--render"]].concat()).exits(0);
    assert_eq!(report.stdout.matches("team: a").count(), 1);
    snapshot.command(&report);
}

#[test]
fn a_library_is_judged_through_the_charts_that_use_it() {
    let snapshot = Snapshot::new("installs/library");
    let repo = registry("");
    let library = |version: &str, helpers: &str| {
        let manifest = format!("apiVersion: v2\nname: lib\ntype: library\nversion: {version}\n");
        repo.write(&format!("types/lib/{version}/Chart.yaml"), manifest)
            .write(
                &format!("types/lib/{version}/templates/_helpers.tpl"),
                helpers,
            );
    };
    library("1.0.0", HELPERS);
    let dependency = (
        "Chart.yaml",
        "",
        "dependencies: [{name: lib, version: ^1.0.0}]\n",
    );
    web(
        &repo,
        "1.0.0",
        &[dependency, ("templates/_helpers.tpl", HELPERS, "\n")],
    );
    repo.commit("Publish");
    for (old, new, status) in [
        ("labels:", "lables:", 1),
        ("app:", "instance:", 1),
        ("labels:", "labels:\n  team: a", 0),
    ] {
        library("1.0.1", &HELPERS.replace(old, new));
        snapshot.command(&run(&repo, &BASE).exits(status));
    }
}

#[test]
fn the_objects_of_a_jinja_template_are_validated() {
    let snapshot = Snapshot::new("installs/jinja");
    let repo = registry("");
    let template = "resources:
- name: web
  type: Service
  properties:
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      ports: [{port: 80}]
      {% if properties['public'] %}
      type: LoadBalancer
      {% endif %}
";
    let schema = "info: {title: App}\nproperties:\n  public: {type: boolean, default: false}\n";
    repo.write("types/app/1.0.0/app.jinja.schema", schema)
        .write("types/app/1.0.0/app.jinja", template);
    assert_eq!(errors(&check(&repo, &BASE[1..])), NONE);
    repo.write(
        "types/app/1.0.0/app.jinja",
        template.replace("type: Load", "kinds: Load"),
    );
    snapshot.command(&run(&repo, &BASE).exits(1));
    repo.write(
        "types/app/1.0.0/app.jinja",
        template.replace("type: Load", " type: Load"),
    );
    assert_eq!(
        errors(&check(&repo, &BASE[1..])),
        ["render-failed app:1.0.0"]
    );
}

#[test]
fn scenarios_beyond_the_limit_are_reported_as_not_checked() {
    let switches: String = (0..600)
        .map(|index| {
            format!("{{{{ if (dig \"s{index}\" \"enabled\" false .Values.parts) }}}}{{{{ end }}}}")
        })
        .collect();
    let values: String = (0..600)
        .map(|index| format!("  s{index}: {{enabled: false}}\n"))
        .collect();
    let repo = registry("");
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/templates/parts.yaml", switches)
        .write("types/app/1.0.0/values.yaml", format!("parts:\n{values}"));
    let coverage = &check(&repo, &BASE[1..])["coverage"][0];
    assert_eq!(
        coverage["scenarios"],
        1 + charthouse_core::limits::SCENARIOS
    );
    assert_contains(&coverage["notChecked"], &["beyond the limit"]);
}

#[test]
fn a_list_that_is_indented_into_an_outer_list_is_a_fault() {
    for (indent, status) in [(12, 0), (8, 1)] {
        let block = format!(
            "          {{{{- with .Values.volumeMounts }}}}\n          volumeMounts:\n{{{{- toYaml . | nindent {indent} }}}}{{{{ end }}}}\n        {{{{- if"
        );
        let edits = [
            ("values.yaml", "", "volumeMounts: []"),
            ("templates/deployment.yaml", "        {{- if", &block),
        ];
        let report = first_version("", &edits).exits(status);
        assert_eq!(
            report.stdout.contains("deployment.yaml:26:"),
            status == 1,
            "{}",
            report.stdout
        );
    }
}
