//! Tests that an error at a page's address is a page.

use std::fs;

use crate::support::*;

fn registry() -> Repo {
    let repo = Repo::new();
    repo.chart("db", "1.0.0").commit("Publish");
    repo
}

#[track_caller]
fn error_page(response: Response, status: u16) -> String {
    let response = response.is(status);
    assert_contains(response.header("content-type"), &["text/html"]);
    assert_contains(
        response.header("content-security-policy"),
        &["default-src 'none'"],
    );
    response.text()
}

#[test]
fn pages_fail_as_pages_and_the_api_as_json() {
    let snapshot = Snapshot::new("pages/errors");
    let repo = registry();
    let server = Server::start(&repo);
    let large = vec![b'a'; (1 << 20) + 1];
    let long = format!("/?q={}", "a".repeat(17_000));
    let browser = [("accept", "text/html,*/*")];
    for (response, status) in [
        (server.post("/types/db/1.0.0/try/", &large), 413),
        (server.get(&long), 414),
        (server.post("/problems/", ""), 405),
        (server.get("/types/db/9.0.0/"), 404),
        (server.request("GET", "/nothing", &browser, &[]), 404),
    ] {
        snapshot.page(&status.to_string(), &error_page(response, status));
    }
    assert_eq!(server.post("/", "").header("allow"), "GET, HEAD");
    server.get("/nothing").problem(404, "not-found");
    (server.request("GET", "/api/v1/nothing", &browser, &[])).problem(404, "not-found");
    (server.post("/api/v1/types/db/1.0.0/validate", &large)).problem(413, "body-too-large");
}

#[test]
fn under_a_configuration_file_an_error_page_reveals_no_closed_registry() {
    let (repo, folder) = (registry(), temp_dir());
    let config = folder.path().join("server.yaml");
    let source = repo.arg();
    let text = format!(
        "registries: {{open: {{source: {source}, read: [anyone], required: true}}, \
         closed: {{source: {source}, required: true}}}}"
    );
    fs::write(&config, text).unwrap();
    let server = Server::serve(&["--config", arg(&config)], &[]);
    let [closed, absent] =
        ["closed", "absent"].map(|name| error_page(server.get(&format!("/{name}/types/db/")), 401));
    assert_eq!(closed, absent);
    assert_contains(closed, &["href=\"../../../assets/"]);
    let refused = error_page(server.post("/open/types/db/", ""), 405);
    assert_contains(refused, &["href=\"../../assets/"]);
    error_page(server.get("/?limit=x"), 400);
    server
        .get("/closed/index.yaml")
        .problem(401, "unauthorized");
}

#[test]
fn a_page_waits_for_the_first_sync_and_a_large_form_gets_a_page() {
    let repo = registry();
    let (Some(browser), Some(host)) = (Browser::start(), GitHost::https(&repo, "a:b")) else {
        return;
    };
    host.state().health = Health::Hanging;
    let server = Server::start_unready(&repo, &[&host.url_with("a:b")], &[host.trust()]);
    let response = server.get("/");
    assert_eq!(response.header("retry-after"), "2");
    assert_contains(
        error_page(response, 503),
        &["<noscript><meta http-equiv=\"refresh\""],
    );
    server.get("/index.yaml").problem(503, "not-ready");
    browser.open(&format!("{}/types/db/1.0.0/try/#main", server.url));
    browser.wait_for_text("main:has(progress)", "history is being read");
    host.state().health = Health::Up;
    browser.wait_for_text("h1", "db 1.0.0");

    browser.eval("(values.value = 'a'.repeat(3 << 20), values.form.submit())");
    browser.wait_for_text("main", "over the limit of 1 MiB");
}
