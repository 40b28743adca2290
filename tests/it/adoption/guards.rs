//! Tests that imports, pins and vendored archives can't get a change to a served version, a removed
//! version, or a broken release past `check`.

use super::*;

const OWN: &str = "https://charts.example.com";

fn archive(name: &str, version: &str, template: &str) -> Vec<u8> {
    let manifest = format!("apiVersion: v2\nname: {name}\nversion: {version}\n");
    pack(&[
        ("chart/Chart.yaml", &manifest),
        ("chart/templates/a.yaml", template),
    ])
}

fn write_import(repo: &Repo, folder: &str, name: &str, version: &str, metadata: &str) {
    repo.write(
        &format!("{folder}/{name}-{version}.tgz"),
        archive(name, version, ""),
    );
    repo.write(&format!("{folder}/imported.yaml"), metadata);
}

#[test]
fn a_version_that_embeds_a_removed_one_does_not_come_back() {
    let repo = Repo::new();
    repo.write(
        "charthouse.yaml",
        "sources: [charts/*]\nrules: {version-replaced: off}\n",
    );
    repo.chart("lib", "1.0.0")
        .chart_at("charts/app", "app", "1.0.0", &depends_on("lib", "^1", ""))
        .commit("Release");
    repo.write("types/lib/type.yaml", "removed: {1.0.0: A secret.}\n")
        .commit("Remove");
    write_import(&repo, "types/app/1.0.0", "app", "1.0.0", "replaces: true\n");
    assert_eq!(rules(&failed_check(&repo)), ["error version-reused"]);
}

#[test]
fn a_served_version_folder_is_not_replaced_even_by_the_same_archive() {
    let repo = Repo::new();
    write_import(&repo, "types/app/1.0.0", "app", "1.0.0", "");
    repo.commit("Import");
    repo.write("types/app/1.0.0/imported.yaml", "replaces: true\n")
        .write("types/app/1.0.0/app-1.0.0.tgz.prov", "other");
    assert_eq!(rules(&failed_check(&repo)), ["error version-replaced"]);
}

#[test]
fn an_import_that_becomes_the_latest_version_is_checked_in_full() {
    let (source, repo) = (Repo::new(), Repo::new());
    repo.chart("app", "1.0.0").commit("Release");
    for (version, status) in [("0.9.0", 0), ("1.0.1", 1)] {
        source.write(
            &format!("app-{version}.tgz"),
            archive("app", version, "{{ fail \"no\" }}"),
        );
        run_ok(&repo, &format!("import {}", source.arg()));
        run_in(repo.path(), "check").exits(status);
    }
}

#[test]
fn a_later_archive_in_vendor_does_not_change_a_pin_on_an_imported_name() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", format!("urls: [{OWN}]\n"));
    write_import(&repo, "types/workbench/1.0.0", "Workbench", "1.0.0", "");
    repo.chart_at(
        "types/app/1.0.0",
        "app",
        "1.0.0",
        &depends_on("Workbench", "1.0.0", OWN),
    )
    .commit("Release");
    let before = served(&repo);
    assert!(before.contains_key("app:1.0.0"));
    let other = archive("Workbench", "1.0.0", "# other");
    repo.write(
        "vendor/charts.example.com/Workbench/Workbench-1.0.0.tgz",
        other,
    )
    .commit("Vendor");
    assert_eq!(served(&repo), before);
}

#[test]
fn check_refuses_what_must_not_stay_in_vendor() {
    let pin = b"- {dependent: 'app:1.0.0', range: '^1', version: 1.0.9}\n".to_vec();
    let cases = [
        (
            "file://templates/../../../libs/lib",
            "vendor/templates/_./_./_./libs/lib/lib/lib-1.0.0.tgz",
            archive("lib", "1.0.0", ""),
        ),
        (
            OWN,
            "vendor/charts.example.com/lib/lib-1.5.0.tgz",
            archive("lib", "1.5.0", ""),
        ),
        (
            "https://other.example.com",
            "vendor/other.example.com/lib/pins.yaml",
            pin,
        ),
    ];
    for (repository, path, content) in cases {
        let repo = Repo::new();
        repo.write(
            "charthouse.yaml",
            format!("sources: [charts/*]\nurls: [{OWN}]\n"),
        );
        repo.write("types/lib/type.yaml", "removed: {1.5.0: A secret.}\n")
            .chart_at("libs/lib", "lib", "1.0.0", "");
        repo.chart_at(
            "charts/app",
            "app",
            "1.0.0",
            &depends_on("lib", "^1", repository),
        )
        .commit("Release");
        repo.write(path, content);
        assert_eq!(
            rules(&failed_check(&repo)),
            ["error vendor-invalid"],
            "{path}"
        );
    }
}
