//! Tests the verdicts that come from a chart's rendered output. This file has the chart that they
//! all start from.

mod api_server;
mod check;
mod lost_values;
mod migration;
mod upgrades;
mod values;

use std::collections::BTreeMap;

use crate::support::*;

const VALUES: &str = "\
replicas: 1
image:
  repository: example.com/web
  tag: stable
podAnnotations: {}
service:
  type: LoadBalancer
  port: 80
logs:
  level: info
ingress:
  enabled: false
  host: \"\"
  tls: false
persistence:
  enabled: false
  size: 1Gi
metrics:
  enabled: false
  sampleLimit: false
";

const HELPERS: &str = r#"{{- define "selector" -}}
app: {{ .Release.Name }}
{{- end }}
{{- define "metadata" -}}
name: {{ .Release.Name }}-web
labels:
  helm.sh/chart: web-{{ .Chart.Version }}
{{- end }}
"#;

const DEPLOYMENT: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      containers:
        - name: web
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          args:
            - --log-level={{ .Values.logs.level }}
        {{- if .Values.metrics.enabled }}
        - name: exporter
          image: example.com/exporter:1
          args: [--reloader=example.com/reloader:2]
          {{- with .Values.metrics.sampleLimit }}
          ports: [{containerPort: 9090}]
          {{- end }}
        {{- end }}
"#;

const SERVICE: &str = r#"apiVersion: v1
kind: Service
metadata:
  {{- include "metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "selector" . | nindent 4 }}
  ports:
    - port: {{ .Values.service.port }}
"#;

const INGRESS: &str = r#"{{- if .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "metadata" . | nindent 2 }}
spec:
  rules:
    - host: {{ required "set ingress.host" .Values.ingress.host }}
  {{- if .Values.ingress.tls }}
  tls:
    - secretName: web-tls
  {{- end }}
{{- end }}
"#;

const CLAIM: &str = r#"{{- if .Values.persistence.enabled }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
"#;

/// The name of a file, a text in it, and what replaces it. An empty text appends, or adds the file.
type Edit<'a> = (&'a str, &'a str, &'a str);

/// Writes a version of the chart `web`, and returns its folder.
fn web(repo: &Repo, version: &str, edits: &[Edit<'_>]) -> String {
    let manifest =
        format!("apiVersion: v2\nname: web\nversion: {version}\ndescription: A chart.\n");
    let files = [
        ("Chart.yaml", &*manifest),
        ("values.yaml", VALUES),
        ("templates/_helpers.tpl", HELPERS),
        ("templates/deployment.yaml", DEPLOYMENT),
        ("templates/service.yaml", SERVICE),
        ("templates/ingress.yaml", INGRESS),
        ("templates/claim.yaml", CLAIM),
    ];
    let mut files = BTreeMap::from(files.map(|(path, text)| (path, text.to_owned())));
    for (path, old, new) in edits {
        let text = files.entry(path).or_default();
        assert!(text.contains(old), "{path} does not have {old}");
        *text = match *old {
            "" => format!("{text}{new}"),
            _ => text.replace(old, new),
        };
    }
    for (path, text) in files {
        repo.write(&format!("types/web/{version}/{path}"), text);
    }
    format!("{}/types/web/{version}", repo.arg())
}

/// Returns a registry in which only the rules about rendering and version numbers report.
fn registry(settings: &str) -> Repo {
    let repo = Repo::new();
    let quiet =
        "merges: squash\nrules: {metadata-incomplete: off, schema-missing: off, docs-missing: off}";
    repo.write("charthouse.yaml", format!("{quiet}\n{settings}\n"))
        .commit("Start");
    repo
}

/// Runs the program in the registry's folder.
fn run(repo: &Repo, args: &[&str]) -> Run {
    charthouse_with(args, |command| command.current_dir(repo.path()))
}

const NEW_SELECTOR: Edit<'_> = ("templates/_helpers.tpl", "app: {{", "instance: {{");
const MISSPELT_FIELD: Edit<'_> = ("templates/ingress.yaml", "secretName", "secretname");
const RENAMED_CLAIM: Edit<'_> = ("templates/claim.yaml", "-data", "-storage");

/// These move `service.type` into a map that is passed on, and rename `logs`.
const MOVED_VALUES: [Edit<'_>; 4] = [
    (
        "values.yaml",
        "  type: LoadBalancer\n",
        "  spec:\n    type: LoadBalancer\n",
    ),
    (
        "templates/service.yaml",
        "type: {{ .Values.service.type }}",
        "{{- toYaml .Values.service.spec | nindent 2 }}",
    ),
    ("values.yaml", "logs:", "log:"),
    ("templates/deployment.yaml", ".Values.logs", ".Values.log"),
];
