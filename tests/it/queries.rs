//! Tests `resolve`, `list`, `show` and `search`, against a server and against a local registry.

use serde_json::Value;

use crate::support::*;

fn registry() -> Repo {
    let repo = Repo::new();
    for version in ["1.0.0", "1.0.1", "1.0.2", "1.0.3", "1.0.4", "2.0.0+a"] {
        repo.chart("redis", version);
    }
    repo.write(
        "types/redis/type.yaml",
        "yanked: {1.0.2: Loses data.}\nremoved: {1.0.3: Held a credential.}\n",
    )
    .write("types/redis/1.0.4/values.yaml", "a: [\n")
    .chart_with("app", "1.0.0", &[("redis", "1.0.1")])
    .template("tier", "v1", &["Service"])
    .commit("Publish");
    repo
}

/// Removes the archive URLs, which are the only fields that depend on the registry's location.
fn without_urls(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            fields.remove("url");
            fields
                .values_mut()
                .for_each(|field| *field = without_urls(field.take()));
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| *item = without_urls(item.take())),
        _ => {}
    }
    value
}

#[test]
fn a_url_and_a_path_give_the_same_results() {
    let snapshot = Snapshot::new("queries/url_and_path");
    let repo = registry();
    let (server, cache) = (Server::start(&repo), temp_dir());
    for (line, status) in [
        ("resolve redis:~1.0", 0),
        ("resolve redis:=1.0.2", 0),
        ("resolve redis:=2.0.0+a", 0),
        ("resolve app", 0),
        ("list", 0),
        ("list --kind dm", 0),
        ("list redis", 0),
        ("show app", 0),
        ("show redis", 0),
        ("show redis:=1.0.3", 0),
        ("show redis:=1.0.4", 0),
        ("search red", 0),
        ("search zebra", 1),
        ("resolve redis:9", 1),
        ("resolve redis:=1.0.3", 1),
        ("resolve redis:=1.0.4", 1),
        ("list reids", 1),
        ("show redis:=9.0.0", 1),
    ] {
        let [remote, local] = [server.url.as_str(), repo.arg()].map(|registry| {
            let run = |format| {
                let args: Vec<_> = line
                    .split(' ')
                    .chain(["--registry", registry, "--format", format])
                    .collect();
                charthouse_with(&args, |command| {
                    command.env("CHARTHOUSE_CACHE", cache.path())
                })
                .exits(status)
            };
            let text = run("text");
            assert_eq!(text.stdout.is_empty(), status != 0, "{line}");
            snapshot.command(&text);
            let mut found = without_urls(run("json").json());
            let downloads = found.as_object_mut().unwrap().shift_remove("downloads");
            assert_eq!(
                downloads.is_some(),
                line == "list redis" && registry == server.url
            );
            found
        });
        assert_eq!(remote, local, "{line}");
    }
}

#[test]
fn a_cached_local_registry_reflects_changes_to_its_branch() {
    let (repo, cache) = (registry(), temp_dir());
    let greeting = || {
        let run = charthouse_with(&["resolve", "app", "--format", "json"], |command| {
            command
                .current_dir(repo.path())
                .env("CHARTHOUSE_CACHE", cache.path())
        });
        let archive =
            std::fs::read(run.exits(0).json()["archive"]["url"].as_str().unwrap()).unwrap();
        unpack(&archive).remove("app/values.yaml").unwrap()
    };
    assert_contains(greeting(), &["hello"]);
    for text in ["greeting: first\n", "greeting: second\n"] {
        repo.chart("app", "2.0.0")
            .write("types/app/2.0.0/values.yaml", text)
            .commit("Publish");
        assert_eq!(greeting(), text);
        repo.git(&["reset", "--hard", "HEAD~"]);
    }
    assert_contains(greeting(), &["hello"]);
}

#[test]
fn a_command_that_cannot_run_exits_2_and_prints_no_result() {
    let snapshot = Snapshot::new("queries/errors");
    let repo = registry();
    repo.commit("More");
    let (shallow, server) = (repo.cloned(&["--depth=1"]), Server::start(&repo));
    for args in [
        &["resolve", "redis:~~1", "--registry", repo.arg()][..],
        &["list"],
        &["list", "--registry", "nowhere"],
        &["list", "--registry", shallow.arg()],
        &["list", "--registry", &format!("{}/api/wrong", server.url)],
    ] {
        let run = charthouse(args).exits(2);
        snapshot.command(&run);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn a_local_registry_rebuilds_a_missing_or_damaged_cached_archive() {
    let (repo, cache) = (registry(), temp_dir());
    let run_json = |command| {
        let args = [command, "app", "--registry", repo.arg(), "--format", "json"];
        charthouse_with(&args, |command| {
            command.env("CHARTHOUSE_CACHE", cache.path())
        })
        .exits(0)
        .json()
    };
    let resolved = run_json("resolve");
    let path = resolved["archive"]["url"].as_str().unwrap();
    let original = std::fs::read(path).unwrap();
    for command in ["resolve", "show"] {
        std::fs::remove_file(path).unwrap();
        run_json(command);
        assert_eq!(std::fs::read(path).unwrap(), original);
        std::fs::write(path, vec![0; original.len()]).unwrap();
        run_json(command);
        assert_eq!(std::fs::read(path).unwrap(), original);
    }
}

#[test]
fn a_value_that_looks_like_an_archive_url_is_not_rewritten() {
    let (repo, values) = (Repo::new(), "targets: [{archive: {url: backups/daily}}]\n");
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/values.yaml", values)
        .commit("Publish");
    let server = Server::start(&repo);
    let shown = charthouse(&["show", "app", "-r", &server.url, "--format", "json"])
        .exits(0)
        .json();
    assert_contains(
        &shown["models"],
        &[r#"[{"archive":{"url":"backups/daily"}}]"#],
    );
    assert_eq!(
        shown["archive"]["url"],
        format!("{}/archives/app/app-1.0.0.tgz", server.url)
    );
}

#[test]
fn templates_with_equal_folders_each_have_their_own_diff() {
    let repo = Repo::new();
    for (version, extra_for_b) in [("1.0.0", ""), ("2.0.0", "required: [size]\n")] {
        for folder in ["a", "b"] {
            for (name, more) in [("a", ""), ("b", extra_for_b)] {
                let path = format!("types/{folder}/{version}/{name}.jinja");
                let schema = format!("properties: {{size: {{type: integer}}}}\n{more}");
                repo.write(&path, "resources: []\n")
                    .write(&format!("{path}.schema"), schema);
            }
        }
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    let bump = |name: &str| {
        server.json(&format!("/api/v1/diff?old={name}:1.0.0&new={name}:2.0.0"))["requiredBump"]
            .take()
    };
    assert_eq!(["a", "b"].map(bump), ["patch", "major"]);
}
