//! Tests `check` on very large changes. It has to report anything that it skips, and its work has
//! to grow linearly with the input.

use serde_json::json;

use super::*;

/// Stages 25,600 files with `extension` below `folder`, and writes few of them to the disk.
pub(crate) fn stage_many(repo: &Repo, folder: &str, extension: &str) {
    for n in 0..100 {
        repo.write(&format!("{folder}/{n}.{extension}"), "");
    }
    repo.git(&["add", "--all"]);
    for n in 0..8 {
        let tree = repo.git(&["write-tree", &format!("--prefix={folder}/")]);
        repo.git(&["read-tree", &format!("--prefix={folder}/copy{n}/"), &tree]);
    }
}

fn commit_staged(repo: &Repo) {
    repo.git(&["commit", "--quiet", "--message", "Change"]);
}

const LAST_COMMIT: [&str; 4] = ["--base", "HEAD^", "--head", "HEAD"];

#[test]
fn an_edit_that_is_not_exempt_is_found_among_many_exempt_ones() {
    for exempt in ["zz/", "'*.md'"] {
        for has_real_edit in [false, true] {
            let repo = Repo::new();
            repo.write(
                "charthouse.yaml",
                format!("sources: [charts/*]\nexempt: [{exempt}]\n"),
            );
            repo.chart_at("charts/db", "db", "1.0.0", "")
                .commit("Publish");
            if has_real_edit {
                repo.write("charts/db/templates/new.yaml", "a: 1\n");
            }
            stage_many(&repo, "charts/db/zz", "md");
            commit_staged(&repo);
            let findings = findings_of_rule(&check(&repo, &LAST_COMMIT), "version-mutated");
            let expected = Vec::from_iter(has_real_edit.then_some("charts/db/templates/new.yaml"));
            assert_eq!(column(&findings, "path"), expected, "{exempt}");
        }
    }
}

#[test]
fn a_change_with_too_many_edits_to_compare_is_reported() {
    let snapshot = Snapshot::new("check/scale_many_edits");
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [charts/*]\nexempt: ['*.md']\n");
    repo.chart_at("charts/db", "db", "1.0.0", "")
        .commit("Publish");
    stage_many(&repo, "charts/db/zz", "md");
    let tree = repo.git(&["write-tree", "--prefix=charts/db/zz/"]);
    repo.git(&["read-tree", "--prefix=charts/db/yy/", &tree]);
    commit_staged(&repo);
    snapshot.value(
        "findings",
        findings_of_rule(&check(&repo, &LAST_COMMIT), "version-mutated"),
    );
}

#[test]
fn unread_vendored_archives_are_reported_until_they_are_deleted() {
    let snapshot = Snapshot::new("check/scale_many_vendored_files");
    let repo = registry("squash", &["db"]);
    repo.write("vendor/aa/db/db-1.0.0.tgz", "Comes last, and is not read.");
    stage_many(&repo, "vendor/zz", "txt");
    commit_staged(&repo);
    snapshot.value(
        "findings",
        findings_of_rule(&check(&repo, &LAST_COMMIT), "vendor-invalid"),
    );

    repo.write("vendor/README.md", "")
        .git(&["add", "vendor/README.md"]);
    commit_staged(&repo);
    let all = [&LAST_COMMIT[..], &["--all"]].concat();
    assert_eq!(errors(&check(&repo, &LAST_COMMIT)), NONE);
    snapshot.value(
        "findings",
        findings_of_rule(&check(&repo, &all), "vendor-invalid"),
    );

    repo.git(&["rm", "--quiet", "-r", "vendor/aa"]);
    commit_staged(&repo);
    assert_eq!(
        findings_of_rule(&check(&repo, &all), "vendor-invalid"),
        json!([])
    );
}

/// A function that writes the version with the given index, with the given text as its values.
type Layout = fn(&Repo, usize, &str);

fn small_chart(repo: &Repo, folder: &str, name: &str, patch: usize, text: &str) {
    let manifest = format!("apiVersion: v2\nname: {name}\nversion: 1.0.{patch}\n");
    repo.write(&format!("{folder}/Chart.yaml"), manifest)
        .write(&format!("{folder}/values.yaml"), text);
}

/// Measures the bytes read through `/proc`. Linux counts the bytes that a process reads, and adds
/// them to its parent's count when it exits.
#[cfg(target_os = "linux")]
#[test]
fn the_bytes_read_grow_linearly_with_the_number_of_edited_versions() {
    let layouts: [(&str, Layout); 4] = [
        ("version-mutated", |repo, n, text| {
            small_chart(repo, &format!("types/db/1.0.{n}"), "db", n, text)
        }),
        ("version-mutated", |repo, n, text| {
            small_chart(
                repo,
                &format!("types/t{n}/1.0.0"),
                &format!("t{n}"),
                0,
                text,
            )
        }),
        ("version-mutated", |repo, n, text| {
            small_chart(repo, &format!("charts/t{n}"), &format!("t{n}"), 0, text)
        }),
        ("removal-permanent", |repo, n, text| match text {
            "a: 1" => small_chart(
                repo,
                &format!("types/t{n}/1.0.0"),
                &format!("t{n}"),
                0,
                text,
            ),
            _ => {
                _ = repo.write(
                    &format!("types/t{n}/type.yaml"),
                    "removed: {1.0.0: A secret.}",
                )
            }
        }),
    ];
    for (index, (rule, write)) in layouts.into_iter().enumerate() {
        let [small, large] = [150, 300].map(|count| {
            let repo = Repo::new();
            repo.write("charthouse.yaml", "sources: [charts/*]\n");
            for text in ["a: 1", "a: 2"] {
                (0..count).for_each(|n| write(&repo, n, text));
                repo.commit("Write");
            }
            let script = r#""$0" "$@"; grep rchar /proc/$$/io >&2"#;
            let mut shell = isolated("sh", repo.path());
            shell
                .args(["-c", script, PROGRAM, "check", "--format", "json"])
                .args(LAST_COMMIT);
            let run = Run::of(&mut shell).exits(0);
            assert_eq!(
                column(&findings_of_rule(&run.json(), rule), "name").len(),
                count
            );
            let bytes = run.stderr.split_whitespace().last().unwrap();
            bytes.parse::<u64>().unwrap()
        });
        assert!(
            2 * large < 5 * small,
            "layout {index}: {small} and {large} bytes"
        );
    }
}
