//! Tests how charts are found in a repository without settings.

use super::*;

#[test]
fn charts_are_found_at_any_depth_but_not_fixtures_examples_or_subcharts() {
    let repo = Repo::new();
    let found = [
        "stable/a",
        "stable/load-test",
        "deploy/charts/b",
        "services/c/deploy/helm",
    ];
    let skipped = [
        "stable/a/charts/sub",
        "stable/example",
        "test/fixtures/x",
        "e2e-suite/y",
        "docs/examples/z",
        "pkg/testdata",
        ".github/charts/w",
        "node_modules/v/chart",
    ];
    for (index, folder) in found.iter().chain(&skipped).enumerate() {
        repo.chart_at(folder, &format!("chart{index}"), "1.0.0", "");
    }
    repo.commit("Add");
    let detected = served(&repo);
    assert_eq!(
        Vec::from_iter(detected.keys()),
        [
            "chart0:1.0.0",
            "chart1:1.0.0",
            "chart2:1.0.0",
            "chart3:1.0.0"
        ]
    );

    run_ok(&repo, "init");
    let settings = read(&repo, "charthouse.yaml");
    assert_contains(
        &settings,
        &["\nsources: [deploy/charts/b, services/c/deploy/helm, stable/a, stable/load-test]\n"],
    );
    assert!(!settings.contains("keepDetectedVersions"));
    assert_eq!(rules(&run_ok(&repo, "check")), [""; 0]);
    repo.commit("Init");
    assert_eq!(served(&repo), detected);
}

/// Commits a history in which a deep folder has a number, and a higher library, before a usual one.
fn mixed_history(with_deep_folders: bool) -> Repo {
    let repo = Repo::new();
    if with_deep_folders {
        repo.chart_at("old/helm/app", "app", "0.9.0", "")
            .commit("Release");
        repo.chart_at("old/helm/app", "app", "1.0.0", "keywords: [old]\n");
        repo.chart_at("libs/common/lib", "lib", "1.5.0", "")
            .commit("Release");
        repo.remove("old");
    }
    repo.chart_at("charts/app", "app", "1.0.0", "")
        .chart_at("charts/lib", "lib", "1.0.0", "");
    repo.chart_at(
        "charts/web",
        "web",
        "1.0.0",
        &depends_on("lib", "^1", "file://../lib"),
    )
    .commit("Move");
    repo
}

#[test]
fn a_version_in_a_usual_folder_is_the_same_whatever_the_search_finds() {
    let (alone, repo) = (served(&mixed_history(false)), mixed_history(true));
    let detected = served(&repo);
    assert_eq!(alone.len(), 3);
    for (id, digest) in &alone {
        assert_eq!(&detected[id], digest, "{id}");
    }
    assert!(detected.contains_key("app:0.9.0") && detected.contains_key("lib:1.5.0"));

    repo.write(
        "charthouse.yaml",
        "sources: [charts/*, libs/common/*, old/helm/*]\n",
    );
    assert_eq!(rules(&failed_check(&repo)), ["error history-rewritten"; 2]);
    repo.write("charthouse.yaml", "sources: [charts/*]\n");
    assert_eq!(
        rules(&run_ok(&repo, "check")),
        ["warning version-replaced"; 2]
    );

    let server = Server::start(&repo);
    repo.remove("charthouse.yaml");
    run_ok(&repo, "init");
    assert_contains(
        read(&repo, "charthouse.yaml"),
        &["\nkeepDetectedVersions: true\n"],
    );
    assert_eq!(rules(&run_ok(&repo, "check")), [""; 0]);
    repo.commit("Init");
    assert_eq!(served(&repo), detected);

    repo.chart_at(
        "charts/web",
        "web",
        "1.0.1",
        &depends_on("lib", "^1", "file://../lib"),
    )
    .commit("Release");
    assert_eq!(server.sync()["rewritten"], false);
    assert_eq!(subcharts(&server, "web", "1.0.1"), ["lib-1.5.0"]);
    assert_eq!(served(&repo), digests(&server));
}

#[test]
fn moving_a_chart_to_a_usual_folder_may_not_change_its_version() {
    let repo = Repo::new();
    repo.chart_at("deploy/helm/app", "app", "1.0.0", "")
        .commit("Release");
    let server = Server::start(&repo);
    repo.remove("deploy")
        .chart_at("charts/app", "app", "1.0.0", "keywords: [edited]\n");
    assert_eq!(rules(&failed_check(&repo)), ["error history-rewritten"]);

    repo.chart_at("charts/app", "app", "1.0.0", "");
    assert!(
        !rules(&run_ok(&repo, "check"))
            .iter()
            .any(|rule| rule.starts_with("error"))
    );
    repo.commit("Move");
    assert_eq!(server.sync()["rewritten"], false);
    assert_eq!(served(&repo), digests(&server));
}
