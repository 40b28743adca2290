//! The differences in the files of two versions. The list shows as many of them as fit, and links
//! to a page of its own for each of the others.

use askama::Template;
use charthouse_core::{Digest, Files, shorten};
use charthouse_syntax::patch;
use similar::ChangeTag;

use super::pair::Pair;
use crate::{
    api::{Problem, ProblemCode},
    web::pages::{
        CompareTab, Page, Tab, View,
        budget::{self, cost, escaped_len, try_spend},
        pager::Pager,
    },
};

/// The maximum bytes of HTML in one part, for the files' names and for their lines.
const MAX_NAMES_BYTES: usize = 150_000;
const MAX_LINES_BYTES: usize = 750_000;
/// The maximum bytes of HTML for one file in the list, so that it doesn't crowd out the others.
const MAX_FILE_BYTES: usize = 300_000;
/// The size of the files that are compared for one part of the list, and of the two sides of one.
const MAX_COMPARED_BYTES: usize = 3 << 20;
const MAX_COMPARED_FILE_BYTES: usize = 600_000;
const MAX_LINE_CHARS: usize = 1000;
/// A file that shows more lines than this starts collapsed.
const MAX_EXPANDED_LINES: usize = 200;

#[derive(Template)]
#[template(path = "compare/files.html")]
struct FilesPage {
    /// The number of changed files. It is `None` on the page for one file.
    total: Option<usize>,
    files: Vec<FileDiff>,
    pager: Pager,
}

struct FileDiff {
    path: String,
    is_values: bool,
    in_old: bool,
    in_new: bool,
    /// The link to the whole file, if the site has a page for it.
    source: Option<String>,
    /// The numbers of added and removed lines, if the file was compared.
    counts: Option<(usize, usize)>,
    content: Content,
}

enum Content {
    Lines(Vec<DiffLine>),
    /// The link to the file's own page.
    Elsewhere(String),
    Binary,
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

    fn html_bytes(&self) -> usize {
        75 + escaped_len(&self.text)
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

/// What a file is for, in the order in which users care.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    Values,
    Template,
    Manifest,
    Schema,
    Other,
    Crd,
}

impl Purpose {
    /// `path` is relative to the chart that has the file, which may be a subchart.
    fn of(path: &str) -> Self {
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        match (path, extension) {
            ("values.yaml", _) => Self::Values,
            ("Chart.yaml" | "requirements.yaml" | "kcl.mod", _) => Self::Manifest,
            ("values.schema.json", _) | (_, "schema") => Self::Schema,
            _ if path.starts_with("crds/") || path.starts_with("templates/crds/") => Self::Crd,
            _ if path.starts_with("templates/") => Self::Template,
            (_, "k" | "jinja" | "py") => Self::Template,
            _ => Self::Other,
        }
    }
}

/// Returns the changed paths: the package's own before its subcharts', and each by purpose.
fn ordered_paths([old, new]: [&Files; 2]) -> Vec<&str> {
    let paths = patch::changed_paths(old, new).into_iter();
    let mut paths = Vec::from_iter(paths.map(|path| path.as_str()));
    paths.sort_by_cached_key(|path| {
        let in_subchart = (path.strip_prefix("charts/")).and_then(|rest| rest.split_once('/'));
        let (subchart, own_path) = in_subchart.unwrap_or(("", path));
        (!subchart.is_empty(), Purpose::of(own_path))
    });
    paths
}

fn file_id(path: &str) -> String {
    format!("{:.16}", Digest::of(path))
}

fn texts<'f>([old, new]: [&'f Files; 2], path: &str) -> Option<(&'f str, &'f str)> {
    patch::text_at(old, path).zip(patch::text_at(new, path))
}

