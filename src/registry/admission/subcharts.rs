//! The source from which admission embeds subcharts: the registry's versions, `vendor/` and the
//! folders that `file://` dependencies name, as they were when the dependent was committed.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use charthouse_core::{DependencySource, Files, Finding, Rule, State, Version, VersionId, limits};

use super::{
    Validator,
    choice::{ChartLocation, Choice},
    error::{Cause, DependencyError, PinnedDependency},
    local_chart::{LocalChart, LocalChartError},
    pin::{DependentVersion, Pin},
};
use crate::{
    package::{
        self, Package, Requirement, check_archive_limits,
        embed::{self, Subchart, SubchartSource},
    },
    registry::history::{CommittedVersion, VendoredChart},
};

/// Each level of subcharts adds two folders to a path, `charts/` and the subchart's own.
const MAX_NESTING: usize = limits::PATH_DEPTH / 2;

type SubchartResult = Result<Arc<Subchart>, Box<DependencyError>>;

/// Finds the subcharts of one chart, each with its own subcharts embedded.
pub(super) struct HistorySource<'a> {
    validator: &'a Validator<'a>,
    dependent: DependentVersion<'a>,
    location: ChartLocation,
    /// The source of the chart that this chart is being embedded in.
    parent: Option<&'a Self>,
    /// The versions that were too far down to read in place, and were assembled separately.
    assembled: HashMap<VersionId, Arc<Subchart>>,
}

impl SubchartSource for HistorySource<'_> {
    type Error = Box<DependencyError>;

    fn find(&mut self, requirement: &Requirement) -> SubchartResult {
        loop {
            let result = self.select(requirement);
            match result.as_ref().err().and_then(|error| error.unread()) {
                Some(id) if self.parent.is_none() && self.assemble_unread(id) => {}
                _ => return result,
            }
        }
    }
}

impl<'a> HistorySource<'a> {
    pub(super) fn new(
        validator: &'a Validator<'a>,
        dependent: DependentVersion<'a>,
        location: ChartLocation,
    ) -> Self {
        Self {
            validator,
            dependent,
            location,
            parent: None,
            assembled: HashMap::new(),
        }
    }

    /// Pins `requirement`, and returns the pinned chart with its own subcharts.
    fn select(&self, requirement: &Requirement) -> SubchartResult {
        let (validator, dependent) = (self.validator, self.dependent);
        let was_removed =
            |id: &VersionId| validator.state_at(id, dependent.commit_index) == State::Removed;
        // These versions count as removed because they embed a removed version, which only their
        // contents reveal.
        let mut indirectly_removed = BTreeSet::new();
        let (source, version, subchart) = loop {
            match validator.choose(dependent, &self.location, requirement, &indirectly_removed)? {
                Choice::Local(chart) => {
                    let subchart = self.local(&chart);
                    break (DependencySource::Bundled, chart.version, subchart);
                }
                Choice::Pinned(Pin::Vendor(chart)) => {
                    let version = chart.version.clone();
                    break (DependencySource::Vendor, version, self.vendored(chart));
                }
                Choice::Pinned(Pin::Registry(candidate)) => match self.committed(candidate) {
                    Ok(subchart) if subchart.versions.iter().any(was_removed) => {
                        indirectly_removed.insert(&candidate.id.version);
                    }
                    subchart => {
                        let version = candidate.id.version.clone();
                        break (DependencySource::Registry, version, subchart);
                    }
                },
            }
        };
        // Only the levels below this chart count, because a chart above it may yet be skipped.
        let levels = match &subchart {
            Ok(subchart) => subchart.nesting(),
            Err(error) => error.depth(),
        };
        let subchart = match levels < MAX_NESTING {
            true => subchart,
            false => Err(Cause::TooDeep { unread: None }.into()),
        };
        subchart.map_err(|mut error| {
            let name = requirement.dependency.name.clone();
            error.prepend(PinnedDependency {
                name,
                version,
                source,
            });
            error
        })
    }

