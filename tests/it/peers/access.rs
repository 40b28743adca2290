//! Tests peers of closed servers and registries.

use super::*;

const SECRET: (&str, &str) = ("CHARTHOUSE_PEER_SECRET", "0123456789abcdef-peers");
const TOKEN: [(&str, &str); 1] = [("authorization", "Bearer a-token")];

#[test]
fn each_closed_registry_syncs_with_its_namesake() {
    let (repos, files) = ([repository(), repository()], Repo::new());
    repos[0].chart("a", "1.0.0").commit("Publish");
    repos[1].chart("b", "1.0.0").commit("Publish");
    let [a, b] = repos.each_ref().map(Repo::arg);
    let entry = "read: [deploys], required: true";
    let config =
        format!("registries:\n  a: {{source: {a}, {entry}}}\n  b: {{source: {b}, {entry}}}\n");
    files
        .write("server.yaml", config)
        .write("tokens", "deploys:a-token\n");
    let [config, tokens] = ["server.yaml", "tokens"].map(|name| format!("{}/{name}", files.arg()));
    let args = ["--config", &config, "--tokens", &tokens];
    let first = Server::serve(&args, &[SECRET]);
    repos.iter().for_each(|repo| force_push(repo, 1));

    let relay = Relay::changing(&first, |_, body| body);
    let second = Server::serve(&args, &[SECRET, ("CHARTHOUSE_PEER", &relay.url)]);
    let status = |server: &Server, name: &str| {
        let path = format!("/{name}/api/v1/status");
        server.request("GET", &path, &TOKEN, &[]).is(200).json()
    };
    for name in ["a", "b"] {
        assert_eq!(
            status(&second, name)["ledger"],
            status(&first, name)["ledger"]
        );
        assert_eq!(status(&second, name)["types"], 2);
    }

    // What a peer sends has no secret, and is of no use for another path or registry.
    let received = relay.received.lock().unwrap().clone();
    assert!(!received.contains(SECRET.1));
    let request = received
        .split("GET ")
        .find(|request| request.starts_with("/a/api/v1/peer/types/lib"));
    let mut headers = request
        .unwrap()
        .lines()
        .filter_map(|line| line.split_once(": "));
    let signature = [headers
        .find(|(name, _)| *name == "x-charthouse-peer")
        .unwrap()];
    for headers in [
        &signature[..],
        &[],
        &[("authorization", &format!("Bearer {}", SECRET.1))],
    ] {
        let answer = |path: &str| {
            let mut response = first.request("GET", path, headers, &[]).is(401);
            response.headers.remove("date");
            response.headers.remove("x-request-id");
            (response.headers, response.body)
        };
        let unknown = answer("/none/api/v1/peer/types/lib");
        for path in [
            "/b/api/v1/peer/types/lib",
            "/a/api/v1/peer/types/a",
            "/a/index.yaml",
        ] {
            assert_eq!(answer(path), unknown, "{path}");
        }
    }
}

#[test]
fn nothing_is_taken_without_the_same_secret_on_both_sides() {
    let (repo, open) = rewritten();
    let signing = replica(&repo, &[], &[SECRET]);
    let other = replica(&repo, &[], &[(SECRET.0, "another-secret-of-peers")]);
    let changed = Relay::changing(&signing, |_, body| [&body[..], b" "].concat());
    let server = replica(
        &repo,
        &[&open.url, &other.url, &changed.url],
        &[SECRET, NO_WAIT],
    );
    wait_for_states(&server, &["unauthorized"; 3]);
    assert_eq!(ledger(&server), ledger(&signing));
}

#[test]
fn a_peer_is_verified_against_the_given_ca_and_name() {
    let Some(openssl) = tool("openssl") else {
        return;
    };
    let (repo, folder) = (repository(), temp_dir());
    crate::http::write_certificate_for(&openssl, folder.path(), "tls", "DNS:charts.example.com");
    let [chain, key] = ["tls.crt", "tls.key"].map(|name| format!("{}/{name}", arg(folder.path())));
    let first = Server::serve(&[repo.arg(), "--tls-cert", &chain, "--tls-key", &key], &[]);
    let ca = ("CHARTHOUSE_PEER_CA", chain.as_str());
    let name = ("CHARTHOUSE_PEER_TLS_NAME", "charts.example.com");
    for (env, state) in [
        (&[ca, name][..], "agrees"),
        (&[ca, NO_WAIT], "unreachable"),
        (&[name, NO_WAIT], "unreachable"),
    ] {
        wait_for_states(&replica(&repo, &[&first.url], env), &[state]);
    }
}
