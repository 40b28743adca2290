//! Tests Charthouse's own Helm chart against the program that it deploys.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::Path,
};

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::{http::write_certificate_for, support::*};

pub(crate) const CHART: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/registry-layout/types/charthouse/0.2.0"
);
const EXAMPLES: [&str; 4] = [
    "values.yaml",
    "ci/https-values.yaml",
    "ci/ssh-values.yaml",
    "ci/registries-values.yaml",
];
const TOKEN: &str = "0123456789abcdef0123456789abcdef";

#[test]
fn the_tested_chart_is_the_newest_and_this_release_has_a_chart() {
    let server = Server::demo();
    let index = server.json("/index.yaml");
    let versions = &index["entries"]["charthouse"];
    find(versions, "appVersion", env!("CARGO_PKG_VERSION"));
    let newest = &column(
        &server.json("/api/v1/types/charthouse")["versions"],
        "version",
    )[0];
    assert!(CHART.ends_with(newest));
}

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
    objects: Value,
    args: Vec<String>,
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

        let openssl = tool("openssl")?;
        write_certificate_for(&openssl, root.path(), "tls", "DNS:charts.example.com");
        write_certificate_for(&openssl, root.path(), "previous", "DNS:unused.example.com");
        let read = |name: &str| fs::read_to_string(root.path().join(name)).unwrap();
        let relocate = |text: &str| text.replace("/etc/", &format!("{}/etc/", arg(root.path())));
        let secret = |key: &str| match key {
            "tls.crt" | "tls.key" => read(key),
            "ca.crt" => read("tls.crt"),
            "current.pem" => read("tls.key"),
            "previous.pem" => read("previous.key"),
            "url" => "https://git.example.com/payments/charts.git\n".to_owned(),
            "tokens" => format!("deploys:{TOKEN}\nprometheus:scrapes\n"),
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
            if name.starts_with("config-secret") {
                for key in ["url", "secret"] {
                    fs::write(Path::new(&folder).join(key), secret(key)).unwrap();
                }
            }
            if let Some(name) = volume.and_then(|volume| volume["configMap"]["name"].as_str()) {
                let config_map = find(&objects, "kind", "ConfigMap");
                assert_eq!(config_map["metadata"]["name"], name);
                for (key, text) in config_map["data"].as_object().unwrap() {
                    fs::write(
                        Path::new(&folder).join(key),
                        relocate(text.as_str().unwrap()),
                    )
                    .unwrap();
                }
            }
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
                *value = relocate(value);
            }
        }
        let args = container["args"].as_array().unwrap().iter();
        let args = args.map(|text| relocate(text.as_str().unwrap())).collect();
        Some(Self {
            container,
            objects,
            args,
            env,
            root,
        })
    }

    /// Starts the container's program on a free port, with `remote` behind each git URL. The peers'
    /// names resolve only in a cluster, so `peer` takes their place.
    fn start(&self, remote: &Repo, peer: Option<&Server>) -> Server {
        let mut git_config = format!("[url \"{}\"]\n", remote.arg());
        for source in [
            "https://git.example.com/platform/charts.git",
            "https://git.example.com/payments/charts.git",
            "git@git.example.com:platform/charts.git",
        ] {
            git_config += &format!("insteadOf = {source}\n");
        }
        fs::write(self.root.path().join(".gitconfig"), git_config).unwrap();
        let args: Vec<_> = self.args.iter().map(String::as_str).collect();
        assert_eq!(args[0], "serve");
        let mut env: Vec<_> = (self.env.iter())
            .map(|(key, value)| (&**key, &**value))
            .collect();
        env.retain(|(name, _)| *name != "CHARTHOUSE_PEER");
        env.extend(peer.map(|peer| ("CHARTHOUSE_PEER", &*peer.url)));
        env.push(("HOME", arg(self.root.path())));
        env.push(("CHARTHOUSE_LISTEN", "127.0.0.1:0"));
        Server::serve(&args[1..], &env)
    }

    /// Returns the status and the body for `url`. Like a kubelet, it does not verify the certificate.
    fn get(&self, url: &str, token: Option<&str>) -> (String, String) {
        let mut curl = isolated(tool("curl").unwrap(), self.root.path());
        curl.args(["--silent", "--insecure", "--write-out", "%{http_code}", url]);
        curl.args(token.iter().flat_map(|token| ["--oauth2-bearer", token]));
        let mut body = Run::of(&mut curl).exits(0).stdout;
        (body.split_off(body.len() - 3), body)
    }
}

