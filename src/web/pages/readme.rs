//! A version's README. The overview page has its first part, and the others have pages of their own.

use std::cell::LazyCell;

use askama::Template;
use charthouse_core::{Files, files};
use charthouse_syntax::text;

use super::{
    Page, Site, Tab, View,
    markdown::{self, CleanHtml},
    pager::Pager,
    prose::escaped,
    readme_links::{ReadmeLinks, readme_fragment},
    readme_parts::ReadmeParts,
};
use crate::{
    api::{Problem, ProblemCode},
    registry::snapshot::SnapshotVersion,
};

/// One part of a README. Templates insert it with `{{ readme|safe }}`.
#[derive(Template)]
#[template(path = "readme.html")]
pub(super) struct Readme {
    clean: CleanHtml,
    part: usize,
    parts: usize,
    first_link: String,
    source_link: String,
    pager: Pager,
}

impl Readme {
    /// Renders a part of the README among `files`, the files of `entry`, if there is a README.
    pub(super) fn new(
        site: Site<'_>,
        entry: SnapshotVersion<'_>,
        files: &Files,
        part: usize,
    ) -> Result<Option<Self>, Problem> {
        let Some((path, blob)) = files::readme(files) else {
            return Ok(None);
        };
        let (html, is_whole) = to_html(path, blob.bytes());
        let page = Page::Version(entry.record.id.clone(), Tab::Overview);
        let first_link = site.link(page.clone());
        let parts = split(entry, &html);
        let pager = Pager::new(site, &page, part, parts.count())?;
        let links = ReadmeLinks {
            site,
            entry,
            files,
            parts: &parts,
            part: Some(part),
            memo: Default::default(),
        };
        let html = parts.html(part).unwrap_or_default();
        let mut clean = markdown::clean(&html, files, &|target| links.resolve(target));
        clean.is_truncated |= !is_whole && part == parts.count();
        Ok(Some(Self {
            clean,
            part,
            parts: parts.count(),
            first_link,
            source_link: site.tab_link(&entry.record.id, Tab::Source(path.to_string())),
            pager,
        }))
    }
}

fn split<'a>(entry: SnapshotVersion<'_>, html: &'a str) -> ReadmeParts<'a> {
    // Each part has to be split alike, so this can't depend on the links of the current one.
    ReadmeParts::new(html, 50 + entry.record.id.to_string().len())
}

/// Passes `work` a function that renders Markdown from `files`, the files of `entry`, for another page
/// than the README's.
pub(super) fn with_excerpts<T>(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
    files: &Files,
    work: impl FnOnce(&dyn Fn(&str) -> CleanHtml) -> T,
) -> T {
    // The README is read only if an excerpt has a relative link, which may lead into it.
    let html =
        LazyCell::new(|| files::readme(files).map(|(path, blob)| to_html(path, blob.bytes()).0));
    let parts = LazyCell::new(|| split(entry, html.as_deref().unwrap_or_default()));
    let links = LazyCell::new(|| ReadmeLinks {
        site,
        entry,
        files,
        parts: &parts,
        part: None,
        memo: Default::default(),
    });
    work(&|text| {
        let readable = markdown::readable_prefix(text);
        let html = markdown::to_html(readable);
        let own = LazyCell::new(|| split(entry, &html));
        let resolve = |target: &str| {
            let id = target.strip_prefix('#').map(str::to_lowercase);
            match id.filter(|id| own.part_of(id).is_some()) {
                Some(id) => Some(readme_fragment(&id)),
                None => links.resolve(target),
            }
        };
        let mut clean = markdown::clean(&html, files, &resolve);
        clean.is_truncated |= readable.len() < text.len();
        clean
    })
}

/// Returns the HTML of a README, which is not sanitised, and whether it covers the whole file.
fn to_html(path: &str, bytes: &[u8]) -> (String, bool) {
    let whole = match text::decode(bytes) {
        Ok(whole) => whole,
        Err(error) => {
            let reason = escaped(&error.message);
            return (format!("<p>The README is not shown: {reason}.</p>"), true);
        }
    };
    let text = markdown::readable_prefix(whole);
    let html = match path.to_ascii_lowercase().ends_with(".txt") {
        true => format!(
            "<pre>{}</pre>",
            text.replace('&', "&amp;").replace('<', "&lt;")
        ),
        false => markdown::to_html(text),
    };
    (html, text.len() == whole.len())
}

pub(super) fn later_part_view<'a>(
    site: Site<'a>,
    entry: SnapshotVersion<'a>,
    part: usize,
) -> Result<View, Problem> {
    let readme = Readme::new(site, entry, &*site.api.files(entry)?, part)?;
    let readme =
        readme.ok_or_else(|| Problem::new(ProblemCode::NotFound, "this version has no README"))?;
    View::new(format!("{} README, part {part}", entry.record.id), &readme)
}
