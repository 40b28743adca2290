//! Tests the home page, a version's overview with its README, and the problems page.

use crate::support::*;

#[track_caller]
fn page(server: &Server, path: &str) -> String {
    let text = server.get(path).is(200).text();
    assert!(text.len() < 1_000_000, "{path} has {} bytes", text.len());
    text
}

#[track_caller]
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = text.split_once(start).unwrap();
    rest.split_once(end).unwrap().0
}

#[track_caller]
fn assert_absent(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part} is in:\n{text}");
    }
}

#[test]
fn the_home_page_lists_filters_searches_and_paginates_types() {
    let snapshot = Snapshot::new("pages/home_empty");
    let repo = Repo::new();
    repo.write("README.md", "Soon.").commit("Start");
    let server = Server::start(&repo);
    for path in ["/", "/problems/"] {
        snapshot.page(path, &page(&server, path));
    }

    for number in 0..51 {
        repo.chart(&format!("c{number:02}"), "1.0.0");
    }
    repo.commit("Publish");
    repo.chart_at("types/redis/1.0.0", "redis", "1.0.0", "keywords: [Cache]\n")
        .template("web", "v1", &["Service"])
        .commit("Publish more");
    server.sync();
    let results = |path| between(&page(&server, path), "id=\"results\"", "<aside").to_owned();
    assert_contains(results("/"), &["53 types", ">c49<", "~2/"]);
    assert_absent(&results("/"), &[">c50<"]);
    assert_contains(results("/~2/"), &["\"../types/c50/1.0.0/\""]);
    let with_body = server.request("GET", "/", &[], b"q=redis");
    assert_eq!(with_body.text(), server.get("/").text());
    assert_contains(results("/?kind=dm"), &[">1 type<", ">web<"]);
    assert_contains(results("/?keyword=cache"), &[">1 type<", ">redis<"]);
    assert_contains(results("/?q=redi"), &[">1 type<", ">redis<"]);
    assert_contains(results("/?q=greeting"), &["/parameters/", "<code>greeting"]);
    snapshot.page("no results", &results("/?q=redis&kind=dm"));
    assert_contains(results("/?kind=helm"), &["offset=50"]);
    assert_contains(results("/?kind=helm&offset=50"), &["52 types", ">c50<"]);
    assert_absent(
        &page(&server, "/?q=%22%3E%3Cb%3E&keyword=%22%3E%3Cb%3E"),
        &["<b>"],
    );
    server.get("/~3/").is(404);
    server.get("/?kind=npm").is(400);
}

