//! Tests OIDC identities. This file has the server that the tests configure.

mod api_server;
mod keys;
mod mock_issuer;
mod tokens;

use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering},
};

use ring::{
    rand::SystemRandom,
    signature::{RsaEncoding, RsaKeyPair},
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

use self::mock_issuer::{Behaviour, MockIssuer};
use crate::support::*;

const STATIC_TOKEN: &str = "a-static-token";

/// A server with a registry for each identity, which has its name. Only that identity and the
/// static token may read it.
struct Company {
    server: Server,
    repo: Repo,
    requests: AtomicUsize,
}

impl Company {
    fn start(identities: &Value) -> Self {
        Self::start_in(Repo::new(), identities)
    }

    /// The configuration is written to `repo`'s folder, so paths are relative to that.
    fn start_in(repo: Repo, identities: &Value) -> Self {
        repo.chart("redis", "1.0.0").commit("Publish");
        repo.write("tokens", format!("admin:{STATIC_TOKEN}\n"));
        write_config(&repo, identities);
        let [config, tokens] = ["server.yaml", "tokens"].map(|name| repo.path().join(name));
        Self {
            server: Server::serve(&["--config", arg(&config), "--tokens", arg(&tokens)], &[]),
            repo,
            requests: AtomicUsize::new(0),
        }
    }

    /// Changes the configuration, which must have a new identity, and waits until that applies.
    fn reconfigure(&self, identities: &Value) {
        write_config(&self.repo, identities);
        for name in identities.as_object().unwrap().keys() {
            wait_for(name, || {
                (self.read(name, STATIC_TOKEN).status == 200).then_some(())
            });
        }
    }

    fn read(&self, registry: &str, token: &str) -> Response {
        let id = format!("r{}", self.requests.fetch_add(1, Ordering::Relaxed));
        let bearer = format!("Bearer {token}");
        let headers = [("Authorization", &*bearer), ("X-Request-Id", &id)];
        (self.server).request("GET", &format!("/{registry}/index.yaml"), &headers, &[])
    }

    fn log_line(&self, response: &Response) -> String {
        let id = format!("id=\"{}\"", response.header("x-request-id"));
        wait_for("the request's line", || {
            let log = self.server.log();
            let mut lines = log.split_inclusive('\n');
            (lines.find(|line| line.contains(&id) && line.ends_with('\n'))).map(str::to_owned)
        })
    }

    /// Asserts that `token` is answered as no token is, and returns the reason in the log.
    #[track_caller]
    fn refusal(&self, registry: &str, token: &str) -> String {
        let refused = self.read(registry, token).is(401);
        let anonymous = self.server.get(&format!("/{registry}/index.yaml"));
        let visible = |response: &Response| {
            let mut headers = response.headers.clone();
            headers.remove("date");
            headers.remove("x-request-id");
            (headers, response.text())
        };
        assert_eq!(visible(&refused), visible(&anonymous));
        let line = self.log_line(&refused);
        assert!(!self.server.log().contains(token));
        let (_, reason) = line.split_once("refused=").expect(&line);
        reason.trim().trim_matches('"').to_owned()
    }

    fn wait_for_log(&self, text: &str) {
        wait_for(text, || self.server.log().find(text));
    }
}

fn write_config(repo: &Repo, identities: &Value) {
    let registry =
        |name| json!({"source": ".", "poll": 0, "required": true, "read": [name, "admin"]});
    let names = identities.as_object().unwrap().keys();
    let registries: Value = names.map(|name| (name, registry(name))).collect();
    let config = json!({"registries": registries, "identities": identities});
    replace_file(repo, "server.yaml", &config);
}

/// Replaces a file in one step, so that the server never reads half of it.
fn replace_file(repo: &Repo, name: &str, content: &Value) {
    repo.write("next", format!("{content:#}"));
    fs::rename(repo.path().join("next"), repo.path().join(name)).unwrap();
}

/// Returns an identity that the tokens with [`claims`] have.
fn identity(issuer: &str) -> Value {
    json!({"issuer": issuer, "audience": "charthouse", "claims": {"repository_id": 42}})
}

fn claims(issuer: &str) -> Value {
    json!({"iss": issuer, "aud": "charthouse", "sub": "job-1", "exp": from_now(3600), "repository_id": "42"})
}

/// Returns `base` with the fields of `changes`. A null removes its field.
fn with(mut base: Value, changes: &Value) -> Value {
    let fields = base.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    base
}

fn rsa_key(pem: &[u8]) -> RsaKeyPair {
    match PrivateKeyDer::from_pem_slice(pem).unwrap() {
        PrivateKeyDer::Pkcs8(key) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).unwrap(),
        key => RsaKeyPair::from_der(key.secret_der()).unwrap(),
    }
}

fn sign_with_rsa(key: &RsaKeyPair, padding: &'static dyn RsaEncoding, message: &[u8]) -> Vec<u8> {
    let mut signature = vec![0; key.public().modulus_len()];
    (key.sign(padding, &SystemRandom::new(), message, &mut signature)).unwrap();
    signature
}
