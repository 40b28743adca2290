//! Tests each kind of schema change on a small chart.

mod generated;

use charthouse_core::{Blob, Files, Kind};
use charthouse_schema_diff::compare;
use charthouse_syntax::schema::Contract;
use serde_json::{Value, json};

use crate::{
    analysis::diff::{Change, Impact},
    package,
};

fn load(files: &[(&str, String)]) -> Box<dyn Contract> {
    let files: Files = files
        .iter()
        .map(|(path, text)| (path.parse().unwrap(), Blob::new(text.clone())))
        .collect();
    package::format(Kind::Helm)
        .contract(&"app".parse().unwrap(), &files, None)
        .unwrap()
}

fn chart(schema: &Value, defaults: &Value) -> Box<dyn Contract> {
    let chart = load(&[
        ("Chart.yaml", "name: app\nversion: 1.0.0".to_owned()),
        ("values.yaml", defaults.to_string()),
        ("values.schema.json", schema.to_string()),
    ]);
    assert_eq!(chart.schemas().len(), 1, "invalid: {schema}");
    chart
}

fn compare_and_confirm(old: &dyn Contract, new: &dyn Contract) -> Vec<Change> {
    let changes: Vec<_> = compare(old, new).0.into_iter().map(Change::from).collect();
    for witness in changes.iter().filter_map(|change| change.witness.as_ref()) {
        assert!(old.violations(witness).is_empty() && !new.violations(witness).is_empty());
    }
    changes
}