#[test]
fn a_readme_is_sanitized_and_its_links_point_into_the_archive() {
    let readme = r#"# Main
[up](#main) [values](./values.yaml#L1) [gone](../other.md) [run](javascript:alert(1)) [host](//example.com/a)
![logo](a%20b.svg) ![badge](https://example.com/b.png) [![inner](https://example.com/c.png)](https://example.com/d)

<script>alert(1)</script><style>p {}</style><form><input name="q"></form>
<p id="results" class="banner" style="color: red" onclick="alert(1)" title='"><script>'>text</p>
<img src="x" alt="<script>alert(1)</script>" onerror="alert(1)"></article></div></main>

| a |
|---|
| b |
"#;
    let repo = Repo::new();
    let metadata = "home: javascript:alert(1)\nsources: [https://example.com/src]\nkeywords: ['<i>']\n\
        maintainers: [{name: '<i>', url: 'data:text/html,a'}]\n";
    repo.chart_at("types/a/1.0.0", "a", "1.0.0", metadata)
        .write("types/a/1.0.0/README.md", readme)
        .write("types/a/1.0.0/a b.svg", "<svg/>")
        .commit("Publish");
    let page = page(&Server::start(&repo), "/types/a/1.0.0/");
    let readme = between(&page, "<article", "</article>");
    assert_contains(
        readme,
        &[
            "id=\"user-content-main\"",
            "href=\"#user-content-main\">up",
            "href=\"../../../types/a/1.0.0/source/values.yaml/#L1\"",
            "not in the registry.\">gone</span> <span>run</span> <span title=",
            "src=\"data:image/svg+xml;base64,PHN2Zy8+\"",
            "href=\"https://example.com/b.png\"",
            "<span class=\"unloaded\">inner</span></a>",
            "</table></div>",
        ],
    );
    let active = [
        "<script",
        "style",
        "<form",
        "<input",
        "onclick",
        "onerror",
        "src=\"http",
    ];
    assert_absent(readme, &active);
    assert_absent(readme, &["\"results\"", "banner", "</main>"]);
    let sidebar = between(&page, "<aside", "</aside>");
    assert_contains(
        sidebar,
        &["href=\"https://example.com/src\"", "archives/a/a-1.0.0.tgz"],
    );
    assert_absent(sidebar, &["<i>", "href=\"javascript", "href=\"data"]);
}

#[test]
fn a_huge_or_deeply_nested_readme_is_split_or_truncated() {
    let readmes = [
        "A line of text.\n\n".repeat(50_000),
        "&".repeat(400_000),
        "<div>".repeat(90_000),
        ">".repeat(100_000),
        format!(
            "<p><b title=\"{}\"></p>{}",
            "a".repeat(100_000),
            "<p>a</p>".repeat(40_000)
        ),
        "![a](a.png) ".repeat(20_000),
    ];
    let repo = Repo::new();
    for (number, readme) in readmes.iter().enumerate() {
        repo.chart("a", &format!("1.0.{number}"))
            .write(&format!("types/a/1.0.{number}/README.md"), readme)
            .write(&format!("types/a/1.0.{number}/a.png"), [0; 100_000]);
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    for number in 0..readmes.len() {
        let page = page(&server, &format!("/types/a/1.0.{number}/"));
        assert!(
            page.contains("source/README.md/\">Read the rest") || page.contains("/~2/\">2</a>"),
            "{number}"
        );
    }
}

#[test]
fn usage_commands_match_the_kind_and_quote_text_from_the_package() {
    let schema = r#"{"required": ["db", "$(a).b", "greeting"], "properties": {
        "db": {"type": "object", "required": ["port"], "properties": {"port": {"type": "integer", "minimum": 80}}},
        "$(a).b": {"type": "string", "examples": ["it's"]},
        "tls": {"type": "object", "required": ["key"], "properties": {"key": {"type": "string"}}}}}"#;
    let repo = Repo::new();
    repo.chart("a", "1.0.0")
        .write("types/a/1.0.0/values.schema.json", schema)
        .chart_at("types/lib/1.0.0", "lib", "1.0.0", "type: library\n")
        .template("web", "v1", &["Service"])
        .write(
            "types/k/1.0.0/kcl.mod",
            "[package]\nname = \"k\"\nversion = \"1.0.0\"\n",
        )
        .write("types/k/1.0.0/main.k", "a = 1\n")
        .commit("Publish");
    let server = Server::start(&repo);
    let usage = |name| {
        let page = page(&server, &format!("/types/{name}/1.0.0/"));
        let usage = between(&page, "class=\"usage\"", "</section>");
        usage.replace("&#39;", "'").replace("&#34;", "\"")
    };
    assert_contains(
        usage("a"),
        &[
            "/a --version 1.0.0",
            "--set-json 'db.port=80'",
            r#"--set-json '$(a)\.b="it'\''s"'"#,
            "/get/a:=1.0.0",
        ],
    );
    assert_absent(&usage("a"), &["tls.key=", "greeting=", "db={"]);
    server.get("/get/a:=1.0.0").is(302);
    assert_absent(&usage("lib"), &["helm install"]);
    assert_contains(usage("lib"), &["repository: http://127.0.0.1"]);
    assert_contains(usage("web"), &["type: web:v1.0.0"]);
    assert_contains(
        usage("k"),
        &["k = { oci = \"oci://127.0.0.1", "tag = \"1.0.0\""],
    );
}

#[test]
fn the_problems_page_links_to_the_affected_versions() {
    let snapshot = Snapshot::new("pages/home_problems");
    let repo = Repo::new();
    repo.chart("drifts", "1.0.0")
        .chart("leaks", "1.0.0")
        .write("types/leaks/1.0.0/README.md", "hunter2")
        .chart("broken", "1.0.0")
        .write("types/broken/1.0.0/values.yaml", "a: [")
        .commit("Publish");
    repo.write("types/drifts/1.0.0/values.yaml", "a: 2\n")
        .write(
            "types/leaks/type.yaml",
            "removed: {1.0.0: Had a password.}\n",
        )
        .write("charthouse.yaml", "nmae: a\n")
        .commit("Spoil");
    let server = Server::start(&repo);
    let problems = page(&server, "/problems/");
    assert_contains(
        between(&problems, "<h3>Settings and", "<h3>Withheld"),
        &["nmae"],
    );
    assert_contains(
        between(&problems, "<h3>Withheld", "<h3>Drifted"),
        &["../types/broken/1.0.0/"],
    );
    assert_contains(
        between(&problems, "<h3>Drifted", "</main>"),
        &["../types/drifts/1.0.0/"],
    );
    let withheld = page(&server, "/types/broken/1.0.0/");
    snapshot.page("a withheld version", &withheld);
    let removed = page(&server, "/types/leaks/1.0.0/");
    snapshot.page("a removed version", &removed);
    snapshot.page("problems", &problems);
    assert_absent(&(withheld + &removed), &["hunter2", "helm install", ".tgz"]);
}
