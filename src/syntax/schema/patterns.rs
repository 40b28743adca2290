//! The patterns of one version's schemas. Each is compiled once, and all share one limit.

use std::collections::HashMap;

use jsonschema::PatternCache;
use regex::Regex;
use serde_json::Value;

use super::{Violation, describe, pattern, violation::MOST};
use crate::{domain::limits::PATTERN_RANGES, syntax::document::push};

/// The patterns that have been compiled so far.
#[derive(Default)]
pub(crate) struct Patterns {
    /// By their text as it is written.
    pub(super) compiled: HashMap<String, Regex>,
    /// The validator's own copies.
    pub(super) cache: PatternCache,
    ranges: usize,
}

/// A pattern, and the pointer to the first place where a schema has it.
pub(super) type Written<'a> = (&'a str, String);

/// Each different pattern of `subschemas`, which are pointers into `schema`.
pub(super) fn written<'a>(schema: &'a Value, subschemas: &[&str]) -> Vec<Written<'a>> {
    let mut found = Vec::new();
    for &pointer in subschemas {
        let Some(subschema) = schema.pointer(pointer) else {
            continue;
        };
        let own = subschema["pattern"].as_str();
        found.extend(own.map(|text| (text, push(pointer, "pattern"))));
        for (key, _) in subschema["patternProperties"]
            .as_object()
            .into_iter()
            .flatten()
        {
            found.push((key, push(&push(pointer, "patternProperties"), key)));
        }
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|(text, _)| seen.insert(*text));
    found
}

impl Patterns {
    /// Compiles `written`, and adds what is wrong with each to `violations`. If they would take
    /// the sum over its limit, they are only parsed, and the result says so.
    pub(super) fn add(
        &mut self,
        written: &[Written<'_>],
        violations: &mut Vec<Violation>,
    ) -> Result<(), Violation> {
        let mut report = |(text, at): &Written<'_>, (reason, help): pattern::Fault| {
            if violations.len() < MOST {
                let message = format!("the pattern `{}` is invalid: {reason}", describe::cut(text));
                violations.push(Violation::other(at, message, help));
            }
        };
        let mut new = Vec::new();
        for one in written
            .iter()
            .filter(|it| !self.compiled.contains_key(it.0))
        {
            match pattern::ranges(one.0) {
                Ok(ranges) => new.push((ranges, one)),
                Err(fault) => report(one, fault),
            }
        }
        let sum = (new.iter().map(|it| it.0)).fold(self.ranges, usize::saturating_add);
        if let Some(&(_, largest)) = new.iter().max_by_key(|it| it.0)
            && sum > PATTERN_RANGES
        {
            // One that is too large by itself is invalid, whatever the others add.
            if let Err(fault) = pattern::compile(largest.0) {
                report(largest, fault);
            }
            let message = format!(
                "the patterns of this version add up to more than the limit of {PATTERN_RANGES} ranges of characters; the largest here is `{}`",
                describe::cut(largest.0)
            );
            return Err(Violation::other(&largest.1, message, pattern::SHORTEN));
        }
        self.ranges = sum;
        for (_, one) in new {
            match pattern::compile(one.0) {
                Ok(regex) => _ = self.compiled.insert(one.0.to_owned(), regex),
                Err(fault) => report(one, fault),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::Patterns;
    use crate::syntax::schema::{Draft, Schema};

    fn compile(patterns: &mut Patterns, texts: impl Iterator<Item = String>) -> Schema {
        let each = (0..)
            .zip(texts)
            .map(|(n, text)| (format!("p{n}"), json!({"pattern": text})));
        let schema = json!({"properties": each.collect::<Map<_, _>>()});
        Schema::compile_with(&schema, Draft::Draft7, patterns).unwrap()
    }

    #[test]
    fn patterns_over_the_limit_are_not_compiled() {
        let mut patterns = Patterns::default();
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
    fn schemas_share_the_limit_and_pay_once_for_a_pattern() {
        let mut patterns = Patterns::default();
        let mut is_over = |letter: char| {
            let texts = (0..32).map(|n| format!("{letter}{n}a{{20000}}"));
            compile(&mut patterns, texts).excess().is_some()
        };
        assert_eq!(['a', 'a', 'b'].map(&mut is_over), [false, false, true]);
        assert_eq!(patterns.compiled.len(), 32);
    }
}
