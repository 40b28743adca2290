//! Finds the lines of a Markdown text that define a link, such as `[guide]: https://example.com`.

use std::sync::LazyLock;

use regex::Regex;

use super::fixed_regex::fixed_regex;

static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?m)^ {0,3}\[([^\]\n]+)\]:[ \t]*(\S+)"));

/// Returns the label of each definition, in lower case, and its target.
pub(crate) fn link_definitions(text: &str) -> impl Iterator<Item = (String, &str)> {
    DEFINITION.captures_iter(text).map(|found| {
        let (_, [label, target]) = found.extract();
        (label.to_lowercase(), target)
    })
}
