//! The quality rules on new versions: what each reports, and what it lets pass.

mod dependencies;
mod images;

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
    repo.write_parts("types/app/1.0.0", files);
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
    let mut found = describe(&charthouse(&[&arguments, options].concat()).json()["findings"]);
    // Fixtures are too terse for the advice on docs, which has tests of its own.
    let is_on_docs =
        |it: &str| it.contains(" docs-missing ") || it.contains(" union-undiscriminated ");
    found.retain(|it| options.contains(&"--all") || !is_on_docs(it));
    found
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

#[test]
fn a_published_version_shows_the_findings_in_its_own_files() {
    let repo = registry(&[HELM, ("values.yaml", "port: 1 # The port.")]);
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
