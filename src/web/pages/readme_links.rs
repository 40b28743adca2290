//! Finds the page that a relative link in a README means.
//!
//! The link was written for the repository, so it may lead out of the version's folder.

use std::{cell::RefCell, collections::HashMap};

use charthouse_core::{Files, files};
use charthouse_syntax::patch;
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use url::Url;

use super::{
    Address, Page, Site, Tab,
    address::PATH_ESCAPES,
    budget::try_spend,
    markdown::{self, ID_PREFIX},
    prose::escaped,
    readme_parts::ReadmeParts,
};
use crate::registry::snapshot::SnapshotVersion;

/// The bytes of other Markdown files that one page parses to find their headings.
const MAX_PARSED_BYTES: usize = 2 << 20;
/// The number of other types whose files one page reads.
const MAX_READ_TYPES: usize = 4;

pub(super) struct ReadmeLinks<'a> {
    pub(super) site: Site<'a>,
    pub(super) entry: SnapshotVersion<'a>,
    pub(super) files: &'a Files,
    pub(super) parts: &'a ReadmeParts<'a>,
    /// The part that is being rendered, unless the page is not the README's.
    pub(super) part: Option<usize>,
    pub(super) memo: RefCell<Memo>,
}

/// What earlier links of the page have read.
pub(super) struct Memo {
    /// The line of each heading, by the path of its file and its id.
    headings: HashMap<String, HashMap<String, usize>>,
    unparsed_bytes: usize,
    /// The paths in other types' latest versions, by the type's name.
    paths: HashMap<String, Vec<String>>,
}

impl Default for Memo {
    fn default() -> Self {
        Self {
            headings: HashMap::new(),
            unparsed_bytes: MAX_PARSED_BYTES,
            paths: HashMap::new(),
        }
    }
}

impl<'a> ReadmeLinks<'a> {
    /// Returns the value of `href` for the relative link `target`, if it leads anywhere.
    pub(super) fn resolve(&self, target: &str) -> Option<String> {
        let decode = |text: &str| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
        let (path, fragment) = target.split_once('#').unwrap_or((target, ""));
        let (path, fragment) = (decode(path.split('?').next()?)?, decode(fragment)?);
        if path.is_empty() {
            return self.in_readme(&fragment);
        }
        if path.starts_with("//") {
            return None;
        }
        let (own_folder, from_root) = (self.folder(self.entry), path.strip_prefix('/'));
        let in_repository = match from_root {
            Some(path) => files::join("", path),
            None => files::join(&own_folder, &path),
        };
        let in_own_folder = (in_repository.as_deref()).and_then(|path| below(&own_folder, path));
        // A chart that had a repository of its own means its own folder by `/`.
        (in_own_folder.or(from_root))
            .and_then(|path| self.in_own_files(path.trim_end_matches('/'), &fragment))
            .or_else(|| self.in_other_type(&path, in_repository.as_deref(), &fragment))
            .or_else(|| self.at_git_host(&own_folder, in_repository.as_deref()?, &fragment))
    }

    /// Returns the folder of `entry`, relative to the top of the repository.
    fn folder(&self, entry: SnapshotVersion<'_>) -> String {
        let folder = (entry.record.origin.as_ref()).map_or("", |origin| &origin.folder);
        files::join(&self.site.api.snapshot.head.root, folder).unwrap_or_default()
    }

    fn in_readme(&self, fragment: &str) -> Option<String> {
        let id = fragment.to_lowercase();
        let id = id.strip_prefix(ID_PREFIX).unwrap_or(&id);
        let (part, fragment) = match self.parts.part_of(id) {
            Some(part) => (part, readme_fragment(id)),
            None if matches!(id, "" | "top" | "readme") => (1, "#readme".to_owned()),
            None => return None,
        };
        let page = Page::Version(self.entry.record.id.clone(), Tab::Overview);
        Some(match Some(part) == self.part {
            true => fragment,
            false => self.site.link(Address { page, part }) + &fragment,
        })
    }

    fn in_own_files(&self, path: &str, fragment: &str) -> Option<String> {
        let id = &self.entry.record.id;
        let line = line_of(fragment);
        let is_readme =
            files::readme(self.files).is_some_and(|(readme, _)| readme.as_str() == path);
        if path.is_empty() || (is_readme && line.is_none()) {
            return self.in_readme(fragment).or_else(|| self.in_readme(""));
        }
        let list = || self.site.tab_link(id, Tab::Files);
        if !self.files.contains_key(path) {
            let folder = format!("{path}/");
            return files::files_under(self.files, &folder)
                .next()
                .map(|_| list());
        }
        let line = line.or_else(|| self.heading_line(path, fragment));
        Some(self.site.source_link(id, path, line).unwrap_or_else(list))
    }

