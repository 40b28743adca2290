//! Tests that the reader keeps their place and their text from one page to the next.

use super::BACKUP_CRD;
use crate::support::*;

fn registry() -> Repo {
    let repo = Repo::new();
    let lines: String = (0..200)
        .map(|number| format!("  key{number}: a\n"))
        .collect();
    let long = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: long}}\ndata:\n{lines}");
    let missing =
        "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.invalid'}]\n";
    for version in ["1.0.0", "2.0.0"] {
        repo.chart("app", version)
            .write(
                &format!("types/app/{version}/values.yaml"),
                "greeting: hi\nzebra: 1\n",
            )
            .write(&format!("types/app/{version}/templates/long.yaml"), &long)
            .write(&format!("types/app/{version}/crds/backup.yaml"), BACKUP_CRD)
            .chart_at(&format!("types/waits/{version}"), "waits", version, missing);
    }
    repo.commit("Publish");
    repo
}

#[test]
fn the_place_and_the_text_survive_a_link_and_the_way_back() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let repo = registry();
    let server = Server::start(&repo);
    let open = |path: &str| browser.open(&format!("{}/types/{path}", server.url));

    open("waits/1.0.0/parameters/#p-greeting");
    browser.click(".same-place");
    browser.wait_for_text("h1", "waits 2.0.0");
    browser.wait_for_text(".is-target", "greeting");

    open("app/1.0.0/parameters/#p-greeting");
    browser.fill("#filter", "zebra");
    browser.click("#to-latest");
    browser.wait_for_text("h1", "app 2.0.0");
    browser.wait_for_text("#filter-count", "1 of 2");

    open("app/1.0.0/try/");
    browser.fill("#values", "greeting: hey");
    browser.wait_for_text(".output", "hey");
    browser.click(".output a[href$='long.yaml/#L200']");
    browser.wait_for_text(".source-head", "long.yaml");
    browser.go_back_and_reload();
    wait_for("the line to be in view again", || {
        (browser.eval("scrollY").as_f64() > Some(2000.0)).then_some(())
    });

    browser.click("#model option:last-child");
    browser.fill("#values", "kind: Backup");
    open("app/compare/1.0.0/2.0.0/");
    assert_eq!(
        browser.eval("document.getElementById('values').value"),
        "greeting: hey"
    );
    assert_eq!(browser.console_errors(), [""; 0]);

    open("waits/compare/1.0.0/2.0.0/");
    browser.wait_for_text("main a", "See the versions of waits");
}
