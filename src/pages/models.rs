//! The list of a version's models, by package or by the group of a custom resource.

use askama::Template;

use super::{
    Address, Page, Site, Tab, View,
    budget::{self, cost},
    pager::Pager,
    prose::{self, gist},
    tree::{NAME, page_of},
};
use crate::{
    api::Problem,
    domain::{VersionId, shorten},
    model::{Model, Role},
    snapshot::Entry,
};

/// The bytes of the list in one part.
const BUDGET: usize = 500_000;
/// With more groups than this, the contents name only the first of each part.
const CONTENTS: usize = 400;

#[derive(Template)]
#[template(path = "models.html")]
struct List<'a> {
    site: Site<'a>,
    id: &'a VersionId,
    query: &'a str,
    total: usize,
    shown: usize,
    /// Each with its position in the whole list, and its name.
    groups: Vec<(usize, String, Vec<&'a Model>)>,
    /// The names of groups, with their links.
    contents: Vec<(String, String)>,
    pager: Pager,
}

/// The group of a custom resource, or the package of a schema.
fn group(model: &Model) -> &str {
    match model.role {
        Role::Crd => model.id.splitn(3, '.').nth(2).unwrap_or_default(),
        _ => model.id.rsplit_once('.').unwrap_or_default().0,
    }
}

fn heading(model: &Model) -> String {
    match group(model) {
        "" => "Top level".to_owned(),
        name => shorten(name, 120),
    }
}

/// What tells a model from the others of its group.
fn label(model: &Model) -> String {
    let version = model
        .id
        .split('.')
        .nth(1)
        .filter(|_| model.role == Role::Crd);
    shorten(
        format!("{} {}", model.name, version.unwrap_or_default()).trim(),
        NAME,
    )
}

pub(super) fn list(site: Site<'_>, entry: Entry<'_>, part: usize) -> Result<View, Problem> {
    let id = &entry.record.id;
    let models = site
        .api
        .snapshot
        .models(&id.name, site.api.release(entry)?)?;
    let query = site.field("q").unwrap_or_default().trim();
    let is_found =
        |it: &&Model| query.is_empty() || prose::matches(query, [&it.id, &it.description]);
    let listed = models.iter().filter(|it| it.role != Role::Parameters);
    let mut found: Vec<_> = listed.filter(is_found).collect();
    // What has the very name comes first, so that the first part holds it.
    found.sort_by_cached_key(|&it| (!it.name.eq_ignore_ascii_case(query), group(it), &it.id));

    let size = |it: &&Model| 250 + 3 * cost(&it.id, usize::MAX) + cost(&it.description, 140);
    let parts = budget::split(found.iter().map(size), BUDGET);
    let page = Page::Version(id.clone(), Tab::Models);
    // Links between parts carry no query, so a search has one part.
    let parts = &parts[..if query.is_empty() { parts.len() } else { 1 }];
    let pager = Pager::new(site, &page, part, parts.len())?;
    let open = parts[part - 1].clone();

    let is_first = |at: &usize| *at == 0 || group(found[*at - 1]) != group(found[*at]);
    let mut starts: Vec<_> = (0..found.len()).filter(is_first).collect();
    if starts.len() > CONTENTS {
        starts = parts.iter().map(|it| it.start).take(CONTENTS).collect();
    }
    starts.retain(|_| query.is_empty());
    let content = |at: usize| {
        let part = parts.partition_point(|it| it.end <= at) + 1;
        let link = site.link(Address {
            page: page.clone(),
            part,
        });
        (heading(found[at]), format!("{link}#g-{at}"))
    };
    let mut next = open.start;
    let runs = found[open.clone()].chunk_by(|a, b| group(a) == group(b));
    let groups = runs.map(|run| {
        next += run.len();
        (next - run.len(), heading(run[0]), run.to_vec())
    });
    let list = List {
        site,
        id,
        query,
        total: found.len(),
        shown: open.len(),
        groups: groups.collect(),
        contents: starts.into_iter().map(content).collect(),
        pager,
    };
    View::new(format!("Models · {id}"), &list)
}

impl List<'_> {
    fn link(&self, model: &Model) -> String {
        self.site.link(page_of(self.id, &model.id))
    }
}
