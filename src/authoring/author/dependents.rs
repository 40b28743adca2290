//! Implements `new --dependents`, which creates a new version of every chart that embeds an older
//! version of a library.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use charthouse_core::{DependencySource, Name, Range, State, Version, VersionId};

use super::{
    EditReport, Workspace, changes::Changes, file_tree::FileTree, lock, manifest, numbers,
    working_folders::WorkingFolder,
};
use crate::{
    analysis::diff::Bump,
    package::Requirement,
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// The latest version of a type.
struct LatestChart<'a> {
    original: &'a CommittedVersion,
    /// The same version, including the edits made to its working folder since it was committed.
    current: CommittedVersion,
    /// The version's folder, if it may be edited in place.
    folder: Option<WorkingFolder>,
    /// The dependencies that the chart's own manifest declares, in declaration order.
    requirements: Vec<Requirement>,
}

struct Plan<'a> {
    workspace: &'a Workspace,
    registry: LazyRegistry<'a>,
    widen: bool,
    /// The version of each type that its dependents should embed.
    targets: BTreeMap<String, Version>,
    changes: Changes,
    notes: Vec<String>,
}

/// Upgrades every chart that embeds an older version of `library`. With `widen`, a range that
/// excludes the new version is widened.
pub(crate) fn update_dependents(
    workspace: &Workspace,
    library: &Name,
    widen: bool,
) -> Result<EditReport> {
    let registry = workspace.registry();
    let latest = (registry.resolve(library.as_str(), &Range::any())).map_err(anyhow::Error::msg)?;
    let mut plan = Plan {
        workspace,
        registry,
        widen,
        targets: BTreeMap::from([(library.to_string(), latest.id.version.clone())]),
        changes: Changes::default(),
        notes: Vec::new(),
    };
    for chart in plan.dependency_order(library)? {
        let id = &chart.original.id;
        let version = (plan.update(&chart)).with_context(|| format!("can't update {id}"))?;
        plan.targets
            .extend(version.map(|version| (id.name.to_string(), version)));
    }
    let mut outcome = workspace.apply(plan.changes)?;
    if outcome.written.is_empty() && plan.notes.is_empty() {
        plan.notes
            .push(format!("No chart needs an update to {}.", latest.id));
    }
    outcome.notes.splice(0..0, plan.notes);
    if !outcome.written.is_empty() {
        outcome.next = "run `charthouse check`, and commit".to_owned();
    }
    Ok(outcome)
}

