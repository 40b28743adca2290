//! A chart's folder gives the answers that its reference gives.

use serde_json::json;

use crate::support::*;

const UPSTREAM: &str = "https://charts.example.invalid";

/// `web` is a working folder. It needs `db`, which is vendored, and `lib` from this registry.
fn registry() -> Repo {
    let repo = Repo::new();
    let schema = json!({"properties": {"port": {"type": "integer"}}}).to_string();
    let db = pack(&[
        (
            "db/Chart.yaml",
            "apiVersion: v2\nname: db\nversion: 1.0.0\n",
        ),
        ("db/values.yaml", "port: 1\n"),
        ("db/values.schema.json", &schema),
        (
            "db/templates/a.yaml",
            "kind: Database\nport: {{ .Values.port }}\n",
        ),
    ]);
    repo.write("charthouse.yaml", "sources: [charts/*]\n")
        .write("vendor/charts.example.invalid/db/db-1.0.0.tgz", db)
        .chart_at("charts/lib", "lib", "1.0.0", "")
        .write("charts/lib/values.schema.json", &schema);
    web(&repo, "1.0.0").commit("Publish");
    repo.chart_at("charts/lib", "lib", "1.1.0", "")
        .remove("charts/lib/values.schema.json")
        .commit("Take any port");
    repo
}

fn web<'a>(repo: &'a Repo, version: &str) -> &'a Repo {
    let needs = format!(
        "dependencies:\n- {{name: db, version: 1.0.0, repository: '{UPSTREAM}'}}\n- {{name: lib, version: ^1}}\n"
    );
    repo.chart_at("charts/web", "web", version, &needs)
}

fn run(repo: &Repo, args: &[&str]) -> Run {
    charthouse_with(args, |command| command.current_dir(repo.path()))
}

#[test]
fn a_folder_is_validated_against_the_dependencies_of_its_reference() {
    let repo = registry();
    let server = Server::start(&repo);
    let refused = |what, registry| {
        let args = [
            "validate",
            what,
            "-r",
            registry,
            "--set=db.port=x,lib.port=x",
            "--format=json",
        ];
        run(&repo, &args).exits(1).json()
    };
    let expected = refused("web", ".");
    assert_eq!(
        column(&expected["findings"], "parameter"),
        ["db.port", "lib.port"]
    );
    assert_eq!(refused("./charts/web", "."), expected);
    assert_eq!(refused("./charts/web", &server.url), expected);

    // A new version number resolves to the newer `lib`, as it will once it is committed.
    web(&repo, "1.0.1");
    for registry in [".", &server.url] {
        assert_eq!(
            column(&refused("./charts/web", registry)["findings"], "parameter"),
            ["db.port"]
        );
    }
}

#[test]
fn a_folder_is_rendered_and_tested_as_its_reference_is() {
    let repo = registry();
    if tool("helm").is_none() {
        return;
    }
    let [folder, reference] = ["./charts/web", "web"].map(|what| {
        let tested = run(&repo, &["test", what, "-r", ".", "--format=json"])
            .exits(0)
            .json();
        let rendered = run(&repo, &["render", what, "-r", ".", "--set=db.port=7"]).exits(0);
        (tested["versions"][0]["cases"].clone(), rendered.stdout)
    });
    assert_eq!(folder, reference);
    assert_eq!(column(&folder.0, "status"), ["passed"]);
    assert_contains(folder.1, &["kind: Database\nport: 7", "chart: lib-1.0.0"]);
}

#[test]
fn values_are_not_accepted_without_a_dependency() {
    let snapshot = Snapshot::new("folders/missing_dependency");
    let repo = registry();
    let needs = format!("dependencies: [{{name: db, version: 2.0.0, repository: '{UPSTREAM}'}}]\n");
    repo.chart_at("charts/web", "web", "1.0.1", &needs);
    for command in ["validate", "render", "test"] {
        let refusal = run(&repo, &[command, "./charts/web"]).exits(2);
        snapshot.command(&refusal);
    }
    let alone = charthouse(&["validate", arg(&repo.path().join("charts/web"))]);
    snapshot.command(&alone.exits(2));
}
