//! Compares the report of `check` with the real outcome: git merges each pull request that passes,
//! and a server publishes the result.

use std::collections::BTreeMap;

use proptest::{collection::vec, prelude::*, strategy::ValueTree, test_runner::TestRunner};

use super::*;

/// An action and the index of the version that it applies to. Each step is one commit.
type Step = (u8, usize);

fn commit_all(repo: &Repo, steps: &[Step]) {
    const VERSIONS: [(&str, &str); 5] = [
        ("db", "1.0.0"),
        ("db", "1.0.1"),
        ("db", "1.0.2"),
        ("web", "1.0.0"),
        ("web", "1.0.1"),
    ];
    for (action, index) in steps {
        let (name, version) = VERSIONS[*index];
        let folder = format!("{name}/{version}");
        let path = format!("types/{folder}");
        let needs: &[_] = if name == "web" {
            &[("db", "~1.0")]
        } else {
            &[]
        };
        match action {
            0 if repo.path().join(&path).exists() => repo.remove(&path),
            1 => set_greeting(repo.chart_with(name, version, needs), &folder, "bye"),
            2 => repo.chart_with(name, &format!("v{version}"), needs),
            _ => repo.chart_with(name, version, needs),
        }
        .commit("Step");
    }
}

/// Returns the digest of each committed version, and whether its folder has drifted.
fn served(repo: &Repo) -> BTreeMap<String, (String, bool)> {
    let server = Server::start(repo);
    let mut served = BTreeMap::new();
    for name in ["db", "web"] {
        let versions = server.get(&format!("/api/v1/types/{name}")).json()["versions"].take();
        for version in versions.as_array().into_iter().flatten() {
            let version = version["version"].as_str().unwrap();
            let details = server.version(name, version);
            assert_eq!(details["state"], "published");
            let digest = details["digest"].as_str().unwrap().to_owned();
            served.insert(
                format!("{name}:{version}"),
                (digest, details["drifted"] == true),
            );
        }
    }
    served
}

/// Runs git, and returns whether it succeeded without a conflict.
fn git_succeeds(repo: &Repo, args: &[&str]) -> bool {
    let home = temp_dir();
    let mut git = isolated("git", home.path());
    git.args([
        "-C",
        repo.arg(),
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
    ]);
    Run::of(git.args(args)).status == 0
}

#[test]
fn a_passing_pull_request_changes_no_existing_version_and_publishes_the_listed_ones() {
    let steps = |count| vec((0..7_u8, 0..5_usize), count).boxed();
    let cases = (steps(0..3), steps(1..4), steps(0..3));
    let mut runner = TestRunner::deterministic();
    let (mut merged, mut rejected) = (0, 0);
    for merges in MERGE_MODES.into_iter().cycle().take(30) {
        let case = cases.new_tree(&mut runner).unwrap().current();
        let (shared, pr_steps, base_steps) = &case;
        let repo = registry(merges, &["db"]);
        for (branch, steps) in [("main", shared), ("pr", pr_steps)] {
            repo.git(&["switch", "--force-create", branch, "main"]);
            commit_all(&repo, steps);
        }
        repo.git(&["switch", "main"]);
        commit_all(&repo, base_steps);
        let report = check(&repo, &["--head", "pr"]);
        if report["ok"] == false {
            rejected += 1;
            continue;
        }
        let before = served(&repo);
        let is_clean = match merges {
            "squash" => git_succeeds(&repo, &["merge", "--squash", "pr"]),
            "merge" => git_succeeds(&repo, &["merge", "--no-ff", "--no-commit", "pr"]),
            _ => {
                git_succeeds(&repo, &["rebase", "main", "pr"])
                    && git_succeeds(&repo, &["switch", "-C", "main"])
            }
        };
        if !is_clean {
            continue;
        }
        merged += 1;
        repo.commit("Merge");
        let mut after = served(&repo);
        for (id, (digest, had_drifted)) in before {
            let (new_digest, has_drifted) = after.remove(&id).unwrap();
            assert!(
                new_digest == digest && (had_drifted || !has_drifted),
                "{id}: {merges} {case:?}"
            );
        }
        assert!(
            after.values().all(|(_, drifted)| !drifted),
            "{merges} {case:?}"
        );
        let published: Vec<String> = after.into_keys().collect();
        assert_eq!(published, listed_versions(&report), "{merges} {case:?}");
    }
    assert!(
        merged >= 8 && rejected >= 5,
        "{merged} merged, {rejected} rejected"
    );
}
