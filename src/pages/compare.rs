//! Two versions: what changes for their users, then what changes in their files.

use askama::Template;

use super::{
    Page, Site, Tab, View,
    budget::{escaped_len, spend},
};
use crate::{
    api::Problem,
    diff::{Bump, Change, Gravity},
    domain::{Name, Version, shorten},
    snapshot::Entry,
    syntax::patch::{self, Patch},
};

/// The most HTML for each of: the changes, the names of files, and their lines.
const CHANGES_BYTES: usize = 250_000;
const NAMES_BYTES: usize = 150_000;
const LINES_BYTES: usize = 500_000;
/// So that one generated file does not crowd out the rest.
const FILE_BYTES: usize = 150_000;
const LINE_CHARS: usize = 1000;
/// A file that shows more lines starts closed.
const OPEN_LINES: usize = 200;

/// The class of the style sheet for a change's label.
pub(super) fn tone(gravity: Gravity) -> &'static str {
    match gravity {
        Gravity::Breaking => "bad",
        Gravity::Likely | Gravity::Unknown => "warn",
        Gravity::Feature => "good",
        Gravity::Fix => "plain",
    }
}

#[derive(Template)]
#[template(path = "compare.html")]
struct Comparison<'a> {
    site: Site<'a>,
    old: Entry<'a>,
    new: Entry<'a>,
    bump: Bump,
    groups: Vec<Group>,
    changed_files: usize,
    files: Vec<File>,
}

struct Group {
    gravity: Gravity,
    total: usize,
    /// Each one's words, and its witness as YAML.
    shown: Vec<(String, Option<String>)>,
}

struct File {
    patch: Patch,
    link: String,
    added: usize,
    removed: usize,
    lines: Vec<Line>,
    left_out: usize,
}

struct Line {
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
    let (old, new) = (api.entry(name, old)?, api.entry(name, new)?);
    let diff = api.diff(old, new)?;
    let archives = &api.snapshot.archives;
    let before = archives.files(api.release(old)?)?;
    let patches = patch::between(&before, &*archives.files(api.release(new)?)?);
    let changed_files = patches.len();
    let (mut for_names, mut for_lines) = (NAMES_BYTES, LINES_BYTES);
    let files = patches.into_iter().map_while(|patch| {
        let holder = if patch.is_there { new } else { old };
        let link = site.tab_link(&holder.record.id, Tab::Source(patch.path.clone()));
        spend(&mut for_names, 450 + link.len() + escaped_len(&patch.path))
            .then(|| file(patch, link, &mut for_lines))
    });
    let comparison = Comparison {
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

fn groups(changes: &[Change]) -> Vec<Group> {
    let mut left = CHANGES_BYTES;
    let alike = changes.chunk_by(|a, b| Gravity::of(a) == Gravity::of(b));
    let groups = alike.map(|group| {
        let shown = group.iter().map_while(|change| {
            let words = shorten(&change.summary(), LINE_CHARS);
            let witness = change.witness.as_ref().map(|it| {
                let yaml = serde_yaml::to_string(it).unwrap_or_else(|_| it.to_string());
                shorten(&yaml, 10 * LINE_CHARS)
            });
            let cost = 30 + escaped_len(&words) + 7 * words.matches('`').count();
            let extra = witness.as_deref().map_or(0, |it| 150 + escaped_len(it));
            spend(&mut left, cost + extra).then_some((words, witness))
        });
        Group {
            gravity: Gravity::of(&group[0]),
            total: group.len(),
            shown: shown.collect(),
        }
    });
    groups.collect()
}

fn file(patch: Patch, link: String, left: &mut usize) -> File {
    let mut lines = numbered(patch.hunks.as_deref().unwrap_or_default());
    let count = |class| lines.iter().filter(|it| it.class == class).count();
    let (added, removed, total) = (count("ins"), count("del"), lines.len());
    let mut own = FILE_BYTES;
    let fitting = lines.iter().take_while(|line| {
        let cost = 75 + escaped_len(&line.text);
        spend(&mut own, cost) && spend(left, cost)
    });
    lines.truncate(fitting.count());
    File {
        patch,
        link,
        added,
        removed,
        left_out: total - lines.len(),
        lines,
    }
}

fn numbered(hunks: &str) -> Vec<Line> {
    let (mut old, mut new) = (0, 0);
    let take = |next: &mut usize| Some(std::mem::replace(next, *next + 1));
    // The differ also ends a line at a lone carriage return.
    let lines = hunks.split(['\n', '\r']).filter(|text| !text.is_empty());
    let lines = lines.map(|text| {
        let (class, old, new) = match text.as_bytes()[0] {
            b'+' => ("ins", None, take(&mut new)),
            b'-' => ("del", take(&mut old), None),
            b' ' => ("same", take(&mut old), take(&mut new)),
            _ => {
                let start = |sign| text.split_once(sign)?.1.split([',', ' ']).next();
                let start = |sign: char| start(sign)?.parse().ok();
                (old, new) = start('-').zip(start('+')).unwrap_or((old, new));
                ("hunk", None, None)
            }
        };
        Line {
            class,
            old,
            new,
            text: shorten(text, LINE_CHARS),
        }
    });
    lines.collect()
}
