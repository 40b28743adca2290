//! Starts and controls `charthouse serve`.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
};

use serde_json::Value;
use tempfile::TempDir;

use super::{PROGRAM, Repo, Response, Run, encode, isolated, request, temp_dir, wait_for};

/// A server on a free port, with a data folder of its own. Dropping it ends the process.
pub(crate) struct Server {
    /// The URL, such as `http://127.0.0.1:40123`, with no slash at the end. A restart changes it.
    pub(crate) url: String,
    command: Command,
    child: Child,
    home: TempDir,
    /// The repository whose head commit [`Self::sync`] waits for.
    followed_repo: Option<PathBuf>,
}

impl Server {
    /// Serves `repo` with polling turned off, so new commits are published only by [`Self::sync`].
    pub(crate) fn start(repo: &Repo) -> Self {
        Self::start_with(repo, &[repo.arg()], &[])
    }

    /// Starts a server as [`Self::start`] does, with environment variables and all of `serve`'s
    /// arguments, including the source.
    pub(crate) fn start_with(repo: &Repo, args: &[&str], env: &[(&str, &str)]) -> Self {
        let mut server = Self::start_unready(repo, args, env);
        server.wait_until_ready();
        server
    }

    /// Starts a server as [`Self::start_with`] does, and waits only until it listens.
    pub(crate) fn start_unready(repo: &Repo, args: &[&str], env: &[(&str, &str)]) -> Self {
        let mut server = Self::listen(args, |command| {
            command
                .env("CHARTHOUSE_POLL", "0")
                .envs(env.iter().copied())
        });
        server.followed_repo = Some(repo.path().to_owned());
        server
    }

    pub(crate) fn demo() -> Self {
        Self::serve(&["--demo"], &[])
    }

    /// Runs `serve` with `args` and `env`, and waits until it is ready.
    pub(crate) fn serve(args: &[&str], env: &[(&str, &str)]) -> Self {
        Self::launch(args, |command| command.envs(env.iter().copied()))
    }

    /// Runs `serve`, and lets the server choose its own data folder below `data_home`.
    pub(crate) fn without_data(args: &[&str], data_home: &Path) -> Self {
        Self::launch(args, |command| {
            command
                .env_remove("CHARTHOUSE_DATA")
                .env("XDG_DATA_HOME", data_home)
        })
    }

    fn launch(args: &[&str], adjust: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let mut server = Self::listen(args, adjust);
        server.wait_until_ready();
        server
    }

    fn listen(args: &[&str], adjust: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let home = temp_dir();
        let mut command = isolated(PROGRAM, home.path());
        command
            .arg("serve")
            .args(args)
            .env("CHARTHOUSE_LISTEN", "127.0.0.1:0")
            .env("CHARTHOUSE_DATA", home.path().join("data"))
            // A server that is killed can't delete its temporary files.
            .env("TMPDIR", home.path())
            .stdout(Stdio::null());
        adjust(&mut command);
        let child = spawn(&mut command, &home);
        let mut server = Self {
            url: String::new(),
            command,
            child,
            home,
            followed_repo: None,
        };
        server.wait_until_listening();
        server
    }

    fn wait_until_listening(&mut self) {
        self.url = wait_for("the server's address", || {
            let log = self.log();
            assert!(self.child.try_wait().unwrap().is_none(), "the server ended");
            let rest = log.split_once("listening on ")?.1;
            Some(rest[..rest.find(['\n', ' ', '"'])?].to_owned())
        });
    }

    pub(crate) fn wait_until_ready(&mut self) {
        self.wait_until_listening();
        // The harness's HTTP client doesn't trust the test certificate, so this waits for the log
        // instead.
        if self.url.starts_with("https:") {
            return wait_for("a snapshot", || self.log().find("serving").map(drop));
        }
        wait_for("/readyz", || {
            (self.get("/readyz").status == 200).then_some(())
        });
    }

    /// Kills the process, as a crash would.
    pub(crate) fn stop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }

    /// Sends SIGTERM to the process, as Kubernetes does.
    pub(crate) fn terminate(&self) {
        let process = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(process, rustix::process::Signal::TERM).unwrap();
    }

    /// Waits until the process ends by itself.
    pub(crate) fn exit_status(&mut self) -> Option<i32> {
        wait_for("the server to exit", || self.child.try_wait().unwrap()).code()
    }

    /// Restarts the server with the same arguments and data folder, and waits until it is ready.
    pub(crate) fn restart(&mut self) {
        self.relaunch();
        self.wait_until_ready();
    }

    /// Restarts the server, and waits only until it listens. It may not be ready yet.
    pub(crate) fn relaunch(&mut self) {
        self.stop();
        self.child = spawn(&mut self.command, &self.home);
        self.wait_until_listening();
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.home.path().join("data")
    }

    /// Returns standard error since the last start.
    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path().join("log")).unwrap_or_default())
            .into_owned()
    }

    /// Requests a sync, waits until the head commit of `main` is served, and returns the status.
    pub(crate) fn sync(&self) -> Value {
        let mut git = isolated("git", self.home.path());
        git.current_dir(
            self.followed_repo
                .as_ref()
                .expect("a server that follows a repository"),
        );
        let head = Run::of(git.args(["rev-parse", "main"])).exits(0).stdout;
        self.post("/api/v1/sync", "").is(202);
        wait_for("the sync", || {
            let status = self.json("/api/v1/status");
            (status["commit"] == head.trim() && status["syncingSince"].is_null()).then_some(status)
        })
    }

    pub(crate) fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Response {
        request(method, &format!("{}{path}", self.url), headers, body)
    }

    pub(crate) fn get(&self, path: &str) -> Response {
        self.request("GET", path, &[], &[])
    }

    pub(crate) fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Response {
        self.request("POST", path, &[], body.as_ref())
    }

    /// Returns the JSON body of a GET that has to succeed.
    #[track_caller]
    pub(crate) fn json(&self, path: &str) -> Value {
        self.get(path).is(200).json()
    }

    pub(crate) fn resolve(&self, reference: &str) -> Response {
        self.get(&format!("/api/v1/resolve?ref={}", encode(reference)))
    }

    /// Returns the description of one exact version.
    #[track_caller]
    pub(crate) fn version(&self, name: &str, version: &str) -> Value {
        self.json(&format!("/api/v1/types/{name}/{version}"))
    }

    pub(crate) fn archive(&self, name: &str, version: &str) -> Response {
        self.get(&format!("/archives/{name}/{name}-{version}.tgz"))
    }
}

fn spawn(command: &mut Command, home: &TempDir) -> Child {
    command
        .stderr(File::create(home.path().join("log")).unwrap())
        .spawn()
        .unwrap()
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
        let log = self.log();
        if thread::panicking() {
            eprintln!("The server's log:\n{log}");
        } else {
            assert!(!log.contains("panicked at"), "{log}");
        }
    }
}
