//! Makes a key with which Helm signs and verifies charts.

use std::path::PathBuf;

use tempfile::TempDir;

use super::{Run, isolated, temp_dir, tool};

/// The keyrings of a key named `Test`.
pub(crate) struct SigningKey {
    pub(crate) secret: PathBuf,
    pub(crate) public: PathBuf,
    _home: TempDir,
}

impl SigningKey {
    /// Returns `None` if GnuPG is not installed.
    pub(crate) fn new() -> Option<Self> {
        let (program, home) = (tool("gpg")?, temp_dir());
        let gpg = |args: &[&str]| {
            let mut command = isolated(&program, home.path());
            command.env("GNUPGHOME", home.path());
            command.args(["--batch", "--pinentry-mode=loopback", "--passphrase="]);
            Run::of(command.args(args)).exits(0)
        };
        let user = "Test <test@example.com>";
        gpg(&["--quick-generate-key", user, "rsa2048", "sign", "never"]);
        gpg(&["--output", "secret.gpg", "--export-secret-keys"]);
        gpg(&["--output", "public.gpg", "--export"]);
        let mut stop = isolated("gpgconf", home.path());
        Run::of(
            stop.env("GNUPGHOME", home.path())
                .args(["--kill", "gpg-agent"]),
        );
        Some(Self {
            secret: home.path().join("secret.gpg"),
            public: home.path().join("public.gpg"),
            _home: home,
        })
    }
}
