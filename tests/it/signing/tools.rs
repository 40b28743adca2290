//! Tests that Helm, cosign and GnuPG accept the signatures, and only with the right key.

use std::{net::TcpListener, path::Path, thread};

use super::*;

fn host(server: &Server) -> &str {
    server.url.trim_start_matches("http://")
}

/// Saves the keyring that a server with `key` has.
fn keyring(repo: &Repo, key: &Key) -> PathBuf {
    let path = key.public.with_file_name("helm.gpg");
    fs::write(
        &path,
        serve(repo, &[key]).get("/keys/helm.gpg").is(200).body,
    )
    .unwrap();
    path
}

fn pull(helm: &Helm, keyring: &Path, args: &[&str]) -> Run {
    let verify = [
        "pull",
        "--plain-http",
        "--verify",
        "--keyring",
        arg(keyring),
    ];
    helm.run(&[&verify, args].concat())
}

/// Runs cosign in `home`. A proxy that answers nothing keeps it from reaching any other host.
pub(super) fn run_cosign(program: &Path, home: &Path, args: &[&str]) -> Run {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", proxy.local_addr().unwrap());
    thread::spawn(move || proxy.incoming().for_each(drop));
    let mut command = isolated(program, home);
    command.envs([("HTTP_PROXY", &address), ("HTTPS_PROXY", &address)]);
    Run::of(command.args(args))
}

/// Runs `cosign verify`.
fn cosign(program: &Path, key: &Key, args: &[&str]) -> Run {
    let verify = [
        "verify",
        "--private-infrastructure",
        "--allow-http-registry",
        "--key",
        key.public(),
    ];
    run_cosign(program, temp_dir().path(), &[&verify, args].concat())
}

#[test]
fn helm_verifies_an_open_and_a_closed_registry_by_index_and_over_oci() {
    let (repo, shared, own, files) = (registry(), Key::new(1), Key::new(2), Repo::new());
    let (source, own_file) = (repo.arg(), own.private());
    let config = format!(
        "registries:\n  open: {{source: {source}, read: [anyone]}}\n  \
         closed: {{source: {source}, read: [ci], signingKeys: [{own_file}]}}\n"
    );
    files
        .write("server.yaml", config)
        .write("tokens", "ci:0123456789abcdef0123456789abcdef\n");
    let (config, tokens) = (
        files.path().join("server.yaml"),
        files.path().join("tokens"),
    );
    let args = [
        "--config",
        arg(&config),
        "--tokens",
        arg(&tokens),
        "--signing-key",
        shared.private(),
    ];
    let server = Server::serve(&args, &[]);
    let token = "0123456789abcdef0123456789abcdef";
    let authorization = [("authorization", &*format!("Bearer {token}"))];
    let public = |key: &Key| fs::read_to_string(key.public()).unwrap();
    for (name, keys) in [
        ("open", public(&shared)),
        ("closed", public(&own) + &public(&shared)),
    ] {
        let listed = wait_for("the keys", || {
            let path = format!("/{name}/keys/cosign.pub");
            Some(server.request("GET", &path, &authorization, &[]))
                .filter(|keys| keys.status == 200)
        });
        assert_eq!(listed.text(), keys);
    }
    server.get("/closed/keys/cosign.pub").is(401);

    let (shared_keyring, own_keyring) = (keyring(&repo, &shared), keyring(&repo, &own));
    for helm in helms() {
        let login = ["--username", "ci", "--password", token];
        for (name, login, own_status) in [("open", &[][..], 1), ("closed", &login, 0)] {
            let url = format!("{}/{name}", server.url);
            helm.run(&[&["repo", "add", name, &url], login].concat())
                .exits(0);
            if !login.is_empty() {
                helm.run(&[&["registry", "login", host(&server), "--plain-http"], login].concat())
                    .exits(0);
            }
            for place in [
                name.to_owned(),
                format!("oci://{}/{name}/signed", host(&server)),
            ] {
                for (chart, version) in [
                    ("app", "1.0.0"),
                    ("app", "v1.0.0"),
                    ("app", "~1.1"),
                    ("app", "1.1.0+build"),
                    ("old", "2.0.0"),
                ] {
                    let args = [&format!("{place}/{chart}"), "--version", version];
                    pull(&helm, &shared_keyring, &args).exits(0);
                }
                let args = [&format!("{place}/app"), "--version", "2.0.0"];
                pull(&helm, &own_keyring, &args).exits(own_status);
            }
        }
    }
    if let Some(program) = tool("cosign") {
        let image = |name| format!("{}/{name}/app:1.0.0", host(&server));
        cosign(&program, &shared, &[&image("open")]).exits(0);
        let login = ["--registry-username", "ci", "--registry-password", token];
        cosign(&program, &own, &[&login[..], &[&image("closed")]].concat()).exits(0);
    }
}

