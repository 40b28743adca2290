//! Tests charts that take files from elsewhere in their repository, through a symlink or a `file://`
//! dependency.

mod commands;
mod folders;
mod links;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{check::*, support::*};

const SETTINGS: &str = "sources: [charts/*]\n";
const SHARED: &str = "shared/secret.yaml";

fn shared_template(name: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\n")
}

/// Returns a repository whose uncommitted chart `web` links to the folder `shared`.
fn linked_registry() -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", SETTINGS)
        .write(SHARED, shared_template("first"))
        .chart_at("charts/web", "web", "1.0.0", "")
        .link("charts/web/templates/shared", "../../../shared");
    repo
}

/// Returns the lines of `Chart.yaml` that declare one dependency.
fn needs(name: &str, range: &str, repository: &str) -> String {
    format!("dependencies: [{{name: {name}, version: '{range}', repository: '{repository}'}}]\n")
}

fn published(server: &Server, name: &str, version: &str) -> BTreeMap<String, String> {
    unpack(&server.archive(name, version).is(200).body)
}

/// Asserts that a new replica serves version 1.0.0 of `name` with the same bytes as `server`.
#[track_caller]
fn assert_new_replica_agrees(repo: &Repo, server: &Server, name: &str) {
    let [old, new] = [server, &Server::start(repo)].map(|replica| replica.archive(name, "1.0.0"));
    assert!(old.is(200).body == new.is(200).body);
}

/// Returns the findings of the withheld version 1.0.0 of `name`.
#[track_caller]
fn withheld(server: &Server, name: &str) -> Value {
    let mut version = server.version(name, "1.0.0");
    assert_eq!(version["state"], "withheld", "{version:#}");
    version["findings"].take()
}

/// Returns what `check` says about outdated copies, for the uncommitted changes.
fn outdated(repo: &Repo, options: &[&str]) -> Value {
    let report = check(repo, &[&["--base", "HEAD"], options].concat());
    findings_of_rule(&report, "shared-files-changed")
}
