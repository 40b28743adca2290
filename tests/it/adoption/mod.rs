//! Tests moving an existing chart repository in: detection, `init`, and rescuing old versions.

mod detection;
mod guards;
mod init;
mod migration;
mod rescue;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    authoring::{read, run_in, run_ok},
    support::*,
};

fn depends_on(name: &str, range: &str, repository: &str) -> String {
    format!("dependencies:\n- {{name: {name}, version: '{range}', repository: '{repository}'}}\n")
}

/// Returns the digest of each version that `server` lists in its index, by `name:version`.
fn digests(server: &Server) -> BTreeMap<String, String> {
    let index = server.json("/index.yaml");
    let entries =
        (index["entries"].as_object().unwrap().values()).flat_map(|list| list.as_array().unwrap());
    let text = |entry: &Value, key| entry[key].as_str().unwrap().to_owned();
    entries
        .map(|entry| {
            (
                format!("{}:{}", text(entry, "name"), text(entry, "version")),
                text(entry, "digest"),
            )
        })
        .collect()
}

/// Returns what a new replica serves.
fn served(repo: &Repo) -> BTreeMap<String, String> {
    digests(&Server::start(repo))
}

/// Returns the subchart folders in a version's archive.
fn subcharts(server: &Server, name: &str, version: &str) -> Vec<String> {
    let files = unpack(&server.archive(name, version).is(200).body);
    let folder = |path: &String| {
        Some(
            path.strip_suffix("/Chart.yaml")?
                .split_once("charts/")?
                .1
                .to_owned(),
        )
    };
    files.keys().filter_map(folder).collect()
}

fn rules(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let describe =
        |finding: &Value| format!("{} {}", finding["level"], finding["rule"]).replace('"', "");
    findings.map(describe).collect()
}

fn failed_check(repo: &Repo) -> Value {
    run_in(repo.path(), "check --format json").exits(1).json()
}
