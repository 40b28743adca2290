//! Parsers for the values of flags.

use std::time::Duration;

use anyhow::{Context, Result};
use charthouse_core::{Kind, Name};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use url::Url;

pub(super) fn seconds(text: &str) -> Result<Duration> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.context("give a number of seconds, such as 30 or 0.5")
}

/// Parses a public base URL. Paths are appended to it and everyone can see it, so it may not have
/// credentials, a query or a fragment.
pub(super) fn public_url(text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && [url.password(), url.query(), url.fragment()] == [None; 3]
    };
    (Url::parse(text).ok().filter(is_plain))
        .context("write it as https://example.com/charts, with no user, query or fragment")
}

pub(super) fn oci_prefix(text: &str) -> Result<String> {
    let path = text.trim_matches('/');
    for part in path.split('/') {
        part.parse::<Name>()?;
    }
    Ok(path.to_owned())
}

/// Parses a kind of package, and lists the kinds in the help text.
pub(super) fn kind() -> impl TypedValueParser<Value = Kind> {
    let values = Kind::ALL.map(|kind| {
        PossibleValue::new(kind.id()).help(match kind {
            Kind::Helm => "A Helm chart",
            Kind::Dm => "A Deployment Manager template",
            Kind::Kcl => "A KCL module",
        })
    });
    PossibleValuesParser::new(values).try_map(|id| id.parse::<Kind>())
}
