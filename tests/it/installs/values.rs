//! Tests what users learn about their own values: `validate`, `diff --values` and `images`.

use std::fs;

use serde_json::{Value, json};

use super::*;

const MINE: &str = "\
# Production
service:
  type: ClusterIP  # never public
logs:
  # while we look for the leak
  level: debug
replicas: 3
";

/// Publishes 1.0.0, and a 2.0.0 that has moved some values and ignores `replicas`.
fn two_versions() -> Repo {
    let repo = registry("");
    let secret = |key: &str| {
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: web}}\nstringData:\n  made: {{{{ randAlpha 9 }}}}\n  {key}: hunter2\n"
        )
    };
    web(
        &repo,
        "1.0.0",
        &[("templates/secret.yaml", "", &secret("old"))],
    );
    let others = [
        NEW_SELECTOR,
        ("templates/deployment.yaml", "{{ .Values.replicas }}", "1"),
        ("values.yaml", "replicas: 1\n", ""),
        ("templates/secret.yaml", "", &secret("new")),
    ];
    web(&repo, "2.0.0", &[&MOVED_VALUES[..], &others].concat());
    repo.commit("Publish");
    repo.write("mine.yaml", MINE);
    repo
}

#[test]
fn validate_reports_what_helm_or_kubernetes_would_refuse_at_the_line_of_the_value() {
    let snapshot = Snapshot::new("installs/validate");
    let repo = two_versions();
    for (values, status) in [
        (
            "replicas: 2\ningress:\n  host: unused.example.com\npodAnnotations: {a: b}\n",
            0,
        ),
        ("replicas: 2\ningress:\n  enabled: true\n", 1),
        (
            "persistence:\n  size: 1GB\n  enabled: true\nreplicas: 2\n",
            1,
        ),
        ("replicas: 2\npodAnnotations:\n  port: 80\n", 1),
        ("logs: debug\nreplicas: 2\n", 1),
    ] {
        repo.write("values.yaml", values);
        snapshot
            .command(&run(&repo, &["validate", "web:1.0.0", "-f", "values.yaml"]).exits(status));
    }
    snapshot.command(&run(&repo, &["validate", "web:2.0.0", "-f", "mine.yaml"]).exits(0));
    run(
        &repo,
        &["validate", "web:2.0.0", "-f", "mine.yaml", "--strict"],
    )
    .exits(1);
    run(
        &repo,
        &["validate", "web:1.0.0", "-f", "mine.yaml", "--strict"],
    )
    .exits(0);
}

#[test]
fn validate_names_the_version_of_helm_if_only_one_refuses() {
    let repo = Repo::new();
    let schema = (
        "values.schema.json",
        "",
        r#"{"properties": {"port": {"type": "integer"}}}"#,
    );
    let folder = web(&repo, "1.0.0", &[("values.yaml", "", "port:\n"), schema]);
    assert_contains(
        charthouse(&["validate", &folder]).exits(1).stdout,
        &["in Helm 3 only, "],
    );
    for helm in helms() {
        let is_three = helm.run(&["version", "--short"]).stdout.starts_with("v3");
        helm.run(&["template", "web", &folder])
            .exits(i32::from(is_three));
    }
}

#[test]
fn validate_is_told_about_the_cluster() {
    let repo = Repo::new();
    let needs = r#"{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "install it" }}{{ end }}"#;
    let folder = web(
        &repo,
        "1.0.0",
        &[
            ("templates/needs.yaml", "", needs),
            ("Chart.yaml", "", "kubeVersion: '>=1.33.0-0'"),
        ],
    );
    let validate = |flags: &[&str]| charthouse(&[&["validate", &folder], flags].concat());
    assert_contains(
        validate(&[]).exits(1).stdout,
        &["--api-versions example.com/v1"],
    );
    assert_contains(
        validate(&["-a", "example.com/v1"]).exits(0).stdout,
        &["Kubernetes 1.33 to"],
    );
    validate(&["-a", "example.com/v1", "--kube-version", "1.32"]).exits(1);
    validate(&[
        "-a",
        "example.com/v1",
        "--name",
        "a.b",
        "--kube-version",
        "1.34",
    ])
    .exits(1);
}

#[test]
fn migrated_values_keep_their_comments_and_their_effect() {
    let snapshot = Snapshot::new("installs/migrate");
    let repo = two_versions();
    let diff = [
        "diff",
        "web:1.0.0",
        "2.0.0",
        "-f",
        "mine.yaml",
        "--migrate",
        "new.yaml",
    ];
    let report = run(&repo, &diff).exits(0);
    assert!(!report.stdout.contains("hunter2") && !report.stdout.contains("made"));
    snapshot.command(&report);
    let migrated = fs::read_to_string(repo.path().join("new.yaml")).unwrap();
    snapshot.value("new.yaml", &migrated);
    let output = run(&repo, &["render", "web:2.0.0", "-f", "new.yaml"])
        .exits(0)
        .stdout;
    assert_contains(output, &["type: ClusterIP", "--log-level=debug"]);

    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    repo.write("mine.yaml", windows(MINE));
    run(&repo, &diff).exits(0);
    assert_eq!(
        fs::read_to_string(repo.path().join("new.yaml")).unwrap(),
        windows(&migrated)
    );
    snapshot.command(&run(&repo, &[&diff[..], &["--set", "a=1"]].concat()).exits(2));
    run(&repo, &[&diff[..5], &["--fail-on", "breaking"]].concat()).exits(1);
}