impl<'a> Plan<'a> {
    fn latest(&self, name: &Name) -> Option<LatestChart<'a>> {
        let workspace = self.workspace;
        let history = workspace.history(name)?;
        let is_published = |version: &Version| history.current_state(version) == State::Published;
        let highest = (history.versions.keys())
            .filter(|version| is_published(version))
            .max_by_key(|version| (!version.is_prerelease(), *version))?;
        let working = (workspace.working_folders(name).into_iter())
            .find(|folder| folder.id.version >= *highest && is_published(&folder.id.version));
        let version = working
            .as_ref()
            .map_or(highest, |folder| &folder.id.version);
        let original = &**history.versions.get(version)?;
        // A chart whose working folder was deleted is retired, and gets no new version.
        if working.is_none() && original.origin.is_working {
            return None;
        }
        let CommittedVersion { id, origin, .. } = original;
        let folder = working.or_else(|| {
            (!workspace.is_committed(id)).then(|| WorkingFolder {
                id: id.clone(),
                folder: origin.folder.clone(),
                node: original.node,
            })
        });
        let node = folder.as_ref().map_or(original.node, |folder| folder.node);
        let current = CommittedVersion {
            node,
            ..original.clone()
        };
        let mut requirements = self.registry.requirements(&current);
        requirements
            .retain(|requirement| matches!(&*requirement.path, "Chart.yaml" | "requirements.yaml"));
        Some(LatestChart {
            original,
            current,
            folder,
            requirements,
        })
    }

    fn is_on_this_registry(&self, requirement: &Requirement) -> bool {
        let (identity, dependency) = (&self.workspace.timeline.identity, &requirement.dependency);
        // A committed copy of one of this registry's charts also counts, so that it gets reported.
        dependency.source(identity) == DependencySource::Registry
            || !dependency.repository.is_empty()
                && identity.matches_repository(&dependency.repository)
    }

    /// Returns the charts that depend on `library` directly or indirectly, each after its own
    /// dependencies.
    fn dependency_order(&self, library: &Name) -> Result<Vec<LatestChart<'a>>> {
        let uses = |chart: &LatestChart<'_>, names: &BTreeSet<String>| {
            (chart.requirements.iter()).any(|requirement| {
                self.is_on_this_registry(requirement)
                    && names.contains(&requirement.dependency.name)
            })
        };
        let name = |chart: &LatestChart<'_>| chart.original.id.name.to_string();
        let names = self.workspace.timeline.types.keys();
        let mut others: Vec<LatestChart<'a>> = (names.filter(|name| *name != library))
            .filter_map(|name| self.latest(name))
            .collect();
        let (mut pending, mut ordered) = (Vec::new(), Vec::new());
        let mut reached = BTreeSet::from([library.to_string()]);
        while !reached.is_empty() {
            let found: Vec<_> = others
                .extract_if(.., |chart| uses(chart, &reached))
                .collect();
            reached = found.iter().map(name).collect();
            pending.extend(found);
        }
        while !pending.is_empty() {
            let names: BTreeSet<String> = pending.iter().map(name).collect();
            ordered.extend(pending.extract_if(.., |chart| !uses(chart, &names)));
            if pending.len() == names.len() {
                let names = Vec::from_iter(names).join(", ");
                bail!(
                    "some of {names} depend on each other, so there is no order in which to update them; run `charthouse new` for each"
                );
            }
        }
        Ok(ordered)
    }

    /// Plans the update of `chart`. Returns the version of it that embeds the new library, if there
    /// is one.
    fn update(&mut self, chart: &LatestChart<'_>) -> Result<Option<Version>> {
        let (workspace, old) = (self.workspace, &chart.original.id);
        let admission = self.registry.admission_result(chart.original);
        let (mut upgraded, mut ranges, mut is_up_to_date) = (Vec::new(), Vec::new(), false);
        for (index, requirement) in chart.requirements.iter().enumerate() {
            let (name, range) = (&requirement.dependency.name, &requirement.dependency.range);
            let Some(new) = self
                .targets
                .get(name)
                .filter(|_| self.is_on_this_registry(requirement))
            else {
                continue;
            };
            let mut resolved = admission.dependencies.iter();
            let resolved =
                resolved.find(|dependency| dependency.name == *name && dependency.range == *range);
            let pinned = resolved.and_then(|dependency| dependency.pinned.as_ref());
            if pinned.is_some_and(|pin| pin == new || pin.is_prerelease() && pin > new) {
                is_up_to_date = true;
                continue;
            }
            if requirement.dependency.embedded == Some(DependencySource::Bundled) {
                self.notes.push(format!(
                    "Skipped {name}:{new} for {old}, which has its own copy in charts/. Delete that copy, and run this command again."
                ));
                continue;
            }
            match range.exact() {
                _ if range.matches(new) => {}
                Some(_) => ranges.push((index, new.to_string())),
                None if self.widen => ranges.push((index, format!("{range} || ^{new}"))),
                None => {
                    self.notes.push(format!(
                        "Skipped {name}:{new} for {old}, which requires {range}. Change the range, or pass --widen."
                    ));
                    // A fix may have been backported to a version within the declared range.
                    let best = self
                        .registry
                        .resolve(name, range)
                        .map(|committed| &committed.id.version);
                    let best = best
                        .ok()
                        .filter(|best| pinned.is_some_and(|pin| pin < *best));
                    upgraded.extend(best.map(|best| (index, best.clone())));
                    continue;
                }
            }
            upgraded.push((index, new.clone()));
        }
        if upgraded.is_empty() {
            return Ok(is_up_to_date.then(|| old.version.clone()));
        }

        let mut declared = self
            .registry
            .validator()
            .read_package(&chart.current)
            .metadata
            .dependencies;
        if declared.len() != chart.requirements.len() {
            bail!("one of its dependencies is malformed; see `charthouse check --all`");
        }
        let mut content = match &chart.folder {
            Some(folder) => FileTree::from_disk(&workspace.root.join(&folder.folder))?,
            None => workspace.committed_content(chart.original)?,
        };
        for (index, range) in ranges {
            let pointer = format!("/dependencies/{index}/version");
            let path = &chart.requirements[index].path;
            content.set_scalar(path, lock::YAML, &pointer, &range)?;
            declared[index].version = range;
        }
        lock::update(&mut content, &declared, &upgraded)?;
        let version = match workspace.is_committed(old) {
            true => numbers::next(
                &workspace.timeline.types[&old.name],
                &old.version,
                Bump::Patch,
            )?,
            false => old.version.clone(),
        };
        let id = VersionId::new(&old.name, &version);
        manifest::set_identity(&mut content, &id)?;
        match &chart.folder {
            Some(folder) => workspace.edit_in_place(folder, &id, &content, &mut self.changes)?,
            None => workspace.plan_version_folder(&id, content, &mut self.changes)?,
        }
        let upgrades =
            (upgraded.iter()).map(|(index, new)| format!("{}:{new}", declared[*index].name));
        let upgrades = Vec::from_iter(upgrades).join(", ");
        self.notes.push(format!("{id} now uses {upgrades}."));
        Ok(Some(version))
    }
}
