//! The path of a file in a package.

use std::{borrow::Borrow, fmt, ops::Deref, path::Path, str::FromStr};

use crate::limits;

/// A path relative to a package's folder, with `/` between its segments.
///
/// It is within the limits, and it can't leave the folder that it is joined to, so it is safe to
/// write to an archive or to disk. Paths sort in byte order, which is their order in an archive.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackagePath(String);

/// The reason why a path is not allowed in a package, worded to follow "the path".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("is not UTF-8")]
    NotUtf8,
    #[error("has a backslash")]
    Backslash,
    #[error("has a control character")]
    ControlCharacter,
    #[error("does not stay inside its folder")]
    LeavesFolder,
    #[error("is over the limit of {} bytes", limits::PATH_BYTES)]
    TooLong,
    #[error("is nested deeper than the limit of {} folders", limits::PATH_DEPTH)]
    TooDeep,
}

impl PackagePath {
    /// Creates a path that is written in the source code.
    ///
    /// # Panics
    ///
    /// If `path` is not allowed in a package.
    pub fn from_static(path: &'static str) -> Self {
        path.parse().expect("a built-in path is valid")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the last segment.
    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Returns the path relative to `folder`, which must be empty or end in a slash.
    pub fn relative_to(&self, folder: &str) -> Option<Self> {
        let is_folder = folder.is_empty() || folder.ends_with('/');
        let rest = self.0.strip_prefix(folder).filter(|_| is_folder)?;
        Some(Self(rest.into()))
    }
}

impl TryFrom<String> for PackagePath {
    type Error = PathError;

    fn try_from(path: String) -> Result<Self, PathError> {
        if path.contains('\\') {
            Err(PathError::Backslash)
        } else if path.contains(char::is_control) {
            Err(PathError::ControlCharacter)
        } else if (path.split('/')).any(|segment| matches!(segment, "" | "." | "..")) {
            Err(PathError::LeavesFolder)
        } else if path.len() > limits::PATH_BYTES {
            Err(PathError::TooLong)
        } else if path.matches('/').count() > limits::PATH_DEPTH {
            Err(PathError::TooDeep)
        } else {
            Ok(Self(path))
        }
    }
}

impl FromStr for PackagePath {
    type Err = PathError;

    fn from_str(path: &str) -> Result<Self, PathError> {
        path.to_owned().try_into()
    }
}

impl From<PackagePath> for String {
    fn from(path: PackagePath) -> Self {
        path.0
    }
}

impl From<&PackagePath> for String {
    fn from(path: &PackagePath) -> Self {
        path.as_str().to_owned()
    }
}

impl Deref for PackagePath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

// These two let a map of files be searched with any text, which need not be a valid path.
impl Borrow<str> for PackagePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl Borrow<String> for PackagePath {
    fn borrow(&self) -> &String {
        &self.0
    }
}

impl AsRef<Path> for PackagePath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl PartialEq<str> for PackagePath {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl fmt::Display for PackagePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for PackagePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

#[cfg(test)]
mod tests {
    use super::{PackagePath, PathError};

    #[test]
    fn unsafe_paths_are_rejected() {
        assert!("templates/é .yaml".parse::<PackagePath>().is_ok());
        for (path, error) in [
            ("a\\b", PathError::Backslash),
            ("a\nb", PathError::ControlCharacter),
            ("", PathError::LeavesFolder),
            ("../a", PathError::LeavesFolder),
            ("/a", PathError::LeavesFolder),
            ("a//b", PathError::LeavesFolder),
            ("a/./b", PathError::LeavesFolder),
            (&"a".repeat(5000), PathError::TooLong),
            (&("a/".repeat(70) + "a"), PathError::TooDeep),
        ] {
            assert_eq!(path.parse::<PackagePath>(), Err(error), "{path}");
        }
    }

    #[test]
    fn a_path_is_relative_only_to_a_folder_above_it() {
        let path = PackagePath::from_static("charts/db/Chart.yaml");
        let relative = |folder| path.relative_to(folder).map(String::from);
        assert_eq!(relative("charts/db/").as_deref(), Some("Chart.yaml"));
        assert_eq!(relative("").as_deref(), Some("charts/db/Chart.yaml"));
        assert_eq!(
            ["charts/db", "charts/d", "db/"].map(relative),
            [None, None, None]
        );
    }
}
