//! Tests `charthouse test` and `check --render`.

use crate::support::*;

const TEMPLATE: &str = "\
resources:
- name: web
  type: Service
  properties:
    ports: [{{ properties['port'] }}]
    labels: {a.b/c: front}
";
const CASES: &str = "\
cases:
  - name: sets the port
    values: {port: 81}
    assert:
      - {select: {type: Service, name: web}, count: 1}
      - {path: 'properties.ports[0]', equals: 81}
      - {path: 'properties.labels.\"a.b/c\"', matches: ^fr}
      - {path: properties.host, exists: false}
  - name: wants a number
    values: {port: many}
    refused: port
";

fn registry(cases: &str) -> Repo {
    let repo = Repo::new();
    let schema = "info: {title: Web, description: A service.}\nrequired: [port]\nproperties:\n  port: {type: integer}\n";
    let example = "resources:\n- {name: x, type: web.jinja, properties: {port: 80}}\n";
    repo.write("types/web/1.0.0/web.jinja", TEMPLATE)
        .write("types/web/1.0.0/web.jinja.schema", schema)
        .write("types/web/1.0.0/example.yaml", example)
        .write(
            "types/web/1.0.0/tests/other_test.yaml",
            "suite: x\ntests: [{it: y}]\n",
        )
        .write("types/web/1.0.0/tests/cases.yaml", cases);
    repo
}

fn run(repo: &Repo, args: &[&str]) -> Run {
    charthouse_with(args, |command| command.current_dir(repo.path()))
}

#[test]
fn test_runs_the_defaults_examples_and_cases_of_uncommitted_versions() {
    let snapshot = Snapshot::new("test_cases/skipped_defaults");
    let repo = registry(CASES);
    for target in ["--all", "web:1.0.0", "./types/web/1.0.0"] {
        let report = run(&repo, &["test", target, "--format", "json"])
            .exits(0)
            .json();
        let cases = &report["versions"][0]["cases"];
        assert_eq!(
            column(cases, "case"),
            [
                "defaults",
                "example.yaml",
                "sets the port",
                "wants a number"
            ]
        );
        assert_eq!(
            column(cases, "status"),
            ["skipped", "passed", "passed", "passed"]
        );
        snapshot.value("reason", &cases[0]["reason"]);
    }
}

#[test]
fn a_false_or_malformed_assertion_is_reported_with_its_line() {
    let snapshot = Snapshot::new("test_cases/failures");
    for (original, replacement, line) in [
        ("count: 1", "count: 2", 5),
        ("equals: 81", "equals: 82", 6),
        ("^fr", "^back", 7),
        ("exists: false", "exists: true", 8),
        ("{path: properties.host", "{select: {name: x}, path: a", 8),
        ("port: many", "port: 1", 9),
        ("refused: port", "refused: colour", 9),
        ("equals: 81", "equal: 81", 6),
        (", equals: 81", "", 6),
        ("^fr", "'('", 7),
        ("properties.host", "a..b", 8),
    ] {
        let failed = run(&registry(&CASES.replace(original, replacement)), &["test"]).exits(1);
        snapshot.command(&failed);
        assert_contains(
            failed.stdout,
            &["case-failed", &format!("tests/cases.yaml:{line}:")],
        );
    }
}

#[test]
fn the_deploy_command_gets_each_rendering_and_a_missing_tool_is_an_error() {
    let snapshot = Snapshot::new("test_cases/deploy_failure");
    let repo = registry(CASES);
    run(&repo, &["test", "--deploy", "grep -q Service"]).exits(0);
    snapshot.command(&run(&repo, &["test", "--deploy", "grep -q 81"]).exits(1));
    run(&repo, &["test", "--deploy", "./absent"]).exits(2);
    repo.chart("app", "1.0.0");
    charthouse_with(&["test"], |command| {
        command
            .current_dir(repo.path())
            .env("CHARTHOUSE_HELM", "/absent/helm")
    })
    .exits(2);
}

#[test]
fn a_deploy_command_that_hangs_fails_its_case_and_leaves_nothing_running() {
    let snapshot = Snapshot::new("test_cases/deploy_timeout");
    let (repo, folder) = (registry("cases: []\n"), temp_dir());
    let pid = folder.path().join("pid");
    let command = format!("echo waiting; sleep 600 & echo $! > {}; wait", arg(&pid));
    let hung = run(&repo, &["test", "--deploy", &command, "--timeout", "5"]);
    snapshot.command(&hung.exits(1));
    let pid = std::fs::read_to_string(pid).unwrap();
    wait_for("the command's child to end", || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
        (!stat.is_ok_and(|text| text.contains("(sleep) S"))).then_some(())
    });
}

