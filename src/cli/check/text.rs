//! Formats the report for a terminal, and provides the wording that the other formats share.

use charthouse_core::{Finding, Level};

use super::outputs;
use crate::{
    analysis::diff::{ChangeGroup, Severity, group_changes},
    api::describe_changes,
    authoring::check::{BumpAssessment, DependentType, NewVersion, Report},
    cli::{
        availability,
        output::{TextOutput, count, or_blank},
    },
};

/// The maximum number of groups of changes that are listed for one version.
const MAX_CHANGES: usize = 15;
/// With more rendered versions than this, the report has their totals instead of a line for each.
const MAX_COVERAGE_LINES: usize = 10;

pub(super) fn describe(report: &Report, text: &mut TextOutput) {
    let (full, brief) = split_findings(report);
    text.findings(&full, &report.sources);
    for finding in &brief {
        text.line(brief_line(finding));
    }
    if !brief.is_empty() {
        text.line("");
    }
    if let Some(availability) = &report.availability {
        availability::describe(availability, text);
        text.line("");
    }
    let earlier = earlier_releases(report);
    if !earlier.is_empty() {
        text.line(EARLIER_TITLE);
        text.table("  ", earlier);
        text.line("");
    }
    let authored = authored_versions(report);
    if !authored.is_empty() {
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
        text.table("  ", authored.into_iter().map(row));
        text.line("");
    }
    for version in &report.versions {
        let (groups, more) = unreported_changes(version);
        if !groups.is_empty() {
            text.line(format_args!("Changes in {}", label(version)));
            text.table(
                "  ",
                groups
                    .iter()
                    .map(|group| [group.severity().title().to_owned(), group.summary()]),
            );
            more.iter()
                .for_each(|more| text.line(format_args!("  {more}")));
            text.line("");
        }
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
    for output in outputs::summarize(&report.rendered) {
        text.line(format_args!(
            "Output of {}: {}",
            output.title, output.effect
        ));
        output
            .details
            .lines()
            .for_each(|line| text.line(format_args!("  {line}")));
        text.line("");
    }
    coverage_lines(report)
        .iter()
        .for_each(|line| text.line(line));
    report.notes.iter().for_each(|note| text.line(note));
    text.line(summary_line(report));
}

pub(super) const EARLIER_TITLE: &str = "Earlier releases that this change adds";

pub(super) fn authored_versions(report: &Report) -> Vec<&NewVersion> {
    (report
        .versions
        .iter()
        .filter(|version| !version.is_earlier_release))
    .collect()
}

/// Returns each type that gains earlier releases, with a summary of them.
pub(super) fn earlier_releases(report: &Report) -> Vec<[String; 2]> {
    let earlier = Vec::from_iter(
        report
            .versions
            .iter()
            .filter(|version| version.is_earlier_release),
    );
    let row = |versions: &[&NewVersion]| {
        let (first, last) = (versions.first()?, versions.last()?);
        let summary = match versions.len() {
            1 => first.version.to_string(),
            several => format!(
                "{several} versions, from {} to {}",
                first.version, last.version
            ),
        };
        Some([first.name.to_string(), summary])
    };
    earlier
        .chunk_by(|a, b| a.name == b.name)
        .filter_map(row)
        .collect()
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

/// Returns the findings to show with their source lines, and those that get one line each: the
/// faults that the previous version has too, and a rule's warnings after its first few.
pub(super) fn split_findings(report: &Report) -> (Vec<Finding>, Vec<&Finding>) {
    const MAX_FULL_WARNINGS: usize = 2;
    let mut counts = std::collections::HashMap::<_, usize>::new();
    let (full, brief): (Vec<_>, Vec<_>) = report.findings.iter().partition(|finding| {
        let count = counts
            .entry((finding.rule, &finding.name, &finding.version))
            .or_default();
        *count += usize::from(finding.level != Level::Error);
        finding.level == Level::Error || (*count <= MAX_FULL_WARNINGS && !finding.is_inherited)
    });
    (full.into_iter().cloned().collect(), brief)
}

pub(super) fn brief_line(finding: &Finding) -> String {
    format!("{}[{}]: {finding}", finding.level, finding.rule)
}

/// Returns the changes that no finding is about, and what to say if some are left out.
pub(super) fn unreported_changes(version: &NewVersion) -> (Vec<ChangeGroup<'_>>, Option<String>) {
    let unreported = version
        .changes
        .iter()
        .filter(|change| !version.reported.contains(&Severity::of(change)));
    let mut groups = group_changes(unreported);
    let more: usize = groups
        .iter()
        .skip(MAX_CHANGES)
        .map(|group| 1 + group.others.len())
        .sum();
    groups.truncate(MAX_CHANGES);
    (
        groups,
        (more > 0).then(|| format!("and {more} more, which `charthouse diff` lists")),
    )
}

/// Says what rendering checked, and what it did not.
pub(super) fn coverage_lines(report: &Report) -> Vec<String> {
    let mut subjects = Vec::from_iter(
        report
            .coverage
            .iter()
            .map(|version| (version.id.to_string(), version.coverage.clone())),
    );
    if subjects.len() > MAX_COVERAGE_LINES {
        let name = count(subjects.len(), "version", "versions");
        let mut total = crate::analysis::install::Coverage::default();
        subjects
            .drain(..)
            .for_each(|(_, coverage)| total.merge(coverage));
        subjects.push((name, total));
    }
    let mut lines = Vec::new();
    for (name, coverage) in subjects {
        lines.extend(
            coverage
                .checked()
                .map(|checked| format!("Checked in {name}: {checked}.")),
        );
        lines.extend(
            coverage
                .unchecked()
                .map(|unchecked| format!("Not checked in {name}: {unchecked}.")),
        );
    }
    if report.unrendered > 0 {
        lines.push(format!(
            "Not rendered: {}.",
            count(report.unrendered, "lower version", "lower versions")
        ));
    }
    lines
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
    let unserved = (report.availability.iter())
        .map(|availability| availability.versions.waiting + availability.versions.withheld);
    parts.extend(
        unserved
            .filter(|number| *number > 0)
            .map(|number| format!("{number} not served")),
    );
    let outcome = if report.ok { "Passed" } else { "Failed" };
    format!("{outcome}: {}.", parts.join(", "))
}
