//! Compares the ordinary output of every command and every API route with snapshots. The tests of
//! each topic cover the failures and the special cases.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;

/// Returns a registry with a chart in each state, a chart that depends on it, a DM template and a
/// KCL module.
fn registry() -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "name: example\n");
    for (version, max) in [
        ("1.0.0", 9),
        ("1.0.1", 9),
        ("1.0.2", 9),
        ("1.0.3", 9),
        ("2.0.0", 5),
    ] {
        add_db(&repo, version, max);
    }
    repo.write("types/db/1.0.3/values.yaml", "a: [\n")
        .chart_with("app", "1.0.0", &[("db", "1.0.0")])
        .write_parts("types", &[
            ("web/1.0.0/web.jinja", "resources:\n- name: {{ env.name }}\n  type: Service\n  properties: {port: {{ properties.port }} }\n"),
            ("web/1.0.0/web.jinja.schema", "info: {description: A service.}\nproperties:\n  port: {type: integer, default: 80, description: The port.}\n"),
            ("web/1.0.0/tests/cases.yaml", "cases:\n- name: sets the port\n  values: {port: 81}\n  assert: [{path: properties.port, equals: 81}]\n"),
            ("model/1.0.0/kcl.mod", "[package]\nname = \"model\"\nversion = \"1.0.0\"\ndescription = \"A module.\"\n"),
            ("model/1.0.0/main.k", "# A server.\nschema Server:\n    # The port.\n    port: int = 80\n"),
        ]);
    repo.commit("Publish");
    let states = "owners: [data]\nyanked: {1.0.1: Loses data.}\nremoved: {1.0.2: Held a key.}\n";
    repo.write("types/db/type.yaml", states)
        .commit("Withdraw two versions");
    repo
}

/// Writes a version of the chart `db`, whose parameter `size` may be at most `max`.
fn add_db(repo: &Repo, version: &str, max: u32) {
    let size = json!({"type": "integer", "maximum": max, "description": "The number of disks."});
    let schema = json!({"properties": {"size": size}});
    repo.chart("db", version).write(
        &format!("types/db/{version}/values.schema.json"),
        format!("{schema:#}\n"),
    );
}

/// Returns the subcommands that a help text lists, except `help`.
fn subcommands(help: &str) -> Vec<String> {
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let entries = section.take_while(|line| !line.is_empty());
    // A wrapped description is indented further, so its first word here is empty.
    let names = entries.filter_map(|line| line[2..].split(' ').next());
    names
        .filter(|name| !["", "help"].contains(name))
        .map(str::to_owned)
        .collect()
}

fn record_help(snapshot: &Snapshot, command: &[&str]) {
    let run = charthouse(&[command, &["--help"]].concat()).exits(0);
    snapshot.command(&run);
    for name in subcommands(&run.stdout) {
        record_help(snapshot, &[command, &[&name]].concat());
    }
}

#[test]
fn the_help_of_every_command_matches_its_snapshot() {
    record_help(&Snapshot::new("outputs/help"), &[]);
}

/// Command lines with their exit codes. Each list runs in order, in a new [`registry`].
type Script = &'static [(&'static str, i32)];

const QUERIES: Script = &[
    ("list", 0),
    ("list db", 0),
    ("resolve db:~1.0", 0),
    ("resolve app", 0),
    ("resolve db:9", 1),
    ("show db", 0),
    ("show app", 0),
    ("show web", 0),
    ("show model", 0),
    ("search size", 0),
    ("diff db:1.0.0 2.0.0", 0),
];
const VALUES: Script = &[
    ("validate db --set size=3", 0),
    ("validate db --set size=7,greting=hi", 1),
    ("render web --set port=81", 0),
    ("render web --set port=many", 1),
    ("test web", 0),
    ("images db", 0),
    ("schema app", 0),
    ("schema web", 0),
    ("schema model", 0),
    ("schema db --model Other", 1),
];
const DOWNLOADS: Script = &[
    ("fetch app web --lock charthouse.lock -o out", 0),
    ("bundle app -o bundle.tgz", 0),
    ("export site", 0),
];
const AUTHORING: Script = &[
    ("new queue", 0),
    ("new db minor", 0),
    ("add incoming/cache", 0),
    ("yank db:2.0.0 --reason Slow.", 0),
    ("import incoming/archives", 0),
    ("vendor", 0),
    ("check", 0),
    ("init other --ci github", 0),
];
const REGISTRIES: Script = &[
    ("registry add work https://charts.example.invalid", 0),
    ("registry default work", 0),
    ("registry default", 0),
    ("registry list", 0),
    ("registry remove work", 0),
];

