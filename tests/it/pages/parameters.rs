//! Tests the rows of parameters and the list of models in a browser, on a server and in an export.

use crate::support::*;

const GROUPS: usize = 210;

/// Returns a registry with a chart whose parameters take several parts, and a module whose list of
/// models does too.
fn registry() -> Repo {
    let filler: String = (0..GROUPS)
        .map(|number| format!("  group{number}:\n    key: 1 # {}\n", "a&".repeat(400)))
        .collect();
    // A long line turns off highlighting, which is slow in a debug build.
    let filler = format!("{}\n{filler}", " ".repeat(3000));
    let values = format!(
        "# -- Settings of the frontend.
service:
  spec:
    # -- How it is **exposed**. See [the guide], https://example.com/more and <host>:<port>.
    # ```yaml
    # ports:
    #   - name: web
    # ```
    type: ClusterIP
  # -- The routes.
  # @default -- `[]` (see the source)
  rules: [all]
filler:
{filler}notifications:
  enabled: true
"
    );
    let aliases: String = (0..300)
        .map(|number| format!("type Filler{number:04}{} = int\n", "_".repeat(200)))
        .collect();
    let code = format!(
        "type Pipeline = Job | [Job]\n\nschema Job:\n    \"\"\"\n    Attributes\n    ----------\n    \
         manual : bool\n        Such as:\n        ```\n        a:\n          b\n        ```\n    \"\"\"\n    \
         manual: bool = True\n\n{aliases}type Zebra = str\n"
    );
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/values.yaml", values)
        .write(
            "types/app/1.0.0/README.md",
            "[the guide]: https://example.com/guide\n",
        )
        .write(
            "types/ci/1.0.0/kcl.mod",
            "[package]\nname = \"ci\"\nversion = \"1.0.0\"\n",
        )
        .write("types/ci/1.0.0/main.k", code)
        .commit("Publish");
    repo
}

fn attributes(browser: &Browser, selector: &str, name: &str) -> Vec<String> {
    let all = format!(
        "[...document.querySelectorAll({selector:?})].map(node => node.getAttribute({name:?}))"
    );
    serde_json::from_value(browser.eval(&all)).unwrap()
}

fn check_rows(browser: &Browser, page: &str) {
    browser.open(&format!("{page}#p-service.spec.type"));
    browser.wait_for_text(".is-target .copy-path", "Copy path");
    assert_eq!(
        browser.texts(".is-target > .sig > b"),
        ["service.spec.type"]
    );
    browser.click(".copy-path");
    browser.wait_for_text(".copy-path", "Copied");
    assert_eq!(browser.texts(".is-target strong"), ["exposed"]);
    assert_eq!(browser.texts(".is-target pre"), ["ports:\n  - name: web"]);
    browser.wait_for_text(".is-target .description", "<host>:<port>");
    assert_eq!(
        attributes(browser, ".is-target .description a", "href"),
        ["https://example.com/guide", "https://example.com/more"]
    );
    assert_contains(
        browser.texts("[id='p-service.rules']").concat(),
        &["= [\"all\"]", "documented default:", "[] (see the source)"],
    );
}

fn check_filter(browser: &Browser, page: &str) {
    let total = 2 * GROUPS + 7;
    browser.open(page);
    browser.wait_for_text(".part-note", "Part 1 of");
    // U+E007 is the Enter key.
    browser.fill("#filter", "notifications.enabled\u{e007}");
    browser.wait_for_text("#filter-count", &format!("1 of {total}"));
    assert_eq!(browser.texts(".sig > b"), ["notifications", "enabled"]);
    assert_eq!(attributes(browser, ".row", "id").len(), total);
    assert_eq!(attributes(browser, "#p-filler > .row", "id").len(), GROUPS);

    browser.fill("#filter", "frontend");
    assert_eq!(browser.texts(".sig > b"), ["service"]);
    browser.click("#p-service > summary > b");
    assert_eq!(browser.texts(".sig > b"), ["service", "spec", "rules"]);

    browser.fill("#filter", "the ro");
    assert_eq!(browser.texts(".sig > b"), ["service", "rules"]);
    browser.click(".other-rows");
    assert_eq!(browser.texts(".sig > b"), ["service", "spec", "rules"]);
}

