//! Tests `charthouse render` for each kind of package.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::support::*;

fn render(repo: &Repo, args: &[&str]) -> Run {
    charthouse(&[&["render", "-r", repo.arg()], args].concat())
}

fn template_registry(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new();
    for (path, text) in files {
        repo.write(&format!("types/{path}"), text);
    }
    repo.commit("Add templates");
    repo
}

#[test]
fn a_missing_value_is_named_even_though_it_has_no_location() {
    let snapshot = Snapshot::new("render/missing_value");
    let server = Server::demo();
    let rejected = charthouse(&["render", "web-service:v1", "-r", &server.url]).exits(1);
    snapshot.command(&rejected);
}

#[test]
fn jinja_expands_referenced_templates_with_their_defaults() {
    let snapshot = Snapshot::new("render/warnings");
    let repo = template_registry(&[
        (
            "app/v1/app.jinja",
            "resources:\n- {name: a, type: 'web:v1', properties: {port: x}}\n",
        ),
        (
            "web/v1/web.jinja.schema",
            "properties:\n  port: {type: integer}\n  size: {default: 3}\n",
        ),
        (
            "web/v1/web.jinja",
            "resources:\n- {name: disk, type: compute.v1.disk}\n- name: {{ env.name }}\n  type: Service\n  properties: {apiVersion: v1, kind: Service, spec: [{size: {{ properties.size }}, tls: 'on'}]}\n",
        ),
    ]);
    let run = render(&repo, &["app:v1", "--format", "json"]).exits(0);
    assert_eq!(column(&run.json()["resources"], "name"), ["disk", "a"]);
    snapshot.command(&run);
    assert_eq!(
        render(&repo, &["app:v1", "--manifests"]).exits(0).stdout,
        "---\napiVersion: v1\nkind: Service\nspec:\n  - size: 3\n    tls: \"on\"\n"
    );
    let rejected = render(&repo, &["web:v1", "--set", "port=x"]).exits(1);
    assert_eq!(rejected.stdout, "");
    let rejected = render(&repo, &["web:v1", "--set", "port=x", "--format", "json"]);
    let rejected = rejected.exits(1).json();
    assert_eq!(
        (&rejected["ok"], &rejected["resources"]),
        (&json!(false), &json!([]))
    );
    assert_eq!(column(&rejected["findings"], "parameter"), ["port"]);
}

#[test]
fn a_failure_reports_the_line_and_the_chain_of_templates() {
    let snapshot = Snapshot::new("render/failures");
    let repo = template_registry(&[
        (
            "app/v1/app.jinja",
            "resources:\n- {name: a, type: part.jinja}\n",
        ),
        ("app/v1/part.jinja", "resources:\n{{ absent() }}\n"),
        (
            "deep/v1/deep.jinja",
            "resources:\n- {name: a, type: deep.jinja}\n",
        ),
        (
            "twice/v1/twice.jinja",
            "resources:\n- {name: a, type: A}\n- {name: a, type: B}\n",
        ),
    ]);
    let stderr_of = |name| render(&repo, &[name]).exits(1).stderr;
    snapshot.value("app", stderr_of("app"));
    assert_contains(stderr_of("app"), &["part.jinja:2"]);
    let failed = render(&repo, &["app", "--format", "json"]).exits(1).json();
    assert_eq!(failed["ok"], false);
    snapshot.value("findings", &failed["findings"]);
    assert_contains(&failed["findings"], &["render-failed", "part.jinja:2"]);
    snapshot.value("deep", stderr_of("deep"));
    snapshot.value("twice", stderr_of("twice"));
}

