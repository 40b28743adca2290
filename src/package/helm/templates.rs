//! Lists and checks a chart's templates.

use charthouse_core::{Blob, Files, Finding, Metadata, PackagePath, Rule};
use charthouse_gotemplate as gotemplate;
use regex::Regex;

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
    let check = |bytes: &[u8]| match gotemplate::parse(bytes) {
        Err(error) => vec![error.into_finding(Rule::TemplateSyntax, "")],
        Ok(template) => (template.unknown_functions().into_iter())
            .map(|unknown| unknown.into_finding(Rule::FunctionUnknown, ""))
            .collect(),
    };
    all(files, metadata)
        .flat_map(|(path, blob)| cache.get_or_check(Rule::FunctionUnknown, path, blob, check))
        .collect()
}

/// Returns the message of the `required` call that caused Helm's `error`, if such a call caused it.
pub(super) fn required_message<'a>(error: &'a str, files: &Files) -> Option<&'a str> {
    let (_, rest) = error.split_once("execution error at (")?;
    let message = rest.split_once("): ")?.1.lines().next()?.trim();
    let call = Regex::new(&format!(
        r#"\brequired\s+["`]\s*{}"#,
        regex::escape(message)
    ))
    .ok()?;
    let mut sources = files
        .values()
        .filter_map(|blob| str::from_utf8(blob.bytes()).ok());
    sources
        .any(|source| call.is_match(source))
        .then_some(message)
}
