//! Computes the registry as a server would see it, but only as far as each query needs.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use charthouse_core::{Dependency, DependencySource, Folder, Name, Range, State, VersionId};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use rayon::prelude::*;

use super::{
    AdmissionResult, Validator,
    choice::{ChartLocation, Choice},
    pin::DependentVersion,
};
use crate::{
    package::{self, Requirement},
    registry::{
        catalog::{self, Outcome, Removals, ResolveError, Status},
        history::{CommittedVersion, Objects, Timeline, TypeHistory},
    },
};

/// What a version's manifests say, and those of the folders that it embeds.
#[derive(Default)]
struct Declarations {
    requirements: Vec<Requirement>,
    reads_outside: bool,
    /// The versions that the files from outside the version's folder belong to.
    linked: BTreeSet<VersionId>,
}

/// Answers queries about a timeline without a store. `check` and the authoring commands use it.
pub(crate) struct LazyRegistry<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) timeline: &'a Timeline,
    validator: Validator<'a>,
    results: Cache<VersionId, Arc<AdmissionResult>>,
    removals: Removals,
    statuses: Mutex<HashMap<VersionId, Status>>,
    predecessors: Mutex<HashMap<VersionId, Option<VersionId>>>,
}

impl<'a> LazyRegistry<'a> {
    pub(crate) fn new(objects: &'a Objects, timeline: &'a Timeline) -> Self {
        let validator = Validator::new(objects, timeline, &|_| None);
        Self {
            objects,
            timeline,
            validator,
            results: Cache::new(64),
            removals: Removals::new(timeline, []),
            statuses: Mutex::default(),
            predecessors: Mutex::default(),
        }
    }

