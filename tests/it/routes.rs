//! Tests the HTTP routes on the example registry.

use serde_json::{Value, json};
use url::Url;

use crate::support::*;

const IMMUTABLE: &str = "public, max-age=31536000, immutable";

#[test]
fn each_route_answers_get_and_head_with_its_type_and_caching() {
    let server = Server::demo();
    let json = "application/json";
    for (path, content_type, caching) in [
        ("/api/v1/resolve?ref=redis:~1.0", json, "no-cache"),
        ("/api/v1/types", json, "no-cache"),
        ("/api/v1/types/redis", json, "no-cache"),
        ("/api/v1/types/redis/v1", json, "no-cache"),
        (
            "/api/v1/types/redis/1.0.2/schema",
            "application/schema+json",
            "no-cache",
        ),
        ("/api/v1/types/redis/1.0.2/dependents", json, "no-cache"),
        (
            "/api/v1/types/redis/1.0.2/files/templates/service.yaml",
            "text/plain",
            "no-cache",
        ),
        ("/schema/redis:~1.0", "application/schema+json", "no-cache"),
        ("/api/v1/search?q=redis", json, "no-cache"),
        ("/api/v1/status", json, "no-cache"),
        ("/api/v1/problems", json, "no-cache"),
        ("/api/v1/openapi.json", json, "no-cache"),
        (
            "/archives/redis/redis-1.0.2.tgz",
            "application/gzip",
            IMMUTABLE,
        ),
        ("/index.yaml", json, "no-cache"),
        ("/unyanked/index.yaml", json, "no-cache"),
        ("/helm/redis/index.yaml", json, "no-cache"),
        ("/healthz", "text/plain", "no-cache"),
        ("/readyz", "text/plain", "no-cache"),
    ] {
        let (get, head) = (
            server.get(path).is(200),
            server.request("HEAD", path, &[], &[]).is(200),
        );
        for response in [&get, &head] {
            assert!(
                response.header("content-type").starts_with(content_type),
                "{path}"
            );
            assert_eq!(response.header("cache-control"), caching, "{path}");
            assert_eq!(
                response.header("x-content-type-options"),
                "nosniff",
                "{path}"
            );
            assert_eq!(
                response.header("content-length"),
                get.body.len().to_string(),
                "{path}"
            );
        }
        let put = server.request("PUT", path, &[], &[]);
        assert_eq!(put.header("allow"), "GET, HEAD");
        put.problem(405, "method-not-allowed");
    }
}

