//! Tests the commands with which a version's overview says to verify it.

use std::path::Path;

use super::{tools::run_cosign, *};

const HELM: &str = "Verify its signature with Helm";
const COSIGN: &str = "Verify its signature with cosign";

/// Downloads the key into `folder` as the snippet `title` says, and returns the arguments of the
/// snippet's second command.
fn follow(html: &str, title: &str, folder: &Path) -> Vec<String> {
    let mut commands = shell_commands(&snippet(html, title).unwrap());
    let url = commands[0].last().unwrap();
    let key = request("GET", url, &[], &[]).is(200).body;
    fs::write(folder.join(url.rsplit('/').next().unwrap()), key).unwrap();
    commands[1].split_off(1)
}

#[test]
fn the_commands_on_the_overview_verify_the_version() {
    let (repo, key) = (registry(), Key::new(1));
    let server = serve(&repo, &[&key]);
    let html = server.get("/types/app/1.1.0+build/").is(200).text();
    for helm in helms() {
        let args = follow(&html, HELM, helm.folder());
        let run = helm.run(&Vec::from_iter(args.iter().map(String::as_str)));
        assert_contains(run.exits(0).stdout, &["Chart Hash Verified"]);
    }
    if let Some(program) = tool("cosign") {
        let home = temp_dir();
        let args = follow(&html, COSIGN, home.path());
        let args = Vec::from_iter(args.iter().map(String::as_str));
        run_cosign(&program, home.path(), &args).exits(0);
    }
}

#[test]
fn only_the_signatures_that_exist_are_offered() {
    let (repo, key, site) = (registry(), Key::new(1), temp_dir());
    let offered = |html: String| [HELM, COSIGN].map(|title| snippet(&html, title).is_some());
    let (signed, unsigned) = (serve(&repo, &[&key]), Server::start(&repo));
    for (server, version, expected) in [
        (&signed, "part/1.0.0", [false, true]),
        (&signed, "later/1.0.0", [false, false]),
        (&unsigned, "app/1.0.0", [false, false]),
        (&unsigned, "old/1.0.0", [true, false]),
    ] {
        let html = server.get(&format!("/types/{version}/")).is(200).text();
        assert_eq!(offered(html), expected, "{version}");
    }
    let imported = signed.get("/types/old/1.0.0/").text();
    assert_contains(snippet(&imported, HELM).unwrap(), &["publisher.gpg"]);

    charthouse(&[
        "export",
        arg(site.path()),
        "-r",
        repo.arg(),
        "--signing-key",
        key.private(),
    ])
    .exits(0);
    let html = fs::read_to_string(site.path().join("types/app/1.0.0/index.html")).unwrap();
    assert_eq!(offered(html), [true, false]);
}

#[test]
fn a_key_that_is_added_shows_without_a_new_commit() {
    let (repo, key, files) = (registry(), Key::new(1), Repo::new());
    let write_config = |keys: &str| {
        let registry = format!(
            "{{source: {}, read: [anyone], signingKeys: [{keys}]}}",
            repo.arg()
        );
        files.write("server.yaml", format!("registries: {{a: {registry}}}"));
    };
    write_config("");
    let server = Server::serve(&["--config", arg(&files.path().join("server.yaml"))], &[]);
    let page = || server.get("/a/types/app/1.0.0/").text();
    wait_for("the page", || snippet(&page(), "Install"));
    assert_eq!(snippet(&page(), HELM), None);
    write_config(key.private());
    let command = wait_for("the key", || snippet(&page(), COSIGN));
    assert_contains(command, &["/a/keys/cosign.pub", "/a/app:1.0.0"]);
}
