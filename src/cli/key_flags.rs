//! The flags that name key files.

use std::path::PathBuf;

use anyhow::Result;

use crate::registry::signing::{PrivateKey, PublicKey};

#[derive(clap::Args)]
pub(super) struct SigningFlags {
    /// Sign every version with the P-256 private keys in this PEM file. Repeat it to sign with
    /// several
    #[arg(
        long = "signing-key",
        env = "CHARTHOUSE_SIGNING_KEY",
        hide_env_values = true,
        value_name = "FILE",
        allow_hyphen_values = true
    )]
    pub(super) key_files: Vec<PathBuf>,
}

impl SigningFlags {
    pub(super) fn read(&self) -> Result<Vec<PrivateKey>> {
        let files = self.key_files.iter().map(|path| PrivateKey::read(path));
        Ok(PrivateKey::distinct(
            files.collect::<Result<Vec<_>>>()?.concat(),
        ))
    }
}

pub(super) fn read_public_keys(paths: &[PathBuf]) -> Result<Vec<PublicKey>> {
    let files = paths.iter().map(|path| PublicKey::read(path));
    Ok(files.collect::<Result<Vec<_>>>()?.concat())
}
