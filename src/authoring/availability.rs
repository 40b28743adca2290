//! Sums up which versions a registry serves, and why it withholds the others.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::{
    Dependency, Finding, Rule, State, VersionId, normalize_url, redact, shorten,
};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;

use crate::registry::{
    admission::LazyRegistry,
    history::{CommittedVersion, Timeline},
};

/// What a registry serves. Removed versions are not counted.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Availability {
    pub(crate) versions: VersionCounts,
    /// The versions that working folders have now, and the highest in version folders otherwise.
    pub(crate) current: VersionCounts,
    /// The causes that withhold a current version come first, and then those with most versions.
    pub(crate) causes: Vec<WithheldGroup>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct VersionCounts {
    pub(crate) served: usize,
    pub(crate) waiting: usize,
    /// The withheld versions that are not waiting.
    pub(crate) withheld: usize,
}

impl VersionCounts {
    pub(crate) fn total(&self) -> usize {
        self.served + self.waiting + self.withheld
    }

    fn add(&mut self, withholding: Option<&Withholding>) {
        *match withholding {
            None => &mut self.served,
            Some(withholding) if withholding.is_waiting => &mut self.waiting,
            Some(_) => &mut self.withheld,
        } += 1;
    }
}

/// The versions that one cause withholds. A version may have several causes.
#[derive(Debug, Serialize)]
pub(crate) struct WithheldGroup {
    pub(crate) rule: Rule,
    /// The repository that has the missing `charts`, if vendoring them is the fix.
    pub(crate) repository: Option<String>,
    pub(crate) charts: BTreeSet<String>,
    pub(crate) versions: usize,
    pub(crate) current: Vec<VersionId>,
    pub(crate) message: String,
    pub(crate) help: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// A chart of the repository with this normalized address is missing.
    Repository(String),
    Rule(Rule),
}

/// Why one version is withheld.
struct Withholding {
    is_waiting: bool,
    /// The missing dependencies that can be downloaded.
    downloadable: Vec<Dependency>,
    /// The first error that no download would fix.
    other: Option<Finding>,
}

impl Withholding {
    fn of(registry: &LazyRegistry<'_>, committed: &CommittedVersion) -> Self {
        let admission = registry.admission_result(committed);
        let downloadable = admission.unvendored.clone();
        let errors = || {
            admission
                .findings
                .iter()
                .filter(|finding| finding.withholds())
        };
        let other = errors().min_by_key(|finding| finding.rule == Rule::DependencyMissing);
        Self {
            is_waiting: admission.is_waiting,
            other: other
                .filter(|_| errors().count() > downloadable.len())
                .cloned(),
            downloadable,
        }
    }
}

impl Availability {
    /// Validates every version of `registry`.
    pub(crate) fn of(registry: &LazyRegistry<'_>, progress: &ProgressBar) -> Self {
        let timeline = registry.timeline;
        let versions: Vec<&CommittedVersion> = timeline.versions().collect();
        progress.set_length(versions.len() as u64);
        let outcome = |committed: &CommittedVersion| match registry.state(committed) {
            State::Removed => None,
            State::Published | State::Yanked => Some(None),
            State::Withheld => Some(Some(Withholding::of(registry, committed))),
        };
        let outcomes: Vec<_> = (versions.par_iter().with_max_len(64))
            .inspect(|_| progress.inc(1))
            .filter_map(|committed| Some((&committed.id, outcome(committed)?)))
            .collect();

        let mut availability = Self::default();
        let mut by_cause = BTreeMap::<Cause, BTreeMap<&VersionId, &Withholding>>::new();
        for (id, withholding) in &outcomes {
            availability.versions.add(withholding.as_ref());
            if is_current(timeline, id) {
                availability.current.add(withholding.as_ref());
            }
            let Some(withholding) = withholding else {
                continue;
            };
            let repositories = (withholding.downloadable.iter())
                .map(|dependency| Cause::Repository(address_of(dependency)));
            let rule = withholding
                .other
                .iter()
                .map(|finding| Cause::Rule(finding.rule));
            for cause in repositories.chain(rule) {
                by_cause.entry(cause).or_default().insert(id, withholding);
            }
        }
        availability.causes = (by_cause.iter())
            .filter_map(|(cause, versions)| WithheldGroup::new(timeline, cause, versions))
            .collect();
        (availability.causes)
            .sort_by_key(|group| (group.current.is_empty(), usize::MAX - group.versions));
        availability
    }

