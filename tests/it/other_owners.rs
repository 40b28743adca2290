//! Tests that a repository of another user opens exactly when git opens it.

use std::fs;

use crate::support::*;

#[test]
fn safe_directory_applies_in_every_form_that_git_knows() {
    if !rustix::process::geteuid().is_root() {
        return report_skip("only root can give a folder to another user");
    }
    let (author, parent, home) = (Repo::new(), temp_dir(), temp_dir());
    author.chart("web", "1.0.0").commit("Add web");
    let parent = parent.path().canonicalize().unwrap();
    let [clone, bare, linked] = ["clone", "bare.git", "linked"].map(|name| parent.join(name));
    author.git(&["clone", "--quiet", ".", arg(&clone)]);
    author.git(&["clone", "--quiet", "--bare", ".", arg(&bare)]);
    author.git(&[
        "-C",
        arg(&clone),
        "worktree",
        "add",
        "--quiet",
        arg(&linked),
    ]);
    for work_tree in [&clone, &linked] {
        fs::write(
            work_tree.join("types/web/1.0.0/values.yaml"),
            "greeting: bye\n",
        )
        .unwrap();
    }
    Run::of(isolated("chown", &parent).args(["-R", "54321", "."])).exits(0);

    let settings = home.path().join("settings");
    for (folder, status) in [(&clone, 1), (&linked, 1), (&bare, 0)] {
        let below_parent = format!("{}/*", arg(&parent));
        for allowed in [arg(folder), &below_parent, "/elsewhere/*"] {
            fs::write(&settings, format!("[safe]\ndirectory = {allowed}\n")).unwrap();
            let counted = [
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "safe.directory"),
                ("GIT_CONFIG_VALUE_0", allowed),
            ];
            for variables in [&counted[..], &[("GIT_CONFIG_GLOBAL", arg(&settings))]] {
                let run = |program, args: &[&str]| {
                    Run::of(
                        isolated(program, home.path())
                            .args(args)
                            .envs(variables.iter().copied()),
                    )
                };
                let is_allowed = run("git", &["-C", arg(folder), "rev-parse"]).status == 0;
                assert!(is_allowed || allowed != arg(folder));
                let check = run(PROGRAM, &["check", arg(folder)]);
                match (is_allowed, status) {
                    (false, _) => assert_contains(check.exits(2).stderr, &["safe.directory"]),
                    (true, 1) => assert_contains(check.exits(1).stdout, &["version-mutated"]),
                    (true, _) => assert_contains(check.exits(0).stdout, &["Passed"]),
                }
            }
        }
    }
}