    fn heading_line(&self, path: &str, fragment: &str) -> Option<u32> {
        let (_, extension) = path.rsplit_once('.').filter(|_| !fragment.is_empty())?;
        let is_markdown = ["md", "markdown"].contains(&&*extension.to_ascii_lowercase());
        let memo = &mut *self.memo.borrow_mut();
        if is_markdown && !memo.headings.contains_key(path) {
            let text = patch::text_at(self.files, path)
                .filter(|text| try_spend(&mut memo.unparsed_bytes, text.len()));
            let lines = text.map(markdown::heading_lines).unwrap_or_default();
            memo.headings.insert(path.to_owned(), lines);
        }
        u32::try_from(*memo.headings.get(path)?.get(&fragment.to_lowercase())?).ok()
    }

    /// Follows a link into another type's folder. `written` is the link's path as the README has it.
    fn in_other_type(
        &self,
        written: &str,
        in_repository: Option<&str>,
        fragment: &str,
    ) -> Option<String> {
        let (other, path) = (in_repository.and_then(|path| self.find_by_folder(path)))
            .or_else(|| self.find_by_name(written))?;
        let id = &other.record.id;
        let is_file =
            !path.to_ascii_lowercase().starts_with("readme") && self.has_file(other, path);
        let file = is_file.then(|| self.site.source_link(id, path, line_of(fragment)));
        Some(file.flatten().unwrap_or_else(|| match fragment {
            "" => self.site.tab_link(id, Tab::Overview),
            _ => self.site.tab_link(id, Tab::Overview) + &readme_fragment(&fragment.to_lowercase()),
        }))
    }

    /// Returns the other type's current version whose folder contains `path`, and the rest of `path`.
    fn find_by_folder<'p>(&self, path: &'p str) -> Option<(SnapshotVersion<'a>, &'p str)> {
        let others = (self.site.api.snapshot.types())
            .filter(|other| other.name != self.entry.parent_type.name);
        let mut current = others.filter_map(|other| other.current_versions().last());
        current.find_map(|other| Some((other, below(&self.folder(other), path)?)))
    }

    /// Reads `../NAME/PATH` as a link to the type `NAME`. The two were neighbours when the link was
    /// written, even if their folders no longer are.
    fn find_by_name<'p>(&self, written: &'p str) -> Option<(SnapshotVersion<'a>, &'p str)> {
        let rest = written.strip_prefix("../")?.trim_start_matches("../");
        let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
        let other = (self.site.api.snapshot.types()).find(|other| other.name.as_str() == name)?;
        Some((other.current_versions().next()?, path))
    }

    fn has_file(&self, other: SnapshotVersion<'a>, path: &str) -> bool {
        let (paths, name) = (
            &mut self.memo.borrow_mut().paths,
            other.parent_type.name.as_str(),
        );
        if !path.is_empty() && !paths.contains_key(name) && paths.len() < MAX_READ_TYPES {
            let files = self.site.api.files(other).unwrap_or_default();
            paths.insert(
                name.to_owned(),
                files.keys().map(ToString::to_string).collect(),
            );
        }
        (paths.get(name)).is_some_and(|paths| paths.iter().any(|known| known == path))
    }

    /// Links to a file that is only in git, if the package names the web page of its own folder.
    fn at_git_host(&self, own_folder: &str, path: &str, fragment: &str) -> Option<String> {
        let metadata = &self.entry.record.metadata;
        let top = (metadata.sources.iter().chain([&metadata.home])).find_map(|url| {
            let top = url.trim_end_matches('/').strip_suffix(own_folder)?;
            (top.ends_with('/') && top.contains("/tree/")).then_some(top)
        })?;
        let mut url =
            Url::parse(&format!("{top}{}", utf8_percent_encode(path, PATH_ESCAPES))).ok()?;
        url.set_fragment(Some(fragment).filter(|fragment| !fragment.is_empty()));
        matches!(url.scheme(), "http" | "https").then(|| escaped(url.as_str()))
    }
}

/// Returns `path` relative to `folder`, if it is that folder or inside it.
fn below<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    match path.strip_prefix(folder)? {
        rest if rest.is_empty() || folder.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// Returns the first line of a fragment such as `L10` or `L10-L20`.
fn line_of(fragment: &str) -> Option<u32> {
    fragment.strip_prefix('L')?.split('-').next()?.parse().ok()
}

pub(super) fn readme_fragment(id: &str) -> String {
    format!("#{ID_PREFIX}{}", utf8_percent_encode(id, PATH_ESCAPES))
}
