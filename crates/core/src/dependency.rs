//! The dependencies of a version, and how to recognize those that refer to this registry.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Name, Range, Version};

/// Where a dependency comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DependencySource {
    /// The dependency is committed in the version's own folder.
    Bundled,
    /// The dependency is a type in this registry.
    Registry,
    /// The dependency belongs to another publisher and is copied into `vendor/`.
    Vendor,
    /// The dependency is hosted elsewhere. The server never fetches it.
    External,
}

/// One dependency of a version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    /// This is not a `Name`, because another publisher's name may not be valid in this registry.
    pub name: String,
    pub range: Range,
    /// The repository, registry or URL that the package names. It is empty for a short name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub repository: String,
    /// Where the embedded copy comes from. A dependency that is not embedded is resolved on
    /// request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub embedded: Option<DependencySource>,
    /// The version of the embedded copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Version>,
}

impl Dependency {
    pub fn new(name: impl Into<String>, range: Range, repository: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            range,
            repository: repository.into(),
            embedded: None,
            pinned: None,
        }
    }

    /// Returns whether the repository is one that a chart can be downloaded from.
    pub fn has_remote_repository(&self) -> bool {
        !self.repository.is_empty() && !self.repository.starts_with("file://")
    }

    /// Returns the name in a repository that is written as `@name` or `alias:name`.
    pub fn repository_alias(&self) -> Option<&str> {
        repository_alias(&self.repository)
    }

    /// Returns the name of the type that the dependency is pinned to, if it is on this registry. An
    /// imported chart's own name may differ from its type's.
    pub fn type_name(&self) -> String {
        Name::for_imported(&self.name).map_or_else(|_| self.name.clone(), |name| name.to_string())
    }

    pub fn source(&self, identity: &RegistryIdentity) -> DependencySource {
        match self.embedded {
            Some(source) => source,
            None if identity.matches_repository(&self.repository) => DependencySource::Registry,
            None => DependencySource::External,
        }
    }
}

/// Every `name` and every entry of `urls` that a registry's settings have ever had.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegistryIdentity {
    names: BTreeSet<String>,
    urls: BTreeSet<String>,
}

impl RegistryIdentity {
    pub fn extend(&mut self, name: Option<&str>, urls: &[String]) {
        self.names.extend(name.map(str::to_owned));
        self.urls.extend(urls.iter().map(|url| normalize_url(url)));
    }

    /// Returns whether `repository`, as written in a manifest or a reference, means this registry.
    pub fn matches_repository(&self, repository: &str) -> bool {
        if repository.is_empty() || repository.starts_with("file://../") {
            return true;
        }
        let name = repository_alias(repository);
        let url = normalize_url(repository);
        let is_under = |own: &String| {
            url.strip_prefix(own)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.names.contains(name.unwrap_or(repository)) || self.urls.iter().any(is_under)
    }
}

/// Returns the name in `@name` or `alias:name`.
pub fn repository_alias(repository: &str) -> Option<&str> {
    (repository.strip_prefix('@')).or_else(|| repository.strip_prefix("alias:"))
}

/// Removes the scheme and trailing slashes from `url` and lowercases its host, for comparison.
pub fn normalize_url(url: &str) -> String {
    let rest = url
        .split_once("://")
        .map_or(url, |(_, rest)| rest)
        .trim_end_matches('/');
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{}{path}", host.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::RegistryIdentity;

    #[test]
    fn matches_its_own_names_and_urls_under_its_own() {
        let mut identity = RegistryIdentity::default();
        identity.extend(Some("stable"), &["https://example.com/charts/".to_owned()]);
        for own in [
            "",
            "@stable",
            "alias:stable",
            "file://../x",
            "oci://Example.com/charts/a",
        ] {
            assert!(identity.matches_repository(own), "{own}");
        }
        for other in [
            "@other",
            "https://example.com",
            "https://example.com/charts-2",
            "file:///x",
        ] {
            assert!(!identity.matches_repository(other), "{other}");
        }
    }
}
