//! The page that shows a version's dependencies and dependents.

use std::collections::HashSet;

use askama::Template;
use charthouse_core::{
    ChartDependency, DependencySource, Range, State, VersionId, redact, shorten,
};
use serde_json::Value;

use super::{
    Page, Site, Tab, View,
    budget::{escaped_len, try_spend},
    graph::{Graph, Node},
};
use crate::{
    api::{Dependent, PageRange, Problem, ResolvedDependency},
    package::{Chart, HelmVersion},
    registry::snapshot::SnapshotVersion,
};

/// A graph with more dependencies than this is unreadable, so it isn't drawn.
const MAX_GRAPH_DEPENDENCIES: usize = 60;
/// The maximum bytes of HTML for each of the two lists.
const MAX_LIST_BYTES: usize = 300_000;
/// The maximum number of versions of one type that are listed as dependents.
const MAX_DEPENDENT_VERSIONS: usize = 40;
/// The maximum number of conditions, and of tags, that are shown for one dependency.
const MAX_SWITCHES: usize = 10;

#[derive(Template)]
#[template(path = "dependencies.html")]
struct DependenciesPage<'a> {
    graph: Option<Graph>,
    total: usize,
    rows: Vec<DependencyRow>,
    dependent_types: usize,
    groups: Vec<DependentGroup<'a>>,
}

/// One dependency in the list.
struct DependencyRow {
    declared_by: String,
    range: String,
    node: Node,
    origin: String,
    problem: Option<String>,
    declaration: Declaration,
}

/// How a chart declares a subchart. A chart that is declared twice has a row for each declaration.
#[derive(Default)]
struct Declaration {
    alias: Option<String>,
    /// The paths of the values that enable the subchart. The first one that is set decides.
    conditions: Vec<String>,
    tags: Vec<String>,
    /// Whether the defaults enable it. This is known only for the version's own subcharts.
    is_enabled: Option<bool>,
}

impl Declaration {
    fn new(declared: &ChartDependency, enabled: Option<&HashSet<String>>) -> Self {
        fn shown<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<String> {
            let texts = texts.map(str::trim).filter(|text| !text.is_empty());
            Vec::from_iter(texts.take(MAX_SWITCHES).map(|text| shorten(text, 100)))
        }
        Self {
            alias: (!declared.alias.is_empty()).then(|| shorten(&declared.alias, 100)),
            conditions: shown(declared.condition.split(',')),
            tags: shown(declared.tags.iter().map(String::as_str)),
            is_enabled: enabled.map(|keys| keys.contains(declared.key())),
        }
    }

    fn is_optional(&self) -> bool {
        !self.conditions.is_empty() || !self.tags.is_empty()
    }
}

impl DependencyRow {
    fn edge_label(&self) -> String {
        match &self.declaration.alias {
            Some(alias) => format!("{alias}: {}", self.range),
            None => self.range.clone(),
        }
    }
}

/// The versions of one type that depend on this version.
struct DependentGroup<'a> {
    all: &'a [Dependent],
    link: String,
    /// Each listed version, with its link and a description of its requirement.
    shown: Vec<(&'a Dependent, String, String)>,
}

pub(super) fn view<'a>(site: Site<'a>, entry: SnapshotVersion<'a>) -> Result<View, Problem> {
    site.api.require_files(entry)?;
    let id = &entry.record.id;
    let dependencies = site.api.dependencies(entry);
    let enabled = enabled_subcharts(site, entry)?;
    let all = Vec::from_iter(dependencies.iter().flat_map(|dependency| {
        (declarations_of(site, dependency).into_iter()).map(move |declared| (dependency, declared))
    }));
    let mut remaining = MAX_LIST_BYTES;
    let rows = all
        .iter()
        .map(|(dependency, declared)| {
            let enabled = enabled.as_ref().filter(|_| dependency.path.len() == 1);
            let declaration = declared.map(|declared| Declaration::new(declared, enabled));
            dependency_row(site, dependency, declaration.unwrap_or_default())
        })
        .take_while(|row| {
            let texts = [&row.declared_by, &row.range, &row.origin, &row.node.name];
            let texts = texts.into_iter().chain(&row.problem).chain(&row.node.link);
            let Declaration {
                alias,
                conditions,
                tags,
                ..
            } = &row.declaration;
            let texts = texts
                .chain(alias)
                .chain(alias)
                .chain(conditions)
                .chain(tags);
            let cost: usize = texts.map(|text| 30 + escaped_len(text)).sum();
            try_spend(&mut remaining, 500 + cost)
        });
    let rows: Vec<_> = rows.collect();
    let graph = (1..=MAX_GRAPH_DEPENDENCIES).contains(&all.len()).then(|| {
        let root = Node {
            key: Some(id.to_string()),
            name: id.name.to_string(),
            detail: id.version.to_string(),
            link: Some(site.tab_link(id, Tab::Overview)),
            css_class: "root",
        };
        let labels = Vec::from_iter(rows.iter().map(DependencyRow::edge_label));
        let edges = (rows.iter().zip(&labels))
            .map(|(row, label)| (&*row.declared_by, label.as_str(), &row.node));
        Graph::new(&root, edges)
    });
    let dependents = site.api.dependents(entry, PageRange::ALL).dependents;
    let by_type = dependents.chunk_by(|a, b| a.name == b.name);
    let mut remaining = MAX_LIST_BYTES;
    let groups = by_type
        .clone()
        .map(|all| dependent_group(site, all))
        .take_while(|group| {
            let cost = (group.shown.iter())
                .map(|(_, link, requirement)| 100 + 2 * link.len() + escaped_len(requirement));
            try_spend(&mut remaining, 400 + cost.sum::<usize>())
        });
    let page = DependenciesPage {
        graph,
        total: all.len(),
        rows,
        dependent_types: by_type.count(),
        groups: groups.collect(),
    };
    View::new(format!("{id} dependencies"), &page)
}

