//! `resolve`, `list`, `show` and `search`, against a server and against a path.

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

/// Drops where archives are, which alone depends on who is asked.
fn without_urls(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            fields.remove("url");
            fields
                .values_mut()
                .for_each(|it| *it = without_urls(it.take()));
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|it| *it = without_urls(it.take())),
        _ => {}
    }
    value
}

#[test]
fn a_url_and_a_path_give_the_same_answers() {
    let repo = registry();
    let (server, cache) = (Server::start(&repo), temp_dir());
    for (line, status, words) in [
        ("resolve redis:~1.0", 0, "redis:1.0.1"),
        ("resolve redis:=1.0.2", 0, "redis:1.0.2"),
        ("resolve redis:=2.0.0+a", 0, "redis:2.0.0+a"),
        ("resolve app", 0, "embedded"),
        ("list", 0, "tier"),
        ("list --kind dm", 0, "tier"),
        ("list redis", 0, "Loses data."),
        ("show app", 0, "redis:1.0.1"),
        ("show redis", 0, "redis:2.0.0+a"),
        ("show redis:=1.0.3", 0, "Held a credential."),
        ("show redis:=1.0.4", 0, "values-invalid"),
        ("search red", 0, "redis"),
        ("search zebra", 1, "nothing matches"),
        ("resolve redis:9", 1, "2.0.0"),
        ("resolve redis:=1.0.3", 1, "removed"),
        ("resolve redis:=1.0.4", 1, "withheld"),
        ("list reids", 1, "redis"),
        ("show redis:=9.0.0", 1, "no version 9.0.0"),
    ] {
        let [remote, local] = [server.url.as_str(), repo.arg()].map(|registry| {
            let run = |format| {
                let args: Vec<_> = line
                    .split(' ')
                    .chain(["--registry", registry, "--format", format])
                    .collect();
                charthouse_with(&args, |it| it.env("CHARTHOUSE_CACHE", cache.path())).exits(status)
            };
            let text = run("text");
            assert_eq!(text.stdout.is_empty(), status != 0, "{line}");
            assert_says(
                if status == 0 {
                    text.stdout
                } else {
                    text.stderr
                },
                &[words],
            );
            without_urls(run("json").json())
        });
        assert_eq!(remote, local, "{line}");
    }
}

#[test]
fn a_path_follows_its_branch_through_the_cache() {
    let (repo, cache) = (registry(), temp_dir());
    let greeting = || {
        let run = charthouse_with(&["resolve", "app", "--format", "json"], |it| {
            it.current_dir(repo.path())
                .env("CHARTHOUSE_CACHE", cache.path())
        });
        let archive =
            std::fs::read(run.exits(0).json()["archive"]["url"].as_str().unwrap()).unwrap();
        unpack(&archive).remove("app/values.yaml").unwrap()
    };
    assert_says(greeting(), &["hello"]);
    for text in ["greeting: first\n", "greeting: second\n"] {
        repo.chart("app", "2.0.0")
            .write("types/app/2.0.0/values.yaml", text)
            .commit("Publish");
        assert_eq!(greeting(), text);
        repo.git(&["reset", "--hard", "HEAD~"]);
    }
    assert_says(greeting(), &["hello"]);
}

#[test]
fn a_command_that_cannot_run_exits_2_and_prints_no_result() {
    let repo = registry();
    repo.commit("More");
    let (shallow, server) = (repo.cloned(&["--depth=1"]), Server::start(&repo));
    for (args, words) in [
        (
            &["resolve", "redis:~~1", "--registry", repo.arg()][..],
            "~~1",
        ),
        (&["list"], "--registry"),
        (&["list", "--registry", "nowhere"], "nowhere"),
        (
            &["list", "--registry", shallow.arg()],
            "git fetch --unshallow",
        ),
        (
            &["list", "--registry", &format!("{}/api/wrong", server.url)],
            "error",
        ),
    ] {
        let run = charthouse(args).exits(2);
        assert_says(run.stderr, &[words]);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn a_path_mends_an_archive_that_its_cache_has_lost() {
    let (repo, cache) = (registry(), temp_dir());
    let ask = |command| {
        let args = [command, "app", "--registry", repo.arg(), "--format", "json"];
        charthouse_with(&args, |it| it.env("CHARTHOUSE_CACHE", cache.path()))
            .exits(0)
            .json()
    };
    let found = ask("resolve");
    let path = found["archive"]["url"].as_str().unwrap();
    let original = std::fs::read(path).unwrap();
    for command in ["resolve", "show"] {
        std::fs::remove_file(path).unwrap();
        ask(command);
        assert_eq!(std::fs::read(path).unwrap(), original);
        std::fs::write(path, vec![0; original.len()]).unwrap();
        ask(command);
        assert_eq!(std::fs::read(path).unwrap(), original);
    }
}

#[test]
fn a_value_that_looks_like_a_link_to_an_archive_stays_as_it_is() {
    let (repo, values) = (Repo::new(), "targets: [{archive: {url: backups/daily}}]\n");
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/values.yaml", values)
        .commit("Publish");
    let server = Server::start(&repo);
    let shown = charthouse(&["show", "app", "-r", &server.url, "--format", "json"])
        .exits(0)
        .json();
    assert_says(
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
    for (version, of_b) in [("1.0.0", ""), ("2.0.0", "required: [size]\n")] {
        for folder in ["a", "b"] {
            for (name, more) in [("a", ""), ("b", of_b)] {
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
