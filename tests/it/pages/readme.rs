//! Tests a README's links, tables and parts, and the aliases on the page of dependencies.

use crate::support::*;

const LINKS: &str = "# App\n[sibling](../tools) [values](../tools/values.yaml#L2) [top](#top)
[root](/docs/guide.md) [heading](guide.md#set-up) [self](README.md#app)
[long](/charts/app/docs/guide.md) [outside](../../LICENSE) [nowhere](#nowhere)\n";

fn table() -> String {
    let row = "| controller.metrics.serviceMonitor.additionalLabelsForTheMonitor | object | \
        `{\"app.kubernetes.io/part-of\":\"monitoring\",\"release\":\"prometheus\"}` | \
        Labels for the monitor, by which an operator finds it among all the others |\n";
    format!(
        "| Key | Type | Default | Description |\n|-|-|-|-|\n{}\n",
        row.repeat(12)
    )
}

/// Returns a README whose index alone is longer than a page, and links to every section.
fn long_readme() -> String {
    let title = |number| format!("Section{number}{}", "x".repeat(200));
    let index = (0..1200).map(|number| format!("- [{0}](#{0})\n", title(number)));
    let sections = (0..1200).map(|number| format!("\n## {}\n\n[top](#top)\n", title(number)));
    index.chain(sections).collect()
}

fn registry() -> Repo {
    let repo = Repo::new();
    let extra = "sources: ['https://git.invalid/org/charts/tree/main/charts/app']
dependencies:
  - {name: tools, version: 1.0.0, alias: cache, condition: 'cache.enabled,all.enabled'}
  - {name: tools, version: 1.0.0, alias: queue, tags: [extras]}\n";
    let readme = format!("{LINKS}\n{}{}{}", table(), "Text.\n\n".repeat(30), table());
    repo.write("charthouse.yaml", "sources: [charts/*]\n")
        .chart_at("charts/tools", "tools", "1.0.0", "")
        .chart_at("charts/app", "app", "1.0.0", extra)
        .write("charts/app/values.yaml", "cache: {enabled: false}\n")
        .write("charts/app/README.md", readme)
        .write(
            "charts/app/guide.md",
            "# Guide\n\n```\n# Set up\n```\n\n## Set `up`\n",
        )
        .write("charts/app/docs/guide.md", "Text.\n")
        .chart_at("charts/long", "long", "1.0.0", "")
        .write("charts/long/README.md", long_readme())
        .commit("Publish");
    repo
}

fn check_links(browser: &Browser, url: &str) {
    browser.open(&format!("{url}/types/app/1.0.0/"));
    let links = "[...document.querySelectorAll('.readme p a')].map(link => link.href)";
    let links: Vec<String> = serde_json::from_value(browser.eval(links)).unwrap();
    let root = format!("{url}/types/");
    assert_eq!(
        Vec::from_iter(links.iter().map(|link| link.trim_start_matches(&root))),
        [
            "tools/1.0.0/",
            "tools/1.0.0/source/values.yaml/#L2",
            "app/1.0.0/#readme",
            "app/1.0.0/source/docs/guide.md/",
            "app/1.0.0/source/guide.md/#L7",
            "app/1.0.0/#user-content-app",
            "app/1.0.0/source/docs/guide.md/",
            "https://git.invalid/org/charts/tree/main/LICENSE",
        ]
    );

    browser.open(&format!("{url}/types/long/1.0.0/"));
    browser.click(".readme li a");
    browser.wait_for_text(".readme :target", "Section0x");
    assert_contains(browser.eval("location.pathname"), &["/~"]);
    browser.click(".readme :target + p a");
    browser.wait_for_text(".readme:target li", "Section0x");
    let last = format!("section1199{}", "x".repeat(200));
    browser.open(&format!("{url}/types/long/1.0.0/#user-content-{last}"));
    browser.wait_for_text(".readme :target", "Section1199x");
    assert_eq!(browser.console_errors(), [""; 0]);
}

#[test]
fn links_lead_somewhere_on_a_server_and_in_an_export() {
    let (repo, site) = (registry(), temp_dir());
    let (Some(browser), Some(nginx)) = (Browser::start(), Nginx::serve(site.path())) else {
        return;
    };
    let server = Server::start(&repo);
    check_links(&browser, &server.url);
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    check_links(&browser, &nginx.url);
}

#[test]
fn the_parts_of_a_long_readme_have_all_of_it() {
    let repo = registry();
    let server = Server::start(&repo);
    let parts = (2..).map(|part| server.get(&format!("/types/long/1.0.0/~{part}/")));
    let pages = [server.get("/types/long/1.0.0/")].into_iter().chain(parts);
    let pages = pages
        .take_while(|page| page.status == 200)
        .map(|page| page.text());
    let all: String = pages
        .inspect(|page| assert!(page.len() < 600_000))
        .collect();
    assert_eq!(all.matches("<li><a href=").count(), 1200);
    assert_eq!(all.matches("<h2 id=\"user-content-").count(), 1200);
    assert!(!all.contains("Read the rest"));
    server.get("/types/app/1.0.0/~2/").is(404);
}

#[test]
fn tables_show_every_column_and_each_alias_has_a_row() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let repo = registry();
    let server = Server::start(&repo);
    let boxes = |property: &str| {
        browser.eval(&format!(
            "[...document.querySelectorAll('.scrolls')].map(box => {property})"
        ))
    };
    browser.open(&format!("{}/types/app/1.0.0/", server.url));
    for width in [390, 900, 1280] {
        browser.set_screen(width, Theme::Light);
        wait_for(&format!("the tables to fit {width} px"), || {
            let overflows = boxes("box.scrollWidth - box.clientWidth");
            (overflows == serde_json::json!([0, 0])).then_some(())
        });
    }
    wait_for("the table below the sidebar to widen", || {
        let gains = boxes("box.clientWidth - box.parentElement.querySelector('p').clientWidth");
        (gains[1].as_i64() > Some(100)).then_some(())
    });

    browser.open(&format!("{}/types/app/1.0.0/dependencies/", server.url));
    let rows = browser.texts("#needs ~ .needs li");
    assert_eq!(rows.len(), 2);
    let cache = [
        "cache is an alias of tools",
        "off by default",
        "cache.enabled, or else all.enabled",
    ];
    assert_contains(&rows[0], &cache);
    assert_contains(
        &rows[1],
        &["queue is an alias of tools", "on by default", "tags.extras"],
    );
}
