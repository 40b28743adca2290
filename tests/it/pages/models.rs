//! Tests the pages of parameters and models, and the form that validates values.

use serde_json::{Map, json};

use crate::support::*;

const MODULE: &str = "/types/app-model/0.1.0";

fn page(server: &Server, path: &str) -> String {
    server.get(path).is(200).text()
}

fn serve_schema(schema: &serde_json::Value) -> (Repo, Server) {
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/values.schema.json", schema.to_string())
        .commit("Add app");
    let server = Server::start(&repo);
    (repo, server)
}

#[test]
fn a_schema_page_links_to_its_parent_its_types_its_users_and_its_source() {
    let server = Server::demo();
    assert_contains(
        page(&server, &format!("{MODULE}/models/Server/")),
        &[
            "id=\"p-replicas\"",
            "= 2",
            "models/Port/\">Port</a>]",
            "inherited from <a",
            "source/main.k/#L",
            "a server needs a port",
        ],
    );
    let port = page(&server, &format!("{MODULE}/models/Port/"));
    assert_contains(port, &["Used by", "models/Server/\">Server</a>"]);
    let found = page(&server, &format!("{MODULE}/models/?q=schedule"));
    assert!(found.contains("models/Job/") && !found.contains("models/Port/"));
    server.get(&format!("{MODULE}/models/Nothing/")).is(404);
}

#[test]
fn a_union_is_shown_as_alternatives_and_html_is_escaped() {
    let form =
        |kind: &str| json!({"properties": {"kind": {"const": kind}, "port": {"maximum": 9}}});
    let (_repo, server) = serve_schema(&json!({"properties": {
        "expose": {"oneOf": [form("a"), form("b")], "description": "<img> and `<b>`"},
        "\"><img>": {"enum": ["<img>"]},
    }}));
    let html = page(&server, "/types/app/1.0.0/parameters/");
    assert_contains(
        &html,
        &[
            "Alternative <code>kind: a</code>",
            "Alternative <code>kind: b</code>",
            "id=\"p-expose.port\"",
            "id=\"p-expose.port~2\"",
            "<code>&#60;b&#62;</code>",
        ],
    );
    assert!(!html.contains("<img>"));
}

#[test]
fn a_long_parameter_tree_is_paginated_without_losing_rows() {
    let row = |n| {
        (
            format!("key{n:03}"),
            json!({"type": "integer", "description": "<".repeat(1500)}),
        )
    };
    let rows: Map<_, _> = (0..300).map(row).collect();
    let (_repo, server) = serve_schema(&json!({"properties": {"top": {"properties": rows}}}));
    let path = |part| match part {
        1 => "/types/app/1.0.0/parameters/".to_owned(),
        _ => format!("/types/app/1.0.0/parameters/~{part}/"),
    };
    let responses = (1..).map(|part| server.get(&path(part)));
    let parts: Vec<_> = responses
        .take_while(|response| response.status == 200)
        .map(|response| response.text())
        .collect();
    assert!(parts.len() > 2);
    for part in &parts {
        assert!(part.len() < 1_000_000 && part.contains("id=\"p-top\""));
        assert_eq!(
            part.matches("<details").count(),
            part.matches("</details>").count()
        );
    }
    assert_eq!(parts.concat().matches("id=\"p-top.key").count(), 300);

    let found = page(&server, &format!("{}?q=key299", path(1)));
    assert_eq!(found.matches("id=\"p-top").count(), 2);
    let form = format!("values={}", encode("top: {key299: x}"));
    let result = server.post("/types/app/1.0.0/try/", form).is(200).text();
    let part = 1 + parts
        .iter()
        .position(|part| part.contains("p-top.key299"))
        .unwrap();
    assert_contains(result, &[&format!("{}#p-top.key299", path(part))]);
}

#[test]
fn a_finding_is_shown_under_its_line() {
    let snapshot = Snapshot::new("pages/models_results");
    let server = Server::demo();
    let check = |model: &str, values: &str| {
        let form = format!("model={model}&values={}", encode(values));
        let html = server.post(&format!("{MODULE}/try/"), form).is(200).text();
        assert_eq!(html.matches("</textarea>").count(), 1);
        html.split_once("id=\"validation\"").unwrap().1.to_owned()
    };
    let result = check(
        "Port",
        "transport: TCP\r\nnumber: many\r\nname: </textarea>\r\n",
    );
    let offset_of = |text| result.find(text).unwrap();
    assert!(offset_of("number: many") < offset_of("models/Port/#p-number"));
    assert!(offset_of("models/Port/#p-number") < offset_of("<span>3</span>"));
    for (model, values) in [
        ("Port", "number: 80"),
        ("Port", "number: ["),
        ("Prot", "number: 80"),
    ] {
        snapshot.page(&format!("{model} with {values}"), &check(model, values));
    }
}
