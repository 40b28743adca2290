//! The quality rules on new versions: what each reports, and what it lets pass.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use serde_json::Value;

use crate::support::*;

const CLOSED: &str = r##"{"additionalProperties": false, "patternProperties": {"^x-": {}},
  "properties": {"global": {"properties": {"zone": {"type": "string"}}}, "wanted": {}, "port": {"type": "integer"},
    "tls": {"$ref": "#/$defs/tls"}},
  "$defs": {"tls": {"anyOf": [{"type": "null"},
    {"additionalProperties": false, "properties": {"key": {}}},
    {"additionalProperties": false, "properties": {"secret": {}}}]}}}"##;
const DM_CLOSED: &str = "info: {description: A template.}\nadditionalProperties: false\nproperties: {port: {type: integer}, env: {type: object}}\n";
const DM_OPEN: &str = "info: {description: A template.}\n";
const CHART: &str = "apiVersion: v2\nname: app\nversion: 1.0.0\ndescription: A chart.\nmaintainers: [{name: team}]\n";
const MODULE: &str =
    "[package]\nname = \"app\"\nversion = \"1.0.0\"\ndescription = \"A module.\"\n";

/// The files of `app` 1.0.0. A path that is given twice gets both texts.
type Fixture<'a> = &'a [(&'a str, &'a str)];

const HELM: (&str, &str) = ("Chart.yaml", CHART);
const KCL: (&str, &str) = ("kcl.mod", MODULE);
const DM: (&str, &str) = ("app.jinja.schema", DM_OPEN);
const ANY_VALUES: (&str, &str) = ("values.schema.json", "{}");
const ON_RANGE: (&str, &str) = ("Chart.yaml", "dependencies: [{name: db, version: ^1}]");
const ON_DB: (&str, &str) = (
    "Chart.yaml",
    "dependencies: [{name: db, version: 1.0.0, alias: store, condition: store.wanted}]",
);

/// A registry with the chart `db` and the template `web`, each with a yanked 1.0.1, and `app`.
fn registry(files: Fixture<'_>) -> Repo {
    let repo = Repo::new();
    for version in ["1.0.0", "1.0.1"] {
        repo.write(
            &format!("types/db/{version}/Chart.yaml"),
            CHART.replace("app", "db").replace("1.0.0", version),
        )
        .write(&format!("types/db/{version}/values.schema.json"), CLOSED)
        .write(&format!("types/web/{version}/web.jinja"), "resources: []")
        .write(&format!("types/web/{version}/web.jinja.schema"), DM_CLOSED);
    }
    repo.write("types/db/type.yaml", "yanked: {1.0.1: Loses data.}")
        .write("types/web/type.yaml", "yanked: {1.0.1: Loses data.}")
        .commit("Add dependencies");
    for (path, _) in files {
        let text: String = files
            .iter()
            .filter(|it| it.0 == *path)
            .map(|it| it.1)
            .collect();
        repo.write(&format!("types/app/1.0.0/{path}"), text);
    }
    repo
}

/// Each finding as `level rule path:line message`.
fn describe(findings: &Value) -> Vec<String> {
    let describe = |it: &Value| {
        let text = |key: &str| it[key].as_str().unwrap();
        let path = text("path").trim_start_matches("types/app/1.0.0/");
        let line = it["line"]
            .as_u64()
            .map(|line| format!(":{line}"))
            .unwrap_or_default();
        format!(
            "{} {} {path}{line} {}",
            text("level"),
            text("rule"),
            text("message")
        )
    };
    findings.as_array().unwrap().iter().map(describe).collect()
}

fn check(repo: &Repo, options: &[&str]) -> Vec<String> {
    let arguments = ["check", repo.arg(), "--base", "HEAD", "--format", "json"];
    describe(&charthouse(&[&arguments, options].concat()).json()["findings"])
}

