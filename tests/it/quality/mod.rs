//! Tests what each quality rule reports in a new version, and what it accepts.

mod dependencies;
mod images;

use serde_json::{Value, json};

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

/// Returns a registry with the chart `db` and the template `web`, each with a yanked 1.0.1, and an
/// uncommitted `app`.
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
    repo.write_parts("types/app/1.0.0", files);
    repo
}

/// Formats each finding as `level rule path:line message`.
fn summaries(findings: &Value) -> Vec<String> {
    let describe = |finding: &Value| {
        let text = |key: &str| finding[key].as_str().unwrap();
        let path = text("path").trim_start_matches("types/app/1.0.0/");
        let line = finding["line"]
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

/// Returns the findings of `check` for the work tree.
fn check(repo: &Repo, options: &[&str]) -> Value {
    let arguments = ["check", repo.arg(), "--base", "HEAD", "--format", "json"];
    let mut findings = charthouse(&[&arguments, options].concat()).json()["findings"].take();
    // The fixtures are too terse for the rules on documentation and on rendered output, which have
    // their own tests.
    let is_any =
        |finding: &Value, rules: &[&str]| rules.iter().any(|rule| finding["rule"] == *rule);
    findings.as_array_mut().unwrap().retain(|finding| {
        let is_on_docs = is_any(finding, &["docs-missing", "union-undiscriminated"]);
        !is_any(
            finding,
            &["render-failed", "resource-invalid", "value-unused"],
        ) && (options.contains(&"--all") || !is_on_docs)
    });
    findings
}

/// Checks each fixture and records its findings. `Some` expects exactly one finding of `rule`,
/// whose summary contains the given level, rule or location. `None` expects no finding.
#[track_caller]
fn assert_rule_table(rule: &str, snapshot: &Snapshot, rows: &[(Fixture<'_>, Option<&str>)]) {
    for triggers in [true, false] {
        assert!(
            rows.iter()
                .any(|(_, expected)| expected.is_some() == triggers),
            "{rule} needs a fixture that triggers it and one that doesn't"
        );
    }
    for (index, (files, expected)) in rows.iter().enumerate() {
        let findings = check(&registry(files), &[]);
        assert_eq!(
            column(&findings, "rule"),
            expected.map(|_| rule).as_slice(),
            "{files:?}: {findings:#}"
        );
        assert_contains(summaries(&findings).concat(), expected.as_slice());
        snapshot.value(&format!("fixture {index}"), findings);
    }
}

#[test]
fn incomplete_metadata_is_reported() {
    let snapshot = Snapshot::new("quality/metadata_incomplete");
    let bare = ("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    let described = ("Chart.yaml", "description: A chart.\n");
    assert_rule_table(
        "metadata-incomplete",
        &snapshot,
        &[
            (
                &[bare, ("Chart.yaml", "maintainers: [{name: team}]")],
                Some("warning metadata-incomplete Chart.yaml"),
            ),
            (&[bare, described], Some("warning metadata-incomplete")),
            (&[bare, described, ("../type.yaml", "owners: [team]")], None),
            (
                &[("app.jinja", ""), ("app.jinja.schema", "")],
                Some("metadata-incomplete app.jinja.schema"),
            ),
            (
                &[("kcl.mod", "[package]\nname = \"app\"\nversion = \"1.0.0\"")],
                Some("metadata-incomplete kcl.mod"),
            ),
        ],
    );
}

#[test]
fn a_missing_schema_is_reported() {
    let snapshot = Snapshot::new("quality/schema_missing");
    let values = ("values.yaml", "port: 1");
    assert_rule_table(
        "schema-missing",
        &snapshot,
        &[
            (&[HELM, values], Some("warning schema-missing values.yaml")),
            (&[HELM, values, ANY_VALUES], None),
            (&[HELM, values, ("Chart.yaml", "type: library")], None),
            (&[HELM, ("values.yaml", "# None.")], None),
            (&[("app.jinja", "")], Some("error schema-missing app.jinja")),
            (
                &[
                    ("app.jinja", ""),
                    (
                        "../../../charthouse.yaml",
                        "rules: {schema-missing: advice}",
                    ),
                ],
                Some("advice schema-missing"),
            ),
        ],
    );
}

#[test]
fn a_missing_import_is_reported() {
    let snapshot = Snapshot::new("quality/import_missing");
    let imports = (
        "app.jinja.schema",
        "imports: [{path: lib/a.jinja, name: b.jinja}]",
    );
    let helper = ("lib/a.jinja", "");
    let allowed = "{% from 'b.jinja' import x %}{# {% include 'c' %} #}{% include 'c' ignore missing %}{% include 'c' ~ x %}\ntype: b.jinja";
    assert_rule_table(
        "import-missing",
        &snapshot,
        &[
            (
                &[DM, imports, ("app.jinja", "")],
                Some("error import-missing app.jinja.schema:2"),
            ),
            (
                &[
                    DM,
                    imports,
                    ("app.jinja", ""),
                    helper,
                    ("lib/a.jinja.schema", "imports: [{path: c.txt}]"),
                ],
                Some("import-missing lib/a.jinja.schema:1"),
            ),
            (
                &[DM, ("app.jinja", "\n{% include 'c' %}")],
                Some("import-missing app.jinja:2"),
            ),
            (
                &[DM, ("app.jinja", "resources:\n- type: c.py")],
                Some("import-missing app.jinja:2"),
            ),
            (
                &[
                    DM,
                    ("app.jinja", ""),
                    ("example.yaml", "imports: [{path: ../app.jinja}]"),
                ],
                Some("import-missing example.yaml:1"),
            ),
            (&[DM, imports, helper, ("app.jinja", allowed)], None),
            (
                &[KCL, ("main.k", "import .gone")],
                Some("import-missing main.k:1"),
            ),
            (
                &[KCL, ("main.k", "\nimport k8s.api")],
                Some("import-missing main.k:2"),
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
                None,
            ),
        ],
    );
}

#[test]
fn an_undeclared_parameter_is_reported() {
    let snapshot = Snapshot::new("quality/parameter_undeclared");
    let (closed, dm) = (
        ("values.schema.json", CLOSED),
        ("app.jinja.schema", DM_CLOSED),
    );
    let allowed = r#"{{ .Values.tls.key }}{{ .Values.tls.secret }}{{ .Values.store.port }}{{ index .Values "x-a" }}{{ .Values.made }}"#;
    let python = (
        "app.py",
        "def GenerateConfig(context):\n  given = context.properties  # given['a']\n",
    );
    assert_rule_table(
        "parameter-undeclared",
        &snapshot,
        &[
            (
                &[HELM, closed, ("templates/a.yaml", "\n{{ .Values.prot }}")],
                Some("error parameter-undeclared templates/a.yaml:2"),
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
                Some("parameter-undeclared templates/a.yaml"),
            ),
            (
                &[
                    HELM,
                    // Helm can't install the chart once this subchart is enabled.
                    (
                        "Chart.yaml",
                        "dependencies: [{name: db, version: 1.0.0, alias: store, condition: wanted}]",
                    ),
                    ("values.yaml", "wanted: false"),
                    closed,
                    ("templates/a.yaml", allowed),
                    ("templates/b.yaml", r#"{{ $_ := set .Values "made" 1 }}"#),
                ],
                None,
            ),
            (
                &[dm, ("app.jinja", "\n{{ properties.prot }}")],
                Some("parameter-undeclared app.jinja:2"),
            ),
            (
                &[
                    dm,
                    (
                        "app.jinja",
                        "properties.a {{ properties['env'].a }}{{ properties.items() }}{# {{ properties.b }} #}",
                    ),
                ],
                None,
            ),
            (
                &[
                    ("app.py.schema", DM_CLOSED),
                    python,
                    ("app.py", "  return given.get('prot', 1)"),
                ],
                Some("parameter-undeclared app.py:3"),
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
                None,
            ),
        ],
    );
}

#[test]
fn a_published_version_shows_the_findings_in_its_own_files() {
    let repo = registry(&[HELM, ("values.yaml", "port: 1 # The port.")]);
    let expected = summaries(&check(&repo, &[]));
    repo.commit("Add app");
    let shown = charthouse(&["show", "app", "--registry", repo.arg(), "--format", "json"]);
    assert_eq!(
        (summaries(&shown.json()["findings"]), 1),
        (expected.clone(), expected.len())
    );
}

#[test]
fn the_example_registry_has_no_finding() {
    let repo = Repo::new();
    let layout = concat!(env!("CARGO_MANIFEST_DIR"), "/registry-layout/.");
    Run::of(std::process::Command::new("cp").args(["-R", layout, repo.arg()])).exits(0);
    repo.commit("Add the example registry");
    assert_eq!(check(&repo, &["--all"]), json!([]));
}
