//! A registry's history, replayed commit by commit along first parents.

mod gaps;
mod notes;
mod sources;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Result, bail};
use rayon::prelude::*;

use self::gaps::Gap;
use super::{
    Landing, TYPES, TypeHistory,
    changes::{self, Change},
    objects::{Commit, Objects, Unreadable},
    salvage::salvage,
    settings::{NOTES_FILE, Notes, Parsed, SETTINGS_FILE, Settings},
    tree::Node,
    type_history::Moment,
    vendor::Vendor,
    working::{Pattern, Scanner},
};
use crate::domain::{Finding, Identity, Name, ObjectId, Rule, VersionId, limits};

/// A commit, and the registry's root in it.
#[derive(Clone, Debug)]
struct Step {
    commit: Commit,
    root: Option<Node>,
}

/// Everything that git alone says about a registry, up to one commit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    root: String,
    steps: Vec<Step>,
    /// The first commit with `historyStartsHere`.
    pub(crate) start: Option<ObjectId>,
    /// The place in `steps` at which history starts.
    first: usize,
    /// The last good `charthouse.yaml`.
    pub(crate) settings: Arc<Settings>,
    pub(crate) identity: Identity,
    pub(crate) types: BTreeMap<Name, Arc<TypeHistory>>,
    pub(crate) vendor: Vendor,
    /// The identity after each commit that changed the settings.
    past_identities: Vec<(usize, Identity)>,
    /// Every one of `sources` so far, or else those that are assumed.
    sources: Vec<Pattern>,
    /// What each working folder is a version of.
    working: BTreeMap<String, Name>,
    /// Whether there were ever settings or a version folder, either of which ends assuming.
    is_declared: bool,
    ever_had_settings: bool,
    settings_findings: Vec<Finding>,
    /// Faults that belong to no type, by path.
    strays: BTreeMap<String, Finding>,
    /// By the path of the working folder.
    gaps: BTreeMap<String, Gap>,
}

impl Timeline {
    pub(crate) fn new(root: &str) -> Self {
        Self {
            root: root.to_owned(),
            ..Self::default()
        }
    }

    pub(crate) fn tip(&self) -> Option<&Commit> {
        self.steps.last().map(|step| &step.commit)
    }

    /// Whether `commit` is on the tip's first-parent chain.
    pub(crate) fn passed_through(&self, commit: ObjectId) -> bool {
        self.steps.iter().rev().any(|step| step.commit.id == commit)
    }

    pub(crate) fn landing(&self, id: &VersionId) -> Option<&Arc<Landing>> {
        self.types.get(&id.name)?.landed.get(&id.version)
    }

    pub(crate) fn landing_of(&self, finding: &Finding) -> Option<&Arc<Landing>> {
        self.types
            .get(finding.name.as_ref()?)?
            .landed
            .get(finding.version.as_ref()?)
    }

    /// Every version, by name and then lowest first.
    pub(crate) fn landings(&self) -> impl Iterator<Item = &Landing> {
        self.types
            .values()
            .flat_map(|history| history.landed.values())
            .map(|landing| &**landing)
    }

    /// The registry's folder in the repository.
    pub(crate) fn root(&self) -> &str {
        &self.root
    }

    pub(crate) fn root_node(&self) -> Option<Node> {
        self.steps.last()?.root
    }

    /// What is at `path`, told from the root, at the tip.
    pub(crate) fn node(&self, objects: &Objects, path: &str) -> Option<Node> {
        objects.find(self.root_node()?.as_tree()?, path).ok()?
    }

    /// Whether any commit up to the tip had one.
    pub(crate) fn ever_had_settings(&self) -> bool {
        self.ever_had_settings
    }

