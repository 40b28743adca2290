//! Reads which release a heading is about, and whether a text is about upgrading.

use std::sync::LazyLock;

use charthouse_core::{Name, Version};
use regex::Regex;

use crate::package::fixed_regex::fixed_regex;

/// A heading that has only these words before its number names a version of the package itself.
const LEADING_WORDS: &str = "a an breaking change changelog changes chart existing for from guide helm in \
    major migrate migrating migration new notes release the to update updating upgrade upgrading version versions";

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r"\bv?[0-9]+(?:\.(?:[0-9]+|x+|\*)){1,2}(?:-[0-9a-z][0-9a-z.]*)?|\bv[0-9]+\b")
});
static ARROW: LazyLock<Regex> = LazyLock::new(|| fixed_regex(r"\bto\b|->|=>|→"));
static ABOUT_UPGRADING: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?i-u)upgrad|migrat|breaking|action required"));
static BREAK: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r"(?i-u)(?:^|[ (\[*_])breaking|[a-z)]!: "));

pub(super) struct ReleaseHeading {
    /// The first release that the section applies to.
    pub(super) version: Version,
    /// False if the number may be that of another program, as in "Redis 7.0".
    pub(super) is_certain: bool,
}

/// Reads headings such as "1.2.0 (2024-05-01)", "To 2.0.0" and "From 4.x to 5.x".
pub(super) fn release_of(heading: &str, name: &Name) -> Option<ReleaseHeading> {
    let heading = heading.to_lowercase();
    let mut numbers = NUMBER.find_iter(&heading);
    let first = numbers.next()?;
    let before = heading[..first.start()].replace(name.as_str(), " ");
    let words = Vec::from_iter(before.split(|c: char| !c.is_alphabetic()));
    let is_leading = |word: &&str| LEADING_WORDS.split(' ').any(|known| known == *word);
    let second = (numbers.next()).filter(|second| {
        let between = &heading[first.end()..second.start()];
        ARROW.is_match(between) && between.split_whitespace().count() <= 3
    });
    let version = match second {
        Some(second) => lowest_version(second.as_str())?,
        None if words.contains(&"from") && !words.contains(&"to") && !before.contains('<') => {
            next_version(first.as_str())?
        }
        None => lowest_version(first.as_str())?,
    };
    Some(ReleaseHeading {
        version,
        is_certain: words.iter().filter(|word| !word.is_empty()).all(is_leading),
    })
}

fn without_wildcards(number: &str) -> &str {
    let wildcard = number.find(".x").or(number.find(".*"));
    &number[..wildcard.unwrap_or(number.len())]
}

fn lowest_version(number: &str) -> Option<Version> {
    Version::parse_loosely(without_wildcards(number)).ok()
}

/// Returns the lowest version above all that `number` stands for.
fn next_version(number: &str) -> Option<Version> {
    let last = lowest_version(number)?;
    let (major, minor, patch) = (last.major(), last.minor(), last.patch());
    Some(match without_wildcards(number).matches('.').count() {
        0 => Version::new(major.checked_add(1)?, 0, 0),
        1 => Version::new(major, minor.checked_add(1)?, 0),
        _ => Version::new(major, minor, patch.checked_add(1)?),
    })
}

pub(super) fn is_about_upgrading(heading: &str) -> bool {
    ABOUT_UPGRADING.is_match(heading)
}

/// Returns whether an entry in a list of changes marks itself as breaking.
pub(super) fn announces_break(entry: &str) -> bool {
    BREAK.is_match(entry)
}

#[cfg(test)]
mod tests {
    use super::release_of;

    #[test]
    fn a_heading_names_the_release_that_it_leads_to() {
        let name = "my-app".parse().unwrap();
        for (heading, expected) in [
            ("41.3.0", Some(("41.3.0", true))),
            ("[v1.2.0-rc.1] - 2024-05-01", Some(("1.2.0-rc.1", true))),
            ("my-app-2.1.0", Some(("2.1.0", true))),
            ("From 87.x to 88.x", Some(("88.0.0", true))),
            ("2.10.x -> 2.11.0", Some(("2.11.0", true))),
            ("3.0.0: update the proxy to 7.1", Some(("3.0.0", true))),
            ("4.3.*", Some(("4.3.0", true))),
            ("Upgrading to v3", Some(("3.0.0", true))),
            ("Upgrading from 5.x", Some(("6.0.0", true))),
            ("From chart versions < 3.0.0", Some(("3.0.0", true))),
            ("Redis 7.0", Some(("7.0.0", false))),
            ("Step 2", None),
        ] {
            let found = release_of(heading, &name)
                .map(|found| (found.version.to_string(), found.is_certain));
            let expected = expected.map(|(version, is_certain)| (version.to_owned(), is_certain));
            assert_eq!(found, expected, "{heading}");
        }
    }
}
