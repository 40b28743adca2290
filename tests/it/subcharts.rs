//! Tests that the values of subcharts are validated against their schemas as Helm validates them.

use serde_json::{Value, json};

use crate::support::*;

/// Returns a repository whose chart has the subchart `db` under the alias `orders`.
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
fn a_null_default_of_a_subchart_counts_as_unset() {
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
    let snapshot = Snapshot::new("subcharts/parameter_names");
    let schema = json!({
        "required": ["zone"],
        "anyOf": [{"required": ["host"]}, {"required": ["socket"]}],
        "properties": {"global": {"properties": {"size": {"type": "integer"}}}},
    });
    let repo = chart("", &schema);
    let findings = &validate(&repo, "zone=a").exits(1).json()["findings"];
    let missing = find(findings, "parameter", "orders.zone");
    snapshot.value("orders.zone", missing);
    snapshot.value("orders.host", find(findings, "parameter", "orders.host"));
    let given = "orders.zone=a,orders.host=a,global.size=x";
    let findings = &validate(&repo, given).exits(1).json()["findings"];
    assert_eq!(column(findings, "parameter"), ["global.size"]);
    assert_eq!(findings[0]["path"], format!("--set {given}"));

    repo.write("types/app/1.0.0/ci/a-values.yaml", "zone: a\n")
        .commit("Publish");
    let check = charthouse(&["check", repo.arg(), "--all"]).exits(1);
    snapshot.command(&check);
}

#[test]
fn values_under_a_remote_schema_are_reported_as_unchecked() {
    let snapshot = Snapshot::new("subcharts/remote_schema");
    let repo = chart(
        "",
        &json!({"properties": {"a": {"$ref": "https://example.invalid/a.json#/b"}}}),
    );
    let findings = &validate(&repo, "orders.a=1").exits(0).json()["findings"];
    assert_eq!(column(findings, "rule"), ["schema-ref-remote"]);
    snapshot.value("findings", findings);
}

#[test]
fn a_null_global_of_a_subchart_is_passed_to_its_own_subchart() {
    let repo = chart("", &json!({}));
    let schema = json!({"properties": {"global": {"properties": {"size": {"type": "integer"}}}}});
    let leaf = "types/app/1.0.0/charts/db/charts/leaf";
    let needs = "dependencies: [{name: leaf, version: 1.0.0}]\n";
    repo.chart_at("types/app/1.0.0/charts/db", "db", "1.0.0", needs)
        .write(
            "types/app/1.0.0/charts/db/values.yaml",
            "global: {size: }\n",
        )
        .chart_at(leaf, "leaf", "1.0.0", "")
        .write(&format!("{leaf}/values.schema.json"), schema.to_string());
    for (set, status) in [("a=1", 1), ("global.size=1", 0)] {
        validate(&repo, set).exits(status);
        for helm in helms() {
            helm.run(&["template", &folder(&repo), "--set", set])
                .exits(status);
        }
    }
}

#[test]
fn an_error_in_the_defaults_of_a_subchart_is_not_reported_for_its_parent() {
    let snapshot = Snapshot::new("subcharts/own_error");
    let either = json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]});
    let repo = chart(
        "auth: {a: 1, b: 1}\n",
        &json!({"properties": {"auth": either}}),
    );
    repo.write(
        "types/app/1.0.0/values.yaml",
        "greeting: hi\norders: {auth: {user: me}}\n",
    );
    let report = charthouse(&["check", repo.arg()]).stdout;
    snapshot.value("report", &report);
    assert!(!report.contains("dependency-values-invalid"), "{report}");
}

#[test]
fn import_values_counts_only_the_copied_values_against_the_limit() {
    let group: serde_json::Map<_, _> = (0..100).map(|n| (format!("k{n}"), n.into())).collect();
    let groups: serde_json::Map<_, _> = (0..80)
        .map(|n| (format!("g{n}"), group.clone().into()))
        .collect();
    let imports: Vec<_> = (groups.keys())
        .map(|group| json!({"child": group, "parent": group}))
        .collect();
    let needs = json!([{"name": "db", "version": "1.0.0", "import-values": imports}]);
    let repo = chart(&Value::from(groups).to_string(), &json!({}));
    repo.chart_at(
        "types/app/1.0.0",
        "app",
        "1.0.0",
        &format!("dependencies: {needs}\n"),
    );
    validate(&repo, "a=1").exits(0);
}