#[test]
fn images_are_listed_for_every_part_or_for_the_given_values() {
    let snapshot = Snapshot::new("installs/images");
    let repo = two_versions();
    snapshot.command(&run(&repo, &["images", "web"]).exits(0));
    snapshot.command(&run(&repo, &["images", "web", "--format", "json"]).exits(0));
    snapshot.command(&run(&repo, &["images", "web", "--set", "image.tag=next"]).exits(0));
    snapshot.command(&run(&repo, &["images", "web", "--set", "ingress.enabled=true"]).exits(1));
    let bundle = run(
        &repo,
        &["bundle", "web", "-o", "web.tgz", "--format", "json"],
    )
    .exits(0)
    .json();
    let images = [
        "example.com/exporter:1",
        "example.com/reloader:2",
        "example.com/web:stable",
    ];
    assert_eq!(bundle["images"], json!(images));
}

#[test]
fn the_server_gives_the_same_answers_as_the_commands() {
    let snapshot = Snapshot::new("installs/server");
    let repo = two_versions();
    let server = Server::start(&repo);
    repo.write("values", MINE);
    let command =
        |args: &[&str]| -> Value { run(&repo, &[args, &["--format", "json"]].concat()).json() };
    let (diff, version) = (
        "/api/v1/diff?old=web:1.0.0&new=web:2.0.0",
        "/api/v1/types/web/2.0.0",
    );
    let images = format!("{version}/images");
    for (response, args) in [
        (server.get(diff), &["diff", "web:1.0.0", "2.0.0"][..]),
        (
            server.post(diff, MINE),
            &["diff", "web:1.0.0", "2.0.0", "-f", "values"],
        ),
        (
            server.post(&format!("{version}/validate?kube=1.33&release=a"), MINE),
            &[
                "validate",
                "web",
                "-f",
                "values",
                "--kube-version",
                "1.33",
                "--name",
                "a",
            ],
        ),
        (server.get(&images), &["images", "web"]),
        (
            server.post(&images, MINE),
            &["images", "web", "-f", "values"],
        ),
        // One user's values must not be cached for another.
        (server.get(diff), &["diff", "web:1.0.0", "2.0.0"]),
    ] {
        assert_eq!(response.json(), command(args));
    }
    snapshot.response(&server.post(&format!("{diff}&migrate=true"), "logs: {level: warn}\n"));
    snapshot.response(&server.get(&images));
    snapshot.response(&server.post(&images, "{}"));
    snapshot.problem(server.post(diff, "a: ["), 400, "invalid-request");
    snapshot.problem(
        server.get(&format!("{images}?kube=new")),
        400,
        "invalid-request",
    );
}

#[test]
fn a_password_in_the_values_is_not_shown() {
    let repo = Repo::new();
    let flag =
        |name: &str| format!("- --{name}={{{{ .Values.db.password }}}}\n            - --log");
    let defaults = ("values.yaml", "", "db: {password: ''}");
    let old = web(
        &repo,
        "1.0.0",
        &[
            defaults,
            ("templates/deployment.yaml", "- --log", &flag("old")),
        ],
    );
    let new = web(
        &repo,
        "2.0.0",
        &[
            defaults,
            ("templates/deployment.yaml", "- --log", &flag("new")),
        ],
    );
    let report = charthouse(&["diff", &old, &new, "--set", "db.password=hunter2"])
        .exits(0)
        .stdout;
    assert_contains(&report, &["--new=(not shown)"]);
    assert!(!report.contains("hunter2"));
}

#[test]
fn nothing_is_migrated_if_the_old_version_does_not_render_the_values() {
    let repo = two_versions();
    repo.write("mine.yaml", format!("{MINE}ingress: {{enabled: true}}\n"));
    let report = run(
        &repo,
        &[
            "diff",
            "web:1.0.0",
            "2.0.0",
            "-f",
            "mine.yaml",
            "--migrate",
            "new.yaml",
        ],
    )
    .exits(2);
    assert_contains(report.stderr, &["set ingress.host"]);
    assert!(!repo.path().join("new.yaml").exists());
}

#[test]
fn a_library_is_refused_as_helm_refuses_it() {
    let repo = Repo::new();
    let folder = web(&repo, "1.0.0", &[("Chart.yaml", "", "type: library\n")]);
    assert_contains(
        charthouse(&["validate", &folder]).exits(1).stdout,
        &["a library has no output"],
    );
}
