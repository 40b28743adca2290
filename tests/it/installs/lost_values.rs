//! Tests which of a user's values are reported as lost in an upgrade.

use serde_json::json;

use super::{
    migration::{changes, config_map, upgrade},
    *,
};

#[test]
fn a_value_that_a_new_default_overrides_is_moved() {
    let chart = |heap: &str| config_map(&format!("  heap: {{{{ {heap} }}}}"));
    let (report, migrated) = upgrade(
        &[
            ("templates/map.yaml", "", &chart(".Values.heap")),
            ("values.yaml", "", "heap: small"),
        ],
        &[
            (
                "templates/map.yaml",
                "",
                &chart("coalesce .Values.server.heap .Values.heap"),
            ),
            ("values.yaml", "", "heap: small\nserver: {heap: small}"),
        ],
        "replicas: 3\nheap: large\n",
    );
    assert_eq!(
        changes(&report),
        json!([["parameter-renamed", "heap", "breaking"]])
    );
    assert_eq!(migrated, "replicas: 3\nserver:\n  heap: large\n");
}

#[test]
fn a_value_that_works_again_once_its_switch_is_moved_is_not_lost() {
    let chart = |switch: &str| {
        config_map(&format!(
            "{{{{- if .Values.{switch} }}}}\n  cache: used\n  size: {{{{ .Values.cache.size }}}}\n{{{{- end }}}}"
        ))
    };
    let (report, migrated) = upgrade(
        &[
            ("templates/map.yaml", "", &chart("useCache")),
            ("values.yaml", "", "useCache: false\ncache: {size: small}"),
        ],
        &[
            ("templates/map.yaml", "", &chart("cache.use")),
            ("values.yaml", "", "cache: {use: false, size: small}"),
        ],
        "useCache: true\ncache:\n  size: large\n",
    );
    assert_eq!(
        changes(&report),
        json!([["parameter-renamed", "useCache", "breaking"]])
    );
    assert_eq!(report["objects"], json!([]));
    assert_eq!(migrated, "cache:\n  size: large\n  use: true\n");
}

#[test]
fn a_switch_that_now_needs_another_is_not_moved_to_it() {
    let chart = |condition: &str| {
        format!(
            "{{{{- if {condition} }}}}\n{}{{{{- end }}}}",
            config_map("")
        )
    };
    let values = "policy: {enabled: true}\n";
    let (report, migrated) = upgrade(
        &[
            ("templates/map.yaml", "", &chart(".Values.policy.enabled")),
            ("values.yaml", "", "policy: {enabled: false}"),
        ],
        &[
            (
                "templates/map.yaml",
                "",
                &chart("and .Values.policy.enabled .Values.policy.metrics.enabled"),
            ),
            (
                "values.yaml",
                "",
                "policy: {enabled: false, metrics: {enabled: false}}",
            ),
        ],
        values,
    );
    assert_eq!(
        changes(&report)[0],
        json!(["parameter-ignored", "policy.enabled", "breaking"])
    );
    assert_eq!(migrated, values);
}

#[test]
fn a_value_that_does_what_the_new_default_does_is_not_lost() {
    let chart = config_map("  safe: {{ has \"FLUSH\" .Values.blocked | quote }}");
    let version = |defaults| {
        [
            ("templates/map.yaml", "", &*chart),
            ("values.yaml", "", defaults),
        ]
    };
    for values in ["blocked: []", "blocked: [KEYS]"] {
        let (report, _) = upgrade(
            &version("blocked: [FLUSH]"),
            &version("blocked: []"),
            values,
        );
        assert_eq!(changes(&report), json!([]), "{values}");
    }
}

/// Returns a workload that runs `example.com/db:1` if `condition` holds.
fn workload(kind: &str, name: &str, condition: &str, fields: &str) -> String {
    format!(
        "{{{{- if {condition} }}}}
---
apiVersion: {}/v1
kind: {kind}
metadata: {{name: {name}}}
spec:
  {fields}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec:
      containers: [{{name: db, image: 'example.com/db:1'}}]
{{{{- end }}}}
",
        if kind == "Job" { "batch" } else { "apps" }
    )
}

#[test]
fn a_switch_for_a_server_is_not_moved_to_a_job_with_the_same_image() {
    let values = "replication: {enabled: true}\n";
    let (_, migrated) = upgrade(
        &[
            (
                "templates/db.yaml",
                "",
                &workload("StatefulSet", "db", ".Values.replication.enabled", ""),
            ),
            ("values.yaml", "", "replication: {enabled: false}"),
        ],
        &[
            (
                "templates/db.yaml",
                "",
                &workload("Job", "db", ".Values.backup.enabled", ""),
            ),
            ("values.yaml", "", "backup: {enabled: false}"),
        ],
        values,
    );
    assert_eq!(migrated, values);
}

