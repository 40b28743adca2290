//! Tests the live and the exported pages in a real browser, with a phone's screen size.

use crate::support::*;

const SCRIPT: &str = "document.documentElement.setAttribute('data-ran', 'yes')";

fn registry() -> Repo {
    let repo = Repo::new();
    let values = "# What to say.\ngreeting: hello\npersistence:\n  # Which disks to use.\n  storageClass: fast\n  size: 8\n";
    for (version, size) in [
        ("1.0.0", r#"["integer", "string"]"#),
        ("2.0.0", r#""integer""#),
    ] {
        let schema = format!(
            r#"{{"properties": {{"persistence": {{"properties": {{"size": {{"type": {size}}}}}}}}}}}"#
        );
        repo.chart("redis", version)
            .write(&format!("types/redis/{version}/values.yaml"), values)
            .write(&format!("types/redis/{version}/values.schema.json"), schema);
    }
    let readme = format!(
        "# Hostile\n\n<script>{SCRIPT}</script>\n\n<img src=\"raw.svg\" onload=\"{SCRIPT}\">\n\n\
         <a href=\"javascript:{SCRIPT}\" style=\"color:red\">press</a>\n\n\
         <iframe src=\"raw.html\"></iframe><svg onload=\"{SCRIPT}\"></svg>\n\n{}\n",
        "wide".repeat(100)
    );
    let svg = format!(r#"<svg xmlns="http://www.w3.org/2000/svg"><script>{SCRIPT}</script></svg>"#);
    repo.chart_with("app", "1.0.0", &[("redis", "1.0.0")])
        .write("types/app/1.0.0/README.md", readme)
        .write(
            "types/app/1.0.0/raw.html",
            format!("<script>{SCRIPT}</script>"),
        )
        .write("types/app/1.0.0/raw.svg", svg)
        .commit("Publish");
    repo
}

/// Asserts that no script of a package ran, nothing failed or was blocked, and the page does not
/// overflow the screen.
#[track_caller]
pub(super) fn assert_page_works(browser: &Browser) {
    let url = browser.eval("location.href");
    assert_eq!(browser.console_errors(), [""; 0], "{url}");
    assert_eq!(
        browser.eval("document.documentElement.hasAttribute('data-ran')"),
        false,
        "{url}"
    );
    assert_eq!(browser.eval("innerWidth"), 390);
    let overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
    assert_eq!(browser.eval(overflow), 0, "{url}");
}

/// Visits the pages that work both on a server and in an export.
fn check_common_pages(browser: &Browser, url: &str) {
    browser.open(&format!("{url}/"));
    browser.fill("input[name=q]", "persistence.storageClass");
    browser.wait_for_text("#results .found-match", "persistence.storageClass");
    assert_page_works(browser);
    // Each search response replaces the list, so an element that was found may be gone by the next
    // command.
    browser.eval("document.querySelector('#results .found-match').click()");
    browser.wait_for_text(".row:target", "Which disks to use.");
    assert_page_works(browser);

    browser.fill("#filter", "disks");
    assert_eq!(
        browser.texts(".row > .sig > b"),
        ["persistence", "persistence.storageClass"]
    );
    assert_page_works(browser);

    browser.open(&format!("{url}/types/redis/1.0.0/"));
    browser.wait_for_text(".readme", "A chart for tests.");
    browser.wait_for_text(".usage", url);
    assert_page_works(browser);
    browser.click(".head .banner a");
    browser.wait_for_text("h1", "redis 2.0.0");

    browser.open(&format!("{url}/types/redis/"));
    assert_page_works(browser);
    browser.click("main a[href*='compare/1.0.0/2.0.0/']");
    browser.wait_for_text("main", "persistence.size");
    assert_page_works(browser);
    browser.click("#files a");
    browser.wait_for_text("main", "values.schema.json");
    assert_page_works(browser);

    for (page, text) in [
        ("dependencies/", "redis"),
        ("files/", "raw.svg"),
        ("source/raw.html/", "<script>"),
        ("source/raw.svg/", "<script>"),
        ("", "Hostile"),
    ] {
        browser.open(&format!("{url}/types/app/1.0.0/{page}"));
        assert_contains(browser.texts("main").concat(), &[text]);
        assert_page_works(browser);
    }
    // The markup has to be harmless even without the content security policy.
    let active = ".readme :is(script, iframe, [onload], [style], [href^=javascript])";
    assert_eq!(
        browser.eval(&format!("document.querySelectorAll('{active}').length")),
        0
    );
}

#[test]
fn the_live_pages_work() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let repo = registry();
    let server = Server::start(&repo);
    check_common_pages(&browser, &server.url);

    browser.open(&format!("{}/types/redis/2.0.0/try/", server.url));
    browser.fill("#values", "persistence:\n  size: large\n");
    browser.wait_for_text("#validation .given-line:has(+ .bad)", "size: large");
    assert_page_works(&browser);
    browser.fill("#values", "persistence:\n  size: 9\n");
    browser.wait_for_text("#validation .given .warn", "persistence.size has no effect");
    browser.fill("#values", "greeting: hi\n");
    browser.wait_for_text("#validation .good", "accepted");

    for file in ["raw.html", "raw.svg"] {
        let url = format!("{}/api/v1/types/app/1.0.0/files/{file}", server.url);
        browser.open(&url);
        assert_eq!(browser.eval("location.href"), url);
        assert_contains(
            browser.eval("document.documentElement.textContent"),
            &[SCRIPT],
        );
        assert_eq!(
            browser.eval("document.documentElement.hasAttribute('data-ran')"),
            false
        );
    }
}

#[test]
fn the_exported_pages_work_under_a_prefix() {
    let (repo, site) = (registry(), temp_dir());
    let (Some(browser), Some(nginx)) = (Browser::start(), Nginx::serve(site.path())) else {
        return;
    };
    // Without `--public-url`, the pages have to detect their own URL.
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    check_common_pages(&browser, &nginx.url);
}