#[test]
fn the_catalog_describes_the_demo() {
    let server = Server::demo();
    let redis = server.json("/api/v1/types/redis");
    assert_eq!(
        column(&redis["versions"], "version"),
        ["2.0.0", "1.1.0", "1.0.3", "1.0.2", "1.0.1", "1.0.0"]
    );
    assert_eq!(
        find(&redis["versions"], "state", "yanked")["version"],
        "1.0.3"
    );
    assert_eq!(redis["owners"], json!(["platform-team"]));

    let files = unpack(&server.archive("guestbook", "1.0.0").body);
    let listed = column(&server.version("guestbook", "1.0.0")["files"], "path");
    assert_eq!(listed.len(), files.len());
    for path in listed {
        let file = server.get(&format!("/api/v1/types/guestbook/1.0.0/files/{path}"));
        assert_contains(file.header("content-security-policy"), &["sandbox"]);
        assert_eq!(file.text(), files[&format!("guestbook/{path}")]);
    }
    for (version, parameter) in [("redis/1.0.2", "image"), ("web-service/v1", "replicas")] {
        let schema = server.json(&format!("/api/v1/types/{version}/schema"));
        assert!(schema["properties"][parameter].is_object(), "{schema:#}");
    }
    let charts = |index| {
        server.json(index)["entries"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(charts("/index.yaml"), ["charthouse", "guestbook", "redis"]);
    assert_eq!(charts("/helm/redis/index.yaml"), ["redis"]);
}

#[test]
fn following_next_offset_lists_every_type() {
    let server = Server::demo();
    for (route, key) in [("/api/v1/types", "types"), ("/api/v1/search", "results")] {
        let (mut names, mut offset) = (Vec::new(), json!(0));
        while !offset.is_null() {
            let mut page = server.json(&format!("{route}?limit=4&offset={offset}"));
            assert_eq!(page["total"], 6);
            assert!(column(&page[key], "name").len() <= 4);
            names.extend(column(&page[key], "name"));
            offset = page["nextOffset"].take();
        }
        assert_eq!(
            names,
            [
                "app-model",
                "charthouse",
                "guestbook",
                "redis",
                "web-service",
                "web-stack"
            ]
        );
        assert_eq!(server.json(&format!("{route}?offset=99"))[key], json!([]));
        assert_eq!(
            column(&server.json(&format!("{route}?kind=kcl"))[key], "name"),
            ["app-model"]
        );
    }
}

#[test]
fn an_error_is_a_problem_document_that_is_never_cached() {
    let snapshot = Snapshot::new("routes/problems");
    let server = Server::demo();
    for (path, status, code) in [
        ("/api/v1/nothing", 404, "not-found"),
        ("/api/v1/resolve", 400, "invalid-request"),
        (
            "/api/v1/resolve?ref=redis&ref=guestbook",
            400,
            "invalid-request",
        ),
        ("/api/v1/resolve?ref=%ff", 400, "invalid-reference"),
        ("/api/v1/types?limit=0", 400, "invalid-request"),
        ("/api/v1/types?offset=-1", 400, "invalid-request"),
        (
            "/api/v1/types?offset=99999999999999999999",
            400,
            "invalid-request",
        ),
        ("/api/v1/search?kind=jar", 400, "invalid-request"),
        ("/api/v1/types/nothing", 404, "type-not-found"),
        ("/api/v1/types/No%20Name", 400, "invalid-reference"),
        ("/api/v1/types/redis/9.9.9", 404, "version-not-found"),
        ("/api/v1/types/redis/~1.0", 400, "invalid-reference"),
        (
            "/api/v1/types/redis/1.0.0/files/nothing",
            404,
            "file-not-found",
        ),
        (
            "/api/v1/types/redis/1.0.0/files/..%2F1.0.1%2FChart.yaml",
            404,
            "file-not-found",
        ),
        ("/archives/redis/redis-9.9.9.tgz", 404, "version-not-found"),
        ("/archives/redis/guestbook-1.0.0.tgz", 404, "file-not-found"),
        ("/get/redis:9", 404, "no-match"),
        ("/helm/nothing/index.yaml", 404, "type-not-found"),
    ] {
        let response = server.get(path);
        assert_eq!(response.header("cache-control"), "no-cache", "{path}");
        snapshot.response(&response);
        assert!(!response.problem(status, code).is_empty());
    }
    assert!(server.get("/v2/no/such/thing").is(404).json()["errors"][0]["code"].is_string());
}

#[test]
fn archive_links_resolve_under_any_path_prefix() {
    let server = Server::demo();
    let public = Server::serve(
        &["--demo", "--public-url", "https://charts.example.com/a/b"],
        &[],
    );
    let root = proxy(&server, "/a/b");
    let link = |response: Response, pointer: &str| match pointer {
        "location" => response.is(302).header(pointer).to_owned(),
        _ => response
            .json()
            .pointer(pointer)
            .unwrap()
            .as_str()
            .unwrap()
            .to_owned(),
    };
    for (path, pointer) in [
        ("/get/redis:^2", "location"),
        ("/get/demo/redis", "location"),
        ("/api/v1/resolve?ref=demo/redis", "/archive/url"),
        ("/api/v1/types/redis", "/versions/0/archive/url"),
        ("/api/v1/types/redis/2.0.0", "/archive/url"),
        ("/index.yaml", "/entries/redis/0/urls/0"),
        ("/unyanked/index.yaml", "/entries/redis/0/urls/0"),
        ("/helm/redis/index.yaml", "/entries/redis/0/urls/0"),
    ] {
        let (path, archive) = (path.replace('^', "%5E"), "archives/redis/redis-2.0.0.tgz");
        let url = format!("{root}{path}");
        let relative = link(request("GET", &url, &[], &[]), pointer);
        assert_eq!(
            Url::parse(&url).unwrap().join(&relative).unwrap().as_str(),
            format!("{root}/{archive}")
        );
        assert_eq!(
            link(public.get(&path), pointer),
            format!("https://charts.example.com/a/b/{archive}")
        );
    }
    let resolved = charthouse(&["resolve", "redis", "--registry", &root, "--format", "json"])
        .exits(0)
        .json();
    request(
        "GET",
        resolved["archive"]["url"].as_str().unwrap(),
        &[],
        &[],
    )
    .is(200);
}

fn collect_references<'a>(value: &'a Value, references: &mut Vec<&'a str>) {
    references.extend(value.get("$ref").and_then(Value::as_str));
    let fields = value
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    for inner in fields.chain(value.as_array().into_iter().flatten()) {
        collect_references(inner, references);
    }
}

#[test]
fn the_openapi_document_has_no_dangling_reference_and_matches_its_snapshot() {
    let mut document = Server::demo().json("/api/v1/openapi.json");
    let mut references = Vec::new();
    collect_references(&document, &mut references);
    assert!(references.contains(&"#/components/schemas/Resolution"));
    for reference in references {
        assert!(
            document.pointer(&reference[1..]).is_some(),
            "{reference} does not resolve"
        );
    }
    assert_eq!(
        document["info"]["version"].take(),
        env!("CARGO_PKG_VERSION")
    );
    insta::assert_snapshot!("openapi", serde_yaml::to_string(&document).unwrap());
}
