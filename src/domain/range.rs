//! Version ranges, read exactly as Helm reads them, quirks included.

use std::{fmt, str::FromStr, sync::LazyLock};

use regex::Regex;

use super::{Invalid, Version, limits};

/// Alternatives joined by `||`, each a list of comparisons that all have to hold.
#[derive(Clone)]
pub(crate) struct Range {
    text: String,
    alternatives: Vec<Vec<Comparison>>,
}

string_form!(Range);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    Below,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings come first, so that the first that fits is the right one.
const OPERATORS: [(&str, Operator); 11] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    ("=", Operator::Equal),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

/// The first part of a version that is a wildcard or is left out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    Major,
    Minor,
    Patch,
    Nothing,
}

#[derive(Clone)]
struct Comparison {
    operator: Operator,
    /// Open parts are zero.
    bound: Version,
    open: Open,
}

impl Range {
    /// The range of every release.
    pub(crate) fn any() -> Self {
        let comparison = Comparison {
            operator: Operator::Equal,
            bound: Version::new(0, 0, 0),
            open: Open::Major,
        };
        Self {
            text: "*".to_owned(),
            alternatives: vec![vec![comparison]],
        }
    }

    /// The range that holds no version. It stands for a requirement that can't be read.
    pub(crate) fn nothing() -> Self {
        "<0.0.0-0".parse().expect("a fixed range")
    }

    /// The range that holds `version` alone.
    pub(crate) fn exactly(version: &Version) -> Self {
        let comparison = Comparison {
            operator: Operator::Equal,
            bound: version.clone(),
            open: Open::Nothing,
        };
        Self {
            text: format!("={version}"),
            alternatives: vec![vec![comparison]],
        }
    }

    pub(crate) fn matches(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|all| {
            let wants_prereleases = || all.iter().any(|one| one.bound.is_prerelease());
            (!version.is_prerelease() || wants_prereleases())
                && all.iter().all(|one| one.holds(version))
        })
    }

    /// Whether `version` would match if the range asked for prereleases.
    pub(crate) fn spans(&self, version: &Version) -> bool {
        let holds = |version: &Version| {
            (self.alternatives.iter()).any(|all| all.iter().all(|one| one.holds(version)))
        };
        holds(version) || holds(&version.release())
    }

    /// The releases at and next to each bound. If two ranges differ, they do at an edge of one.
    pub(crate) fn edges(&self) -> Vec<Version> {
        let around = |one: &Comparison| {
            let (major, minor, patch) = (one.bound.major(), one.bound.minor(), one.bound.patch());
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
            .flat_map(around)
            .collect()
    }

    /// The one version that the range names, if it is written as one.
    pub(crate) fn exact(&self) -> Option<&Version> {
        let [all] = self.alternatives.as_slice() else {
            return None;
        };
        let [one] = all.as_slice() else { return None };
        (one.operator == Operator::Equal && one.open == Open::Nothing).then_some(&one.bound)
    }
}

impl FromStr for Range {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const WHAT: &str = "a valid range";
        let invalid = |help: &str| Invalid::new(text, WHAT, help);
        if text.len() > limits::REFERENCE_BYTES {
            return Err(Invalid::too_long(text, WHAT, limits::REFERENCE_BYTES));
        }
        let text = if text.is_empty() { "*" } else { text };
        let alternatives = without_hyphens(text)
            .split("||")
            .map(parse_alternative)
            .collect::<Option<_>>()
            .ok_or_else(|| invalid("write it like ~1.0, ^1, 1.x, >=1 <3, 1 - 2 or 1.x || 2.x"))?;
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

/// Turns `A - B` into two comparisons.
///
/// Helm does this on the text, takes `|` for a digit, and swallows the space before `A`. So
/// `>0.1 1 - 2` and `1 - 2||3 - 4` come out malformed, there and here.
fn without_hyphens(text: &str) -> String {
    static SPAN: LazyLock<Regex> = LazyLock::new(|| {
        let (number, word, space) = ("[0-9xX*|]+", "[0-9A-Za-z-]+", "[ \t\n\r\x0c]");
        let words = format!(r"{word}(?:\.{word})*");
        let end = format!(r"(v?{number}(?:\.{number}){{0,2}}(?:-{words})?(?:\+{words})?)");
        Regex::new(&format!("{space}*{end}{space}+-{space}+{end}{space}*"))
            .expect("a fixed pattern")
    });
    if !text.contains('-') {
        return text.to_owned();
    }
    SPAN.replace_all(text, ">= $1, <= $2 ").into_owned()
}

fn skip_space(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_whitespace())
}

