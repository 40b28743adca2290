//! The URL of each page. Every path ends in a slash, so that an export can write an `index.html`
//! there.

use std::fmt;

use charthouse_core::{Name, Version, VersionId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub(super) const PATH_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~')
    .remove(b'+');

/// Identifies a page, and one of its parts if it is too long to show at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) page: Page,
    /// The part's number, starting at 1.
    pub(crate) part: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Page {
    Home,
    Problems,
    /// The faults of the versions about which nothing is left to do.
    SettledProblems,
    /// The list of a type's versions.
    Versions(Name),
    Compare {
        name: Name,
        old: Version,
        new: Target,
        tab: CompareTab,
    },
    Version(VersionId, Tab),
}

/// The new version of a comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Version(Version),
    Latest,
}

impl From<Version> for Target {
    fn from(version: Version) -> Self {
        Self::Version(version)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CompareTab {
    Guide,
    Notes,
    Files,
    /// The difference in one file. Its id comes from its path, and is safe as a folder's name.
    File(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tab {
    Overview,
    /// The package's own parameters.
    Parameters,
    /// The list of the package's other models.
    Models,
    /// One model, by its id.
    Model(String),
    Dependencies,
    Files,
    /// One source file, by its path.
    Source(String),
    Try,
}

impl Page {
    /// Returns the type that the page is about.
    pub(super) fn type_name(&self) -> Option<&Name> {
        match self {
            Self::Home | Self::Problems | Self::SettledProblems => None,
            Self::Versions(name) | Self::Compare { name, .. } => Some(name),
            Self::Version(id, _) => Some(&id.name),
        }
    }

    /// Returns the upgrade guide from `old` to `new`.
    pub(crate) fn comparison(old: &VersionId, new: Target) -> Self {
        Self::Compare {
            name: old.name.clone(),
            old: old.version.clone(),
            new,
            tab: CompareTab::Guide,
        }
    }

    /// Returns whether the page is split into parts when it is long. Other pages are truncated
    /// instead.
    pub(super) fn has_parts(&self) -> bool {
        !matches!(
            self,
            Self::Compare {
                tab: CompareTab::Guide,
                ..
            } | Self::Version(_, Tab::Dependencies | Tab::Try)
        )
    }
}

impl From<Page> for Address {
    fn from(page: Page) -> Self {
        Self { page, part: 1 }
    }
}

impl Address {
    /// Parses a percent-decoded path relative to the site's root. The trailing slash is optional.
    pub(crate) fn parse(path: &str) -> Option<Self> {
        let mut segments: Vec<&str> = path
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        let part = segments
            .last()
            .and_then(|last| last.strip_prefix('~')?.parse().ok())
            .filter(|part| *part > 1 && segments.ends_with(&[&format!("~{part}")]))
            // Directly below `source/`, it is the name of a file.
            .filter(|_| !matches!(segments[..], ["types", _, _, "source", _]));
        segments.truncate(segments.len() - usize::from(part.is_some()));
        let page = match segments.as_slice() {
            [] => Page::Home,
            ["problems"] => Page::Problems,
            ["problems", "settled"] => Page::SettledProblems,
            ["types", name] => Page::Versions(name.parse().ok()?),
            ["types", name, "compare", old, new, rest @ ..] => Page::Compare {
                name: name.parse().ok()?,
                old: old.parse().ok()?,
                new: match *new {
                    "latest" => Target::Latest,
                    version => Target::Version(version.parse().ok()?),
                },
                tab: match rest {
                    [] => CompareTab::Guide,
                    ["notes"] => CompareTab::Notes,
                    ["files"] => CompareTab::Files,
                    ["files", id] => CompareTab::File((*id).to_owned()),
                    _ => return None,
                },
            },
            ["types", name, version, rest @ ..] => {
                let tab = match rest {
                    [] => Tab::Overview,
                    ["parameters"] => Tab::Parameters,
                    ["models"] => Tab::Models,
                    ["models", id] => Tab::Model((*id).to_owned()),
                    ["dependencies"] => Tab::Dependencies,
                    ["files"] => Tab::Files,
                    ["source", path @ ..] if !path.is_empty() => Tab::Source(path.join("/")),
                    ["try"] => Tab::Try,
                    _ => return None,
                };
                Page::Version(
                    VersionId {
                        name: name.parse().ok()?,
                        version: version.parse().ok()?,
                    },
                    tab,
                )
            }
            _ => return None,
        };
        Some(Self {
            page,
            part: part.unwrap_or(1),
        })
    }

    /// Returns the path relative to the site's root, without percent-encoding.
    pub(crate) fn path(&self) -> String {
        let page = match &self.page {
            Page::Home => String::new(),
            Page::Problems => "problems/".to_owned(),
            Page::SettledProblems => "problems/settled/".to_owned(),
            Page::Versions(name) => format!("types/{name}/"),
            Page::Compare {
                name,
                old,
                new,
                tab,
            } => {
                let new = match new {
                    Target::Version(version) => version.to_string(),
                    Target::Latest => "latest".to_owned(),
                };
                let tab = match tab {
                    CompareTab::Guide => String::new(),
                    CompareTab::Notes => "notes/".to_owned(),
                    CompareTab::Files => "files/".to_owned(),
                    CompareTab::File(id) => format!("files/{id}/"),
                };
                format!("types/{name}/compare/{old}/{new}/{tab}")
            }
            Page::Version(VersionId { name, version }, tab) => {
                let tab = match tab {
                    Tab::Overview => String::new(),
                    Tab::Parameters => "parameters/".to_owned(),
                    Tab::Models => "models/".to_owned(),
                    Tab::Model(id) => format!("models/{id}/"),
                    Tab::Dependencies => "dependencies/".to_owned(),
                    Tab::Files => "files/".to_owned(),
                    Tab::Source(path) => format!("source/{path}/"),
                    Tab::Try => "try/".to_owned(),
                };
                format!("types/{name}/{version}/{tab}")
            }
        };
        if self.part > 1 {
            format!("{page}~{}/", self.part)
        } else {
            page
        }
    }
}

/// Formats the address as a percent-encoded link relative to the site's root.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        utf8_percent_encode(&self.path(), PATH_ESCAPES).fmt(f)
    }
}

/// Returns the relative URL from `path` to the site's root. The path may start with a slash.
pub(crate) fn relative_root(path: &str) -> String {
    "../".repeat(path.strip_prefix('/').unwrap_or(path).matches('/').count())
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn a_parsed_address_formats_as_the_same_path() {
        for path in [
            "",
            "problems/~2/",
            "types/a/",
            "types/a/compare/1.0.0/2.0.0+b/",
            "types/a/compare/1.0.0/latest/files/0a1b/~2/",
            "types/a/1.0.0/",
            "types/a/1.0.0/models/pkg.Server/~3/",
            "types/a/1.0.0/source/templates/a b#.yaml/",
        ] {
            assert_eq!(Address::parse(path).unwrap().path(), path);
        }
        let source = Address::parse("types/a/v1/source/a b#").unwrap();
        assert_eq!(source.to_string(), "types/a/1.0.0/source/a%20b%23/");
        assert_eq!(Address::parse("types/a/1.0.0/nothing"), None);
    }
}
