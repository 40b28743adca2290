//! Tests which files `export` writes, deletes and leaves unchanged.

use std::{
    collections::BTreeMap,
    fs,
    io::Read,
    path::{Path, PathBuf},
    time::SystemTime,
};

use regex::Regex;
use url::Url;

use crate::support::*;

const SECRET: &str = "hunter2hunter2";

fn registry() -> Repo {
    let repo = Repo::new();
    repo.chart("redis", "1.0.0")
        .chart("redis", "1.0.1")
        .chart("redis", "1.1.0+a")
        .write("types/redis/type.yaml", "yanked: {1.0.1: Loses data.}\n")
        .chart_with("app", "1.0.0", &[("redis", "1.0.0")])
        .chart("broken", "1.0.0")
        .write("types/broken/1.0.0/values.yaml", "a: [\n")
        .template("tier", "v1", &["Service"]);
    for name in ["index.html", "logo.svg", "a b#?%.txt", "docs/~2"] {
        repo.write(&format!("types/app/1.0.0/{name}"), "<script>raw()</script>");
    }
    repo.write(
        "types/app/1.0.0/README.md",
        "[a](index.html) ![b](logo.svg) [c](docs/~2)",
    )
    .commit("Publish");
    repo
}

fn export(repo: &Repo, site: &Path, more: &[&str]) -> Run {
    let args = ["export", arg(site), "-r", repo.arg(), "--format", "json"];
    charthouse(&[&args, more].concat())
}

/// Returns each file below `folder` with its content and time, and asserts that no folder is empty.
fn files(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            all.extend(files(&path));
        } else {
            let time = path.metadata().unwrap().modified().unwrap();
            all.insert(path.clone(), (fs::read(path).unwrap(), time));
        }
    }
    assert!(!all.is_empty(), "{} is empty", folder.display());
    all
}

#[test]
fn links_resolve_and_files_are_escaped_for_each_source_pages_setting() {
    let repo = registry();
    let link = Regex::new(r#"<[^<>]* (?:href|src|action)="([^"]*)""#).unwrap();
    for (sources, expected) in [
        ("auto", [true, true]),
        ("all", [true, true]),
        ("latest", [false, true]),
        ("none", [false, false]),
    ] {
        let site = temp_dir();
        export(&repo, site.path(), &["--source-pages", sources]).exits(0);
        let page = |version| format!("types/redis/{version}/source/values.yaml/index.html");
        assert_eq!(
            ["1.0.0", "1.1.0+a"].map(|version| site.path().join(page(version)).exists()),
            expected
        );
        let list = fs::read_to_string(site.path().join("types/redis/1.0.0/files/index.html"));
        assert_eq!(list.unwrap().contains(">values.yaml</a>"), expected[0]);
        for (path, (bytes, _)) in files(site.path()) {
            let text = String::from_utf8_lossy(&bytes);
            assert!(!text.contains("<script>raw"), "{}", path.display());
            if path.extension().is_none_or(|extension| extension != "html") {
                continue;
            }
            for captures in link.captures_iter(&text) {
                let url = Url::from_file_path(&path)
                    .unwrap()
                    .join(&captures[1])
                    .unwrap();
                if url.scheme() == "file" {
                    let target = url.to_file_path().unwrap();
                    assert!(
                        target.starts_with(site.path())
                            && (target.is_file() || target.join("index.html").is_file()),
                        "{} links to {}",
                        path.display(),
                        &captures[1]
                    );
                }
            }
        }
    }
}

#[test]
fn a_second_export_writes_only_the_changed_files() {
    let (repo, site) = (registry(), temp_dir());
    let first = export(&repo, site.path(), &[]).exits(0).json();
    assert_eq!(first["archives"], 5);
    fs::write(site.path().join("CNAME"), "example.com").unwrap();
    let before = files(site.path());
    let second = export(&repo, site.path(), &[]).exits(0).json();
    assert_eq!(second["unchanged"], first["written"]);
    assert!(files(site.path()) == before);

    repo.chart("other", "1.0.0").commit("Add");
    export(&repo, site.path(), &[]).exits(0);
    let after = files(site.path());
    let is_same = |path| before[&site.path().join(path)] == after[&site.path().join(path)];
    assert!(is_same("CNAME") && is_same("archives/app/app-1.0.0.tgz"));
    assert!(!is_same("index.yaml"));
}

#[test]
fn a_removed_secret_is_in_no_file_even_after_an_interrupted_export() {
    let snapshot = Snapshot::new("export/foreign_file");
    let (repo, site) = (registry(), temp_dir());
    let count_files_with_secret = || {
        let contains_secret = |(bytes, _): &(Vec<u8>, _)| {
            let mut plain = Vec::new();
            drop(flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut plain));
            [bytes, &plain]
                .iter()
                .any(|content| String::from_utf8_lossy(content).contains(SECRET))
        };
        files(site.path())
            .into_values()
            .filter(contains_secret)
            .count()
    };
    export(&repo, site.path(), &[]).exits(0);
    repo.chart("redis", "2.0.0")
        .write(
            "types/redis/2.0.0/values.yaml",
            format!("# {SECRET}\ngreeting: {SECRET}\n"),
        )
        .chart_with("user", "1.0.0", &[("redis", "2.0.0")])
        .commit("Leak");
    // A file that the export did not write makes it fail halfway.
    let foreign_file = site.path().join("types/user/index.html");
    fs::create_dir_all(foreign_file.parent().unwrap()).unwrap();
    fs::write(&foreign_file, "mine").unwrap();
    snapshot.command(&export(&repo, site.path(), &[]).exits(2));
    assert_eq!(fs::read(&foreign_file).unwrap(), b"mine");
    assert!(site.path().join("archives/user/user-1.0.0.tgz").exists());
    fs::remove_file(foreign_file).unwrap();

    let finished = temp_dir();
    export(&repo, finished.path(), &[]).exits(0);
    let source = finished
        .path()
        .join("types/redis/2.0.0/source/values.yaml/index.html");
    assert_contains(fs::read_to_string(source).unwrap(), &[SECRET]);

    repo.write(
        "types/redis/type.yaml",
        "removed: {2.0.0: Held a credential.}\n",
    )
    .commit("Remove");
    export(&repo, site.path(), &[]).exits(0);
    assert_eq!(count_files_with_secret(), 0);
    export(&repo, finished.path(), &[]).exits(0);
    let contents = |site: &Path| {
        files(site)
            .into_values()
            .map(|file| file.0)
            .collect::<Vec<_>>()
    };
    assert!(contents(site.path()) == contents(finished.path()));
}

