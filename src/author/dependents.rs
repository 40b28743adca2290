//! `new --dependents`: a new version of every chart that embeds an older one of a library.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};

use super::{
    Outcome, Workspace,
    changes::Changes,
    content::Content,
    lock, manifest,
    numbers::{self, Step},
    working::Place,
};
use crate::{
    admission::Survey,
    domain::{DependencySource, Name, Range, State, Version, VersionId},
    history::Landing,
    package::Requirement,
};

/// The latest version of a type.
struct Chart<'a> {
    landed: &'a Landing,
    /// The same, with the edits that its working folder has had since.
    now: Landing,
    /// Its folder, if that may be edited.
    place: Option<Place>,
    /// What its own manifest declares, in that order.
    requirements: Vec<Requirement>,
}

struct Plan<'a> {
    workspace: &'a Workspace,
    survey: Survey<'a>,
    widen: bool,
    /// The version of each type that its dependents should embed.
    targets: BTreeMap<String, Version>,
    changes: Changes,
    notes: Vec<String>,
}

pub(super) fn run(workspace: &Workspace, library: &Name, widen: bool) -> Result<Outcome> {
    let survey = workspace.survey();
    let release = (survey.resolve(library.as_str(), &Range::any())).map_err(anyhow::Error::msg)?;
    let mut plan = Plan {
        workspace,
        survey,
        widen,
        targets: BTreeMap::from([(library.to_string(), release.id.version.clone())]),
        changes: Changes::default(),
        notes: Vec::new(),
    };
    for chart in plan.in_order(library)? {
        let id = &chart.landed.id;
        let version = (plan.update(&chart)).with_context(|| format!("can't update {id}"))?;
        plan.targets
            .extend(version.map(|it| (id.name.to_string(), it)));
    }
    let mut outcome = workspace.apply(plan.changes)?;
    if outcome.written.is_empty() && plan.notes.is_empty() {
        plan.notes
            .push(format!("No chart is behind {}.", release.id));
    }
    outcome.notes.splice(0..0, plan.notes);
    if !outcome.written.is_empty() {
        outcome.next = "run `charthouse check`, and commit".to_owned();
    }
    Ok(outcome)
}

