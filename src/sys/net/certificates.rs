//! Reads a PEM file of certificates.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use ureq::tls::{Certificate, PemItem, parse_pem};

pub(crate) fn read_certificates(path: impl AsRef<Path>) -> Result<Vec<Certificate<'static>>> {
    let name = path.as_ref().display();
    let pem = fs::read(&path).with_context(|| format!("can't read {name}"))?;
    let found = parse_certificates(&pem);
    ensure!(!found.is_empty(), "{name} has no certificate");
    Ok(found)
}

/// Returns the certificates in a PEM file, and ignores everything else in it.
pub(crate) fn parse_certificates(pem: &[u8]) -> Vec<Certificate<'static>> {
    let certificate = |item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    };
    let pem = charthouse_syntax::text::strip_bom(pem);
    parse_pem(pem).filter_map(certificate).collect()
}
