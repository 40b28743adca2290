//! Compiles the regular expressions that are written in this module's source code.

use regex::Regex;

pub(super) fn fixed_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a pattern in the source code is valid")
}
