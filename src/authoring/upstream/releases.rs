//! Chooses among the versions that an upstream has of one chart.

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{Range, Timestamp, Version, selection};

/// The versions of one chart, highest first, each with what the upstream needs to find it.
pub(super) struct Releases<T>(Vec<(Version, T)>);

impl<T> FromIterator<(Version, T)> for Releases<T> {
    fn from_iter<I: IntoIterator<Item = (Version, T)>>(releases: I) -> Self {
        let mut releases = Vec::from_iter(releases);
        releases.sort_by(|(left, _), (right, _)| right.cmp(left));
        Self(releases)
    }
}

impl<T> Releases<T> {
    pub(super) fn iter(&self) -> impl Iterator<Item = &(Version, T)> {
        self.0.iter()
    }

    /// Returns the item for `wanted`. Among builds of the same version, the one with the same build
    /// metadata is preferred.
    pub(super) fn find(&self, wanted: &Version) -> Result<&T> {
        let equal = self.iter().filter(|(version, _)| version == wanted);
        let best = equal.min_by_key(|(version, _)| version.build() != wanted.build());
        best.map(|(_, item)| item)
            .with_context(|| no_such_version(wanted))
    }

    /// Returns the highest match that is dated `published_by` or earlier, or else the lowest match.
    /// `created` is only called for matches, from the highest down.
    pub(super) fn select(
        &self,
        range: &Range,
        published_by: Option<Timestamp>,
        created: impl Fn(&T) -> Result<Option<Timestamp>>,
    ) -> Result<Version> {
        ensure!(!self.0.is_empty(), NO_SUCH_CHART);
        let mut matches = (self.iter().filter(|(version, _)| range.matches(version))).peekable();
        while let Some((version, item)) = matches.next() {
            let is_chosen = match published_by {
                Some(time) if matches.peek().is_some() => {
                    created(item)?.is_some_and(|created| created.seconds() <= time.seconds())
                }
                _ => true,
            };
            if is_chosen {
                return Ok(version.clone());
            }
        }
        bail!(
            "no version is in range; the repository has {}",
            selection::abbreviate_list(self.0.iter().map(|(version, _)| version))
        )
    }
}

pub(super) const NO_SUCH_CHART: &str = "the repository has no chart of that name";

pub(super) fn no_such_version(version: &Version) -> String {
    format!("the repository has no version {version} of it")
}

/// Parses the date of a release. Tools write the year 1 or 1970 when they have no date.
pub(super) fn parse_date(text: &str) -> Option<Timestamp> {
    (text.parse().ok()).filter(|time: &Timestamp| time.seconds() > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_selects_the_highest_match_published_by_then_or_else_the_lowest() {
        let releases: Releases<_> = [
            ("1.0.0", "2020-01-01T00:00:00Z"),
            ("1.2.0", "2022-01-01T00:00:00.5Z"),
            ("1.1.0", "2023-01-01T00:00:00Z"),
            ("1.3.0", "0001-01-01T00:00:00Z"),
            ("2.0.0", "2019-01-01T00:00:00Z"),
        ]
        .into_iter()
        .map(|(version, date)| (version.parse().unwrap(), parse_date(date)))
        .collect();
        for (time, expected) in [
            (None, "1.3.0"),
            (Some("2024-01-01T00:00:00Z"), "1.2.0"),
            (Some("2022-01-01T00:00:00Z"), "1.2.0"),
            (Some("2021-01-01T00:00:00Z"), "1.0.0"),
            (Some("2018-01-01T00:00:00Z"), "1.0.0"),
        ] {
            let time = time.and_then(parse_date);
            let chosen = releases.select(&"^1".parse().unwrap(), time, |date| Ok(*date));
            assert_eq!(chosen.unwrap().to_string(), expected);
        }
    }
}