/// Records each command of `script` as text, and then as JSON.
fn record_script(name: &'static str, script: Script) {
    let snapshot = Snapshot::new(name);
    for format in [&[][..], &["--format", "json"]] {
        let (repo, home) = (registry(), temp_dir());
        let manifest = "apiVersion: v2\nname: old\nversion: 0.9.0\ndescription: An old chart.\n";
        repo.chart_at("incoming/cache", "cache", "1.0.0", "").write(
            "incoming/archives/old-0.9.0.tgz",
            pack(&[("old/Chart.yaml", manifest)]),
        );
        for (line, status) in script {
            let mut command = isolated(PROGRAM, home.path());
            command
                .current_dir(repo.path())
                .args(line.split(' '))
                .args(format);
            snapshot.command(&Run::of(&mut command).exits(*status));
        }
    }
}

#[test]
fn query_commands_match_their_snapshot() {
    record_script("outputs/queries", QUERIES);
}

#[test]
fn commands_that_take_values_match_their_snapshot() {
    record_script("outputs/values", VALUES);
}

#[test]
fn download_commands_match_their_snapshot() {
    record_script("outputs/downloads", DOWNLOADS);
}

#[test]
fn authoring_commands_match_their_snapshot() {
    record_script("outputs/authoring", AUTHORING);
}

#[test]
fn registry_subcommands_match_their_snapshot() {
    record_script("outputs/registries", REGISTRIES);
}

#[test]
fn verify_matches_its_snapshot_for_a_server_and_a_data_folder() {
    let snapshot = Snapshot::new("outputs/verify");
    let repo = registry();
    let server = Server::start(&repo);
    for target in [["--registry", &server.url], ["--data", arg(&server.data())]] {
        for format in ["text", "json"] {
            let args = [&["verify", repo.arg(), "--format", format], &target[..]].concat();
            snapshot.command(&charthouse(&args).exits(0));
        }
    }
}

#[test]
fn every_command_has_a_snapshot() {
    let lines = [QUERIES, VALUES, DOWNLOADS, AUTHORING, REGISTRIES].concat();
    let mut covered: BTreeSet<&str> = lines
        .iter()
        .filter_map(|(line, _)| line.split(' ').next())
        .collect();
    // `verify` and `publish` have their own tests, `serve` has the routes below, and clap writes
    // the completions.
    covered.extend(["verify", "publish", "serve", "completions"]);
    let commands = subcommands(&charthouse(&["--help"]).stdout);
    assert_eq!(covered, commands.iter().map(String::as_str).collect());
}

#[test]
fn each_report_format_of_check_matches_its_snapshot() {
    let snapshot = Snapshot::new("outputs/check_formats");
    let repo = registry();
    repo.git(&["switch", "--create", "pr"]);
    // Only the second pull request has an error: it breaks users in a minor release.
    for (version, max, status) in [("1.0.4", 9, 0), ("2.1.0", 4, 1)] {
        add_db(&repo, version, max);
        repo.write(&format!("types/db/{version}/values.yaml"), "greeting: hi\n")
            .commit("Add a version");
        for format in ["text", "json", "github", "junit", "markdown"] {
            let args = ["check", repo.arg(), "--head", "pr", "--format", format];
            snapshot.command(&charthouse(&args).exits(status));
        }
    }
}

