//! Tests small inputs that could take a lot of time or memory. Each one is still served, and the
//! skipped work is reported.

use serde_json::{Map, Value, json};

use crate::support::*;

fn check(repo: &Repo) -> Value {
    let run = charthouse(&["check", repo.arg(), "--all", "--format=json"]);
    run.exits(1).json()["findings"].take()
}

fn messages(findings: &Value, rule: &str) -> Vec<String> {
    let all = findings.as_array().unwrap().iter();
    let matching: Value = all
        .filter(|finding| finding["rule"] == rule)
        .cloned()
        .collect();
    column(&matching, "message")
}

/// Returns a schema with a pattern of about 50,000 ranges for each of `numbers`.
fn patterns(numbers: std::ops::Range<usize>) -> String {
    let property = |n| {
        (
            format!("p{n}"),
            json!({"pattern": format!(r"^\p{{L}}{{1,60}}x{n}$")}),
        )
    };
    json!({"properties": numbers.map(property).collect::<Map<_, _>>()}).to_string()
}

fn write_module(repo: &Repo, version: &str, code: &str) {
    let manifest = format!("[package]\nname = \"app\"\nversion = \"{version}\"\n");
    repo.write(&format!("types/app/{version}/kcl.mod"), manifest)
        .write(&format!("types/app/{version}/main.k"), code);
}

#[test]
fn patterns_over_their_limit_are_a_finding_and_the_version_is_served() {
    let snapshot = Snapshot::new("costly_input/patterns");
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .chart("app", "1.0.1")
        .write("types/app/1.0.1/values.schema.json", patterns(0..500))
        .template("disk", "1.0.0", &["Service"])
        .write("types/disk/1.0.0/disk.jinja.schema", patterns(0..60))
        .commit("Publish");
    let findings = check(&repo);
    assert_eq!(messages(&findings, "too-costly").len(), 2);
    snapshot.value("finding", find(&findings, "rule", "too-costly"));
    assert_eq!(messages(&findings, "defaults-invalid"), [""; 0]);

    let mut server = Server::start(&repo);
    server.restart();
    for id in ["app/1.0.1", "disk/1.0.0"] {
        assert_eq!(
            server.json(&format!("/api/v1/types/{id}"))["state"],
            "published"
        );
        let validation = server
            .post(&format!("/api/v1/types/{id}/validate"), "{}")
            .json();
        assert_eq!(validation["ok"], false);
        snapshot.value("validation", validation);
    }
    let changes = &server.json("/api/v1/diff?old=app:1.0.0&new=app:1.0.1")["changes"];
    assert_eq!(column(changes, "impact"), ["unknown"]);
    snapshot.value("changes", changes);
}

#[test]
fn the_schemas_of_subcharts_share_the_limit_on_patterns() {
    let snapshot = Snapshot::new("costly_input/subchart_patterns");
    let repo = Repo::new();
    repo.chart("app", "1.0.0");
    // The second subchart reaches the limit by itself, since a pattern counts as at least 400
    // ranges.
    for (n, count) in [(0, 1), (1, 5000)] {
        let folder = format!("types/app/1.0.0/charts/c{n}");
        let property = |index| {
            (
                format!("p{index}"),
                json!({"pattern": format!("^{n}-{index}")}),
            )
        };
        let schema = json!({"properties": (0..count).map(property).collect::<Map<_, _>>()});
        repo.chart_at(&folder, &format!("c{n}"), "1.0.0", "")
            .write(&format!("{folder}/values.schema.json"), schema.to_string());
    }
    repo.commit("Publish");
    snapshot.value("message", &messages(&check(&repo), "too-costly")[0]);
}

#[test]
fn a_hundred_undeclared_parameters_are_listed_and_the_rest_are_counted() {
    let repo = Repo::new();
    let declared: Map<_, _> = (0..2000).map(|n| (format!("key{n}"), json!({}))).collect();
    let schema = json!({"additionalProperties": false, "properties": declared}).to_string();
    let reads = |root| {
        (0..2000)
            .map(|n| format!("# {{{{ {root}.kye{n} }}}}\n"))
            .collect::<String>()
    };
    repo.chart("app", "1.0.0")
        .remove("types/app/1.0.0/templates")
        .write("types/app/1.0.0/values.schema.json", &schema)
        .write("types/app/1.0.0/templates/a.yaml", reads(".Values"))
        .write("types/disk/1.0.0/disk.jinja.schema", &schema)
        .write("types/disk/1.0.0/disk.jinja", reads("properties"))
        .commit("Publish");
    let findings = check(&repo);
    let listed = messages(&findings, "parameter-undeclared");
    assert_eq!(listed.len(), 2 * 101);
    assert_eq!(
        listed
            .iter()
            .filter(|message| message.ends_with("1900 more"))
            .count(),
        2
    );
    assert_contains(findings, &["did you mean `key99`?"]);
}

#[test]
fn a_kcl_schema_with_too_many_ancestors_reports_the_limit() {
    let snapshot = Snapshot::new("costly_input/kcl_inheritance");
    let repo = Repo::new();
    let subschemas = (1..2000).map(|n| format!("schema S{n}(S{}):\n    a{n}?: int\n", n - 1));
    write_module(
        &repo,
        "1.0.0",
        &format!(
            "schema S0:\n    a0: int\n{}",
            subschemas.collect::<String>()
        ),
    );
    repo.commit("Publish");
    let matching = messages(&check(&repo), "too-costly");
    assert_eq!(matching.len(), 1);
    snapshot.value("message", &matching[0]);

    let server = Server::start(&repo);
    let validation = |model| {
        server
            .post(
                &format!("/api/v1/types/app/1.0.0/validate?model={model}"),
                "{}",
            )
            .json()
    };
    snapshot.value("S64", validation("S64"));
    assert_eq!(validation("S65")["ok"], false);
    snapshot.value("S65", validation("S65"));
    let model =
        |id| server.json(&format!("/api/v1/types/app/1.0.0/models?model={id}"))["models"][0].take();
    assert_eq!(model("S64")["parameters"].as_array().unwrap().len(), 65);
    assert_eq!(model("S65")["truncated"], true);
    let schema = server.json("/api/v1/types/app/1.0.0/schema");
    assert_eq!(schema["$defs"].as_object().unwrap().len(), 2000);
    snapshot.value("comment", &schema["$defs"]["S1999"]["$comment"]);
}

