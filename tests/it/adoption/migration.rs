//! Tests `init --import` on a repository that chart-releaser has signed and released.

use std::fs;

use tempfile::TempDir;

use super::*;

const VERSIONS: [&str; 3] = ["1.0.0", "1.1.0", "1.2.0"];

/// Returns the repository and its released archives. Git alone can't give 1.1.0, whose dependency
/// was never committed, and it has a 0.1.0 that was never released.
fn released(helm: &Helm, key: &SigningKey) -> (Repo, TempDir) {
    let (repo, archives) = (Repo::new(), temp_dir());
    repo.write(".gitignore", "*.tgz\n/charts/*/charts\n")
        .write("cr.yaml", "sign: true\n");
    repo.chart_at("charts/app", "app", "0.1.0", "")
        .commit("Draft");
    for version in VERSIONS {
        let has_dependency = version == "1.1.0";
        let extra = if has_dependency {
            depends_on("db", "^1", "https://gone.example.com")
        } else {
            String::new()
        };
        repo.chart_at("charts/app", "app", version, &extra)
            .commit("Release");
        repo.chart_at("charts/app/charts/db", "db", "1.0.0", "");
        key.package(helm, &repo.path().join("charts/app"), archives.path());
        repo.remove("charts/app/charts");
    }
    helm.run(&["repo", "index", arg(archives.path())]).exits(0);
    (repo, archives)
}

/// Commits as a user would, without the files that git ignores.
fn commit(repo: &Repo) {
    repo.git(&["add", "--all"]);
    repo.git(&["commit", "--message", "Migrate"]);
}

fn assert_verified(
    helm: &Helm,
    key: &SigningKey,
    server: &Server,
    archives: &TempDir,
    version: &str,
) {
    let pull = ["pull", "app", "--repo", &server.url, "--version", version];
    helm.run(&[&pull[..], &["--verify", "--keyring", arg(&key.public())]].concat())
        .exits(0);
    let [pulled, original] = [helm.folder(), archives.path()]
        .map(|folder| fs::read(folder.join(format!("app-{version}.tgz"))).unwrap());
    assert_eq!(pulled, original);
}

#[test]
fn one_command_moves_a_signed_repository_in() {
    let Some(key) = SigningKey::new() else { return };
    for helm in helms() {
        let (repo, archives) = released(&helm, &key);
        run_in(repo.path(), "init --import missing").exits(2);
        assert_eq!(repo.git(&["status", "--porcelain"]), "");

        let command = format!("init --import {}", arg(archives.path()));
        assert_eq!(run_ok(&repo, &command)["import"]["replaced"], 3);
        // A run that was killed leaves a version out, and its temporary folder behind.
        repo.remove("types/app/1.1.0")
            .write("types/app/.draft-x/draft/app-1.1.0.tgz", "");
        let resumed = run_ok(&repo, &command);
        assert_eq!(
            (
                &resumed["import"]["present"],
                &resumed["availability"]["versions"]["served"]
            ),
            (&json!(2), &json!(4))
        );
        assert_eq!(rules(&run_ok(&repo, "check")), ["warning version-replaced"]);
        commit(&repo);

        let server = Server::start(&repo);
        VERSIONS
            .iter()
            .for_each(|version| assert_verified(&helm, &key, &server, &archives, version));
        server.archive("app", "0.1.0").is(200);
        assert_eq!(server.json("/api/v1/problems")["total"], 0);
        repo.write("charts/app/values.yaml", "greeting: edited\n");
        assert_eq!(rules(&failed_check(&repo)), ["error version-mutated"]);
    }
}

