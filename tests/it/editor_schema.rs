//! Tests the schema that an editor uses on a user's file of values.

use std::fs;

use charthouse_syntax::schema::{Draft, Schema};
use serde_json::{Value, json};

use crate::support::*;

const DB_VALUES: &str = "\
global:
  # Where to pull images from.
  registry: docker.example
# How many copies to run.
replicas: 1
auth:
  # Who logs in.
  user: admin
";
const APP_DEPENDENCIES: &str = "\
dependencies:
  - {name: db, version: 1.0.0, alias: primary, condition: primary.enabled, tags: [storage]}
  - {name: db, version: 1.0.0, alias: standby}
";

/// Returns a registry in which `app` has no schema, and has `db`, with a strict one, twice.
fn registry() -> Repo {
    let host =
        json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}});
    let schema = json!({
        "$id": "https://schemas.example/db.json",
        "type": "object",
        "required": ["replicas", "auth"],
        "additionalProperties": false,
        "properties": {
            "global": {"type": "object"},
            "enabled": {"type": "boolean"},
            "replicas": {"type": "integer", "minimum": 1, "default": 9},
            "auth": {"$ref": "#/$defs/auth"},
            "mode": {"enum": ["fast", "safe"], "description": "How to write."},
            "hosts": {"type": "array", "items": host},
            "source": {"oneOf": [{"required": ["url"]}, {"required": ["path"]}]},
            "probe": {"$ref": "https://schemas.example/probe.json"},
            "name": {"type": "string", "pattern": "(?i)^db", "format": "hostname"},
            "tree": {"$ref": "#/$defs/tree"},
        },
        "if": {"properties": {"mode": {"const": "safe"}}},
        "then": {"properties": {"replicas": {"maximum": 3}}},
        "$defs": {
            "auth": {"required": ["user"], "additionalProperties": false, "properties": {"user": {"type": "string"}}},
            "tree": {"type": "object", "additionalProperties": {"$ref": "#/$defs/tree"}},
        },
    });
    let repo = Repo::new();
    repo.chart("db", "1.0.0")
        .write("types/db/1.0.0/values.yaml", DB_VALUES)
        .write("types/db/1.0.0/values.schema.json", schema.to_string());
    for version in ["1.0.0", "1.0.1+a"] {
        repo.chart_at(
            &format!("types/app/{version}"),
            "app",
            version,
            APP_DEPENDENCIES,
        )
        .write(
            &format!("types/app/{version}/values.yaml"),
            "# What to say.\ngreeting: hello\nprimary:\n  replicas: 2\n",
        );
    }
    repo.commit("Publish");
    repo
}

fn accepts(schema: &Value, values: &Value) -> bool {
    let schema = Schema::compile(schema, Draft::Draft7).unwrap();
    schema.violations(values).is_empty()
}

#[test]
fn it_has_the_subcharts_with_their_descriptions_and_names_no_url() {
    let server = Server::start(&registry());
    let response = server.get("/schema/app:~1.0").is(200);
    assert!(!response.text().contains("schemas.example"));
    Snapshot::new("editor_schema/subcharts").response(&response);
}

#[test]
fn it_accepts_a_partial_file_and_refuses_a_wrong_value() {
    let schema = Server::start(&registry()).json("/schema/app");
    for (values, is_valid) in [
        (json!({}), true),
        (
            json!({"auth": {}, "source": {"url": "a", "path": "b"}}),
            true,
        ),
        (
            json!({"replicas": null, "mode": null, "auth": {"user": null}}),
            true,
        ),
        (
            json!({"tree": {"a": {"b": null}}, "probe": 1, "name": "DB_1"}),
            true,
        ),
        (json!({"replicas": 5, "hosts": [{"name": "a"}]}), true),
        (json!(null), true),
        (json!({"replicas": 0}), false),
        (json!({"replica": 1}), false),
        (json!({"mode": "slow"}), false),
        (json!({"auth": {"user": 1}}), false),
        (json!({"auth": {"usr": "a"}}), false),
        (json!({"tree": {"a": {"b": 1}}}), false),
        (json!({"hosts": [{}]}), false),
        (json!({"hosts": [{"name": null}]}), false),
    ] {
        for alias in ["primary", "standby"] {
            assert_eq!(
                accepts(&schema, &json!({alias: values})),
                is_valid,
                "{values}"
            );
        }
    }
}

#[test]
fn the_server_an_export_and_the_command_agree_and_each_page_has_a_recipe_that_works() {
    let snapshot = Snapshot::new("editor_schema/recipes");
    let (repo, folder) = (registry(), temp_dir());
    let (site, tokens) = (folder.path().join("site"), folder.path().join("tokens"));
    let recipe = |html: &str| {
        let rest = html
            .split_once("# yaml-language-server: $schema=")
            .unwrap()
            .1;
        rest.split_once("</code>").unwrap().0.to_owned()
    };
    let server = Server::start(&repo);
    let url = recipe(&server.get("/types/app/1.0.1+a/").text());
    snapshot.value("server", &url);
    let schema = server.json(url.strip_prefix(&server.url).unwrap());
    // An editor escapes these characters.
    assert_eq!(server.json("/schema/app%3A%3D1.0.1%2Ba"), schema);

    let site_url = "https://charts.example.com/a";
    charthouse(&[
        "export",
        arg(&site),
        "--public-url",
        site_url,
        "-r",
        repo.arg(),
    ])
    .exits(0);
    let url = recipe(&fs::read_to_string(site.join("types/app/1.0.1+a/index.html")).unwrap());
    snapshot.value("export", &url);
    for path in [&url[site_url.len() + 1..], "schema/app/latest.json"] {
        let exported: Value = serde_json::from_slice(&fs::read(site.join(path)).unwrap()).unwrap();
        assert_eq!(exported, schema);
    }

    fs::write(&tokens, "ci:secret\n").unwrap();
    let closed = Server::start_with(&repo, &[repo.arg(), "--tokens", arg(&tokens)], &[]);
    closed.get("/schema/app").is(401);
    let token = [("authorization", "Bearer secret")];
    let page = closed.request("GET", "/types/app/1.0.1+a/", &token, &[]);
    snapshot.value("closed", recipe(&page.text()));
    let chart = repo.path().join("types/app/1.0.1+a");
    for (version, registry) in [
        ("app:=1.0.1+a", &*closed.url),
        ("app", repo.arg()),
        (arg(&chart), repo.arg()),
    ] {
        let run = charthouse_with(&["schema", version, "-r", registry], |command| {
            command.env("CHARTHOUSE_TOKEN", "secret")
        });
        assert_eq!(run.exits(0).json(), schema, "{version}");
    }
}

#[test]
fn aliases_can_not_multiply_a_schema_without_limit() {
    let repo = Repo::new();
    let schema = json!({"properties": {"a": {"description": "long ".repeat(200_000)}}});
    let aliases =
        (0..40).map(|index| format!("  - {{name: db, version: 1.0.0, alias: db{index}}}\n"));
    repo.chart("db", "1.0.0")
        .write("types/db/1.0.0/values.schema.json", schema.to_string())
        .chart_at(
            "types/app/1.0.0",
            "app",
            "1.0.0",
            &format!("dependencies:\n{}", String::from_iter(aliases)),
        )
        .commit("Publish");
    let response = Server::start(&repo).get("/schema/app").is(200);
    assert!(response.body.len() < 10 << 20);
    let schema = response.json();
    assert_contains(&schema["title"], &["incomplete"]);
    assert!(schema["properties"]["db39"].is_object());
}
