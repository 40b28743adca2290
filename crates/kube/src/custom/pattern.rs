//! The regular expressions of a schema, compiled once and within limits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use regex::bytes::{Regex, RegexBuilder};

const MAX_PATTERNS: usize = 256;
const MAX_PATTERN_BYTES: usize = 2048;
const MAX_COMPILED_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct Patterns(Mutex<HashMap<String, Option<Arc<Regex>>>>);

impl Patterns {
    /// Whether `text` surely doesn't match. Whatever is beyond the limits passes.
    ///
    /// Go's `\w` and `\d` cover only ASCII, so patterns are compiled without Unicode, which agrees
    /// with Go only on ASCII text.
    pub(super) fn refuses(&self, pattern: &str, text: &str) -> bool {
        text.is_ascii()
            && self
                .compiled(pattern)
                .is_some_and(|regex| !regex.is_match(text.as_bytes()))
    }

    fn compiled(&self, pattern: &str) -> Option<Arc<Regex>> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return None;
        }
        let mut compiled = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !compiled.contains_key(pattern) && compiled.len() < MAX_PATTERNS {
            let regex = means_the_same_in_go(pattern).then(|| {
                let mut builder = RegexBuilder::new(pattern);
                builder
                    .unicode(false)
                    .size_limit(MAX_COMPILED_BYTES)
                    .dfa_size_limit(MAX_COMPILED_BYTES);
                builder.build().ok().map(Arc::new)
            });
            compiled.insert(pattern.to_owned(), regex.flatten());
        }
        compiled.get(pattern)?.clone()
    }
}

/// Rust has nested classes, operations on classes, and `\<` and `\>`, where Go sees plain
/// characters.
fn means_the_same_in_go(pattern: &str) -> bool {
    let mut is_in_class = false;
    let mut bytes = pattern.bytes().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if matches!(bytes.next(), Some(b'<' | b'>')) => return false,
            b'[' if is_in_class && bytes.peek() == Some(&b':') => {
                _ = bytes.find(|byte| *byte == b']')
            }
            b'[' if is_in_class => return false,
            b'[' => is_in_class = true,
            b']' => is_in_class = false,
            b'&' | b'-' | b'~' if is_in_class && bytes.peek() == Some(&byte) => return false,
            _ => {}
        }
    }
    true
}
