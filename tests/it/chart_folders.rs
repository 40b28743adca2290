//! Tests that commands give the same results for a chart's folder as for its reference.

use serde_json::json;

use crate::support::*;

const UPSTREAM: &str = "https://charts.example.invalid";

/// Returns a registry with the working folder `web`, which depends on the vendored chart `db` and
/// on `lib` from this registry.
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
    write_web(&repo, "1.0.0").commit("Publish");
    repo.chart_at("charts/lib", "lib", "1.1.0", "")
        .remove("charts/lib/values.schema.json")
        .commit("Take any port");
    repo
}

fn write_web<'a>(repo: &'a Repo, version: &str) -> &'a Repo {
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
    let validate_bad_values = |target, registry| {
        let args = [
            "validate",
            target,
            "-r",
            registry,
            "--set=db.port=x,lib.port=x",
            "--format=json",
        ];
        run(&repo, &args).exits(1).json()
    };
    let expected = validate_bad_values("web", ".");
    assert_eq!(
        column(&expected["findings"], "parameter"),
        ["db.port", "lib.port"]
    );
    assert_eq!(validate_bad_values("./charts/web", "."), expected);
    assert_eq!(validate_bad_values("./charts/web", &server.url), expected);

    // A new version number resolves to the newer `lib`, as it will once it is committed.
    write_web(&repo, "1.0.1");
    for registry in [".", &server.url] {
        assert_eq!(
            column(
                &validate_bad_values("./charts/web", registry)["findings"],
                "parameter"
            ),
            ["db.port"]
        );
    }
}

#[test]
fn a_folder_is_rendered_and_tested_as_its_reference_is() {
    let repo = registry();
    let [folder, reference] = ["./charts/web", "web"].map(|target| {
        let tested = run(&repo, &["test", target, "-r", ".", "--format=json"])
            .exits(0)
            .json();
        let rendered = run(&repo, &["render", target, "-r", ".", "--set=db.port=7"]).exits(0);
        (tested["versions"][0]["cases"].clone(), rendered.stdout)
    });
    assert_eq!(folder, reference);
    assert_eq!(column(&folder.0, "status"), ["passed"]);
    assert_contains(folder.1, &["kind: Database\nport: 7", "chart: lib-1.0.0"]);
}

#[test]
fn a_folder_with_a_missing_dependency_is_an_error() {
    let snapshot = Snapshot::new("chart_folders/missing_dependency");
    let repo = registry();
    let needs = format!("dependencies: [{{name: db, version: 2.0.0, repository: '{UPSTREAM}'}}]\n");
    repo.chart_at("charts/web", "web", "1.0.1", &needs);
    for command in ["validate", "render", "test"] {
        let rejected = run(&repo, &[command, "./charts/web"]).exits(2);
        snapshot.command(&rejected);
    }
    let without_registry = charthouse(&["validate", arg(&repo.path().join("charts/web"))]);
    snapshot.command(&without_registry.exits(2));
}
