//! Tests the Atom feeds.

use std::fs;

use regex::Regex;

use crate::support::*;

const CONFIG: &str = "types/app/type.yaml";

/// Returns the text of each entry's element `tag`.
fn texts(feed: &str, tag: &str) -> Vec<String> {
    let element = Regex::new(&format!("(?s)<entry>.*?<{tag}[^>]*>(.*?)</{tag}>")).unwrap();
    (element.captures_iter(feed).map(|found| found[1].to_owned())).collect()
}

/// Returns a registry with a compatible release, a patch that breaks users, a major version and a
/// yank.
fn releases() -> Repo {
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .chart("other", "1.0.0")
        .commit("First");
    repo.chart("app", "1.0.1").commit("Compatible");
    let schema = r#"{"type": "object", "properties": {"greeting": {"enum": ["hello"]}}}"#;
    repo.chart("app", "1.0.2")
        .write("types/app/1.0.2/values.schema.json", schema);
    repo.commit("Breaking");
    repo.chart("app", "2.0.0").commit("Major");
    repo.write(CONFIG, "yanked:\n  1.0.2: It breaks users.\n")
        .commit("Yank");
    repo.write(
        CONFIG,
        "owners: [team]\nyanked:\n  1.0.2: It breaks most users.\n",
    );
    repo.commit("Edit the reason");
    repo
}

#[test]
fn a_feed_lists_releases_and_yanks_and_is_the_same_everywhere() {
    let snapshot = Snapshot::new("feeds/releases");
    let (repo, site) = (releases(), temp_dir());
    let (mut server, replica) = (Server::start(&repo), Server::start(&repo));
    charthouse(&["export", arg(site.path()), "--registry", repo.arg()]).exits(0);
    server.restart();
    for path in ["feed.atom", "types/other/feed.atom"] {
        let feed = server.get(&format!("/{path}")).is(200);
        assert_eq!(
            feed.header("content-type"),
            "application/atom+xml; charset=utf-8"
        );
        assert_eq!(feed.text(), replica.get(&format!("/{path}")).text());
        assert_eq!(
            feed.text(),
            fs::read_to_string(site.path().join(path)).unwrap()
        );
        snapshot.response(&feed);
    }
    server
        .get("/types/nothing/feed.atom")
        .problem(404, "type-not-found");
    for (page, link) in [
        ("", "feed.atom"),
        ("types/app/2.0.0/", "../../../types/app/feed.atom"),
    ] {
        let exported = fs::read_to_string(site.path().join(page).join("index.html")).unwrap();
        for html in [server.get(&format!("/{page}")).text(), exported] {
            let links = html
                .lines()
                .filter(|line| line.contains(&format!("href=\"{link}\"")));
            assert_contains(
                links.collect::<String>(),
                &["<link rel=\"alternate\"", ">Feed</a>"],
            );
        }
    }
}

#[test]
fn ids_last_and_a_second_yank_is_a_new_entry() {
    let repo = releases();
    let server = Server::start(&repo);
    let ids = || texts(&server.get("/feed.atom").text(), "id");
    let before = ids();
    repo.remove(CONFIG).commit("Undo the yank");
    server.sync();
    assert_eq!(ids(), before[1..]);
    repo.write(CONFIG, "yanked:\n  1.0.2: Again.\n")
        .commit("Yank");
    server.sync();
    let after = ids();
    assert!(after[1..] == before[1..] && after[0] != before[0]);
    assert_eq!(
        texts(&server.get("/feed.atom").text(), "updated")[0],
        "2024-01-01T00:07:00Z"
    );
}

#[test]
fn a_removal_says_nothing_of_the_content() {
    let snapshot = Snapshot::new("feeds/removal");
    let repo = Repo::new();
    repo.chart("app", "1.0.0").commit("First");
    repo.chart_with("parent", "1.0.0", &[("app", "1.0.0")])
        .commit("Embed");
    let server = Server::start(&repo);
    repo.write(CONFIG, "removed:\n  1.0.0: values.yaml has a password.\n")
        .commit("Remove");
    server.sync();
    let feed = server.get("/feed.atom");
    assert_eq!(feed.text(), Server::start(&repo).get("/feed.atom").text());
    snapshot.response(&feed);
}

#[test]
fn only_the_newest_entries_are_listed() {
    let repo = Repo::new();
    for major in 1..=55 {
        repo.template("app", &format!("{major}.0.0"), &[]);
    }
    repo.commit("Many");
    repo.template("app", "0.1.0", &[]).commit("Newest");
    let titles = texts(&Server::start(&repo).get("/feed.atom").text(), "title");
    assert_eq!(titles.len(), 50);
    assert_eq!(
        [&titles[0], &titles[49]],
        ["app 0.1.0", "app 7.0.0 (breaking)"]
    );
}

#[test]
fn package_text_stays_text_in_well_formed_xml() {
    let Some(xmllint) = tool("xmllint") else {
        return;
    };
    let repo = Repo::new();
    repo.commit("Empty");
    let server = Server::start(&repo);
    let query = |xpath: &str| {
        let folder = temp_dir();
        fs::write(
            folder.path().join("feed"),
            server.get("/feed.atom").is(200).body,
        )
        .unwrap();
        let mut command = isolated(&xmllint, folder.path());
        let run = Run::of(command.args(["--nonet", "--xpath", xpath, "feed"])).exits(0);
        run.stdout.trim().to_owned()
    };
    assert_eq!(query("namespace-uri(/*)"), "http://www.w3.org/2005/Atom");
    let text = r#""<b>&amp;</summary>]]> \x01 \uFFFF""#;
    let manifest = format!("apiVersion: v2\nname: app\nversion: 1.0.0\ndescription: {text}\n");
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/Chart.yaml", manifest);
    repo.write(CONFIG, format!("yanked:\n  1.0.0: {text}\n"))
        .commit("Add");
    server.sync();
    // A description has already lost its control characters when the manifest was read.
    for (entry, control) in [(1, "\u{fffd}"), (2, "")] {
        let summary = query(&format!(
            "string((//*[local-name()='summary'])[{entry}][@type='text'])"
        ));
        assert_eq!(summary, format!("<b>&amp;</summary>]]> {control} \u{fffd}"));
    }
}