    /// Assembles a version at which reading stopped, and returns whether it can be embedded.
    ///
    /// Reading stops at a fixed depth to protect the stack. That doesn't prove that the chain is too
    /// deep, because part of it may belong to a version that turns out to be skipped.
    fn assemble_unread(&mut self, id: &VersionId) -> bool {
        let unembeddable = &self.validator.unembeddable;
        let mut pending = vec![id.clone()];
        while let Some(id) = pending.last()
            && !unembeddable.lock().contains(id)
            && let Some(committed) = self.validator.timeline.version(id)
        {
            match self.committed(committed) {
                Ok(subchart) => self.assembled.extend(pending.pop().zip(Some(subchart))),
                Err(error) => match error.unread() {
                    Some(id) if !pending.contains(id) => pending.push(id.clone()),
                    _ => break,
                },
            }
        }
        let is_assembled = pending.is_empty();
        unembeddable.lock().extend(pending);
        is_assembled
    }

    /// Embeds `requirement` in the chart's `files`.
    pub(super) fn embed(&mut self, files: &mut Files, requirement: &Requirement) -> SubchartResult {
        embed::embed(files, requirement, self)
            .map_err(|error| DependencyError::from_embedding(&requirement.dependency.name, error))
    }

    /// Returns the sources from this chart's up to that of the version being admitted.
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |source| source.parent)
    }

    fn committed(&self, committed: &CommittedVersion) -> SubchartResult {
        let (validator, id) = (self.validator, &committed.id);
        if self.chain().any(|source| source.dependent.id == id) {
            return Err(Cause::Cycle.into());
        }
        let assembled = self.chain().find_map(|source| source.assembled.get(id));
        if let Some(subchart) = (assembled.cloned()).or_else(|| validator.embedded_cache.get(id)) {
            return Ok(subchart);
        }
        let subchart = Arc::new(match (validator.published)(id) {
            Some(published) => published.into(),
            None if self.chain().count() > MAX_NESTING => {
                let unread = Some(id.clone());
                return Err(Cause::TooDeep { unread }.into());
            }
            None => {
                let placed = validator.placed(committed);
                let (package, outside) = validator.read_placed(id, &placed);
                let (dependent, location) = (
                    DependentVersion::committed(committed),
                    ChartLocation::Version(placed),
                );
                let source = DependencySource::Registry;
                let mut subchart =
                    self.assemble(package, &id.version, source, (dependent, location))?;
                subchart.versions.extend(outside.versions);
                subchart.versions.insert(id.clone());
                subchart
            }
        });
        validator
            .embedded_cache
            .insert(id.clone(), subchart.clone());
        Ok(subchart)
    }

    /// The dependencies that a vendored chart is missing are pinned as the dependent's own are.
    fn vendored(&self, chart: &VendoredChart) -> SubchartResult {
        let cache = &self.validator.vendored_cache;
        if let Some(subchart) = cache.get(&chart.path) {
            return Ok(subchart);
        }
        self.check_levels()?;
        let package = self.validator.read_vendored(chart);
        let is_self_contained = !package
            .requirements
            .iter()
            .any(Requirement::needs_embedding);
        let subchart = Arc::new(self.assemble(
            package,
            &chart.version,
            DependencySource::Vendor,
            (self.dependent, ChartLocation::Elsewhere),
        )?);
        if is_self_contained {
            cache.insert(chart.path.clone(), subchart.clone());
        }
        Ok(subchart)
    }

    /// The dependencies of a chart in a folder are pinned as the dependent's own are.
    fn local(&self, chart: &LocalChart) -> SubchartResult {
        let (validator, dependent) = (self.validator, self.dependent);
        let mut folders = self.chain().filter_map(|source| source.location.folder());
        if folders.any(|folder| folder.place.as_ref() == Some(&chart.place)) {
            return Err(Cause::Cycle.into());
        }
        let key = (
            dependent.id.clone(),
            dependent.commit_index,
            chart.place.clone(),
        );
        if let Some(subchart) = validator.local_cache.get(&key) {
            return Ok(subchart);
        }
        self.check_levels()?;
        let (folder, outside) = validator.read_other(&chart.folder, |_| true);
        let was_removed =
            |id: &&VersionId| validator.state_at(id, dependent.commit_index) == State::Removed;
        if let Some(id) = outside.versions.iter().find(was_removed) {
            return Err(Cause::Local(LocalChartError::Removed(id.clone()).into()).into());
        }
        let package = package::read_dependency_folder(&folder, &validator.parse_cache);
        if let Some(finding) = package.findings.iter().find(|finding| finding.withholds()) {
            let error = LocalChartError::invalid(&chart.place, finding.clone());
            return Err(Cause::Local(error.into()).into());
        }
        let location = ChartLocation::Local(chart.folder.clone());
        let source = DependencySource::Bundled;
        let mut subchart = self.assemble(package, &chart.version, source, (dependent, location))?;
        subchart.versions.extend(outside.versions);
        let subchart = Arc::new(subchart);
        validator.local_cache.insert(key, subchart.clone());
        Ok(subchart)
    }

    /// Limits the levels of charts that share one dependent. None can be skipped, so they all count.
    fn check_levels(&self) -> Result<(), Box<DependencyError>> {
        let levels = (self.chain()).take_while(|source| source.dependent.id == self.dependent.id);
        match levels.count() > MAX_NESTING {
            true => Err(Cause::TooDeep { unread: None }.into()),
            false => Ok(()),
        }
    }

    /// Validates `package`, and embeds its dependencies as they are pinned for `dependent`.
    fn assemble(
        &self,
        package: Package,
        version: &Version,
        source: DependencySource,
        (dependent, location): (DependentVersion<'_>, ChartLocation),
    ) -> Result<Subchart, Box<DependencyError>> {
        let mut files = package.files;
        let finding = (package.findings.into_iter().find(Finding::withholds))
            .or_else(|| Some(check_archive_limits(&files).err()?.into_finding()));
        let (Some(kind), None) = (package.kind, &finding) else {
            let rule = finding.map_or(Rule::KindUnknown, |finding| finding.rule);
            return Err(Cause::Withheld(rule).into());
        };
        let mut nested = HistorySource {
            parent: Some(self),
            ..HistorySource::new(self.validator, dependent, location)
        };
        let mut versions = BTreeSet::new();
        for requirement in package
            .requirements
            .iter()
            .filter(|requirement| requirement.needs_embedding())
        {
            versions.extend(
                nested
                    .embed(&mut files, requirement)?
                    .versions
                    .iter()
                    .cloned(),
            );
        }
        Ok(Subchart {
            version: version.clone(),
            source,
            kind,
            files: Arc::new(files),
            versions,
        })
    }
}

