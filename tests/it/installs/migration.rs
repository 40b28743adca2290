//! Tests the advice for values that a new version refuses, copies or reads differently.

use std::fs;

use serde_json::{Value, json};

use super::*;

/// Returns the report on `values` for two versions of `web`, and the migrated values.
pub(super) fn upgrade(old: &[Edit<'_>], new: &[Edit<'_>], values: &str) -> (Value, String) {
    let repo = Repo::new();
    let (old, new) = (web(&repo, "1.0.0", old), web(&repo, "2.0.0", new));
    repo.write("mine.yaml", values);
    let flags = "-f mine.yaml --migrate new.yaml --format json".split(' ');
    let args = Vec::from_iter(["diff", &old, &new].into_iter().chain(flags));
    let report = run(&repo, &args).exits(0).json();
    (
        report,
        fs::read_to_string(repo.path().join("new.yaml")).unwrap(),
    )
}

/// Returns the rule, the path and the impact of each change.
pub(super) fn changes(report: &Value) -> Value {
    let changes = report["changes"].as_array().unwrap().iter();
    Value::from_iter(
        changes.map(|change| json!([change["rule"], change["path"], change["impact"]])),
    )
}

pub(super) fn config_map(data: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: web}}\ndata:\n  made: here\n{data}\n"
    )
}