pub(super) fn list_view(pair: &Pair<'_>, part: usize) -> Result<View, Problem> {
    let (old, new) = (
        pair.site.api.files(pair.old)?,
        pair.site.api.files(pair.new)?,
    );
    let sides = [&*old, &*new];
    let paths = ordered_paths(sides);
    let link_bytes = pair.link(CompareTab::Files).len();
    let costs = paths
        .iter()
        .map(|path| 350 + link_bytes + 2 * cost(path, usize::MAX));
    let parts = budget::split(costs, MAX_NAMES_BYTES);
    let pager = Pager::new(pair.site, &pair.page(CompareTab::Files), part, parts.len())?;
    let (mut html_budget, mut compared_budget) = (MAX_LINES_BYTES, MAX_COMPARED_BYTES);
    let files = paths[parts[part - 1].clone()].iter().map(|path| {
        let Some((old, new)) = texts(sides, path) else {
            return FileDiff::new(pair, sides, path, None, Content::Binary);
        };
        let bytes = old.len() + new.len();
        let is_compared =
            bytes <= MAX_COMPARED_FILE_BYTES && try_spend(&mut compared_budget, bytes);
        let lines = is_compared.then(|| diff_lines(old, new));
        let counts = lines.as_deref().map(count_changes);
        let fitting = lines.filter(|lines| {
            let bytes = lines.iter().map(DiffLine::html_bytes).sum();
            bytes <= MAX_FILE_BYTES && try_spend(&mut html_budget, bytes)
        });
        let elsewhere = || Content::Elsewhere(pair.link(CompareTab::File(file_id(path))));
        FileDiff::new(
            pair,
            sides,
            path,
            counts,
            fitting.map_or_else(elsewhere, Content::Lines),
        )
    });
    let page = FilesPage {
        total: Some(paths.len()),
        files: files.collect(),
        pager,
    };
    View::new("Changed files", &page)
}

pub(super) fn file_view(pair: &Pair<'_>, id: &str, part: usize) -> Result<View, Problem> {
    let (old, new) = (
        pair.site.api.files(pair.old)?,
        pair.site.api.files(pair.new)?,
    );
    let sides = [&*old, &*new];
    let path = (ordered_paths(sides).into_iter()).find(|path| file_id(path) == id);
    let path = path.ok_or_else(|| {
        Problem::new(
            ProblemCode::NotFound,
            "no such file differs between these versions",
        )
    })?;
    let lines = texts(sides, path).map(|(old, new)| diff_lines(old, new));
    let parts = budget::split(
        lines.iter().flatten().map(DiffLine::html_bytes),
        MAX_LINES_BYTES,
    );
    let pager = Pager::new(
        pair.site,
        &pair.page(CompareTab::File(id.to_owned())),
        part,
        parts.len(),
    )?;
    let counts = lines.as_deref().map(count_changes);
    let content = lines.map_or(Content::Binary, |mut lines| {
        Content::Lines(lines.drain(parts[part - 1].clone()).collect())
    });
    let page = FilesPage {
        total: None,
        files: vec![FileDiff::new(pair, sides, path, counts, content)],
        pager,
    };
    View::new(path, &page)
}

impl FileDiff {
    fn new(
        pair: &Pair<'_>,
        [old, new]: [&Files; 2],
        path: &str,
        counts: Option<(usize, usize)>,
        content: Content,
    ) -> Self {
        let in_new = new.contains_key(path);
        let owner = if in_new { pair.new } else { pair.old };
        let source = Page::Version(owner.record.id.clone(), Tab::Source(path.to_owned())).into();
        Self {
            path: path.to_owned(),
            is_values: Purpose::of(path) == Purpose::Values,
            in_old: old.contains_key(path),
            in_new,
            source: pair.site.has_page(&source).then(|| pair.site.link(source)),
            counts,
            content,
        }
    }
}

fn count_changes(lines: &[DiffLine]) -> (usize, usize) {
    let count = |tag| lines.iter().filter(|line| line.change == Some(tag)).count();
    (count(ChangeTag::Insert), count(ChangeTag::Delete))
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
