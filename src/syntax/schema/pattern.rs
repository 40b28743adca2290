//! Patterns are written for Go's RE2, which differs from the `regex` crate in small ways.

use std::fmt::Display;

use regex::{Regex, RegexBuilder};
use regex_syntax::{
    hir::{Class, Hir, HirKind},
    utf8::Utf8Sequences,
};

use crate::domain::limits::{self, REGEX_BYTES};

/// What even the shortest pattern counts as, since each has tables of its own.
const LEAST_RANGES: usize = 400;

/// What is wrong with a pattern, and how to fix that.
pub(super) type Fault = (String, &'static str);

/// A pattern as the validator reads it. Its `as_str` is in the syntax of the `regex` crate.
pub(crate) fn regex(pattern: &str) -> Option<Regex> {
    compile(pattern).ok()
}

/// Compiles an RE2 pattern.
pub(super) fn compile(pattern: &str) -> Result<Regex, Fault> {
    let built = RegexBuilder::new(&translate(pattern))
        .size_limit(REGEX_BYTES)
        .build();
    built.map_err(|error| match error {
        regex::Error::CompiledTooBig(_) => (
            format!(
                "it compiles to more than the limit of {}",
                limits::size(REGEX_BYTES)
            ),
            SHORTEN,
        ),
        other => malformed(other),
    })
}

pub(super) const SHORTEN: &str =
    "use smaller repetition counts, and `maxLength` to bound the length";

fn malformed(error: impl Display) -> Fault {
    let report = error.to_string();
    let reason = report.rsplit("error: ").next().unwrap_or_default();
    let help = r"use RE2 syntax: no lookaround, no backreferences, and `\x{41}` for `\u0041`";
    (reason.to_owned(), help)
}

/// The ranges of characters that an RE2 pattern would compile to. It is only parsed, which is quick.
pub(super) fn ranges(pattern: &str) -> Result<usize, Fault> {
    let parsed = regex_syntax::parse(&translate(pattern)).map_err(malformed)?;
    Ok(ranges_in(&parsed).max(LEAST_RANGES))
}

fn ranges_in(part: &Hir) -> usize {
    let inside = (part.kind().subs().iter().map(ranges_in)).fold(0, usize::saturating_add);
    match part.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Bytes(class)) => class.ranges().len(),
        HirKind::Class(Class::Unicode(class)) => (class.iter())
            .map(|range| Utf8Sequences::new(range.start(), range.end()).count())
            .sum(),
        HirKind::Repetition(repeated) => {
            let times = repeated.max.unwrap_or(repeated.min).max(1);
            inside.saturating_add(1).saturating_mul(times as usize)
        }
        _ => inside.saturating_add(1),
    }
}

/// The same pattern in the syntax of the `regex` crate.
pub(super) fn translate(pattern: &str) -> String {
    let mut out = String::new();
    let mut rest = pattern;
    while let Some(character) = take(&mut rest) {
        match character {
            '\\' if rest.starts_with('Q') => {
                let (literal, after) = rest[1..].split_once(r"\E").unwrap_or((&rest[1..], ""));
                out.push_str(&regex::escape(literal));
                rest = after;
            }
            '\\' => _ = escape(&mut rest, &mut out),
            '[' => class(&mut rest, &mut out),
            '{' if !starts_repetition(rest) => out.push_str(r"\{"),
            _ => out.push(character),
        }
    }
    out
}

fn take(rest: &mut &str) -> Option<char> {
    let mut characters = rest.chars();
    let first = characters.next();
    *rest = characters.as_str();
    first
}

/// In RE2, a brace that starts no `{n}`, `{n,}` or `{n,m}` is an ordinary character.
fn starts_repetition(rest: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    let after = rest.trim_start_matches(digit);
    let after = after.strip_prefix(',').unwrap_or(after);
    rest.starts_with(digit) && after.trim_start_matches(digit).starts_with('}')
}

/// Translates what follows a backslash, and tells whether it stands for a single character.
fn escape(rest: &mut &str, out: &mut String) -> bool {
    let Some(character) = take(rest) else {
        out.push('\\');
        return false;
    };
    // RE2's shorthand classes are ASCII only.
    let class = match character {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        's' => r"[\t\n\f\r ]",
        'S' => r"[^\t\n\f\r ]",
        'b' => r"(?-u:\b)",
        // RE2 has no such escapes, and the `regex` crate refuses this one in their place.
        'u' | 'U' => r"\q",
        '<' | '>' => {
            out.push(character);
            return true;
        }
        _ => {
            out.extend(['\\', character]);
            let length = match character {
                'p' | 'P' | 'x' if rest.starts_with('{') => {
                    rest.find('}').map_or(rest.len(), |end| end + 1)
                }
                'p' | 'P' => 1,
                'x' => 2,
                _ => 0,
            };
            let (argument, after) = rest.split_at(rest.floor_char_boundary(length));
            out.push_str(argument);
            *rest = after;
            return !matches!(character, 'p' | 'P');
        }
    };
    out.push_str(class);
    false
}

/// Translates a class after its `[`. RE2 has no nested classes and no set operators.
fn class(rest: &mut &str, out: &mut String) {
    out.push('[');
    if rest.starts_with('^') {
        out.extend(take(rest));
    }
    let mut first = true;
    while !rest.is_empty() && (first || !rest.starts_with(']')) {
        first = false;
        if member(rest, out) && rest.starts_with('-') && !rest.starts_with("-]") {
            out.extend(take(rest));
            member(rest, out);
        }
    }
    out.extend(take(rest));
}

/// Translates one member of a class, and tells whether it can start a range.
fn member(rest: &mut &str, out: &mut String) -> bool {
    if let Some(named) = rest.strip_prefix("[:")
        && let Some(after) = named
            .trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '^')
            .strip_prefix(":]")
    {
        out.push_str(&rest[..rest.len() - after.len()]);
        *rest = after;
        return false;
    }
    match take(rest) {
        Some('\\') => return escape(rest, out),
        Some(special @ ('[' | ']' | '&' | '~' | '-' | '^')) => out.extend(['\\', special]),
        other => out.extend(other),
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_re2_does() {
        for (pattern, yes, no) in [
            (r"^\d+$", "12", "١٢"),
            (r"^[\w-.]+$", "a-b.c", "é"),
            (r"^{{.*}}$", "{{ a }}", "a"),
            (r"^a{2}b{,1}$", "aab{,1}", "aab"),
            (r"^[][&&]+$", "[]&", "a"),
            (r"^[a-c-e]$", "-", "d"),
            (r"^[[:alpha:]\x41-\x{43}]\pL\p{Greek}$", "aéα", "1éα"),
            (r"^\Qa.b\E\<$", "a.b<", "axb<"),
            (r"(?i)\bok\b", "is OK", "book"),
        ] {
            let regex = compile(pattern).unwrap();
            assert!(regex.is_match(yes) && !regex.is_match(no), "{pattern}");
        }
    }

    #[test]
    fn refuses_lookaround_and_huge_patterns() {
        assert!(compile("^(?!a)").unwrap_err().0.contains("look-around"));
        assert!(
            compile(r"(\pL{1000}){1000}")
                .unwrap_err()
                .0
                .contains("limit of 4 MiB")
        );
    }
}
