//! Computes the registry as a server would see it, but only as far as each query needs.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use charthouse_core::{
    DependencySource, Folder, Name, Range, State, VersionId, selection, suggest,
};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use rayon::prelude::*;

use super::{AdmissionResult, Validator};
use crate::{
    package::{self, Requirement},
    registry::history::{CommittedVersion, Objects, Timeline, read_folder, read_folder_filtered},
};

/// Answers queries about a timeline without a store. `check` and the authoring commands use it.
pub(crate) struct LazyRegistry<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) timeline: &'a Timeline,
    validator: Validator<'a>,
    results: Cache<VersionId, Arc<AdmissionResult>>,
    states: Mutex<HashMap<VersionId, State>>,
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
            states: Mutex::default(),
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
        read_folder(self.objects, committed.node)
    }

    /// Returns the dependencies that the version declares. Only its manifests are read.
    pub(crate) fn requirements(&self, committed: &CommittedVersion) -> Vec<Requirement> {
        let folder = read_folder_filtered(
            self.objects,
            committed.node,
            package::may_declare_dependencies,
        );
        package::read(&committed.id, folder, &self.validator.parse_cache).requirements
    }

    /// Returns the state that the current `type.yaml` gives a version.
    fn configured_state(&self, id: &VersionId) -> State {
        let history = self.timeline.types.get(&id.name);
        history.map_or(State::Published, |history| {
            history.current_state(&id.version)
        })
    }

    pub(crate) fn state(&self, committed: &CommittedVersion) -> State {
        if let Some(known) = self.states.lock().get(&committed.id) {
            return *known;
        }
        let configured = self.configured_state(&committed.id);
        if configured == State::Removed {
            return configured;
        }
        let is_removed = |id: &VersionId| self.configured_state(id) == State::Removed;
        let state = match &self.admission_result(committed).contents {
            None => State::Withheld,
            Some(contents) if contents.embeds.iter().any(is_removed) => State::Removed,
            Some(_) => configured,
        };
        self.states.lock().insert(committed.id.clone(), state);
        state
    }

    /// Returns the version that a server would resolve `range` to, or its explanation of why there
    /// is none.
    pub(crate) fn resolve(
        &self,
        name: &str,
        range: &Range,
    ) -> Result<&'a CommittedVersion, String> {
        let known = self
            .timeline
            .types
            .get_key_value(name)
            .filter(|(_, history)| !history.versions.is_empty());
        let Some((name, history)) = known else {
            let nearest = suggest::nearest(name, self.timeline.types.keys().map(Name::as_str));
            return Err(selection::unknown_type_message(name, nearest));
        };
        // Each version is assumed to be admitted, and is validated only once it is selected.
        loop {
            let assumed_state = |committed: &CommittedVersion| {
                let known = self.states.lock().get(&committed.id).copied();
                known.unwrap_or_else(|| self.configured_state(&committed.id))
            };
            let all = history
                .versions
                .iter()
                .map(|(version, committed)| (version, assumed_state(committed), &**committed));
            let chosen = selection::select(range, all).map_err(|miss| miss.explain(name, range))?;
            if matches!(self.state(chosen), State::Published | State::Yanked) {
                return Ok(chosen);
            }
        }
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
                    && self.configured_state(&candidate.id) == State::Published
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
        let versions: Vec<&CommittedVersion> = self.timeline.versions().collect();
        let declared: Vec<_> = versions
            .par_iter()
            .map(|committed| self.requirements(committed))
            .collect();
        // The manifests show which versions might embed one, and only those are validated in full.
        let mut reached: BTreeSet<&VersionId> = ids.iter().collect();
        let mut found = Vec::new();
        loop {
            let may_reach = |requirement: &Requirement| {
                let is_in_range = |id: &&VersionId| {
                    id.name.as_str() == requirement.dependency.name
                        && requirement.dependency.range.matches(&id.version)
                };
                requirement.embed_in.is_some() && reached.iter().any(is_in_range)
            };
            let next = versions
                .iter()
                .zip(&declared)
                .filter(|(committed, declared)| {
                    !reached.contains(&committed.id) && declared.iter().any(may_reach)
                });
            let next: Vec<&CommittedVersion> = next.map(|(committed, _)| *committed).collect();
            if next.is_empty() {
                break;
            }
            reached.extend(next.iter().map(|committed| &committed.id));
            found.extend(next);
        }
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
            descending.find(|committed| self.configured_state(&committed.id) == State::Published)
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