/// Each fixture gives one finding of `rule`, which says all that is listed, or none if nothing is.
#[track_caller]
fn table(rule: &str, rows: &[(Fixture<'_>, &[&str])]) {
    for (files, says) in rows {
        let found = check(&registry(files), &[]);
        assert_eq!(
            found.len(),
            usize::from(!says.is_empty()),
            "{files:?}: {found:#?}"
        );
        assert_says(found.concat(), says);
        found.iter().for_each(|it| assert_says(it, &[rule]));
    }
}

#[test]
fn metadata_incomplete() {
    let bare = ("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    let described = ("Chart.yaml", "description: A chart.\n");
    table(
        "metadata-incomplete",
        &[
            (
                &[bare, ("Chart.yaml", "maintainers: [{name: team}]")],
                &["warning metadata-incomplete Chart.yaml", "description"],
            ),
            (
                &[bare, described],
                &["warning metadata-incomplete", "maintainer"],
            ),
            (&[bare, described, ("../type.yaml", "owners: [team]")], &[]),
            (
                &[("app.jinja", ""), ("app.jinja.schema", "")],
                &["metadata-incomplete app.jinja.schema"],
            ),
            (
                &[("kcl.mod", "[package]\nname = \"app\"\nversion = \"1.0.0\"")],
                &["metadata-incomplete kcl.mod"],
            ),
        ],
    );
}

#[test]
fn schema_missing() {
    let values = ("values.yaml", "port: 1");
    table(
        "schema-missing",
        &[
            (&[HELM, values], &["warning schema-missing values.yaml"]),
            (&[HELM, values, ANY_VALUES], &[]),
            (&[HELM, values, ("Chart.yaml", "type: library")], &[]),
            (&[HELM, ("values.yaml", "# None.")], &[]),
            (&[("app.jinja", "")], &["error schema-missing app.jinja"]),
            (
                &[
                    ("app.jinja", ""),
                    (
                        "../../../charthouse.yaml",
                        "rules: {schema-missing: advice}",
                    ),
                ],
                &["advice schema-missing"],
            ),
        ],
    );
}

#[test]
fn import_missing() {
    let imports = (
        "app.jinja.schema",
        "imports: [{path: lib/a.jinja, name: b.jinja}]",
    );
    let helper = ("lib/a.jinja", "");
    let excused = "{% from 'b.jinja' import x %}{# {% include 'c' %} #}{% include 'c' ignore missing %}{% include 'c' ~ x %}\ntype: b.jinja";
    table(
        "import-missing",
        &[
            (
                &[DM, imports, ("app.jinja", "")],
                &["error import-missing app.jinja.schema:2", "lib/a.jinja"],
            ),
            (
                &[
                    DM,
                    imports,
                    ("app.jinja", ""),
                    helper,
                    ("lib/a.jinja.schema", "imports: [{path: c.txt}]"),
                ],
                &["import-missing lib/a.jinja.schema:1"],
            ),
            (
                &[DM, ("app.jinja", "\n{% include 'c' %}")],
                &["import-missing app.jinja:2"],
            ),
            (
                &[DM, ("app.jinja", "resources:\n- type: c.py")],
                &["import-missing app.jinja:2", "c.py"],
            ),
            (
                &[
                    DM,
                    ("app.jinja", ""),
                    ("example.yaml", "imports: [{path: ../app.jinja}]"),
                ],
                &["import-missing example.yaml:1"],
            ),
            (&[DM, imports, helper, ("app.jinja", excused)], &[]),
            (
                &[KCL, ("main.k", "import .gone")],
                &["import-missing main.k:1", ".gone"],
            ),
            (
                &[KCL, ("main.k", "\nimport k8s.api")],
                &["import-missing main.k:2", "k8s.api"],
            ),
            (
                &[
                    KCL,
                    (
                        "kcl.mod",
                        "[dependencies]\nk8s-x = {oci = \"oci://example.com/k8s-x\"}",
                    ),
                    (
                        "main.k",
                        "import yaml\nimport k8s_x.api\nimport a.b as c\nimport app.a\n'''\nimport gone\n'''",
                    ),
                    ("a/b.k", "import ..main"),
                ],
                &[],
            ),
        ],
    );
}

#[test]
fn reference_missing() {
    let back = [
        ("../../back/1.0.0/back.jinja", "type: app:v1"),
        ("../../back/1.0.0/back.jinja.schema", DM_OPEN),
    ];
    let found = check(
        &registry(&[DM, ("app.jinja", "type: back:v1"), back[0], back[1]]),
        &[],
    );
    assert_says(
        &found[0],
        &[
            "reference-missing",
            "app:1.0.0 → back:1.0.0 → app:1.0.0: this is a cycle",
        ],
    );
    table(
        "reference-missing",
        &[
            (
                &[DM, ("app.jinja", "type: web:v2")],
                &["error reference-missing app.jinja:1", "published: 1.0.0"],
            ),
            (
                &[KCL, ("kcl.mod", "[dependencies]\ngone = \"1.0.0\"")],
                &["reference-missing kcl.mod:6", "no type gone"],
            ),
            (
                &[
                    DM,
                    (
                        "app.jinja",
                        "- type: web:v1\n- type: github.com/other/registry/gone:v1",
                    ),
                ],
                &[],
            ),
        ],
    );
}

#[test]
fn reference_yanked() {
    let locked = ("Chart.lock", "dependencies: [{name: db, version: 1.0.1}]");
    table(
        "reference-yanked",
        &[
            (
                &[DM, ("app.jinja", "type: web:=1.0.1")],
                &["error reference-yanked app.jinja:1", "Loses data."],
            ),
            (&[HELM, ON_RANGE, locked], &["Chart.yaml:6", "db:1.0.1"]),
            (&[DM, ("app.jinja", "type: web:v1")], &[]),
        ],
    );
}

#[test]
fn dependency_unlocked() {
    let locked = ("Chart.lock", "dependencies: [{name: db, version: 1.0.0}]");
    table(
        "dependency-unlocked",
        &[
            (
                &[HELM, ON_RANGE],
                &["advice dependency-unlocked Chart.yaml:6", "to 1.0.0"],
            ),
            (&[HELM, ON_RANGE, locked], &[]),
            (&[HELM, ON_DB], &[]),
        ],
    );
}

#[test]
fn dependency_values_invalid_in_charts() {
    let disabled = ("values.yaml", "store: {wanted: false, port: x}");
    table(
        "dependency-values-invalid",
        &[
            (
                &[
                    HELM,
                    ON_DB,
                    ANY_VALUES,
                    ("values.yaml", "store:\n  port: x"),
                    ("ci/a-values.yaml", ""),
                ],
                &[
                    "error dependency-values-invalid values.yaml:2",
                    "`store`",
                    "port",
                ],
            ),
            (
                &[
                    HELM,
                    ON_DB,
                    ANY_VALUES,
                    ("values.yaml", "global:\n  zone: 1"),
                ],
                &["dependency-values-invalid values.yaml:2", "zone"],
            ),
            (&[HELM, ON_DB, ANY_VALUES, disabled], &[]),
            (
                &[
                    HELM,
                    ON_DB,
                    ANY_VALUES,
                    disabled,
                    (".helmignore", "ci/"),
                    ("ci/a-values.yaml", "store: {wanted: true}"),
                ],
                &["dependency-values-invalid ci/a-values.yaml:1"],
            ),
            (
                &[
                    HELM,
                    ON_DB,
                    ANY_VALUES,
                    ("values.yaml", "{store: {port: 1}, db: {port: x}}"),
                ],
                &[],
            ),
        ],
    );
}

#[test]
fn dependency_values_invalid_in_templates() {
    let head = (
        "app.jinja",
        "resources:\n- name: part\n  type: web:v1\n  properties:\n",
    );
    let port = ("app.jinja", "    port: {{ properties.port }}\n");
    let example = (
        "example.yaml",
        "resources: [{name: a, type: app.jinja, properties: {port: x}}]",
    );
    let local = (
        "app.jinja",
        "resources: [{name: a, type: b.py, properties: {prot: 1}}]",
    );
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{{ 'a' * 999 }}{% endfor %}{% endfor %}";
    table(
        "dependency-values-invalid",
        &[
            (
                &[DM, head, port, ("app.jinja", "    env: [{name: A}]")],
                &[
                    "error dependency-values-invalid app.jinja:6",
                    "web:1.0.0",
                    "env",
                ],
            ),
            (
                &[DM, head, port, example],
                &["dependency-values-invalid app.jinja:5", "port"],
            ),
            (
                &[
                    DM,
                    head,
                    port,
                    ("app.jinja.schema", "properties: {port: {default: x}}"),
                ],
                &["dependency-values-invalid app.jinja:5"],
            ),
            (
                &[DM, local, ("b.py", ""), ("b.py.schema", DM_CLOSED)],
                &["dependency-values-invalid app.jinja:1", "prot"],
            ),
            (&[DM, head, port], &[]),
            (&[DM, head, ("app.jinja", "    port: $(ref.a.port)")], &[]),
            (&[DM, ("app.jinja", endless)], &[]),
            (
                &[
                    DM,
                    (
                        "app.jinja",
                        "resources: [{name: a, type: app.jinja}, {name: b, type: app.jinja}]",
                    ),
                ],
                &[],
            ),
        ],
    );
}

#[test]
fn parameter_undeclared() {
    let (closed, dm) = (
        ("values.schema.json", CLOSED),
        ("app.jinja.schema", DM_CLOSED),
    );
    let allowed = r#"{{ .Values.tls.key }}{{ .Values.tls.secret }}{{ .Values.store.port }}{{ index .Values "x-a" }}{{ .Values.made }}"#;
    let python = (
        "app.py",
        "def GenerateConfig(context):\n  given = context.properties  # given['a']\n",
    );
    table(
        "parameter-undeclared",
        &[
            (
                &[HELM, closed, ("templates/a.yaml", "\n{{ .Values.prot }}")],
                &["error parameter-undeclared templates/a.yaml:2", "`prot`"],
            ),
            (
                &[
                    HELM,
                    closed,
                    (
                        "templates/a.yaml",
                        "{{ with .Values.tls }}{{ .cert }}{{ end }}",
                    ),
                ],
                &["`tls.cert`"],
            ),
            (
                &[
                    HELM,
                    ON_DB,
                    closed,
                    ("templates/a.yaml", allowed),
                    ("templates/b.yaml", r#"{{ $_ := set .Values "made" 1 }}"#),
                ],
                &[],
            ),
            (
                &[dm, ("app.jinja", "\n{{ properties.prot }}")],
                &["parameter-undeclared app.jinja:2", "`prot`"],
            ),
            (
                &[
                    dm,
                    (
                        "app.jinja",
                        "properties.a {{ properties['env'].a }}{{ properties.items() }}{# {{ properties.b }} #}",
                    ),
                ],
                &[],
            ),
            (
                &[
                    ("app.py.schema", DM_CLOSED),
                    python,
                    ("app.py", "  return given.get('prot', 1)"),
                ],
                &["parameter-undeclared app.py:3"],
            ),
            (
                &[
                    ("app.py.schema", DM_CLOSED),
                    python,
                    (
                        "app.py",
                        "  given['b'] = given['port']\n  return context.properties['b']",
                    ),
                ],
                &[],
            ),
        ],
    );
}

/// A container registry that gives tokens to anybody, and has `app:1` and whatever is `private`.
fn container_registry() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let challenge = format!(
        "401 Unauthorized\r\nWWW-Authenticate: Bearer realm=\"http://{host}/token\",service=\"mock\""
    );
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head.split(' ').take(2).collect::<Vec<_>>()[..] {
                ["GET", "/token?service=mock&scope=repository%3Aapp%3Apull"] => {
                    ("200 OK", r#"{"token": "abc"}"#)
                }
                _ if !head.contains("Bearer abc") => (challenge.as_str(), ""),
                ["HEAD", "/v2/app/manifests/no-head"] => ("405 Method Not Allowed", ""),
                [_, "/v2/app/manifests/1" | "/v2/app/manifests/no-head"] => ("200 OK", ""),
                _ => ("404 Not Found", ""),
            };
            let length = body.len();
            drop(write!(
                client,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            ));
        }
    });
    host
}

#[test]
fn image_missing() {
    let host = container_registry();
    let values = format!(
        "image: {{registry: '{host}', repository: app, tag: ''}}
a: {{image: '{host}/app:no-head'}}
b: {{image: '{host}/app:2'}}
c: {{image: '{host}/private:1'}}"
    );
    let repo = registry(&[
        HELM,
        ("Chart.yaml", "appVersion: '1'"),
        ANY_VALUES,
        ("values.yaml", &values),
    ]);
    assert_eq!(check(&repo, &[]), [""; 0]);
    let rule = "image-missing";
    let expected = [
        format!("error {rule} values.yaml:3 the image {host}/app:2 does not exist"),
        format!(
            "warning {rule} values.yaml:4 the image {host}/private:1 couldn't be checked: it is private, or its repository does not exist"
        ),
    ];
    assert_eq!(check(&repo, &["--online"]), expected);
}

#[test]
fn a_published_version_shows_the_findings_in_its_own_files() {
    let repo = registry(&[HELM, ("values.yaml", "port: 1")]);
    let expected = check(&repo, &[]);
    repo.commit("Add app");
    let shown = charthouse(&["show", "app", "--registry", repo.arg(), "--format", "json"]);
    assert_eq!(
        (describe(&shown.json()["findings"]), 1),
        (expected.clone(), expected.len())
    );
}

#[test]
fn the_example_registry_has_no_finding() {
    let repo = Repo::new();
    let layout = concat!(env!("CARGO_MANIFEST_DIR"), "/registry-layout/.");
    Run::of(std::process::Command::new("cp").args(["-R", layout, repo.arg()])).exits(0);
    repo.commit("Add the example registry");
    assert_eq!(check(&repo, &["--all"]), [""; 0]);
}
