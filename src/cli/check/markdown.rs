//! A summary for a pull request.
//!
//! Text from a package goes only into code, where it can't be HTML, a link or a mention.

use std::slice;

use super::text::{
    MOST_CHANGES, compared, count, details, effect, label, more_changes, reach, verdict,
    versions_title,
};
use crate::{
    check::{Dependent, NewVersion, Rendered, Report},
    cli::{
        output::{Colour, harmless, one_line},
        snippets,
    },
    diff::Gravity,
    domain::shorten,
    syntax::patch::Patch,
};

/// In bytes, so that it holds however characters are counted. A GitHub comment takes 65,536.
const LIMIT: usize = 60_000;
/// What the parts before the diffs may take. The diffs get all that is left.
const FINDINGS_ROOM: usize = 30_000;
const LIST_ROOM: usize = 6_000;
const RENDERED_ROOM: usize = 14_000;
/// A diff gets at least this much room, or is left out.
const LEAST_DIFF_ROOM: usize = 4_000;
/// Kept free in each part, to say what was cut.
const NOTE_ROOM: usize = 200;
/// In characters. It also bounds the length of a fence.
const LONGEST_LINE: usize = 1_000;

pub(super) fn render(report: &Report) -> String {
    let mut page = format!("## Charthouse check\n\n**{}**\n\n", verdict(report));
    // A branch's name is not ours either.
    page.extend(report.notes.iter().map(|it| fenced("text", &code_line(it))));
    let findings = report.findings.iter().map(|finding| {
        let snippet = snippets::render(slice::from_ref(finding), &report.sources, Colour::Off);
        let lines: String = snippet.trim_end().lines().map(code_line).collect();
        fenced("text", &lines)
    });
    page += &section("Findings", findings, FINDINGS_ROOM);
    page += &section(
        versions_title(report),
        report.versions.iter().map(version),
        LIST_ROOM,
    );
    page += &section(
        "Dependent types",
        report.dependents.iter().map(dependent),
        LIST_ROOM,
    );
    let share = ((RENDERED_ROOM - 2 * NOTE_ROOM) / report.rendered.len().max(1)).max(LIST_ROOM / 3);
    let outputs = report.rendered.iter().map(|it| rendered(it, share));
    page += &section("Rendered output", outputs, RENDERED_ROOM);
    page += &diffs(&report.versions, LIMIT - page.len());
    page
}

/// A title and as many of `items` as fit in `room`, or nothing if there are none.
fn section(title: &str, items: impl ExactSizeIterator<Item = String>, room: usize) -> String {
    let mut left = items.len();
    if left == 0 {
        return String::new();
    }
    let mut text = format!("### {title}\n\n");
    for item in items {
        if text.len() + item.len() + NOTE_ROOM > room {
            text += &format!("\n_Cut to fit: {left} more. `charthouse check` prints them all._\n");
            break;
        }
        text += &item;
        left -= 1;
    }
    text.trim_end().to_owned() + "\n\n"
}

fn version(it: &NewVersion) -> String {
    let previous = it.previous.as_ref().map_or_else(
        || "with no earlier release".to_owned(),
        |previous| format!("after {}", code(&previous.to_string())),
    );
    let needs = it
        .required_bump
        .map(|bump| format!("; needs a {bump} bump"))
        .unwrap_or_default();
    let mut item = format!(
        "- {} in {}, {previous}{needs}\n",
        code(&label(it)),
        code(&it.path)
    );
    for change in it.changes.iter().take(MOST_CHANGES) {
        let words = shorten(&change.summary(), 200);
        item += &format!("  - {}: {}\n", Gravity::of(change).title(), code(&words));
    }
    item.extend(more_changes(it).map(|more| format!("  - {more}\n")));
    item
}

fn dependent(it: &Dependent) -> String {
    let who = code(&format!("{}:{}", it.name, it.version));
    format!(
        "- {who} needs {} ({})\n",
        code(&format!("{} {}", it.on, it.range)),
        reach(it)
    )
}

fn rendered(it: &Rendered, room: usize) -> String {
    let title = format!("{}: {}\n\n", code(&shorten(&compared(it), 300)), effect(it));
    match details(it) {
        "" => title,
        whole => folded(
            &format!("{title}<details><summary>Details</summary>\n\n"),
            whole,
            room,
        ),
    }
}

/// Shares `room` out, so that one huge diff does not hide the others.
fn diffs(versions: &[NewVersion], room: usize) -> String {
    let changed: Vec<_> = versions
        .iter()
        .filter(|it| !it.patches.is_empty())
        .collect();
    let mut room = room - NOTE_ROOM;
    let mut text = String::new();
    for (done, version) in changed.iter().enumerate() {
        let left = changed.len() - done;
        let diff = diff(version, (room / left).max(LEAST_DIFF_ROOM));
        let Some(rest) = room.checked_sub(diff.len()) else {
            let left = count(left, "more version", "more versions");
            return text + &format!("_Cut to fit: the changes of {left}._\n\n");
        };
        room = rest;
        text += &diff;
    }
    text
}

fn diff(version: &NewVersion, room: usize) -> String {
    // Names and versions have no character that means anything in HTML.
    let start = format!(
        "<details><summary>What changed in <code>{}</code>: {}</summary>\n\n",
        label(version),
        count(version.patches.len(), "file", "files")
    );
    let whole: String = version.patches.iter().map(unified).collect();
    folded(&start, &whole, room)
}

/// `start`, which opens a `<details>`, and as much of the diff `whole` as fits in `room`.
fn folded(start: &str, whole: &str, room: usize) -> String {
    let (mut shown, mut fence, mut note) = (String::new(), 0, String::new());
    let mut lines = whole.lines();
    while let Some(line) = lines.next().map(code_line) {
        fence = fence.max(longest_backticks(&line));
        if start.len() + shown.len() + line.len() + 2 * fence + NOTE_ROOM > room {
            let left = count(lines.count() + 1, "more line", "more lines");
            note = format!("_Cut to fit: {left}._\n\n");
            break;
        }
        shown += &line;
    }
    format!("{start}{}{note}</details>\n\n", fenced("diff", &shown))
}

fn unified(patch: &Patch) -> String {
    let side = |letter, is_there| match is_there {
        true => format!("{letter}/{}", one_line(&patch.path)),
        false => "/dev/null".to_owned(),
    };
    let hunks = patch.hunks.as_deref().unwrap_or("Binary files differ");
    let (old, new) = (side('a', patch.was_there), side('b', patch.is_there));
    let end = if hunks.is_empty() || hunks.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    format!("--- {old}\n+++ {new}\n{hunks}{end}")
}

fn code_line(line: &str) -> String {
    let mut characters = line.chars().map(harmless);
    let shown: String = characters.by_ref().take(LONGEST_LINE).collect();
    shown + characters.next().map_or("\n", |_| " [cut to fit]\n")
}

/// `lines` in a fence that is longer than any in them.
fn fenced(language: &str, lines: &str) -> String {
    let fence = "`".repeat(longest_backticks(lines).max(2) + 1);
    format!("{fence}{language}\n{lines}{fence}\n\n")
}

fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_backticks(text) + 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{}{pad}{ticks}", one_line(text))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
