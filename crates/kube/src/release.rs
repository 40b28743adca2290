//! Releases of Kubernetes, and ranges of them.

use std::fmt;

const OLDEST: u16 = 16;
const OLDEST_WITH_SCHEMAS: u16 = 31;
const NEWEST: u16 = 37;

/// A minor release of Kubernetes 1.x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub u16);

impl Release {
    /// The releases whose APIs are known, oldest first.
    pub fn known() -> impl DoubleEndedIterator<Item = Release> {
        (OLDEST..=NEWEST).map(Release)
    }

    /// The releases whose fields are known too, oldest first.
    pub fn with_schemas() -> impl DoubleEndedIterator<Item = Release> {
        (OLDEST_WITH_SCHEMAS..=NEWEST).map(Release)
    }

    pub(crate) fn nearest_with_schemas(self) -> Self {
        Self(self.0.clamp(OLDEST_WITH_SCHEMAS, NEWEST))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "1.{}", self.0)
    }
}

/// The releases that have an API or a field. An end that is `None` is open.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) first: Option<Release>,
    pub(crate) last: Option<Release>,
}

impl Span {
    /// Reads text such as `19-21`, `33-` or `-`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (first, last) = text.split_once('-')?;
        Some(Self {
            first: first.parse().ok().map(Release),
            last: last.parse().ok().map(Release),
        })
    }

    pub(crate) fn contains(self, release: Release) -> bool {
        self.first.is_none_or(|first| first <= release)
            && self.last.is_none_or(|last| release <= last)
    }
}
