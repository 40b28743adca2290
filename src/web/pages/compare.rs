//! The page that compares two versions: the changes that affect users, then the changes to files.

use askama::Template;
use charthouse_core::{Name, Version, shorten};
use charthouse_syntax::patch::{self, FilePatch};

use super::{
    Page, Site, Tab, View,
    budget::{escaped_len, try_spend},
};
use crate::{
    analysis::diff::{Bump, Change, Severity},
    api::Problem,
    registry::snapshot::SnapshotVersion,
};

/// The maximum bytes of HTML for each section: the changes, the file names and the changed lines.
const MAX_CHANGES_BYTES: usize = 250_000;
const MAX_NAMES_BYTES: usize = 150_000;
const MAX_LINES_BYTES: usize = 500_000;
/// The maximum bytes of HTML for one file, so that a generated file doesn't crowd out the others.
const MAX_FILE_BYTES: usize = 150_000;
const MAX_LINE_CHARS: usize = 1000;
/// A file that shows more lines than this starts collapsed.
const MAX_EXPANDED_LINES: usize = 200;

/// Returns the CSS class for the badge of a change with this severity.
pub(super) fn css_class(severity: Severity) -> &'static str {
    match severity {
        Severity::Breaking => "bad",
        Severity::Likely | Severity::Unknown => "warn",
        Severity::Feature => "good",
        Severity::Fix => "plain",
    }
}

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage<'a> {
    site: Site<'a>,
    old: SnapshotVersion<'a>,
    new: SnapshotVersion<'a>,
    bump: Bump,
    groups: Vec<ChangeGroup>,
    changed_files: usize,
    files: Vec<FileDiff>,
}

struct ChangeGroup {
    severity: Severity,
    total: usize,
    /// Each change's summary, and its witness as YAML.
    shown: Vec<(String, Option<String>)>,
}

struct FileDiff {
    patch: FilePatch,
    link: String,
    added: usize,
    removed: usize,
    lines: Vec<DiffLine>,
    omitted_lines: usize,
}

struct DiffLine {
    class: &'static str,
    old: Option<usize>,
    new: Option<usize>,
    text: String,
}

pub(super) fn view(
    site: Site<'_>,
    name: &Name,
    [old, new]: [&Version; 2],
) -> Result<View, Problem> {
    let api = site.api;
    let (old, new) = (api.get_version(name, old)?, api.get_version(name, new)?);
    let diff = api.diff(old, new)?;
    let archives = &api.snapshot.archives;
    let old_files = archives.files(api.require_archive(old)?)?;
    let patches = patch::diff_files(&old_files, &*archives.files(api.require_archive(new)?)?);
    let changed_files = patches.len();
    let (mut names_budget, mut lines_budget) = (MAX_NAMES_BYTES, MAX_LINES_BYTES);
    let files = patches.into_iter().map_while(|patch| {
        let owner = if patch.in_new { new } else { old };
        let link = site.tab_link(&owner.record.id, Tab::Source(patch.path.to_string()));
        try_spend(
            &mut names_budget,
            450 + link.len() + escaped_len(&patch.path),
        )
        .then(|| file_diff(patch, link, &mut lines_budget))
    });
    let comparison = ComparePage {
        site,
        old,
        new,
        bump: diff.required_bump,
        groups: groups(&diff.changes),
        changed_files,
        files: files.collect(),
    };
    let title = format!("{name} {} → {}", old.version(), new.version());
    View::new(title, &comparison)
}

fn groups(changes: &[Change]) -> Vec<ChangeGroup> {
    let mut remaining = MAX_CHANGES_BYTES;
    let by_severity = changes.chunk_by(|a, b| Severity::of(a) == Severity::of(b));
    let groups = by_severity.map(|group| {
        let shown = group.iter().map_while(|change| {
            let summary = shorten(&change.summary(), MAX_LINE_CHARS);
            let witness = change.witness.as_ref().map(|witness| {
                let yaml = serde_yaml::to_string(witness).unwrap_or_else(|_| witness.to_string());
                shorten(&yaml, 10 * MAX_LINE_CHARS)
            });
            let cost = 30 + escaped_len(&summary) + 7 * summary.matches('`').count();
            let extra = witness
                .as_deref()
                .map_or(0, |witness| 150 + escaped_len(witness));
            try_spend(&mut remaining, cost + extra).then_some((summary, witness))
        });
        ChangeGroup {
            severity: Severity::of(&group[0]),
            total: group.len(),
            shown: shown.collect(),
        }
    });
    groups.collect()
}

fn file_diff(patch: FilePatch, link: String, remaining: &mut usize) -> FileDiff {
    let mut lines = parse_hunks(patch.hunks.as_deref().unwrap_or_default());
    let count = |class| lines.iter().filter(|line| line.class == class).count();
    let (added, removed, total) = (count("ins"), count("del"), lines.len());
    let mut file_budget = MAX_FILE_BYTES;
    let fitting = lines.iter().take_while(|line| {
        let cost = 75 + escaped_len(&line.text);
        try_spend(&mut file_budget, cost) && try_spend(remaining, cost)
    });
    lines.truncate(fitting.count());
    FileDiff {
        patch,
        link,
        added,
        removed,
        omitted_lines: total - lines.len(),
        lines,
    }
}

fn parse_hunks(hunks: &str) -> Vec<DiffLine> {
    let (mut old, mut new) = (0, 0);
    let advance = |next: &mut usize| Some(std::mem::replace(next, *next + 1));
    // The diff library also treats a lone carriage return as the end of a line.
    let lines = hunks.split(['\n', '\r']).filter(|text| !text.is_empty());
    let lines = lines.map(|text| {
        let (class, old, new) = match text.as_bytes()[0] {
            b'+' => ("ins", None, advance(&mut new)),
            b'-' => ("del", advance(&mut old), None),
            b' ' => ("same", advance(&mut old), advance(&mut new)),
            _ => {
                let start = |sign| text.split_once(sign)?.1.split([',', ' ']).next();
                let start = |sign: char| start(sign)?.parse().ok();
                (old, new) = start('-').zip(start('+')).unwrap_or((old, new));
                ("hunk", None, None)
            }
        };
        DiffLine {
            class,
            old,
            new,
            text: shorten(text, MAX_LINE_CHARS),
        }
    });
    lines.collect()
}
