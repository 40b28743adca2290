//! A type's versions, newest first, with those that break their users marked.

use askama::Template;
use rayon::prelude::*;

use super::{Page, Site, Tab, View, compare::tone, home::day, pager::Pager};
use crate::{
    api::Problem,
    diff::{Gravity, Impact},
    domain::{Name, Range, Reference, State, Version, shorten},
    snapshot::{Entry, Type},
};

const ROWS: usize = 50;
/// How many versions the form offers to compare.
const CHOICES: usize = 1000;
/// Comparing a page of larger archives would keep the reader waiting.
const MARKED_BYTES: u64 = 512 << 10;

#[derive(Template)]
#[template(path = "timeline.html")]
struct Timeline<'a> {
    site: Site<'a>,
    of: &'a Type,
    total: usize,
    rows: Vec<Row<'a>>,
    pager: Pager,
    /// What was typed into the box, and what it means.
    spec: &'a str,
    answer: Option<Result<(Entry<'a>, Range), String>>,
    choices: Vec<&'a Version>,
}

struct Row<'a> {
    entry: Entry<'a>,
    link: String,
    date: String,
    is_latest: bool,
    /// The version that it is compared with, and the link to that comparison.
    base: Option<(&'a Version, String)>,
    /// Its gravest break, and how many changes are as grave.
    mark: Option<(Gravity, usize)>,
    is_too_large: bool,
}

/// Each version, lowest first. One that is served has the nearest lower release that is not yanked.
fn with_bases(of: &Type) -> Vec<(Entry<'_>, Option<Entry<'_>>)> {
    let mut base = None;
    let paired = of.versions().map(|entry| {
        let pair = (entry, base.filter(|_| entry.record.release().is_some()));
        if entry.state == State::Published && !entry.version().is_prerelease() {
            base = Some(entry);
        }
        pair
    });
    paired.collect()
}

pub(super) fn view(site: Site<'_>, name: &Name, part: usize) -> Result<View, Problem> {
    let of = site.api.get(name)?;
    let mut all = with_bases(of);
    all.reverse();
    let page = Page::Versions(name.clone());
    let pager = Pager::new(site, &page, part, all.len().div_ceil(ROWS))?;
    let shown = all.chunks(ROWS).nth(part - 1).unwrap_or_default();
    let spec = site.field("range");
    let served = of.versions().filter(|it| it.record.release().is_some());
    let timeline = Timeline {
        site,
        of,
        total: all.len(),
        rows: (shown.par_iter())
            .map(|&(entry, base)| row(site, entry, base))
            .collect(),
        pager,
        spec: spec.unwrap_or_default(),
        answer: spec.map(|spec| resolve(site, name, spec)),
        choices: served.rev().take(CHOICES).map(Entry::version).collect(),
    };
    View::new(format!("{name} versions"), &timeline)
}

fn resolve<'a>(site: Site<'a>, name: &Name, spec: &str) -> Result<(Entry<'a>, Range), String> {
    // In a reference, what stands before a slash would be read as a registry.
    if spec.contains('/') {
        return Err("Give only a version or a range, such as ^1.2".to_owned());
    }
    let reference = format!("{name}:{}", spec.trim()).parse::<Reference>();
    let reference = reference.map_err(|invalid| invalid.to_string())?;
    let found = site.api.find(&reference).map_err(|it| it.detail)?;
    Ok((found, reference.spec.range().clone()))
}

fn row<'a>(site: Site<'a>, entry: Entry<'a>, base: Option<Entry<'a>>) -> Row<'a> {
    let is_large = |it: Entry<'_>| it.record.release().is_some_and(|it| it.size > MARKED_BYTES);
    let is_too_large = base.is_some_and(|base| is_large(base) || is_large(entry));
    // A damaged archive costs a row its mark. Its comparison says what is wrong.
    let diff = (base.filter(|_| !is_too_large)).and_then(|base| site.api.diff(base, entry).ok());
    let mark = diff.and_then(|diff| {
        let gravest = diff.changes.first();
        let gravity = Gravity::of(gravest.filter(|it| it.impact == Impact::Breaking)?);
        let alike = diff.changes.iter().filter(|it| Gravity::of(it) == gravity);
        Some((gravity, alike.count()))
    });
    Row {
        entry,
        link: site.tab_link(&entry.record.id, Tab::Overview),
        date: entry.record.created().map(day).unwrap_or_default(),
        is_latest: (entry.of.latest()).is_some_and(|it| it.version() == entry.version()),
        base: base.map(|base| {
            let page = Page::Compare {
                name: entry.of.name.clone(),
                old: base.version().clone(),
                new: entry.version().clone(),
            };
            (base.version(), site.link(page))
        }),
        mark,
        is_too_large,
    }
}

impl Timeline<'_> {
    fn has_unmarked(&self) -> bool {
        self.rows.iter().any(|row| row.is_too_large)
    }
}
