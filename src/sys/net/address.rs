//! Reads the host and the credentials of a URL.

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use url::{Host, Url};

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Decodes the user or the password of a URL. The error does not quote `text`, which is a secret.
pub(crate) fn decode_credential(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8().ok();
    let decoded = decoded.context("the URL's user or password is not UTF-8; write % as %25")?;
    Ok(decoded.into_owned())
}

pub(crate) fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    // Both calls fail only for a URL that can't have credentials.
    let _ = (url.set_username(""), url.set_password(None));
    url
}
