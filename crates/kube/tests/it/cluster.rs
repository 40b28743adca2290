//! Runs etcd and a Kubernetes API server on loopback. They need `openssl` and `curl` too.
//!
//! Other packages include this file, so it uses only `ports.rs`, `serde_json` and `tempfile`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::ports::reserve_address;

const TOKEN: &str = "test-token";

/// An empty cluster without nodes or controllers, which stops when it is dropped.
pub(crate) struct Cluster {
    // Fields are dropped in order, and the folder has to go last.
    server: Process,
    _etcd: Process,
    url: String,
    folder: TempDir,
}

struct Process(Child);

impl Process {
    fn start(program: &str, arguments: &[&str], folder: &Path) -> Self {
        let log = File::create(folder.join(format!("{program}.log"))).unwrap();
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(folder)
            .stdout(Stdio::null())
            .stderr(log);
        Self(command.spawn().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Cluster {
    /// Returns `None` if the test is skipped because a program is missing.
    pub(crate) fn start() -> Option<Self> {
        if !["etcd", "kube-apiserver", "openssl", "curl"]
            .into_iter()
            .all(is_on_path)
        {
            return None;
        }
        let folder = tempfile::tempdir().unwrap();
        let mut key = Process::start(
            "openssl",
            &["genrsa", "-out", "sa.key", "2048"],
            folder.path(),
        );
        assert!(key.0.wait().unwrap().success());
        fs::write(
            folder.path().join("tokens.csv"),
            format!("{TOKEN},admin,1,system:masters\n"),
        )
        .unwrap();
        let [port, client_port, peer_port] = [(); 3].map(|()| reserve_address().port());
        let (url, etcd_url) = (
            format!("https://127.0.0.1:{port}"),
            format!("http://127.0.0.1:{client_port}"),
        );
        let etcd_arguments = [
            "--data-dir=etcd",
            &format!("--listen-client-urls={etcd_url}"),
            &format!("--advertise-client-urls={etcd_url}"),
            &format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"),
        ];
        let server_arguments = [
            &format!("--etcd-servers={etcd_url}"),
            &format!("--secure-port={port}"),
            &format!("--service-account-issuer={url}"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=AlwaysAllow",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            "--service-cluster-ip-range=10.0.0.0/16",
            "--allow-privileged",
            // No controller creates service accounts, and webhooks would call other servers.
            "--disable-admission-plugins=ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        ];
        let mut cluster = Self {
            _etcd: Process::start("etcd", &etcd_arguments, folder.path()),
            server: Process::start("kube-apiserver", &server_arguments, folder.path()),
            url,
            folder,
        };
        let deadline = Instant::now() + Duration::from_secs(120);
        while ["/readyz", "/api/v1/namespaces/default"]
            .iter()
            .any(|path| cluster.request("GET", path, None).is_err())
        {
            let is_starting =
                cluster.server.0.try_wait().unwrap().is_none() && Instant::now() < deadline;
            let log = cluster.folder.path().join("kube-apiserver.log");
            assert!(
                is_starting,
                "the API server did not start:\n{}",
                fs::read_to_string(log).unwrap()
            );
            thread::sleep(Duration::from_millis(200));
        }
        Some(cluster)
    }

    /// Writes a file for `KUBECONFIG` or `--kubeconfig`, and returns its path.
    pub(crate) fn kubeconfig(&self) -> PathBuf {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": self.certificate()}}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
        });
        // Helm warns about a file that others can read, and a temporary file is private.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder).unwrap();
        file.write_all(config.to_string().as_bytes()).unwrap();
        file.keep().unwrap().1
    }

    /// Returns the server's answer, or why it refused. A PATCH is a server-side apply.
    pub(crate) fn request(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<String, String> {
        let mut curl = Command::new("curl");
        curl.args([
            "--silent",
            "--fail-with-body",
            "--noproxy",
            "*",
            "--max-time",
            "60",
        ]);
        curl.args(["--request", method, "--oauth2-bearer", TOKEN]);
        curl.arg("--cacert")
            .arg(self.certificate())
            .arg(format!("{}{path}", self.url));
        if let Some(body) = body {
            curl.args([
                "--header",
                match method {
                    "PATCH" => "Content-Type: application/apply-patch+yaml",
                    _ => "Content-Type: application/json",
                },
                "--data-raw",
                &body.to_string(),
            ]);
        }
        let output = curl.output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() {
            Ok(text)
        } else {
            Err(text)
        }
    }

    fn certificate(&self) -> PathBuf {
        self.folder.path().join("certs/apiserver.crt")
    }
}

fn is_on_path(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    if env::split_paths(&path).any(|folder| folder.join(program).is_file()) {
        return true;
    }
    let may_skip = env::var_os("CHARTHOUSE_TEST_NO_SKIP").is_none();
    assert!(
        may_skip,
        "{program} is not on PATH, and CHARTHOUSE_TEST_NO_SKIP is set"
    );
    // The test runner hides what `eprintln!` prints.
    let notice = format!("SKIPPED a test: {program} is not on PATH\n");
    io::stderr().write_all(notice.as_bytes()).unwrap();
    false
}
