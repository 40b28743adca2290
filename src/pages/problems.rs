//! What keeps folders from being served as they are.

use std::collections::BTreeMap;

use askama::Template;

use super::{Page, Site, Tab, View, pager::Pager};
use crate::{
    api::Problem,
    domain::{Finding, Level, State, VersionId, shorten},
};

/// Findings on a page.
const PAGE: usize = 50;
const LONGEST_TEXT: usize = 600;
/// Of the text of one list of findings, which escaping can make five times as long.
const LIST_BYTES: usize = 24_000;

/// Write it with `{{ findings|safe }}`.
#[derive(Template)]
#[template(path = "findings.html")]
pub(super) struct Findings {
    shown: Vec<Finding>,
    pub(super) total: usize,
}

impl Findings {
    pub(super) fn new<'a>(all: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort_by_key(|it| it.level != Level::Error);
        let short = all.iter().map(|&it| Finding {
            message: shorten(&it.message, LONGEST_TEXT),
            help: shorten(&it.help, LONGEST_TEXT),
            ..it.clone()
        });
        let mut bytes = 0;
        let shown = short.take(PAGE).take_while(|it| {
            bytes += it.message.len() + it.help.len() + it.path.len();
            bytes <= LIST_BYTES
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
    /// Its heading, and what it means.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Settings => (
                "Settings and history",
                "While charthouse.yaml is broken, its last good content applies.",
            ),
            Self::Withheld => (
                "Withheld versions",
                "These failed admission and are not served. Publish the fix under a new number.",
            ),
            Self::Drifted => (
                "Drifted versions",
                "Their folders changed after they landed. The originals are still served.",
            ),
            Self::Folders => (
                "Types and folders",
                "Faults in the notes or the layout of a type.",
            ),
        }
    }
}

struct Group {
    /// If it is the page's first in this section.
    opens: Option<Section>,
    title: String,
    link: Option<String>,
    findings: Findings,
}

#[derive(Template)]
#[template(path = "problems.html")]
struct Problems {
    groups: Vec<Group>,
    pager: Pager,
}

pub(super) fn view(site: Site<'_>, part: usize) -> Result<View, Problem> {
    let snapshot = site.api.snapshot;
    let mut all: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    for finding in snapshot.problems() {
        let entry = (finding.name.clone().zip(finding.version.clone()))
            .and_then(|(name, version)| snapshot.entry(&VersionId { name, version }));
        let section = match entry {
            Some(entry) if entry.state == State::Withheld => Section::Withheld,
            Some(entry) if entry.is_drifted() => Section::Drifted,
            _ if finding.name.is_none() && !finding.path.starts_with("types/") => Section::Settings,
            _ => Section::Folders,
        };
        let key = (section, &finding.name, entry.map(|it| it.version()));
        all.entry(key).or_default().push(finding);
    }
    // A group stays whole, so a page ends with the one that fills it.
    let (mut parts, mut filled, mut last) = (1, 0, None);
    let mut groups = Vec::new();
    for ((section, name, version), findings) in all {
        if filled >= PAGE {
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
                (site.api.get(&name).is_ok()).then(|| site.link(Page::Versions(name))),
            ),
            (None, _) => (String::new(), None),
        };
        groups.push(Group {
            opens: (last.replace(section) != Some(section)).then_some(section),
            title,
            link,
            findings: Findings::new(findings),
        });
    }
    let pager = Pager::new(site, &Page::Problems, part, parts)?;
    View::new("Problems", &Problems { groups, pager })
}
