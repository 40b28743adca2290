//! Formats the report for a terminal, and provides the wording that the other formats share.

use charthouse_core::Level;

use crate::{
    analysis::diff::{Change, Severity},
    api::describe_changes,
    authoring::{
        cases::Effect,
        check::{BumpAssessment, DependentType, NewVersion, OutputComparison, Report},
    },
    cli::output::{TextOutput, or_blank},
};

/// The maximum number of changes that are listed for one version.
pub(super) const MAX_CHANGES: usize = 15;

pub(super) fn describe(report: &Report, text: &mut TextOutput) {
    text.findings(&report.findings, &report.sources);
    if !report.versions.is_empty() {
        text.line(versions_title(report));
        let row = |version: &NewVersion| {
            let previous = version
                .previous
                .as_ref()
                .map(|previous| format!("after {previous}"));
            [
                label(version),
                or_blank(version.kind),
                version.path.clone(),
                or_blank(previous),
                or_blank(version.bump.as_ref().map(describe_bump)),
            ]
        };
        text.table("  ", report.versions.iter().map(row));
        text.line("");
    }
    for version in report
        .versions
        .iter()
        .filter(|version| !version.changes.is_empty())
    {
        text.line(format_args!("Changes in {}", label(version)));
        let row = |change: &Change| [Severity::of(change).title().to_owned(), change.summary()];
        text.table("  ", version.changes.iter().take(MAX_CHANGES).map(row));
        if let Some(more) = more_changes(version) {
            text.line(format_args!("  {more}"));
        }
        text.line("");
    }
    if !report.dependents.is_empty() {
        text.line("Dependent types");
        let row = |dependent: &DependentType| {
            let dependency = format!("depends on {} {}", dependent.on, dependent.range);
            [
                format!("{}:{}", dependent.name, dependent.version),
                dependency,
                describe_range_match(dependent),
            ]
        };
        text.table("  ", report.dependents.iter().map(row));
        text.line("");
    }
    for comparison in &report.rendered {
        text.line(format_args!(
            "Output of {}: {}",
            comparison_title(comparison),
            effect(comparison)
        ));
        for line in details(comparison).lines() {
            text.line(format_args!("  {line}"));
        }
        text.line("");
    }
    report.notes.iter().for_each(|note| text.line(note));
    text.line(summary_line(report));
}

pub(super) fn versions_title(report: &Report) -> &'static str {
    match report.publishes {
        true => "New versions",
        false => "New versions, once they reach the published branch",
    }
}

/// Describes what kind of changes a version has, and whether its number is sufficient for them.
pub(super) fn describe_bump(assessment: &BumpAssessment) -> String {
    match assessment {
        BumpAssessment::Sufficient(most_severe) => {
            format!(
                "{}; the version number is sufficient",
                describe_changes(*most_severe)
            )
        }
        BumpAssessment::Prerelease(most_severe) => {
            format!(
                "{}; a prerelease may change anything",
                describe_changes(*most_severe)
            )
        }
        BumpAssessment::Waived(most_severe) => {
            format!(
                "{}; the version number is accepted because the rule is waived or off",
                describe_changes(*most_severe)
            )
        }
        BumpAssessment::Breaking(version) => format!(
            "{}; number it {version}",
            describe_changes(Some(Severity::Breaking))
        ),
        BumpAssessment::PossiblyBreaking {
            if_breaking,
            otherwise,
        } => {
            let otherwise = otherwise
                .as_ref()
                .map(|version| format!(", and {version} if not"));
            format!(
                "{}; number it {if_breaking} if they break users{}",
                describe_changes(Some(Severity::Likely)),
                otherwise.unwrap_or_default()
            )
        }
        BumpAssessment::FeatureInPatch(version) => format!(
            "{}; number it {version}",
            describe_changes(Some(Severity::Feature))
        ),
    }
}

/// Describes which two outputs are compared.
pub(super) fn comparison_title(comparison: &OutputComparison) -> String {
    let OutputComparison {
        name,
        version,
        case,
        from,
        to,
        ..
    } = comparison;
    match &comparison.dependency {
        Some(dependency) => {
            format!("{name}:{version} with {dependency} {to} instead of {from} ({case})")
        }
        None => format!("{name}:{version} after {from} ({case})"),
    }
}

pub(super) fn effect(comparison: &OutputComparison) -> &'static str {
    match comparison.difference.effect {
        Effect::Same => "no change",
        Effect::Relabelled => "only version labels changed",
        Effect::Changed => "changed",
        Effect::NewlyAccepted => "these values were rejected before, and are now accepted",
        Effect::NewlyRefused => "these values are now rejected",
    }
}

/// Returns the rendering error if there is one, and otherwise the diff.
pub(super) fn details(comparison: &OutputComparison) -> &str {
    comparison
        .difference
        .refusal
        .as_deref()
        .unwrap_or(&comparison.difference.diff)
}

pub(super) fn more_changes(version: &NewVersion) -> Option<String> {
    let more = version.changes.len().saturating_sub(MAX_CHANGES);
    (more > 0).then(|| format!("and {more} more, which `charthouse diff` lists"))
}

pub(super) fn label(version: &NewVersion) -> String {
    format!("{}:{}", version.name, version.version)
}

/// Describes which of the new versions satisfy a dependent's range.
pub(super) fn describe_range_match(dependent: &DependentType) -> String {
    let versions: Vec<String> = dependent.in_range.iter().map(ToString::to_string).collect();
    if versions.is_empty() {
        "no new version is in range".to_owned()
    } else {
        format!("in range: {}", versions.join(", "))
    }
}

/// Returns a one-line summary of the result. It contains no text from a package.
pub(super) fn summary_line(report: &Report) -> String {
    let levels = [
        (Level::Error, "error", "errors"),
        (Level::Warning, "warning", "warnings"),
        (Level::Advice, "piece of advice", "pieces of advice"),
    ];
    let mut parts = Vec::new();
    for (level, singular, plural) in levels {
        let found = report
            .findings
            .iter()
            .filter(|finding| finding.level == level)
            .count();
        parts.extend((found > 0).then(|| count(found, singular, plural)));
    }
    parts.push(count(report.checked, "version checked", "versions checked"));
    let outcome = if report.ok { "Passed" } else { "Failed" };
    format!("{outcome}: {}.", parts.join(", "))
}

pub(super) fn count(number: usize, singular: &str, plural: &str) -> String {
    format!("{number} {}", if number == 1 { singular } else { plural })
}
