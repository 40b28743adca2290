//! The patterns in one version's schemas. Each is compiled once, and all share one size limit.

use std::collections::HashMap;

use charthouse_core::{limits::PATTERN_RANGES, shorten};
use jsonschema::PatternCache;
use regex::Regex;
use serde_json::Value;

use super::{Violation, describe, pattern, violation::MAX_VIOLATIONS};
use crate::document::child_pointer;

/// The patterns that have been compiled so far.
#[derive(Default)]
pub struct PatternSet {
    /// The compiled patterns, by their original text.
    pub(super) compiled: HashMap<String, Regex>,
    /// The validator's own compiled copies.
    pub(super) cache: PatternCache,
    ranges: usize,
}

/// A pattern, and the pointer to its first occurrence in a schema.
pub(super) type Occurrence<'a> = (&'a str, String);

/// Returns the distinct patterns in `subschemas`, which are pointers into `schema`.
pub(super) fn occurrences<'a>(schema: &'a Value, subschemas: &[&str]) -> Vec<Occurrence<'a>> {
    let mut found = Vec::new();
    for &pointer in subschemas {
        let Some(subschema) = schema.pointer(pointer) else {
            continue;
        };
        let own = subschema["pattern"].as_str();
        found.extend(own.map(|text| (text, child_pointer(pointer, "pattern"))));
        for (key, _) in subschema["patternProperties"]
            .as_object()
            .into_iter()
            .flatten()
        {
            found.push((
                key,
                child_pointer(&child_pointer(pointer, "patternProperties"), key),
            ));
        }
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|(text, _)| seen.insert(*text));
    found
}

impl PatternSet {
    /// Compiles the patterns in `occurrences`, and adds a violation for each invalid one. If they
    /// would exceed the shared limit, it only parses them and returns an error.
    pub(super) fn add(
        &mut self,
        occurrences: &[Occurrence<'_>],
        violations: &mut Vec<Violation>,
    ) -> Result<(), Violation> {
        let mut report = |(text, pointer): &Occurrence<'_>,
                          (reason, help): pattern::PatternError| {
            if violations.len() < MAX_VIOLATIONS {
                let message = format!(
                    "the pattern `{}` is invalid: {reason}",
                    shorten(text, describe::MAX_TEXT_CHARS)
                );
                violations.push(Violation::other(pointer, message, help));
            }
        };
        let mut uncompiled = Vec::new();
        for occurrence in occurrences
            .iter()
            .filter(|(text, _)| !self.compiled.contains_key(*text))
        {
            match pattern::count_ranges(occurrence.0) {
                Ok(ranges) => uncompiled.push((ranges, occurrence)),
                Err(error) => report(occurrence, error),
            }
        }
        let sum =
            (uncompiled.iter().map(|(ranges, _)| *ranges)).fold(self.ranges, usize::saturating_add);
        if let Some(&(_, largest)) = uncompiled.iter().max_by_key(|(ranges, _)| *ranges)
            && sum > PATTERN_RANGES
        {
            // A pattern that is too large by itself is invalid, regardless of the other patterns.
            if let Err(error) = pattern::compile(largest.0) {
                report(largest, error);
            }
            let message = format!(
                "the patterns of this version add up to more than the limit of {PATTERN_RANGES} ranges of characters; the largest here is `{}`",
                shorten(largest.0, describe::MAX_TEXT_CHARS)
            );
            return Err(Violation::other(
                &largest.1,
                message,
                pattern::TOO_LARGE_HELP,
            ));
        }
        self.ranges = sum;
        for (_, occurrence) in uncompiled {
            match pattern::compile(occurrence.0) {
                Ok(regex) => _ = self.compiled.insert(occurrence.0.to_owned(), regex),
                Err(error) => report(occurrence, error),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::PatternSet;
    use crate::schema::{Draft, Schema};

    fn compile(patterns: &mut PatternSet, texts: impl Iterator<Item = String>) -> Schema {
        let each = (0..)
            .zip(texts)
            .map(|(n, text)| (format!("p{n}"), json!({"pattern": text})));
        let schema = json!({"properties": each.collect::<Map<_, _>>()});
        Schema::compile_with(&schema, Draft::Draft7, patterns).unwrap()
    }

    #[test]
    fn patterns_over_the_limit_are_not_compiled() {
        let mut patterns = PatternSet::default();
        let schema = compile(
            &mut patterns,
            (0..500).map(|n| format!(r"^\p{{L}}{{1,60}}x{n}$")),
        );
        assert!(patterns.compiled.is_empty());
        assert!(
            schema.violations(&json!({}))[0]
                .message
                .contains("limit of 2000000 ranges")
        );
    }

    #[test]
    fn schemas_share_the_limit_and_each_pattern_counts_once() {
        let mut patterns = PatternSet::default();
        let mut is_over = |letter: char| {
            let texts = (0..32).map(|n| format!("{letter}{n}a{{20000}}"));
            compile(&mut patterns, texts).exceeded_limit().is_some()
        };
        assert_eq!(['a', 'a', 'b'].map(&mut is_over), [false, false, true]);
        assert_eq!(patterns.compiled.len(), 32);
    }
}