#[test]
fn a_path_that_is_too_deep_once_unpacked_withholds_a_version_unless_it_is_imported() {
    let manifest = |name: &str| format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    let deep = format!("db/{}file", "d/".repeat(63));
    let subchart = pack(&[("db/Chart.yaml", &manifest("db")), (&deep, "")]);
    let parent = |name: &str| {
        pack_bytes(&[
            (&format!("{name}/Chart.yaml"), manifest(name).as_bytes()),
            (&format!("{name}/charts/db-1.0.0.tgz"), &subchart),
        ])
    };
    let needs =
        "dependencies: [{name: up, version: 1.0.0, repository: 'https://charts.example.com'}]\n";
    let repo = Repo::new();
    repo.write(
        "types/imported/1.0.0/imported-1.0.0.tgz",
        parent("imported"),
    )
    .chart("folder", "1.0.0")
    .write("types/folder/1.0.0/charts/db-1.0.0.tgz", &subchart)
    .chart_at("types/vendoring/1.0.0", "vendoring", "1.0.0", needs)
    .write("vendor/charts.example.com/up/up-1.0.0.tgz", parent("up"))
    .commit("Publish");
    let server = Server::start(&repo);
    assert_eq!(
        server.archive("imported", "1.0.0").is(200).body,
        parent("imported")
    );
    for name in ["folder", "vendoring"] {
        let version = server.version(name, "1.0.0");
        assert_eq!(version["state"], "withheld");
        assert_contains(version, &["path-unsafe"]);
    }
}

#[test]
fn check_agrees_with_helm_on_a_schema_that_rejects_the_values_of_a_subchart() {
    let closed =
        |properties: Value| json!({"additionalProperties": false, "properties": properties});
    let without_key = closed(json!({"greeting": {}, "wanted": {}}));
    let with_key = |schema: Value| closed(json!({"greeting": {}, "wanted": {}, "orders": schema}));
    let declare_orders = "declare `orders` under `properties` in values.schema.json";
    for (schema, is_enabled, help) in [
        (without_key.clone(), true, Some(declare_orders)),
        (without_key, false, None),
        (with_key(json!({})), true, None),
        (
            with_key(closed(json!({"port": {}}))),
            true,
            Some("declare `global` under the `properties` of `orders` in values.schema.json"),
        ),
        (
            with_key(json!({"properties": {"port": {"type": "string"}}})),
            true,
            Some("correct values.schema.json, or override the value in values.yaml"),
        ),
    ] {
        let repo = Repo::new();
        repo.commit("Start");
        let needs =
            "dependencies: [{name: db, version: 1.0.0, alias: orders, condition: wanted}]\n";
        repo.chart_at("types/app/1.0.0", "app", "1.0.0", needs)
            .write(
                "types/app/1.0.0/values.yaml",
                format!("greeting: hello\nwanted: {is_enabled}\n"),
            )
            .write("types/app/1.0.0/values.schema.json", schema.to_string())
            .chart_at("types/app/1.0.0/charts/db", "db", "1.0.0", "")
            .write("types/app/1.0.0/charts/db/values.yaml", "port: 1\n");
        let errors = || {
            let check = charthouse(&["check", repo.arg(), "--base", "HEAD", "--format=json"]);
            let mut findings = check.json()["findings"].take();
            findings
                .as_array_mut()
                .unwrap()
                .retain(|finding| finding["level"] == "error");
            (column(&findings, "rule"), column(&findings, "help"))
        };
        let (rules, helps) = errors();
        assert_eq!(
            rules,
            help.map(|_| "defaults-invalid").as_slice(),
            "{schema}"
        );
        assert_eq!(helps, help.as_slice());
        for helm in helms() {
            helm.run(&["template", &folder(&repo)])
                .exits(help.is_some().into());
        }
        if !is_enabled {
            repo.write("types/app/1.0.0/ci/orders-values.yaml", "wanted: true\n");
            assert_eq!(
                errors(),
                (vec!["example-invalid".into()], vec![declare_orders.into()])
            );
        }
        repo.commit("Publish");
        charthouse(&["resolve", "app", "-r", repo.arg()]).exits(0);
    }
}
