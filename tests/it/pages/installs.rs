//! Tests what a version's overview says that it installs.

use std::fs;

use super::browser::assert_page_works;
use crate::support::*;

const OPERATOR: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: operator}
spec: {containers: [{name: a, image: 'example.com/operator:{{ .Values.image.tag }}'}]}
---
apiVersion: v1
kind: Pod
metadata: {name: probe-{{ randAlphaNum 5 | lower }}, annotations: {helm.sh/hook: test}}
spec: {containers: [{name: a, image: 'example.com/probe:1'}]}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: '<b>', namespace: other}
";
const ROLES: &str = r#"
{{- define "rbac" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
{{- end }}
{{- template "rbac" "ClusterRole" }}
metadata: {name: operator}
rules:
  - {apiGroups: [""], resources: [pods, services], verbs: [get, list]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [tls], verbs: [get]}
  - {apiGroups: [example.com], resources: ["*"], verbs: ["*"]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind]}
  - {apiGroups: [apps], resources: [deployments], verbs: [patch, delete]}
  - {nonResourceURLs: [/metrics], verbs: [get]}
{{- template "rbac" "ClusterRole" }}
metadata: {name: local}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
{{- template "rbac" "ClusterRole" }}
metadata: {name: viewer, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: [watch]}]
{{- range $role, $kind := dict "operator" "ClusterRoleBinding" "cluster-admin" "ClusterRoleBinding" "local" "RoleBinding" }}
{{- template "rbac" $kind }}
metadata: {name: {{ $role }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects: [{kind: ServiceAccount, name: operator, namespace: {{ $.Release.Namespace }}}]
{{- end }}
"#;

fn registry() -> Repo {
    let repo = Repo::new();
    let values =
        "# What to say.\ngreeting: hello\nimage:\n  # The operator's version.\n  tag: '2.0'\n";
    for version in ["1.0.0", "2.0.0"] {
        let folder = format!("types/operator/{version}");
        repo.chart("operator", version)
            .remove(&format!("{folder}/README.md"))
            .write_parts(
                &folder,
                &[
                    ("values.yaml", values),
                    ("templates/operator.yaml", OPERATOR),
                    ("templates/roles.yaml", ROLES),
                ],
            );
    }
    let old = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n";
    let middle = "{{ if semverCompare \">=1.37\" .Capabilities.KubeVersion.Version }}{{ fail \"too new\" }}{{ end }}";
    for (name, extra, template) in [
        ("old", "", old),
        ("middle", "kubeVersion: '>=1.32'\n", middle),
        (
            "needs",
            "",
            "# {{ required \"set the host\" .Values.host }}",
        ),
        ("broken", "", "{{ .Values.greeting | toYAML }}"),
    ] {
        repo.chart_at(&format!("types/{name}/1.0.0"), name, "1.0.0", extra)
            .write(&format!("types/{name}/1.0.0/templates/a.yaml"), template);
    }
    repo.commit("Publish");
    repo
}

fn section<'a>(html: &'a str, class: &str) -> &'a str {
    let rest = html
        .split_once(&format!("<section class=\"{class}\""))
        .unwrap()
        .1;
    rest.split_once("</section>").unwrap().0
}

#[test]
fn the_overview_shows_objects_images_permissions_and_kubernetes_versions() {
    let snapshot = Snapshot::new("pages/installs");
    let repo = registry();
    let mut server = Server::start(&repo);
    let page = |server: &Server, name| server.get(&format!("/types/{name}/1.0.0/")).is(200).text();
    for name in ["operator", "old", "middle", "needs", "broken"] {
        snapshot.page(name, section(&page(&server, name), "installs"));
    }
    let before = page(&server, "operator");
    snapshot.page("without a README", section(&before, "main-parameters"));
    assert!(!before.contains("<b>"));
    server.restart();
    assert_eq!(
        section(&page(&server, "operator"), "installs"),
        section(&before, "installs")
    );
}

#[test]
fn a_chart_with_very_many_objects_and_rules_has_a_small_overview() {
    let many = format!(
        "{ROLES}{{{{- range until 1500 }}}}{{{{ template \"rbac\" \"ClusterRole\" }}}}\n\
         metadata: {{name: role-{{{{ . }}}}}}\nrules: [{{apiGroups: [a], resources: ['{}'], verbs: [get]}}]\n{{{{- end }}}}",
        "<".repeat(90)
    );
    let repo = Repo::new();
    repo.chart("a", "1.0.0")
        .write("types/a/1.0.0/templates/a.yaml", many)
        .commit("Publish");
    let html = Server::start(&repo).get("/types/a/1.0.0/").is(200).text();
    let installs = section(&html, "installs");
    assert!(installs.len() < 150_000, "{}", installs.len());
    assert_contains(installs, &["1507 objects", "more roles"]);
}

#[test]
fn it_works_in_a_browser_on_a_server_and_in_an_export() {
    let (repo, site) = (registry(), temp_dir());
    let (Some(browser), Some(nginx)) = (Browser::start(), Nginx::serve(site.path())) else {
        return;
    };
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    let server = Server::start(&repo);
    for url in [&server.url, &nginx.url] {
        browser.open(&format!("{url}/types/operator/2.0.0/"));
        let words = url["http://".len()..].replace(['.', ':', '/'], "-");
        browser.wait_for_text(".usage", &format!("helm install operator {words}/operator"));
        browser.wait_for_text("#installs-images", "example.com/operator:2.0");
        browser.click("#installs-permissions summary");
        browser.wait_for_text("#installs-permissions", "Read secrets, but only tls");
        assert_page_works(&browser);
        browser.click("#installs-objects a");
        browser.wait_for_text(".source-head", "templates/configmap.yaml");
        browser.open(&format!("{url}/types/operator/2.0.0/"));
        browser.click(".main-parameters dt a");
        browser.wait_for_text(":target", "The operator's version.");
    }
    // Without source pages for an old version, its objects have no links.
    charthouse(&[
        "export",
        arg(site.path()),
        "-r",
        repo.arg(),
        "--source-pages",
        "latest",
    ])
    .exits(0);
    let old = fs::read_to_string(site.path().join("types/operator/1.0.0/index.html")).unwrap();
    assert_contains(section(&old, "installs"), &["example.com/operator:2.0"]);
    assert!(!section(&old, "installs").contains("href"));
}
