//! Tests the credentials that Helm and Docker store.

use std::{env, os::unix::fs::PermissionsExt, path::Path, sync::Arc};

use rustls::{
    RootCertStore, ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

use super::{
    registries::{registry, repository, skip_reason, vendor_db},
    *,
};
use crate::http::write_certificate;

/// `user:s3cret` in Base64.
const LOGIN: &str = "dXNlcjpzM2NyZXQ=";
const DOCKER_FILE: &str = ".docker/config.json";

/// Starts a registry whose token service is on another port. `is_public` lets anyone get a token.
fn registry_with_token_host(is_public: bool) -> String {
    let token_host = mock(move |_, request| {
        let is_exchange = request.starts_with("POST")
            && [
                "grant_type=refresh_token",
                "refresh_token=s3cret",
                "service=mock",
            ]
            .iter()
            .all(|field| request.contains(field));
        let is_anonymous = request.starts_with("GET") && !request.contains("Basic");
        match is_exchange || request.contains(LOGIN) || (is_public && is_anonymous) {
            true => ok(r#"{"access_token": "abc"}"#),
            false => status("401 No"),
        }
    });
    mock(move |path, request| match path {
        _ if !request.contains("Bearer abc") => status(&format!(
            "401 No\r\nWWW-Authenticate: Bearer realm=\"http://{token_host}/token\",service=\"mock\""
        )),
        "/v2/" => ok("{}"),
        _ => registry(&["1.0.0"], path),
    })
}

fn write(home: &Path, file: &str, text: impl ToString) {
    let path = home.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text.to_string()).unwrap();
}

/// Runs `vendor`, with `home` on the `PATH` for credential helpers.
fn vendor(url: &str, home: &Path) -> Run {
    let path = format!("{}:{}", arg(home), env::var("PATH").unwrap());
    let run = vendor_db("^1", url, home, |command| command.env("PATH", path));
    for secret in ["s3cret", "wr0ng", LOGIN] {
        assert!(
            !run.stdout.contains(secret) && !run.stderr.contains(secret),
            "{run:?}"
        );
    }
    run
}

fn vendor_with_docker_config(host: &str, config: impl ToString) -> Run {
    let home = temp_dir();
    write(home.path(), DOCKER_FILE, config);
    vendor(&format!("oci://{host}/org"), home.path())
}

#[test]
fn the_logins_that_helm_stores_are_used() {
    let oci = registry_with_token_host(false);
    let host = mock(|path, request| match request.contains(LOGIN) {
        true => repository(path),
        false => status("401 No"),
    });
    let (oci_url, url) = (format!("oci://{oci}/org"), format!("http://{host}/team"));
    for helm in helms() {
        for url in [&oci_url, &url] {
            vendor(url, helm.folder()).exits(1);
        }
        // With an empty file, Helm would look for the keychain of the machine.
        let other = json!({"auths": {"other.test": {"auth": "YTpi"}}});
        let file = helm.run(&["env", "HELM_REGISTRY_CONFIG"]).exits(0).stdout;
        write(helm.folder(), file.trim(), other);
        let login = ["--username", "user", "--password", "s3cret"];
        helm.run(&[&["registry", "login", &oci, "--plain-http"][..], &login].concat())
            .exits(0);
        helm.run(&[&["repo", "add", "team", &url][..], &login].concat())
            .exits(0);
        for url in [&oci_url, &format!("{url}/")] {
            vendor(url, helm.folder()).exits(0);
        }
        vendor(&format!("{url}-2"), helm.folder()).exits(1);
    }
}

#[test]
fn an_alias_may_be_the_name_of_a_repository_that_was_added_to_helm() {
    let url = format!("http://{}", mock(|path, _| repository(path)));
    for helm in helms() {
        vendor("@team", helm.folder()).exits(1);
        helm.run(&["repo", "add", "team", &url]).exits(0);
        for alias in ["@team", "alias:team"] {
            vendor(alias, helm.folder()).exits(0);
        }
    }
}

#[test]
fn every_kind_of_entry_in_dockers_file_is_used_for_its_own_host_only() {
    let (host, other) = (
        registry_with_token_host(false),
        registry_with_token_host(false),
    );
    for entry in [
        json!({"auth": LOGIN}),
        json!({"username": "user", "password": "s3cret"}),
        json!({"auth": "MDAwOg==", "identitytoken": "s3cret"}),
        json!({"registrytoken": "abc"}),
    ] {
        let config = json!({"auths": {format!("https://{host}/v1/"): entry}});
        vendor_with_docker_config(&host, format!("\u{feff}{config:#}\r\n")).exits(0);
        vendor_with_docker_config(&other, config).exits(1);
    }
    let basic = mock(|path, request| match request.contains(LOGIN) {
        true => registry(&["1.0.0"], path),
        false => status("401 No\r\nWWW-Authenticate: Basic realm=\"mock\""),
    });
    vendor_with_docker_config(&basic, json!({"auths": {&basic: {"auth": LOGIN}}})).exits(0);
}

#[test]
fn a_credential_helper_is_asked_about_the_registry() {
    let (host, home) = (registry_with_token_host(false), temp_dir());
    let url = format!("oci://{host}/org");
    for (name, user) in [("password", "user"), ("identity", "<token>")] {
        let answer = json!({"Username": user, "Secret": "s3cret"});
        let file = format!("docker-credential-{name}");
        write(
            home.path(),
            &file,
            format!("#!/bin/sh\n[ \"$1 $(cat)\" = 'get {host}' ] && echo '{answer}'\n"),
        );
        fs::set_permissions(home.path().join(file), PermissionsExt::from_mode(0o755)).unwrap();
        for config in [
            json!({"credsStore": name}),
            json!({"credsStore": "absent", "credHelpers": {&host: name}}),
        ] {
            write(home.path(), DOCKER_FILE, config);
            vendor(&url, home.path()).exits(0);
        }
    }
}

#[test]
fn a_broken_login_is_named_and_does_not_block_a_public_chart() {
    let snapshot = Snapshot::new("upstream/broken_logins");
    for is_public in [true, false] {
        let host = registry_with_token_host(is_public);
        for config in [
            json!({}),
            json!({"auths": {&host: {"username": "user", "password": "wr0ng"}}}),
            json!({"auths": {&host: {}}, "credsStore": "absent"}),
            json!({"auths": "s3cret"}),
        ] {
            let run = vendor_with_docker_config(&host, config);
            match is_public {
                true => snapshot.value("warning", run.exits(0).stderr),
                false => snapshot.value("reason", skip_reason(run)),
            }
        }
    }
}

#[test]
fn a_registrys_credentials_go_to_its_token_host_but_not_to_that_of_a_redirect() {
    let (host, home) = (registry_with_token_host(false), temp_dir());
    vendor(&format!("oci://user:s3cret@{host}/org"), home.path()).exits(0);
    let url = format!("oci://{host}/org");
    vendor_db("^1", &url, home.path(), |command| {
        let variables = [
            ("HOST", host.as_str()),
            ("USERNAME", "user"),
            ("PASSWORD", "s3cret"),
        ];
        command.envs(variables.map(|(name, value)| (format!("CHARTHOUSE_UPSTREAM_{name}"), value)))
    })
    .exits(0);
    let redirecting = mock(move |path, request| match request.contains("Bearer abc") {
        true => registry(&["1.0.0"], path),
        false => status(&format!("307 Moved\r\nLocation: http://{host}{path}")),
    });
    let config = json!({"auths": {&redirecting: {"auth": LOGIN}}});
    assert_contains(
        skip_reason(vendor_with_docker_config(&redirecting, config)),
        &["401"],
    );
}

/// Starts a Helm repository that has the certificate `server`, and demands the certificate `client`.
fn repository_with_mutual_tls(folder: &Path) -> String {
    let certificate = |name| CertificateDer::from_pem_file(folder.join(name)).unwrap();
    #[expect(deprecated, reason = "the other provider takes minutes to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut clients = RootCertStore::empty();
    clients.add(certificate("client.crt")).unwrap();
    let verifier = WebPkiClientVerifier::builder_with_provider(clients.into(), provider.clone());
    let key = PrivateKeyDer::from_pem_file(folder.join("server.key")).unwrap();
    let config = (ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap())
    .with_client_cert_verifier(verifier.build().unwrap())
    .with_single_cert(vec![certificate("server.crt")], key);
    let (config, listener) = (
        Arc::new(config.unwrap()),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let url = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            answer(&mut stream, |path, _| repository(path));
        }
    });
    url
}

