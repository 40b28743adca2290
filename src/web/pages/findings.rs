//! A list of findings, which several pages show.

use askama::Template;
use charthouse_core::{Files, Finding, Level};

use super::{Site, prose::prose};
use crate::registry::snapshot::SnapshotVersion;

const MAX_FINDINGS: usize = 50;
const MAX_TEXT_CHARS: usize = 600;
/// The maximum bytes of HTML in one list.
const MAX_LIST_BYTES: usize = 40_000;
/// The bytes of HTML around the texts of one finding, with its link.
const MARKUP_BYTES: usize = 400;

/// A list of findings, errors first. Templates insert it with `{{ findings|safe }}`.
#[derive(Template)]
#[template(path = "findings.html")]
pub(super) struct Findings {
    shown: Vec<ShownFinding>,
    pub(super) total: usize,
}

struct ShownFinding {
    finding: Finding,
    message_html: String,
    help_html: String,
    /// The link to the line that the finding is about.
    link: Option<String>,
}

impl ShownFinding {
    fn html_bytes(&self) -> usize {
        let location = 6 * self.finding.path.len();
        MARKUP_BYTES + location + self.message_html.len() + self.help_html.len()
    }
}

impl Findings {
    pub(super) fn new<'a>(all: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort_by_key(|finding| finding.level != Level::Error);
        let shown = all.iter().map(|&finding| ShownFinding {
            finding: finding.clone(),
            message_html: prose(&finding.message, MAX_TEXT_CHARS),
            help_html: prose(&finding.help, MAX_TEXT_CHARS),
            link: None,
        });
        let mut bytes = 0;
        let shown = shown.take(MAX_FINDINGS).take_while(|shown| {
            bytes += shown.html_bytes();
            bytes <= MAX_LIST_BYTES
        });
        Self {
            shown: shown.collect(),
            total: all.len(),
        }
    }

    /// Links each finding that is about one of `files`, the files of `entry`, to its line.
    pub(super) fn link_to(&mut self, site: Site<'_>, entry: SnapshotVersion<'_>, files: &Files) {
        let folder = (entry.record.origin.as_ref()).map_or("", |origin| &origin.folder);
        for ShownFinding { finding, link, .. } in &mut self.shown {
            let path = (finding.path.strip_prefix(folder)).map(|path| path.trim_start_matches('/'));
            *link = (path.filter(|path| files.contains_key(*path)))
                .and_then(|path| site.source_link(&entry.record.id, path, finding.line));
        }
    }

    pub(super) fn html_bytes(&self) -> usize {
        self.shown.iter().map(ShownFinding::html_bytes).sum()
    }
}
