//! The files of a version, held in memory.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;

use crate::{Digest, limits};

/// A file's content. Clones share the bytes and the digest, which is computed once.
#[derive(Clone, Debug)]
pub struct Blob(Arc<(Bytes, OnceLock<Digest>)>);

impl Blob {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self(Arc::new((bytes.into(), OnceLock::new())))
    }

    pub fn bytes(&self) -> &Bytes {
        &self.0.0
    }

    pub fn digest(&self) -> Digest {
        *self.0.1.get_or_init(|| Digest::of(self.bytes()))
    }
}

/// Files keyed by their path relative to the version's folder, sorted in byte order.
pub type Files = BTreeMap<String, Blob>;

/// Iterates over the files under `folder`, with paths relative to it. `folder` must be empty or end
/// in a slash.
pub fn files_under<'a>(
    files: &'a Files,
    folder: &'a str,
) -> impl Iterator<Item = (&'a str, &'a Blob)> {
    (files.range(folder.to_owned()..))
        .map_while(move |(path, blob)| Some((path.strip_prefix(folder)?, blob)))
}

/// Copies the files under `folder`, with paths relative to it.
pub fn subfolder(files: &Files, folder: &str) -> Files {
    files_under(files, folder)
        .map(|(path, blob)| (path.to_owned(), blob.clone()))
        .collect()
}

/// Finds the top-level README, in any letter case and with any of the usual extensions.
pub fn readme(files: &Files) -> Option<(&String, &Blob)> {
    let find_by_name = |name| {
        files
            .iter()
            .find(|(path, _)| path.eq_ignore_ascii_case(name))
    };
    ["README.md", "README.markdown", "README.txt", "README"]
        .into_iter()
        .find_map(find_by_name)
}

pub fn total_bytes(files: &Files) -> usize {
    files.values().map(|blob| blob.bytes().len()).sum()
}

/// Returns the SHA-256 of what `sha256sum` would print for the files. Unlike the digest of an
/// archive, it does not depend on compression.
pub fn content_digest(files: &Files) -> Digest {
    Digest::of_parts(
        files
            .iter()
            .map(|(path, blob)| format!("{}  {path}\n", blob.digest())),
    )
}

/// Resolves `relative` against `folder`. Returns `None` if it is absolute or escapes the root.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(relative.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()?),
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/"))
}

/// Returns the reason why `path` is not allowed in an archive, worded to follow "the path".
pub fn unsafe_path_reason(path: &str) -> Option<String> {
    if path.contains('\\') {
        Some("has a backslash".to_owned())
    } else if path.contains(char::is_control) {
        Some("has a control character".to_owned())
    } else if path
        .split('/')
        .any(|segment| matches!(segment, "" | "." | ".."))
    {
        Some("does not stay inside its folder".to_owned())
    } else if path.len() > limits::PATH_BYTES {
        Some(format!("is over the limit of {} bytes", limits::PATH_BYTES))
    } else if path.matches('/').count() > limits::PATH_DEPTH {
        Some(format!(
            "is nested deeper than the limit of {} folders",
            limits::PATH_DEPTH
        ))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::{join, unsafe_path_reason};

    #[test]
    fn join_never_escapes_the_root() {
        assert_eq!(join("a/b/", "../c/./d").as_deref(), Some("a/c/d"));
        assert_eq!(join("a", "../../b"), None);
        assert_eq!(join("a", "/etc"), None);
    }

    #[test]
    fn unsafe_paths_are_rejected() {
        assert_eq!(unsafe_path_reason("templates/é .yaml"), None);
        for bad in [
            "a\\b",
            "a\nb",
            "../a",
            "/a",
            "a//b",
            "a/./b",
            &"a/".repeat(70),
        ] {
            assert!(unsafe_path_reason(bad).is_some(), "{bad}");
        }
    }
}
