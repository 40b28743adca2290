//! Tests that a link to a source line keeps working, on a server and from one export to the next.

use std::fs;

use crate::support::*;

#[test]
fn a_file_that_is_named_like_a_part_opens() {
    let (repo, site) = (Repo::new(), temp_dir());
    let names = ["~1", "~2", "~02", "docs/~2", "docs/~3/~2"];
    repo.chart("app", "1.0.0");
    for name in names {
        repo.write(
            &format!("types/app/1.0.0/{name}"),
            format!("I am {name}.\n"),
        );
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    let exported =
        |path: &str| fs::read_to_string(site.path().join(path).join("index.html")).unwrap();
    let served = |path: &str| server.get(&format!("/{path}")).is(200).text();
    for read in [&exported as &dyn Fn(&str) -> String, &served] {
        for name in names {
            let path = format!("types/app/1.0.0/source/{name}/");
            assert_contains(read("types/app/1.0.0/files/"), &[&path]);
            assert_contains(read(&path), &[&format!("I am {name}.")]);
        }
    }
    server
        .get("/types/app/1.0.0/source/values.yaml/~2/")
        .is(404);
}

#[test]
fn a_published_link_works_in_the_next_export_into_an_empty_folder() {
    let (repo, first, site) = (Repo::new(), temp_dir(), temp_dir());
    let (Some(browser), Some(nginx)) = (Browser::start(), Nginx::serve(site.path())) else {
        return;
    };
    let deep = format!("{}/é <b>.txt", "folder-".repeat(30));
    let lines: String = (1..=5000)
        .map(|number| format!("<i>line {number}\r\n"))
        .collect();
    let upstream =
        "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.invalid'}]\n";
    let module = |version: &str| {
        let manifest = format!("[package]\nname = \"lib\"\nversion = \"{version}\"\n");
        repo.write(&format!("types/lib/{version}/kcl.mod"), manifest);
    };
    module("1.0.0");
    // This file is too large for its version, and those after it, to get full pages once they are old.
    repo.write("types/lib/1.0.0/data", vec![0; 16 << 20])
        .chart("app", "1.0.0")
        .chart("mail", "1.0.0")
        .write(&format!("types/mail/1.0.0/{deep}"), "deep\n")
        .write("types/mail/1.0.0/long", lines)
        .chart_at("types/web/1.0.0", "web", "1.0.0", upstream)
        .commit("Publish");
    charthouse(&["export", arg(first.path()), "-r", repo.arg()]).exits(0);
    module("2.0.0");
    (repo
        .chart("app", "2.0.0")
        .chart("mail", "2.0.0")
        .chart("web", "2.0.0"))
    .commit("Publish more");
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    for path in files_in(first.path()).keys() {
        let path = path.strip_prefix(first.path()).unwrap_or(path);
        let is_page = path.ends_with("index.html");
        assert!(
            !is_page || site.path().join(path).is_file(),
            "{}",
            path.display()
        );
    }
    let read = |path: &str| fs::read_to_string(site.path().join(path).join("index.html")).unwrap();
    assert_contains(read("types/app/1.0.0/source/values.yaml"), &["id=\"L2\""]);
    assert!(read("types/mail/1.0.0/source/long/~2").len() < 2000);
    assert_contains(
        read("types/web/1.0.0/source/values.yaml"),
        &["waiting", "types/web/1.0.0"],
    );
    assert!(!read("types/web/1.0.0/files").contains("/source/"));

    for (path, line) in [
        ("app/1.0.0/source/values.yaml/#L2", "greeting: hello"),
        ("lib/1.0.0/source/kcl.mod/#L2", "name = \"lib\""),
        (&format!("mail/1.0.0/source/{deep}/#L1"), "deep"),
        ("mail/1.0.0/source/long/~2/#L5000", "<i>line 5000"),
        ("mail/1.0.0/source/long/#L4000", "<i>line 4000"),
    ] {
        browser.open(&format!("{}/types/{path}", nginx.url));
        browser.wait_for_text(".source :target code", line);
    }
    browser.open(&format!("{}/types/mail/1.0.0/parameters/", nginx.url));
    browser.eval("document.querySelector('main a[href*=\"source/values.yaml\"]').click()");
    browser.wait_for_text(".source :target code", "greeting: hello");
    assert_eq!(browser.console_errors(), [""; 0]);
}
