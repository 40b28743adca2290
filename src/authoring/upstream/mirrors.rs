//! Replaces the address of an upstream with the address of its mirror.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use charthouse_core::{normalize_url, redact, repository_alias, shorten};
use url::Url;

/// Addresses to download from in place of others.
#[derive(Clone, Default)]
pub(crate) struct Mirrors {
    /// Each layer has the mirrors by the [`comparable`] form of the address that they replace.
    layers: Vec<BTreeMap<String, Url>>,
}

impl Mirrors {
    /// Adds pairs of an old and a new address. They take precedence over the earlier layers, and
    /// also apply to the addresses that those layers give.
    pub(crate) fn add_layer(
        &mut self,
        pairs: impl IntoIterator<Item = (String, String)>,
    ) -> Result<()> {
        let parse = |(old, new): (String, String)| {
            let old = comparable(&old);
            ensure!(!old.is_empty(), "a mirror has no address to replace");
            let new = Url::parse(new.trim())
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https" | "oci") && url.has_host())
                .with_context(|| {
                    let shown = match repository_alias(&old) {
                        Some(_) => old.clone(),
                        None => normalize_url(&redact(&format!("https://{old}"))),
                    };
                    format!(
                        "the mirror of {} is not a URL; start it with https://, http:// or oci://",
                        shorten(&shown, 200)
                    )
                })?;
            Ok((old, new))
        };
        let layer = pairs.into_iter().map(parse).collect::<Result<_>>()?;
        self.layers.push(layer);
        Ok(())
    }

    /// Returns the address to use in place of `address`, if it has a mirror.
    pub(crate) fn apply(&self, address: &str) -> Option<String> {
        let (mut layers, mut result) = (&self.layers[..], None);
        loop {
            let current = result.as_deref().unwrap_or(address);
            let mut latest_first = layers.iter().enumerate().rev();
            match latest_first.find_map(|(index, layer)| Some((index, replace(layer, current)?))) {
                Some((index, next)) => (layers, result) = (&layers[index + 1..], Some(next)),
                None => return result,
            }
        }
    }
}

/// Applies the longest match in `layer`. The credentials in `address` don't go to the mirror.
fn replace(layer: &BTreeMap<String, Url>, address: &str) -> Option<String> {
    let wanted = comparable(address);
    // A longer match sorts after a shorter one, because it starts with it.
    let mut longest_first = layer.iter().rev();
    let (old, new, rest) =
        longest_first.find_map(|(old, new)| Some((old, new, path_under(&wanted, old)?)))?;
    let target = comparable(new.as_str());
    // A mirror may be inside the address that it replaces.
    if target.len() > old.len() && path_under(&wanted, &target).is_some() {
        return None;
    }
    let mut url = new.clone();
    url.set_path(&format!("{}{rest}", new.path().trim_end_matches('/')));
    if url.query().is_none() {
        url.set_query(Url::parse(address).ok().as_ref().and_then(Url::query));
    }
    Some(url.into())
}

/// Returns what follows `parent` in `address`, if `address` is at or under it.
pub(super) fn path_under<'a>(address: &'a str, parent: &str) -> Option<&'a str> {
    let rest = address.strip_prefix(parent)?;
    // The tag or digest of an OCI reference follows a path. After a host, a colon starts a port.
    let is_tag = parent.contains('/') && rest.starts_with([':', '@']);
    (rest.is_empty() || rest.starts_with('/') || is_tag).then_some(rest)
}

/// Returns `address` without its scheme, credentials and query.
pub(super) fn comparable(address: &str) -> String {
    if let Some(alias) = repository_alias(address) {
        return format!("@{alias}");
    }
    let address = address.trim().split(['?', '#']).next().unwrap_or_default();
    let address = normalize_url(address);
    let host = address.split('/').next().unwrap_or_default();
    address[host.rfind('@').map_or(0, |at| at + 1)..].to_owned()
}

#[cfg(test)]
mod tests {
    use super::Mirrors;

    fn mirrors(layers: &[&[(&str, &str)]]) -> anyhow::Result<Mirrors> {
        let mut mirrors = Mirrors::default();
        for layer in layers {
            mirrors.add_layer(layer.iter().map(|&(old, new)| (old.into(), new.into())))?;
        }
        Ok(mirrors)
    }

    #[test]
    fn the_longest_match_applies_with_any_scheme() {
        let mirrors = mirrors(&[&[
            ("https://Old.test/", "https://me:pw@new.test/all/"),
            ("old.test/stable", "oci://new.test/stable"),
            ("oci://hub.test/charts/db", "oci://new.test/db"),
            ("alias:team", "http://team.test?key=1"),
            ("inner.test", "https://inner.test/archive"),
        ]])
        .unwrap();
        for (address, expected) in [
            ("http://old.test", Some("https://me:pw@new.test/all")),
            (
                "oci://a:b@OLD.test/x/",
                Some("https://me:pw@new.test/all/x"),
            ),
            ("https://old.test/stable/", Some("oci://new.test/stable")),
            (
                "https://old.test/stable-2/a%2B1.tgz?raw=1",
                Some("https://me:pw@new.test/all/stable-2/a%2B1.tgz?raw=1"),
            ),
            (
                "oci://hub.test/charts/db:1.0.0",
                Some("oci://new.test/db:1.0.0"),
            ),
            ("@team", Some("http://team.test/?key=1")),
            (
                "https://inner.test/a.tgz",
                Some("https://inner.test/archive/a.tgz"),
            ),
            ("https://inner.test/archive/a.tgz", None),
            ("https://old.test:8443", None),
            ("https://old.test.example", None),
            ("@team-2", None),
        ] {
            assert_eq!(mirrors.apply(address).as_deref(), expected, "{address}");
        }
    }

    #[test]
    fn a_later_layer_wins_and_applies_to_the_result_of_an_earlier_one() {
        let mirrors = mirrors(&[
            &[("a.test/x", "https://b.test"), ("c.test", "https://d.test")],
            &[("a.test", "https://c.test"), ("d.test", "https://e.test")],
        ])
        .unwrap();
        assert_eq!(
            mirrors.apply("https://a.test/x").unwrap(),
            "https://c.test/x"
        );
        assert_eq!(
            mirrors.apply("https://c.test/x").unwrap(),
            "https://e.test/x"
        );
    }

    #[test]
    fn an_error_quotes_no_credentials() {
        for old in [
            "https://me:secret@old.test?secret",
            "https://me:secret/1@old.test",
        ] {
            let error = mirrors(&[&[(old, "me:secret@new.test")]]).err().unwrap();
            assert_eq!(
                error.to_string(),
                "the mirror of old.test is not a URL; start it with https://, http:// or oci://"
            );
        }
    }
}