/// Returns the entries of the chart's manifest that declare `dependency`, or one `None` if it has none.
fn declarations_of<'a>(
    site: Site<'a>,
    dependency: &ResolvedDependency,
) -> Vec<Option<&'a ChartDependency>> {
    let dependent = dependency.path.last().and_then(|id| {
        let (name, version) = id.split_once(':')?;
        (site.api.snapshot).version(&VersionId::new(&name.parse().ok()?, &version.parse().ok()?))
    });
    let declared = (dependent.into_iter()).flat_map(|entry| &entry.record.metadata.dependencies);
    let matching = Vec::from_iter(
        declared
            .filter(|declared| {
                (&declared.name, &declared.repository) == (&dependency.name, &dependency.repository)
                    && declared
                        .version
                        .parse()
                        .unwrap_or_else(|_| Range::unsatisfiable())
                        == dependency.range
            })
            .map(Some),
    );
    if matching.is_empty() {
        vec![None]
    } else {
        matching
    }
}

/// Returns the names or aliases of the subcharts that a chart's defaults enable. Returns `None` if
/// none is optional, or if the defaults can't be merged, as those of a waiting version can't.
fn enabled_subcharts<'a>(
    site: Site<'a>,
    entry: SnapshotVersion<'a>,
) -> Result<Option<HashSet<String>>, Problem> {
    let has_optional = (entry.record.metadata.dependencies.iter())
        .any(|declared| !declared.condition.is_empty() || !declared.tags.is_empty());
    if !has_optional || entry.record.archive().is_none() {
        return Ok(None);
    }
    let chart = Chart::read(&*site.api.files(entry)?, HelmVersion::Four).ok();
    Ok(chart.map(|chart| {
        let subcharts = chart.merge(&Value::Null).top.subcharts;
        subcharts
            .iter()
            .map(|(declared, _)| declared.key().to_owned())
            .collect()
    }))
}

fn dependency_row(
    site: Site<'_>,
    dependency: &ResolvedDependency,
    declaration: Declaration,
) -> DependencyRow {
    // Only a version in this registry has a state.
    let target = (dependency.state.and(dependency.version.as_ref()))
        .and_then(|version| Some(VersionId::new(&dependency.name.parse().ok()?, version)));
    let (remark, css_class) = match (&dependency.problem, dependency.state, dependency.source) {
        (Some(_), None, _) => ("unresolved".to_owned(), "bad"),
        (Some(_), ..) => ("not followed".to_owned(), "bad"),
        (_, Some(State::Published), _) => (String::new(), "plain"),
        (_, Some(state), _) => (state.to_string(), "warn"),
        (.., DependencySource::External) => ("external".to_owned(), "outside"),
        (.., DependencySource::Bundled) => ("bundled".to_owned(), "outside"),
        (.., DependencySource::Vendor) => ("vendored".to_owned(), "outside"),
        (.., DependencySource::Registry) => (String::new(), "outside"),
    };
    let version = dependency.version.iter().map(ToString::to_string);
    let detail: Vec<_> = version
        .chain([remark])
        .filter(|text| !text.is_empty())
        .collect();
    DependencyRow {
        declaration,
        declared_by: dependency.path.last().cloned().unwrap_or_default(),
        range: shorten(&dependency.range.to_string(), 200),
        origin: match (dependency.source, dependency.embedded) {
            (DependencySource::Bundled, _) => "a copy in the version's folder".to_owned(),
            (DependencySource::Registry, true) => "this registry, pinned and embedded".to_owned(),
            (DependencySource::Registry, false) => "this registry, not pinned".to_owned(),
            (DependencySource::External, _) => shorten(&redact(&dependency.repository), 300),
            (DependencySource::Vendor, _) => {
                format!(
                    "vendored from {}",
                    shorten(&redact(&dependency.repository), 300)
                )
            }
        },
        problem: dependency
            .problem
            .as_ref()
            .map(|problem| shorten(&problem.detail, 2000)),
        node: Node {
            key: (target.as_ref().filter(|_| dependency.problem.is_none()))
                .map(ToString::to_string),
            name: shorten(&dependency.name, 100),
            detail: shorten(&detail.join(", "), 100),
            link: target.map(|id| site.tab_link(&id, Tab::Overview)),
            css_class,
        },
    }
}

fn dependent_group<'a>(site: Site<'_>, all: &'a [Dependent]) -> DependentGroup<'a> {
    let shown = all.iter().take(MAX_DEPENDENT_VERSIONS).map(|dependent| {
        let id = VersionId::new(&dependent.name, &dependent.version);
        let requirement = match &dependent.range {
            Some(range) => shorten(&range.to_string(), 60),
            None => "inside another chart".to_owned(),
        };
        (
            dependent,
            site.tab_link(&id, Tab::Dependencies),
            requirement,
        )
    });
    DependentGroup {
        link: site.link(Page::Versions(all[0].name.clone())),
        all,
        shown: shown.collect(),
    }
}
