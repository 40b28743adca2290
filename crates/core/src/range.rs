//! Version ranges, parsed and matched exactly as Helm does it, including its quirks.

use std::{fmt, str::FromStr, sync::LazyLock};

use regex::Regex;

use crate::{ParseError, Version, limits};

/// A version range: alternatives joined by `||`, each a list of comparisons that must all match.
#[derive(Clone)]
pub struct Range {
    text: String,
    alternatives: Vec<Vec<Comparison>>,
}

impl_as_string!(Range);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Greater,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Tilde,
    Caret,
}

/// Longer operators come first, so that the first matching prefix is the right one.
const OPERATORS: [(&str, Operator); 11] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::GreaterOrEqual),
    ("=>", Operator::GreaterOrEqual),
    ("<=", Operator::LessOrEqual),
    ("=<", Operator::LessOrEqual),
    ("~>", Operator::Tilde),
    ("=", Operator::Equal),
    (">", Operator::Greater),
    ("<", Operator::Less),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

/// The first part of a version that is a wildcard or is omitted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wildcard {
    Major,
    Minor,
    Patch,
    Absent,
}

#[derive(Clone)]
struct Comparison {
    operator: Operator,
    /// Wildcard and omitted parts are zero.
    bound: Version,
    wildcard: Wildcard,
}

impl Range {
    /// Returns the range that matches every version except prereleases.
    pub fn any() -> Self {
        let comparison = Comparison {
            operator: Operator::Equal,
            bound: Version::new(0, 0, 0),
            wildcard: Wildcard::Major,
        };
        Self {
            text: "*".to_owned(),
            alternatives: vec![vec![comparison]],
        }
    }

    /// Returns a range that matches no version. It represents a requirement that can't be parsed.
    pub fn unsatisfiable() -> Self {
        "<0.0.0-0".parse().expect("a fixed range")
    }

    /// Returns the range that matches only `version`.
    pub fn exactly(version: &Version) -> Self {
        let comparison = Comparison {
            operator: Operator::Equal,
            bound: version.clone(),
            wildcard: Wildcard::Absent,
        };
        Self {
            text: format!("={version}"),
            alternatives: vec![vec![comparison]],
        }
    }

    pub fn matches(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|comparisons| {
            let allows_prereleases = || {
                comparisons
                    .iter()
                    .any(|comparison| comparison.bound.is_prerelease())
            };
            (!version.is_prerelease() || allows_prereleases())
                && comparisons
                    .iter()
                    .all(|comparison| comparison.matches(version))
        })
    }

    /// Returns whether `version` would match if the range allowed prereleases.
    pub fn matches_with_prereleases(&self, version: &Version) -> bool {
        let matches = |version: &Version| {
            (self.alternatives.iter()).any(|comparisons| {
                comparisons
                    .iter()
                    .all(|comparison| comparison.matches(version))
            })
        };
        matches(version) || matches(&version.release())
    }

    /// Returns the stable versions at and next to each bound. If two ranges differ, they differ on
    /// a boundary version of one of them.
    pub fn boundary_versions(&self) -> Vec<Version> {
        let neighbours = |comparison: &Comparison| {
            let (major, minor, patch) = (
                comparison.bound.major(),
                comparison.bound.minor(),
                comparison.bound.patch(),
            );
            [
                (0, 0, 0),
                (major, minor.saturating_sub(1), 0),
                (major, minor, patch.saturating_sub(1)),
                (major, minor, patch),
                (major, minor, patch.saturating_add(1)),
                (major, minor.saturating_add(1), 0),
                (major.saturating_add(1), 0, 0),
            ]
            .map(|(major, minor, patch)| Version::new(major, minor, patch))
        };
        self.alternatives
            .iter()
            .flatten()
            .flat_map(neighbours)
            .collect()
    }

    /// Returns the version, if the range is written as one exact version.
    pub fn exact(&self) -> Option<&Version> {
        let [comparisons] = self.alternatives.as_slice() else {
            return None;
        };
        let [comparison] = comparisons.as_slice() else {
            return None;
        };
        (comparison.operator == Operator::Equal && comparison.wildcard == Wildcard::Absent)
            .then_some(&comparison.bound)
    }
}

impl FromStr for Range {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        const EXPECTED: &str = "a valid range";
        let invalid = |help: &str| ParseError::new(text, EXPECTED, help);
        if text.len() > limits::REFERENCE_BYTES {
            return Err(ParseError::too_long(
                text,
                EXPECTED,
                limits::REFERENCE_BYTES,
            ));
        }
        let text = if text.is_empty() { "*" } else { text };
        let alternatives = expand_hyphen_ranges(text)
            .split("||")
            .map(parse_alternative)
            .collect::<Option<_>>()
            .ok_or_else(|| {
                invalid("write a range such as ~1.0, ^1, 1.x, >=1 <3, 1 - 2 or 1.x || 2.x")
            })?;
        Ok(Self {
            text: text.to_owned(),
            alternatives,
        })
    }
}

impl PartialEq for Range {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// Rewrites `A - B` as two comparisons.
///
/// Helm does this by text substitution, treats `|` as a digit, and removes the space before `A`. As
/// a result `>0.1 1 - 2` and `1 - 2||3 - 4` are malformed, both in Helm and here.
fn expand_hyphen_ranges(text: &str) -> String {
    static HYPHEN_RANGE: LazyLock<Regex> = LazyLock::new(|| {
        let (number, word, space) = ("[0-9xX*|]+", "[0-9A-Za-z-]+", "[ \t\n\r\x0c]");
        let words = format!(r"{word}(?:\.{word})*");
        let end = format!(r"(v?{number}(?:\.{number}){{0,2}}(?:-{words})?(?:\+{words})?)");
        Regex::new(&format!("{space}*{end}{space}+-{space}+{end}{space}*"))
            .expect("a fixed pattern")
    });
    // Compiling the pattern takes far longer than parsing a range such as `>=1.19-0`.
    let ends_with_hyphen = |word: &str| word.ends_with('-');
    if !text.split_ascii_whitespace().any(ends_with_hyphen) {
        return text.to_owned();
    }
    HYPHEN_RANGE.replace_all(text, ">= $1, <= $2 ").into_owned()
}

fn skip_space(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_whitespace())
}

