//! Parsers for the values of flags.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use charthouse_core::{Kind, Name, Reference, Version, VersionId};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use url::Url;

use crate::{
    analysis::diff::Bump,
    authoring::author::{CiSystem, VersionChoice},
    package,
    registry::history::settings::MergeMode,
};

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

pub(super) fn version_choice(text: &str) -> Result<VersionChoice> {
    Ok(match text {
        "patch" => VersionChoice::Next(Bump::Patch),
        "minor" => VersionChoice::Next(Bump::Minor),
        "major" => VersionChoice::Next(Bump::Major),
        _ => {
            VersionChoice::Exactly(text.parse().map_err(|error| {
                anyhow!("{error}; `patch`, `minor` and `major` are also accepted")
            })?)
        }
    })
}

/// Parses a reference to exactly one version. A bare version is not treated as a range.
pub(super) fn exact_reference(text: &str) -> Result<VersionId> {
    let Reference { registry, name, .. } = text.parse()?;
    if registry.is_some() {
        bail!("only the registry on disk can be edited; drop the part before the `/`");
    }
    let spec = text.split_once(':').map_or("", |(_, spec)| spec.trim());
    match Version::parse_loosely(spec.strip_prefix('=').unwrap_or(spec).trim()) {
        Ok(version) => Ok(VersionId { name, version }),
        Err(_) => bail!("name one version, such as {name}:1.0.3, instead of a range"),
    }
}

pub(super) fn kind() -> impl TypedValueParser<Value = Kind> {
    one_of(Kind::ALL, |kind| {
        PossibleValue::new(kind.id()).help(package::format(kind).labels().one)
    })
}

pub(super) fn merge_mode() -> impl TypedValueParser<Value = MergeMode> {
    one_of(
        [MergeMode::Squash, MergeMode::Merge, MergeMode::Rebase],
        |mode| {
            let (name, help) = match mode {
                MergeMode::Squash => (
                    "squash",
                    "Each pull request is squashed into one new commit",
                ),
                MergeMode::Merge => ("merge", "Each pull request is merged with a merge commit"),
                MergeMode::Rebase => (
                    "rebase",
                    "Each commit of a pull request is kept, by rebase or fast-forward",
                ),
            };
            PossibleValue::new(name).help(help)
        },
    )
}

pub(super) fn ci_system() -> impl TypedValueParser<Value = CiSystem> {
    one_of(
        [CiSystem::Github, CiSystem::Gitlab, CiSystem::None],
        |system| {
            PossibleValue::new(match system {
                CiSystem::Github => "github",
                CiSystem::Gitlab => "gitlab",
                CiSystem::None => "none",
            })
        },
    )
}

/// Returns a parser that accepts the name of any of `values`, and lists them in the help text.
pub(super) fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    values: [T; N],
    describe: fn(T) -> PossibleValue,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(describe)).try_map(move |name| {
        let mut values = values.into_iter();
        (values.find(|value| describe(*value).get_name() == name)).context("unknown value")
    })
}
