//! What surrounds each page: the site's header, and a version's title, banners and tabs.

use askama::Template;

use super::{ASSETS, POLICY, Page, Site, Tab, View};
use crate::{
    api::{Code, Problem},
    domain::{Kind, State},
    snapshot::Entry,
};

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    site: Site<'a>,
    registry: &'a str,
    view: &'a View,
    is_home: bool,
    entry: Option<Entry<'a>>,
    /// A newer version, and the link to it.
    latest: Option<(Entry<'a>, String)>,
    /// A newer version that only waits for `vendor`, and the link to it.
    waiting: Option<(Entry<'a>, String)>,
    /// Each with its link, and whether it is the one that is open.
    tabs: Vec<(&'static str, String, bool)>,
}

#[derive(Template)]
#[template(path = "refusal.html")]
struct Refusal<'a> {
    site: Site<'a>,
    problem: &'a Problem,
}

pub(super) fn refusal(site: Site<'_>, problem: &Problem) -> Result<View, Problem> {
    View::new(
        format!("Error {}", problem.status),
        &Refusal { site, problem },
    )
}

pub(super) fn around<'a>(
    site: Site<'a>,
    page: Option<&Page>,
    entry: Option<Entry<'a>>,
    view: &'a View,
) -> Result<String, Problem> {
    let latest = entry.and_then(|entry| {
        entry
            .of
            .latest()
            .filter(|latest| latest.version() > entry.version())
    });
    let waiting = entry.and_then(|entry| {
        entry
            .of
            .newer_waiting()
            .filter(|it| it.version() > entry.version())
    });
    let linked = |it: Entry<'a>| (it, site.tab_link(&it.record.id, Tab::Overview));
    let frame = Frame {
        site,
        registry: site
            .api
            .snapshot
            .head
            .settings
            .name
            .as_deref()
            .unwrap_or("registry"),
        view,
        is_home: page == Some(&Page::Home),
        entry,
        latest: latest.map(linked),
        waiting: waiting.map(linked),
        tabs: match (page, entry) {
            (Some(Page::Version(_, open)), Some(entry)) => tabs(site, entry, open),
            _ => Vec::new(),
        },
    };
    frame
        .render()
        .map_err(|error| Problem::new(Code::Internal, error))
}

fn tabs(site: Site<'_>, entry: Entry<'_>, open: &Tab) -> Vec<(&'static str, String, bool)> {
    let open = match open {
        Tab::Model(_) => &Tab::Models,
        Tab::Source(_) => &Tab::Files,
        other => other,
    };
    let release = entry.record.release();
    let is_kcl = release.is_some_and(|it| it.kind == Kind::Kcl);
    let has_crds = || {
        let files = release.and_then(|it| site.api.snapshot.archives.files(it).ok());
        files.is_some_and(|files| {
            files
                .keys()
                .any(|path| path.starts_with("crds/") || path.contains("/crds/"))
        })
    };
    let all = [
        ("Overview", Tab::Overview, true),
        ("Parameters", Tab::Parameters, release.is_some() && !is_kcl),
        ("Models", Tab::Models, is_kcl || has_crds()),
        (
            "Try your values",
            Tab::Try,
            release.is_some() && site.live.is_some(),
        ),
        ("Dependencies", Tab::Dependencies, release.is_some()),
        ("Source", Tab::Files, release.is_some()),
    ];
    let shown = all.into_iter().filter(|(.., is_shown)| *is_shown);
    let tabs = shown.map(|(label, tab, _)| {
        (
            label,
            site.tab_link(&entry.record.id, tab.clone()),
            tab == *open,
        )
    });
    tabs.chain([(
        "Versions",
        site.link(Page::Versions(entry.of.name.clone())),
        false,
    )])
    .collect()
}