fn parse_alternative(text: &str) -> Option<Vec<Comparison>> {
    let mut all = Vec::new();
    let mut rest = skip_space(text);
    loop {
        let (operator, after) = OPERATORS
            .iter()
            .find_map(|(sign, operator)| Some((*operator, rest.strip_prefix(sign)?)))
            .unwrap_or((Operator::Equal, rest));
        let after = skip_space(after);
        let end = after.find(|c: char| c == ',' || c.is_ascii_whitespace());
        let (word, after) = after.split_at(end.unwrap_or(after.len()));
        all.push(Comparison::parse(operator, word)?);
        rest = skip_space(after);
        if rest.is_empty() {
            return Some(all);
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
        let given = parts
            .iter()
            .take_while(|part| !matches!(**part, "x" | "X" | "*"))
            .count();
        let numbers = if given == 0 {
            "0".to_owned()
        } else {
            parts[..given].join(".")
        };
        Some(Self {
            operator,
            bound: Version::parse_loosely(&format!("{numbers}{suffix}")).ok()?,
            open: [Open::Major, Open::Minor, Open::Patch, Open::Nothing][given],
        })
    }

    fn holds(&self, version: &Version) -> bool {
        let bound = &self.bound;
        let line = |of: &Version| (of.major(), of.minor());
        let same_major = version.major() == bound.major();
        let same_line = line(version) == line(bound);
        match (self.operator, self.open) {
            (Operator::Below, _) => version < bound,
            (Operator::AtLeast, _) => version >= bound,

            (Operator::Above, Open::Minor) => version.major() > bound.major(),
            (Operator::Above, Open::Patch) => line(version) > line(bound),
            (Operator::Above, _) => version > bound,

            (Operator::AtMost, Open::Nothing) => version <= bound,
            (Operator::AtMost, Open::Minor) => version.major() <= bound.major(),
            (Operator::AtMost, _) => line(version) <= line(bound),

            (Operator::NotEqual, Open::Minor) => !same_major,
            (Operator::NotEqual, Open::Patch) => {
                !same_line || version.prerelease() != bound.prerelease()
            }
            (Operator::NotEqual, _) => version != bound,

            (Operator::Equal, Open::Nothing) => version == bound,
            _ if version < bound => false,
            (_, Open::Minor) => same_major,

            (Operator::Caret, _) if bound.major() > 0 => same_major,
            (Operator::Caret, open) if bound.minor() > 0 || open == Open::Patch => same_line,
            (Operator::Caret, _) => version.release() == bound.release(),

            (_, Open::Patch) => same_line,
            _ => same_line || bound.release() == Version::new(0, 0, 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::{Range, Version};

    #[derive(Deserialize)]
    struct Answers {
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
    fn gives_the_answers_that_helm_gives() {
        let answers: Answers =
            serde_json::from_str(include_str!("../../tests/data/ranges.json")).unwrap();
        assert_eq!(answers.cases.len(), 245);
        for mut case in answers.cases {
            let range = case.range.parse::<Range>();
            assert_eq!(range.is_err(), case.invalid, "{:?}", case.range);
            let Ok(range) = range else { continue };
            let mut matches = answers.sets[case.set].clone();
            matches.retain(|text| range.matches(&Version::parse_loosely(text).unwrap()));
            matches.sort();
            case.matches.sort();
            assert_eq!(matches, case.matches, "{:?}", case.range);
        }
    }

    #[test]
    fn only_a_whole_version_is_exact() {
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