#[test]
fn a_reference_without_a_match_exits_1() {
    let repo = registry(CASES);
    for (reference, code) in [("web:9", "no-match"), ("wbe", "type-not-found")] {
        let failed = run(&repo, &["test", reference, "--format", "json"]);
        assert_eq!(failed.exits(1).json()["code"], code);
    }
}

#[test]
fn a_library_change_shows_in_the_rendered_diff_of_each_dependent() {
    let repo = Repo::new();
    let write_library = |version: &str, body: &str| {
        let folder = format!("types/common/{version}");
        repo.chart_at(&folder, "common", version, "type: library\n")
            .remove(&format!("{folder}/templates"))
            .write(
                &format!("{folder}/templates/_team.tpl"),
                format!("{{{{ define \"team\" }}}}{body}{{{{ end }}}}"),
            );
    };
    let write_dependent = |name: &str, version: &str, range: &str| {
        let secret = "kind: Secret\napiVersion: v1\nmetadata: {name: s}\nstringData:\n  team: {{ include \"team\" . }}\n  key: x{{ randAlpha 20 }}\n";
        repo.chart_with(name, version, &[("common", range)]).write(
            &format!("types/{name}/{version}/templates/secret.yaml"),
            secret,
        );
    };
    let check = |format| {
        run(
            &repo,
            &[
                "check",
                "--base",
                "main",
                "--render",
                "--dependents",
                "--format",
                format,
            ],
        )
    };
    write_library("1.0.0", "red");
    write_dependent("api", "1.0.0", "^1.0.0");
    write_dependent("web", "1.0.0", "1.0.0");
    repo.commit("Start");

    write_library("1.0.1", "blue");
    let rendered = &check("json").exits(0).json()["rendered"];
    assert_eq!(column(rendered, "name"), ["api", "web"]);
    assert_eq!(column(rendered, "effect"), ["changed", "changed"]);
    for diff in column(rendered, "diff") {
        assert_contains(
            diff,
            &["-  team: red\n+  team: blue\n   key: (differs each time)"],
        );
    }
    for format in ["text", "markdown"] {
        assert_contains(
            check(format).stdout,
            &["web:1.0.0 with common 1.0.1", "+  team: blue"],
        );
    }

    write_library("1.0.1", "{{ fail \"no team\" }}");
    assert_contains(
        check("text").exits(1).stdout,
        &[
            "bump-too-small",
            "in api:1.0.0, the new version refuses these values: no team",
        ],
    );

    repo.remove("types/common/1.0.1");
    write_dependent("web", "1.0.1", "1.0.0");
    let rendered = &check("json").exits(0).json()["rendered"];
    assert_eq!(column(rendered, "effect"), ["relabelled"]);
    assert_contains(&rendered[0]["diff"], &["+  chart: web-1.0.1"]);

    repo.write(
        "types/web/1.0.1/templates/host.yaml",
        "# {{ required \"give a host\" .Values.host }}\n",
    )
    .write("types/web/1.0.1/.helmignore", "ci/\n")
    .write("types/web/1.0.1/ci/host-values.yaml", "host: a\n");
    let report = run(&repo, &["test", "web", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(
        column(&report["versions"][0]["cases"], "status"),
        ["skipped", "passed"]
    );
}

#[test]
fn a_dependent_that_cannot_embed_the_new_version_is_reported() {
    let repo = Repo::new();
    repo.chart("db", "1.0.0")
        .chart_with("app", "1.0.0", &[("db", "^1")])
        .commit("Start");
    // This path is within the limit in `db`, but not under `charts/` in `app`.
    repo.chart("db", "1.0.1")
        .write(&format!("types/db/1.0.1/{}file", "d/".repeat(63)), "");
    let check = ["check", "--base", "main", "--render", "--format", "json"];
    run(&repo, &check).exits(0);
    let report = run(&repo, &[&check[..], &["--dependents"]].concat())
        .exits(1)
        .json();
    assert_contains(
        &find(&report["findings"], "rule", "render-failed")["message"],
        &[
            "app:1.0.0 can't embed this version: charts/db-1.0.1/d/",
            "nested deeper",
        ],
    );
}
