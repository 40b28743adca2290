//! Tests that a pull request can't bypass `check` by changing the settings.

use super::*;

/// Returns a registry whose base has deleted its settings, in a pull request that passed.
fn without_settings(merges: &str) -> Repo {
    let repo = registry(merges, &["db"]);
    repo.remove("charthouse.yaml").commit("Drop the settings");
    assert_eq!(errors(&check(&repo, &[])), NONE);
    repo.git(&["branch", "--force", "main"]);
    repo
}

#[test]
fn a_recreated_settings_file_cannot_restart_history() {
    for merges in MERGE_MODES {
        let repo = without_settings(merges);
        let settings = format!("merges: {merges}\nhistoryStartsHere: true\n");
        set_greeting(&repo, "db/1.0.0", "bye").write("charthouse.yaml", settings);
        repo.commit("Adopt");
        let expected = ["history-rewritten", "version-mutated db:1.0.0"];
        assert_eq!(errors(&check(&repo, &[])), expected, "{merges}");
        assert_eq!(errors(&check(&repo, &["--push"])), expected, "{merges}");
    }
}

#[test]
fn a_recreated_settings_file_does_not_apply_to_its_own_pull_request() {
    let repo = without_settings("rebase");
    repo.chart("db", "1.0.1").commit("Draft");
    let settings = "merges: squash\nrules: {function-unknown: off}\n";
    repo.write("types/db/1.0.1/templates/a.yaml", "{{ toYml . }}")
        .write("charthouse.yaml", settings)
        .commit("Review");
    assert_eq!(
        errors(&check(&repo, &[])),
        ["function-unknown db:1.0.1", "version-restaged db:1.0.1"]
    );
}

#[test]
fn a_rebase_fails_if_a_side_branch_added_and_reverted_history_starts_here() {
    let repo = registry("rebase", &["db"]);
    repo.git(&["switch", "--create", "side"]);
    repo.write("charthouse.yaml", "historyStartsHere: true\n")
        .commit("Start anew");
    repo.write("charthouse.yaml", "merges: rebase\n")
        .commit("Take it back");
    repo.git(&["switch", "pr"]);
    repo.git(&["merge", "--no-ff", "side"]);
    assert_eq!(errors(&check(&repo, &[])), ["history-rewritten"]);
    assert_eq!(errors(&check(&repo, &["--push"])), NONE);
}

#[test]
fn an_explicit_source_pattern_lists_the_charts_that_the_detected_one_skipped() {
    let repo = Repo::new();
    let manifest = "[package]\nname = \"k8s\"\nversion = \"1.31.0\"\n";
    repo.write("k8s/1.31/kcl.mod", manifest)
        .write("k8s/1.31/main.k", "a = 1\n")
        .chart_at("examples/demo", "demo", "1.0.0", "")
        .chart_at(".github/hidden", "hidden", "1.0.0", "")
        .chart_at("vendor/other", "other", "1.0.0", "")
        .commit("Publish");
    repo.git(&["switch", "--create", "pr"]);
    for (pattern, added) in [("*/*", &["demo:1.0.0"][..]), ("k8s/*", &[])] {
        repo.write("charthouse.yaml", format!("sources: ['{pattern}']\n"));
        let report = check(&repo, &[]);
        assert_eq!(errors(&report), NONE);
        assert_eq!(listed_versions(&report), added);
    }
}
