//! What the authors wrote about the releases between two versions: all of it on a page of its own,
//! and the parts on upgrading in the guide.

use askama::Template;
use charthouse_core::{Files, Version, shorten};

use super::pair::Pair;
use crate::{
    analysis::release_notes::AnnotatedChange,
    api::{Problem, ReleaseNotes, UpgradeNotes},
    web::pages::{
        CompareTab, Tab, View,
        budget::{self, escaped_len, try_spend},
        home::format_date,
        markdown::CleanHtml,
        pager::Pager,
        prose::prose,
        readme::with_excerpts,
    },
};

/// The maximum bytes of HTML for the notes in the guide, and for one part of their own page.
const MAX_GUIDE_BYTES: usize = 100_000;
const MAX_PART_BYTES: usize = 850_000;
/// The bytes of Markdown in one part. It leaves room for what the markup and escaping add.
const PART_SOURCE_BYTES: usize = 120_000;
const RELEASE_BYTES: usize = 1000;
const MAX_CHANGE_CHARS: usize = 1000;
const MAX_LINKS: usize = 5;

/// The notes that users should read before they upgrade, in the order of the releases.
#[derive(Template)]
#[template(path = "compare/steps.html")]
pub(super) struct UpgradeSteps {
    releases: Vec<Release>,
    /// The number of further releases that have such notes.
    omitted: usize,
    /// The number of releases that have notes of any kind.
    described: usize,
    link: String,
    gap: Option<String>,
}

#[derive(Template)]
#[template(path = "compare/notes.html")]
struct NotesPage {
    releases: Vec<Release>,
    pager: Pager,
    is_downgrade: bool,
    gap: Option<String>,
}

#[derive(Template)]
#[template(path = "compare/release.html")]
struct Release {
    version: Version,
    /// The link and the date, if the registry has this version.
    published: Option<(String, String)>,
    /// The path and the HTML of each document's section.
    documents: Vec<(String, String)>,
    annotated: Vec<AnnotatedChange>,
    /// Whether some of the notes don't fit.
    is_cut: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    ForUpgrading,
    All,
}

impl UpgradeSteps {
    pub(super) fn new(pair: &Pair<'_>, files: &Files) -> Result<Self, Problem> {
        let UpgradeNotes { releases, gap } = pair.site.api.release_notes(pair.versions())?;
        let relevant = Vec::from_iter(releases.iter().filter(|(_, notes)| {
            (notes.documents.iter()).any(|note| !note.for_upgrading.is_empty())
                || notes
                    .annotated
                    .iter()
                    .any(AnnotatedChange::is_for_upgrading)
        }));
        let shown = with_excerpts(pair.site, pair.new, files, |to_html| {
            let mut writer = Writer {
                pair,
                to_html,
                remaining: MAX_GUIDE_BYTES,
            };
            Vec::from_iter(relevant.iter().map_while(|(version, notes)| {
                try_spend(&mut writer.remaining, RELEASE_BYTES)
                    .then(|| writer.release(version, notes, Extent::ForUpgrading))
            }))
        });
        Ok(Self {
            omitted: relevant.len() - shown.len(),
            releases: shown,
            described: releases.len(),
            link: pair.link(CompareTab::Notes),
            gap,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.releases.is_empty()
    }
}

pub(super) fn view(pair: &Pair<'_>, part: usize) -> Result<View, Problem> {
    let UpgradeNotes { releases, gap } = pair.site.api.release_notes(pair.versions())?;
    let releases = Vec::from_iter(releases.iter().rev());
    let costs = releases.iter().map(|(_, notes)| {
        let documents = notes.documents.iter().map(|note| note.text.len());
        let annotated = notes
            .annotated
            .iter()
            .map(|change| 100 + change.description.len());
        RELEASE_BYTES + documents.chain(annotated).sum::<usize>()
    });
    let parts = budget::split(costs, PART_SOURCE_BYTES);
    let pager = Pager::new(pair.site, &pair.page(CompareTab::Notes), part, parts.len())?;
    let files = pair.site.api.files(pair.new)?;
    let shown = with_excerpts(pair.site, pair.new, &files, |to_html| {
        let mut writer = Writer {
            pair,
            to_html,
            remaining: MAX_PART_BYTES - PART_SOURCE_BYTES,
        };
        (releases[parts[part - 1].clone()].iter())
            .map(|(version, notes)| writer.release(version, notes, Extent::All))
            .collect()
    });
    let page = NotesPage {
        releases: shown,
        pager,
        is_downgrade: pair.is_downgrade(),
        gap,
    };
    View::new("Release notes", &page)
}

/// Converts notes to HTML until its budget is spent.
struct Writer<'a> {
    pair: &'a Pair<'a>,
    to_html: &'a dyn Fn(&str) -> CleanHtml,
    remaining: usize,
}

impl Writer<'_> {
    fn release(&mut self, version: &Version, notes: &ReleaseNotes, extent: Extent) -> Release {
        let entry = self.pair.new.parent_type.version(version);
        let mut release = Release {
            version: version.clone(),
            published: entry.map(|entry| {
                let date = entry.record.created().map(format_date).unwrap_or_default();
                (
                    self.pair.site.tab_link(&entry.record.id, Tab::Overview),
                    date,
                )
            }),
            documents: Vec::new(),
            annotated: Vec::new(),
            is_cut: false,
        };
        let texts = notes.documents.iter().map(|note| match extent {
            Extent::ForUpgrading => (&note.path, &note.for_upgrading),
            Extent::All => (&note.path, &note.text),
        });
        let texts = Vec::from_iter(texts.filter(|(_, text)| !text.is_empty()));
        for (path, text) in &texts {
            let shown = &text[..text.floor_char_boundary(self.remaining / 2)];
            let readme = (self.to_html)(shown);
            let fits = try_spend(&mut self.remaining, 200 + readme.html.len());
            release.is_cut |= !fits || readme.is_truncated || shown.len() < text.len();
            if !fits {
                // Rendering further notes would most likely be wasted too.
                self.remaining /= 2;
                break;
            }
            release.documents.push((path.to_string(), readme.html));
        }
        // Many charts generate the changelog and the annotation from the same commits.
        let is_repeated = |change: &AnnotatedChange| {
            change.links.is_empty()
                && texts
                    .iter()
                    .any(|(_, text)| text.contains(&change.description))
        };
        let wanted = (notes.annotated.iter())
            .filter(|change| extent == Extent::All || change.is_for_upgrading());
        for change in wanted {
            let links = change.links.iter().take(MAX_LINKS);
            let cost = 150
                + escaped_len(&change.kind)
                + prose(&change.description, MAX_CHANGE_CHARS).len()
                + links
                    .map(|(name, url)| 60 + escaped_len(name) + escaped_len(url.as_str()))
                    .sum::<usize>();
            if !try_spend(&mut self.remaining, cost) {
                release.is_cut = true;
                break;
            }
            release
                .annotated
                .extend((!is_repeated(change)).then(|| change.clone()));
        }
        release
    }
}
