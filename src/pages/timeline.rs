//! A type's versions, newest first, with those that break their users marked.

use askama::Template;
use rayon::prelude::*;

use super::{Page, Site, Tab, View, compare::tone, home::day, pager::Pager};
use crate::{
    api::Problem,
    diff::{Gravity, Impact},
    domain::{Name, Range, Reference, State, Version, files, limits, shorten},
    snapshot::{Entry, Type},
};

const ROWS: usize = 50;
/// How many versions the form offers to compare.
const CHOICES: usize = 1000;
/// Larger archives are compared only on the page of that comparison.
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
    check: Check,
}

/// Whether a version was checked for breaks.
#[derive(Clone, Copy, PartialEq)]
enum Check {
    /// It was, or there is nothing to compare it with.
    Done,
    /// It is left to another request, since this one has compared enough.
    Later,
    /// An archive is too large or is damaged.
    Impossible,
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
    let checks = plan(site, shown);
    let spec = site.field("range");
    let served = of.versions().filter(|it| it.record.release().is_some());
    let timeline = Timeline {
        site,
        of,
        total: all.len(),
        rows: (shown.par_iter().zip(checks))
            .map(|(&(entry, base), check)| row(site, entry, base, check))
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

/// Which of `rows` to check. A server checks those that fit in the limit, from the top. If the
/// field `check` names a row, it starts there, and checks that one whatever its size.
fn plan(site: Site<'_>, rows: &[(Entry<'_>, Option<Entry<'_>>)]) -> Vec<Check> {
    let asked = (site.field("check")).and_then(|asked| {
        rows.iter()
            .position(|(it, _)| it.version().to_string() == asked)
    });
    let mut room = Some(limits::TIMELINE_BYTES);
    let check = |(index, (entry, base)): (usize, &(Entry<'_>, Option<Entry<'_>>))| {
        let Some(base) = base else {
            return Check::Done;
        };
        let releases = [base, entry]
            .into_iter()
            .filter_map(|it| it.record.release());
        if releases.clone().any(|it| it.size > MARKED_BYTES) {
            return Check::Impossible;
        }
        if site.live.is_none() {
            return Check::Done;
        }
        let Some(left) = room.filter(|_| asked.is_none_or(|asked| index >= asked)) else {
            return Check::Later;
        };
        let sizes = releases.map(|it| {
            site.api
                .snapshot
                .archives
                .files(it)
                .map(|it| files::total_bytes(&it))
        });
        let Ok(bytes) = sizes.sum::<Result<usize, _>>() else {
            return Check::Impossible;
        };
        room = left.checked_sub(bytes);
        match room.is_some() || asked == Some(index) {
            true => Check::Done,
            false => Check::Later,
        }
    };
    rows.iter().enumerate().map(check).collect()
}

fn row<'a>(site: Site<'a>, entry: Entry<'a>, base: Option<Entry<'a>>, check: Check) -> Row<'a> {
    let diff = (base.filter(|_| check == Check::Done)).map(|base| site.api.diff(base, entry));
    // The page of the comparison says what is wrong with a damaged archive.
    let (diff, check) = diff
        .transpose()
        .map_or((None, Check::Impossible), |diff| (diff, check));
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
        check,
    }
}

impl Timeline<'_> {
    fn has_unmarked(&self) -> bool {
        self.rows.iter().any(|row| row.check == Check::Impossible)
    }
}