#[test]
fn a_diff_of_schemas_that_share_a_large_type_stops_at_the_limit() {
    let snapshot = Snapshot::new("costly_input/diff_of_shared_schemas");
    let repo = Repo::new();
    let choices: Vec<String> = (0..5000).map(|n| n.to_string()).collect();
    for (version, check) in [("1.0.0", "a > 0"), ("1.0.1", "a > 1 - 1")] {
        let schemas = (100..200)
            .map(|n| format!("schema S{n}:\n    a: Choice\n    check:\n        {check} or True\n"));
        write_module(
            &repo,
            version,
            &format!(
                "type Choice = {}\n{}",
                choices.join(" | "),
                schemas.collect::<String>()
            ),
        );
    }
    repo.commit("Publish");
    let run = charthouse(&["diff", "app:1.0.0", "1.0.1", "-r", repo.arg()]).exits(0);
    snapshot.command(&run);
}

/// Returns a few lines of YAML that expand to 111,111 values.
fn aliases() -> String {
    let level = |n: usize| {
        format!(
            "a{n}: &a{n} [{}]\n",
            vec![format!("*a{}", n - 1); 10].join(", ")
        )
    };
    format!("a0: &a0 1\n{}", (1..=5).map(level).collect::<String>())
}

#[test]
fn the_defaults_of_all_subcharts_share_one_limit() {
    let snapshot = Snapshot::new("costly_input/subchart_defaults");
    let repo = Repo::new();
    repo.chart("app", "1.0.0");
    for n in 0..5 {
        let folder = format!("types/app/1.0.0/charts/c{n}");
        repo.chart_at(&folder, &format!("c{n}"), "1.0.0", "")
            .write(&format!("{folder}/values.yaml"), aliases());
    }
    repo.commit("Publish");
    snapshot.value("message", &messages(&check(&repo), "too-costly")[0]);
    let server = Server::start(&repo);
    assert_eq!(server.version("app", "1.0.0")["state"], "published");
    snapshot.response(&server.post("/api/v1/types/app/1.0.0/validate", "{}"));
}

#[test]
fn defaults_over_the_limit_are_not_listed_and_the_page_says_so() {
    let snapshot = Snapshot::new("costly_input/large_defaults");
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .write(
            "types/app/1.0.0/values.yaml",
            format!("{}list: [{}]\n", aliases(), "1,".repeat(380_000)),
        )
        .commit("Publish");
    let server = Server::start(&repo);
    let model = &server.json("/api/v1/types/app/1.0.0/models")["models"][0];
    assert_eq!(
        (&model["truncated"], &model["parameters"]),
        (&json!(true), &json!([]))
    );
    snapshot.page(
        "parameters",
        &server.get("/types/app/1.0.0/parameters/").is(200).text(),
    );
}

#[test]
fn examples_are_checked_until_their_sum_is_over_a_limit() {
    let snapshot = Snapshot::new("costly_input/examples");
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/values.yaml", aliases())
        .write("types/app/1.0.0/values.schema.json", "{}");
    for n in 10..60 {
        repo.write(&format!("types/app/1.0.0/ci/{n}-values.yaml"), "{}");
    }
    repo.commit("Publish");
    snapshot.value("finding", find(&check(&repo), "rule", "too-costly"));
}

#[test]
fn the_timeline_compares_versions_up_to_its_limit_and_links_to_the_rest() {
    let repo = Repo::new();
    for major in 1..=5 {
        let version = format!("{major}.0.0");
        write_module(&repo, &version, &format!("schema S{major}:\n    a: int\n"));
        repo.write(&format!("types/app/{version}/data"), vec![0; 900 << 10]);
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    let counts = |query| {
        let page = server.get(&format!("/types/app/{query}")).is(200).text();
        ["Breaking: 1", ">check for breaking changes<"].map(|text| page.matches(text).count())
    };
    let first = server.get("/types/app/").text();
    assert_eq!(first.matches("Breaking: 1").count(), 2);
    assert_contains(first, &["?check=3.0.0#v3.0.0", "?check=2.0.0#v2.0.0"]);
    assert_eq!(counts("?check=2.0.0"), [3, 1]);
    assert_eq!(counts(""), [4, 0]);
}

#[test]
fn a_long_chain_of_references_counts_more_against_the_limit_on_a_comparison() {
    let snapshot = Snapshot::new("costly_input/diff_of_long_chain");
    let repo = Repo::new();
    for (version, kind) in [("1.0.0", "int"), ("1.0.1", "str")] {
        let link = |n| format!("schema S{n}:\n    a?: {kind}\n    next?: S{}\n", n + 1);
        write_module(&repo, version, &(1000..1400).map(link).collect::<String>());
    }
    repo.commit("Publish");
    let run = charthouse(&["diff", "app:1.0.0", "1.0.1", "-r", repo.arg()]).exits(0);
    snapshot.command(&run);
}
