//! Search: names first, then keywords, descriptions and READMEs.

use crate::support::*;

#[test]
fn ranks_by_where_a_word_is_and_forgives_prefixes_and_typos() {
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
