//! Line-by-line differences between two sets of files.

use std::{collections::BTreeSet, time::Duration};

use charthouse_core::{Blob, Files, PackagePath};
use similar::TextDiff;

/// The change to one file.
#[derive(Clone, Debug)]
pub struct FilePatch {
    pub path: PackagePath,
    pub in_old: bool,
    pub in_new: bool,
    /// The unified diff, without the file name header. It is `None` if either file is not text.
    pub hunks: Option<String>,
}

pub fn diff_lines<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, 'a, str> {
    // After the timeout the diff is still correct, but may not be minimal.
    TextDiff::configure()
        .timeout(Duration::from_millis(500))
        .diff_lines(old, new)
}

/// Returns the text of the file at `path`, an empty string if it is missing, or `None` if it is
/// binary.
pub fn text_at<'a>(files: &'a Files, path: &str) -> Option<&'a str> {
    let bytes = files.get(path).map_or(&[][..], |blob| blob.bytes());
    std::str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
}

/// Returns the paths of the files that were added, deleted or changed.
pub fn changed_paths<'a>(old: &'a Files, new: &'a Files) -> BTreeSet<&'a PackagePath> {
    let mut paths: BTreeSet<&PackagePath> = old.keys().chain(new.keys()).collect();
    paths.retain(|path| old.get(*path).map(Blob::bytes) != new.get(*path).map(Blob::bytes));
    paths
}

pub fn diff_files(old: &Files, new: &Files) -> Vec<FilePatch> {
    changed_paths(old, new)
        .into_iter()
        .map(|path| FilePatch {
            path: path.clone(),
            in_old: old.contains_key(path),
            in_new: new.contains_key(path),
            hunks: (text_at(old, path).zip(text_at(new, path)))
                .map(|(old, new)| diff_lines(old, new).unified_diff().to_string()),
        })
        .collect()
}
