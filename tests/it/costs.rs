//! Small inputs that could take much time or memory. Each is served, and says what it left undone.

use serde_json::{Map, Value, json};

use crate::support::*;

fn check(repo: &Repo) -> Value {
    let run = charthouse(&["check", repo.arg(), "--all", "--format=json"]);
    run.exits(1).json()["findings"].take()
}

fn messages(findings: &Value, rule: &str) -> Vec<String> {
    let all = findings.as_array().unwrap().iter();
    let found: Value = all.filter(|it| it["rule"] == rule).cloned().collect();
    column(&found, "message")
}

/// A schema with a pattern of about 50,000 ranges for each of `numbers`.
fn patterns(numbers: std::ops::Range<usize>) -> String {
    let property = |n| {
        (
            format!("p{n}"),
            json!({"pattern": format!(r"^\p{{L}}{{1,60}}x{n}$")}),
        )
    };
    json!({"properties": numbers.map(property).collect::<Map<_, _>>()}).to_string()
}

fn module(repo: &Repo, version: &str, code: &str) {
    let manifest = format!("[package]\nname = \"app\"\nversion = \"{version}\"\n");
    repo.write(&format!("types/app/{version}/kcl.mod"), manifest)
        .write(&format!("types/app/{version}/main.k"), code);
}

#[test]
fn patterns_over_their_limit_are_a_finding_and_the_version_is_served() {
    const LIMIT: &str = "limit of 2000000 ranges";
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .chart("app", "1.0.1")
        .write("types/app/1.0.1/values.schema.json", patterns(0..500))
        .template("disk", "1.0.0", &["Service"])
        .write("types/disk/1.0.0/disk.jinja.schema", patterns(0..60))
        .commit("Publish");
    let findings = check(&repo);
    assert_eq!(messages(&findings, "too-costly").len(), 2);
    assert_says(
        find(&findings, "rule", "too-costly"),
        &[LIMIT, "values.schema.json", "maxLength"],
    );
    assert_eq!(messages(&findings, "defaults-invalid"), [""; 0]);

    let mut server = Server::start(&repo);
    server.restart();
    for id in ["app/1.0.1", "disk/1.0.0"] {
        assert_eq!(
            server.json(&format!("/api/v1/types/{id}"))["state"],
            "published"
        );
        let verdict = server
            .post(&format!("/api/v1/types/{id}/validate"), "{}")
            .json();
        assert_eq!(verdict["ok"], false);
        assert_says(verdict, &[LIMIT]);
    }
    let changes = &server.json("/api/v1/diff?old=app:1.0.0&new=app:1.0.1")["changes"];
    assert_eq!(column(changes, "impact"), ["unknown"]);
    assert_says(changes, &[LIMIT]);
}

#[test]
fn the_schemas_of_subcharts_share_the_limit_on_patterns() {
    let repo = Repo::new();
    repo.chart("app", "1.0.0");
    // The second is at the limit by itself, since a pattern counts as at least 400 ranges.
    for (n, count) in [(0, 1), (1, 5000)] {
        let folder = format!("types/app/1.0.0/charts/c{n}");
        let property = |at| (format!("p{at}"), json!({"pattern": format!("^{n}-{at}")}));
        let schema = json!({"properties": (0..count).map(property).collect::<Map<_, _>>()});
        repo.chart_at(&folder, &format!("c{n}"), "1.0.0", "")
            .write(&format!("{folder}/values.schema.json"), schema.to_string());
    }
    repo.commit("Publish");
    assert_says(
        &messages(&check(&repo), "too-costly")[0],
        &["limit of 2000000 ranges"],
    );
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
        listed.iter().filter(|it| it.ends_with("1900 more")).count(),
        2
    );
    assert_says(findings, &["did you mean `key99`?"]);
}

