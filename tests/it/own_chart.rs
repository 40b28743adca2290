//! Tests Charthouse's own Helm chart against the program that it deploys.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::Path,
};

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::{http::write_certificate, support::*};

const CHART: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/registry-layout/types/charthouse/",
    env!("CARGO_PKG_VERSION")
);
const EXAMPLES: [&str; 3] = ["values.yaml", "ci/https-values.yaml", "ci/ssh-values.yaml"];

#[test]
fn the_chart_passes_helm_lint_and_its_own_test_cases() {
    let helms = helms();
    for helm in &helms {
        for example in EXAMPLES {
            let values = format!("{CHART}/{example}");
            helm.run(&["lint", "--strict", CHART, "--values", &values])
                .exits(0);
        }
    }
    charthouse(&["test", CHART]).exits(0);
}

/// The container that a kubelet would start, with its volumes and Secrets in a temporary folder.
struct Pod {
    container: Value,
    env: BTreeMap<String, String>,
    root: TempDir,
}

impl Pod {
    fn of(example: &str) -> Option<Self> {
        let values = format!("{CHART}/{example}");
        let helm = helms().pop()?;
        let rendered = helm.run(&["template", "charts", CHART, "--values", &values]);
        let rendered = rendered.exits(0).stdout;
        let objects = serde_yaml::Deserializer::from_str(&rendered);
        let objects = objects
            .map(|document| Value::deserialize(document).unwrap())
            .collect();
        let spec = &find(&objects, "kind", "StatefulSet")["spec"]["template"]["spec"];
        let (container, root) = (spec["containers"][0].clone(), temp_dir());

        write_certificate(&tool("openssl")?, root.path(), "tls");
        let secret = |key: &str| match key {
            "tls.crt" | "tls.key" => fs::read_to_string(root.path().join(key)).unwrap(),
            "tokens" => "deploys:0123456789abcdef0123456789abcdef\n".to_owned(),
            "username" => "with-newline\n".to_owned(),
            _ => format!("the $key's {key}"),
        };

        let mut env = BTreeMap::from([("TMPDIR".to_owned(), "/tmp".to_owned())]);
        for variable in container["env"].as_array().unwrap() {
            let value = match variable["valueFrom"]["secretKeyRef"]["key"].as_str() {
                Some(key) => secret(key),
                None => variable["value"].as_str().unwrap().to_owned(),
            };
            env.insert(variable["name"].as_str().unwrap().to_owned(), value);
        }
        let mounts = column(&container["volumeMounts"], "mountPath");
        for (name, mount) in column(&container["volumeMounts"], "name")
            .iter()
            .zip(&mounts)
        {
            let folder = format!("{}{mount}", arg(root.path()));
            fs::create_dir_all(&folder).unwrap();
            let mut volumes = spec["volumes"].as_array().unwrap().iter();
            let volume = volumes.find(|volume| volume["name"] == **name);
            let items = volume.and_then(|volume| volume["secret"]["items"].as_array());
            for item in items.into_iter().flatten() {
                let [key, path] = ["key", "path"].map(|field| item[field].as_str().unwrap());
                fs::write(Path::new(&folder).join(path), secret(key)).unwrap();
            }
        }
        for (name, value) in &mut env {
            if mounts.contains(value) {
                value.insert_str(0, arg(root.path()));
            } else {
                assert!(
                    !value.starts_with('/') || value.starts_with("/etc/"),
                    "{name} is on no volume"
                );
                *value = value.replace("/etc/", &format!("{}/etc/", arg(root.path())));
            }
        }
        Some(Self {
            container,
            env,
            root,
        })
    }
}

#[test]
fn the_server_accepts_the_container_settings_and_passes_the_probes() {
    let Some(curl) = tool("curl") else { return };
    let help = charthouse(&["serve", "--help"]).exits(0).stdout;
    let known: Vec<_> = help.split([' ', '\n', '=', ']']).collect();
    let remote = Repo::new();
    remote.chart("db", "1.0.0").commit("Publish");
    for example in EXAMPLES {
        let Some(pod) = Pod::of(example) else { return };
        for name in pod
            .env
            .keys()
            .filter(|name| name.starts_with("CHARTHOUSE_"))
        {
            assert!(known.contains(&name.as_str()), "{example}: {name}");
        }
        let port = &pod.container["ports"][0];
        let listen = format!("0.0.0.0:{}", port["containerPort"]);
        assert_eq!(pod.env["CHARTHOUSE_LISTEN"], listen);
        if let Some(source) = pod.env.get("CHARTHOUSE_SOURCE") {
            let local = format!("[url \"{}\"]\ninsteadOf = {source}\n", remote.arg());
            fs::write(pod.root.path().join(".gitconfig"), local).unwrap();
        }

        let args: Vec<String> = serde_json::from_value(pod.container["args"].clone()).unwrap();
        let args: Vec<_> = args.iter().map(String::as_str).collect();
        assert_eq!(args[0], "serve");
        let mut env: Vec<_> = pod
            .env
            .iter()
            .map(|(key, value)| (&**key, &**value))
            .collect();
        env.push(("HOME", arg(pod.root.path())));
        env.push(("CHARTHOUSE_LISTEN", "127.0.0.1:0"));
        let server = Server::serve(&args[1..], &env);
        let address = server.url.split_once("://").unwrap().1;

        // Like a kubelet, curl sends no token and does not verify the certificate.
        let status = |scheme: &str, path: &str| {
            let mut curl = isolated(&curl, pod.root.path());
            curl.args(["--silent", "--insecure", "--output", "body"])
                .args(["--write-out", "%{http_code}"])
                .arg(format!("{scheme}://{address}{path}"));
            Run::of(&mut curl).exits(0).stdout
        };
        for probe in ["startupProbe", "readinessProbe", "livenessProbe"] {
            let get = &pod.container[probe]["httpGet"];
            assert_eq!(get["port"], port["name"]);
            let [scheme, path] = ["scheme", "path"].map(|field| get[field].as_str().unwrap());
            let status_code = wait_for(probe, || {
                Some(status(scheme, path)).filter(|code| code != "503" || probe != "readinessProbe")
            });
            assert_eq!(status_code, "200", "{example}: {probe}");
        }
        let has_tokens = example.contains("https");
        let metrics = status(port["name"].as_str().unwrap(), "/metrics");
        assert_eq!(metrics, if has_tokens { "401" } else { "200" });
        let has_ledger = pod.root.path().join("data/ledger").exists();
        assert_eq!(has_ledger, example != "values.yaml");
    }
}

#[test]
fn git_gets_the_password_only_for_the_host_of_the_remote() {
    let Some(pod) = Pod::of("ci/https-values.yaml") else {
        return;
    };
    let fill_credentials = |url: &str| {
        let input = pod.root.path().join("question");
        fs::write(&input, format!("url={url}\n")).unwrap();
        let mut git = isolated("git", pod.root.path());
        git.args(["credential", "fill"])
            .envs(&pod.env)
            .env("GIT_TERMINAL_PROMPT", "0");
        Run::of(git.stdin(File::open(input).unwrap()))
    };
    assert_contains(
        fill_credentials(&pod.env["CHARTHOUSE_SOURCE"])
            .exits(0)
            .stdout,
        &["username=with-newline\npassword=the $key's password\n"],
    );
    assert_eq!(
        fill_credentials("https://other.example.com/a.git")
            .exits(128)
            .stdout,
        ""
    );
}
