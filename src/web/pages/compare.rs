//! The page that compares two versions: the changes that affect users, then the changes to files.

use askama::Template;
use charthouse_core::{Files, Name, Version, shorten};
use charthouse_syntax::patch;
use similar::ChangeTag;

use super::{
    Page, Site, Tab, View,
    budget::{escaped_len, try_spend},
};
use crate::{
    analysis::diff::{self, Change, Severity},
    api::{Problem, summarize_diff},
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
    /// The sentence that sums up the changes, as HTML.
    summary: String,
    groups: Vec<Section>,
    scenarios: usize,
    changed_files: usize,
    files: Vec<FileDiff>,
}

/// The changes of one severity.
struct Section {
    severity: Severity,
    total: usize,
    shown: Vec<Item>,
    /// The number of changes that don't fit.
    omitted: usize,
}

/// A group of like changes.
struct Item {
    summary: String,
    /// The values that show the first change.
    example: Option<String>,
    /// The summaries of the other changes.
    others: Vec<String>,
}

struct FileDiff {
    path: String,
    in_old: bool,
    in_new: bool,
    is_binary: bool,
    link: String,
    added: usize,
    removed: usize,
    lines: Vec<DiffLine>,
    omitted_lines: usize,
}

struct DiffLine {
    /// `None` for a line that is in neither file, such as the header of a hunk.
    change: Option<ChangeTag>,
    old: Option<usize>,
    new: Option<usize>,
    text: String,
}

impl DiffLine {
    fn note(text: impl ToString) -> Self {
        Self {
            change: None,
            old: None,
            new: None,
            text: text.to_string(),
        }
    }

    fn css_class(&self) -> &'static str {
        match self.change {
            Some(ChangeTag::Insert) => "ins",
            Some(ChangeTag::Delete) => "del",
            Some(ChangeTag::Equal) => "same",
            None => "hunk",
        }
    }
}

impl ComparePage<'_> {
    fn summary_class(&self) -> &'static str {
        let most_severe = self.groups.iter().map(|group| group.severity).min();
        most_severe
            .filter(|severity| *severity < Severity::Feature)
            .map_or("", css_class)
    }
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
    let new_files = archives.files(api.require_archive(new)?)?;
    let paths = patch::changed_paths(&old_files, &new_files);
    let changed_files = paths.len();
    let (mut names_budget, mut lines_budget) = (MAX_NAMES_BYTES, MAX_LINES_BYTES);
    let files = paths.into_iter().map_while(|path| {
        let owner = if new_files.contains_key(path) {
            new
        } else {
            old
        };
        let link = site.tab_link(&owner.record.id, Tab::Source(path.to_string()));
        try_spend(&mut names_budget, 450 + link.len() + escaped_len(path))
            .then(|| file_diff(path, [&old_files, &new_files], link, &mut lines_budget))
    });
    let comparison = ComparePage {
        site,
        old,
        new,
        summary: summarize_diff(&diff, |bump| format!("<strong>{bump}</strong>")),
        groups: groups(&diff.changes),
        scenarios: diff.scenarios,
        changed_files,
        files: files.collect(),
    };
    let title = format!("{name} {} → {}", old.version(), new.version());
    View::new(title, &comparison)
}

fn groups(changes: &[Change]) -> Vec<Section> {
    let groups = diff::group_changes(changes);
    let mut remaining = MAX_CHANGES_BYTES;
    let mut fitting = |text: String| {
        let text = shorten(&text, MAX_LINE_CHARS);
        try_spend(
            &mut remaining,
            100 + escaped_len(&text) + 7 * text.matches('`').count(),
        )
        .then_some(text)
    };
    // The first change of every group comes before the others of any.
    let mut items = Vec::from_iter(groups.iter().map_while(|group| {
        Some(Item {
            summary: fitting(group.summary())?,
            example: group.example().and_then(&mut fitting),
            others: Vec::new(),
        })
    }));
    for (item, group) in items.iter_mut().zip(&groups) {
        item.others = group
            .others
            .iter()
            .map_while(|change| fitting(change.summary()))
            .collect();
    }
    let mut items = items.into_iter();
    let sections = groups
        .chunk_by(|a, b| a.severity() == b.severity())
        .map(|groups| {
            let shown = Vec::from_iter(items.by_ref().take(groups.len()));
            let total = groups.iter().map(|group| 1 + group.others.len()).sum();
            Section {
                severity: groups[0].severity(),
                total,
                omitted: total
                    - shown
                        .iter()
                        .map(|item| 1 + item.others.len())
                        .sum::<usize>(),
                shown,
            }
        });
    sections.collect()
}

fn file_diff(path: &str, [old, new]: [&Files; 2], link: String, remaining: &mut usize) -> FileDiff {
    let texts = patch::text_at(old, path).zip(patch::text_at(new, path));
    let mut lines = texts.map_or_else(Vec::new, |(old, new)| diff_lines(old, new));
    let count = |tag| lines.iter().filter(|line| line.change == Some(tag)).count();
    let (added, removed, total) = (
        count(ChangeTag::Insert),
        count(ChangeTag::Delete),
        lines.len(),
    );
    let mut file_budget = MAX_FILE_BYTES;
    let fitting = lines.iter().take_while(|line| {
        let cost = 75 + escaped_len(&line.text);
        try_spend(&mut file_budget, cost) && try_spend(remaining, cost)
    });
    lines.truncate(fitting.count());
    FileDiff {
        path: path.to_owned(),
        in_old: old.contains_key(path),
        in_new: new.contains_key(path),
        is_binary: texts.is_none(),
        link,
        added,
        removed,
        omitted_lines: total - lines.len(),
        lines,
    }
}

/// Returns the lines of a unified diff.
fn diff_lines(old: &str, new: &str) -> Vec<DiffLine> {
    let (diff, mut lines) = (patch::diff_lines(old, new), Vec::new());
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push(DiffLine::note(hunk.header()));
        for change in hunk.iter_changes() {
            let text = change.value().trim_end_matches(['\n', '\r']);
            lines.push(DiffLine {
                change: Some(change.tag()),
                old: change.old_index().map(|index| index + 1),
                new: change.new_index().map(|index| index + 1),
                text: shorten(&format!("{}{text}", change.tag()), MAX_LINE_CHARS),
            });
            if change.missing_newline() {
                lines.push(DiffLine::note("\\ No newline at end of file"));
            }
        }
    }
    lines
}
