//! References to versions, written as `[registry/]name[:spec]`.

use std::{fmt, str::FromStr};

use crate::{Name, ParseError, Range, Version, limits};

/// A user's request for a version, such as `redis:~1.0`.
#[derive(Clone)]
pub struct Reference {
    pub registry: Option<String>,
    pub name: Name,
    pub spec: VersionSpec,
}

impl_as_string!(Reference);

/// The part of a reference after the colon.
#[derive(Clone, Debug)]
pub struct VersionSpec {
    source: String,
    range: Range,
}

impl VersionSpec {
    pub fn range(&self) -> &Range {
        &self.range
    }
}

impl Reference {
    /// Converts `name:1.2.3` to `name:=1.2.3`. Returns `None` if the spec is not a plain version.
    pub fn as_exact(&self) -> Option<Self> {
        let version = Version::parse_loosely(&self.spec.source).ok()?;
        let spec = format!("={version}").parse().ok()?;
        Some(Self {
            spec,
            ..self.clone()
        })
    }
}

impl FromStr for VersionSpec {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        let range = match Version::parse_loosely(text) {
            Ok(version) if version.is_prerelease() || !version.build().is_empty() => {
                Range::exactly(&version)
            }
            Ok(version) => {
                let next_minor = u128::from(version.minor()) + 1;
                format!(">={version} <{}.{next_minor}.0", version.major()).parse()?
            }
            Err(_) if text == "latest" => Range::any(),
            Err(_) => text.parse()?,
        };
        Ok(Self {
            source: text.to_owned(),
            range,
        })
    }
}

impl FromStr for Reference {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        const EXPECTED: &str = "a valid reference";
        let invalid = |help: &str| ParseError::new(text, EXPECTED, help);
        if text.len() > limits::REFERENCE_BYTES {
            return Err(ParseError::too_long(
                text,
                EXPECTED,
                limits::REFERENCE_BYTES,
            ));
        }
        let (registry, local) = match text.trim().rsplit_once('/') {
            Some(("", _)) => {
                return Err(invalid("name a registry before the `/`, or remove the `/`"));
            }
            Some((registry, local)) => (Some(registry.to_owned()), local),
            None => (None, text.trim()),
        };
        let (name, spec) = match local.split_once(':') {
            // An unset shell variable must not turn `redis:$VERSION` into the latest version.
            Some((_, "")) => return Err(invalid("put a version after the `:`, or remove the `:`")),
            Some(both) => both,
            None if local.contains('@') => {
                return Err(invalid("put `:` before the version, not `@`"));
            }
            None => (local, ""),
        };
        if name.is_empty() {
            return Err(invalid(
                "write it as name or name:version, such as redis:~1.0",
            ));
        }
        Ok(Self {
            registry,
            name: name.parse()?,
            spec: spec.parse()?,
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(registry) = &self.registry {
            write!(f, "{registry}/")?;
        }
        match self.spec.source.as_str() {
            "" => write!(f, "{}", self.name),
            spec => write!(f, "{}:{spec}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Reference;

    #[test]
    fn each_spec_parses_to_its_range() {
        for (text, range) in [
            ("redis", "*"),
            ("redis:latest", "*"),
            ("redis:v1", ">=1.0.0 <1.1.0"),
            ("redis:1.0", ">=1.0.0 <1.1.0"),
            ("redis:v1.2.3", ">=1.2.3 <1.3.0"),
            ("redis:=1.0.0", "=1.0.0"),
            ("redis:1.0.0-rc.1", "=1.0.0-rc.1"),
            ("redis:1.0.0+a", "=1.0.0+a"),
            ("redis:>=1 <3", ">=1 <3"),
        ] {
            let reference: Reference = text.parse().unwrap();
            assert_eq!(reference.spec.range().to_string(), range);
            assert_eq!(reference.to_string(), text);
        }
    }

    #[test]
    fn a_registry_may_contain_colons_and_slashes() {
        let reference: Reference = "http://host:8080/a/redis:~1.0".parse().unwrap();
        assert_eq!(reference.registry.as_deref(), Some("http://host:8080/a"));
        assert_eq!(reference.name.as_str(), "redis");
    }

    #[test]
    fn malformed_references_are_rejected() {
        for bad in [
            "",
            ":1",
            "redis:",
            "/redis",
            "Redis",
            "redis@1",
            "redis:1:2",
            "redis:>>1",
        ] {
            assert!(bad.parse::<Reference>().is_err(), "{bad}");
        }
    }
}
