//! Tests the rules about a version's dependencies.

use super::*;

#[test]
fn a_reference_that_does_not_resolve_is_reported() {
    let snapshot = Snapshot::new("quality/reference_missing");
    let cycle_files = [
        ("../../back/1.0.0/back.jinja", "type: app:v1"),
        ("../../back/1.0.0/back.jinja.schema", DM_OPEN),
    ];
    let findings = check(
        &registry(&[
            DM,
            ("app.jinja", "type: back:v1"),
            cycle_files[0],
            cycle_files[1],
        ]),
        &[],
    );
    assert_eq!(findings[0]["rule"], "reference-missing");
    snapshot.value("cycle", findings);
    assert_rule_table(
        "reference-missing",
        &snapshot,
        &[
            (
                &[DM, ("app.jinja", "type: web:v2")],
                Some("error reference-missing app.jinja:1"),
            ),
            (
                &[KCL, ("kcl.mod", "[dependencies]\ngone = \"1.0.0\"")],
                Some("reference-missing kcl.mod:6"),
            ),
            (
                &[
                    DM,
                    (
                        "app.jinja",
                        "- type: web:v1\n- type: github.com/other/registry/gone:v1",
                    ),
                ],
                None,
            ),
        ],
    );
}

#[test]
fn a_reference_to_a_yanked_version_is_reported() {
    let snapshot = Snapshot::new("quality/reference_yanked");
    let locked = ("Chart.lock", "dependencies: [{name: db, version: 1.0.1}]");
    assert_rule_table(
        "reference-yanked",
        &snapshot,
        &[
            (
                &[DM, ("app.jinja", "type: web:=1.0.1")],
                Some("error reference-yanked app.jinja:1"),
            ),
            (&[HELM, ON_RANGE, locked], Some("Chart.yaml:6")),
            (&[DM, ("app.jinja", "type: web:v1")], None),
        ],
    );
}

#[test]
fn a_dependency_range_without_a_lock_is_reported() {
    let snapshot = Snapshot::new("quality/dependency_unlocked");
    let locked = ("Chart.lock", "dependencies: [{name: db, version: 1.0.0}]");
    assert_rule_table(
        "dependency-unlocked",
        &snapshot,
        &[
            (
                &[HELM, ON_RANGE],
                Some("advice dependency-unlocked Chart.yaml:6"),
            ),
            (&[HELM, ON_RANGE, locked], None),
            (&[HELM, ON_DB], None),
        ],
    );
}

#[test]
fn invalid_values_for_a_chart_dependency_are_reported() {
    let snapshot = Snapshot::new("quality/dependency_values_invalid_charts");
    let disabled = ("values.yaml", "store: {wanted: false, port: x}");
    assert_rule_table(
        "dependency-values-invalid",
        &snapshot,
        &[
            (
                &[
                    HELM,
                    ON_DB,
                    ANY_VALUES,
                    ("values.yaml", "store:\n  port: x"),
                    ("ci/a-values.yaml", ""),
                ],
                Some("error dependency-values-invalid values.yaml:2"),
            ),
            (
                &[
                    HELM,
                    ON_DB,
                    ANY_VALUES,
                    ("values.yaml", "global:\n  zone: 1"),
                ],
                Some("dependency-values-invalid values.yaml:2"),
            ),
            (&[HELM, ON_DB, ANY_VALUES, disabled], None),
            (
                &[
                    HELM,
                    ON_DB,
                    ANY_VALUES,
                    disabled,
                    (".helmignore", "ci/"),
                    ("ci/a-values.yaml", "store: {wanted: true}"),
                ],
                Some("dependency-values-invalid ci/a-values.yaml:1"),
            ),
            (
                &[
                    HELM,
                    ON_DB,
                    ANY_VALUES,
                    ("values.yaml", "{store: {port: 1}, db: {port: x}}"),
                ],
                None,
            ),
        ],
    );
}

#[test]
fn invalid_properties_for_a_template_dependency_are_reported() {
    let snapshot = Snapshot::new("quality/dependency_values_invalid_templates");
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
    assert_rule_table(
        "dependency-values-invalid",
        &snapshot,
        &[
            (
                &[DM, head, port, ("app.jinja", "    env: [{name: A}]")],
                Some("error dependency-values-invalid app.jinja:6"),
            ),
            (
                &[DM, head, port, example],
                Some("dependency-values-invalid app.jinja:5"),
            ),
            (
                &[
                    DM,
                    head,
                    port,
                    ("app.jinja.schema", "properties: {port: {default: x}}"),
                ],
                Some("dependency-values-invalid app.jinja:5"),
            ),
            (
                &[DM, local, ("b.py", ""), ("b.py.schema", DM_CLOSED)],
                Some("dependency-values-invalid app.jinja:1"),
            ),
            (&[DM, head, port], None),
            (&[DM, head, ("app.jinja", "    port: $(ref.a.port)")], None),
            (&[DM, ("app.jinja", endless)], None),
            (
                &[
                    DM,
                    (
                        "app.jinja",
                        "resources: [{name: a, type: app.jinja}, {name: b, type: app.jinja}]",
                    ),
                ],
                None,
            ),
        ],
    );
}