fn check_links(browser: &Browser, page: &str) {
    let is_in_view =
        "Math.abs(document.querySelector('.is-target').getBoundingClientRect().top - 422) < 422";
    for (part, path) in [("", "notifications.enabled"), ("~2/", "service.rules")] {
        browser.open(&format!("{page}{part}#p-{path}"));
        browser.wait_for_text(".is-target .path", path);
        assert_eq!(browser.eval(is_in_view), true);
    }

    browser.open(&format!("{page}#p-service.type"));
    browser.wait_for_text("#row-notice", "has no parameter service.type.");
    assert_eq!(browser.texts("#row-notice a")[0], "service.spec.type");
    browser.click("#row-notice a");
    browser.wait_for_text(".is-target .path", "service.spec.type");
    assert_eq!(browser.texts("#row-notice"), [""; 0]);

    let last = format!("[id='p-filler.group{}']", GROUPS - 1);
    browser.click(&format!("{last} > summary > b"));
    browser.click(&format!("{last} > .row .ends a"));
    browser.wait_for_text("main", "notifications:");
    browser.go_back_and_reload();
    browser.wait_for_text(&format!("{last} > .row"), "key");
    assert!(browser.eval("scrollY").as_f64() > Some(5000.0));
}

fn check_models(browser: &Browser, page: &str) {
    browser.open(&format!("{page}~2/"));
    browser.fill("#filter", "filler0000");
    browser.wait_for_text(".model-count", "1 model found");
    browser.fill("#filter", "pipeline");
    browser.wait_for_text(".model-group", "Pipeline");
    wait_for("the other models to be hidden", || {
        (browser.texts(".model-group a") == ["Pipeline"]).then_some(())
    });
    browser.click(".model-group li:not([hidden]) a");
    browser.wait_for_text(".alias", "type Pipeline = Job | [Job]");
    browser.go_back_and_reload();
    browser.wait_for_text(".model-count", "1 model found");

    browser.open(&format!("{page}Pipeline/"));
    browser.click(".alias a");
    browser.wait_for_text("#p-manual .value", "= True");
    assert_eq!(browser.texts("#p-manual pre"), ["a:\n  b"]);
    assert_eq!(browser.texts(".names a"), ["Pipeline"]);
}

fn check_failed_requests(browser: &Browser, parameters: &str, models: &str) {
    for (page, message) in [(parameters, "#row-notice"), (models, "#filter-status")] {
        browser.open(page);
        browser.eval(
            "window.working = fetch, void (window.fetch = () => Promise.reject(new TypeError()))",
        );
        browser.fill("#filter", "z");
        browser.wait_for_text(message, "the server can't be reached");
        browser.eval("void (window.fetch = window.working)");
        browser.fill("#filter", "z\u{e007}");
        wait_for("the message to go", || {
            browser.texts(".banner.bad").is_empty().then_some(())
        });
    }
}

fn check_pages(browser: &Browser, url: &str) {
    let parameters = format!("{url}/types/app/1.0.0/parameters/");
    let models = format!("{url}/types/ci/1.0.0/models/");
    check_rows(browser, &parameters);
    check_filter(browser, &parameters);
    check_links(browser, &parameters);
    check_models(browser, &models);
    check_failed_requests(browser, &parameters, &models);
    assert_eq!(browser.console_errors(), [""; 0]);
}

#[test]
fn filters_and_links_cover_all_parts_on_a_server() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let repo = registry();
    let server = Server::start(&repo);
    check_pages(&browser, &server.url);

    browser.open(&format!(
        "{}/types/app/1.0.0/parameters/?q=frontend",
        server.url
    ));
    browser.wait_for_text("#filter-count", "1 of");
    browser.fill("#filter", "notifications.enabled");
    assert_eq!(browser.texts(".sig > b"), ["notifications", "enabled"]);
}

#[test]
fn filters_and_links_cover_all_parts_in_an_export() {
    let (repo, site) = (registry(), temp_dir());
    let (Some(browser), Some(nginx)) = (Browser::start(), Nginx::serve(site.path())) else {
        return;
    };
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    check_pages(&browser, &nginx.url);
}

#[test]
fn without_scripts_the_filter_keeps_the_children_of_a_match() {
    let repo = registry();
    let server = Server::start(&repo);
    let found = server
        .get("/types/app/1.0.0/parameters/?q=frontend")
        .is(200)
        .text();
    assert_contains(
        &found,
        &[
            "id=\"p-service.spec.type\"",
            "name=\"q\" value=\"frontend\"",
        ],
    );
    assert_eq!(found.matches(" id=\"p-").count(), 4);
    let missing = server.get("/types/ci/1.0.0/models/Pipline/").is(404).text();
    assert_contains(missing, &["did you mean Pipeline?"]);
}

#[test]
fn show_prints_the_real_default_in_the_language_of_the_package() {
    let repo = registry();
    let show = |args: &[&str]| {
        charthouse(&[&["show", "-r", repo.arg()], args].concat())
            .exits(0)
            .stdout
    };
    assert_contains(
        show(&["app"]),
        &["service.rules: array = [\"all\"] (documented default: `[]` (see the source))"],
    );
    assert_contains(show(&["ci", "--model", "Job"]), &["manual: bool = True"]);
}