#[test]
fn each_value_that_a_template_refuses_is_moved_or_commented_out() {
    let ports = config_map(
        "{{- range $name, $port := .Values.ports }}\n  {{ $name }}: {{ toJson $port | quote }}\n{{- end }}",
    );
    let both = [
        ("templates/map.yaml", "", &*ports),
        ("values.yaml", "", "ports: {}\n"),
    ];
    let guards = "{{ if .Values.logs }}{{ fail \"use log\" }}{{ end }}
{{ range .Values.ports }}{{ if .redirect }}{{ fail \"no redirects\" }}{{ end }}{{ end }}";
    let new = [
        &both[..],
        &MOVED_VALUES[2..],
        &[("templates/NOTES.txt", "", guards)],
    ]
    .concat();
    let values = "logs:\n  level: debug\nports:\n  a:\n    number: 1\n    redirect: b\n  c:\n    number: 2\n    redirect: d\n";
    let (report, migrated) = upgrade(&both, &new, values);
    assert_eq!(
        changes(&report),
        json!([
            ["render-refused", "ports.a.redirect", "breaking"],
            ["render-refused", "ports.c.redirect", "breaking"],
            ["parameter-renamed", "logs.level", "breaking"],
        ])
    );
    assert_eq!(
        serde_yaml::from_str::<Value>(&migrated).unwrap(),
        json!({"log": {"level": "debug"}, "ports": {"a": {"number": 1}, "c": {"number": 2}}})
    );
}

#[test]
fn a_value_that_is_now_only_copied_to_another_field_is_moved_or_reported() {
    let old = config_map(
        "  log.level: {{ .Values.config.logLevel }}\n  git.user: {{ .Values.config.author }}\n  same: {{ .Values.config.same }}",
    );
    let new = config_map("{{ toYaml .Values.config | indent 2 }}");
    let (report, migrated) = upgrade(
        &[
            ("templates/map.yaml", "", &old),
            (
                "values.yaml",
                "",
                "config: {logLevel: info, author: a, same: a}",
            ),
        ],
        &[
            ("templates/map.yaml", "", &new),
            ("values.yaml", "", "config: {log.level: info}"),
        ],
        "config:\n  logLevel: debug\n  author: bot\n  same: b\n",
    );
    assert_eq!(
        changes(&report),
        json!([
            ["parameter-renamed", "config.logLevel", "breaking"],
            ["parameter-ignored", "config.author", "breaking"],
        ])
    );
    assert_eq!(
        serde_yaml::from_str::<Value>(&migrated).unwrap(),
        json!({"config": {"log.level": "debug", "author": "bot", "same": "b"}})
    );
    assert_eq!(
        column(&report["objects"][0]["fields"], "path"),
        ["data.\"git.user\"", "data.author"]
    );
}

#[test]
fn a_registry_in_the_repository_is_reported_once_the_chart_adds_its_own() {
    let split = [
        (
            "values.yaml",
            "repository: example.com/web",
            "registry: example.com\n  repository: web",
        ),
        (
            "templates/deployment.yaml",
            "image: {{",
            "image: {{ .Values.image.registry }}/{{",
        ),
    ];
    let (report, _) = upgrade(&[], &split, "image: {repository: mirror.example.org/web}");
    assert_eq!(
        changes(&report),
        json!([["type-changed", "image.repository", "breaking"]])
    );
    assert_contains(&report["changes"][0]["help"], &["`image.registry`"]);
    let (report, _) = upgrade(
        &split,
        &split,
        "image: {repository: mirror.example.org/web}",
    );
    assert_eq!(changes(&report), json!([]));
}

#[test]
fn switching_off_a_part_that_is_gone_breaks_nothing_unless_it_is_now_always_there() {
    let always = config_map("");
    let optional = format!("{{{{ if .Values.hasMap }}}}\n{always}{{{{ end }}}}");
    let old = [
        ("templates/map.yaml", "", &*optional),
        ("values.yaml", "", "hasMap: true"),
    ];
    for (new, impact) in [
        (&[][..], "fix"),
        (&[("templates/map.yaml", "", &*always)], "breaking"),
    ] {
        let (report, _) = upgrade(&old, new, "hasMap: false");
        assert_eq!(
            changes(&report),
            json!([["parameter-ignored", "hasMap", impact]])
        );
    }
}

#[test]
fn an_object_that_helm_keeps_is_not_called_deleted() {
    let kept = config_map("").replace(
        "{name: web}",
        "{name: kept, annotations: {helm.sh/resource-policy: keep}}",
    );
    let old = [
        ("templates/kept.yaml", "", &*kept),
        ("templates/map.yaml", "", &config_map("")),
    ];
    let repo = Repo::new();
    let (old, new) = (web(&repo, "1.0.0", &old), web(&repo, "2.0.0", &[]));
    let report = charthouse(&["diff", &old, &new, "--set", "replicas=2"]).exits(0);
    assert_contains(
        report.stdout,
        &[
            "removed: ConfigMap web\n",
            "left in the cluster: ConfigMap kept\n",
        ],
    );
    repo.commit("Publish");
    let page = Server::start(&repo).post("/types/web/compare/1.0.0/2.0.0/", "values={}");
    assert_contains(
        page.is(200).text(),
        &[
            "deleted</span> ConfigMap web</p>",
            "left in the cluster</span> ConfigMap kept</p>",
        ],
    );
}

#[test]
fn a_long_password_that_the_new_schema_refuses_is_not_quoted_in_part() {
    let schema = r#"{"properties": {"token": {"type": "object"}}}"#;
    let values = format!("token: {}", "hunter2".repeat(20));
    let (report, _) = upgrade(&[], &[("values.schema.json", "", schema)], &values);
    assert_contains(&report["changes"][0]["message"], &["(not shown)"]);
    assert!(!report.to_string().contains("hunter2"));
}

#[test]
fn an_ignored_value_is_not_said_to_have_moved_to_a_free_form_map_or_another_part() {
    let repo = Repo::new();
    let data = config_map(
        "{{ toYaml .Values.server.labels | indent 2 }}\n  tls: '{{ .Values.server.tls.enabled }}'\n  port: '{{ .Values.server.config.port }}'",
    );
    let defaults = "server: {labels: {a: b}, tls: {enabled: true}, config: {port: 1}}";
    let chart = web(
        &repo,
        "1.0.0",
        &[
            ("templates/map.yaml", "", &data),
            ("values.yaml", "", defaults),
        ],
    );
    let set = "server.logLevel=debug,server.enabled=false,server.port=2";
    let report = charthouse(&["validate", &chart, "--set", set]).exits(0);
    let text = report.stdout + &report.stderr;
    assert_eq!(text.matches("has no effect").count(), 3, "{text}");
    assert_eq!(text.matches("moved to").count(), 1, "{text}");
    assert_contains(text, &["moved to `server.config.port`"]);
}

#[test]
fn a_list_that_became_a_map_is_named_as_the_reason_for_an_invalid_custom_resource() {
    let template = |name: &str| {
        format!(
            "{{{{- range $key, $app := .Values.apps }}}}\n---\napiVersion: example.com/v1\nkind: App\nmetadata:\n  name: {{{{ {name} }}}}\n{{{{- end }}}}\n"
        )
    };
    let (report, _) = upgrade(
        &[
            ("templates/apps.yaml", "", &template("$app.name")),
            ("values.yaml", "", "apps: []"),
        ],
        &[
            ("templates/apps.yaml", "", &template("$key")),
            ("values.yaml", "", "apps: {}"),
        ],
        "apps: [{name: shop}]",
    );
    assert_eq!(
        column(&report["changes"], "rule"),
        ["resource-refused", "type-changed", "resource-removed"]
    );
}

#[test]
fn a_value_in_an_entry_of_the_users_own_moves_as_in_the_charts_entries() {
    let ports = |key: &str| {
        let others = "abcdefgh"
            .chars()
            .map(|other| format!("{{{{ with $port.{other} }}}}{{{{ . }}}}{{{{ end }}}}"));
        config_map(&format!(
            "{{{{- range $name, $port := .Values.ports }}}}\n  {{{{ $name }}}}: '{{{{ {key} }}}}{}'\n{{{{- end }}}}",
            String::from_iter(others)
        ))
    };
    let (_, migrated) = upgrade(
        &[
            ("templates/map.yaml", "", &ports("$port.mode")),
            ("values.yaml", "", "ports: {web: {mode: a}}"),
        ],
        &[
            ("templates/map.yaml", "", &ports("($port.http).mode")),
            ("values.yaml", "", "ports: {web: {http: {mode: a}}}"),
        ],
        "ports:\n  extra:\n    mode: b\n    number: 1\n",
    );
    assert_eq!(
        serde_yaml::from_str::<Value>(&migrated).unwrap(),
        json!({"ports": {"extra": {"http": {"mode": "b"}, "number": 1}}})
    );
}

#[test]
fn a_value_moves_to_another_section_although_many_maps_beside_it_take_any_key() {
    let chart = |source: &str| {
        let data = "abcdefgh"
            .chars()
            .map(|key| format!("  {key}: {{{{ toJson .Values.server.{key} | quote }}}}\n"));
        config_map(&format!(
            "{}{{{{ toYaml .Values.{source} | indent 2 }}}}",
            String::from_iter(data)
        ))
    };
    let (_, migrated) = upgrade(
        &[
            ("templates/map.yaml", "", &chart("server.config")),
            ("values.yaml", "", "server: {config: {url: a}}"),
        ],
        &[
            ("templates/map.yaml", "", &chart("configs.cm")),
            (
                "values.yaml",
                "",
                "server: {port: 1}\nconfigs: {cm: {url: a}}",
            ),
        ],
        "server:\n  config:\n    url: b\n",
    );
    assert_eq!(
        serde_yaml::from_str::<Value>(&migrated).unwrap(),
        json!({"configs": {"cm": {"url": "b"}}})
    );
}

#[test]
fn an_image_with_its_tag_is_not_moved_to_where_a_tag_is_appended() {
    let container = |image: &str| {
        format!(
            "{{{{- if .Values.side.enabled }}}}\n        - {{name: side, image: '{image}', args: [a, b, c, d]}}\n{{{{- end }}}}\n"
        )
    };
    let (_, migrated) = upgrade(
        &[
            (
                "templates/deployment.yaml",
                "",
                &container("{{ .Values.side.image }}"),
            ),
            ("values.yaml", "", "side: {enabled: true, image: 'a:1'}"),
        ],
        &[
            (
                "templates/deployment.yaml",
                "",
                &container("{{ .Values.side.image.repository }}:2"),
            ),
            (
                "values.yaml",
                "",
                "side: {enabled: true, image: {repository: a}}",
            ),
        ],
        "side:\n  image: b:1\n",
    );
    assert!(
        migrated.contains("# ") && !migrated.contains("repository"),
        "{migrated}"
    );
}

#[test]
fn a_switch_is_not_moved_to_where_it_removes_an_object_that_the_user_has() {
    let map = |name: &str, switch: &str| {
        let object = config_map("").replace("web", name);
        format!("{{{{- if .Values.{switch}.enabled }}}}\n---\n{object}{{{{- end }}}}\n")
    };
    let (_, migrated) = upgrade(
        &[
            (
                "templates/map.yaml",
                "",
                &(map("web", "map.main") + &map("web-2", "map.extra")),
            ),
            (
                "values.yaml",
                "",
                "map: {main: {enabled: true}, extra: {enabled: false}}",
            ),
        ],
        &[
            ("templates/map.yaml", "", &map("web", "map")),
            ("values.yaml", "", "map: {enabled: true}"),
        ],
        "map: {extra: {enabled: false}}\n",
    );
    assert_eq!(migrated, "map: {extra: {enabled: false}}\n");
}
