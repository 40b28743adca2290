//! Tests the behaviour that all commands share: completions, global flags and JSON output.

use serde_json::json;

use crate::support::*;

#[test]
fn bash_completes_commands_flags_and_values() {
    let Some(bash) = tool("bash") else { return };
    let home = temp_dir();
    let script = charthouse(&["completions", "bash"]).exits(0).stdout;
    std::fs::write(home.path().join("script"), script).unwrap();
    let complete = r#"source ./script
COMP_WORDS=(charthouse "$@") COMP_CWORD=$#
_charthouse charthouse "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [
        ("reso", "resolve"),
        ("registry rem", "remove"),
        ("serve --tls", "--tls-cert --tls-key"),
        ("new queue --kind k", "kcl"),
    ] {
        let mut command = isolated(&bash, home.path());
        let run = Run::of(
            command
                .args(["-c", complete, "bash"])
                .args(typed.split(' ')),
        );
        assert_eq!(run.exits(0).stdout.trim_end(), offered);
    }
}

#[test]
fn a_flag_that_would_be_ignored_or_misread_is_rejected() {
    let snapshot = Snapshot::new("command_line/rejected_flags");
    for line in [
        "serve nowhere --format json",
        "--registry work serve nowhere",
        "serve nowhere --offline",
        "serve nowhere --public-url http://localhost/?a",
        "completions bash --format json",
        "list --format junit",
        "check --registry work",
        "check --online --offline",
        "check --timeout 5",
        "check --allow-python",
        "verify file:///nowhere --data . --offline",
    ] {
        let run = charthouse(&line.split(' ').collect::<Vec<_>>()).exits(2);
        snapshot.command(&run);
        assert_eq!(run.stdout, "", "{line}");
    }
}

#[test]
fn check_takes_the_registry_from_the_flag_and_not_from_the_variable() {
    let repo = Repo::new();
    repo.commit("Start");
    repo.chart("redis", "1.0.0");
    let line = ["check", "--base", "HEAD", "--format", "json"];
    let by_flag = charthouse(&[&line[..], &["--registry", repo.arg()]].concat());
    assert_eq!(column(&by_flag.json()["versions"], "name"), ["redis"]);
    let from_current_folder = charthouse_with(&line, |command| {
        command
            .current_dir(repo.path())
            .env("CHARTHOUSE_REGISTRY", "work")
    });
    assert_eq!(from_current_folder.json(), by_flag.json());
}

#[test]
fn commands_that_only_write_files_also_print_json() {
    let (repo, home) = (Repo::new(), temp_dir());
    repo.chart("redis", "1.0.0").commit("Publish");
    let run = |args: &[&str]| {
        let mut command = isolated(PROGRAM, home.path());
        Run::of(command.args(args).args(["--format", "json"]))
            .exits(0)
            .json()
    };
    let added = run(&["registry", "add", "work", repo.arg()]);
    assert_eq!(column(&added["registries"], "name"), ["work"]);
    assert_eq!(
        run(&["registry", "default", "work"]),
        json!({"default": "work"})
    );
    assert_eq!(
        run(&["bundle", "redis", "-o", "b.tgz"])["versions"],
        json!([{"name": "redis", "version": "1.0.0"}])
    );
    assert_eq!(
        run(&["registry", "remove", "work"]),
        json!({"registries": []})
    );
}

#[test]
fn a_server_without_git_history_warns_that_the_data_folder_is_unused() {
    let snapshot = Snapshot::new("command_line/unused_data_folder");
    let (repo, home) = (Repo::new(), temp_dir());
    repo.chart("redis", "1.0.0").commit("Publish");
    let bundle = home.path().join("b.tgz");
    charthouse(&["bundle", "redis", "-r", repo.arg(), "-o", arg(&bundle)]).exits(0);
    for args in [&["--demo"][..], &["--preview", repo.arg()], &[arg(&bundle)]] {
        let server = Server::serve(args, &[]);
        snapshot.warnings(&server);
        assert!(!server.data().exists());
    }
}
