//! Tests the settings that `init` works out, and its report.

use super::*;

const OWN: &str = "oci://registry.example.com/acme";
const FOREIGN: &str = "https://charts.example.net";

fn chart_repository() -> Repo {
    let repo = Repo::new();
    repo.git(&["remote", "add", "origin", "git@github.com:Acme/charts.git"]);
    let workflow = "jobs:\n  release:\n    steps:\n      - uses: helm/chart-releaser-action@v1\n";
    repo.write(".github/workflows/release.yml", workflow);
    repo.chart_at("stable/common", "common", "1.0.0", "")
        .commit("Add common (#1)");
    repo.chart_at("stable/app", "app", "0.9.0", "")
        .write("stable/app/templates/bad.yaml", "{{ if }}");
    repo.commit("Add app (#2)");
    repo.remove("stable/app/templates/bad.yaml")
        .write("stable/app/ci/a-values.yaml", "greeting: a\n");
    repo.chart_at(
        "stable/app",
        "app",
        "1.0.0",
        &depends_on("common", "1.0.0", OWN),
    );
    repo.chart_at(
        "stable/db",
        "db",
        "2.0.0",
        &depends_on("db", "2.0.0", FOREIGN),
    )
    .commit("Add more (#3)");
    repo
}

#[test]
fn init_works_out_the_settings_and_check_says_what_they_publish() {
    let (snapshot, repo) = (Snapshot::new("adoption/init"), chart_repository());
    snapshot.command(&run_in(repo.path(), "init").exits(0));
    let settings = read(&repo, "charthouse.yaml");
    snapshot.value("charthouse.yaml", Vec::from_iter(settings.lines()));
    snapshot.command(&run_in(repo.path(), "check").exits(0));
    snapshot.command(&run_in(repo.path(), "check --format markdown").exits(0));
    let again = run_ok(&repo, "init");
    assert_eq!(again["written"], json!([]));
    assert_eq!(
        again["availability"],
        run_ok(&repo, "check")["availability"]
    );
    snapshot.value("availability", &again["availability"]);

    repo.commit("Init");
    assert_eq!(
        Vec::from_iter(served(&repo).keys()),
        ["app:1.0.0", "common:1.0.0"]
    );
    repo.write("stable/app/README.md", "Better.\n")
        .write("stable/app/ci/a-values.yaml", "greeting: b\n");
    assert!(run_ok(&repo, "check").get("availability").is_none());
}

#[test]
fn another_publishers_address_is_not_taken_for_the_registrys_own() {
    let repo = Repo::new();
    repo.chart_at("charts/common", "common", "2.1.0", "")
        .chart_at("charts/redis", "redis", "1.0.0", "");
    let shared = depends_on(
        "redis",
        "1.0.0",
        "https://kubernetes-charts.storage.googleapis.com",
    );
    repo.chart_at("charts/app0", "app0", "0.1.0", &shared)
        .commit("Add");
    let dependencies = [
        ("common", "2.x.x", "file://../common"),
        ("common", "2.x.x", "https://coincidence.example.net"),
        ("redis", "17.0.0", "https://other-version.example.net"),
        ("redis", "1.0.0", "https://mixed.example.net"),
        ("postgresql", "1.0.0", "https://mixed.example.net"),
        ("redis", "1.0.0", "https://parent.example.net"),
        ("kafka", "1.0.0", "https://parent.example.net/theirs"),
        ("redis", "^1", "https://user:secret@own.example.com/"),
        ("redis", "1.0.0", "alias:acme"),
    ];
    for (index, (name, range, repository)) in dependencies.into_iter().enumerate() {
        let chart = format!("app{index}");
        repo.chart_at(
            &format!("charts/{chart}"),
            &chart,
            "1.0.0",
            &depends_on(name, range, repository),
        );
    }
    repo.commit("Add");
    run_ok(&repo, "init");
    let settings: Value = serde_yaml::from_str(&read(&repo, "charthouse.yaml")).unwrap();
    assert_eq!(
        (&settings["urls"], &settings["name"]),
        (&json!(["https://own.example.com"]), &json!("acme"))
    );
}

