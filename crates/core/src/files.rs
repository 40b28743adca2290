//! The files of a version, held in memory.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;

use crate::{Digest, Finding, PackagePath, PathError, Rule};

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
pub type Files = BTreeMap<PackagePath, Blob>;

fn entries_under<'a>(
    files: &'a Files,
    folder: &'a str,
) -> impl Iterator<Item = (&'a PackagePath, &'a Blob)> {
    (files.range::<str, _>((Bound::Included(folder), Bound::Unbounded)))
        .take_while(move |(path, _)| path.starts_with(folder))
}

/// Iterates over the files under `folder`, with paths relative to it. `folder` must be empty or end
/// in a slash.
pub fn files_under<'a>(
    files: &'a Files,
    folder: &'a str,
) -> impl Iterator<Item = (&'a str, &'a Blob)> {
    entries_under(files, folder).map(|(path, blob)| (&path[folder.len()..], blob))
}

/// Copies the files under `folder`, with paths relative to it.
pub fn subfolder(files: &Files, folder: &str) -> Files {
    entries_under(files, folder)
        .filter_map(|(path, blob)| Some((path.relative_to(folder)?, blob.clone())))
        .collect()
}

/// A file can't be copied into a folder, because the path that it would get is not allowed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the path {path:?} {reason}")]
pub struct CopyError {
    pub path: String,
    pub reason: PathError,
}

impl CopyError {
    pub fn into_finding(self) -> Finding {
        let message = format!("in the archive, this path {}", self.reason);
        Finding::new(Rule::PathUnsafe, &self.path, message, "rename it")
    }
}

/// Copies `source` into `folder` of `files`. `folder` must be empty or end in a slash.
pub fn copy_into(files: &mut Files, folder: &str, source: &Files) -> Result<(), CopyError> {
    for (path, blob) in source {
        let path = format!("{folder}{path}");
        match path.parse() {
            Ok(path) => files.insert(path, blob.clone()),
            Err(reason) => return Err(CopyError { path, reason }),
        };
    }
    Ok(())
}

/// Finds the top-level README, in any letter case and with any of the usual extensions.
pub fn readme(files: &Files) -> Option<(&PackagePath, &Blob)> {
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

/// Returns the paths that only one side has, or that have different contents.
pub fn changed_paths<'a>(old: &'a Files, new: &'a Files) -> BTreeSet<&'a PackagePath> {
    let digest = |files: &Files, path: &PackagePath| files.get(path).map(Blob::digest);
    (old.keys().chain(new.keys()))
        .filter(|path| digest(old, path) != digest(new, path))
        .collect()
}

/// Returns the folder that contains `path`, without a final slash. It is empty at the top.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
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

#[cfg(test)]
mod tests {
    use super::join;

    #[test]
    fn join_never_escapes_the_root() {
        assert_eq!(join("a/b/", "../c/./d").as_deref(), Some("a/c/d"));
        assert_eq!(join("a", "../../b"), None);
        assert_eq!(join("a", "/etc"), None);
    }
}