#[test]
fn cosign_verifies_both_forms_and_fails_for_another_key() {
    let Some(program) = tool("cosign") else {
        return;
    };
    let (repo, key, other) = (registry(), Key::new(1), Key::new(2));
    let server = serve(&repo, &[&key]);
    for form in ["--new-bundle-format=true", "--new-bundle-format=false"] {
        for name in ["app", "signed/app", "old", "site"] {
            let image = format!("{}/{name}:1.0.0", host(&server));
            let verified = cosign(&program, &key, &[form, "-a", "version=1.0.0", &image]).exits(0);
            let kind = &verified.json()[0]["critical"]["type"];
            assert_eq!(
                kind == "cosign container image signature",
                form.ends_with("false")
            );
            assert_ne!(cosign(&program, &other, &[form, &image]).status, 0);
        }
    }
}

#[test]
fn during_a_rotation_both_keys_verify_with_both_tools() {
    let (repo, served, old, new) = (registry(), Key::new(1), Key::new(1), Key::new(2));
    let (server, program) = (serve(&repo, &[&served]), tool("cosign"));
    let keyrings = [keyring(&repo, &old), keyring(&repo, &new)];
    let (chart, image) = (
        format!("oci://{}/signed/app", host(&server)),
        format!("{}/app:1.0.0", host(&server)),
    );
    for (keys, expected) in [(&[&old, &new][..], [true, true]), (&[&new], [false, true])] {
        replace_keys(&server, &served, keys);
        for helm in helms() {
            for args in [&["app", "--repo", &server.url][..], &[&chart]] {
                let passes = |keyring: &PathBuf| pull(&helm, keyring, args).status == 0;
                assert_eq!(keyrings.each_ref().map(passes), expected, "{args:?}");
            }
            let current = helm.folder().join("current.gpg");
            fs::write(&current, server.get("/keys/helm.gpg").body).unwrap();
            pull(&helm, &current, &[&chart]).exits(0);
        }
        let Some(program) = &program else { continue };
        for form in ["--new-bundle-format=true", "--new-bundle-format=false"] {
            let passes = |key| cosign(program, key, &[form, &image]).status == 0;
            assert_eq!([&old, &new].map(passes), expected, "{form}");
        }
    }
}

#[test]
fn gnupg_verifies_what_a_key_from_openssl_signs() {
    let (Some(openssl), Some(gpg)) = (tool("openssl"), tool("gpg")) else {
        return;
    };
    let (repo, home) = (registry(), temp_dir());
    let run = |program: &Path, args: &str| {
        Run::of(isolated(program, home.path()).args(args.split(' '))).exits(0)
    };
    for generate in [
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out key.pem",
        "ecparam -genkey -name prime256v1 -out key.pem",
    ] {
        run(&openssl, generate);
        let key = home.path().join("key.pem");
        let server = Server::serve(&[repo.arg(), "--signing-key", arg(&key)], &[]);
        let public = run(&openssl, "pkey -in key.pem -pubout").stdout;
        assert_eq!(server.get("/keys/cosign.pub").text(), public);
        for (file, path) in [
            ("helm.gpg", "/keys/helm.gpg"),
            ("site.prov", "/archives/site/site-1.0.0.tgz.prov"),
        ] {
            fs::write(home.path().join(file), server.get(path).body).unwrap();
        }
        run(&gpg, "--batch --no-autostart --import helm.gpg");
        run(&gpg, "--batch --no-autostart --verify site.prov");
    }
}