#[test]
fn flags_are_applied_to_existing_settings_in_any_style() {
    let styles = [
        "# Ours.\nurls: [https://a.example.com] # kept\nmerges: rebase # why\n",
        "\u{feff}# Ours.\r\nurls:\r\n  - https://a.example.com # kept\r\nmerges: # why\r\n",
        "# Ours.\nurls: [\n  https://a.example.com, # kept\n]\n# why\n...\n",
        "# Ours.\n{urls: [\"https://a.example.com\"]} # kept # why",
    ];
    for style in styles {
        let repo = Repo::new();
        repo.write("charthouse.yaml", style).commit("Start");
        run_ok(
            &repo,
            "init --url https://b.example.com --merges squash --source apps/* --name acme",
        );
        let text = read(&repo, "charthouse.yaml");
        assert_contains(&text, &["# Ours.", "# kept", "# why"]);
        assert_eq!(
            text.replace("\r\n", "").contains('\n'),
            !style.contains('\r')
        );
        let settings: Value = serde_yaml::from_str(text.trim_start_matches('\u{feff}')).unwrap();
        let urls = ["https://a.example.com", "https://b.example.com"];
        assert_eq!(
            settings,
            json!({"urls": urls, "merges": "squash", "sources": ["apps/*"], "name": "acme"})
        );
    }
}

#[test]
fn init_completes_settings_that_publish_nothing() {
    let repo = chart_repository();
    repo.write("charthouse.yaml", "merges: squash\n")
        .commit("Start");
    assert_eq!(
        run_ok(&repo, "init")["availability"]["current"],
        json!({"served": 2, "waiting": 1, "withheld": 0})
    );
    repo.commit("Init");
    repo.write("stable/app/README.md", "Better.\n");
    assert_contains(
        failed_check(&repo)["findings"][0]["help"].to_string(),
        &["`exempt`"],
    );
}

#[test]
fn the_gitlab_job_has_rules_only_if_other_jobs_make_the_merge_request_pipelines() {
    let asking = "lint:\n  script: [make]\n  rules:\n    - if: $CI_MERGE_REQUEST_ID\n";
    let with_workflow = format!("workflow:\n  rules: [{{when: always}}]\n{asking}");
    for (main, has_rules) in [
        ("lint:\n  script: [make]\n", false),
        (asking, true),
        (&with_workflow, false),
    ] {
        let repo = Repo::new();
        repo.write(".gitlab-ci.yml", main);
        run_ok(&repo, "init");
        let job: Value = serde_yaml::from_str(&read(&repo, ".gitlab/charthouse.yml")).unwrap();
        assert_eq!(job["charthouse"]["rules"].is_array(), has_rules, "{main}");
    }
}

#[test]
fn init_in_a_subfolder_says_where_to_go_on_and_keeps_no_password() {
    let repo = Repo::new();
    repo.chart_at(
        "infra/helm/app",
        "app",
        "1.0.0",
        &depends_on("db", "1.0.0", "@corp"),
    )
    .commit("Add");
    let report = run_ok(
        &repo,
        "init infra --url https://user:secret@charts.example.com",
    );
    assert_contains(&report["next"], &["--repo corp=URL", " in infra"]);
    assert_contains(
        read(&repo, "infra/charthouse.yaml"),
        &["urls: [https://charts.example.com]"],
    );
    run_in(&repo.path().join("infra/helm/app"), "init").exits(2);

    let folder = Repo::new();
    folder
        .remove(".git")
        .chart_at("deploy/charts/app", "app", "1.0.0", "");
    assert_eq!(
        run_ok(&folder, "init")["availability"]["current"]["served"],
        1
    );
}
