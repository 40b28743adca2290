//! The files of a version: their tree, and each one's text.

use askama::Template;
use percent_encoding::utf8_percent_encode;

use super::{
    Address, Page, Site, Tab, View,
    address::ESCAPED,
    budget::{self, escaped_len},
    highlight,
    pager::Pager,
};
use crate::{api::Problem, snapshot::Entry, syntax::patch};

/// The most HTML for a part's rows, before colours.
const PART_BYTES: usize = 300_000;
/// The most HTML that colours may add to that.
const COLOUR_BYTES: usize = 600_000;
const LINE_BYTES: usize = 20_000;

#[derive(Template)]
#[template(path = "files.html")]
struct Tree<'a> {
    count: usize,
    size: String,
    rows: Vec<Row<'a>>,
    /// How many folders are open after the last row.
    unclosed: usize,
    pager: Pager,
}

/// A file, after the folders that end and begin before it.
struct Row<'a> {
    closed: usize,
    opened: Vec<&'a str>,
    name: &'a str,
    /// `None` if an export leaves its page out.
    link: Option<String>,
    size: String,
}

#[derive(Template)]
#[template(path = "source.html")]
struct Source<'a> {
    path: &'a str,
    size: String,
    tree_link: String,
    first_link: String,
    raw_link: Option<String>,
    /// `None` if the file is not text.
    line_count: Option<usize>,
    /// The first line of each part.
    starts: Vec<usize>,
    /// Each one's number and its pieces.
    lines: Vec<(usize, Vec<highlight::Piece<'a>>)>,
    is_cut: bool,
    pager: Pager,
}

pub(super) fn tree<'a>(site: Site<'a>, entry: Entry<'a>, part: usize) -> Result<View, Problem> {
    let id = &entry.record.id;
    let files = site.api.snapshot.archives.files(site.api.release(entry)?)?;
    let mut all: Vec<_> = (files.iter())
        .map(|(path, blob)| {
            let mut folders: Vec<_> = path.split('/').collect();
            let name = folders.pop().unwrap_or_default();
            let page = Address::from(Page::Version(id.clone(), Tab::Source(path.clone())));
            (folders, name, page, blob.bytes().len())
        })
        .collect();
    // A folder's own files come before its folders.
    all.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
    let costs = (all.iter())
        .map(|(folders, _, page, _)| 60 + 3 * page.to_string().len() + 70 * folders.len());
    let parts = budget::split(costs, PART_BYTES);
    let page = Page::Version(id.clone(), Tab::Files);
    let pager = Pager::new(site, &page, part, parts.len())?;
    let mut open: &[&str] = &[];
    let shown = all[parts[part - 1].clone()].iter();
    let rows = shown.map(|(folders, name, page, size)| {
        let shared = open.iter().zip(folders).take_while(|(a, b)| a == b).count();
        Row {
            closed: std::mem::replace(&mut open, folders).len() - shared,
            opened: folders[shared..].to_vec(),
            name,
            link: site.has(page).then(|| site.link(page.clone())),
            size: size_in_words(*size),
        }
    });
    let tree = Tree {
        count: all.len(),
        size: size_in_words(all.iter().map(|(.., size)| size).sum()),
        rows: rows.collect(),
        unclosed: open.len(),
        pager,
    };
    View::new(format!("{id} files"), &tree)
}

fn size_in_words(bytes: usize) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1024.0 / 1024.0),
    }
}

pub(super) fn file<'a>(
    site: Site<'a>,
    entry: Entry<'a>,
    path: &str,
    part: usize,
) -> Result<View, Problem> {
    let id = &entry.record.id;
    let size = site.api.file(entry, path)?.bytes().len();
    let files = site.api.snapshot.archives.files(site.api.release(entry)?)?;
    let text = patch::text_at(&files, path);
    let all = || text.unwrap_or_default().lines();
    let cut = |line: &str| line.floor_char_boundary(LINE_BYTES);
    let costs = all().map(|line| 80 + escaped_len(&line[..cut(line)]));
    let parts = budget::split(costs, PART_BYTES);
    let page = Page::Version(id.clone(), Tab::Source(path.to_owned()));
    let pager = Pager::new(site, &page, part, parts.len())?;
    let shown = parts[part - 1].clone();
    let whole = all().skip(shown.start).take(shown.len());
    let plain = || {
        let lines = whole.clone().map(|line| vec![("", &line[..cut(line)])]);
        lines.collect()
    };
    let coloured =
        highlight::lines(path, text.unwrap_or_default(), shown.clone()).filter(|lines| {
            let spans = lines.iter().flatten().filter(|it| !it.0.is_empty());
            spans.count() * r#"<span class="k"></span>"#.len() <= COLOUR_BYTES
        });
    let first_link = site.link(page);
    let source = Source {
        path,
        size: size_in_words(size),
        tree_link: site.tab_link(id, Tab::Files),
        first_link,
        raw_link: site.live.map(|_| {
            let (root, name, version) = (site.root, &id.name, &id.version);
            let path = utf8_percent_encode(path, ESCAPED);
            format!("{root}api/v1/types/{name}/{version}/files/{path}")
        }),
        line_count: text.map(|text| text.lines().count()),
        starts: parts.iter().map(|part| part.start + 1).collect(),
        lines: (shown.start + 1..)
            .zip(coloured.unwrap_or_else(plain))
            .collect(),
        is_cut: whole.clone().any(|line| line.len() > LINE_BYTES),
        pager,
    };
    View::new(format!("{path} · {id}"), &source)
}