#[test]
fn python_runs_only_when_allowed() {
    let snapshot = Snapshot::new("render/python_not_allowed");
    let code = "import names\ndef generate_config(c):\n  print('noise')\n  return {'resources': [{'name': names.A * c.properties['n'], 'type': 'A'}]}\n";
    let repo = template_registry(&[("app/v1/app.py", code), ("app/v1/names.py", "A = 'a'\n")]);
    snapshot.command(&render(&repo, &["app"]).exits(2));
    if tool("python3").is_some() && tool("bwrap").is_some() {
        let run = render(&repo, &["app", "--allow-python", "--set", "n=2"]).exits(0);
        assert_eq!(run.stdout, "---\nname: aa\ntype: A\nproperties: {}\n");
        let run = render(&repo, &["app", "--allow-python"]).exits(1);
        assert_contains(run.stderr, &["app.py:4: KeyError"]);
    }
}

#[test]
fn a_published_chart_is_rendered() {
    let repo = Repo::new();
    repo.chart("db", "1.0.0").commit("Add a chart");
    let run = render(&repo, &["db", "--set", "greeting=hi", "--format", "json"]).exits(0);
    assert_eq!(run.json()["resources"][0]["data"]["greeting"], "hi");
}

/// Tests only how `kcl` is called, because a script replaces the real program.
#[test]
fn kcl_gets_local_dependencies_options_and_a_time_limit() {
    let snapshot = Snapshot::new("render/kcl_timeout");
    let manifest = |name| format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\n");
    let repo = template_registry(&[
        ("base/1.0.0/kcl.mod", &manifest("base")),
        ("base/1.0.0/main.k", "a = 1\n"),
        (
            "app/1.0.0/kcl.mod",
            &(manifest("app") + "[dependencies]\nbase = \"1.0.0\"\n"),
        ),
        ("app/1.0.0/main.k", "b = option(\"n\")\n"),
    ]);
    let folder = temp_dir();
    let kcl = folder.path().join("kcl");
    let run = |script: &str, limit| {
        fs::write(&kcl, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&kcl, fs::Permissions::from_mode(0o755)).unwrap();
        let args = [
            "render",
            "app",
            "--set=n=2",
            "--format=json",
            limit,
            "-r",
            repo.arg(),
        ];
        charthouse_with(&args, |command| command.env("CHARTHOUSE_KCL", &kcl))
    };
    let script = r#"echo "called: $* $CHARTHOUSE_KCL"
echo "base: $(cat "$(sed -n 's/.*path = "\(.*\)".*/\1/p' kcl.mod)/main.k")""#;
    assert_eq!(
        run(script, "--timeout=60").exits(0).json()["resources"],
        json!([{"called": "run --quiet -D n=2", "base": "a = 1"}])
    );
    snapshot.command(&run("sleep 600", "--timeout=1").exits(1));
}

#[test]
fn a_chart_that_is_too_large_to_validate_is_not_rendered() {
    let snapshot = Snapshot::new("render/large_defaults");
    let repo = Repo::new();
    let aliases: String = (0..40)
        .map(|n| format!("- {{name: db, version: 1.0.0, alias: db{n}}}\n"))
        .collect();
    repo.chart_at("app", "app", "1.0.0", &format!("dependencies:\n{aliases}"))
        .chart_at("app/charts/db", "db", "1.0.0", "")
        .write(
            "app/charts/db/values.yaml",
            format!("# {}\n", "x".repeat(1 << 20)),
        );
    let run = charthouse_with(&["render", "./app"], |command| {
        command
            .current_dir(repo.path())
            .env("CHARTHOUSE_HELM", "true")
    });
    snapshot.command(&run.exits(2));
}