impl<'a> Plan<'a> {
    fn latest(&self, name: &Name) -> Option<Chart<'a>> {
        let workspace = self.workspace;
        let history = workspace.history(name)?;
        let is_offered = |it: &Version| history.state_now(it) == State::Published;
        let highest = (history.landed.keys())
            .filter(|it| is_offered(it))
            .max_by_key(|it| (!it.is_prerelease(), *it))?;
        let working = (workspace.working_folders(name).into_iter())
            .find(|it| it.id.version >= *highest && is_offered(&it.id.version));
        let version = working.as_ref().map_or(highest, |it| &it.id.version);
        let landed = &**history.landed.get(version)?;
        // A chart whose working folder was deleted is retired.
        if working.is_none() && landed.origin.is_working {
            return None;
        }
        let (id, origin) = (landed.id.clone(), landed.origin.clone());
        let place = working.or_else(|| {
            (!workspace.is_committed(&id)).then(|| Place {
                id: id.clone(),
                folder: origin.folder.clone(),
                node: landed.node,
            })
        });
        let node = place.as_ref().map_or(landed.node, |it| it.node);
        let now = Landing {
            id,
            origin,
            node,
            ..*landed
        };
        let mut requirements = self.survey.requirements(&now);
        requirements.retain(|it| matches!(&*it.path, "Chart.yaml" | "requirements.yaml"));
        Some(Chart {
            landed,
            now,
            place,
            requirements,
        })
    }

    fn is_ours(&self, it: &Requirement) -> bool {
        let (identity, it) = (&self.workspace.timeline.identity, &it.dependency);
        // A committed copy of one of our charts counts, so that it is reported.
        it.source(identity) == DependencySource::Registry
            || !it.repository.is_empty() && identity.covers(&it.repository)
    }

    /// The charts that use `library` at any depth, each after those that it uses.
    fn in_order(&self, library: &Name) -> Result<Vec<Chart<'a>>> {
        let uses = |chart: &Chart<'_>, names: &BTreeSet<String>| {
            (chart.requirements.iter())
                .any(|it| self.is_ours(it) && names.contains(&it.dependency.name))
        };
        let name = |chart: &Chart<'_>| chart.landed.id.name.to_string();
        let names = self.workspace.timeline.types.keys();
        let mut others: Vec<Chart<'a>> = (names.filter(|it| *it != library))
            .filter_map(|it| self.latest(it))
            .collect();
        let (mut waiting, mut ordered) = (Vec::new(), Vec::new());
        let mut reached = BTreeSet::from([library.to_string()]);
        while !reached.is_empty() {
            let found: Vec<_> = others.extract_if(.., |it| uses(it, &reached)).collect();
            reached = found.iter().map(name).collect();
            waiting.extend(found);
        }
        while !waiting.is_empty() {
            let names: BTreeSet<String> = waiting.iter().map(name).collect();
            ordered.extend(waiting.extract_if(.., |it| !uses(it, &names)));
            if waiting.len() == names.len() {
                let names = Vec::from_iter(names).join(", ");
                bail!(
                    "some of {names} depend on each other, so none can be first; run `charthouse new` for each"
                );
            }
        }
        Ok(ordered)
    }

    /// Plans what `chart` needs, and gives its version that has the library, if there is one.
    fn update(&mut self, chart: &Chart<'_>) -> Result<Option<Version>> {
        let (workspace, old) = (self.workspace, &chart.landed.id);
        let verdict = self.survey.verdict(chart.landed);
        let (mut moved, mut ranges, mut has_it) = (Vec::new(), Vec::new(), false);
        for (index, it) in chart.requirements.iter().enumerate() {
            let (name, range) = (&it.dependency.name, &it.dependency.range);
            let Some(new) = self.targets.get(name).filter(|_| self.is_ours(it)) else {
                continue;
            };
            let mut same = verdict.dependencies.iter();
            let same = same.find(|one| one.name == *name && one.range == *range);
            let pinned = same.and_then(|one| one.pinned.as_ref());
            if pinned.is_some_and(|it| it == new || it.is_prerelease() && it > new) {
                has_it = true;
                continue;
            }
            if it.dependency.embedded == Some(DependencySource::Bundled) {
                self.notes.push(format!(
                    "Skipped {name}:{new} for {old}, which has its own copy in charts/. Delete that, and run this again."
                ));
                continue;
            }
            match range.exact() {
                _ if range.matches(new) => {}
                Some(_) => ranges.push((index, new.to_string())),
                None if self.widen => ranges.push((index, format!("{range} || ^{new}"))),
                None => {
                    self.notes.push(format!(
                        "Skipped {name}:{new} for {old}, which asks for {range}. Change that, or pass --widen."
                    ));
                    // A fix may have been ported back to the line that it asks for.
                    let best = self.survey.resolve(name, range).map(|it| &it.id.version);
                    let best = best.ok().filter(|best| pinned.is_some_and(|it| it < *best));
                    moved.extend(best.map(|best| (index, best.clone())));
                    continue;
                }
            }
            moved.push((index, new.clone()));
        }
        if moved.is_empty() {
            return Ok(has_it.then(|| old.version.clone()));
        }

        let mut declared = self
            .survey
            .judge()
            .package(&chart.now)
            .metadata
            .dependencies;
        if declared.len() != chart.requirements.len() {
            bail!("one of its dependencies is malformed; see `charthouse check --all`");
        }
        let mut content = match &chart.place {
            Some(place) => Content::from_disk(&workspace.root.join(&place.folder))?,
            None => workspace.landed_content(chart.landed)?,
        };
        for (index, range) in ranges {
            let pointer = format!("/dependencies/{index}/version");
            let path = &chart.requirements[index].path;
            content.set_scalar(path, lock::YAML, &pointer, &range)?;
            declared[index].version = range;
        }
        lock::update(&mut content, &declared, &moved)?;
        let version = match workspace.is_committed(old) {
            true => numbers::next(
                &workspace.timeline.types[&old.name],
                &old.version,
                Step::Patch,
            )?,
            false => old.version.clone(),
        };
        let id = VersionId::new(&old.name, &version);
        manifest::stamp(&mut content, &id)?;
        match &chart.place {
            Some(place) => workspace.edit_in_place(place, &id, &content, &mut self.changes)?,
            None => workspace.place(&id, content, &mut self.changes)?,
        }
        let taken = (moved.iter()).map(|(index, new)| format!("{}:{new}", declared[*index].name));
        let taken = Vec::from_iter(taken).join(", ");
        self.notes.push(format!("{id} takes {taken}."));
        Ok(Some(version))
    }
}
