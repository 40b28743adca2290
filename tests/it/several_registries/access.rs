//! Tests that a caller gets what it may read, and learns nothing about the rest.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::Command,
};

use super::*;

/// Returns each route of the OpenAPI document with its examples filled in, the pages, and `/v2`.
fn routes(company: &Company) -> Vec<(String, String)> {
    let document = company.server.json("/platform/api/v1/openapi.json");
    let mut routes = Vec::new();
    for (template, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let (mut path, mut query) = (template.clone(), Vec::new());
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                let (name, example) = (
                    parameter["name"].as_str().unwrap(),
                    parameter["example"].as_str(),
                );
                match parameter["in"] == "path" {
                    true => path = path.replace(&format!("{{{name}}}"), example.unwrap_or("redis")),
                    false => query.extend(
                        example
                            .filter(|_| parameter["required"] == true)
                            .map(|example| format!("{name}={}", encode(example))),
                    ),
                }
            }
            routes.push((
                method.to_uppercase(),
                format!("/payments{path}?{}", query.join("&")),
            ));
        }
    }
    let manifest = company
        .get_as("deploys", "/v2/payments/redis/manifests/1.0.2")
        .is(200);
    let (digest, layer) = (
        manifest.header("docker-content-digest"),
        manifest.json()["layers"][0]["digest"].clone(),
    );
    let tabs = [
        "",
        "parameters/",
        "models/",
        "dependencies/",
        "files/",
        "files/values.yaml/",
        "try/",
    ];
    let pages = [
        "",
        "/",
        "/?q=redis",
        "/problems/",
        "/metrics",
        "/missing",
        "/types/redis/",
        "/types/redis/latest/",
    ];
    let oci = [
        "tags/list".to_owned(),
        "manifests/1.0.2".to_owned(),
        format!("manifests/{digest}"),
        format!("referrers/{digest}"),
        format!("blobs/{}", layer.as_str().unwrap()),
    ];
    let others = [
        "/",
        "/?q=redis",
        "/login",
        "/readyz",
        "/healthz",
        "/v2/",
        "/v2/_catalog",
        "/v2/payments",
        "/v2/payments/tags/list",
        "/api/v1/openapi.json",
        "/api/v1/registries",
        "/api/v1/search?q=redis",
        "/api/v1/search",
        "/api/v1/types",
        "/index.yaml",
        "/%70ayments/index.yaml",
        "//payments/index.yaml",
        "/platform/../payments/index.yaml",
        "/platform/%2e%2e/payments/index.yaml",
        "/platform/v2/payments/redis/tags/list",
        "/v2/platform/..%2fpayments/redis/tags/list",
        "/platform/api/v1/types/redis",
        "/platform/archives/redis/redis-1.0.2.tgz",
    ];
    let paths = (pages.iter().map(|page| format!("/payments{page}")))
        .chain(
            tabs.iter()
                .map(|tab| format!("/payments/types/redis/1.0.2/{tab}")),
        )
        .chain(oci.iter().map(|rest| format!("/v2/payments/redis/{rest}")))
        .chain(others.map(str::to_owned))
        .chain([format!("/payments/index.yaml?{}", "a".repeat(17_000))]);
    for path in paths {
        routes.extend(["GET", "HEAD", "PUT"].map(|method| (method.to_owned(), path.clone())));
    }
    routes
}