#[test]
fn after_a_merged_init_an_import_changes_no_served_version_unless_the_base_allows_it() {
    let Some(key) = SigningKey::new() else { return };
    for helm in helms() {
        let (repo, archives) = released(&helm, &key);
        assert_contains(
            run_ok(&repo, "init")["notes"].to_string(),
            &["lose their signatures"],
        );
        commit(&repo);
        let server = Server::start(&repo);
        let before = digests(&server);

        let command = format!("init --import {}", arg(archives.path()));
        let report = run_ok(&repo, &command);
        assert_eq!(
            column(&report["import"]["written"], "path"),
            ["types/app/1.1.0"]
        );
        assert_eq!(rules(&run_ok(&repo, "check")), [""; 0]);
        commit(&repo);
        assert_eq!(server.sync()["rewritten"], false);
        assert_verified(&helm, &key, &server, &archives, "1.1.0");
        let after = digests(&server);
        assert!(before.iter().all(|(id, digest)| after[id] == *digest));
        assert_eq!(served(&repo), after);

        run_ok(&repo, &format!("{command} --replace"));
        assert_eq!(rules(&failed_check(&repo)), ["error version-replaced"]);
        repo.write(
            "charthouse.yaml",
            read(&repo, "charthouse.yaml") + "rules: {version-replaced: warning}\n",
        );
        failed_check(&repo);
        repo.git(&["commit", "--message", "Allow", "charthouse.yaml"]);
        run_ok(&repo, "check");
        commit(&repo);
        assert_eq!(server.sync()["rewritten"], true);
        assert_eq!(digests(&server), after);
        let replica = Server::start(&repo);
        VERSIONS
            .iter()
            .for_each(|version| assert_verified(&helm, &key, &replica, &archives, version));
    }
}

#[test]
fn an_import_fills_a_withheld_version_folder_once_and_rescues_its_dependents() {
    let (source, repo) = (Repo::new(), Repo::new());
    repo.chart("lib", "1.0.0")
        .write("types/lib/1.0.0/templates/bad.yaml", "{{ if }}");
    repo.chart_with("app", "1.0.0", &[("lib", "^1")])
        .commit("Release");
    let server = Server::start(&repo);
    let archive = |description: &str| {
        let manifest =
            format!("apiVersion: v2\nname: lib\nversion: 1.0.0\ndescription: {description}\n");
        pack(&[("lib/Chart.yaml", &manifest)])
    };
    source.write("lib-1.0.0.tgz", archive("first"));
    run_ok(&repo, &format!("import {}", source.arg()));
    assert_eq!(
        column(&run_ok(&repo, "check")["versions"], "name"),
        ["app", "lib"]
    );
    repo.commit("Import");
    server.sync();
    assert_eq!(subcharts(&server, "app", "1.0.0"), ["lib-1.0.0"]);

    repo.write("types/lib/v1.0.0/lib-1.0.0.tgz", archive("second"));
    assert_eq!(rules(&failed_check(&repo)), ["error version-mutated"]);
    repo.commit("Bypass the check");
    assert_eq!(
        Server::start(&repo).archive("lib", "1.0.0").body,
        archive("first")
    );
}

#[test]
fn an_import_replaces_by_itself_only_until_the_published_branch_has_settings() {
    let source = Repo::new();
    source.write(
        "app-1.0.0.tgz",
        pack(&[(
            "app/Chart.yaml",
            "apiVersion: v2\nname: app\nversion: 1.0.0\n",
        )]),
    );
    let import = format!("init --import {}", source.arg());
    for (settings, replaced) in [("init", 1), ("init --branch next", 0)] {
        let repo = Repo::new();
        repo.chart_at("charts/app", "app", "1.0.0", "")
            .commit("Release");
        repo.git(&["switch", "--create", "next"]);
        run_ok(&repo, settings);
        commit(&repo);
        assert_eq!(run_ok(&repo, &import)["import"]["replaced"], replaced);
        run_in(repo.path(), &format!("{import} --adopt")).exits(2 - 2 * replaced);
    }

    let uncommitted = Repo::new();
    uncommitted.commit("Start");
    uncommitted.chart_at("charts/app", "app", "1.0.0", "");
    run_ok(&uncommitted, &import);
    assert_eq!(rules(&run_ok(&uncommitted, "check")), [""; 0]);
}
