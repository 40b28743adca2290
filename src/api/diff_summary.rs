//! Summarizes a comparison in words, so that `check`, `diff` and the comparison page agree.

use crate::analysis::diff::{Bump, Diff, Severity};

/// Names a version's changes by the most severe of them.
pub(crate) fn describe_changes(most_severe: Option<Severity>) -> &'static str {
    match most_severe {
        Some(Severity::Breaking) => "breaking changes",
        Some(Severity::Likely | Severity::Unknown) => "possibly breaking changes",
        Some(Severity::Feature) => "new features",
        Some(Severity::Fix) => "compatible changes",
        None => "no interface changes found",
    }
}

/// Returns a sentence that says what changed and which bump that needs. `format_bump` writes the
/// name of a bump.
pub(crate) fn summarize_diff(diff: &Diff, format_bump: impl Fn(Bump) -> String) -> String {
    let most_severe = diff.changes.iter().map(Severity::of).min();
    let (changes, bump) = (
        describe_changes(most_severe),
        format_bump(diff.required_bump),
    );
    match most_severe {
        Some(Severity::Likely | Severity::Unknown) => format!(
            "Overall: {changes}, which need a {} bump if they break users, and a {bump} bump if not.",
            format_bump(Bump::Major)
        ),
        Some(Severity::Breaking | Severity::Feature) => {
            format!("Overall: {changes}, which need a {bump} bump.")
        }
        Some(Severity::Fix) | None => format!("Overall: {changes}, so a {bump} bump is enough."),
    }
}
