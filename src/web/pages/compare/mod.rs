//! The pages that compare two versions: an upgrade guide, the release notes and the changed files.

mod changes;
mod files;
mod for_values;
mod guide;
mod links;
mod notes;
mod pair;
mod topics;

use askama::Template;
use charthouse_core::{Name, State, Version, shorten};

use self::pair::Pair;
pub(super) use self::{
    changes::css_class,
    guide::is_slow,
    pair::{has_large_archive, is_quick_to_compare},
};
use super::{CompareTab, Site, Tab, Target, View};
use crate::api::Problem;

#[derive(Template)]
#[template(path = "compare/frame.html")]
struct Frame<'a> {
    pair: &'a Pair<'a>,
    /// The label and link of each tab, and whether it is the current one.
    tabs: [(&'static str, String, bool); 3],
    /// The tab's content, as HTML.
    content: String,
}

pub(super) fn view(
    site: Site<'_>,
    name: &Name,
    (old, new): (&Version, &Target),
    tab: &CompareTab,
    part: usize,
) -> Result<View, Problem> {
    let pair = &Pair::find(site, name, old, new)?;
    let (view, current) = match tab {
        CompareTab::Guide => (guide::view(pair)?, tab),
        CompareTab::Notes => (notes::view(pair, part)?, tab),
        CompareTab::Files => (files::list_view(pair, part)?, tab),
        CompareTab::File(id) => (files::file_view(pair, id, part)?, &CompareTab::Files),
    };
    let tabs = [
        ("Upgrade guide", CompareTab::Guide),
        ("Release notes", CompareTab::Notes),
        ("Changed files", CompareTab::Files),
    ];
    let frame = Frame {
        pair,
        tabs: tabs.map(|(label, tab)| (label, pair.link(tab.clone()), tab == *current)),
        content: view.body,
    };
    let versions = format!("{name} {old} → {}", pair.new.version());
    View::new(format!("{} · {versions}", view.title), &frame)
}
