//! A failing and a passing fixture for each rule, and that no rule lacks a test or its docs.

use std::{fs, path::Path};

use serde_json::Value;

use crate::{gate::*, support::*};

/// A rule; a file of a new chart; its failing and its passing content; words of the finding.
type FileCase<'a> = (&'a str, &'a str, &'a [u8], &'a [u8], &'a str);

/// A rule, and a pull request that breaks it or doesn't, in the type that is named like the rule.
/// That type has 1.0.0.
type Case = (&'static str, fn(&Repo, &str, bool));

const SCHEMA: &str = "values.schema.json";

fn pick<T>(fails: bool, failing: T, passing: T) -> T {
    if fails { failing } else { passing }
}

fn findings_in<'a>(report: &'a Value, rule: &str, folder: &str) -> Vec<&'a Value> {
    let all = report["findings"].as_array().unwrap().iter();
    let is_inside = |it: &Value| it["path"].as_str().unwrap().starts_with(folder);
    all.filter(|it| it["rule"] == rule && is_inside(it))
        .collect()
}

#[test]
fn each_rule_about_one_file_has_a_failing_and_a_passing_fixture() {
    let large = vec![b'x'; (5 << 20) + 1];
    let subchart = pack(&[(
        "sub/Chart.yaml",
        "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
    )]);
    #[rustfmt::skip]
    let cases: &[FileCase<'_>] = &[
        ("layout-invalid", "charts/sub.tgz", b"no archive", &subchart, ""),
        ("too-large", "data.txt", &large, &large[1..], "5 MiB"),
        ("helmignore-invalid", ".helmignore", b"a\n**/x\n", b"a\nx\n", "\"line\":2"),
        ("helmignore-invalid", ".helmignore", b"/*\n!Chart.yaml\n", b"/docs\n", "\"line\":1"),
        ("manifest-invalid", "Chart.yaml", b"name: [", b"\xef\xbb\xbfapiVersion: v2\nname: x\nversion: 1.10.0\n", ""),
        ("manifest-mismatch", "Chart.yaml", b"apiVersion: v2\nname: x\nversion: 1.10\n", b"apiVersion: v2\nname: x\nversion: '1.10'\n", "as 1.1"),
        ("manifest-unquoted", "Chart.yaml", b"apiVersion: v2\nname: x\nversion: 1.10.0\nappVersion: 1.10\n", b"apiVersion: v2\nname: x\nversion: 1.10.0\nappVersion: '1.10'\n", "quote it"),
        ("values-invalid", "values.yaml", b"a: b: c", b"a: {b: c}", ""),
        ("schema-invalid", SCHEMA, br#"{"type": "objec"}"#, br#"{"type": "object"}"#, "objec"),
        ("schema-invalid", SCHEMA, b"\xff\xfe{\0}\0", b"{}", "UTF-16"),
        ("template-syntax", "templates/a.yaml", b"{{ end }}", b"\xef\xbb\xbf{{ if 1 }}{{ end }}", "end"),
        ("function-unknown", "templates/a.yaml", b"{{ toYml . }}", b"{{ toYaml . }}", "toYaml"),
        ("defaults-invalid", SCHEMA, br#"{"properties": {"greeting": {"type": "integer"}}}"#, br#"{"required": ["password"]}"#, "integer"),
        ("example-invalid", "ci/a-values.yaml", b"greeting: 1", b"greeting: hi", "string"),
        ("key-ignored", SCHEMA, br#"{"properties": {"a": {"Type": "string"}}}"#, br#"{"properties": {"Type": {"type": "string"}}}"#, "write `type`"),
        ("schema-ref-file", SCHEMA, br#"{"$ref": "./library.json"}"#, br##"{"$ref": "#/$defs/a", "$defs": {"a": {}}}"##, "Helm"),
        ("schema-ref-remote", SCHEMA, br#"{"$ref": "https://example.invalid/s.json"}"#, b"{}", "never fetched"),
        ("schema-forbids-global", SCHEMA, br#"{"additionalProperties": false}"#, br#"{"properties": {"global": {}}, "additionalProperties": false}"#, "subchart"),
    ];
    let repo = Repo::new();
    let name = |index, fails| format!("{}-{index}", pick(fails, "failing", "passing"));
    for (index, (_, file, failing, passing, _)) in cases.iter().enumerate() {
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
    for (index, (rule, .., words)) in cases.iter().enumerate() {
        let found = |fails| findings_in(&report, rule, &format!("types/{}/", name(index, fails)));
        assert!(
            !found(true).is_empty() && found(false).is_empty(),
            "{rule}: {report:#}"
        );
        assert_says(found(true)[0], &[words]);
    }
}

/// Writes a file of a type.
fn put(repo: &Repo, name: &str, path: &str, content: &str) {
    repo.write(&format!("types/{name}/{path}"), content);
}

#[rustfmt::skip]
const TOGETHER: &[Case] = &[
    ("version-mutated", |repo, name, fails| put(repo, name, pick(fails, "1.0.0/a.md", "a.md"), "")),
    ("version-deleted", |repo, name, fails| {
        put(repo.remove(&format!("types/{name}")), name, "type.yaml", pick(fails, "", "removed: {1.0.0: A secret.}"));
    }),
    ("version-duplicate", |repo, name, fails| _ = repo.chart(name, pick(fails, "v1", "v2"))),
    ("version-restaged", |repo, name, fails| {
        repo.chart(name, "1.0.1").commit("Draft");
        put(repo, name, pick(fails, "1.0.1/a.md", "a.md"), "");
    }),
    ("settings-invalid", |repo, name, fails| put(repo, name, "type.yaml", pick(fails, "owner: [a]", "owners: [a]"))),
    ("name-invalid", |repo, name, fails| _ = repo.chart(&format!("{name}{}", pick(fails, "X", "x")), "1.0.0")),
    ("version-invalid", |repo, name, fails| _ = repo.chart(name, pick(fails, "two", "v2"))),
    ("file-ignored", |repo, name, fails| put(repo.chart(name, "1.0.1"), name, pick(fails, "1.0.1/Crds/a.md", "1.0.1/crds/a.md"), "")),
    ("kind-unknown", |repo, name, fails| put(repo, name, &format!("v2/{name}.{}", pick(fails, "txt", "jinja")), "")),
    ("path-unsafe", |repo, name, fails| {
        repo.chart(name, "v2").link(&format!("types/{name}/v2/link"), pick(fails, "../1.0.0/README.md", "README.md"));
    }),
    ("dependency-missing", |repo, name, fails| _ = repo.chart_with(name, "v2", &[("db", pick(fails, "^9", "^1"))])),
    ("dependency-withheld", |repo, name, fails| {
        edit(repo.chart("part", "v1"), "part/v1", pick(fails, "a: b", "a")).chart_with(name, "v2", &[("part", "^1")]);
    }),
    ("dependency-cycle", |repo, name, fails| {
        repo.chart_with(name, "v2", &[("ring", "^1")]).chart_with("ring", "v1", &[(name, pick(fails, "^2", "^1"))]);
    }),
    ("subchart-out-of-range", |repo, name, fails| {
        repo.chart_with(name, "v2", &[("sub", pick(fails, "^2", "^1"))]).chart_at(&format!("types/{name}/v2/charts/sub"), "sub", "1.0.0", "");
    }),
    ("version-unknown", |repo, name, fails| put(repo, name, "type.yaml", pick(fails, "yanked: {1.0.9: Bad.}", "yanked: {1.0.0: Bad.}"))),
    ("removal-permanent", |repo, name, fails| put(repo, name, "type.yaml", pick(fails, "removed: {1.0.0: Bad.}", "yanked: {1.0.0: Bad.}"))),
    ("fix-missing", |repo, name, fails| _ = edit(repo.chart(name, "1.1.0"), &format!("{name}/1.1.0"), pick(fails, "hello", "fixed"))),
    ("schema-dialect", |repo, name, fails| {
        let schema = pick(fails, "properties: {a: {type: int}}", "properties: {a: {type: integer}}");
        put(repo.template(name, "v2", &["Service"]), name, &format!("v2/{name}.jinja.schema"), schema);
    }),
    ("python-syntax", |repo, name, fails| put(repo, name, &format!("v2/{name}.py"), pick(fails, "print 'a'\n", "print('a')\n"))),
];

/// These affect the whole repository.
#[rustfmt::skip]
const ALONE: &[Case] = &[
    ("history-rewritten", |repo, _, fails| _ = repo.write("charthouse.yaml", format!("historyStartsHere: {fails}"))),
    ("object-missing", |repo, name, fails| {
        repo.chart(name, "v2").commit("Add");
        let id = repo.git(&["rev-parse", &format!("HEAD:types/{name}/v2/Chart.yaml")]);
        if fails {
            repo.remove(&format!(".git/objects/{}/{}", &id[..2], &id[2..]));
        }
    }),
];

#[test]
fn each_rule_about_a_change_has_a_failing_and_a_passing_fixture() {
    for cases in ALONE.chunks(1).chain([TOGETHER]) {
        for fails in [true, false] {
            let names: Vec<&str> = cases.iter().map(|(rule, _)| *rule).chain(["db"]).collect();
            let repo = registry("rebase", &names);
            meanwhile(&repo, |it| {
                edit(
                    it.chart("fix-missing", "1.0.1"),
                    "fix-missing/1.0.1",
                    "fixed",
                )
            });
            for (rule, change) in cases {
                change(&repo, rule, fails);
            }
            if !repo.git(&["status", "--porcelain"]).is_empty() {
                repo.commit("Change");
            }
            let report = check(&repo, &["--head", "pr"]);
            for (rule, _) in cases {
                let folder = pick(cases.len() > 1, format!("types/{rule}"), String::new());
                let is_found = !findings_in(&report, rule, &folder).is_empty();
                assert_eq!(is_found, fails, "{rule}: {report:#}");
            }
        }
    }
}

/// The text of the file at `path`, or of all files below it.
fn text_below(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|it| text_below(&it.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    }
}

#[test]
fn each_rule_has_a_heading_and_is_named_in_a_test() {
    let [table, docs, tests] = ["src/domain/rule.rs", "docs/rules.md", "tests/it"]
        .map(|path| text_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path)));
    let rows = table
        .lines()
        .filter_map(|line| line.split_once(" = \"")?.1.split_once("\", "));
    let rows: Vec<(&str, &str)> = rows.collect();
    assert!(rows.len() > 30);
    for (id, level) in &rows {
        let level = level.split([';', ',']).next().unwrap();
        let heading = format!("\n### {id}\n\n**{level}.**");
        assert!(docs.contains(&heading), "docs/rules.md lacks{heading}");
        assert!(tests.contains(&format!("\"{id}")), "no test names {id}");
    }
    assert_eq!(
        docs.matches("\n### ").count(),
        rows.len(),
        "a heading is not a rule"
    );
}