    pub(crate) fn validator(&self) -> &Validator<'a> {
        &self.validator
    }

    pub(crate) fn admission_result(&self, committed: &CommittedVersion) -> Arc<AdmissionResult> {
        self.results.get(&committed.id).unwrap_or_else(|| {
            let result = Arc::new(self.validator.validate(committed));
            self.results.insert(committed.id.clone(), result.clone());
            result
        })
    }

    /// Returns the version's own files, before any are ignored or embedded.
    pub(crate) fn folder(&self, committed: &CommittedVersion) -> Folder {
        let placed = self.validator.placed(committed);
        self.validator.read_own(&placed, |_| true).0
    }

    /// Returns the dependencies that the version declares. Only its manifests are read.
    pub(crate) fn requirements(&self, committed: &CommittedVersion) -> Vec<Requirement> {
        let placed = self.validator.placed(committed);
        let (folder, _) = (self.validator).read_own(&placed, package::may_declare_dependencies);
        package::read(&committed.id, folder, &self.validator.parse_cache).requirements
    }

    /// Works like [`Self::requirements`], and adds the dependencies of the folders that the version
    /// embeds through `file://` paths, at any depth. Those are pinned as the version's own are.
    pub(crate) fn requirements_with_folders(
        &self,
        committed: &CommittedVersion,
    ) -> Vec<Requirement> {
        self.declarations(committed).requirements
    }

    /// Returns whether the version has files from outside its folder, through a symlink or a
    /// `file://` path. Only manifests are read.
    pub(crate) fn reads_outside(&self, committed: &CommittedVersion) -> bool {
        self.declarations(committed).reads_outside
    }

    fn declarations(&self, committed: &CommittedVersion) -> Declarations {
        let (validator, cache) = (&self.validator, &self.validator.parse_cache);
        let (dependent, placed) = (
            DependentVersion::committed(committed),
            validator.placed(committed),
        );
        let (folder, outside) = validator.read_own(&placed, package::may_declare_dependencies);
        let package = package::read(&committed.id, folder, cache);
        let mut pending = vec![(
            package.requirements,
            outside,
            ChartLocation::Version(placed),
        )];
        let (mut all, mut seen) = (Declarations::default(), HashSet::new());
        while let Some((requirements, outside, location)) = pending.pop() {
            for requirement in requirements.iter().filter(|found| found.needs_embedding()) {
                if let Ok(Choice::Local(chart)) =
                    validator.choose(dependent, &location, requirement, &BTreeSet::new())
                    && seen.insert(chart.place)
                {
                    let (folder, outside) =
                        validator.read_other(&chart.folder, package::may_declare_dependencies);
                    let package = package::read_dependency_folder(&folder, cache);
                    pending.push((
                        package.requirements,
                        outside,
                        ChartLocation::Local(chart.folder),
                    ));
                }
            }
            all.requirements.extend(requirements);
            all.reads_outside |= outside.has_files;
            all.linked.extend(outside.versions);
        }
        all
    }

    fn status_for(&self, id: &VersionId, outcome: Outcome) -> Status {
        match self.timeline.types.get(&id.name) {
            Some(history) => Status::new(&id.version, outcome, &history.config),
            None => Status::new(&id.version, outcome, &Default::default()),
        }
    }

    /// Returns the status that a version has if it is admitted and embeds nothing that is removed.
    fn assumed_status(&self, id: &VersionId) -> Status {
        match self.removals.contains(id) {
            true => self.status_for(id, Outcome::Removed),
            false => self.status_for(id, Outcome::Admitted),
        }
    }

    pub(crate) fn status(&self, committed: &CommittedVersion) -> Status {
        let id = &committed.id;
        if let Some(known) = self.statuses.lock().get(id) {
            return *known;
        }
        if self.removals.contains(id) {
            return self.status_for(id, Outcome::Removed);
        }
        let result = self.admission_result(committed);
        let outcome = match &result.contents {
            None => Outcome::Withheld {
                needs_vendoring: result.is_waiting,
            },
            Some(contents) => match self.removals.embedded_removal_reason(&contents.embeds) {
                Some(_) => Outcome::Removed,
                None => Outcome::Admitted,
            },
        };
        let status = self.status_for(id, outcome);
        self.statuses.lock().insert(id.clone(), status);
        status
    }

    pub(crate) fn state(&self, committed: &CommittedVersion) -> State {
        self.status(committed).state
    }

    fn find_type(&self, name: &str) -> Result<(&'a Name, &'a Arc<TypeHistory>), Box<ResolveError>> {
        let types = &self.timeline.types;
        // A server lists a removed number as a version, even if it was never committed.
        let has_versions = |(_, history): &(&Name, &Arc<TypeHistory>)| {
            !history.versions.is_empty() || !history.removed.is_empty()
        };
        (types.get_key_value(name).filter(has_versions)).ok_or_else(|| {
            ResolveError::no_type(
                name,
                types.iter().filter(has_versions).map(|(name, _)| name),
            )
        })
    }

    /// Returns the version that a server would resolve `range` to.
    ///
    /// Only versions in the range are validated, so an error may list another version as published
    /// although it is withheld.
    pub(crate) fn resolve(
        &self,
        name: &str,
        range: &Range,
    ) -> Result<&'a CommittedVersion, Box<ResolveError>> {
        let (name, history) = self.find_type(name)?;
        let candidates = history.versions.iter().map(|(version, committed)| {
            let status = match range.matches(version) {
                true => self.status(committed),
                false => {
                    let known = self.statuses.lock().get(&committed.id).copied();
                    known.unwrap_or_else(|| self.assumed_status(&committed.id))
                }
            };
            (version, status, &**committed)
        });
        catalog::resolve(name, range, candidates)
    }

    /// Returns the version that a server would resolve `dependency` to, or `None` if it is not on
    /// this registry.
    pub(crate) fn resolve_dependency(
        &self,
        dependency: &Dependency,
    ) -> Result<Option<&'a CommittedVersion>, Box<ResolveError>> {
        let name = &dependency.name;
        catalog::resolve_dependency(
            dependency,
            &self.timeline.identity,
            |pinned| {
                Ok(self
                    .find_type(&dependency.type_name())?
                    .1
                    .versions
                    .get(pinned)
                    .map(Arc::as_ref))
            },
            |range| self.resolve(name, range),
        )
    }

    /// Returns the nearest lower release that is published and not yanked.
    pub(crate) fn predecessor(&self, id: &VersionId) -> Option<&'a CommittedVersion> {
        let lower = self
            .timeline
            .types
            .get(&id.name)?
            .versions
            .range(..&id.version)
            .rev();
        let found = lower
            .map(|(_, candidate)| &**candidate)
            .find_map(|candidate| {
                let is_available = !candidate.id.version.is_prerelease()
                    && self.assumed_status(&candidate.id).state == State::Published
                    && self.state(candidate) == State::Published;
                match is_available {
                    true => Some(Some(candidate.id.clone())),
                    // The cache ensures that a run of skipped versions is walked only once.
                    false => self.predecessors.lock().get(&candidate.id).cloned(),
                }
            });
        let found = found.flatten();
        self.predecessors.lock().insert(id.clone(), found.clone());
        self.timeline.version(&found?).map(Arc::as_ref)
    }

    /// Returns the served versions that embed one of `ids`, at any depth.
    pub(crate) fn embedders(&self, ids: &BTreeSet<VersionId>) -> Vec<&'a CommittedVersion> {
        // A registry version can also be reached through a vendored chart that depends on it.
        let versions: Vec<&CommittedVersion> = self.timeline.versions().collect();
        let vendored: Vec<_> = self.timeline.vendor.all().collect();
        let versions = versions.into_par_iter().map(|committed| {
            let id = (committed.id.name.as_str(), &committed.id.version);
            (id, self.declarations(committed), Some(committed))
        });
        let vendored = vendored.into_par_iter().map(|chart| {
            let requirements = self.validator.read_vendored(chart).requirements;
            let declarations = Declarations {
                requirements,
                ..Declarations::default()
            };
            ((chart.name.as_str(), &chart.version), declarations, None)
        });
        let mut unreached: Vec<_> = versions.chain(vendored).collect();
        // The manifests show which versions might embed one, and only those are validated in full.
        let mut newly_reached: Vec<_> = ids
            .iter()
            .map(|id| (id.name.as_str(), &id.version))
            .collect();
        let mut found = Vec::new();
        while !newly_reached.is_empty() {
            let may_reach = |requirement: &Requirement| {
                let Dependency { name, range, .. } = &requirement.dependency;
                let type_name = requirement.dependency.type_name();
                requirement.needs_embedding()
                    && (newly_reached.iter()).any(|(reached, version)| {
                        (reached == name || *reached == type_name) && range.matches(version)
                    })
            };
            let is_reached =
                |id: &VersionId| newly_reached.contains(&(id.name.as_str(), &id.version));
            let next: Vec<_> = unreached
                .extract_if(.., |(_, declared, _)| {
                    declared.requirements.iter().any(may_reach)
                        || declared.linked.iter().any(is_reached)
                })
                .collect();
            found.extend(next.iter().filter_map(|(.., committed)| *committed));
            newly_reached = next.into_iter().map(|(id, ..)| id).collect();
        }
        found.retain(|committed| !ids.contains(&committed.id));
        found.sort_by_key(|committed| &committed.id);
        let embeds_any = |committed: &&CommittedVersion| {
            self.admission_result(committed)
                .contents
                .as_ref()
                .is_some_and(|contents| !contents.embeds.is_disjoint(ids))
                && self.state(committed) != State::Removed
        };
        found.into_par_iter().filter(embeds_any).collect()
    }

    /// Finds the types whose highest version depends on one of `names`, and returns that version
    /// with the dependency.
    pub(crate) fn dependents(
        &self,
        names: &BTreeSet<&Name>,
    ) -> Vec<(&'a CommittedVersion, Requirement)> {
        let highest = self.timeline.types.values().filter_map(|history| {
            let mut descending = history.versions.values().rev().map(Arc::as_ref);
            descending
                .find(|committed| self.assumed_status(&committed.id).state == State::Published)
        });
        let is_on_named_type = |requirement: &Requirement| {
            names
                .iter()
                .any(|name| name.as_str() == requirement.dependency.name)
                && requirement.dependency.source(&self.timeline.identity)
                    == DependencySource::Registry
        };
        let highest: Vec<&CommittedVersion> = highest.collect();
        (highest.into_par_iter())
            .flat_map_iter(|committed| {
                self.requirements(committed)
                    .into_iter()
                    .filter(is_on_named_type)
                    .map(move |requirement| (committed, requirement))
            })
            .collect()
    }
}
