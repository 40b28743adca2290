//! Translates and compiles patterns. They are written for Go's RE2 syntax, which differs slightly
//! from that of the `regex` crate.

use std::fmt::Display;

use charthouse_core::limits::{self, REGEX_BYTES};
use regex::{Regex, RegexBuilder};
use regex_syntax::{
    hir::{Class, Hir, HirKind},
    utf8::Utf8Sequences,
};

/// The minimum cost of a pattern, since even the shortest one has its own tables.
const MIN_RANGES: usize = 400;

/// The reason why a pattern is invalid, and how to fix it.
pub(super) type PatternError = (String, &'static str);

/// Compiles a pattern as the validator does. The result's `as_str` is the translated pattern.
pub fn regex(pattern: &str) -> Option<Regex> {
    compile(pattern).ok()
}

/// Compiles an RE2 pattern.
pub(super) fn compile(pattern: &str) -> Result<Regex, PatternError> {
    let built = RegexBuilder::new(&translate(pattern))
        .size_limit(REGEX_BYTES)
        .build();
    built.map_err(|error| match error {
        regex::Error::CompiledTooBig(_) => (
            format!(
                "it compiles to more than the limit of {}",
                limits::format_size(REGEX_BYTES)
            ),
            TOO_LARGE_HELP,
        ),
        other => malformed(other),
    })
}

pub(super) const TOO_LARGE_HELP: &str =
    "use smaller repetition counts, and `maxLength` to bound the length";

fn malformed(error: impl Display) -> PatternError {
    let report = error.to_string();
    let reason = report.rsplit("error: ").next().unwrap_or_default();
    let help = r"use RE2 syntax: no lookaround, no backreferences, and `\x{41}` for `\u0041`";
    (reason.to_owned(), help)
}

/// Counts the character ranges that an RE2 pattern would compile to. This only parses the pattern,
/// which is fast.
pub(super) fn count_ranges(pattern: &str) -> Result<usize, PatternError> {
    let parsed = regex_syntax::parse(&translate(pattern)).map_err(malformed)?;
    Ok(count_hir_ranges(&parsed).max(MIN_RANGES))
}

fn count_hir_ranges(part: &Hir) -> usize {
    let inside = (part.kind().subs().iter().map(count_hir_ranges)).fold(0, usize::saturating_add);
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

/// Translates an RE2 pattern to the syntax of the `regex` crate.
pub fn translate(pattern: &str) -> String {
    let mut out = String::new();
    let mut rest = pattern;
    while let Some(character) = take(&mut rest) {
        match character {
            '\\' if rest.starts_with('Q') => {
                let (literal, after) = rest[1..].split_once(r"\E").unwrap_or((&rest[1..], ""));
                out.push_str(&regex::escape(literal));
                rest = after;
            }
            '\\' => _ = translate_escape(&mut rest, &mut out),
            '[' => translate_class(&mut rest, &mut out),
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

/// Returns whether `rest`, which follows a brace, completes `{n}`, `{n,}` or `{n,m}`. In RE2 any
/// other brace is an ordinary character.
fn starts_repetition(rest: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    let after = rest.trim_start_matches(digit);
    let after = after.strip_prefix(',').unwrap_or(after);
    rest.starts_with(digit) && after.trim_start_matches(digit).starts_with('}')
}

/// Translates what follows a backslash, and returns whether it represents a single character.
fn translate_escape(rest: &mut &str, out: &mut String) -> bool {
    let Some(character) = take(rest) else {
        out.push('\\');
        return false;
    };
    // RE2's shorthand classes match only ASCII.
    let class = match character {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        's' => r"[\t\n\f\r ]",
        'S' => r"[^\t\n\f\r ]",
        'b' => r"(?-u:\b)",
        'B' => r"(?-u:\B)",
        // Any other digit on its own would be a backreference.
        '0'..='7' if character == '0' || rest.starts_with(|next: char| next.is_digit(8)) => {
            let more = rest.chars().take(2).take_while(|next| next.is_digit(8));
            let (digits, after) = rest.split_at(more.count());
            let code = u32::from_str_radix(&format!("{character}{digits}"), 8);
            out.push_str(&format!(r"\x{{{:x}}}", code.unwrap_or_default()));
            *rest = after;
            return true;
        }
        'p' | 'P' if rest.starts_with("{^") => {
            let (name, after) = rest[2..].split_at(rest.find('}').unwrap_or(1) - 1);
            out.extend([if character == 'p' { r"\P{" } else { r"\p{" }, name]);
            *rest = after;
            return false;
        }
        // RE2 has no such escapes, so substitute one that the `regex` crate rejects.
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

/// Translates a character class after its `[`. RE2 has no nested classes or set operators.
fn translate_class(rest: &mut &str, out: &mut String) {
    out.push('[');
    if rest.starts_with('^') {
        out.extend(take(rest));
    }
    let mut first = true;
    while !rest.is_empty() && (first || !rest.starts_with(']')) {
        first = false;
        if translate_class_member(rest, out) && rest.starts_with('-') && !rest.starts_with("-]") {
            out.extend(take(rest));
            translate_class_member(rest, out);
        }
    }
    out.extend(take(rest));
}

/// Translates one member of a class, and returns whether it can start a range.
fn translate_class_member(rest: &mut &str, out: &mut String) -> bool {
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
        Some('\\') => return translate_escape(rest, out),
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
        for (pattern, matching, not_matching) in [
            (r"^\d+$", "12", "١٢"),
            (r"^[\w-.]+$", "a-b.c", "é"),
            (r"^{{.*}}$", "{{ a }}", "a"),
            (r"^a{2}b{,1}$", "aab{,1}", "aab"),
            (r"^[][&&]+$", "[]&", "a"),
            (r"^[a-c-e]$", "-", "d"),
            (r"^[[:alpha:]\x41-\x{43}]\pL\p{Greek}$", "aéα", "1éα"),
            (r"^\Qa.b\E\<$", "a.b<", "axb<"),
            (r"^\141[\0-\10]\p{^Greek}\B-", "a\x01é-", "a\x01α-"),
            (r"(?i)\bok\b", "is OK", "book"),
        ] {
            let regex = compile(pattern).unwrap();
            assert!(
                regex.is_match(matching) && !regex.is_match(not_matching),
                "{pattern}"
            );
        }
    }

    #[test]
    fn rejects_lookaround_and_huge_patterns() {
        assert!(compile("^(?!a)").unwrap_err().0.contains("look-around"));
        assert!(
            compile(r"(\pL{1000}){1000}")
                .unwrap_err()
                .0
                .contains("limit of 4 MiB")
        );
    }
}
