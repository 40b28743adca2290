//! The files of a version, held in memory.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;

use super::{Digest, limits};

/// A file's content. Clones share the bytes and the digest, which is computed once.
#[derive(Clone, Debug)]
pub(crate) struct Blob(Arc<(Bytes, OnceLock<Digest>)>);

impl Blob {
    pub(crate) fn new(bytes: impl Into<Bytes>) -> Self {
        Self(Arc::new((bytes.into(), OnceLock::new())))
    }

    pub(crate) fn bytes(&self) -> &Bytes {
        &self.0.0
    }

    pub(crate) fn digest(&self) -> Digest {
        *self.0.1.get_or_init(|| Digest::of(self.bytes()))
    }
}

/// Files by their path from the version's folder, in byte order.
pub(crate) type Files = BTreeMap<String, Blob>;

/// The files below `folder`, which is empty or ends in a slash, by their path from there.
pub(crate) fn below<'a>(
    files: &'a Files,
    folder: &'a str,
) -> impl Iterator<Item = (&'a str, &'a Blob)> {
    (files.range(folder.to_owned()..))
        .map_while(move |(path, blob)| Some((path.strip_prefix(folder)?, blob)))
}

/// A copy of the files below `folder`.
pub(crate) fn subfolder(files: &Files, folder: &str) -> Files {
    below(files, folder)
        .map(|(path, blob)| (path.to_owned(), blob.clone()))
        .collect()
}

/// The README at the top, however it is spelled.
pub(crate) fn readme(files: &Files) -> Option<(&String, &Blob)> {
    let named = |name| {
        files
            .iter()
            .find(|(path, _)| path.eq_ignore_ascii_case(name))
    };
    ["README.md", "README.markdown", "README.txt", "README"]
        .into_iter()
        .find_map(named)
}

pub(crate) fn total_bytes(files: &Files) -> usize {
    files.values().map(|blob| blob.bytes().len()).sum()
}

/// The digest that does not depend on compression: that of the output of `sha256sum` on the files.
pub(crate) fn content_digest(files: &Files) -> Digest {
    Digest::of_parts(
        files
            .iter()
            .map(|(path, blob)| format!("{}  {path}\n", blob.digest())),
    )
}

/// `relative`, followed from `folder`. `None` if it is absolute or climbs out of the top.
pub(crate) fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut steps = Vec::new();
    for step in folder.split('/').chain(relative.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()?),
            _ => steps.push(step),
        }
    }
    Some(steps.join("/"))
}

/// Why `path` can't be an entry of an archive, worded to follow "the path".
pub(crate) fn path_fault(path: &str) -> Option<String> {
    if path.contains('\\') {
        Some("has a backslash".to_owned())
    } else if path.contains(char::is_control) {
        Some("has a control character".to_owned())
    } else if path.split('/').any(|step| matches!(step, "" | "." | "..")) {
        Some("does not stay inside its folder".to_owned())
    } else if path.len() > limits::PATH_BYTES {
        Some(format!("is over the limit of {} bytes", limits::PATH_BYTES))
    } else if path.matches('/').count() > limits::PATH_DEPTH {
        Some(format!(
            "is over the limit of {} folders deep",
            limits::PATH_DEPTH
        ))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::{join, path_fault};

    #[test]
    fn joining_never_leaves_the_top() {
        assert_eq!(join("a/b/", "../c/./d").as_deref(), Some("a/c/d"));
        assert_eq!(join("a", "../../b"), None);
        assert_eq!(join("a", "/etc"), None);
    }

    #[test]
    fn unsafe_paths_have_a_fault() {
        assert_eq!(path_fault("templates/é .yaml"), None);
        for bad in [
            "a\\b",
            "a\nb",
            "../a",
            "/a",
            "a//b",
            "a/./b",
            &"a/".repeat(70),
        ] {
            assert!(path_fault(bad).is_some(), "{bad}");
        }
    }
}
