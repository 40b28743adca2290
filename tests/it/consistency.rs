//! Tests that the API, the pages and the commands agree wherever they show the same information.

use crate::support::*;

const CRD: &str = "
kind: CustomResourceDefinition
spec:
  group: example.com
  names: {kind: Backup}
  version: v1
  validation: {openAPIV3Schema: {properties: {size: {type: integer}}}}
";

/// Serves two versions of a chart. The second drops a value, which is likely to break its users.
fn serve_two_versions() -> (Repo, Server) {
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .chart("app", "1.1.0")
        .write("types/app/1.0.0/values.yaml", "greeting: hi\nold: 1\n")
        .write(
            "types/app/1.0.0/templates/old.yaml",
            "# {{ .Values.old }}\n",
        )
        .write("types/app/1.1.0/values.yaml", "greeting: hi")
        .write("types/app/1.1.0/crds/backup.yaml", CRD)
        .write("types/app/1.1.0/logo.avif", b"\0\xff")
        .commit("Publish");
    let server = Server::start(&repo);
    (repo, server)
}

#[test]
fn a_likely_break_is_possibly_breaking_on_the_page_and_in_diff() {
    let (_repo, server) = serve_two_versions();
    let summary = "Overall: possibly breaking changes, which need a major bump if they break \
                   users, and a minor bump if not.";
    let diff = charthouse(&["diff", "app:1.0.0", "1.1.0", "--registry", &server.url]);
    assert_eq!(diff.exits(0).stdout.lines().last(), Some(summary));
    let page = server.get("/types/app/compare/1.0.0/1.1.0/").is(200).text();
    let page = page.replace("<strong>", "").replace("</strong>", "");
    assert_contains(&page, &[summary]);
    let files = server.get("/types/app/compare/1.0.0/1.1.0/files/").text();
    assert_contains(files, &["<td>\\ No newline at end of file</td>"]);
    let json = server.json("/api/v1/diff?old=app:1.0.0&new=app:1.1.0");
    assert_eq!(json["requiredBump"], "minor");
}

#[test]
fn routes_ignore_unrelated_parameters_and_the_home_page_parses_them_like_the_api() {
    let (_repo, server) = serve_two_versions();
    server
        .get("/api/v1/types/app/1.1.0/models?kind=jar")
        .is(200);
    assert_eq!(server.json("/api/v1/types?kind=Helm")["total"], 1);
    let home = server.get("/?kind=+Helm&limit=x&q=+").is(200).text();
    assert_contains(home, &[">1 type<", r#"name="kind" value="helm""#]);
}

#[test]
fn the_try_page_finds_a_model_by_its_name_as_the_api_does() {
    let (_repo, server) = serve_two_versions();
    let form = format!("model=Backup&values={}", encode("size: big"));
    let page = server.post("/types/app/1.1.0/try/", form).is(200).text();
    assert_contains(page, &["1 error.", "Backup.v1.example.com/#p-size"]);
}

#[test]
fn an_image_that_a_readme_can_show_is_served_as_an_image() {
    let (_repo, server) = serve_two_versions();
    let image = server.get("/api/v1/types/app/1.1.0/files/logo.avif");
    assert_eq!(image.is(200).header("content-type"), "image/avif");
}

#[test]
fn a_request_that_is_cached_or_matches_no_route_is_counted_under_its_group() {
    let (_repo, server) = serve_two_versions();
    for path in [
        "/api/none",
        "/index.yaml",
        "/index.yaml",
        "/types",
        "/types/app/",
    ] {
        server.get(path);
    }
    assert_contains(
        server.get("/metrics").text(),
        &[
            "{route=\"api\",status=\"404\"} 1\n",
            "{route=\"index\",status=\"200\"} 2\n",
            "{route=\"other\",status=\"404\"} 1\n",
            "{route=\"pages\",status=\"200\"} 1\n",
        ],
    );
}
