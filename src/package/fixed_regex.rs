//! Compiles the regular expressions that are written in the source code.

use regex::Regex;

pub(crate) fn fixed_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a pattern in the source code is valid")
}
