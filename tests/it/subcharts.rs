//! The values of subcharts, held to their schemas as Helm holds them.

use serde_json::{Value, json};

use crate::support::*;

/// A folder whose chart has the subchart `db` under the alias `orders`.
fn chart(defaults: &str, schema: &Value) -> Repo {
    let repo = Repo::new();
    let needs = "dependencies: [{name: db, version: 1.0.0, alias: orders}]\n";
    repo.chart_at("types/app/1.0.0", "app", "1.0.0", needs)
        .chart_at("types/app/1.0.0/charts/db", "db", "1.0.0", "")
        .write("types/app/1.0.0/charts/db/values.yaml", defaults)
        .write(
            "types/app/1.0.0/charts/db/values.schema.json",
            schema.to_string(),
        );
    repo
}

fn folder(repo: &Repo) -> String {
    format!("{}/types/app/1.0.0", repo.arg())
}

fn validate(repo: &Repo, set: &str) -> Run {
    charthouse(&["validate", &folder(repo), "--set", set, "--format=json"])
}

#[test]
fn a_null_among_the_defaults_of_a_subchart_is_no_value() {
    let integer = json!({"type": "integer"});
    let schema = json!({"properties": {"port": integer}});
    let nested = json!({"properties": {"tls": schema}});
    let needs_port = json!({"required": ["port"]});
    for (schema, set, is_accepted) in [
        (&schema, "a=1", true),
        (&nested, "a=1", true),
        (&schema, "orders.port=1", true),
        (&schema, "orders.port=x", false),
        (&needs_port, "a=1", false),
        (&needs_port, "orders.port=1", true),
    ] {
        let repo = chart("port:\ntls:\n  port:\n", schema);
        validate(&repo, set).exits((!is_accepted).into());
        for helm in helms() {
            helm.run(&["template", &folder(&repo), "--set", set])
                .exits((!is_accepted).into());
        }
    }
}

#[test]
fn a_value_of_a_subchart_is_named_as_the_user_has_to_set_it() {
    let schema = json!({
        "required": ["zone"],
        "anyOf": [{"required": ["host"]}, {"required": ["socket"]}],
        "properties": {"global": {"properties": {"size": {"type": "integer"}}}},
    });
    let repo = chart("", &schema);
    let findings = &validate(&repo, "zone=a").exits(1).json()["findings"];
    let missing = find(findings, "parameter", "orders.zone");
    assert_eq!(missing["message"], "`orders.zone` is required, but missing");
    assert_eq!(missing["help"], "set `orders.zone`");
    assert_eq!(
        find(findings, "parameter", "orders.host")["help"],
        "set `orders.host` or `orders.socket`"
    );
    let given = "orders.zone=a,orders.host=a,global.size=x";
    let findings = &validate(&repo, given).exits(1).json()["findings"];
    assert_eq!(column(findings, "parameter"), ["global.size"]);
    assert_eq!(findings[0]["path"], format!("--set {given}"));

    repo.write("types/app/1.0.0/ci/a-values.yaml", "zone: a\n")
        .commit("Publish");
    let check = charthouse(&["check", repo.arg(), "--all"]).exits(1);
    assert_says(check.stdout, &["set `orders.zone`"]);
}

#[test]
fn values_that_a_schema_at_a_url_covers_are_said_to_go_unchecked() {
    let repo = chart(
        "",
        &json!({"properties": {"a": {"$ref": "https://example.invalid/a.json#/b"}}}),
    );
    let findings = &validate(&repo, "orders.a=1").exits(0).json()["findings"];
    assert_eq!(column(findings, "rule"), ["schema-ref-remote"]);
    assert_says(findings, &["https://example.invalid/a.json", "not checked"]);
}
