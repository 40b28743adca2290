//! Timestamps.

use std::{fmt, str::FromStr};

use crate::ParseError;

/// A point in time, always formatted as RFC 3339 in UTC.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(jiff::Timestamp);

impl_as_string!(Timestamp);

impl Timestamp {
    /// Clamps the time to the supported range. A commit can have any timestamp, and one that Helm
    /// can't parse would break the whole index.
    pub fn from_seconds(seconds: i64) -> Self {
        let clamped = seconds.clamp(0, jiff::Timestamp::MAX.as_second());
        Self(jiff::Timestamp::from_second(clamped).unwrap_or_default())
    }

    pub fn seconds(self) -> i64 {
        self.0.as_second()
    }

    pub fn now() -> Self {
        Self::from_seconds(jiff::Timestamp::now().as_second())
    }
}

impl FromStr for Timestamp {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let invalid = |_| ParseError::new(text, "a time", "write it as 2024-05-01T12:00:00Z");
        text.parse().map(Self).map_err(invalid)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