    /// What is wrong with the settings, and with folders that are not a type.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.settings_findings
            .iter()
            .chain(self.strays.values())
            .cloned()
            .chain(self.gap_findings())
            .chain(self.vendor.findings())
            .collect()
    }

    /// How many commits there are. The next would have this as its `seq`.
    pub(crate) fn length(&self) -> usize {
        self.steps.len()
    }

    /// The first commit at which `repository` meant this registry.
    pub(crate) fn covered_since(&self, repository: &str) -> Option<usize> {
        let from_the_first = (0, Identity::default());
        let mut past = [&from_the_first].into_iter().chain(&self.past_identities);
        past.find(|(_, identity)| identity.covers(repository))
            .map(|(seq, _)| *seq)
    }

    /// Grows whenever something arrives that could change the verdict on a withheld version.
    pub(crate) fn epoch(&self) -> (usize, usize, usize, bool) {
        (
            self.types.values().map(|it| it.removed.len()).sum(),
            self.vendor.all().count(),
            self.sources.len(),
            self.is_declared,
        )
    }

    /// The first commit of all.
    pub(crate) fn first_commit(&self) -> Option<ObjectId> {
        self.steps.first().map(|step| step.commit.id)
    }

    /// As [`Self::advance_with_gaps`], but fails unless every version can be told.
    pub(crate) fn advance(&mut self, objects: &Objects, tip: ObjectId) -> Result<BTreeSet<Name>> {
        let touched = self.advance_with_gaps(objects, tip)?;
        match self.gap_findings().next() {
            Some(gap) => bail!("{gap}"),
            None => Ok(touched),
        }
    }

    /// Moves to `tip`, and returns the types that changed on the way. A manifest that can't be read
    /// leaves a gap, which [`Self::findings`] has.
    ///
    /// If `tip` does not follow from the present one, history is replayed from its beginning.
    /// After an error, the timeline is at a commit in between.
    pub(crate) fn advance_with_gaps(
        &mut self,
        objects: &Objects,
        tip: ObjectId,
    ) -> Result<BTreeSet<Name>> {
        let known = self.tip().map(|commit| commit.id);
        let mut commits = Vec::new();
        let mut next = Some(tip);
        while let Some(id) = next.filter(|id| Some(*id) != known) {
            let commit = objects.commit(id)?;
            next = commit.parents.first().copied();
            commits.push(commit);
        }
        let mut touched = BTreeSet::new();
        if next != known {
            touched.extend(
                std::mem::replace(self, Self::new(&self.root))
                    .types
                    .into_keys(),
            );
        }
        commits.reverse();
        let compared = self.compare(objects, commits)?;
        let declares =
            |change: &Change| matches!(change, Change::Settings(_) | Change::VersionFolder { .. });
        if !self.is_declared
            && compared
                .iter()
                .any(|(_, changes)| changes.iter().any(declares))
        {
            if !self.steps.is_empty() {
                touched.extend(
                    std::mem::replace(self, Self::new(&self.root))
                        .types
                        .into_keys(),
                );
                touched.extend(self.advance_with_gaps(objects, tip)?);
                return Ok(touched);
            }
            self.is_declared = true;
        }
        if !self.is_declared {
            self.sources = Pattern::assumed();
        }
        let mut scanner = Scanner::new(objects);
        for (step, changes) in compared {
            self.apply(objects, &mut scanner, step, changes, &mut touched)?;
        }
        objects.ensure_fetched()?;
        Ok(touched)
    }

    /// What each of `commits` changed. The first follows the tip.
    fn compare(&self, objects: &Objects, commits: Vec<Commit>) -> Result<Vec<(Step, Vec<Change>)>> {
        let roots =
            (commits.par_iter().with_min_len(256)).map(|it| objects.find(it.tree, &self.root));
        let mut roots = roots.collect::<Result<Vec<_>, _>>()?;
        roots.insert(0, self.root_node());
        let changes = changes::between(objects, &roots)?;
        let steps =
            (commits.into_iter().zip(&roots[1..])).map(|(commit, &root)| Step { commit, root });
        Ok(steps.zip(changes).collect())
    }

    fn apply(
        &mut self,
        objects: &Objects,
        scanner: &mut Scanner<'_>,
        step: Step,
        mut changes: Vec<Change>,
        touched: &mut BTreeSet<Name>,
    ) -> Result<()> {
        for change in &changes {
            if let Change::Settings(node) = change {
                let (settings, findings) = read(objects, *node, SETTINGS_FILE, Settings::parse)?;
                self.ever_had_settings |= node.is_some();
                self.settings_findings = findings;
                self.settings = settings.map_or_else(|| self.settings.clone(), Arc::new);
            }
        }
        if self.settings.history_starts_here && self.start.is_none() {
            changes = changes::between(objects, &[None, step.root])?.remove(0);
            touched.extend(std::mem::take(&mut self.types).into_keys());
            self.strays.clear();
            self.gaps.clear();
            self.identity = Identity::default();
            self.past_identities.clear();
            self.vendor = Vendor::default();
            self.sources.clear();
            self.working.clear();
            self.first = self.steps.len();
            self.start = Some(step.commit.id);
        }
        let seq = self.steps.len();
        let moment = Moment {
            commit: &step.commit,
            seq,
            known_at: seq,
        };
        if changes
            .iter()
            .any(|change| matches!(change, Change::Settings(_)))
        {
            self.take_in_sources(scanner, touched)?;
        }
        for change in changes {
            match change {
                Change::Settings(_) => {
                    self.identity
                        .extend(self.settings.name.as_deref(), &self.settings.urls);
                    self.past_identities.push((seq, self.identity.clone()));
                }
                Change::Notes { type_folder, node } => {
                    let path = format!("{TYPES}/{type_folder}/{NOTES_FILE}");
                    match type_folder.parse() {
                        Ok(name) => {
                            let history = self.touch(&name, touched);
                            let mut salvaged = None;
                            let notes = read(objects, node, &path, |bytes| {
                                let parsed = Notes::parse(bytes, &path);
                                salvaged =
                                    parsed.0.is_none().then(|| salvage(bytes, &history.notes));
                                parsed
                            })?;
                            history.set_notes(seq, notes, salvaged);
                            history.notes_file = node;
                        }
                        Err(bad) => {
                            let message = format!("this file is not read, since {}", bad.message);
                            let stray =
                                Finding::new(Rule::SettingsInvalid, path, message, bad.help);
                            self.set_stray(stray, node.is_some());
                        }
                    }
                }
                Change::VersionFolder {
                    type_folder,
                    folder,
                    node,
                } => match type_folder.parse() {
                    Ok(name) => {
                        let history = self.touch(&name, touched);
                        history.set_folder(&name, &folder, node, moment);
                    }
                    Err(bad) => {
                        let path = format!("{TYPES}/{type_folder}/{folder}");
                        let stray = Finding::new(Rule::NameInvalid, path, bad.message, bad.help);
                        self.set_stray(stray, node.is_some());
                    }
                },
                Change::Vendored { path, node } => self.vendor.set(path, node, seq),
                Change::VendorFolder { node, is_whole } => {
                    self.vendor.look_for_unread(objects, node, is_whole)?;
                }
                Change::Stray { finding, present } => self.set_stray(*finding, present),
            }
        }
        let working = scanner.changes(&self.sources, self.root_before(seq), step.root)?;
        self.set_working(working, moment, touched);
        self.steps.push(step);
        Ok(())
    }

    fn touch(&mut self, name: &Name, touched: &mut BTreeSet<Name>) -> &mut TypeHistory {
        touched.insert(name.clone());
        Arc::make_mut(self.types.entry(name.clone()).or_default())
    }

    fn set_stray(&mut self, stray: Finding, present: bool) {
        match present {
            true => self.strays.insert(stray.path.clone(), stray),
            false => self.strays.remove(&stray.path),
        };
    }
}

/// Reads one of the registry's own files. An absent one has the defaults.
fn read<T: Default>(
    objects: &Objects,
    node: Option<Node>,
    path: &str,
    parse: impl FnOnce(&[u8]) -> Parsed<T>,
) -> Result<Parsed<T>, Unreadable> {
    let broken = |message: String, help| {
        Ok((
            None,
            vec![Finding::new(Rule::SettingsInvalid, path, message, help)],
        ))
    };
    match node {
        None => Ok((Some(T::default()), Vec::new())),
        Some(node) if !node.mode.is_file() => broken(
            "this is not a regular file".to_owned(),
            "replace it with one",
        ),
        Some(node) if objects.size(node.id)? > limits::FILE_BYTES => {
            let limit = limits::size(limits::FILE_BYTES);
            broken(
                format!("this file is over the limit of {limit}"),
                "shorten it",
            )
        }
        Some(node) => Ok(parse(objects.blob(node.id)?.bytes())),
    }
}
