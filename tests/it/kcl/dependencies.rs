//! Tests how the `[dependencies]` in `kcl.mod` are resolved, and how `fetch` rewrites them.

use std::fs;

use serde_json::json;

use crate::{check::*, support::*};

fn write_module<'a>(repo: &'a Repo, name: &str, version: &str, rest: &str) -> &'a Repo {
    let manifest = format!(
        "[package]\nname = \"{name}\"\nversion = \"{version}\"\ndescription = \"A module.\"\n{rest}\n"
    );
    repo.write(&format!("types/{name}/{version}/kcl.mod"), manifest)
        .write(&format!("types/{name}/{version}/main.k"), "a = 1\n")
}

/// Returns a registry with `lib` at 1.0.0 and 2.0.0, and `app` with `entry` on line 6 of its
/// manifest.
fn registry_with_dependency(entry: &str) -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "urls: [oci://example.com]\n");
    write_module(write_module(&repo, "lib", "1.0.0", ""), "lib", "2.0.0", "").commit("Publish");
    write_module(&repo, "app", "1.0.0", &format!("[dependencies]\n{entry}"));
    repo
}

#[test]
fn an_invalid_dependency_version_is_reported_and_does_not_resolve() {
    let snapshot = Snapshot::new("kcl/dependencies_invalid_versions");
    for (entry, rule) in [
        ("lib = \"1.0.O\"", "dependency-invalid"),
        ("lib = { version = \"one\" }", "dependency-invalid"),
        ("lib = { vesion = \"1.0.0\" }", "dependency-invalid"),
        (
            "lib = { oci = \"oci://example.com/lib\", tag = \"1.0.O\" }",
            "reference-missing",
        ),
    ] {
        let repo = registry_with_dependency(entry);
        let report = check(&repo, &[]);
        assert_eq!(errors(&report), [format!("{rule} app:1.0.0")], "{entry}");
        assert_eq!(report["findings"][0]["line"], 6);
        snapshot.value("finding", &report["findings"][0]);

        repo.commit("Commit it anyway");
        let app = Server::start(&repo).version("app", "1.0.0");
        assert_eq!(app["state"], "published");
        assert_eq!(app["dependencies"][0]["version"], json!(null));
        let fetch = charthouse(&["fetch", "app", "--registry", repo.arg()]);
        snapshot.command(&fetch.exits(1));
    }
}

#[test]
fn the_tag_of_an_external_dependency_does_not_have_to_be_a_version() {
    for entry in [
        "lib = { oci = \"oci://other.invalid/lib\", tag = \"main\" }",
        "lib = { git = \"https://other.invalid/lib\", tag = \"first-release\" }",
        "lib = \"latest\"",
    ] {
        assert_eq!(
            check(&registry_with_dependency(entry), &[])["findings"],
            json!([]),
            "{entry}"
        );
    }
}

#[test]
fn a_dependency_that_kpm_cannot_resolve_is_reported() {
    for (entry, rule) in [
        ("lib = { path = \"../lib\" }", "dependency-unportable"),
        ("lib = { path = \"/opt/lib\" }", "dependency-unportable"),
        ("lib = \"^1\"", "dependency-unportable"),
        ("lib = { path = \"third/lib\" }", "dependency-invalid"),
    ] {
        let report = check(&registry_with_dependency(entry), &[]);
        assert_eq!(column(&report["findings"], "rule"), [rule], "{entry}");
        assert_eq!(report["findings"][0]["line"], 6);
    }
    let repo = registry_with_dependency("lib = { path = \"third/lib\" }");
    repo.write("types/app/1.0.0/third/lib/main.k", "a = 1\n");
    assert_eq!(check(&repo, &[])["findings"], json!([]));
    write_module(&repo, "app", "1.0.0", "exclude = [\"secrets/\"]")
        .write("types/app/1.0.0/kcl.mod.lock", "[");
    let report = check(&repo, &[]);
    assert_eq!(
        column(&report["findings"], "rule"),
        ["manifest-unusable", "key-ignored"]
    );
}

#[test]
fn an_unpacked_module_refers_to_its_dependencies_in_sibling_folders() {
    for (source, version) in [
        ("{ path = \"../lib\" }", "2.0.0"),
        ("{ path = \"./../../lib/1.0.0/\" }", "1.0.0"),
        ("{ path = \"../lib_1.0.0\" }", "1.0.0"),
        ("\"1.0.0\"", "1.0.0"),
        (
            "{ oci = \"oci://example.com/lib\", tag = \"1.0.0\" }",
            "1.0.0",
        ),
    ] {
        let other = "other = { oci = \"oci://other.invalid/other\", tag = \"1.0.0\" }";
        let (repo, folder) = (
            registry_with_dependency(&format!("lib = {source}\n{other}")),
            temp_dir(),
        );
        repo.write(
            "types/app/1.0.0/kcl.mod.lock",
            "[dependencies.lib]\nname = \"lib\"\n",
        )
        .commit("Add app");
        // The second run finds the files already unpacked, and has to succeed too.
        for _ in 0..2 {
            charthouse(&[
                "fetch",
                "app",
                "--unpack",
                "-r",
                repo.arg(),
                "-o",
                arg(folder.path()),
            ])
            .exits(0);
        }
        let app = folder.path().join("app-1.0.0");
        let manifest: toml::Table = fs::read_to_string(app.join("kcl.mod"))
            .unwrap()
            .parse()
            .unwrap();
        let path = format!("../lib-{version}");
        let expected = json!({"lib": {"path": path}, "other": {"oci": "oci://other.invalid/other", "tag": "1.0.0"}});
        assert_eq!(json!(manifest["dependencies"]), expected, "{source}");
        assert!(!app.join("kcl.mod.lock").exists());
        let published = repo.path().join(format!("types/lib/{version}/kcl.mod"));
        assert_eq!(
            fs::read(app.join(path).join("kcl.mod")).unwrap(),
            fs::read(published).unwrap()
        );
    }
}

#[test]
fn a_path_dependency_resolves_by_its_folder_and_not_by_its_key() {
    let repo = registry_with_dependency("app = { path = \"../lib\" }");
    repo.commit("Add app");
    let resolved = charthouse(&["resolve", "app", "-r", repo.arg(), "--format=json"]);
    let dependency = &resolved.exits(0).json()["dependencies"][0];
    assert_eq!(
        [&dependency["name"], &dependency["version"]],
        ["lib", "2.0.0"]
    );
}

#[test]
fn a_file_that_the_manifest_would_leave_out_fails_the_check() {
    for (line, fails) in [
        ("exclude = [\"secrets/\"]", true),
        ("exclude = [\"*.pem\"]", true),
        ("include = [\"*.k\", \"README.md\"]", true),
        ("exclude = [\"target/\"]", false),
        ("include = [\"*.k\", \"README.md\", \"./secrets\"]", false),
    ] {
        let repo = Repo::new();
        write_module(&repo, "app", "1.0.0", line).write("types/app/1.0.0/secrets/key.pem", "a");
        let report = check(&repo, &[]);
        let finding = find(&report["findings"], "rule", "key-ignored");
        assert_eq!(finding["level"] == "error", fails, "{line}");
        assert_eq!(
            finding["message"].to_string().contains("secrets/key.pem"),
            fails
        );
    }
}
