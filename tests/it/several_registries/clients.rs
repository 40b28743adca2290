//! Tests that real clients work with an open and a closed registry on one host.

use super::*;

#[test]
fn helm_pulls_from_both_registries_by_index_and_by_oci() {
    let (company, _repos) = open_and_closed();
    let (url, host) = (
        &company.server.url,
        company.server.url.trim_start_matches("http://"),
    );
    for helm in helms() {
        let pull_oci = |chart: &str| {
            helm.run(&[
                "pull",
                &format!("oci://{host}/{chart}"),
                "--version",
                "^1",
                "--plain-http",
            ])
        };
        let closed = ["pull", "queue-ledger", "--repo", &format!("{url}/payments")];
        helm.run(&["pull", "queue", "--repo", &format!("{url}/platform")])
            .exits(0);
        pull_oci("platform/queue").exits(0);
        helm.run(&closed).exits(1);
        pull_oci("payments/queue-ledger").exits(1);

        helm.run(
            &[
                &closed[..],
                &["--username", "x", "--password", "deploys-token"],
            ]
            .concat(),
        )
        .exits(0);
        for (password, status) in [("wrong", 1), ("deploys-token", 0)] {
            helm.run(&[
                "registry",
                "login",
                host,
                "--plain-http",
                "--username",
                "x",
                "--password",
                password,
            ])
            .exits(status);
        }
        pull_oci("payments/queue-ledger").exits(0);
        pull_oci("platform/queue").exits(0);
    }
    let Some(crane) = tool("crane") else { return };
    let home = temp_dir();
    let crane = |args: &[&str]| Run::of(isolated(&crane, home.path()).args(args));
    assert_eq!(
        crane(&["ls", &format!("{host}/platform/queue")])
            .exits(0)
            .stdout,
        "1.0.0\n"
    );
    crane(&["ls", &format!("{host}/payments/queue-ledger")]).exits(1);
    crane(&[
        "auth",
        "login",
        host,
        "--username",
        "x",
        "--password",
        "deploys-token",
    ])
    .exits(0);
    crane(&["ls", &format!("{host}/payments/queue-ledger")]).exits(0);
}

#[test]
fn a_closed_registrys_page_has_its_name_and_commands_that_log_in() {
    let (company, _repos) = open_and_closed();
    let text = |path: &str| {
        company
            .get_as("deploys", &format!("/payments/{path}"))
            .is(200)
            .text()
    };
    let page = text("types/queue-ledger/1.0.0/");
    assert_contains(&page, &["· payments</title>"]);
    assert_contains(text("feed.atom"), &["Releases · payments"]);
    let commands = Vec::from_iter(page.split("<code>helm ").skip(1).map(|rest| {
        let command = rest.split_once("</code>").unwrap().0;
        command
            .replace("&#34;$CHARTHOUSE_TOKEN&#34;", "deploys-token")
            .replace("&#39;", "'")
    }));
    assert_eq!(commands.len(), 2);
    for helm in helms() {
        for line in commands.iter().flat_map(|command| command.split("\nhelm ")) {
            let words = shlex::split(&line.replacen("install", "template", 1)).unwrap();
            helm.run(&Vec::from_iter(words.iter().map(String::as_str)))
                .exits(0);
        }
    }
}

#[test]
fn a_browser_logs_in_once_and_then_sees_the_closed_registry() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let (company, _repos) = open_and_closed();
    let url = &company.server.url;
    browser.open(url);
    assert_eq!(browser.texts(".found-type strong"), ["platform"]);
    browser.open(&format!(
        "{}/login",
        url.replace("://", "://x:deploys-token@")
    ));
    browser.open(&format!("{url}/?q=ledger"));
    assert_eq!(
        browser.texts(".found-type strong"),
        ["payments/queue-ledger", "payments", "platform"]
    );
    browser.click(".found-type");
    browser.wait_for_text("h1", "queue-ledger");
    assert_contains(
        browser.texts("main").join(" "),
        &[&format!("{url}/payments")],
    );
    browser.click(".top-link");
    browser.wait_for_text("h2", "Registries");
    assert_eq!(browser.console_errors(), [""; 0]);
}

#[test]
fn the_commands_query_and_verify_each_registry() {
    let (snapshot, (company, [_platform, payments])) = (
        Snapshot::new("several_registries/commands"),
        open_and_closed(),
    );
    let (url, file, data) = (&company.server.url, company.file(), company.server.data());
    let run = |args: &[&str]| {
        charthouse_with(args, |command| {
            command.env("CHARTHOUSE_TOKEN", "deploys-token")
        })
    };
    snapshot.command(
        &run(&[
            "resolve",
            "queue-ledger",
            "--registry",
            &format!("{url}/payments"),
        ])
        .exits(0),
    );
    snapshot.command(&run(&["search", "queue", "--registry", url]).exits(0));
    let found = run(&["resolve", "payments/queue-ledger", "--registry", url]).exits(0);
    assert_contains(found.stdout, &["queue-ledger:1.0.0"]);
    let hidden = charthouse(&["resolve", "payments/queue-ledger", "--registry", url]).exits(2);
    assert_contains(
        hidden.stderr,
        &["a closed one needs a token in CHARTHOUSE_TOKEN"],
    );
    snapshot.command(&run(&["list", "--registry", url]));
    snapshot.command(&run(&["verify", "--config", &file, "--registry", url]).exits(0));
    run(&["verify", "--config", &file, "--data", arg(&data)]).exits(0);

    payments.remove(".git");
    let report = run(&[
        "verify",
        "--config",
        &file,
        "--data",
        arg(&data),
        "--format",
        "json",
    ])
    .exits(1)
    .json();
    assert_eq!(
        [
            &report["registries"]["payments"]["ok"],
            &report["registries"]["platform"]["ok"]
        ],
        [false, true]
    );
    run(&[
        "verify",
        "--config",
        &file,
        "--data",
        arg(&data),
        "--only",
        "platform",
    ])
    .exits(0);
}