#[test]
fn the_server_accepts_the_container_settings_and_passes_the_probes() {
    let Some(_) = tool("curl") else { return };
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
        let server = pod.start(&remote, None);
        let address = server.url.split_once("://").unwrap().1;
        let status =
            |scheme: &str, path: &str| pod.get(&format!("{scheme}://{address}{path}"), None).0;
        for probe in ["startupProbe", "readinessProbe", "livenessProbe"] {
            let get = &pod.container[probe]["httpGet"];
            assert_eq!(get["port"], port["name"]);
            let [scheme, path] = ["scheme", "path"].map(|field| get[field].as_str().unwrap());
            let status_code = wait_for(probe, || {
                Some(status(scheme, path)).filter(|code| code != "503" || probe != "readinessProbe")
            });
            assert_eq!(status_code, "200", "{example}: {probe}");
        }
        let has_tokens = pod.env.contains_key("CHARTHOUSE_TOKENS");
        let metrics = status(port["name"].as_str().unwrap(), "/metrics");
        assert_eq!(metrics, if has_tokens { "401" } else { "200" });
        let has_ledger = ["data/ledger", "data/registries/payments/ledger"]
            .iter()
            .any(|path| pod.root.path().join(path).exists());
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

#[test]
fn the_peers_are_the_pods_of_the_headless_service() {
    let Some(pod) = Pod::of("ci/https-values.yaml") else {
        return;
    };
    let set = find(&pod.objects, "kind", "StatefulSet");
    let [name, service] =
        [&set["metadata"]["name"], &set["spec"]["serviceName"]].map(|name| name.as_str().unwrap());
    let urls = [0, 1, 2].map(|index| format!("http://{name}-{index}.{service}.default.svc:8080"));
    assert_eq!(pod.env["CHARTHOUSE_PEER"], urls.join(","));
    let mut objects = pod.objects.as_array().unwrap().iter();
    let headless = objects.find(|object| object["metadata"]["name"] == service);
    assert_eq!(headless.unwrap()["spec"]["publishNotReadyAddresses"], true);
    assert_eq!(
        find(&set["spec"]["template"]["spec"]["volumes"], "name", "peers")["secret"]["secretName"],
        find(&pod.objects, "kind", "Secret")["metadata"]["name"]
    );
}

#[test]
fn a_new_pod_takes_a_closed_registry_from_its_peer_over_tls() {
    let example = "ci/registries-values.yaml";
    let (Some(old), Some(new), Some(_)) = (Pod::of(example), Pod::of(example), tool("curl")) else {
        return;
    };
    fs::copy(
        &old.env["CHARTHOUSE_PEER_CA"],
        &new.env["CHARTHOUSE_PEER_CA"],
    )
    .unwrap();
    let remote = Repo::new();
    remote.chart("db", "1.0.0").commit("Publish");
    remote.chart("db", "1.1.0").commit("Publish");
    let get = |server: &Server, path: &str, token| {
        wait_for(path, || {
            let (status, body) = new.get(&format!("{}{path}", server.url), Some(token));
            (status == "200").then_some(body)
        })
    };
    let ledger = |server: &Server| {
        let status = get(server, "/payments/api/v1/status", TOKEN);
        serde_json::from_str::<Value>(&status).unwrap()["ledger"].clone()
    };
    let first = old.start(&remote, None);
    let published = ledger(&first);
    remote.git(&["reset", "--hard", "HEAD~"]);
    let second = new.start(&remote, Some(&first));
    assert_eq!(ledger(&second), published);
    assert_contains(
        get(&second, "/metrics", "scrapes"),
        &["registry=\"payments\""],
    );
}
