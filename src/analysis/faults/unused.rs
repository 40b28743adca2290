//! Finds the defaults that a version adds without reading them, or drops while still reading them.

use bstr::ByteSlice as _;
use charthouse_core::{Finding, Rule, suggest};
use charthouse_syntax::{read_yaml, yaml::Dialect};
use serde_json::Value;

use crate::{
    analysis::install::ValuePath,
    package::{ResolvedPackage, Surface, VALUES_FILE, model::is_blank},
};

const MAX_FINDINGS: usize = 10;

pub(crate) fn unused_values(
    package: &ResolvedPackage,
    previous: Option<&ResolvedPackage>,
) -> Vec<Finding> {
    let file_of = |package: &ResolvedPackage| {
        package
            .files
            .get(VALUES_FILE)
            .map(|blob| blob.bytes().clone())
    };
    let text = file_of(package).unwrap_or_default();
    if previous.is_some_and(|previous| file_of(previous).unwrap_or_default() == text) {
        return Vec::new();
    }
    let Ok(document) = read_yaml(&text, Dialect::Helm) else {
        return Vec::new();
    };
    let (surface, old_defaults) = (
        package.surface(),
        previous.and_then(|previous| previous.surface().defaults),
    );
    let old_defaults = old_defaults.unwrap_or_default();
    let finding = |path: &ValuePath, message: String, help: String| {
        Finding::new(Rule::ValueUnused, VALUES_FILE, message, help)
            .at(document.position(&path.pointer()))
    };
    let lines: Vec<&[u8]> = text.lines().collect();
    // A value with an anchor is there to be copied to other keys.
    let has_anchor = |path: &ValuePath| {
        let line = document.position(&path.pointer()).line as usize;
        lines
            .get(line - 1)
            .is_some_and(|line| line.contains_str(": &"))
    };
    let mut unread: Vec<ValuePath> = Vec::new();
    for (leaf, _) in ValuePath::leaves(&document.value) {
        let mut prefixes = (1..=leaf.len()).map(|length| leaf.prefix(length));
        let is_new_and_unread =
            |path: &ValuePath| path.get(&old_defaults).is_none() && !surface.is_read(path);
        if leaf.first().is_some_and(|top| top != "global")
            && let Some(path) = prefixes.clone().find(is_new_and_unread)
            && unread.last() != Some(&path)
            && !prefixes.any(|path| has_anchor(&path))
        {
            unread.push(path);
        }
    }
    let mut findings = Vec::new();
    for path in unread.iter().take(MAX_FINDINGS) {
        let help = match similar_read(&surface, &document.value, path) {
            Some(read) => {
                format!("a template reads `{read}`, which has no default; spell both alike")
            }
            None => "use it in a template, or remove it".to_owned(),
        };
        findings.push(finding(
            path,
            format!("no template reads the new default `{path}`"),
            help,
        ));
    }
    let dropped = ValuePath::leaves(&old_defaults)
        .into_iter()
        .filter(|(path, old)| {
            let is_dropped =
                !is_blank(old) && **old != false && path.get(&document.value).is_none();
            // A default that became a comment was made optional on purpose.
            let is_comment = || text.contains_str(format!("# {}:", path.key()));
            is_dropped && surface.reads_of(path).any(|read| read.path == path.0) && !is_comment()
        });
    for (path, _) in dropped.take(MAX_FINDINGS) {
        let message =
            format!("a template still reads `{path}`, but this version drops its default");
        findings.push(finding(
            &path,
            message,
            "restore the default, or stop reading it".to_owned(),
        ));
    }
    findings
}

/// Returns a sibling of `path` with a similar name that a template reads, but that has no default.
fn similar_read(surface: &Surface, defaults: &Value, path: &ValuePath) -> Option<ValuePath> {
    let parent = path.parent();
    let siblings = (surface.reads.iter())
        .filter_map(|read| read.path.strip_prefix(&parent[..])?.first())
        .filter(|key| {
            parent
                .get(defaults)
                .is_none_or(|map| map.get(key).is_none())
        });
    let key = suggest::nearest(path.key(), siblings.map(String::as_str))?;
    Some(parent.join(&[key.to_owned()]))
}
