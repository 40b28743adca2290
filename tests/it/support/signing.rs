//! Signs charts with Helm and a key that GnuPG generates.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Helm, Run, arg, isolated, temp_dir, tool};

pub(crate) struct SigningKey(TempDir);

impl SigningKey {
    /// Generates a key, or returns `None` if GnuPG is missing.
    pub(crate) fn new() -> Option<Self> {
        let (program, home) = (tool("gpg")?, temp_dir());
        let gpg = |args: &[&str]| {
            let mut command = isolated(&program, home.path());
            command.env("GNUPGHOME", home.path());
            command.args(["--batch", "--pinentry-mode=loopback", "--passphrase="]);
            Run::of(command.args(args)).exits(0)
        };
        gpg(&[
            "--quick-generate-key",
            "Test <test@example.com>",
            "rsa2048",
            "sign",
            "never",
        ]);
        gpg(&["--output", "secret.gpg", "--export-secret-keys"]);
        gpg(&["--output", "public.gpg", "--export"]);
        Run::of(
            isolated("gpgconf", home.path())
                .env("GNUPGHOME", home.path())
                .args(["--kill", "gpg-agent"]),
        );
        Some(Self(home))
    }

    pub(crate) fn public(&self) -> PathBuf {
        self.0.path().join("public.gpg")
    }

    /// Packages and signs the folder `chart`, into `destination`.
    pub(crate) fn package(&self, helm: &Helm, chart: &Path, destination: &Path) {
        let secret = self.0.path().join("secret.gpg");
        let signing = ["--sign", "--key", "Test", "--keyring", arg(&secret)];
        helm.run(
            &[
                &["package", arg(chart), "-d", arg(destination)],
                &signing[..],
            ]
            .concat(),
        )
        .exits(0);
    }
}
