//! The page that lists a version's models, grouped by KCL package or by a custom resource's API
//! group.

use askama::Template;
use charthouse_core::{VersionId, shorten};

use super::{
    Address, Page, Site, Tab, View,
    budget::{self, cost},
    pager::Pager,
    prose::{self, first_sentence},
    tree::{MAX_NAME_CHARS, model_page},
};
use crate::{
    api::Problem,
    package::model::{Model, Role},
    registry::snapshot::SnapshotVersion,
};

/// The maximum bytes of HTML in one part of the list.
const MAX_PART_BYTES: usize = 500_000;
/// With more groups than this, the table of contents lists only the first group of each part.
const MAX_CONTENTS_ENTRIES: usize = 400;

#[derive(Template)]
#[template(path = "models.html")]
struct ModelListPage<'a> {
    site: Site<'a>,
    id: &'a VersionId,
    query: &'a str,
    total: usize,
    shown: usize,
    /// Each group's position in the whole list, its heading and its models.
    groups: Vec<(usize, String, Vec<&'a Model>)>,
    /// The table of contents: the heading and link of each group.
    contents: Vec<(String, String)>,
    pager: Pager,
}

/// Returns the API group of a custom resource, or the package of a KCL schema.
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

/// Returns the text that distinguishes a model from the others in its group.
fn label(model: &Model) -> String {
    let version = model
        .id
        .split('.')
        .nth(1)
        .filter(|_| model.role == Role::Crd);
    shorten(
        format!("{} {}", model.name, version.unwrap_or_default()).trim(),
        MAX_NAME_CHARS,
    )
}

pub(super) fn view(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
    part: usize,
) -> Result<View, Problem> {
    let id = &entry.record.id;
    let models = site
        .api
        .snapshot
        .models(&id.name, site.api.require_files(entry)?)?;
    let query = site.field("q").unwrap_or_default().trim();
    let is_match =
        |model: &&Model| query.is_empty() || prose::matches(query, [&model.id, &model.description]);
    let listed = models.iter().filter(|model| model.role != Role::Parameters);
    let mut matching: Vec<_> = listed.filter(is_match).collect();
    // Exact name matches sort first, so that they are in the first part.
    matching.sort_by_cached_key(|&model| {
        (
            !model.name.eq_ignore_ascii_case(query),
            group(model),
            &model.id,
        )
    });

    let size = |model: &&Model| {
        250 + 3 * cost(&model.id, usize::MAX) + first_sentence(&model.description).len()
    };
    let parts = budget::split(matching.iter().map(size), MAX_PART_BYTES);
    let page = Page::Version(id.clone(), Tab::Models);
    // The links between parts don't include the query, so search results have only one part.
    let parts = &parts[..if query.is_empty() { parts.len() } else { 1 }];
    let part = if query.is_empty() { part } else { 1 };
    let pager = Pager::new(site, &page, part, parts.len())?;
    let current = parts[part - 1].clone();

    let starts_group = |position: &usize| {
        *position == 0 || group(matching[*position - 1]) != group(matching[*position])
    };
    let mut starts: Vec<_> = (0..matching.len()).filter(starts_group).collect();
    if starts.len() > MAX_CONTENTS_ENTRIES {
        starts = parts
            .iter()
            .map(|range| range.start)
            .take(MAX_CONTENTS_ENTRIES)
            .collect();
    }
    starts.retain(|_| query.is_empty());
    let contents_entry = |position: usize| {
        let part = parts.partition_point(|range| range.end <= position) + 1;
        let link = site.link(Address {
            page: page.clone(),
            part,
        });
        (heading(matching[position]), format!("{link}#g-{position}"))
    };
    let mut next = current.start;
    let chunks = matching[current.clone()].chunk_by(|a, b| group(a) == group(b));
    let groups = chunks.map(|chunk| {
        next += chunk.len();
        (next - chunk.len(), heading(chunk[0]), chunk.to_vec())
    });
    let list = ModelListPage {
        site,
        id,
        query,
        total: matching.len(),
        shown: current.len(),
        groups: groups.collect(),
        contents: starts.into_iter().map(contents_entry).collect(),
        pager,
    };
    View::new(format!("Models · {id}"), &list)
}

impl ModelListPage<'_> {
    fn link(&self, model: &Model) -> String {
        self.site.link(model_page(self.id, &model.id))
    }
}
