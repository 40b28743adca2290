//! A copy of a remote repository, kept by the `git` program, which knows the user's credentials.

use std::{
    fs::{self, File},
    io::{Read, Seek},
    path::PathBuf,
    process::{Command, Stdio},
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use regex::Regex;

/// Written after a fetch, so that one that broke off is not taken for an empty repository.
const FETCHED: &str = "charthouse-fetched";

/// A bare repository with the branches of the one at a URL. The URL is not stored in it.
#[derive(Clone)]
pub(crate) struct Mirror {
    url: String,
    folder: PathBuf,
}

impl std::fmt::Debug for Mirror {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&redact(&self.url))
    }
}

impl Mirror {
    pub(crate) fn new(url: &str, folder: PathBuf) -> Self {
        Self {
            url: url.to_owned(),
            folder,
        }
    }

    pub(crate) fn is_fetched(&self) -> bool {
        self.folder.join(FETCHED).exists()
    }

    /// Fetches every branch, and follows the remote's default one. Processes take turns, and
    /// `limit` counts from the start of this one's.
    pub(crate) fn update(&self, limit: Duration) -> Result<()> {
        (self.fetch(limit)).with_context(|| format!("can't fetch {}", redact(&self.url)))
    }

    fn fetch(&self, limit: Duration) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        let lock = File::create(self.folder.join("charthouse-lock"))?;
        lock.lock()?;
        let deadline = Instant::now() + limit;
        let git = |args: &[&str]| self.git(args, deadline);
        if !self.is_fetched() {
            git(&["init", "--quiet", "--bare", "--template="])?;
        }
        let listed = git(&["ls-remote", "--symref", "--", &self.url, "HEAD"])?;
        let branches = "+refs/heads/*:refs/heads/*";
        git(&[
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--",
            &self.url,
            branches,
        ])?;
        let head = (listed.lines()).find_map(|it| it.strip_prefix("ref: ")?.strip_suffix("\tHEAD"));
        if let Some(head) = head {
            git(&["symbolic-ref", "--", "HEAD", head])?;
        }
        Ok(fs::write(self.folder.join(FETCHED), "")?)
    }

    fn git(&self, args: &[&str], deadline: Instant) -> Result<String> {
        // Unlike a pipe, a file never fills up, and is not held open by what git leaves running.
        let (out, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut child = Command::new("git")
            // Repacking would take objects from under a reader.
            .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"])
            .args(args)
            .env("GIT_DIR", &self.folder)
            // A hook's environment points at another repository.
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_COMMON_DIR")
            .env_remove("GIT_OBJECT_DIRECTORY")
            .env_remove("GIT_ALTERNATE_OBJECT_DIRECTORIES")
            .env_remove("GIT_QUARANTINE_PATH")
            .envs([
                ("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"),
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_ASKPASS", ""),
                ("GCM_INTERACTIVE", "never"),
                ("SSH_ASKPASS", "false"),
                ("SSH_ASKPASS_REQUIRE", "force"),
            ])
            .stdin(Stdio::null())
            .stdout(out.try_clone()?)
            .stderr(errors.try_clone()?)
            .spawn()
            .context("can't run `git`; install it")?;
        loop {
            match child.try_wait()? {
                Some(status) if status.success() => return text_of(out),
                Some(_) => bail!("{}", redact(text_of(errors)?.trim())),
                None if Instant::now() < deadline => thread::sleep(Duration::from_millis(5)),
                None => {
                    child.kill()?;
                    child.wait()?;
                    bail!("git did not finish in time; check the network");
                }
            }
        }
    }
}

fn text_of(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// `text` without the user and password of any URL in it.
pub(crate) fn redact(text: &str) -> String {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/\s]*@").expect("the pattern is valid"));
    USER.replace_all(text, "://").into_owned()
}