/// Finds the subcharts of a chart that is read from a folder or an archive.
///
/// A chart that is committed to the registry gets the same copies as it has there. Any other chart,
/// or a dependency that has changed since, gets the copy it would have if it were committed now.
pub(crate) struct WorkspaceSource<'a> {
    pub(crate) validator: &'a Validator<'a>,
    pub(crate) id: &'a VersionId,
}

impl SubchartSource for WorkspaceSource<'_> {
    /// The reason and the fix, as a finding without a location.
    type Error = Box<Finding>;

    fn find(&mut self, requirement: &Requirement) -> Result<Arc<Subchart>, Box<Finding>> {
        let timeline = self.validator.timeline;
        let find = |dependent, location| {
            HistorySource::new(self.validator, dependent, location).find(requirement)
        };
        let mut location = ChartLocation::Elsewhere;
        if let Some(committed) = timeline.version(self.id) {
            let placed = self.validator.placed(committed);
            let then = ChartLocation::Version(placed.clone());
            if let Ok(subchart) = find(DependentVersion::committed(committed), then) {
                return Ok(subchart);
            }
            let now = timeline.place(timeline.commit_count(), &committed.origin.folder);
            location = ChartLocation::Version(placed.moved(committed.node, now));
        }
        find(
            DependentVersion::in_next_commit(self.id, timeline),
            location,
        )
        .map_err(|error| error.cause.into_finding().into())
    }
}
