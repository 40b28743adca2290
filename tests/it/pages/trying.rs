//! Tests the "Try your values" page, and holds it to `helm template`.

use regex::Regex;

use super::browser::assert_page_works;
use crate::support::*;

const VALUES: &str = "\
greeting: hello
deployment: {replicas: 1, labels: {}}
image: {tag: '1.0'}
auth: {enabled: false, password: ''}
port: 80
raw: ok
copies: 0
part: {enabled: true}
";
const SCHEMA: &str = r#"{"additionalProperties": false, "properties": {
    "greeting": {}, "image": {}, "auth": {}, "port": {}, "raw": {}, "copies": {}, "part": {}, "global": {},
    "deployment": {"properties": {"replicas": {"type": "integer", "minimum": 0}}}}}"#;
const HELPERS: &str = "\
{{- define \"app.labels\" -}}
app: {{ .Chart.Name }}
{{- end }}
";
const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml .Values.deployment.labels | nindent 4 }}
spec:
  replicas: {{ .Values.deployment.replicas }}
  selector:
    matchLabels:
      {{- include \"app.labels\" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include \"app.labels\" . | nindent 8 }}

    spec:
      containers:
        - name: app
          image: example.com/app:{{ .Values.image.tag }}
          args: [{{ .Values.raw }}]
          ports: [{containerPort: {{ .Values.port }}}]
";
const OTHERS: &str = "\
{{- if eq .Values.greeting \"no\" }}{{ fail \"say something else\" }}{{ end }}
{{- if .Values.auth.enabled }}
apiVersion: v1
kind: Secret
metadata: {name: auth, annotations: {helm.sh/hook: pre-install}}
stringData: {password: {{ required \"set a password\" .Values.auth.password | quote }}}
{{- end }}
{{- range $copy := until (int .Values.copies) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: copy-{{ $copy }}}
data:
  {{- range $line := until 900 }}
  key{{ $line }}: <{{ $copy }}>
  {{- end }}
{{- end }}
";

fn serve() -> (Repo, Server) {
    let repo = Repo::new();
    let dependency = "dependencies: [{name: part, version: 1.0.0, condition: part.enabled}]\n";
    for version in ["1.0.0", "1.1.0"] {
        let folder = format!("types/app/{version}");
        repo.chart_at(&folder, "app", version, dependency)
            .write_parts(
                &folder,
                &[
                    ("values.yaml", VALUES),
                    ("values.schema.json", SCHEMA),
                    ("templates/_helpers.tpl", HELPERS),
                    ("templates/deployment.yaml", DEPLOYMENT),
                    ("templates/others.yaml", OTHERS),
                ],
            );
    }
    let strict = r#"{"properties": {"note": {"type": "string"}}}"#;
    let remote = r#"{"properties": {"greeting": {"$ref": "https://schemas.invalid/a.json"}}}"#;
    repo.chart("part", "1.0.0")
        .chart("nulls", "1.0.0")
        .write("types/nulls/1.0.0/values.yaml", "greeting: hello\nnote:\n")
        .write("types/nulls/1.0.0/values.schema.json", strict)
        .chart("remote", "1.0.0")
        .write("types/remote/1.0.0/values.schema.json", remote)
        .commit("Publish");
    let server = Server::start(&repo);
    (repo, server)
}

fn try_values(server: &Server, name: &str, values: &str, more: &str) -> String {
    let form = format!("check=1&values={}{more}", encode(values));
    let path = format!("/types/{name}/1.0.0/try/");
    let html = server.post(&path, form).is(200).text();
    assert!(html.len() < 1_000_000);
    html
}

fn verdict(html: &str) -> String {
    text_from(html, "verdict", "</div>")
}

/// Returns the text of each object whose lines are in the page.
fn objects(html: &str) -> Vec<String> {
    let line = Regex::new("<code>(.*)</code></div>").unwrap();
    let outputs = html.split("<div class=\"output\"").skip(1).map(|output| {
        let lines = line.captures_iter(output);
        Vec::from_iter(lines.map(|line| plain_text(&line[1]))).join("\n")
    });
    outputs.collect()
}

#[test]
fn the_verdict_and_the_objects_are_those_of_helm_template() {
    const ACCEPTED: &str = "These values are accepted.";
    const HELM: &str = "Helm refuses";
    const KUBERNETES: &str = "Helm renders these values, but Kubernetes would refuse";
    let cases = [
        ("app", "", ACCEPTED),
        (
            "app",
            "deployment: {replicas: 3, labels: {a: b, c: d}}",
            ACCEPTED,
        ),
        (
            "app",
            r#"{"greeting": "<a & b>", "part": {"greeting": "hi"}}"#,
            ACCEPTED,
        ),
        (
            "app",
            "auth: {enabled: true, password: a}\npart: {enabled: false}",
            ACCEPTED,
        ),
        ("app", "image: {tag: 1.10}\ngreeting: 'yes'", ACCEPTED),
        ("app", "deployment: {replicas: many}", HELM),
        ("app", "deployment.replicas: 3", HELM),
        ("app", "auth: {enabled: true}", HELM),
        ("app", "greeting: 'no'", HELM),
        ("app", "image: null", HELM),
        ("app", "raw: 'a]: ['", HELM),
        ("app", "port: [", HELM),
        ("app", "- a list", HELM),
        ("app", "port: 70000", KUBERNETES),
        ("app", "deployment: {labels: {a: 1}}", KUBERNETES),
        ("nulls", "", "Helm 3 refuses"),
        ("nulls", "note: a", ACCEPTED),
    ];
    let (_repo, server) = serve();
    let pages = cases.map(|(name, values, _)| try_values(&server, name, values, "&namespace=shop"));
    for ((_, values, expected), html) in cases.iter().zip(&pages) {
        assert!(
            verdict(html).starts_with(expected),
            "{values}: {}",
            verdict(html)
        );
    }
    for helm in helms() {
        let is_three = helm.run(&["version", "--short"]).stdout.starts_with("v3");
        for ((name, values, _), html) in cases.iter().zip(&pages) {
            let archive = server.archive(name, "1.0.0").is(200).body;
            std::fs::write(helm.folder().join("chart.tgz"), archive).unwrap();
            std::fs::write(helm.folder().join("values.yaml"), values).unwrap();
            let run = helm.run(&[
                "template",
                "release",
                "chart.tgz",
                "-n",
                "shop",
                "-f",
                "values.yaml",
            ]);
            let verdict = verdict(html);
            let is_refused =
                verdict.starts_with(HELM) || (is_three && verdict.starts_with("Helm 3 refuses"));
            assert_eq!(run.status != 0, is_refused, "{values}: {}", run.stderr);
            if run.status == 0 && !verdict.starts_with("Helm 3 refuses") {
                let documents = run.stdout.split("---\n# Source: ").skip(1);
                let documents = documents.map(|text| text.split_once('\n').unwrap().1.trim_end());
                assert_eq!(objects(html), Vec::from_iter(documents), "{values}");
            }
        }
    }
}

#[test]
fn what_was_not_checked_is_named_and_not_called_accepted() {
    let (repo, server) = serve();
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
        metadata: {name: as.example.com}\nspec: {group: example.com, names: {kind: A}, versions: \
        [{name: v1, schema: {openAPIV3Schema: {x-kubernetes-validations: [{rule: self.a > 1}]}}}]}\n";
    let module = "schema A:\n    a: int\n    b: int\n    check:\n        a * b != 6\n";
    repo.chart("crd", "1.0.0")
        .write("types/crd/1.0.0/crds/a.yaml", crd)
        .write(
            "types/kcl/1.0.0/kcl.mod",
            "[package]\nname = \"kcl\"\nversion = \"1.0.0\"\n",
        )
        .write("types/kcl/1.0.0/main.k", module)
        .commit("Add more");
    server.sync();
    for (name, values, more, unchecked) in [
        ("remote", "greeting: 1", "", "remote $ref"),
        ("kcl", "{a: 2, b: 3}", "", "only KCL"),
        ("crd", "a: 0", "&model=A", "x-kubernetes-validations"),
    ] {
        let verdict = verdict(&try_values(&server, name, values, more));
        assert!(verdict.starts_with("Only partly checked"), "{verdict}");
        assert_contains(verdict, &[unchecked]);
    }
}

#[test]
fn a_dotted_key_is_shown_in_its_nested_form() {
    let (_repo, server) = serve();
    for (values, nested) in [
        ("deployment.replicas: 3", "write deployment: {replicas: 3}"),
        (
            "deployment.labels.example.com/a: b",
            "deployment: {labels: {example.com/a: ...}}",
        ),
        ("part: {greeting.text: 1}", "write greeting: {text: 1}"),
    ] {
        let html = try_values(&server, "app", values, "");
        assert_contains(text_from(&html, "validation", "<section"), &[nested]);
    }
}

#[test]
fn every_line_of_a_large_output_can_be_reached_without_a_script() {
    let (_repo, server) = serve();
    let page = |more: &str| try_values(&server, "app", "copies: 12", more);
    let html = page("");
    assert_contains(text_from(&html, "objects", "</h2>"), &["15 objects"]);
    let button = |html: &str, label: &str| {
        let pattern = format!("(?s)copy-11\\s*</summary>.*?value=\"([^\"]*)\">{label}");
        Some(Regex::new(&pattern).unwrap().captures(html)?[1].to_owned())
    };
    let (mut next, mut text) = (button(&html, "Show its lines"), String::new());
    while let Some(part) = next {
        let html = page(&format!("&show={part}"));
        text.extend(
            objects(&html)
                .into_iter()
                .filter(|text| text.contains("<11>")),
        );
        next = button(&html, "Later lines");
    }
    assert_eq!(text.matches("<11>").count(), 900);
}

#[test]
fn in_a_browser_the_verdict_is_in_view_and_the_values_are_kept() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let (_repo, server) = serve();
    let url = format!("{}/types/app/1.0.0/try/", server.url);
    browser.open(&url);
    browser.wait_for_text("#objects", "replicas: 1");
    browser.fill("#values", "deployment: {replicas: 7}");
    browser.wait_for_text("#objects details:has(.badge.warn)", "replicas: 7");
    assert_page_works(&browser);

    browser.eval("void (document.getElementById('values').style.height = '60rem')");
    browser.eval("void document.getElementById('trial').requestSubmit()");
    let is_in_view =
        "document.getElementById('verdict').getBoundingClientRect().bottom < innerHeight + 1";
    wait_for("the verdict", || {
        (browser.eval(is_in_view) == true).then_some(())
    });
    assert_eq!(browser.eval("location.href"), url);

    for (text, template) in [
        ("replicas: 7", "replicas: {{ .Values.deployment.replicas }}"),
        ("app: app", "app: {{ .Chart.Name }}"),
        ("chart: part-1.0.0", "chart: {{ .Chart.Name }}"),
    ] {
        browser.wait_for_text("#objects", "replicas: 7");
        let lines = "[...document.querySelectorAll('.output > div')]";
        browser.eval(&format!(
            "{lines}.find(line => line.textContent.includes('{text}')).firstChild.click()"
        ));
        browser.wait_for_text(".source :target", template);
        browser.eval("history.back()");
    }
    browser.wait_for_text("#objects", "replicas: 7");
    browser.open(&url);
    browser.wait_for_text("#objects", "replicas: 7");
    browser.open(&url.replace("1.0.0", "1.1.0"));
    browser.wait_for_text("#objects", "replicas: 7");

    browser.fill("#values", "copies: 3");
    browser.wait_for_text("#objects h2", "6 objects");
    browser.click("#objects details:not([data-part]) > summary");
    browser.wait_for_text("#objects .output", "key1: <");
    browser.fill("#values", "copies: [");
    browser.wait_for_text("#objects .stale", "last values");
    assert_page_works(&browser);

    browser.open(&format!("{}/types/part/1.0.0/try/", server.url));
    assert_eq!(browser.eval("document.getElementById('values').value"), "");
    assert!(!server.log().contains("copies"));
}

#[test]
fn registries_on_one_host_keep_their_values_apart() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let (repo, files) = (Repo::new(), Repo::new());
    repo.chart("app", "1.0.0").commit("Publish");
    let registry = format!("{{source: {}, read: [anyone]}}", repo.arg());
    files.write(
        "server.yaml",
        format!("registries: {{a: {registry}, b: {registry}}}"),
    );
    let server = Server::serve(&["--config", arg(&files.path().join("server.yaml"))], &[]);
    let open = |name: &str| {
        let path = format!("/{name}/types/app/1.0.0/try/");
        wait_for("the registry", || {
            (server.get(&path).status == 200).then_some(())
        });
        browser.open(&format!("{}{path}", server.url));
    };
    open("a");
    browser.fill("#values", "greeting: kept");
    open("b");
    browser.wait_for_text("#objects", "greeting: \"hello\"");
    open("a");
    browser.wait_for_text("#objects", "greeting: \"kept\"");
}
