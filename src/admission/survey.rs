//! A registry as a server would have it, worked out only as far as each question needs.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use rayon::prelude::*;

use super::{Judge, Verdict};
use crate::{
    domain::{DependencySource, Name, Range, State, VersionId, selection, suggest},
    history::{Folder, Landing, Objects, Timeline},
    package::{self, Requirement},
};

/// Answers questions about a timeline without a store. `check` and the authoring commands use it.
pub(crate) struct Survey<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) timeline: &'a Timeline,
    judge: Judge<'a>,
    verdicts: Cache<VersionId, Arc<Verdict>>,
    states: Mutex<HashMap<VersionId, State>>,
    predecessors: Mutex<HashMap<VersionId, Option<VersionId>>>,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(objects: &'a Objects, timeline: &'a Timeline) -> Self {
        let judge = Judge::new(objects, timeline, &|_| None);
        Self {
            objects,
            timeline,
            judge,
            verdicts: Cache::new(64),
            states: Mutex::default(),
            predecessors: Mutex::default(),
        }
    }

    pub(crate) fn judge(&self) -> &Judge<'a> {
        &self.judge
    }

    pub(crate) fn verdict(&self, landing: &Landing) -> Arc<Verdict> {
        self.verdicts.get(&landing.id).unwrap_or_else(|| {
            let verdict = Arc::new(self.judge.verdict(landing));
            self.verdicts.insert(landing.id.clone(), verdict.clone());
            verdict
        })
    }

    /// The version's own files, before any are ignored or added.
    pub(crate) fn folder(&self, landing: &Landing) -> Folder {
        Folder::read(self.objects, landing.node)
    }

    /// What the version declares by itself. Only its manifests are read.
    pub(crate) fn requirements(&self, landing: &Landing) -> Vec<Requirement> {
        let folder = Folder::read_only(
            self.objects,
            landing.node,
            package::may_declare_dependencies,
        );
        package::read(&landing.id, folder, &self.judge.memo).requirements
    }

    /// What `type.yaml` says of a version now.
    fn noted_state(&self, id: &VersionId) -> State {
        let history = self.timeline.types.get(&id.name);
        history.map_or(State::Published, |history| history.state_now(&id.version))
    }

    pub(crate) fn state(&self, landing: &Landing) -> State {
        if let Some(known) = self.states.lock().get(&landing.id) {
            return *known;
        }
        let noted = self.noted_state(&landing.id);
        if noted == State::Removed {
            return noted;
        }
        let is_removed = |id: &VersionId| self.noted_state(id) == State::Removed;
        let state = match &self.verdict(landing).contents {
            None => State::Withheld,
            Some(it) if it.embeds.iter().any(is_removed) => State::Removed,
            Some(_) => noted,
        };
        self.states.lock().insert(landing.id.clone(), state);
        state
    }

    /// The version that a server would answer with, or its explanation of why there is none.
    pub(crate) fn resolve(&self, name: &str, range: &Range) -> Result<&'a Landing, String> {
        let known = self
            .timeline
            .types
            .get_key_value(name)
            .filter(|(_, it)| !it.landed.is_empty());
        let Some((name, history)) = known else {
            let nearest = suggest::nearest(name, self.timeline.types.keys().map(Name::as_str));
            return Err(selection::no_type(name, nearest));
        };
        // Each version is taken to be admitted until it is chosen, and is then judged.
        loop {
            let believed = |landing: &Landing| {
                let known = self.states.lock().get(&landing.id).copied();
                known.unwrap_or_else(|| self.noted_state(&landing.id))
            };
            let all = history
                .landed
                .iter()
                .map(|(version, it)| (version, believed(it), &**it));
            let chosen = selection::select(range, all).map_err(|miss| miss.explain(name, range))?;
            if matches!(self.state(chosen), State::Published | State::Yanked) {
                return Ok(chosen);
            }
        }
    }

    /// The nearest lower release that is published and not yanked.
    pub(crate) fn predecessor(&self, id: &VersionId) -> Option<&'a Landing> {
        let lower = self
            .timeline
            .types
            .get(&id.name)?
            .landed
            .range(..&id.version)
            .rev();
        let found = lower.map(|(_, it)| &**it).find_map(|it| {
            let is_offered = !it.id.version.is_prerelease()
                && self.noted_state(&it.id) == State::Published
                && self.state(it) == State::Published;
            match is_offered {
                true => Some(Some(it.id.clone())),
                // A run of versions that are passed over is walked once.
                false => self.predecessors.lock().get(&it.id).cloned(),
            }
        });
        let found = found.flatten();
        self.predecessors.lock().insert(id.clone(), found.clone());
        self.timeline.landing(&found?).map(|it| &**it)
    }

    /// The served versions that embed one of `ids`, at any depth.
    pub(crate) fn embedders(&self, ids: &BTreeSet<VersionId>) -> Vec<&'a Landing> {
        let landings: Vec<&Landing> = self.timeline.landings().collect();
        let declared: Vec<_> = landings
            .par_iter()
            .map(|it| self.requirements(it))
            .collect();
        // Manifests tell which versions might; only those are judged in full.
        let mut reached: BTreeSet<&VersionId> = ids.iter().collect();
        let mut found = Vec::new();
        loop {
            let may_reach = |it: &Requirement| {
                let is_meant = |id: &&VersionId| {
                    id.name.as_str() == it.dependency.name
                        && it.dependency.range.matches(&id.version)
                };
                it.embed_in.is_some() && reached.iter().any(is_meant)
            };
            let next = landings
                .iter()
                .zip(&declared)
                .filter(|(landing, declared)| {
                    !reached.contains(&landing.id) && declared.iter().any(may_reach)
                });
            let next: Vec<&Landing> = next.map(|(landing, _)| *landing).collect();
            if next.is_empty() {
                break;
            }
            reached.extend(next.iter().map(|landing| &landing.id));
            found.extend(next);
        }
        found.sort_by_key(|landing| &landing.id);
        let embeds_one = |landing: &&Landing| {
            self.verdict(landing)
                .contents
                .as_ref()
                .is_some_and(|it| !it.embeds.is_disjoint(ids))
                && self.state(landing) != State::Removed
        };
        found.into_par_iter().filter(embeds_one).collect()
    }

    /// The types whose highest version depends on one of `names`, each with that dependency.
    pub(crate) fn dependents(&self, names: &BTreeSet<&Name>) -> Vec<(&'a Landing, Requirement)> {
        let highest = self.timeline.types.values().filter_map(|history| {
            let mut descending = history.landed.values().rev().map(|it| &**it);
            descending.find(|it| self.noted_state(&it.id) == State::Published)
        });
        let is_on_one = |it: &Requirement| {
            names.iter().any(|name| name.as_str() == it.dependency.name)
                && it.dependency.source(&self.timeline.identity) == DependencySource::Registry
        };
        let highest: Vec<&Landing> = highest.collect();
        (highest.into_par_iter())
            .flat_map_iter(|landing| {
                self.requirements(landing)
                    .into_iter()
                    .filter(is_on_one)
                    .map(move |it| (landing, it))
            })
            .collect()
    }
}
