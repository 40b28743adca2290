//! What a version depends on, and what depends on it.

use askama::Template;

use super::{
    Page, Site, Tab, View,
    budget::{escaped_len, spend},
    graph::{Graph, Node},
};
use crate::{
    api::{Dependent, Problem, ResolvedDependency, Span},
    domain::{DependencySource, State, VersionId, shorten},
    snapshot::Entry,
};

/// A picture of more dependencies explains nothing.
const DRAWN: usize = 60;
/// The most HTML for each of the two lists.
const LIST_BYTES: usize = 300_000;
/// How many of a type's versions are named as dependents.
const VERSIONS: usize = 40;

#[derive(Template)]
#[template(path = "dependencies.html")]
struct Dependencies<'a> {
    graph: Option<Graph>,
    total: usize,
    needs: Vec<Need>,
    using_types: usize,
    users: Vec<Users<'a>>,
}

/// One dependency, in words.
struct Need {
    by: String,
    range: String,
    node: Node,
    origin: String,
    problem: Option<String>,
}

/// The versions of one type that use this version.
struct Users<'a> {
    all: &'a [Dependent],
    link: String,
    /// Each with its link and how it uses this one.
    shown: Vec<(&'a Dependent, String, String)>,
}

pub(super) fn view<'a>(site: Site<'a>, entry: Entry<'a>) -> Result<View, Problem> {
    site.api.release(entry)?;
    let id = &entry.record.id;
    let all = site.api.dependencies(entry);
    let mut left = LIST_BYTES;
    let needs = all.iter().map(|it| need(site, it)).take_while(|it| {
        let texts = [&it.by, &it.range, &it.origin, &it.node.name];
        let texts = texts.into_iter().chain(&it.problem).chain(&it.node.link);
        let cost: usize = texts.map(|it| escaped_len(it)).sum();
        spend(&mut left, 400 + cost)
    });
    let needs: Vec<_> = needs.collect();
    let graph = (1..=DRAWN).contains(&all.len()).then(|| {
        let root = Node {
            key: Some(id.to_string()),
            name: id.name.to_string(),
            detail: id.version.to_string(),
            link: Some(site.tab_link(id, Tab::Overview)),
            tone: "root",
        };
        let edges = needs.iter().map(|it| (&*it.by, &*it.range, &it.node));
        Graph::new(&root, edges)
    });
    let dependents = site.api.dependents(entry, Span::ALL).dependents;
    let by_type = dependents.chunk_by(|a, b| a.name == b.name);
    let mut left = LIST_BYTES;
    let users = by_type
        .clone()
        .map(|all| users(site, all))
        .take_while(|it| {
            let cost =
                (it.shown.iter()).map(|(_, link, how)| 100 + 2 * link.len() + escaped_len(how));
            spend(&mut left, 400 + cost.sum::<usize>())
        });
    let page = Dependencies {
        graph,
        total: all.len(),
        needs,
        using_types: by_type.count(),
        users: users.collect(),
    };
    View::new(format!("{id} dependencies"), &page)
}

fn need(site: Site<'_>, it: &ResolvedDependency) -> Need {
    // Only a version of this registry has a state.
    let target = (it.state.and(it.version.as_ref()))
        .and_then(|version| Some(VersionId::new(&it.name.parse().ok()?, version)));
    let (remark, tone) = match (&it.problem, it.state, it.source) {
        (Some(_), None, _) => ("unresolved".to_owned(), "bad"),
        (Some(_), ..) => ("not followed".to_owned(), "bad"),
        (_, Some(State::Published), _) => (String::new(), "plain"),
        (_, Some(state), _) => (state.to_string(), "warn"),
        (.., DependencySource::External) => ("external".to_owned(), "outside"),
        (.., DependencySource::Bundled) => ("bundled".to_owned(), "outside"),
        (.., DependencySource::Vendor) => ("vendored".to_owned(), "outside"),
        (.., DependencySource::Registry) => (String::new(), "outside"),
    };
    let version = it.version.iter().map(ToString::to_string);
    let detail: Vec<_> = version
        .chain([remark])
        .filter(|it| !it.is_empty())
        .collect();
    Need {
        by: it.path.last().cloned().unwrap_or_default(),
        range: shorten(&it.range.to_string(), 200),
        origin: match (it.source, it.embedded) {
            (DependencySource::Bundled, _) => "a copy in the version's folder".to_owned(),
            (DependencySource::Registry, true) => "this registry, pinned and embedded".to_owned(),
            (DependencySource::Registry, false) => "this registry, not pinned".to_owned(),
            (DependencySource::External, _) => shorten(&it.repository, 300),
            (DependencySource::Vendor, _) => {
                format!("vendored from {}", shorten(&it.repository, 300))
            }
        },
        problem: it.problem.as_ref().map(|it| shorten(&it.detail, 2000)),
        node: Node {
            key: (target.as_ref().filter(|_| it.problem.is_none())).map(ToString::to_string),
            name: shorten(&it.name, 100),
            detail: shorten(&detail.join(", "), 100),
            link: target.map(|id| site.tab_link(&id, Tab::Overview)),
            tone,
        },
    }
}

fn users<'a>(site: Site<'_>, all: &'a [Dependent]) -> Users<'a> {
    let shown = all.iter().take(VERSIONS).map(|user| {
        let id = VersionId::new(&user.name, &user.version);
        let how = match &user.range {
            Some(range) => shorten(&range.to_string(), 60),
            None => "inside another chart".to_owned(),
        };
        (user, site.tab_link(&id, Tab::Dependencies), how)
    });
    Users {
        link: site.link(Page::Versions(all[0].name.clone())),
        all,
        shown: shown.collect(),
    }
}
