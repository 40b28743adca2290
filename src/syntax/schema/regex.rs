//! Patterns as the validator reads them, for code that reasons about a schema.

/// A schema's pattern, compiled. Its `as_str` is in the syntax of the `regex` crate.
pub(crate) fn regex(pattern: &str) -> Option<regex::Regex> {
    super::pattern::compile(pattern).ok()
}
