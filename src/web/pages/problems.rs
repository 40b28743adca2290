//! The problems page, and the list of findings that other pages also use.

use std::collections::BTreeMap;

use askama::Template;
use charthouse_core::{Finding, Level, State, VersionId, shorten};

use super::{Page, Site, Tab, View, pager::Pager};
use crate::api::Problem;

/// The number of findings on one page.
const FINDINGS_PER_PAGE: usize = 50;
const MAX_TEXT_CHARS: usize = 600;
/// The maximum bytes of text in one list of findings. Escaping can make it five times as long.
const MAX_LIST_BYTES: usize = 24_000;

/// A list of findings, errors first. Templates insert it with `{{ findings|safe }}`.
#[derive(Template)]
#[template(path = "findings.html")]
pub(super) struct Findings {
    shown: Vec<Finding>,
    pub(super) total: usize,
}

impl Findings {
    pub(super) fn new<'a>(all: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort_by_key(|finding| finding.level != Level::Error);
        let shortened = all.iter().map(|&finding| Finding {
            message: shorten(&finding.message, MAX_TEXT_CHARS),
            help: shorten(&finding.help, MAX_TEXT_CHARS),
            ..finding.clone()
        });
        let mut bytes = 0;
        let shown = shortened.take(FINDINGS_PER_PAGE).take_while(|finding| {
            bytes += finding.message.len() + finding.help.len() + finding.path.len();
            bytes <= MAX_LIST_BYTES
        });
        Self {
            shown: shown.collect(),
            total: all.len(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Settings,
    Withheld,
    Drifted,
    Folders,
}

impl Section {
    /// Returns the section's heading and its introduction.
    fn heading_and_intro(self) -> (&'static str, &'static str) {
        match self {
            Self::Settings => (
                "Settings and history",
                "While charthouse.yaml is broken, its last valid content stays in effect.",
            ),
            Self::Withheld => (
                "Withheld versions",
                "These versions failed admission and are not served. Publish the fix as a new version.",
            ),
            Self::Drifted => (
                "Drifted versions",
                "These versions' folders changed after they were committed. The original files are still served.",
            ),
            Self::Folders => (
                "Types and folders",
                "Errors in a type's type.yaml or in its folder layout.",
            ),
        }
    }
}

struct FindingGroup {
    /// The section whose heading comes before this group, if the group is the page's first in it.
    starts_section: Option<Section>,
    title: String,
    link: Option<String>,
    findings: Findings,
}

#[derive(Template)]
#[template(path = "problems.html")]
struct ProblemsPage {
    groups: Vec<FindingGroup>,
    pager: Pager,
}

pub(super) fn view(site: Site<'_>, part: usize) -> Result<View, Problem> {
    let snapshot = site.api.snapshot;
    let mut grouped: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    for finding in snapshot.problems() {
        let entry = (finding.name.clone().zip(finding.version.clone()))
            .and_then(|(name, version)| snapshot.version(&VersionId { name, version }));
        let section = match entry {
            Some(entry) if entry.state == State::Withheld => Section::Withheld,
            Some(entry) if entry.is_drifted() => Section::Drifted,
            _ if finding.name.is_none() && !finding.path.starts_with("types/") => Section::Settings,
            _ => Section::Folders,
        };
        let key = (section, &finding.name, entry.map(|entry| entry.version()));
        grouped.entry(key).or_default().push(finding);
    }
    // A group is never split, so a part ends after the group that fills it.
    let (mut parts, mut filled, mut last_section) = (1, 0, None);
    let mut groups = Vec::new();
    for ((section, name, version), findings) in grouped {
        if filled >= FINDINGS_PER_PAGE {
            (parts, filled) = (parts + 1, 0);
        }
        filled += findings.len();
        if parts != part {
            continue;
        }
        let (title, link) = match (name.clone(), version.cloned()) {
            (Some(name), Some(version)) => (
                format!("{name} {version}"),
                Some(site.tab_link(&VersionId { name, version }, Tab::Overview)),
            ),
            (Some(name), None) => (
                name.to_string(),
                (site.api.get_type(&name).is_ok()).then(|| site.link(Page::Versions(name))),
            ),
            (None, _) => (String::new(), None),
        };
        groups.push(FindingGroup {
            starts_section: (last_section.replace(section) != Some(section)).then_some(section),
            title,
            link,
            findings: Findings::new(findings),
        });
    }
    let pager = Pager::new(site, &Page::Problems, part, parts)?;
    View::new("Problems", &ProblemsPage { groups, pager })
}