#[test]
fn each_api_route_matches_its_snapshot() {
    let snapshot = Snapshot::new("outputs/api");
    let repo = registry();
    let server = Server::start(&repo);
    let mut covered = BTreeSet::new();
    let mut path_of = |route: &str| {
        covered.insert(route.split('?').next().unwrap().to_owned());
        let parameters = [
            ("{name}", "db"),
            ("{version}", "1.0.0"),
            ("{path}", "values.yaml"),
            ("{file}", "db-1.0.0.tgz"),
            ("{ref}", "db"),
        ];
        parameters
            .iter()
            .fold(route.to_owned(), |path, (name, value)| {
                path.replace(name, value)
            })
    };
    for route in [
        "/api/v1/diff?old=db:1.0.0&new=db:2.0.0",
        "/api/v1/downloads/{name}",
        "/api/v1/problems",
        "/api/v1/resolve?ref=app",
        "/api/v1/search?q=size",
        "/api/v1/types",
        "/api/v1/types/{name}",
        "/api/v1/types/{name}/{version}",
        "/api/v1/types/{name}/{version}/dependents",
        "/api/v1/types/{name}/{version}/files/{path}",
        "/api/v1/types/{name}/{version}/images",
        "/api/v1/types/{name}/{version}/models",
        "/api/v1/types/{name}/{version}/schema",
        "/api/v1/types/{name}/{version}/signatures",
        "/schema/{ref}",
        "/healthz",
        "/readyz",
        "/index.yaml",
        "/unyanked/index.yaml",
        "/helm/{name}/index.yaml",
        "/feed.atom",
        "/types/{name}/feed.atom",
    ] {
        snapshot.response(&server.get(&path_of(route)).is(200));
    }
    let validate = path_of("/api/v1/types/{name}/{version}/validate");
    for values in ["size: 3", "size: many"] {
        snapshot.response(&server.post(&validate, values).is(200));
    }
    for route in ["/api/v1/bundle?ref=app", "/archives/{name}/{file}"] {
        let path = path_of(route);
        let files = unpack(&server.get(&path).is(200).body);
        snapshot.value(&format!("files in {path}"), Vec::from_iter(files.keys()));
    }
    snapshot.response(&server.get(&path_of("/keys/{file}")).is(404));
    let redirect = server.get(&path_of("/get/{ref}")).is(302);
    snapshot.value("location of /get/db", redirect.header("location"));

    let mut status = wait_for("the first sync to end", || {
        Some(server.json("/api/v1/status")).filter(|status| status["syncingSince"].is_null())
    });
    assert!(status["secondsSinceSync"].is_u64(), "{status:#}");
    status["secondsSinceSync"] = json!("[DURATION]");
    snapshot.value(&path_of("/api/v1/status"), format!("{status:#}"));
    snapshot.response(&server.post(&path_of("/api/v1/sync"), "").is(202));

    let document = server.json("/api/v1/openapi.json");
    assert_eq!(
        covered,
        document["paths"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect()
    );
}

#[test]
fn each_oci_route_matches_its_snapshot() {
    let snapshot = Snapshot::new("outputs/oci");
    let repo = registry();
    let server = Server::start(&repo);
    for path in [
        "",
        "db/tags/list",
        "db/manifests/1.0.0",
        "web/manifests/1.0.0",
        "model/manifests/1.0.0",
    ] {
        snapshot.response(&server.get(&format!("/v2/{path}")).is(200));
    }
    let manifest = server.json("/v2/db/manifests/1.0.0");
    let config = manifest["config"]["digest"].as_str().unwrap();
    snapshot.response(&server.get(&format!("/v2/db/referrers/{config}")).is(200));
    snapshot.response(&server.get(&format!("/v2/db/blobs/{config}")).is(200));
}
