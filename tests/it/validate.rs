//! Tests the validation of values, with the command and with the API route.

use serde_json::{Value, json};

use crate::support::*;

/// Formats each finding as `rule file:line parameter`.
fn locations(validation: &Value) -> Vec<String> {
    let findings = validation["findings"].as_array().unwrap().iter();
    let text = |value: &Value| {
        value
            .as_str()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap()
            .to_owned()
    };
    findings
        .map(|finding| {
            format!(
                "{} {}:{} {}",
                text(&finding["rule"]),
                text(&finding["path"]),
                finding["line"],
                text(&finding["parameter"])
            )
        })
        .collect()
}

fn registry() -> Repo {
    let repo = Repo::new();
    let schema = json!({"additionalProperties": false, "required": ["port"], "properties": {
        "global": {}, "enabled": {}, "port": {"type": "integer", "maximum": 65535},
        "image": {"type": "object", "properties": {"tag": {"type": "string"}}},
    }});
    repo.chart("db", "1.0.0")
        .write(
            "types/db/1.0.0/values.yaml",
            "port: 5432\nimage: {tag: a}\n",
        )
        .write("types/db/1.0.0/values.schema.json", schema.to_string())
        .chart_at(
            "types/app/1.0.0",
            "app",
            "1.0.0",
            "dependencies: [{name: db, version: 1.0.0, condition: db.enabled}]\n",
        )
        .write(
            "types/app/1.0.0/values.yaml",
            "replicas: 1\nstorageClass: a\nlabels: {}\n",
        )
        .write(
            "types/app/1.0.0/templates/a.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {{ toJson .Values.labels }} }, data: {a: '{{ .Values.replicas }}{{ .Values.storageClasses }}'}}\n",
        );
    repo.commit("charts");
    repo
}

#[test]
fn errors_point_at_the_last_place_that_sets_the_value() {
    let snapshot = Snapshot::new("validate/locations");
    let repo = registry();
    repo.write("a.yaml", "db:\n  port: many\n  image:\n    tag: x\n")
        .write(
            "b.yaml",
            "# later\ndb:\n  image:\n    tag: 1.5\n  prot: 1\n  tag: x\n",
        );
    let [a, b] = ["a.yaml", "b.yaml"].map(|name| repo.path().join(name));
    let validate = |more: &[&str]| {
        charthouse(
            &[
                &[
                    "validate",
                    "app",
                    "-r",
                    repo.arg(),
                    "-f",
                    arg(&a),
                    "-f",
                    arg(&b),
                ],
                more,
            ]
            .concat(),
        )
    };

    let validation = validate(&["--format", "json"]).exits(1).json();
    let expected = [
        "value-refused a.yaml:2 db.port",
        "value-refused b.yaml:4 db.image.tag",
        "value-refused b.yaml:5 db.prot",
        "value-refused b.yaml:6 db.tag",
    ];
    assert_eq!(locations(&validation), expected);
    snapshot.value("help", &validation["findings"][2]["help"]);
    snapshot.value("help", &validation["findings"][3]["help"]);
    let run = validate(&[]).exits(1);
    snapshot.command(&run);
    assert_contains(&run.stdout, &["b.yaml:4:5"]);

    let validation = validate(&[
        "--set",
        "db.port=70000",
        "--set-string",
        "db.image.tag=2",
        "--format",
        "json",
    ])
    .exits(1)
    .json();
    assert_eq!(
        locations(&validation)[0],
        "value-refused --set db.port=70000:null db.port"
    );
    assert_eq!(locations(&validation).len(), 3);
    // A disabled subchart is not validated against its schema.
    validate(&["--set", "db.enabled=false"]).exits(0);
}

#[test]
fn a_numeric_key_is_reported_in_the_syntax_of_set() {
    let snapshot = Snapshot::new("validate/numeric_keys");
    let repo = Repo::new();
    let schema =
        json!({"properties": {"tcp": {"additionalProperties": {"items": {"type": "string"}}}}});
    repo.chart("proxy", "1.0.0")
        .write("types/proxy/1.0.0/values.schema.json", schema.to_string())
        .commit("Publish");
    let validate = |set| {
        let args = ["validate", "proxy", "--format", "json", "--set", set];
        let run = charthouse(&[&args[..], &["-r", repo.arg()]].concat());
        run.exits(1).json()["findings"][0].take()
    };
    let finding = validate("tcp.80[0]=1");
    assert_eq!(finding["parameter"], "tcp.80[0]");
    snapshot.value("message", &finding["message"]);
    snapshot.value("message", &validate("tcp.80[0]=a,tcp.80.b=c")["message"]);
}

#[test]
fn the_route_accepts_yaml_or_json_and_detects_typos_without_a_schema() {
    let snapshot = Snapshot::new("validate/typo");
    let server = Server::start(&registry());
    let validation = |values: &str| {
        server
            .post("/api/v1/types/app/1.0.0/validate", values)
            .json()
    };

    assert_eq!(validation(r#"{"replicas": 2}"#)["findings"], json!([]));
    let with_typo = validation("labels: {replica: a}\nstorageClasses: [a]\nreplicsa: 2\n");
    assert_eq!(
        (&with_typo["ok"], locations(&with_typo)),
        (
            &json!(true),
            vec!["value-unknown values:3 replicsa".to_owned()]
        )
    );
    snapshot.value("help", &with_typo["findings"][0]["help"]);
    assert_eq!(
        locations(&validation("a: 1\ndb:\n  port: null\n")),
        ["value-refused values:3 db.port"]
    );
    assert_eq!(
        locations(&validation("a: 1\n\tb: 2\n")),
        ["values-invalid values:2 "]
    );
    assert_eq!(validation("- a")["ok"], false);
    assert_eq!(
        server
            .post("/api/v1/types/app/1.0.0/validate?model=x", "")
            .status,
        404
    );
    assert_eq!(
        server
            .post(
                "/api/v1/types/app/1.0.0/validate",
                vec![b'#'; 1024 * 1024 + 1]
            )
            .status,
        413
    );
}

#[test]
fn each_kind_is_merged_as_its_own_tool_merges_it() {
    let snapshot = Snapshot::new("validate/kinds");
    let demo = Server::demo();
    let validate = |more: &[&str]| charthouse(&[&["validate", "-r", &demo.url], more].concat());
    snapshot.command(&validate(&["web-service:v1"]).exits(1));
    validate(&["web-service:v1", "--set", "image=nginx"]).exits(0);
    snapshot.command(&validate(&["app-model"]).exits(2));
    snapshot.command(&validate(&["app-model", "--model", "Server", "--set", "nmae=a"]).exits(1));
}
