//! A chart's templates.

use regex::Regex;

use crate::{
    domain::{Blob, Files, Finding, Metadata, Rule},
    package::Memo,
    syntax::gotemplate,
};

/// Whether the file at `path` only defines named templates, and gives no output.
pub(super) fn is_helper(path: &str) -> bool {
    let name = path.rsplit('/').next();
    name.is_some_and(|name| name.starts_with('_'))
}

/// The files that Helm parses as templates. Of a library, those are only the helpers.
pub(super) fn all<'a>(
    files: &'a Files,
    metadata: &Metadata,
) -> impl Iterator<Item = (&'a String, &'a Blob)> {
    let is_library = super::is_library(metadata);

    (files.iter())
        .filter(move |(path, _)| path.starts_with("templates/") && (!is_library || is_helper(path)))
}

pub(super) fn check(files: &Files, metadata: &Metadata, memo: &Memo) -> Vec<Finding> {
    let check = |bytes: &[u8]| match gotemplate::parse(bytes) {
        Err(error) => vec![error.finding(Rule::TemplateSyntax, "")],
        Ok(template) => (template.unknown_functions().into_iter())
            .map(|unknown| unknown.finding(Rule::FunctionUnknown, ""))
            .collect(),
    };
    all(files, metadata)
        .flat_map(|(path, blob)| memo.findings(Rule::FunctionUnknown, path, blob, check))
        .collect()
}

/// The words of the call of `required` that Helm's `refusal` comes from, if it comes from one.
pub(super) fn required<'a>(refusal: &'a str, files: &Files) -> Option<&'a str> {
    let (_, rest) = refusal.split_once("execution error at (")?;
    let words = rest.split_once("): ")?.1.lines().next()?.trim();
    let call = Regex::new(&format!(r#"\brequired\s+["`]\s*{}"#, regex::escape(words))).ok()?;
    let mut sources = files
        .values()
        .filter_map(|it| str::from_utf8(it.bytes()).ok());
    sources.any(|it| call.is_match(it)).then_some(words)
}
