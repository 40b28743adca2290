//! The pages for a version's files: the file tree, and the text of one file.

use std::ops::Range;

use askama::Template;
use charthouse_core::{Files, VersionId};
use charthouse_syntax::{patch, tgz::Layout};
use indicatif::HumanBytes;
use percent_encoding::utf8_percent_encode;

use super::{
    Address, Page, Site, Tab, View,
    address::{PATH_ESCAPES, relative_root},
    bare::BarePage,
    budget::{self, escaped_len},
    crawl::is_usable_as_folder,
    highlight,
    pager::Pager,
    source_plan::{SourceForm, SourcePlan},
};
use crate::{
    api::Problem,
    package,
    registry::{
        history::Origin,
        snapshot::{SnapshotVersion, archive_path},
    },
};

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
    part: usize,
    /// Each line's number and its highlighted tokens.
    lines: Vec<(usize, Vec<highlight::Token<'a>>)>,
    is_truncated: bool,
    pager: Pager,
    small: Option<SmallPage>,
}

/// What a page has instead of its lines and the site's layout, to keep an export small.
struct SmallPage {
    title: String,
    overview_link: String,
    /// The link to the version's archive, and whether its files are outside any top folder. A waiting
    /// version has no archive.
    archive: Option<(String, bool)>,
    origin: Option<Origin>,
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
    let files = site.api.files(entry)?;
    // `docs/~2` is the second part of the file `docs`, or a file in the folder `docs`.
    let inside = format!("{path}/~{part}");
    let (path, part) = match part > 1 && files.contains_key(inside.as_str()) {
        true => (inside.as_str(), 1),
        false => (path, part),
    };
    if !files.contains_key(path) {
        site.api.file(entry, path)?;
    }
    let file = SourceFile::new(&files, path);
    let mut page = file.page(site, entry, part)?;
    let (text, shown) = (file.text.unwrap_or_default(), file.parts[part - 1].clone());
    let highlighted = highlight::lines(path, text, shown.clone()).filter(|lines| {
        let spans = lines.iter().flatten().filter(|token| !token.0.is_empty());
        spans.count() * r#"<span class="k"></span>"#.len() <= MAX_HIGHLIGHT_BYTES
    });
    let lines = text.lines().skip(shown.start).take(shown.len());
    let plain = || Vec::from_iter(lines.clone().map(|line| vec![("", shown_text(line))]));
    page.is_truncated = lines.clone().any(|line| line.len() > MAX_LINE_BYTES);
    page.lines = Vec::from_iter((shown.start + 1..).zip(highlighted.unwrap_or_else(plain)));
    View::new(format!("{path} · {}", entry.record.id), &page)
}

/// Renders each part of each file of the version `id`, if `plan` gives it small pages. They have the
/// addresses of the full pages but no lines, which the browser reads from the version's archive.
pub(crate) fn small_source_pages(
    site: Site<'_>,
    plan: &SourcePlan,
    id: &VersionId,
) -> Result<Vec<(Address, String)>, Problem> {
    let entry = (site.api.snapshot.version(id))
        .filter(|entry| plan.form(id) == SourceForm::Small && entry.file_source().is_some());
    let Some(entry) = entry else {
        return Ok(Vec::new());
    };
    let files = site.api.files(entry)?;
    let mut pages = Vec::new();
    for path in files.keys().filter(|path| is_usable_as_folder(path)) {
        let file = SourceFile::new(&files, path);
        for part in 1..=file.parts.len() {
            let page = Page::Version(id.clone(), Tab::Source(path.to_string()));
            let address = Address { page, part };
            let root = &relative_root(&address.path());
            let site = Site { root, ..site };
            let body = SourcePage {
                small: Some(SmallPage::new(site, entry)),
                ..file.page(site, entry, part)?
            };
            let page = BarePage {
                root,
                has_assets: true,
                reloads: false,
                view: &View::new(format!("{path} · {id}"), &body)?,
            };
            pages.push((address, page.html()?));
        }
    }
    Ok(pages)
}

fn shown_text(line: &str) -> &str {
    &line[..line.floor_char_boundary(MAX_LINE_BYTES)]
}

/// A file, split into the parts of its page.
struct SourceFile<'a> {
    path: &'a str,
    size: usize,
    /// `None` if the file is not text.
    text: Option<&'a str>,
    /// The zero-based lines of each part.
    parts: Vec<Range<usize>>,
}

impl<'a> SourceFile<'a> {
    fn new(files: &'a Files, path: &'a str) -> Self {
        let text = patch::text_at(files, path);
        let lines = text.unwrap_or_default().lines();
        let costs = lines.map(|line| 80 + escaped_len(shown_text(line)));
        Self {
            path,
            size: files.get(path).map_or(0, |blob| blob.bytes().len()),
            text,
            parts: budget::split(costs, MAX_PART_BYTES),
        }
    }

    /// Returns the page of one part, without its lines.
    fn page(
        &self,
        site: Site<'_>,
        entry: SnapshotVersion<'_>,
        part: usize,
    ) -> Result<SourcePage<'a>, Problem> {
        let id = &entry.record.id;
        let page = Page::Version(id.clone(), Tab::Source(self.path.to_owned()));
        let line_count = self.parts.last().map_or(0, |lines| lines.end);
        Ok(SourcePage {
            path: self.path,
            size: HumanBytes(self.size as u64),
            tree_link: site.tab_link(id, Tab::Files),
            pager: Pager::new(site, &page, part, self.parts.len())?,
            first_link: site.link(page),
            raw_link: site.live.map(|_| {
                let (root, name, version) = (site.root, &id.name, &id.version);
                let path = utf8_percent_encode(self.path, PATH_ESCAPES);
                format!("{root}api/v1/types/{name}/{version}/files/{path}")
            }),
            line_count: self.text.map(|_| line_count),
            starts: self.parts.iter().map(|lines| lines.start + 1).collect(),
            part,
            lines: Vec::new(),
            is_truncated: false,
            small: None,
        })
    }
}

impl SmallPage {
    fn new(site: Site<'_>, entry: SnapshotVersion<'_>) -> Self {
        let (record, id) = (entry.record, &entry.record.id);
        Self {
            title: format!("{} {}", id.name, id.version),
            overview_link: site.tab_link(id, Tab::Overview),
            archive: record.archive().map(|archive| {
                let layout = package::format(archive.kind).archive_layout();
                let link = format!("{}{}", site.root, archive_path(record));
                (link, matches!(layout, Layout::Flat))
            }),
            origin: record.origin.clone(),
        }
    }
}
