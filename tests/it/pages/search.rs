//! Tests the search box in a browser. An export has to find what a server finds.

use serde_json::json;

use crate::support::*;

const LONG_NAME: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn registry() -> Repo {
    let repo = Repo::new();
    for number in 0..52 {
        repo.template(&format!("filler{number:02}"), "1.0.0", &["Service"]);
    }
    let values = "type: a\nserviceAccount: {name: a}\nservice: {spec: {type: a}}\nupdate: {type: a}\n\
        disk: {storageClass: a}\nconfig: {admin.enabled: true, other: {a: 1}}\n";
    let schema = json!({"properties": {"config": {"properties": {"admin.enabled": {}}}}});
    let attributes: String = (0..1100)
        .map(|number| format!("    a{number}: int\n"))
        .collect();
    let code =
        format!("schema Deployment:\n{attributes}\nschema Affinity:\n    {LONG_NAME}?: str\n");
    repo.chart_at(
        "types/proxy/1.0.0",
        "proxy",
        "1.0.0",
        "keywords: [Ingress]\n",
    )
    .write("types/proxy/1.0.0/values.yaml", values)
    .write("types/proxy/1.0.0/values.schema.json", schema.to_string())
    .chart("deployment-tool", "1.0.0")
    .chart("unreleased", "1.0.0")
    .write("types/unreleased/1.0.0/values.yaml", "a: [")
    .write(
        "types/k8s/1.0.0/kcl.mod",
        "[package]\nname = \"k8s\"\nversion = \"1.0.0\"\n",
    )
    .write("types/k8s/1.0.0/main.k", code)
    .commit("Publish");
    repo
}

/// Waits until the first result is the type `name`, with `first_match` if it is not empty.
#[track_caller]
fn wait_for_first(browser: &Browser, name: &str, first_match: &str) {
    let expected: Vec<_> = [name, first_match]
        .into_iter()
        .filter(|text| !text.is_empty())
        .collect();
    wait_for(&format!("{expected:?} as the first result"), || {
        let shown = browser.texts("#results li:first-child :is(strong, code)");
        (shown.iter().take(2).eq(&expected)).then_some(())
    });
}

fn check_results(browser: &Browser, url: &str) {
    for (words, name, first_match) in [
        ("service type", "proxy", "service.spec.type"),
        ("service.type", "proxy", "service.spec.type"),
        ("proxy servcie type", "proxy", "service.spec.type"),
        ("storage class", "proxy", "disk.storageClass"),
        ("admin.enabled", "proxy", "config.\"admin.enabled\""),
        (&format!("k8s {LONG_NAME}"), "k8s", LONG_NAME),
        ("Deployment.a1099", "k8s", "a1099"),
        ("Deploymnet", "k8s", "Deployment"),
        ("deploymnet", "deployment-tool", ""),
        ("unreleased", "unreleased", ""),
    ] {
        browser.open(&format!("{url}/?q={}", encode(words)));
        wait_for_first(browser, name, first_match);
    }
    browser.fill("input[name=q]", "unrelease");
    browser.wait_for_text("#results .badge", "no release");
    browser.wait_for_text("#results > p", "1 type");
    browser.eval("document.querySelector('.found-type').click()");
    wait_for("the type's page", || {
        (browser.eval("location.href") == format!("{url}/types/unreleased/")).then_some(())
    });
}

fn check_history(browser: &Browser, url: &str) {
    browser.open(&format!("{url}/~2/"));
    browser.fill("input[name=q]", "proxy");
    wait_for_first(browser, "proxy", "");
    assert_eq!(browser.eval("location.href"), format!("{url}/?q=proxy"));
    assert_eq!(browser.eval("document.title"), "proxy · registry");
    browser.click(".recent a");
    browser.wait_for_text(".tabs", "Overview");
    browser.go_back_and_reload();
    wait_for_first(browser, "proxy", "");
    browser.open(&format!("{url}/~2/?q=proxy"));
    wait_for_first(browser, "proxy", "");

    browser.open(&format!("{url}/"));
    browser.click("a[data-kind=dm]");
    browser.wait_for_text("#results button", "Show more");
    browser.click("#results button");
    browser.wait_for_text("#results", "filler51");
    browser.click("#results li:last-child a");
    browser.wait_for_text("h1", "filler51");
    browser.go_back_and_reload();
    browser.wait_for_text("#results", "filler51");
    assert!(browser.eval("scrollY").as_f64() > Some(1000.0));

    browser.open(&format!("{url}/?keyword=Ingress"));
    browser.wait_for_text("a[data-keyword][aria-current]", "ingress");
    browser.click("a[data-keyword][aria-current]");
    browser.wait_for_text("#results", "56 types");
    assert_eq!(browser.texts(".chips [aria-current]"), [""; 0]);
    assert_eq!(browser.console_errors(), [""; 0]);
}

#[test]
fn search_finds_rows_and_keeps_its_results_on_a_server() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let repo = registry();
    let server = Server::start(&repo);
    check_results(&browser, &server.url);
    check_history(&browser, &server.url);
}

#[test]
fn search_finds_rows_and_keeps_its_results_in_an_export() {
    let (repo, site) = (registry(), temp_dir());
    let (Some(browser), Some(nginx)) = (Browser::start(), Nginx::serve(site.path())) else {
        return;
    };
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    check_results(&browser, &nginx.url);
    check_history(&browser, &nginx.url);
}

#[test]
fn a_type_whose_versions_are_all_removed_is_found_only_by_its_name() {
    let repo = Repo::new();
    repo.chart_at(
        "types/gone/1.0.0",
        "gone",
        "1.0.0",
        "keywords: [swordfish]\n",
    )
    .commit("Publish");
    let server = Server::start(&repo);
    let total = |words: &str| server.json(&format!("/api/v1/search?q={words}"))["total"].take();
    assert_eq!(total("swordfish"), 1);
    repo.write("types/gone/type.yaml", "removed: {1.0.0: A mistake.}\n")
        .commit("Remove");
    server.sync();
    assert_eq!(total("swordfish"), 0);
    wait_for("the type to be found", || {
        (total("gone") == 1).then_some(())
    });
    assert_eq!(total("swordfish"), 0);
}
