//! Tests signing, with plain requests and with the tools that verify.

mod fetch;
mod pages;
mod routes;
mod tools;

use std::{fs, path::PathBuf};

use p256::{
    SecretKey,
    pkcs8::{EncodePrivateKey, EncodePublicKey, LineEnding},
};
use tempfile::TempDir;

use crate::support::*;

/// A key pair in files. The same seed gives the same key.
struct Key {
    private: PathBuf,
    public: PathBuf,
    _folder: TempDir,
}

impl Key {
    fn new(seed: u8) -> Self {
        let (key, folder) = (SecretKey::from_slice(&[seed; 32]).unwrap(), temp_dir());
        let (private, public) = (folder.path().join("key.pem"), folder.path().join("key.pub"));
        fs::write(&private, key.to_pkcs8_pem(LineEnding::LF).unwrap()).unwrap();
        let pem = key.public_key().to_public_key_pem(LineEnding::LF);
        fs::write(&public, pem.unwrap()).unwrap();
        Self {
            private,
            public,
            _folder: folder,
        }
    }

    fn private(&self) -> &str {
        arg(&self.private)
    }

    fn public(&self) -> &str {
        arg(&self.public)
    }
}

const OWN_PROVENANCE: &str = "-----BEGIN PGP SIGNED MESSAGE-----\n\nThe publisher's own.\n";

/// Returns a registry with versions of every sort. `old:1.0.0` is imported with a signature, and
/// `old:2.0.0` without.
fn registry() -> Repo {
    let repo = Repo::new();
    for version in ["1.0.0", "1.1.0+build", "1.2.0", "2.0.0"] {
        repo.chart("app", version);
    }
    for version in ["1.0.0", "2.0.0"] {
        let chart = format!("apiVersion: v2\nname: old\nversion: v{version}\n");
        let archive = pack(&[("old/Chart.yaml", &chart)]);
        repo.write(&format!("types/old/{version}/old-v{version}.tgz"), archive);
    }
    let waiting =
        "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.com'}]\n";
    repo.write("types/old/1.0.0/old-v1.0.0.tgz.prov", OWN_PROVENANCE)
        .write("types/app/3.0.0/Chart.yaml", "name: [")
        .chart_at("types/later/1.0.0", "later", "1.0.0", waiting)
        .template("part", "1.0.0", &[])
        .template("site", "1.0.0", &["part:v1"])
        .write("types/app/type.yaml", "yanked: {1.2.0: Loses data.}\n")
        .commit("Publish");
    repo
}

fn serve(repo: &Repo, keys: &[&Key]) -> Server {
    let flags = keys.iter().flat_map(|key| ["--signing-key", key.private()]);
    let args = Vec::from_iter([repo.arg()].into_iter().chain(flags));
    Server::start_with(repo, &args, &[])
}

/// Makes the file of `served` hold `keys`, and waits until `server` has them.
fn replace_keys(server: &Server, served: &Key, keys: &[&Key]) {
    let join = |file: fn(&Key) -> &str| -> String {
        (keys
            .iter()
            .map(|key| fs::read_to_string(file(key)).unwrap()))
        .collect()
    };
    fs::write(served.private(), join(Key::private)).unwrap();
    wait_for("the new keys", || {
        (server.get("/keys/cosign.pub").text() == join(Key::public)).then_some(())
    });
}

#[test]
fn a_missing_key_holds_up_only_the_signatures_of_its_registry() {
    let (repo, key) = (registry(), Key::new(1));
    let config = key.private.with_file_name("server.yaml");
    let open = format!("source: {}, read: [anyone], required: true", repo.arg());
    let text = format!("registries: {{a: {{{open}, signingKeys: [late.pem]}}, b: {{{open}}}}}");
    fs::write(&config, text).unwrap();
    let server = Server::serve(&["--config", arg(&config)], &[]);
    server.get("/a/index.yaml").is(200);
    server.get("/b/keys/cosign.pub").is(404);
    server.get("/a/keys/cosign.pub").problem(503, "not-ready");
    wait_for("the error", || server.log().find("late.pem"));
    fs::copy(key.private(), config.with_file_name("late.pem")).unwrap();
    wait_for("the key", || {
        (server.get("/a/keys/cosign.pub").status == 200).then_some(())
    });
}

#[test]
fn an_unusable_key_is_reported_without_its_content() {
    let snapshot = Snapshot::new("signing/unusable_keys");
    let (repo, key) = (registry(), Key::new(1));
    let pem = fs::read_to_string(key.private()).unwrap();
    let secret = pem.lines().nth(2).unwrap();
    let damaged = key.private.with_file_name("damaged.pem");
    fs::write(&damaged, pem.replacen("\n", "\n!", 1)).unwrap();
    let with_encrypted = key.private.with_file_name("with-encrypted.pem");
    let encrypted =
        "-----BEGIN ENCRYPTED PRIVATE KEY-----\nAAAA\n-----END ENCRYPTED PRIVATE KEY-----\n";
    fs::write(&with_encrypted, format!("{pem}{encrypted}")).unwrap();
    let serve = ["serve", repo.arg(), "--listen", "127.0.0.1:0"];
    for flags in [
        &["--signing-key", arg(&damaged)][..],
        &["--signing-key", key.public()],
        &["--signing-key", arg(&with_encrypted)],
        &["--signing-key", "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0t"],
        &["--signing-key", "missing.pem"],
        &["--signing-key", key.private(), "--preview"],
    ] {
        snapshot.command(&charthouse(&[&serve, flags].concat()).exits(2));
    }
    snapshot.command(&charthouse(&["fetch", "app", "--key", key.private()]).exits(2));

    let config = key.private.with_file_name("server.yaml");
    let with_config = ["serve", "--listen", "127.0.0.1:0", "--config", arg(&config)];
    let mut runs = vec![
        charthouse(&[&serve[..], &["--signing-key", &pem]].concat()),
        charthouse_with(&["export", "site"], |command| {
            command.env("CHARTHOUSE_SIGNING_KEY", &pem)
        }),
    ];
    for keys in [format!("{pem:?}"), format!("[{pem:?}]")] {
        let text = format!("registries: {{a: {{source: ., signingKeys: {keys}}}}}");
        fs::write(&config, text).unwrap();
        runs.push(charthouse(&with_config));
    }
    for run in runs {
        let stderr = run.exits(2).stderr;
        assert!(!stderr.contains(secret), "{stderr}");
        snapshot.value("with a key in place of its file", stderr);
    }
}

#[test]
fn an_export_has_the_signatures_and_keys_of_a_server() {
    let (repo, key, site) = (registry(), Key::new(1), temp_dir());
    let server = serve(&repo, &[&key]);
    let export = ["export", arg(site.path()), "--registry", repo.arg()];
    charthouse(&[&export[..], &["--signing-key", key.private()]].concat()).exits(0);
    let own = "archives/old/old-v1.0.0.tgz.prov";
    let signed = [
        "keys/helm.gpg",
        "keys/cosign.pub",
        "archives/app/app-1.0.0.tgz.prov",
        "archives/old/old-v2.0.0.tgz.prov",
        "archives/site/site-1.0.0.tgz.prov",
    ];
    for path in signed.into_iter().chain([own]) {
        let served = server.get(&format!("/{path}")).is(200).body;
        assert_eq!(fs::read(site.path().join(path)).unwrap(), served, "{path}");
    }
    charthouse(&export).exits(0);
    assert!(signed.iter().all(|path| !site.path().join(path).exists()));
    assert!(site.path().join(own).exists());
}