    /// Returns whether `vendor --history` has something to download.
    pub(crate) fn needs_vendoring(&self) -> bool {
        self.causes.iter().any(|group| group.repository.is_some())
    }
}

fn address_of(dependency: &Dependency) -> String {
    normalize_url(&redact(&dependency.repository))
}

fn is_current(timeline: &Timeline, id: &VersionId) -> bool {
    timeline.types.get(&id.name).is_some_and(|history| {
        let mut working = history.working_folders().peekable();
        match working.peek() {
            Some(_) => working.any(|(_, version, _)| *version == id.version),
            None => history
                .versions
                .last_key_value()
                .is_some_and(|(highest, committed)| {
                    *highest == id.version && history.current_contents(committed).is_some()
                }),
        }
    })
}

impl WithheldGroup {
    fn new(
        timeline: &Timeline,
        cause: &Cause,
        versions: &BTreeMap<&VersionId, &Withholding>,
    ) -> Option<Self> {
        let current = versions.keys().filter(|id| is_current(timeline, id));
        let mut group = Self {
            rule: Rule::DependencyMissing,
            repository: None,
            charts: BTreeSet::new(),
            versions: versions.len(),
            current: current.map(|id| (*id).clone()).collect(),
            message: String::new(),
            help: String::new(),
        };
        match cause {
            Cause::Repository(address) => {
                let mut missing = (versions
                    .values()
                    .flat_map(|withholding| &withholding.downloadable))
                .filter(|dependency| address_of(dependency) == *address);
                group.charts = missing
                    .clone()
                    .map(|dependency| dependency.name.clone())
                    .collect();
                group.describe_repository(timeline, missing.next_back()?);
            }
            Cause::Rule(_) => {
                let id = group
                    .current
                    .first()
                    .or(versions.keys().last().copied())?
                    .clone();
                group.describe_finding(&id, versions.get(&id)?.other.as_ref()?);
            }
        }
        Some(group)
    }

    fn describe_repository(&mut self, timeline: &Timeline, dependency: &Dependency) {
        let repository = shorten(&redact(&dependency.repository), 200);
        let charts = charthouse_core::selection::abbreviate_list(self.charts.iter());
        let is_own = timeline.identity.matches_repository(&dependency.repository);
        self.message = match is_own {
            true => format!(
                "{repository} is this registry, but git lacks the wanted versions of {charts}"
            ),
            false => format!("{repository} has to be vendored for {charts}"),
        };
        self.help = match dependency
            .repository_alias()
            .map(|alias| shorten(alias, 80))
        {
            Some(alias) if !is_own => format!(
                "run `charthouse vendor --history --repo {alias}=URL`, or `charthouse init --name {alias}` if it is this registry"
            ),
            _ => "run `charthouse vendor --history`".to_owned(),
        };
        self.repository = Some(redact(&dependency.repository));
    }

    fn describe_finding(&mut self, id: &VersionId, finding: &Finding) {
        const IMPORT: &str =
            "if they were released elsewhere, `charthouse import URL` can fill their numbers";
        self.rule = finding.rule;
        self.message = format!(
            "{}, as in {id}: {}: {}",
            finding.rule,
            finding.location(),
            shorten(&finding.message, 300)
        );
        self.help = match self.current.is_empty() {
            true => IMPORT.to_owned(),
            false => format!(
                "{}, and run `charthouse new {}`; old versions can't be edited, but {IMPORT}",
                finding.help, id.name
            ),
        };
    }
}
