//! The layout around every page: the site's header, and a version's title, banners and tabs.

use askama::Template;
use charthouse_core::{Name, State, shorten};

use super::{
    ASSETS, CONTENT_SECURITY_POLICY, Page, Site, Tab, View,
    feed::feed_path,
    latest::{LatestLinks, same_tab_link},
    site::registry_title,
};
use crate::{
    api::{Problem, ProblemCode, UnvendoredChart},
    package,
    registry::snapshot::SnapshotVersion,
};

/// The banner of a waiting version names at most this many missing charts.
const MAX_MISSING: usize = 10;

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    site: Site<'a>,
    registry: &'a str,
    view: &'a View,
    is_home: bool,
    /// The type that the page is about.
    type_name: Option<&'a Name>,
    entry: Option<SnapshotVersion<'a>>,
    /// The latest version, if it is newer than this one.
    latest: Option<LatestLinks<'a>>,
    /// A newer version that is waiting for a dependency to be vendored, and its link.
    waiting: Option<(SnapshotVersion<'a>, String)>,
    /// The charts that this version is waiting for.
    missing: Vec<UnvendoredChart>,
    /// The label and link of each tab, and whether it is the current one.
    tabs: Vec<(&'static str, String, bool)>,
}

impl Layout<'_> {
    /// Returns the title and link of the type's feed, if there is a type, and of the registry's.
    fn feeds(&self) -> impl Iterator<Item = (String, String)> {
        (self.type_name.map(Some).into_iter().chain([None])).map(|name| {
            let title = name.map_or("All releases".to_owned(), |name| {
                format!("Releases of {name}")
            });
            (title, format!("{}{}", self.site.root, feed_path(name)))
        })
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    site: Site<'a>,
    problem: &'a Problem,
    /// The type that the requested page is about, if the registry has it.
    type_name: Option<&'a Name>,
}

pub(super) fn error_view(
    site: Site<'_>,
    problem: &Problem,
    page: Option<&Page>,
) -> Result<View, Problem> {
    let type_name = (page.and_then(Page::type_name)).filter(|name| site.api.get_type(name).is_ok());
    View::new(
        format!("Error {}", problem.status),
        &ErrorPage {
            site,
            problem,
            type_name,
        },
    )
}

/// Renders `view` inside the layout, as a complete HTML document.
pub(super) fn render<'a>(
    site: Site<'a>,
    page: Option<&'a Page>,
    entry: Option<SnapshotVersion<'a>>,
    view: &'a View,
) -> Result<String, Problem> {
    let version_tab = match page {
        Some(Page::Version(_, tab)) => entry.map(|entry| (entry, tab)),
        _ => None,
    };
    let waiting = entry.and_then(|entry| {
        entry
            .parent_type
            .newer_waiting()
            .filter(|waiting| waiting.version() > entry.version())
    });
    let tab = version_tab.map_or(&Tab::Overview, |(_, tab)| tab);
    let with_link = |newer: SnapshotVersion<'a>| (newer, same_tab_link(site, newer, tab));
    let layout = Layout {
        site,
        registry: registry_title(site.api, site.live.and_then(|live| live.name_on_server)),
        view,
        is_home: page == Some(&Page::Home),
        type_name: page.and_then(Page::type_name),
        entry,
        latest: version_tab.and_then(|(entry, tab)| LatestLinks::new(site, entry, tab)),
        waiting: waiting.map(with_link),
        missing: entry.map_or_else(Vec::new, |entry| site.api.waiting_for(entry)),
        tabs: version_tab.map_or_else(Vec::new, |(entry, tab)| tabs(site, entry, tab)),
    };
    layout
        .render()
        .map_err(|error| Problem::new(ProblemCode::Internal, error))
}

fn tabs(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
    current: &Tab,
) -> Vec<(&'static str, String, bool)> {
    let current = match current {
        Tab::Model(_) => &Tab::Models,
        Tab::Source(_) => &Tab::Files,
        other => other,
    };
    let source = entry.file_source();
    let has_parameters =
        source.is_some_and(|source| package::format(source.kind()).has_parameters());
    // A kind without parameters consists of models, so its files need not be read.
    let has_models = source.is_some_and(|source| {
        !has_parameters
            || (site.api.snapshot.files(source))
                .is_ok_and(|files| package::format(source.kind()).may_define_models(&files))
    });
    let all = [
        ("Overview", Tab::Overview, true),
        ("Parameters", Tab::Parameters, has_parameters),
        ("Models", Tab::Models, has_models),
        (
            "Try your values",
            Tab::Try,
            entry.record.archive().is_some() && site.live.is_some(),
        ),
        ("Dependencies", Tab::Dependencies, source.is_some()),
        ("Source", Tab::Files, source.is_some()),
    ];
    let shown = all.into_iter().filter(|(.., is_shown)| *is_shown);
    let tabs = shown.map(|(label, tab, _)| {
        (
            label,
            site.tab_link(&entry.record.id, tab.clone()),
            tab == *current,
        )
    });
    tabs.chain([(
        "Versions",
        site.link(Page::Versions(entry.parent_type.name.clone())),
        false,
    )])
    .collect()
}
