//! Finds files and keys that a package's own tool silently ignores because they are misspelled.

use charthouse_core::{Files, Finding, Position, Rule};
use charthouse_syntax::{
    document::{self, Document},
    schema::walk,
};
use serde_json::Value;

/// The keywords of all JSON Schema drafts.
const KEYWORDS: &str = "$defs $id $ref $schema additionalItems additionalProperties allOf anyOf \
    const contains default definitions dependencies dependentRequired dependentSchemas deprecated \
    description else enum examples exclusiveMaximum exclusiveMinimum format if items maxContains \
    maxItems maxLength maxProperties maximum minContains minItems minLength minProperties minimum \
    multipleOf not oneOf pattern patternProperties prefixItems properties propertyNames required \
    then title type unevaluatedItems unevaluatedProperties uniqueItems";

/// Returns whether `path` equals `expected`, ignoring letter case and treating `.yml` as `.yaml`.
pub(super) fn is_near_name(path: &str, expected: &str) -> bool {
    (path.to_ascii_lowercase().replace(".yml", ".yaml")).eq_ignore_ascii_case(expected)
}

pub(super) fn misnamed(path: &str, expected: &str) -> Finding {
    let message = format!("this is ignored, because its name is not exactly {expected}");
    Finding::new(
        Rule::FileIgnored,
        path,
        message,
        format!("rename it to {expected}"),
    )
}

/// Returns a finding for each `expected` top-level file or folder that exists only under a similar
/// name.
pub(super) fn misnamed_files<'a>(
    files: &Files,
    expected: impl IntoIterator<Item = &'a str>,
) -> Vec<Finding> {
    let top_level_names = || files.keys().filter_map(|path| path.split('/').next());
    (expected.into_iter())
        .filter(|expected| !top_level_names().any(|top| top == *expected))
        .filter_map(|expected| {
            Some(misnamed(
                top_level_names().find(|top| is_near_name(top, expected))?,
                expected,
            ))
        })
        .collect()
}

/// A parsed file whose keys are to be checked.
pub(super) struct KeyChecker<'a> {
    pub(super) path: &'a str,
    pub(super) value: &'a Value,
    pub(super) position: &'a dyn Fn(&str) -> Position,
}

impl KeyChecker<'_> {
    /// Returns a finding for each key at `pointer` that differs only in letter case from one of the
    /// space-separated `known` keys.
    pub(super) fn miscased(&self, pointer: &str, known: &str) -> Vec<Finding> {
        let keys = self.value.pointer(pointer).and_then(Value::as_object);
        let finding = |key: &String| {
            let mut known = known.split(' ');
            let expected = known.find(|name| name != key && name.eq_ignore_ascii_case(key))?;
            let message = format!("`{key}` has no effect, because keys are case-sensitive");
            let help = format!("write `{expected}`");
            let at = (self.position)(&document::child_pointer(pointer, key));
            Some(Finding::new(Rule::KeyIgnored, self.path, message, help).at(at))
        };
        let keys = keys.into_iter().flat_map(|map| map.keys());
        keys.filter_map(finding).collect()
    }
}

/// Applies [`KeyChecker::miscased`] to each pair of a pointer and its known keys.
pub(super) fn miscased_keys(
    path: &str,
    document: &Document,
    sections: &[(&str, &str)],
) -> Vec<Finding> {
    let file = KeyChecker {
        path,
        value: &document.value,
        position: &|pointer| document.position(pointer),
    };
    let found = sections
        .iter()
        .flat_map(|(pointer, known)| file.miscased(pointer, known));
    found.collect()
}

/// Returns a finding for each JSON Schema keyword that is written in the wrong letter case.
pub(super) fn miscased_keywords(path: &str, schema: &Document) -> Vec<Finding> {
    let mut found = Vec::new();
    walk::for_each_mut(&mut schema.value.clone(), &mut |pointer, _| {
        found.extend(miscased_keys(path, schema, &[(pointer, KEYWORDS)]));
    });
    found
}
