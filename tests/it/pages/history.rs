//! Tests the pages that show a type's versions, their differences, their dependencies and their
//! files.

use crate::support::*;

#[track_caller]
fn page(server: &Server, path: &str) -> String {
    let text = server.get(path).is(200).text();
    assert!(text.len() < 1_000_000, "{path} has {} bytes", text.len());
    text
}

/// Serves three versions: 1.1.0 is yanked, and 2.0.0 accepts only one greeting.
fn serve_three_versions() -> (Repo, Server) {
    let repo = Repo::new();
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        repo.chart("app", version);
    }
    let schema = r#"{"properties": {"greeting": {"enum": ["hello"]}}}"#;
    repo.write("types/app/2.0.0/values.schema.json", schema)
        .write("types/app/type.yaml", "yanked: {1.1.0: Loses <data>.}\n")
        .commit("Publish");
    let server = Server::start(&repo);
    (repo, server)
}

#[test]
fn the_timeline_marks_a_break_against_the_last_release_that_is_not_yanked() {
    let (_repo, server) = serve_three_versions();
    let timeline = page(&server, "/types/app/");
    let mark = r#"compare/1.0.0/2.0.0/">Breaking: "#;
    assert_contains(&timeline, &[mark, "Loses &#60;data&#62;."]);
    assert_eq!(timeline.matches("Breaking: ").count(), 1);
    server.get("/types/app/~2/").is(404);
    assert_contains(
        page(&server, "/types/app/compare/1.0.0/2.0.0/"),
        &[
            "<strong>major</strong>",
            r#"<span class="muted witness">with <code>--set greeting="#,
        ],
    );
    assert_contains(
        page(&server, "/types/app/compare/1.0.0/2.0.0/files/"),
        &[
            r#"<tr class="del"><td>3</td><td></td><td>-version:"#,
            r#"<tr class="ins"><td></td><td>3</td><td>+version:"#,
        ],
    );
}

#[test]
fn a_page_without_pagination_has_no_second_page() {
    let (_repo, server) = serve_three_versions();
    for path in [
        "1.0.0",
        "1.0.0/dependencies",
        "1.0.0/try",
        "compare/1.0.0/2.0.0",
    ] {
        page(&server, &format!("/types/app/{path}/"));
        server.get(&format!("/types/app/{path}/~2/")).is(404);
    }
}

#[test]
fn an_imported_version_shows_its_original_date_on_every_page() {
    let repo = Repo::new();
    let manifest = "apiVersion: v2\nname: db\nversion: 1.0.0\n";
    repo.write(
        "types/db/1.0.0/db-1.0.0.tgz",
        pack(&[("db/Chart.yaml", manifest)]),
    )
    .write(
        "types/db/1.0.0/imported.yaml",
        "created: 2019-03-04T05:06:07Z\n",
    )
    .commit("Import");
    let server = Server::start(&repo);
    for path in ["/", "/types/db/", "/types/db/1.0.0/"] {
        assert_contains(page(&server, path), &[">2019-03-04<"]);
    }
}

#[test]
fn the_range_form_resolves_a_range_or_says_why_not() {
    let (_repo, server) = serve_three_versions();
    let submit_range = |spec| page(&server, &format!("/types/app/?range={}", encode(spec)));
    assert_contains(
        submit_range("^1"),
        &["<strong>1.0.0</strong>", "<code>^1</code>"],
    );
    assert_contains(submit_range("^1"), &["It skips 1.1.0 (yanked)."]);
    for (spec, reading) in [("1.0.0", "means exactly 1.0.0."), ("1", "means any 1.x.")] {
        assert_contains(submit_range(spec), &[reading]);
    }
    for spec in ["~1.0", "1.0", "=1.0.0", "latest"] {
        assert!(!submit_range(spec).contains("helm --version"), "{spec}");
    }
    for spec in ["^9", "<b>", "other/app"] {
        let html = submit_range(spec);
        assert!(html.contains(r#"class="unresolved""#) && !html.contains("<b>"));
    }
}

#[test]
fn the_latest_url_and_the_compare_form_redirect() {
    let (_repo, server) = serve_three_versions();
    for (from, to) in [
        ("latest", "../types/app/2.0.0/"),
        (
            "latest/files/?a=b",
            "../../../../types/app/2.0.0/files/?a=b",
        ),
        (
            "compare/1.0.0/latest/files/",
            "../types/app/compare/1.0.0/2.0.0/files/",
        ),
        ("?old=1.0.0&new=2.0.0", "../types/app/compare/1.0.0/2.0.0/"),
    ] {
        let response = server.get(&format!("/types/app/{from}")).is(302);
        assert!(response.header("location").ends_with(to), "{from}");
    }
    server.get("/types/nothing/latest/").is(404);
    server.get("/types/app/?old=x&new=2.0.0").is(400);
}

#[test]
fn a_shared_dependency_is_drawn_once_and_lists_its_dependents() {
    let snapshot = Snapshot::new("pages/history_dependencies");
    let repo = Repo::new();
    repo.chart("base", "1.0.0")
        .chart_with("middle", "1.0.0", &[("base", "~1.0")])
        .chart_with("top", "1.0.0", &[("base", "^1"), ("middle", "1.x")])
        .commit("Publish");
    let server = Server::start(&repo);
    let top = page(&server, "/types/top/1.0.0/dependencies/");
    assert_eq!(top.matches("<rect").count(), 3);
    assert_contains(&top, &[">~1.0</text>", ">^1</text>"]);
    snapshot.page("dependencies of top", &top);
    assert_contains(
        page(&server, "/types/base/1.0.0/dependencies/"),
        &["middle/1.0.0/dependencies/", "top/1.0.0/dependencies/"],
    );
}

#[test]
fn long_wide_and_binary_files_are_shown_within_the_page_size_limit() {
    let repo = Repo::new();
    repo.chart("app", "1.0.0").chart("app", "1.0.1");
    repo.write("types/app/1.0.1/long.csv", "<<<<<<<<,é\n".repeat(30_000))
        .write("types/app/1.0.1/wide.csv", "<".repeat(400_000))
        .write("types/app/1.0.1/a b#.bin", [0, 159])
        .commit("Publish");
    let server = Server::start(&repo);
    let show = |rest: &str| page(&server, &format!("/types/app/1.0.1/{rest}"));
    assert_contains(show("files/"), &["templates/</summary>", "a%20b%23.bin/"]);
    assert_contains(show("source/a%20b%23.bin/"), &["binary", "/files/a%20b%23"]);
    assert_contains(
        show("source/templates/configmap.yaml/"),
        &[r#""k">kind<"#, r#""t">{{ .Release.Name }}<"#, r#"id="L7""#],
    );
    assert_contains(show("source/wide.csv/"), &["lines are truncated"]);
    assert!(!show("source/long.csv/").contains(r#"id="L3000""#));
    assert_contains(show("source/long.csv/~2/"), &[r#"id="L3000""#]);
    let compared = page(&server, "/types/app/compare/1.0.0/1.0.1/files/");
    assert_contains(compared, &["Show the difference", "This file is binary"]);
}
