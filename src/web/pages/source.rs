//! The pages for a version's files: the file tree, and the text of one file.

use askama::Template;
use charthouse_syntax::patch;
use indicatif::HumanBytes;
use percent_encoding::utf8_percent_encode;

use super::{
    Address, Page, Site, Tab, View,
    address::PATH_ESCAPES,
    budget::{self, escaped_len},
    highlight,
    pager::Pager,
};
use crate::{api::Problem, registry::snapshot::SnapshotVersion};

/// The maximum bytes of HTML for the rows of one part, before syntax highlighting.
const MAX_PART_BYTES: usize = 300_000;
/// The maximum bytes of HTML that syntax highlighting may add to a part.
const MAX_HIGHLIGHT_BYTES: usize = 600_000;
const MAX_LINE_BYTES: usize = 20_000;

#[derive(Template)]
#[template(path = "files.html")]
struct FileTreePage<'a> {
    count: usize,
    size: HumanBytes,
    rows: Vec<FileRow<'a>>,
    /// How many folders are still open after the last row.
    unclosed: usize,
    pager: Pager,
}

/// A file in the tree, with the folders that are closed and opened just before it.
struct FileRow<'a> {
    closed: usize,
    opened: Vec<&'a str>,
    name: &'a str,
    /// The link to the file's page, or `None` if an export leaves that page out.
    link: Option<String>,
    size: HumanBytes,
}

#[derive(Template)]
#[template(path = "source.html")]
struct SourcePage<'a> {
    path: &'a str,
    size: HumanBytes,
    tree_link: String,
    first_link: String,
    raw_link: Option<String>,
    /// The number of lines, or `None` if the file is not text.
    line_count: Option<usize>,
    /// The number of the first line of each part.
    starts: Vec<usize>,
    /// Each line's number and its highlighted tokens.
    lines: Vec<(usize, Vec<highlight::Token<'a>>)>,
    is_truncated: bool,
    pager: Pager,
}

pub(super) fn tree_view<'a>(
    site: Site<'a>,
    entry: SnapshotVersion<'a>,
    part: usize,
) -> Result<View, Problem> {
    let id = &entry.record.id;
    let files = site.api.files(entry)?;
    let mut all: Vec<_> = (files.iter())
        .map(|(path, blob)| {
            let mut folders: Vec<_> = path.split('/').collect();
            let name = folders.pop().unwrap_or_default();
            let page = Address::from(Page::Version(id.clone(), Tab::Source(path.into())));
            (folders, name, page, blob.bytes().len())
        })
        .collect();
    // A folder's files come before its subfolders.
    all.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
    let costs = (all.iter())
        .map(|(folders, _, page, _)| 60 + 3 * page.to_string().len() + 70 * folders.len());
    let parts = budget::split(costs, MAX_PART_BYTES);
    let page = Page::Version(id.clone(), Tab::Files);
    let pager = Pager::new(site, &page, part, parts.len())?;
    let mut open: &[&str] = &[];
    let shown = all[parts[part - 1].clone()].iter();
    let rows = shown.map(|(folders, name, page, size)| {
        let shared = open.iter().zip(folders).take_while(|(a, b)| a == b).count();
        FileRow {
            closed: std::mem::replace(&mut open, folders).len() - shared,
            opened: folders[shared..].to_vec(),
            name,
            link: site.has_page(page).then(|| site.link(page.clone())),
            size: HumanBytes(*size as u64),
        }
    });
    let tree = FileTreePage {
        count: all.len(),
        size: HumanBytes(all.iter().map(|(.., size)| *size as u64).sum()),
        rows: rows.collect(),
        unclosed: open.len(),
        pager,
    };
    View::new(format!("{id} files"), &tree)
}

pub(super) fn file_view<'a>(
    site: Site<'a>,
    entry: SnapshotVersion<'a>,
    path: &str,
    part: usize,
) -> Result<View, Problem> {
    let id = &entry.record.id;
    let size = site.api.file(entry, path)?.bytes().len();
    let files = site.api.files(entry)?;
    let text = patch::text_at(&files, path);
    let all = || text.unwrap_or_default().lines();
    let shown_len = |line: &str| line.floor_char_boundary(MAX_LINE_BYTES);
    let costs = all().map(|line| 80 + escaped_len(&line[..shown_len(line)]));
    let parts = budget::split(costs, MAX_PART_BYTES);
    let page = Page::Version(id.clone(), Tab::Source(path.to_owned()));
    let pager = Pager::new(site, &page, part, parts.len())?;
    let shown = parts[part - 1].clone();
    let full_lines = all().skip(shown.start).take(shown.len());
    let plain = || {
        let lines = full_lines
            .clone()
            .map(|line| vec![("", &line[..shown_len(line)])]);
        lines.collect()
    };
    let highlighted =
        highlight::lines(path, text.unwrap_or_default(), shown.clone()).filter(|lines| {
            let spans = lines.iter().flatten().filter(|token| !token.0.is_empty());
            spans.count() * r#"<span class="k"></span>"#.len() <= MAX_HIGHLIGHT_BYTES
        });
    let first_link = site.link(page);
    let source = SourcePage {
        path,
        size: HumanBytes(size as u64),
        tree_link: site.tab_link(id, Tab::Files),
        first_link,
        raw_link: site.live.map(|_| {
            let (root, name, version) = (site.root, &id.name, &id.version);
            let path = utf8_percent_encode(path, PATH_ESCAPES);
            format!("{root}api/v1/types/{name}/{version}/files/{path}")
        }),
        line_count: text.map(|text| text.lines().count()),
        starts: parts.iter().map(|part| part.start + 1).collect(),
        lines: (shown.start + 1..)
            .zip(highlighted.unwrap_or_else(plain))
            .collect(),
        is_truncated: full_lines.clone().any(|line| line.len() > MAX_LINE_BYTES),
        pager,
    };
    View::new(format!("{path} · {id}"), &source)
}
