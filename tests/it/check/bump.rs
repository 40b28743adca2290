//! Tests the rules of `check` that compare a version's number with what changed.

use serde_json::Value;

use crate::support::*;

const WIDE: &str = "{\"properties\": {\n\"size\": {\"type\": \"integer\"}}}";
const NARROW: &str = "{\"properties\": {\n\"size\": {\"type\": \"integer\", \"maximum\": 5}}}";
const SCHEMA: &str = "values.schema.json";

type Fixture<'a> = (&'a str, &'a [(&'a str, &'a str)]);

fn write_version(repo: &Repo, (version, files): Fixture<'_>) {
    let manifest = format!(
        "apiVersion: v2\nname: app\nversion: {version}\ndescription: A chart.\nmaintainers: [{{name: team}}]\n"
    );
    for (path, text) in [("Chart.yaml", manifest.as_str())].iter().chain(files) {
        repo.write(&format!("types/app/{version}/{path}"), text);
    }
}

fn registry(old: Fixture<'_>, new: Fixture<'_>) -> Repo {
    let repo = Repo::new();
    write_version(&repo, old);
    repo.commit("Add app");
    write_version(&repo, new);
    repo
}

fn check(repo: &Repo, format: &str) -> Run {
    charthouse(&["check", repo.arg(), "--base", "HEAD", "--format", format])
}

/// Returns the findings about version numbers, each as `rule level`.
fn bump_findings(report: &Value) -> Vec<String> {
    let all = column(&report["findings"], "level")
        .into_iter()
        .zip(column(&report["findings"], "rule"));
    all.filter(|(_, rule)| {
        ["bump-", "break-", "feature-"]
            .iter()
            .any(|prefix| rule.starts_with(prefix))
    })
    .map(|(level, rule)| format!("{rule} {level}"))
    .collect()
}

#[test]
fn a_proven_breaking_change_needs_a_major_bump() {
    let snapshot = Snapshot::new("check/bump_too_small");
    for (old, new, suggested) in [
        ("1.0.0", "1.0.1", Some("2.0.0")),
        ("1.0.0", "1.1.0", Some("2.0.0")),
        ("0.1.0", "0.1.1", Some("0.2.0")),
        ("1.0.0", "2.0.0", None),
        ("0.1.0", "0.2.0", None),
        ("1.0.0", "1.0.1-rc.1", None),
    ] {
        let repo = registry((old, &[(SCHEMA, WIDE)]), (new, &[(SCHEMA, NARROW)]));
        let report = check(&repo, "json")
            .exits(suggested.is_some().into())
            .json();
        assert_eq!(report["versions"][0]["requiredBump"], "major");
        assert_eq!(column(&report["versions"][0]["changes"], "path"), ["size"]);
        assert_eq!(
            bump_findings(&report),
            suggested.map(|_| "bump-too-small error").as_slice()
        );
        if let Some(suggested) = suggested {
            let finding = find(&report["findings"], "rule", "bump-too-small");
            snapshot.value(&format!("{old} to {new}"), finding);
            assert_contains(&finding["help"], &[suggested]);
            assert_eq!(finding["path"], format!("types/app/{new}/{SCHEMA}"));
            assert_eq!(finding["line"], 2);
        }
    }
}

#[test]
fn a_yanked_version_is_not_the_baseline_and_a_waiver_allows_a_breaking_change() {
    let snapshot = Snapshot::new("check/bump_yanked_baseline");
    let repo = registry(("1.0.0", &[(SCHEMA, WIDE)]), ("1.0.1", &[(SCHEMA, NARROW)]));
    let yank = "yanked: {1.0.1: Breaks users.}\n";
    repo.write("types/app/type.yaml", yank).commit("Yank");
    write_version(&repo, ("1.0.2", &[(SCHEMA, NARROW)]));
    for format in ["text", "markdown"] {
        snapshot.command(&check(&repo, format).exits(1));
    }
    repo.write(
        "types/app/type.yaml",
        format!("{yank}waivers: {{1.0.2: {{bump-too-small: It never worked.}}}}"),
    );
    check(&repo, "json").exits(0);
}

#[test]
fn likely_breaks_unknown_changes_and_features_in_a_patch_are_warnings() {
    let reads_a: &[_] = &[
        ("values.yaml", "a: 1"),
        ("templates/NOTES.txt", "{{ .Values.a }}"),
    ];
    for (old, new, expected) in [
        (
            ("1.0.0", reads_a),
            ("1.1.0", &[][..]),
            Some("break-likely warning"),
        ),
        (("1.0.0", reads_a), ("2.0.0", &[]), None),
        (
            ("1.0.0", &[]),
            ("1.0.1", reads_a),
            Some("feature-in-patch warning"),
        ),
        (("1.0.0", &[]), ("1.1.0", reads_a), None),
        (("0.1.0", &[]), ("0.1.1", reads_a), None),
    ] {
        assert_eq!(
            bump_findings(&check(&registry(old, new), "json").exits(0).json()),
            expected.as_slice()
        );
    }
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: jobs.example.com}\nspec:\n  group: example.com\n  scope: Cluster\n  names:\n    kind: Job\n    plural: jobs\n  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]\n";
    for (new, expected) in [("1.1.0", Some("break-unknown warning")), ("2.0.0", None)] {
        let repo = registry(
            ("1.0.0", &[("crds/job.yaml", crd)]),
            (new, &[("templates/job.yaml", crd)]),
        );
        assert_eq!(
            bump_findings(&check(&repo, "json").exits(0).json()),
            expected.as_slice()
        );
    }
}
