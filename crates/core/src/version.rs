//! Version numbers.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use crate::{Name, ParseError, limits};

/// A SemVer version. Versions with equal precedence are equal, so build metadata is only displayed.
#[derive(Clone)]
pub struct Version(semver::Version);

impl_as_string!(Version);

impl Version {
    pub fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self(semver::Version::new(major, minor, patch))
    }

    /// Parses a version as Helm does, which allows leading zeros in numbers.
    pub fn parse_loosely(text: &str) -> Result<Self, ParseError> {
        Self::parse(text, true)
    }

    fn parse(text: &str, zeros_allowed: bool) -> Result<Self, ParseError> {
        const EXPECTED: &str = "a valid version";
        let invalid = |help: &str| ParseError::new(text, EXPECTED, help);
        let malformed = || invalid("write it as 1.2.3 or 1.2.3-rc.1; v1 and 1.2 are also accepted");
        let bare = text.strip_prefix('v').unwrap_or(text);
        let (core, suffix) = bare.split_at(bare.find(['-', '+']).unwrap_or(bare.len()));
        let mut numbers = [0_u64; 3];
        for (index, part) in core.split('.').enumerate() {
            if index == numbers.len() || !part.bytes().all(|b| b.is_ascii_digit()) {
                return Err(malformed());
            }
            if !zeros_allowed && part.len() > 1 && part.starts_with('0') {
                return Err(invalid("remove the leading zeros"));
            }
            numbers[index] = part.parse().map_err(|_| malformed())?;
        }
        let [major, minor, patch] = numbers;
        let normalized = format!("{major}.{minor}.{patch}{suffix}");
        if normalized.len() > limits::NAME_BYTES {
            return Err(ParseError::too_long(text, EXPECTED, limits::NAME_BYTES));
        }
        semver::Version::parse(&normalized)
            .map(Self)
            .map_err(|_| malformed())
    }

    pub fn major(&self) -> u64 {
        self.0.major
    }

    pub fn minor(&self) -> u64 {
        self.0.minor
    }

    pub fn patch(&self) -> u64 {
        self.0.patch
    }

    pub fn prerelease(&self) -> &str {
        self.0.pre.as_str()
    }

    pub fn is_prerelease(&self) -> bool {
        !self.0.pre.is_empty()
    }

    pub fn build(&self) -> &str {
        self.0.build.as_str()
    }

    /// Returns whether SemVer allows this version to break users of `older`: it is a new major
    /// version, or a new minor version below 1.0.0.
    pub fn may_break(&self, older: &Self) -> bool {
        let series = |version: &Self| {
            (
                version.major(),
                if version.major() == 0 {
                    version.minor()
                } else {
                    0
                },
            )
        };
        series(self) > series(older)
    }

    /// Returns this version without its prerelease and build metadata.
    pub fn release(&self) -> Self {
        Self::new(self.major(), self.minor(), self.patch())
    }
}

impl FromStr for Version {
    type Err = ParseError;

    /// Parses SemVer with an optional `v`. An omitted minor or patch number is zero.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text, false)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp_precedence(&other.0)
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl Hash for Version {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.major(), self.minor(), self.patch(), self.prerelease()).hash(state);
    }
}

/// The name and version number that identify one version of a type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VersionId {
    pub name: Name,
    pub version: Version,
}

impl VersionId {
    pub fn new(name: &Name, version: &Version) -> Self {
        Self {
            name: name.clone(),
            version: version.clone(),
        }
    }
}

impl fmt::Display for VersionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn versions_are_normalized() {
        for (written, canonical) in [
            ("v1", "1.0.0"),
            ("1.10", "1.10.0"),
            ("3.0-beta", "3.0.0-beta"),
            ("v1.0.0+a", "1.0.0+a"),
        ] {
            assert_eq!(version(written).to_string(), canonical);
        }
    }

    #[test]
    fn equal_precedence_is_one_version() {
        assert_eq!(version("v1"), version("1.0.0+a"));
        assert!(version("1.0.0-rc.1") < version("1"));
    }

    #[test]
    fn malformed_versions_are_rejected() {
        let huge = "99999999999999999999";
        for bad in [
            "", "v", "V1", "1.", "1.2.3.4", "01.2", "1.0.0-01", "1+a_b", "+1", huge,
        ] {
            assert!(bad.parse::<Version>().is_err(), "{bad}");
        }
        assert_eq!(
            Version::parse_loosely("2024.01.15"),
            Ok(version("2024.1.15"))
        );
    }
}
