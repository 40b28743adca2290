//! The rules on what a version depends on.

use super::*;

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