#[test]
fn the_certificates_of_an_added_repository_are_used() {
    let Some(openssl) = tool("openssl") else {
        return;
    };
    let home = temp_dir();
    for name in ["server", "client"] {
        write_certificate(&openssl, home.path(), name);
    }
    let url = repository_with_mutual_tls(home.path());
    for (ca, key, status) in [
        ("server.crt", "client.key", 0),
        ("client.crt", "client.key", 1),
        ("server.crt", "server.key", 1),
        ("server.crt", "absent.key", 1),
    ] {
        let added = json!({"name": "a", "url": url, "caFile": ca, "certFile": "client.crt", "keyFile": key});
        write(home.path(), "added.yaml", json!({"repositories": [added]}));
        vendor_db("^1", &url, home.path(), |command| {
            command.env("HELM_REPOSITORY_CONFIG", "added.yaml")
        })
        .exits(status);
    }
}

#[test]
fn a_refusal_names_the_host_of_the_variables_and_the_one_that_is_needed() {
    let (host, home) = (mock(|_, _| status("401 No")), temp_dir());
    let run = vendor_db("^1", &format!("http://{host}"), home.path(), |command| {
        command.envs([
            ("CHARTHOUSE_UPSTREAM_HOST", "127.0.0.1"),
            ("CHARTHOUSE_UPSTREAM_USERNAME", "user"),
            ("CHARTHOUSE_UPSTREAM_PASSWORD", "s3cret"),
        ])
    });
    assert_contains(
        skip_reason(run),
        &["names 127.0.0.1,", &format!("set that to {host},")],
    );
}
