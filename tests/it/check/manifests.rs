//! Tests that `check` fails a chart that Helm can't load, while the server still publishes it.

use serde_json::json;

use super::*;

#[test]
fn a_lock_or_requirements_file_fails_exactly_if_helm_rejects_it() {
    let cases = [
        ("Chart.lock", "generated: yesterday", false),
        ("Chart.lock", "Generated: ''", false),
        ("Chart.lock", "generated: 2024-01-01", false),
        ("Chart.lock", "generated: 2024-01-01 00:00:00Z", false),
        ("Chart.lock", "generated: 2024-02-30T00:00:00Z", false),
        ("Chart.lock", "generated: 2024-01-01T00:00:00+0200", false),
        ("Chart.lock", "digest: [a]", false),
        ("requirements.lock", "generated: 5", false),
        ("charts/sub/Chart.lock", "generated: yesterday", false),
        ("requirements.yaml", "type: program", false),
        ("requirements.yaml", "version: one", false),
        (
            "Chart.lock",
            "generated: 2024-01-01T00:00:00Z\ndigest: 5",
            true,
        ),
        (
            "Chart.lock",
            "generated: '2024-01-01T1:00:00.123456789012+02:00'",
            true,
        ),
        ("Chart.lock", "generated:", true),
        ("files/Chart.lock", "generated: yesterday", true),
        ("requirements.yaml", "apiVersion: foo", true),
        ("requirements.yaml", "version: v1.0.0", true),
        (
            "requirements.yaml",
            "generated: yesterday\nversion: 1.0.0",
            true,
        ),
    ];
    let repo = Repo::new();
    let folder = |index| format!("types/c{index}/1.0.0");
    for (index, (file, text, _)) in cases.iter().enumerate() {
        repo.chart(&format!("c{index}"), "1.0.0")
            .chart_at(&format!("{}/charts/sub", folder(index)), "sub", "1.0.0", "")
            .write(&format!("{}/{file}", folder(index)), text);
    }
    let reported_paths = column(
        &findings_of_rule(&check(&repo, &[]), "manifest-unusable"),
        "path",
    );
    let helms = helms();
    for (index, (file, text, loads)) in cases.iter().enumerate() {
        let path = format!("{}/{file}", folder(index));
        assert_eq!(!reported_paths.contains(&path), *loads, "{file}: {text}");
        for helm in &helms {
            let run = helm.run(&["template", arg(&repo.path().join(folder(index)))]);
            assert_eq!(run.status == 0, *loads, "{file}: {text}");
        }
    }
    repo.commit("Commit it anyway");
    let status = Server::start(&repo).json("/api/v1/status");
    assert_eq!(status["versions"]["published"], cases.len());
}

#[test]
fn a_lock_entry_that_pins_nothing_is_reported() {
    let repo = registry("squash", &["db"]);
    repo.chart_with("app", "1.0.0", &[("db", "^1")]);
    for (locked, lines) in [("1.0.O", &["3"][..]), ("2.0.0", &["3"]), ("1.0.0", &[])] {
        let lock = format!("dependencies:\n  - name: db\n    version: {locked}\n");
        let report = check(repo.write("types/app/1.0.0/Chart.lock", lock), &[]);
        assert_eq!(
            column(&findings_of_rule(&report, "lock-stale"), "line"),
            lines,
            "{locked}"
        );
    }
}

#[test]
fn a_signature_or_a_date_that_is_not_read_is_reported() {
    let snapshot = Snapshot::new("check/manifests_ignored_import_files");
    let repo = Repo::new();
    crate::working_folders::import(&repo, "db");
    assert_eq!(
        findings_of_rule(&check(&repo, &[]), "file-ignored"),
        json!([])
    );
    repo.write("types/db/1.0.0/db-1.0.0.prov", "A signature.")
        .write(
            "types/db/1.0.0/imported.yaml",
            "Created: 2020-01-01T00:00:00Z\n",
        );
    let report = check(&repo, &[]);
    snapshot.value("file-ignored", findings_of_rule(&report, "file-ignored"));
    snapshot.value("key-ignored", findings_of_rule(&report, "key-ignored"));
}