#[test]
fn a_value_follows_the_replicas_beside_it_whatever_their_order() {
    let part = |name: &str, values: &str| {
        let fields = format!(
            "replicas: {{{{ {values}.count }}}}\n  minReadySeconds: {{{{ {values}.delay }}}}"
        );
        workload("StatefulSet", name, &format!("{values}.count"), &fields)
            .replace(".count", ".replicaCount")
    };
    let defaults = "broker: {replicaCount: 0, delay: 1}\ncontroller: {replicaCount: 3, delay: 1}";
    let (_, migrated) = upgrade(
        &[
            ("templates/db.yaml", "", &part("db", ".Values")),
            ("values.yaml", "", "replicaCount: 1\ndelay: 1"),
        ],
        &[
            (
                "templates/db.yaml",
                "",
                &(part("db-a", ".Values.broker") + &part("db-b", ".Values.controller")),
            ),
            ("values.yaml", "", defaults),
        ],
        "delay: 9\nreplicaCount: 5\n",
    );
    let migrated: serde_json::Value = serde_yaml::from_str(&migrated).unwrap();
    let parts = Vec::from_iter(migrated.as_object().unwrap().values());
    assert_eq!(parts, [&json!({"delay": 9, "replicaCount": 5})]);
}

/// Uses about half of a rendering's steps, in little time.
const COSTLY: &str =
    r#"{{- $text := repeat 4000000 "x" }}{{ range until 20 }}{{ $_ := eq $text $text }}{{ end }}"#;

/// Returns 100 keys of a map, each with `value`.
fn many_keys(value: &str) -> String {
    String::from_iter((0..100).map(|number| format!("  key{number}: {value}\n")))
}

fn costly_map() -> String {
    let data =
        (0..100).map(|number| format!("  key{number}: {{{{ .Values.many.key{number} }}}}\n"));
    config_map(&String::from_iter(data)) + COSTLY
}

#[test]
fn a_copy_of_more_defaults_than_can_be_tried_is_migrated() {
    let defaults = format!("many:\n{}", many_keys("a"));
    let empty = config_map("");
    let new = [&MOVED_VALUES[2..], &[("templates/map.yaml", "", &*empty)]].concat();
    let (report, migrated) = upgrade(
        &[
            ("templates/map.yaml", "", &costly_map()),
            ("values.yaml", "", &defaults),
        ],
        &new,
        &format!("{defaults}logs:\n  level: debug\n"),
    );
    assert_eq!(
        changes(&report),
        json!([
            ["parameter-renamed", "logs.level", "breaking"],
            ["parameter-ignored", "", "unknown"],
            ["parameter-ignored", "many", "fix"]
        ])
    );
    assert_eq!(migrated, format!("{defaults}log:\n  level: debug\n"));
}

#[test]
fn more_values_than_can_be_tried_are_reported_and_still_migrated() {
    let (map, defaults) = (costly_map(), format!("many:\n{}", many_keys("a")));
    let old = [
        ("templates/map.yaml", "", &*map),
        ("values.yaml", "", &*defaults),
    ];
    let own = format!("many:\n{}", many_keys("b"));
    let (report, migrated) = upgrade(
        &old,
        &[&old[..], &MOVED_VALUES[2..]].concat(),
        &format!("{own}logs:\n  level: debug\n"),
    );
    assert_eq!(
        changes(&report),
        json!([
            ["parameter-renamed", "logs.level", "breaking"],
            ["parameter-ignored", "", "unknown"]
        ])
    );
    assert_eq!(migrated, format!("{own}log:\n  level: debug\n"));
}

#[test]
fn what_a_missing_subchart_may_cause_is_not_a_proven_break() {
    let repo = Repo::new();
    let (own_store, store) = (
        config_map("  size: {{ .Values.store.size }}"),
        ("values.yaml", "", "store: {size: small}"),
    );
    let old = web(
        &repo,
        "1.0.0",
        &[("templates/map.yaml", "", &own_store), store],
    );
    let dependency = (
        "Chart.yaml",
        "",
        "dependencies: [{name: db, alias: store, version: 1.0.0, repository: 'https://example.com'}]",
    );
    let quiet = web(
        &repo,
        "2.0.0",
        &[("templates/map.yaml", "", &config_map("")), dependency],
    );
    let helper = config_map("  host: {{ include \"db.host\" . }}");
    let failing = web(
        &repo,
        "3.0.0",
        &[("templates/map.yaml", "", &helper), dependency],
    );
    repo.write("mine.yaml", "store: {size: large}");
    let diff = |new: &str, flags: &str| {
        let flags = ["diff", &old, new, "--format=json", "--fail-on=breaking"]
            .into_iter()
            .chain(flags.split_whitespace());
        run(&repo, &Vec::from_iter(flags))
    };
    for flags in ["", "-f mine.yaml"] {
        assert_eq!(
            changes(&diff(&quiet, flags).exits(0).json())[0],
            json!(["parameter-ignored", "store.size", "unknown"])
        );
        assert_eq!(
            changes(&diff(&failing, flags).exits(0).json())[0],
            json!(["render-undecided", "templates/map.yaml", "unknown"])
        );
    }
    let guard = ("templates/map.yaml", "", "{{ fail \"no\" }}");
    let guarded = web(&repo, "4.0.0", &[guard, dependency]);
    diff(&guarded, "-f mine.yaml").exits(1);
    let refused = diff(&failing, "-f mine.yaml --migrate new.yaml").exits(2);
    assert_contains(refused.stderr, &["without the missing dependencies"]);
}
