//! Tests search, which ranks names first, and then keywords, descriptions and READMEs.

use crate::support::*;

#[test]
fn search_ranks_by_field_and_matches_prefixes_and_typos() {
    let repo = Repo::new();
    repo.chart("postgres", "1.0.0")
        .chart("postgres-exporter", "1.0.0")
        .chart_at("types/c-keyword/1.0.0", "c-keyword", "1.0.0", "keywords: [postgres]\n")
        .chart("b-description", "1.0.0")
        .write("types/b-description/1.0.0/Chart.yaml", "apiVersion: v2\nname: b-description\nversion: 1.0.0\ndescription: Backs up Postgres.\n")
        .chart("a-readme", "1.0.0")
        .write("types/a-readme/1.0.0/README.md", "Needs postgres, postgres and more postgres.\n")
        .template("web-tier", "v1", &["Service"])
        .chart("web", "1.0.0")
        .commit("Publish");
    let server = Server::start(&repo);
    let found = |query: &str| {
        column(
            &server.json(&format!("/api/v1/search?q={query}"))["results"],
            "name",
        )
    };
    assert_eq!(
        found("postgres"),
        [
            "postgres",
            "postgres-exporter",
            "c-keyword",
            "b-description",
            "a-readme"
        ]
    );
    for words in ["postg", "POSTGRES", "postgers", "postgrs"] {
        assert_eq!(
            found(words)[..2],
            ["postgres", "postgres-exporter"],
            "{words}"
        );
    }
    assert_eq!(found("postgres+exporter")[0], "postgres-exporter");
    assert_eq!(found("web"), ["web", "web-tier"]);
    assert_eq!(found("web&kind=dm"), ["web-tier"]);
    assert!(found("zebra").is_empty());
    for words in [
        "\"postgres",
        "(postgres",
        "postgres*",
        "postgres^",
        "postgres\0",
    ] {
        assert_eq!(found(&encode(words))[0], "postgres", "{words}");
    }
    server
        .get(&format!("/api/v1/search?q={}", "a".repeat(600)))
        .problem(400, "invalid-request");

    repo.chart("a-readme", "2.0.0")
        .chart("zebra", "1.0.0")
        .commit("Publish more");
    server.sync();
    assert_eq!(found("zebra"), ["zebra"]);
    assert_eq!(
        found("postgres"),
        [
            "postgres",
            "postgres-exporter",
            "c-keyword",
            "b-description"
        ]
    );
}

#[test]
fn search_finds_parameters_and_models_and_links_to_their_rows() {
    let snapshot = Snapshot::new("search/parameters");
    let repo = Repo::new();
    let values = "persistence:\n  storageClass: fast\n";
    let attributes: String = (0..1100).map(|n| format!("    a{n}: int\n")).collect();
    let long = "Long".repeat(12);
    let schemas = format!("schema Server:\n{attributes}\nschema {long}:\n    a0: int\n");
    repo.chart("store", "1.0.0")
        .write("types/store/1.0.0/values.yaml", values)
        .chart("nested", "1.0.0")
        .write(
            "types/nested/1.0.0/values.yaml",
            "db:\n  persistence:\n    storageClass: a\n",
        )
        .chart("apart", "1.0.0")
        .write(
            "types/apart/1.0.0/values.yaml",
            "persistence: true\nstorageClass: a\n",
        )
        .chart("web-server", "1.0.0")
        .write(
            "types/app/1.0.0/kcl.mod",
            "[package]\nname = \"app\"\nversion = \"1.0.0\"\n",
        )
        .write("types/app/1.0.0/main.k", schemas)
        .commit("Publish");
    let server = Server::start(&repo);
    let results = |query: &str| server.json(&format!("/api/v1/search?q={query}"))["results"].take();
    let found = |query: &str| column(&results(query), "name");
    assert_eq!(
        found("persistence.storageClass"),
        ["store", "nested", "apart"]
    );
    assert_eq!(
        results("persistence.sto")[0]["matches"][0]["model"],
        "parameters"
    );
    assert_eq!(found("storageclass"), ["apart", "nested", "store"]);
    assert_eq!(found("Server"), ["app", "web-server"]);
    assert_eq!(found("server"), ["web-server", "app"]);
    assert_eq!(found(&long), ["app"]);
    assert_eq!(results("a1099")[0]["matches"][0]["path"], "a1099");
    assert_eq!(
        results("store+storageClass")[0]["matches"],
        serde_json::json!([{
            "model": "parameters",
            "path": "persistence.storageClass",
            "url": "types/store/1.0.0/parameters/?row=persistence.storageClass#p-persistence.storageClass",
        }])
    );
    assert_eq!(
        results("Server")[0]["matches"],
        serde_json::json!([{"model": "Server", "path": null, "url": "types/app/1.0.0/models/Server/"}])
    );
    let printed = charthouse(&["search", "storageClass", "--registry", repo.arg()]).exits(0);
    snapshot.command(&printed);

    repo.chart("store", "2.0.0").commit("Drop the parameter");
    server.sync();
    assert_eq!(found("storageClass"), ["apart", "nested"]);
}

#[test]
fn a_match_links_to_the_page_that_contains_its_row() {
    let repo = Repo::new();
    let values: String = (0..3000).map(|n| format!("k{n}: 1\n")).collect();
    repo.chart("big", "1.0.0")
        .write("types/big/1.0.0/values.yaml", values)
        .commit("Publish");
    let server = Server::start(&repo);
    let found = server.json("/api/v1/search?q=k2999");
    let url = found["results"][0]["matches"][0]["url"].as_str().unwrap();
    let (page, anchor) = url.split_once('#').unwrap();
    let has_row = |page: &str| {
        (server.get(&format!("/{page}")).is(200).text()).contains(&format!("id=\"{anchor}\""))
    };
    assert!(has_row(page));
    assert!(!has_row("types/big/1.0.0/parameters/"));
}

#[test]
fn a_type_is_still_found_after_a_version_with_identical_files_is_removed() {
    let repo = Repo::new();
    repo.template("disk", "1.0.0", &["Service"])
        .commit("Publish");
    let server = Server::start(&repo);
    let total = || server.json("/api/v1/search?q=disk")["total"].take();
    assert_eq!(total(), 1);
    repo.template("disk", "1.0.1", &["Service"])
        .commit("Publish the same files");
    server.sync();
    repo.write("types/disk/type.yaml", "removed: {1.0.0: A mistake.}\n")
        .commit("Remove");
    server.sync();
    assert_eq!(server.version("disk", "1.0.0")["state"], "removed");
    wait_for("the type to be found", || (total() == 1).then_some(()));
}
