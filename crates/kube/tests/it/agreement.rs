//! The library and a real API server both give the verdicts in `cases/`.

use std::collections::{BTreeSet, HashMap};
use std::thread;
use std::time::Duration;

use charthouse_kube::{Release, Validation, immutable_changes, validate};
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::table;

const RELEASE: Release = Release(34);

#[test]
fn the_library_finds_exactly_the_problem_of_each_object() {
    let custom = table::custom_resources();
    let mut mistakes = Vec::new();
    for case in table::installs() {
        let Validation::Checked(problems) = validate(&case.object, RELEASE, &custom) else {
            panic!("{} was not checked", case.label);
        };
        let found = problems
            .iter()
            .map(|problem| (format!("{:?}", problem.kind), problem.pointer.clone()));
        if !found.eq(case.problem) {
            mistakes.push(format!("{}: {problems:?}", case.label));
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn the_library_finds_exactly_the_immutable_field_of_each_update() {
    let mut mistakes = Vec::new();
    for case in table::updates() {
        let changes = immutable_changes(&case.old, &case.new, RELEASE);
        if !changes
            .iter()
            .map(|change| change.field)
            .eq(case.field.as_deref())
        {
            mistakes.push(format!("{}: {changes:?}", case.label));
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn a_real_server_agrees() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let mut server = Server::new(&cluster);
    let version = server.get("/version");
    assert_eq!(
        version["minor"],
        RELEASE.0.to_string(),
        "the cases are for Kubernetes {RELEASE}"
    );
    let listed = server
        .paths
        .keys()
        .flat_map(|(version, kind)| [version.clone(), format!("{version}/{kind}")]);
    assert_eq!(
        listed.collect::<BTreeSet<_>>(),
        RELEASE.api_versions().into_iter().collect()
    );
    let config: Value =
        serde_json::from_slice(&std::fs::read(cluster.kubeconfig()).unwrap()).unwrap();
    assert_eq!(
        config["clusters"][0]["cluster"]["server"],
        server.get("/.well-known/openid-configuration")["issuer"]
    );

    server
        .apply(&table::object("CustomResourceDefinition"), "")
        .unwrap();
    server.wait_for("example.com/v1");
    let mut mistakes = Vec::new();
    for case in table::installs() {
        let answer = server.apply(&case.object, "&dryRun=All");
        if answer.is_err() != case.problem.is_some() {
            mistakes.push(format!("{}: {:?}", case.label, answer.err()));
        }
    }
    for (number, case) in table::updates().into_iter().enumerate() {
        let [old, new] = [case.old, case.new].map(|object| renamed(&object, number));
        server.apply(&old, "").expect(&case.label);
        if old["kind"] == "CustomResourceDefinition" {
            server.wait_for(&format!("{}/v1", old["spec"]["group"].as_str().unwrap()));
        }
        let answer = server.apply(&new, "");
        if answer.is_err() != case.field.is_some() {
            mistakes.push(format!("{}: {:?}", case.label, answer.err()));
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

/// Gives an object a name that no other case uses.
fn renamed(object: &Value, number: usize) -> Value {
    let changes = if object["kind"] == "CustomResourceDefinition" {
        let group = format!("case{number}.example.com");
        json!({"/metadata/name": format!("widgets.{group}"), "/spec/group": group})
    } else {
        json!({"/metadata/name": format!("case{number}")})
    };
    table::changed(object, &changes)
}

struct Server<'a> {
    cluster: &'a Cluster,
    /// Where the objects of each `apiVersion` and `kind` are.
    paths: HashMap<(String, String), String>,
}

impl<'a> Server<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        let mut server = Self {
            cluster,
            paths: HashMap::new(),
        };
        server.wait_for("v1");
        for group in server.get("/apis")["groups"].as_array().unwrap() {
            for version in group["versions"].as_array().unwrap() {
                server.wait_for(version["groupVersion"].as_str().unwrap());
            }
        }
        server
    }

    fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.cluster.request("GET", path, None).unwrap()).unwrap()
    }

    /// Waits until the server lists `api_version`, and notes its kinds.
    fn wait_for(&mut self, api_version: &str) {
        let prefix = format!(
            "/{}/{api_version}",
            if api_version == "v1" { "api" } else { "apis" }
        );
        for _ in 0..300 {
            if self.cluster.request("GET", &prefix, None).is_ok() {
                break;
            }
            thread::sleep(Duration::from_millis(100));
        }
        // A subresource comes after its resource, and may have the same kind.
        for resource in self.get(&prefix)["resources"].as_array().unwrap() {
            let [kind, name] = ["kind", "name"].map(|key| resource[key].as_str().unwrap());
            let namespace = if resource["namespaced"] == true {
                "/namespaces/default"
            } else {
                ""
            };
            let entry = self.paths.entry((api_version.to_owned(), kind.to_owned()));
            entry.or_insert(format!("{prefix}{namespace}/{name}"));
        }
    }

    /// Sends an object as Helm 4 does.
    fn apply(&self, object: &Value, options: &str) -> Result<String, String> {
        let [version, kind, name] = [
            &object["apiVersion"],
            &object["kind"],
            &object["metadata"]["name"],
        ]
        .map(|text| text.as_str().unwrap_or_default());
        let path = self
            .paths
            .get(&(version.to_owned(), kind.to_owned()))
            .ok_or("the server has no such kind")?;
        let path = format!("{path}/{name}?fieldManager=helm&fieldValidation=Strict{options}");
        self.cluster.request("PATCH", &path, Some(object))
    }
}
