//! Line-by-line differences between two sets of files.

use std::{collections::BTreeSet, time::Duration};

use similar::TextDiff;

use crate::domain::{Blob, Files};

/// How one file differs.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub(crate) path: String,
    pub(crate) was_there: bool,
    pub(crate) is_there: bool,
    /// Unified hunks, without the header of file names. `None` if either side is not text.
    pub(crate) hunks: Option<String>,
}

pub(crate) fn lines<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    // Past this time the differences are still right, but may not be the fewest.
    TextDiff::configure()
        .timeout(Duration::from_millis(500))
        .diff_lines(old, new)
}

/// The text of the file at `path`; empty if it is absent.
pub(crate) fn text_at<'a>(files: &'a Files, path: &str) -> Option<&'a str> {
    let bytes = files.get(path).map_or(&[][..], |blob| blob.bytes());
    std::str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
}

pub(crate) fn between(old: &Files, new: &Files) -> Vec<Patch> {
    let mut paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    paths.retain(|path| old.get(*path).map(Blob::bytes) != new.get(*path).map(Blob::bytes));
    paths
        .into_iter()
        .map(|path| Patch {
            path: path.clone(),
            was_there: old.contains_key(path),
            is_there: new.contains_key(path),
            hunks: (text_at(old, path).zip(text_at(new, path)))
                .map(|(old, new)| lines(old, new).unified_diff().to_string()),
        })
        .collect()
}