#[test]
fn an_outsider_gets_the_same_answers_whether_or_not_a_closed_registry_exists() {
    let (open, closed) = (repo_with("queue"), Repo::new());
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/registry-layout/.");
    Run::of(Command::new("cp").args(["-R", example, closed.arg()])).exits(0);
    closed.commit("Release");
    let mut config = json!({
        "registries": {"platform": {"source": open.arg(), "read": ["anyone"], "required": true}},
        "metrics": {"read": ["prometheus"]},
    });
    let without = Company::start(&config);
    config["registries"]["payments"] = json!({"source": closed.arg(), "read": ["deploys"], "webhookSecret": "hook", "required": true});
    let with = Company::start(&config);
    for company in [&with, &without] {
        company
            .server
            .get("/platform/api/v1/search?q=queue")
            .is(200);
    }
    let routes = routes(&with);
    let outsiders = [
        vec![],
        vec![("authorization", "Bearer wrong")],
        vec![("authorization", "Bearer other-token")],
        vec![
            ("authorization", "Basic eDpwcm9tZXRoZXVzLXRva2Vu"),
            ("if-none-match", "*"),
        ],
        vec![("x-gitlab-token", "wrong"), ("range", "bytes=0-9")],
    ];
    let answer =
        |company: &Company, (method, path): &(String, String), headers: &[(&str, &str)]| {
            let response = company.server.request(method, path, headers, &[]);
            let headers = (response.headers.iter())
                .filter(|(name, _)| !["date", "x-request-id"].contains(&name.as_str()));
            let headers =
                BTreeMap::from_iter(headers.map(|(name, value)| (name.to_string(), value.clone())));
            (response.status, headers, response.text())
        };
    let metrics = |company: &Company| {
        let text = company.get_as("prometheus", "/metrics").is(200).text();
        let names = text
            .lines()
            .filter(|line| !line.contains("_http_"))
            .map(|line| line.rsplit_once(' ').unwrap().0.to_owned());
        assert!(!text.contains("payments"));
        BTreeSet::from_iter(names)
    };
    for is_warm in [false, true] {
        for (route, headers) in routes
            .iter()
            .flat_map(|route| outsiders.iter().map(move |headers| (route, headers)))
        {
            assert_eq!(
                answer(&with, route, headers),
                answer(&without, route, headers),
                "{route:?} {headers:?} {is_warm}"
            );
        }
        assert_eq!(metrics(&with), metrics(&without));
        // Only the second download of an archive is cached.
        for (method, path) in routes.iter().chain(&routes).filter(|(_, path)| {
            !is_warm && path.starts_with("/payments/") || path.starts_with("/v2/payments/redis")
        }) {
            let response = with.server.request(
                method,
                path,
                &[("authorization", "Bearer deploys-token")],
                &[],
            );
            assert_ne!(response.status, 401, "{path}");
            assert!(
                response.header("cache-control").starts_with("private"),
                "{path}"
            );
        }
    }
}

#[test]
fn the_list_the_search_and_the_metrics_cover_what_the_caller_may_see() {
    let (snapshot, (company, _repos)) = (
        Snapshot::new("several_registries/answers"),
        open_and_closed(),
    );
    for name in ["nobody", "deploys"] {
        snapshot.response(&company.get_as(name, "/api/v1/registries"));
        snapshot.response(&company.get_as(name, "/api/v1/search?q=greeting"));
        snapshot.page(name, &company.get_as(name, "/?q=queue").text());
    }
    snapshot.response(&company.server.get("/payments/index.yaml"));
    assert_eq!(
        company
            .server
            .get("/platform?q=a")
            .is(302)
            .header("location"),
        "platform/?q=a"
    );
    company.get_as("deploys", "/metrics").is(401);
    assert!(
        !company
            .get_as("other", "/metrics")
            .is(200)
            .text()
            .contains("payments")
    );
    let metrics = company.get_as("prometheus", "/metrics").is(200).text();
    assert_contains(
        &metrics,
        &["charthouse_ready{registry=\"payments\"} 1\ncharthouse_ready{registry=\"platform\"} 1\n"],
    );
    assert_eq!(
        (
            metrics.matches("# TYPE charthouse_ready ").count(),
            metrics.matches("# EOF").count()
        ),
        (1, 1)
    );
    company.get_as("prometheus", "/payments/index.yaml").is(401);
}

#[test]
fn a_webhook_needs_its_own_registrys_secret_and_reads_nothing() {
    let (company, [_platform, payments]) = open_and_closed();
    payments.chart("queue-ledger", "1.1.0").commit("Release");
    let send = |method, path, secret| {
        company
            .server
            .request(method, path, &[("x-gitlab-token", secret)], &[])
    };
    send("POST", "/payments/api/v1/sync", "").is(401);
    send("POST", "/missing/api/v1/sync", "").is(401);
    send("GET", "/payments/api/v1/status", "hook").is(401);
    company
        .get_as("deploys", "/payments/api/v1/types/queue-ledger/1.1.0")
        .is(404);
    send("POST", "/payments/api/v1/sync", "hook").is(202);
    company.wait_for_status("deploys", "/payments/api/v1/types/queue-ledger/1.1.0", 200);
}

#[test]
fn the_servers_own_openapi_document_describes_its_answers() {
    let (company, _repos) = open_and_closed();
    let document = company.server.json("/api/v1/openapi.json");
    let keys = |object: &Value| BTreeSet::from_iter(object.as_object().unwrap().keys().cloned());
    let paths = keys(&document["paths"]);
    assert_eq!(
        Vec::from_iter(&paths),
        [
            "/api/v1/registries",
            "/api/v1/search",
            "/healthz",
            "/readyz"
        ]
    );
    for path in paths {
        company.server.get(&path).is(200);
    }
    assert_eq!(
        keys(&company.server.json("/api/v1/registries")["registries"][0]),
        keys(&document["components"]["schemas"]["RegistrySummary"]["properties"])
    );
}
