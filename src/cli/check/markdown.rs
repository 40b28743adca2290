//! Formats the report as a Markdown summary for a pull request.
//!
//! Text from a package only appears in code spans and blocks, where it can't become HTML, a link or
//! a mention.

use std::slice;

use charthouse_core::shorten;
use charthouse_syntax::patch::FilePatch;

use super::{
    outputs::{self, OutputSummary},
    text::{
        EARLIER_TITLE, authored_versions, brief_line, coverage_lines, describe_bump,
        describe_range_match, earlier_releases, label, split_findings, summary_line,
        unreported_changes, versions_title,
    },
};
use crate::{
    authoring::check::{DependentType, NewVersion, Report},
    cli::{
        availability,
        output::{Colour, count, sanitize_char, sanitize_line},
        snippets,
    },
};

/// The maximum size of the summary. GitHub allows 65,536 characters in a comment. This limit is in
/// bytes, so it is safe however characters are counted.
const MAX_BYTES: usize = 60_000;
/// The byte budgets of the sections before the diffs. The diffs get the remainder.
const FINDINGS_BUDGET: usize = 24_000;
const SUMMARY_BUDGET: usize = 5_000;
const LIST_BUDGET: usize = 6_000;
const COVERAGE_BUDGET: usize = 2_000;
const RENDERED_BUDGET: usize = 12_000;
/// The minimum budget of a diff. A diff is omitted if it does not fit in what remains.
const MIN_DIFF_BUDGET: usize = 4_000;
/// The bytes reserved in each section for the note that says what was truncated.
const NOTE_BUDGET: usize = 200;
/// The maximum length of a line in characters, which also limits the length of a code fence.
const MAX_LINE_CHARS: usize = 1_000;

pub(super) fn render(report: &Report) -> String {
    let mut page = format!("## Charthouse check\n\n**{}**\n\n", summary_line(report));
    // A branch name is untrusted text too.
    page.extend(
        report
            .notes
            .iter()
            .map(|note| fenced("text", &code_line(note))),
    );
    let (full, brief) = split_findings(report);
    let findings = full.iter().map(|finding| {
        let snippet = snippets::render(slice::from_ref(finding), &report.sources, Colour::Off);
        let lines: String = snippet.trim_end().lines().map(code_line).collect();
        fenced("text", &lines)
    });
    let brief = brief
        .into_iter()
        .map(|finding| fenced("text", &code_line(&brief_line(finding))));
    page += &section(
        "Findings",
        Vec::from_iter(findings.chain(brief)).into_iter(),
        FINDINGS_BUDGET,
    );
    if let Some(availability) = &report.availability {
        let totals = availability::totals(availability).map(|line| format!("- {line}\n"));
        page += &section("What is served", totals.into_iter(), COVERAGE_BUDGET);
        let causes = (availability.causes.iter().map(availability::cause_lines)).map(|lines| {
            fenced(
                "text",
                &lines.iter().map(|line| code_line(line)).collect::<String>(),
            )
        });
        page += &section("Not served, by cause", causes, SUMMARY_BUDGET);
    }
    let earlier = (earlier_releases(report).into_iter())
        .map(|[name, versions]| format!("- {}: {}\n", code(&name), code(&versions)));
    page += &section(EARLIER_TITLE, earlier, COVERAGE_BUDGET);
    page += &section(
        versions_title(report),
        authored_versions(report).into_iter().map(version_item),
        LIST_BUDGET,
    );
    page += &section(
        "Dependent types",
        report.dependents.iter().map(dependent_item),
        LIST_BUDGET,
    );
    let coverage = coverage_lines(report)
        .into_iter()
        .map(|line| format!("- {}\n", code(&shorten(&line, 400))));
    page += &section("What was checked", coverage, COVERAGE_BUDGET);
    let outputs = outputs::summarize(&report.rendered);
    let share = ((RENDERED_BUDGET - 2 * NOTE_BUDGET) / outputs.len().max(1)).max(LIST_BUDGET / 3);
    page += &section(
        "Rendered output",
        outputs.iter().map(|output| output_item(output, share)),
        RENDERED_BUDGET,
    );
    page += &diffs(&report.versions, MAX_BYTES - page.len());
    page
}

/// Formats a title and as many `items` as fit in `budget`. Returns an empty string if there are no
/// items.
fn section(title: &str, items: impl ExactSizeIterator<Item = String>, budget: usize) -> String {
    let mut remaining = items.len();
    if remaining == 0 {
        return String::new();
    }
    let mut text = format!("### {title}\n\n");
    for item in items {
        if text.len() + item.len() + NOTE_BUDGET > budget {
            text +=
                &format!("\n_Cut to fit: {remaining} more. `charthouse check` prints them all._\n");
            break;
        }
        text += &item;
        remaining -= 1;
    }
    text.trim_end().to_owned() + "\n\n"
}