/// Returns one line for each change, with its rule, path and witness.
fn summarize(old: &dyn Contract, new: &dyn Contract) -> String {
    let line = |change: &Change| {
        let witness = change
            .witness
            .as_ref()
            .map(Value::to_string)
            .unwrap_or_default();
        let line = format!(
            "{} {} {witness}",
            json!(change.rule).as_str().unwrap(),
            change.path
        );
        line.trim().to_owned()
    };
    compare_and_confirm(old, new)
        .iter()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Checks rows of the old schema of the key `a`, its new schema, its default, and the expected
/// summary.
fn assert_changes(rows: &[[&str; 4]]) {
    let yaml = |text: &str| serde_yaml::from_str::<Value>(text).unwrap();
    let mut wrong = Vec::new();
    for [old, new, default, expected] in rows {
        let defaults = if default.is_empty() {
            json!({})
        } else {
            json!({"a": yaml(default)})
        };
        let [before, after] =
            [old, new].map(|schema| chart(&json!({"properties": {"a": yaml(schema)}}), &defaults));
        let found = summarize(&*before, &*after);
        wrong.extend((found != *expected).then(|| format!("{old} to {new}:\n{found}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[rustfmt::skip]
fn each_kind_of_breaking_change_has_a_witness() {
    assert_changes(&[
        ["{type: object}", "{type: array}", "", r#"type-changed a {"a":{}}"#],
        ["{enum: [x, z]}", "{enum: [x]}", "x", r#"enum-narrowed a {"a":"z"}"#],
        ["{type: string}", "{type: string, enum: [x]}", "x", r#"enum-narrowed a {"a":"example"}"#],
        ["{maximum: 9}", "{exclusiveMaximum: 9}", "", r#"bound-tightened a {"a":9}"#],
        ["{pattern: '^v[0-9]+$'}", "{pattern: '^v[0-9]{1,2}$'}", "", r#"pattern-changed a {"a":"v000"}"#],
        ["{}", "{additionalProperties: false}", "", r#"object-closed a {"a":{"example":"example"}}"#],
        ["{properties: {b: {type: array}}, additionalProperties: false}", "{additionalProperties: false}", "", r#"parameter-removed a.b {"a":{"b":[]}}"#],
        ["{properties: {b: {}}}", "{properties: {b: {}}, required: [b]}", "", r#"requirement-added a.b {"a":{}}"#],
        ["{}", "{required: [b]}", "{b: 1}", r#"requirement-added a.b {"a":{"b":null}}"#],
        ["{}", "{properties: {b: {type: integer}}}", "{b: 1}", r#"type-changed a.b {"a":{"b":"example"}}"#],
        ["{items: {required: [n]}}", "{items: {required: [n, m]}}", "", r#"requirement-added a[].m {"a":[{"n":"example"}]}"#],
        ["{additionalProperties: {type: number}}", "{additionalProperties: {type: integer}}", "", r#"type-changed a.* {"a":{"example":1.5}}"#],
        ["{}", "{uniqueItems: true}", "", r#"constraint-added a {"a":["example","example"]}"#],
        ["{}", "{propertyNames: {maxLength: 2}}", "", r#"object-closed a {"a":{"example":"example"}}"#],
        ["{}", "{dependentRequired: {b: [c]}}", "", r#"requirement-added a.c {"a":{"b":"example"}}"#],
        ["{allOf: [{properties: {b: {}}}]}", "{allOf: [{properties: {b: {}}}], unevaluatedProperties: false}", "", r#"object-closed a {"a":{"example":"example"}}"#],
        [
            "{oneOf: [{required: [k], properties: {k: {const: x}}}, {required: [k], properties: {k: {const: z}, p: {maximum: 5}}}]}",
            "{oneOf: [{required: [k], properties: {k: {const: z}, p: {maximum: 4}}}, {required: [k], properties: {k: {const: x}}}]}",
            "", r#"bound-tightened a.p {"a":{"p":5,"k":"z"}}"#,
        ],
        [
            "{properties: {p: {maximum: 5}, next: {$ref: '#/properties/a'}}}",
            "{properties: {p: {maximum: 4}, next: {$ref: '#/properties/a'}}}",
            "", r#"bound-tightened a.p {"a":{"p":5}}"#,
        ],
    ]);
}

#[test]
#[rustfmt::skip]
fn compatible_changes_are_not_breaking() {
    assert_changes(&[
        ["{enum: [x]}", "{enum: [x, z]}", "", "constraint-relaxed a"],
        ["{pattern: '^[a-c]+$'}", "{pattern: '^[a-z]*$'}", "", "constraint-relaxed a"],
        ["{pattern: '^[0-9]+$'}", "{pattern: '^\\d\\d*$'}", "", ""],
        ["{type: integer, minimum: 1}", "{type: integer, exclusiveMinimum: 0}", "", ""],
        ["{type: [string, array]}", "{anyOf: [{type: array}, {type: string}]}", "", ""],
        ["{type: object}", "{type: object, properties: {b: {required: [c]}}}", "", "parameter-added a.b"],
        // A null deletes the default, so the schema never sees it.
        ["{type: [string, 'null']}", "{type: string}", "x", ""],
        ["{properties: {b: {type: string}}}", "{}", "{b: x}", "constraint-relaxed a.b"],
    ]);
}

#[test]
fn unsupported_keywords_have_unknown_impact() {
    let schema = |last: bool| json!({"properties": {"a": {"contains": {"const": 1}, "unevaluatedItems": last}}});
    let (changes, _) = compare(
        &*chart(&schema(true), &json!({})),
        &*chart(&schema(false), &json!({})),
    );
    assert_eq!(changes[0].impact, Impact::Unknown);
}

#[test]
fn a_witness_supplies_values_that_the_old_schema_requires() {
    let schema = |kinds| json!({"properties": {"mode": {"enum": ["solo"]}, "kind": {"enum": kinds}}, "required": ["mode"]});
    let [old, new] =
        [json!(["x", "z"]), json!(["x"])].map(|kinds| chart(&schema(kinds), &json!({"mode": ""})));
    assert_eq!(
        summarize(&*old, &*new),
        r#"enum-narrowed kind {"kind":"z","mode":"solo"}"#
    );
}

#[test]
fn removing_the_default_of_a_required_key_is_breaking() {
    let schema = json!({"required": ["a"]});
    let [old, new] = [json!({"a": 1}), json!({})].map(|defaults| chart(&schema, &defaults));
    assert_eq!(summarize(&*old, &*new), "requirement-added a {}");
}

#[test]
fn removing_a_parameter_from_an_open_schema_and_the_defaults_is_reported() {
    let old = chart(&json!({"properties": {"a": {}}}), &json!({"a": 1}));
    assert_eq!(
        summarize(&*old, &*chart(&json!({}), &json!({}))),
        "parameter-removed a"
    );
}

#[test]
fn a_witness_enables_the_subchart() {
    let [old, new] = [5, 4].map(|max| {
        let top = "name: app\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0, condition: useDb}]";
        load(&[
            ("Chart.yaml", top.to_owned()),
            ("values.yaml", "useDb: false".to_owned()),
            ("charts/db/Chart.yaml", "name: db\nversion: 1.0.0".to_owned()),
            ("charts/db/values.schema.json", json!({"properties": {"size": {"maximum": max}}}).to_string()),
        ])
    });
    assert_eq!(
        summarize(&*old, &*new),
        r#"bound-tightened db.size {"db":{"size":5},"useDb":true}"#
    );
}
