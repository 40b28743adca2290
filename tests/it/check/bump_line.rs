//! Tests the line in `check`'s report that says whether a version bump is large enough.

use crate::support::*;

type Files = &'static [(&'static str, &'static str)];

const EMPTY: Files = &[];
const WIDE: Files = &[(
    "values.schema.json",
    r#"{"properties": {"size": {"type": "integer"}}}"#,
)];
const NARROW: Files = &[(
    "values.schema.json",
    r#"{"properties": {"size": {"type": "integer", "maximum": 5}}}"#,
)];
const READS_A: Files = &[
    ("values.yaml", "a: 1"),
    ("templates/NOTES.txt", "{{ .Values.a }}"),
];
const READS_A_WITH_NEW_DEFAULT: Files = &[
    ("values.yaml", "a: 2"),
    ("templates/NOTES.txt", "{{ .Values.a }}"),
];
const READS_B: Files = &[
    ("values.yaml", "b: text"),
    ("templates/NOTES.txt", "{{ .Values.b }}"),
];

fn write_chart(repo: &Repo, name: &str, version: &str, files: Files) {
    let manifest = format!(
        "apiVersion: v2\nname: {name}\nversion: {version}\ndescription: A chart.\nmaintainers: [{{name: team}}]\n"
    );
    for (path, text) in [("Chart.yaml", manifest.as_str())].iter().chain(files) {
        repo.write(&format!("types/{name}/{version}/{path}"), text);
    }
}

#[test]
fn the_report_says_whether_each_bump_is_large_enough() {
    let snapshot = Snapshot::new("check/bump_line");
    // Each type has version 1.0.0 with the first set of files, and gets a new version with the
    // second set.
    let changes = [
        ("enough-for-break", WIDE, "2.0.0", NARROW),
        ("enough-for-likely-break", READS_A, "2.0.0", EMPTY),
        ("enough-for-feature", EMPTY, "1.1.0", READS_A),
        ("enough-for-fix", READS_A, "1.0.1", READS_A_WITH_NEW_DEFAULT),
        ("enough-for-nothing", WIDE, "1.0.1", WIDE),
        ("prerelease", WIDE, "1.0.1-rc.1", NARROW),
        ("short-for-break", WIDE, "1.1.0", NARROW),
        ("short-for-feature", EMPTY, "1.0.1", READS_A),
        ("short-for-likely-break", READS_A, "1.1.0", EMPTY),
        ("short-for-likely-and-feature", READS_A, "1.0.1", READS_B),
        ("waived", WIDE, "1.0.1", NARROW),
        ("waived-except-feature", READS_A, "1.0.1", READS_B),
    ];
    let repo = Repo::new();
    for (name, old_files, ..) in changes {
        write_chart(&repo, name, "1.0.0", old_files);
    }
    repo.commit("Publish");
    for (name, _, version, new_files) in changes {
        write_chart(&repo, name, version, new_files);
    }
    for (name, rule) in [
        ("waived", "bump-too-small"),
        ("waived-except-feature", "break-likely"),
    ] {
        let waiver = format!("waivers: {{1.0.1: {{{rule}: Nobody used it.}}}}\n");
        repo.write(&format!("types/{name}/type.yaml"), waiver);
    }
    for (format, marker) in [("text", " after 1.0.0 "), ("markdown", " after `1.0.0`")] {
        let run = charthouse(&["check", repo.arg(), "--base", "HEAD", "--format", format]).exits(1);
        let lines = Vec::from_iter(run.stdout.lines().filter(|line| line.contains(marker)));
        assert_eq!(lines.len(), changes.len(), "{}", run.stdout);
        snapshot.value(format, lines.join("\n"));
    }
}