#[test]
fn a_folder_that_is_not_an_export_is_rejected() {
    let snapshot = Snapshot::new("export/rejected_folders");
    let (repo, outer) = (registry(), temp_dir());
    let (site, kept) = (outer.path().join("site"), outer.path().join("kept"));
    let assert_rejected = |run: Run| snapshot.command(&run.exits(2));
    fs::write(&kept, "").unwrap();
    assert_rejected(export(&repo, outer.path(), &[]));
    assert_rejected(export(&repo.cloned(&["--depth=1"]), &site, &[]));
    assert_rejected(export(&repo, &site, &["--public-url", "example.com"]));
    fs::create_dir(&site).unwrap();
    std::os::unix::fs::symlink("..", site.join("up")).unwrap();
    for line in ["../kept\n", "up/kept\n"] {
        fs::write(site.join(".charthouse-export"), line).unwrap();
        assert_rejected(export(&repo, &site, &[]));
    }
    assert!(kept.exists());
}

#[test]
fn helm_pulls_from_an_export_that_nginx_serves_under_a_prefix() {
    let (repo, site) = (registry(), temp_dir());
    let Some(nginx) = Nginx::serve(site.path()) else {
        return;
    };
    export(&repo, site.path(), &["--public-url", &nginx.url]).exits(0);
    let read = |path| fs::read(site.path().join(path)).unwrap();
    assert_contains(
        String::from_utf8_lossy(&read("404.html")),
        &["\"/some/prefix/assets/"],
    );
    for helm in helms() {
        for (name, subpath) in [("all", ""), ("un", "/unyanked"), ("one", "/helm/redis")] {
            helm.run(&["repo", "add", name, &format!("{}{subpath}", nginx.url)])
                .exits(0);
            let chart = format!("{name}/redis");
            helm.run(&["pull", &chart]).exits(0);
            let pulled = helm.folder().join("redis-1.1.0+a.tgz");
            assert_eq!(
                fs::read(&pulled).unwrap(),
                read("archives/redis/redis-1.1.0+a.tgz")
            );
            fs::remove_file(pulled).unwrap();
            helm.run(&["pull", &chart, "--version", "1.0.1"]).exits(1);
        }
    }
}