#[test]
fn a_kcl_schema_with_too_many_ancestors_accepts_nothing_in_silence() {
    const LIMIT: &str = "limit of 64 schemas";
    let repo = Repo::new();
    let heirs = (1..2000).map(|n| format!("schema S{n}(S{}):\n    a{n}?: int\n", n - 1));
    module(
        &repo,
        "1.0.0",
        &format!("schema S0:\n    a0: int\n{}", heirs.collect::<String>()),
    );
    repo.commit("Publish");
    let found = messages(&check(&repo), "too-costly");
    assert_eq!(found.len(), 1);
    assert_says(&found[0], &["`S65`", LIMIT, "1934 more"]);

    let server = Server::start(&repo);
    let verdict = |model| {
        server
            .post(
                &format!("/api/v1/types/app/1.0.0/validate?model={model}"),
                "{}",
            )
            .json()
    };
    assert_says(verdict("S64"), &["`a0` is required"]);
    assert_says(verdict("S65"), &[LIMIT, r#""ok":false"#]);
    let model =
        |id| server.json(&format!("/api/v1/types/app/1.0.0/models?model={id}"))["models"][0].take();
    assert_eq!(model("S64")["parameters"].as_array().unwrap().len(), 65);
    assert_eq!(model("S65")["truncated"], true);
    let schema = server.json("/api/v1/types/app/1.0.0/schema");
    assert_eq!(schema["$defs"].as_object().unwrap().len(), 2000);
    assert_says(&schema["$defs"]["S1999"]["$comment"], &[LIMIT]);
}

#[test]
fn a_comparison_reads_only_so_much_of_the_schemas_that_refer_to_each_other() {
    let repo = Repo::new();
    let choices: Vec<String> = (0..5000).map(|n| n.to_string()).collect();
    for (version, check) in [("1.0.0", "a > 0"), ("1.0.1", "a > 1 - 1")] {
        let users = (100..200)
            .map(|n| format!("schema S{n}:\n    a: Choice\n    check:\n        {check} or True\n"));
        module(
            &repo,
            version,
            &format!(
                "type Choice = {}\n{}",
                choices.join(" | "),
                users.collect::<String>()
            ),
        );
    }
    repo.commit("Publish");
    let run = charthouse(&["diff", "app:1.0.0", "1.0.1", "-r", repo.arg()]).exits(0);
    assert_says(
        run.stdout,
        &[
            "49 more changed models, from `S151` on",
            "limit of 500000 values",
        ],
    );
}

/// A few lines of YAML that hold 111,111 values.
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
    const LIMIT: &str = "limit of 500000 values";
    let repo = Repo::new();
    repo.chart("app", "1.0.0");
    for n in 0..5 {
        let folder = format!("types/app/1.0.0/charts/c{n}");
        repo.chart_at(&folder, &format!("c{n}"), "1.0.0", "")
            .write(&format!("{folder}/values.yaml"), aliases());
    }
    repo.commit("Publish");
    assert_says(&messages(&check(&repo), "too-costly")[0], &[LIMIT]);
    let server = Server::start(&repo);
    assert_eq!(server.version("app", "1.0.0")["state"], "published");
    assert_says(
        server.post("/api/v1/types/app/1.0.0/validate", "{}").text(),
        &[LIMIT],
    );
}

#[test]
fn defaults_over_the_limit_are_not_listed_and_the_page_says_so() {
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
    assert_says(
        server.get("/types/app/1.0.0/parameters/").is(200).text(),
        &["over a limit"],
    );
}

#[test]
fn examples_are_checked_until_their_sum_is_over_a_limit() {
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/values.yaml", aliases())
        .write("types/app/1.0.0/values.schema.json", "{}");
    for n in 10..60 {
        repo.write(&format!("types/app/1.0.0/ci/{n}-values.yaml"), "{}");
    }
    repo.commit("Publish");
    assert_says(
        find(&check(&repo), "rule", "too-costly"),
        &["ci/50-values.yaml", "limit of 5000000 values"],
    );
}

#[test]
fn a_timeline_checks_what_fits_in_its_limit_and_links_to_the_rest() {
    let repo = Repo::new();
    for major in 1..=5 {
        let version = format!("{major}.0.0");
        module(&repo, &version, &format!("schema S{major}:\n    a: int\n"));
        repo.write(&format!("types/app/{version}/data"), vec![0; 900 << 10]);
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    let counts = |query| {
        let page = server.get(&format!("/types/app/{query}")).is(200).text();
        ["Breaking: 1", "check for breaks"].map(|it| page.matches(it).count())
    };
    assert_eq!(counts(""), [2, 2]);
    assert_eq!(counts("?check=2.0.0"), [1, 3]);
    assert_says(server.get("/types/app/").text(), &["?check=3.0.0#v3.0.0"]);
    if let Some(browser) = Browser::start() {
        browser.open(&format!("{}/types/app/", server.url));
        browser.sees("[id='v2.0.0']", "Breaking: 1");
        assert_eq!(browser.texts(".timeline a.unchecked"), [""; 0]);
    }
}

#[test]
fn a_long_chain_of_references_counts_more_against_the_limit_on_a_comparison() {
    let repo = Repo::new();
    for (version, kind) in [("1.0.0", "int"), ("1.0.1", "str")] {
        let link = |n| format!("schema S{n}:\n    a?: {kind}\n    next?: S{}\n", n + 1);
        module(&repo, version, &(1000..1400).map(link).collect::<String>());
    }
    repo.commit("Publish");
    let run = charthouse(&["diff", "app:1.0.0", "1.0.1", "-r", repo.arg()]).exits(0);
    assert_says(run.stdout, &["398 more changed models", "in S1000, `a`"]);
}