#[test]
fn python_runs_unconfined_only_with_a_second_flag() {
    let outside = temp_dir();
    let marker_file = outside.path().join("mark");
    let code = format!(
        "def generate_config(c):\n  open({marker_file:?}, 'w').close()\n  return {{'resources': []}}\n"
    );
    let repo = template_registry(&[("app/v1/app.py", &code)]);
    if tool("python3").is_none() {
        return;
    }
    let run = |bwrap: &str, command: &[&str]| {
        let args = [command, &["--allow-python", "-r", repo.arg()]].concat();
        charthouse_with(&args, |command| command.env("CHARTHOUSE_BWRAP", bwrap))
    };
    for bwrap in ["no-such-bubblewrap", "false"] {
        for command in ["render", "test"] {
            assert_contains(
                run(bwrap, &[command, "app"]).exits(2).stderr,
                &["bubblewrap", "--allow-unconfined"],
            );
        }
    }
    let unconfined = ["render", "app", "--allow-unconfined"];
    if tool("bwrap").is_some() {
        run("bwrap", &unconfined).exits(1);
    }
    assert!(!marker_file.exists());
    run("false", &unconfined).exits(0);
    assert!(marker_file.exists());
}

#[test]
fn an_import_that_is_not_text_is_an_error_that_names_it() {
    let snapshot = Snapshot::new("render/binary_import");
    let repo = Repo::new();
    for (template, code) in [
        (
            "a/v1/a.jinja",
            "resources:\n- {name: '{{ imports['motd.txt'] }}', type: A}\n",
        ),
        (
            "b/v1/b.py",
            "def generate_config(c):\n  return {'resources': []}\n",
        ),
    ] {
        repo.write(&format!("types/{template}"), code)
            .write(
                &format!("types/{template}.schema"),
                "imports: [{path: motd.txt}]\n",
            )
            .write(
                &format!("types/{}/motd.txt", &template[..4]),
                b"hello\ncaf\xe9",
            );
    }
    repo.commit("Publish");
    let location = ["motd.txt:2:4"];
    let rendered = render(&repo, &["a"]).exits(1);
    assert_contains(&rendered.stderr, &location);
    snapshot.command(&rendered);
    if tool("python3").is_some() {
        let rendered = render(&repo, &["b", "--allow-python", "--allow-unconfined"]).exits(1);
        assert_contains(&rendered.stderr, &location);
        Snapshot::new("render/binary_import_in_python").command(&rendered);
    }
    let checked = charthouse(&["check", repo.arg(), "--all"]).exits(1);
    assert_contains(&checked.stdout, &location);
    snapshot.command(&checked);
}

#[test]
fn an_imported_template_is_not_expanded_without_its_schema() {
    let snapshot = Snapshot::new("render/invalid_imported_schema");
    let repo = template_registry(&[
        (
            "app/v1/app.jinja",
            "resources:\n- {name: a, type: part.jinja}\n",
        ),
        (
            "app/v1/part.jinja",
            "resources:\n- {name: 'n{{ properties.size }}', type: A}\n",
        ),
        (
            "app/v1/part.jinja.schema",
            "properties:\n  size: {type: integr, default: 3}\n",
        ),
    ]);
    let run = render(&repo, &["app"]).exits(1);
    snapshot.command(&run);
    assert_contains(&run.stderr, &["part.jinja.schema:2"]);
    let check = charthouse(&["check", repo.arg(), "--all"]).exits(1);
    snapshot.command(&check);
    assert_contains(&check.stdout, &["import-missing", "part.jinja.schema:2"]);
}

#[test]
fn an_integer_from_set_is_an_integer_for_helm() {
    let repo = Repo::new();
    repo.chart("db", "1.0.0")
        .write(
            "types/db/1.0.0/templates/configmap.yaml",
            "all: '{{ .Values.given }}'\n",
        )
        .commit("Publish");
    let flags = [
        r"--set=given.a=12345678,given.b\.c[1].d=12345678,given.e={12345678,x},given.f=1",
        "--set-json=given.g=12345678",
        "--set-string=given.f=2",
    ];
    for helm in helms() {
        let folder = repo.path().join("types/db/1.0.0");
        let expected = helm
            .run(&[&["template", arg(&folder)], &flags[..]].concat())
            .exits(0)
            .stdout;
        assert_contains(&expected, &["a:12345678"]);
        assert_eq!(
            render(&repo, &[&["db"], &flags[..]].concat())
                .exits(0)
                .stdout,
            expected
        );
    }
}