fn parse_alternative(text: &str) -> Option<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    let mut rest = skip_space(text);
    loop {
        let (operator, after) = OPERATORS
            .iter()
            .find_map(|(symbol, operator)| Some((*operator, rest.strip_prefix(symbol)?)))
            .unwrap_or((Operator::Equal, rest));
        let after = skip_space(after);
        let end = after.find(|c: char| c == ',' || c.is_ascii_whitespace());
        let (word, after) = after.split_at(end.unwrap_or(after.len()));
        comparisons.push(Comparison::parse(operator, word)?);
        rest = skip_space(after);
        if rest.is_empty() {
            return Some(comparisons);
        }
        rest = skip_space(rest.strip_prefix(',').unwrap_or(rest));
    }
}

impl Comparison {
    fn parse(operator: Operator, word: &str) -> Option<Self> {
        let word = word.strip_prefix('v').unwrap_or(word);
        let (core, suffix) = word.split_at(word.find(['-', '+']).unwrap_or(word.len()));
        let parts: Vec<&str> = core.split('.').collect();
        let is_part =
            |part: &&str| !part.is_empty() && part.bytes().all(|b| b"0123456789xX*|".contains(&b));
        if parts.len() > 3 || !parts.iter().all(is_part) {
            return None;
        }
        let specified = parts
            .iter()
            .take_while(|part| !matches!(**part, "x" | "X" | "*"))
            .count();
        let numbers = if specified == 0 {
            "0".to_owned()
        } else {
            parts[..specified].join(".")
        };
        Some(Self {
            operator,
            bound: Version::parse_loosely(&format!("{numbers}{suffix}")).ok()?,
            wildcard: [
                Wildcard::Major,
                Wildcard::Minor,
                Wildcard::Patch,
                Wildcard::Absent,
            ][specified],
        })
    }

    fn matches(&self, version: &Version) -> bool {
        let bound = &self.bound;
        let major_minor = |version: &Version| (version.major(), version.minor());
        let same_major = version.major() == bound.major();
        let same_minor = major_minor(version) == major_minor(bound);
        match (self.operator, self.wildcard) {
            (Operator::Less, _) => version < bound,
            (Operator::GreaterOrEqual, _) => version >= bound,

            (Operator::Greater, Wildcard::Minor) => version.major() > bound.major(),
            (Operator::Greater, Wildcard::Patch) => major_minor(version) > major_minor(bound),
            (Operator::Greater, _) => version > bound,

            (Operator::LessOrEqual, Wildcard::Absent) => version <= bound,
            (Operator::LessOrEqual, Wildcard::Minor) => version.major() <= bound.major(),
            (Operator::LessOrEqual, _) => major_minor(version) <= major_minor(bound),

            (Operator::NotEqual, Wildcard::Minor) => !same_major,
            (Operator::NotEqual, Wildcard::Patch) => {
                !same_minor || version.prerelease() != bound.prerelease()
            }
            (Operator::NotEqual, _) => version != bound,

            (Operator::Equal, Wildcard::Absent) => version == bound,
            _ if version < bound => false,
            (_, Wildcard::Minor) => same_major,

            (Operator::Caret, _) if bound.major() > 0 => same_major,
            (Operator::Caret, wildcard) if bound.minor() > 0 || wildcard == Wildcard::Patch => {
                same_minor
            }
            (Operator::Caret, _) => version.release() == bound.release(),

            (_, Wildcard::Patch) => same_minor,
            _ => same_minor || bound.release() == Version::new(0, 0, 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::{Range, Version};

    #[derive(Deserialize)]
    struct HelmResults {
        sets: Vec<Vec<String>>,
        cases: Vec<Case>,
    }

    #[derive(Deserialize)]
    struct Case {
        range: String,
        set: usize,
        invalid: bool,
        matches: Vec<String>,
    }

    #[test]
    fn matches_the_same_versions_as_helm() {
        let results: HelmResults =
            serde_json::from_str(include_str!("../tests/data/ranges.json")).unwrap();
        assert_eq!(results.cases.len(), 245);
        for mut case in results.cases {
            let range = case.range.parse::<Range>();
            assert_eq!(range.is_err(), case.invalid, "{:?}", case.range);
            let Ok(range) = range else { continue };
            let mut matches = results.sets[case.set].clone();
            matches.retain(|text| range.matches(&Version::parse_loosely(text).unwrap()));
            matches.sort();
            case.matches.sort();
            assert_eq!(matches, case.matches, "{:?}", case.range);
        }
    }

    #[test]
    fn only_a_complete_version_is_exact() {
        let exact = |text: &str| {
            text.parse::<Range>()
                .unwrap()
                .exact()
                .map(Version::to_string)
        };
        assert_eq!(exact("1.2.3").as_deref(), Some("1.2.3"));
        assert_eq!(exact("= v1.2.3-rc.1").as_deref(), Some("1.2.3-rc.1"));
        assert_eq!(exact("=1.2"), None);
        assert_eq!(exact("1.2.3 || 1.2.4"), None);
    }
}
