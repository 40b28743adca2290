//! The report for a terminal, and the wording that the other formats share.

use crate::{
    cases::Effect,
    check::{Dependent, NewVersion, Rendered, Report},
    cli::output::{Text, or_blank},
    diff::{Change, Gravity},
    domain::Level,
};

/// How many changes of one version are listed.
pub(super) const MOST_CHANGES: usize = 15;

pub(super) fn describe(report: &Report, text: &mut Text) {
    text.findings(&report.findings, &report.sources);
    if !report.versions.is_empty() {
        text.line(versions_title(report));
        let row = |it: &NewVersion| {
            let previous = it.previous.as_ref().map(|it| format!("after {it}"));
            [
                label(it),
                or_blank(it.kind),
                it.path.clone(),
                or_blank(previous),
                or_blank(it.required_bump.map(|bump| format!("needs a {bump} bump"))),
            ]
        };
        text.table("  ", report.versions.iter().map(row));
        text.line("");
    }
    for version in report.versions.iter().filter(|it| !it.changes.is_empty()) {
        text.line(format_args!("Changes in {}", label(version)));
        let row = |it: &Change| [Gravity::of(it).title().to_owned(), it.summary()];
        text.table("  ", version.changes.iter().take(MOST_CHANGES).map(row));
        if let Some(more) = more_changes(version) {
            text.line(format_args!("  {more}"));
        }
        text.line("");
    }
    if !report.dependents.is_empty() {
        text.line("Dependent types");
        let row = |it: &Dependent| {
            let needs = format!("needs {} {}", it.on, it.range);
            [format!("{}:{}", it.name, it.version), needs, reach(it)]
        };
        text.table("  ", report.dependents.iter().map(row));
        text.line("");
    }
    for it in &report.rendered {
        text.line(format_args!("Output of {}: {}", compared(it), effect(it)));
        for line in details(it).lines() {
            text.line(format_args!("  {line}"));
        }
        text.line("");
    }
    report.notes.iter().for_each(|note| text.line(note));
    text.line(verdict(report));
}

pub(super) fn versions_title(report: &Report) -> &'static str {
    match report.publishes {
        true => "New versions",
        false => "New versions, once they reach the published branch",
    }
}

/// Which output is compared with which.
pub(super) fn compared(it: &Rendered) -> String {
    let Rendered {
        name,
        version,
        case,
        from,
        to,
        ..
    } = it;
    match &it.dependency {
        Some(dependency) => format!("{name}:{version} with {dependency} {to} for {from} ({case})"),
        None => format!("{name}:{version} after {from} ({case})"),
    }
}

pub(super) fn effect(it: &Rendered) -> &'static str {
    match it.difference.effect {
        Effect::Same => "no change",
        Effect::Relabelled => "no change but for version labels",
        Effect::Changed => "changed",
        Effect::NewlyAccepted => "these values were refused before",
        Effect::NewlyRefused => "these values are now refused",
    }
}

/// The diff, or the refusal.
pub(super) fn details(it: &Rendered) -> &str {
    it.difference
        .refusal
        .as_deref()
        .unwrap_or(&it.difference.diff)
}

pub(super) fn more_changes(version: &NewVersion) -> Option<String> {
    let more = version.changes.len().saturating_sub(MOST_CHANGES);
    (more > 0).then(|| format!("and {more} more, which `charthouse diff` lists"))
}

pub(super) fn label(version: &NewVersion) -> String {
    format!("{}:{}", version.name, version.version)
}

/// Which of the new versions a dependent's range takes.
pub(super) fn reach(dependent: &Dependent) -> String {
    let versions: Vec<String> = dependent.in_range.iter().map(ToString::to_string).collect();
    if versions.is_empty() {
        "no new version is in range".to_owned()
    } else {
        format!("in range: {}", versions.join(", "))
    }
}

/// One line, with no text from a package in it.
pub(super) fn verdict(report: &Report) -> String {
    let levels = [
        (Level::Error, "error", "errors"),
        (Level::Warning, "warning", "warnings"),
        (Level::Advice, "piece of advice", "pieces of advice"),
    ];
    let mut parts = Vec::new();
    for (level, one, many) in levels {
        let found = report
            .findings
            .iter()
            .filter(|it| it.level == level)
            .count();
        parts.extend((found > 0).then(|| count(found, one, many)));
    }
    parts.push(count(report.checked, "version checked", "versions checked"));
    let outcome = if report.ok { "Passed" } else { "Failed" };
    format!("{outcome}: {}.", parts.join(", "))
}

pub(super) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
