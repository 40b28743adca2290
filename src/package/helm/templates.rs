//! Lists and checks a chart's templates.

use charthouse_core::{Blob, Files, Finding, Metadata, PackagePath, Rule};
use charthouse_gotemplate::{self as gotemplate, Arena, Template};

use crate::package::FindingCache;

/// Returns whether the file at `path` only defines named templates, and produces no output.
pub(super) fn is_helper(path: &str) -> bool {
    let name = path.rsplit('/').next();
    name.is_some_and(|name| name.starts_with('_'))
}

/// Returns the files that Helm parses as templates. In a library chart, these are only the helpers.
pub(super) fn all<'a>(
    files: &'a Files,
    metadata: &Metadata,
) -> impl Iterator<Item = (&'a PackagePath, &'a Blob)> {
    let is_library = super::manifest::is_library(metadata);

    (files.iter())
        .filter(move |(path, _)| path.starts_with("templates/") && (!is_library || is_helper(path)))
}

pub(super) fn check(files: &Files, metadata: &Metadata, cache: &FindingCache) -> Vec<Finding> {
    let check = |bytes: &[u8]| match gotemplate::parse(&Arena::new(), bytes) {
        Err(error) => vec![error.into_finding(Rule::TemplateSyntax, "")],
        Ok(template) => (template.unknown_functions().into_iter())
            .map(|unknown| unknown.into_finding(Rule::FunctionUnknown, ""))
            .collect(),
    };
    all(files, metadata)
        .flat_map(|(path, blob)| cache.get_or_check(Rule::FunctionUnknown, path, blob, check))
        .collect()
}

/// Returns what `read` finds in a template, or `None` if it does not parse.
pub(super) fn inspect<T>(blob: &Blob, read: impl FnOnce(&Template<'_>) -> T) -> Option<T> {
    let arena = Arena::new();
    gotemplate::parse(&arena, blob.bytes())
        .ok()
        .as_ref()
        .map(read)
}
