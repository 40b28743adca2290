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
    let refused = diff(&failing, "-f mine.yaml --migrate new.yaml").exits(2);
    assert_contains(refused.stderr, &["without the missing dependencies"]);
}
