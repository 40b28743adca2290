//! Tests the rules that one file of a new chart can trigger.

use std::sync::LazyLock;

use super::*;

/// A rule, the path of a file, content that triggers the rule, and content that doesn't.
type Case = (&'static str, &'static str, &'static [u8], &'static [u8]);

/// One byte more than the limit on a chart's file.
static LARGE: LazyLock<Vec<u8>> = LazyLock::new(|| vec![b'x'; (5 << 20) + 1]);
static SUBCHART: LazyLock<Vec<u8>> = LazyLock::new(|| {
    pack(&[(
        "sub/Chart.yaml",
        "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
    )])
});

#[rustfmt::skip]
pub(super) fn cases() -> Vec<Case> {
    vec![
        ("layout-invalid", "charts/sub.tgz", b"no archive", &SUBCHART),
        ("too-large", "data.txt", &LARGE, &LARGE[1..]),
        ("helmignore-invalid", ".helmignore", b"a\n**/x\n", b"a\nx\n"),
        ("helmignore-invalid", ".helmignore", b"/*\n!Chart.yaml\n", b"/docs\n"),
        ("manifest-invalid", "Chart.yaml", b"name: [", b"\xef\xbb\xbfapiVersion: v2\nname: x\nversion: 1.10.0\n"),
        ("manifest-mismatch", "Chart.yaml", b"apiVersion: v2\nname: x\nversion: 1.10\n", b"apiVersion: v2\nname: x\nversion: '1.10'\n"),
        ("manifest-unquoted", "Chart.yaml", b"apiVersion: v2\nname: x\nversion: 1.10.0\nappVersion: 1.10\n", b"apiVersion: v2\nname: x\nversion: 1.10.0\nappVersion: '1.10'\n"),
        ("values-invalid", "values.yaml", b"a: b: c", b"a: {b: c}"),
        ("schema-invalid", SCHEMA, br#"{"type": "objec"}"#, br#"{"type": "object"}"#),
        ("schema-invalid", SCHEMA, b"\xff\xfe{\0}\0", b"{}"),
        ("template-syntax", "templates/a.yaml", b"{{ end }}", b"\xef\xbb\xbf{{ if 1 }}{{ end }}"),
        ("function-unknown", "templates/a.yaml", b"{{ toYml . }}", b"{{ toYaml . }}"),
        ("defaults-invalid", SCHEMA, br#"{"properties": {"greeting": {"type": "integer"}}}"#, br#"{"required": ["password"]}"#),
        ("example-invalid", "ci/a-values.yaml", b"greeting: 1", b"greeting: hi"),
        ("key-ignored", SCHEMA, br#"{"properties": {"a": {"Type": "string"}}}"#, br#"{"properties": {"Type": {"type": "string"}}}"#),
        ("schema-ref-file", SCHEMA, br#"{"$ref": "./library.json"}"#, br##"{"$ref": "#/$defs/a", "$defs": {"a": {}}}"##),
        ("schema-ref-remote", SCHEMA, br#"{"$ref": "https://example.invalid/s.json"}"#, b"{}"),
        ("schema-forbids-global", SCHEMA, br#"{"additionalProperties": false}"#, br#"{"properties": {"global": {}}, "additionalProperties": false}"#),
        ("manifest-unusable", "Chart.lock", b"generated: yesterday", b"generated: 2024-01-01T00:00:00Z"),
        ("docs-stale", "values.yaml", b"## @param greting Text\n# Text.\ngreeting: hi", b"## @param greeting Text\n# Text.\ngreeting: hi"),
        ("docs-mismatch", "values.yaml", b"# -- (int) Text.\ngreeting: hi", b"# -- (string) Text.\ngreeting: hi"),
        ("docs-missing", "values.yaml", b"greeting: hi", b"# Text.\ngreeting: hi"),
        ("union-undiscriminated", SCHEMA, br#"{"properties": {"a": {"description": "A.", "anyOf": [{"properties": {"b": {}}}, {"properties": {"c": {}}}]}}}"#, br#"{"properties": {"a": {"description": "A.", "anyOf": [{"properties": {"b": {"const": 1}}}, {"properties": {"b": {"const": 2}}}]}}}"#),
    ]
}

#[test]
fn each_file_rule_is_reported_only_for_its_bad_file() {
    let snapshot = Snapshot::new("rules/files");
    let (repo, cases) = (quiet_registry(), cases());
    let name = |index, fails| format!("{}-{index}", pick(fails, "failing", "passing"));
    for (index, (_, file, failing, passing)) in cases.iter().enumerate() {
        for (fails, content) in [(true, failing), (false, passing)] {
            let name = name(index, fails);
            let path = |file| format!("types/{name}/1.10/{file}");
            repo.chart(&name, "1.10").write(&path("library.json"), "{}");
            repo.write(
                &path(SCHEMA),
                r#"{"properties": {"greeting": {"type": "string"}}}"#,
            );
            match *file {
                "Chart.yaml" => {
                    let text = String::from_utf8_lossy(content);
                    repo.write(
                        &path(file),
                        text.replace("name: x", &format!("name: {name}")),
                    )
                }
                _ => repo.write(&path(file), content),
            };
        }
    }
    let report = check(&repo, &[]);
    for (index, (rule, ..)) in cases.iter().enumerate() {
        let findings = [true, false]
            .map(|fails| findings_below(&report, &format!("types/{}/", name(index, fails))));
        assert_rule_pair(rule, &snapshot, findings);
    }
    assert_eq!(
        column(&findings_of_rule(&report, "helmignore-invalid"), "line"),
        ["2", "1"]
    );
}