fn version_item(version: &NewVersion) -> String {
    let previous = version.previous.as_ref().map_or_else(
        || "with no earlier release".to_owned(),
        |previous| format!("after {}", code(&previous.to_string())),
    );
    let bump = (version.bump.as_ref())
        .map(|assessment| format!(": {}", describe_bump(assessment)))
        .unwrap_or_default();
    let mut item = format!(
        "- {} in {}, {previous}{bump}\n",
        code(&label(version)),
        code(&version.path)
    );
    let (groups, more) = unreported_changes(version);
    for group in groups {
        item += &format!(
            "  - {}: {}\n",
            group.severity().title(),
            code(&shorten(&group.summary(), 300))
        );
    }
    item.extend(more.map(|more| format!("  - {more}\n")));
    item
}

fn dependent_item(dependent: &DependentType) -> String {
    let name = code(&format!("{}:{}", dependent.name, dependent.version));
    format!(
        "- {name} depends on {} ({})\n",
        code(&format!("{} {}", dependent.on, dependent.range)),
        describe_range_match(dependent)
    )
}

fn output_item(output: &OutputSummary, budget: usize) -> String {
    let title = format!(
        "{}: {}\n\n",
        code(&shorten(&output.title, 300)),
        output.effect
    );
    match &*output.details {
        "" => title,
        full_diff => collapsible(
            &format!("{title}<details><summary>Details</summary>\n\n"),
            full_diff,
            budget,
        ),
    }
}

/// Formats the diffs, dividing `budget` among them so that one huge diff does not hide the others.
fn diffs(versions: &[NewVersion], budget: usize) -> String {
    let changed: Vec<_> = versions
        .iter()
        .filter(|version| !version.patches.is_empty())
        .collect();
    let mut budget = budget - NOTE_BUDGET;
    let mut text = String::new();
    for (done, version) in changed.iter().enumerate() {
        let remaining = changed.len() - done;
        let diff = diff(version, (budget / remaining).max(MIN_DIFF_BUDGET));
        let Some(rest) = budget.checked_sub(diff.len()) else {
            let remaining = count(remaining, "more version", "more versions");
            return text + &format!("_Cut to fit: the changes of {remaining}._\n\n");
        };
        budget = rest;
        text += &diff;
    }
    text
}

fn diff(version: &NewVersion, budget: usize) -> String {
    // Names and versions contain no characters that are special in HTML.
    let start = format!(
        "<details><summary>What changed in <code>{}</code>: {}</summary>\n\n",
        label(version),
        count(version.patches.len(), "file", "files")
    );
    let full_diff: String = version.patches.iter().map(unified).collect();
    collapsible(&start, &full_diff, budget)
}

/// Formats `start`, which opens a `<details>` element, followed by as much of `full_diff` as fits
/// in `budget`.
fn collapsible(start: &str, full_diff: &str, budget: usize) -> String {
    let (mut shown, mut fence, mut note) = (String::new(), 0, String::new());
    let mut lines = full_diff.lines();
    while let Some(line) = lines.next().map(code_line) {
        fence = fence.max(longest_backticks(&line));
        if start.len() + shown.len() + line.len() + 2 * fence + NOTE_BUDGET > budget {
            let remaining = count(lines.count() + 1, "more line", "more lines");
            note = format!("_Cut to fit: {remaining}._\n\n");
            break;
        }
        shown += &line;
    }
    format!("{start}{}{note}</details>\n\n", fenced("diff", &shown))
}

fn unified(patch: &FilePatch) -> String {
    let side = |letter, exists| match exists {
        true => format!("{letter}/{}", sanitize_line(&patch.path)),
        false => "/dev/null".to_owned(),
    };
    let hunks = patch.hunks.as_deref().unwrap_or("Binary files differ");
    let (old, new) = (side('a', patch.in_old), side('b', patch.in_new));
    let end = if hunks.is_empty() || hunks.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    format!("--- {old}\n+++ {new}\n{hunks}{end}")
}

fn code_line(line: &str) -> String {
    let mut characters = line.chars().map(sanitize_char);
    let shown: String = characters.by_ref().take(MAX_LINE_CHARS).collect();
    shown + characters.next().map_or("\n", |_| " [cut to fit]\n")
}

/// Wraps `lines` in a code fence that is longer than any run of backticks in them.
fn fenced(language: &str, lines: &str) -> String {
    let fence = "`".repeat(longest_backticks(lines).max(2) + 1);
    format!("{fence}{language}\n{lines}{fence}\n\n")
}

fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_backticks(text) + 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{}{pad}{ticks}", sanitize_line(text))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
