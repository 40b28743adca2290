//! Decides whether one version is published or withheld.

use std::sync::Arc;

use charthouse_core::{Dependency, DependencySource, Finding, Kind, Metadata, Rule};

use super::{
    Validator, choice::ChartLocation, error::PinnedDependency, outside::PlacedFolder,
    pin::DependentVersion, subcharts::HistorySource,
};
use crate::{
    package::{ImportedArchive, Package, Requirement, ResolvedPackage, check_archive_limits},
    registry::history::CommittedVersion,
};

/// The result of validating one version. The findings' paths are relative to the registry's root.
#[derive(Debug)]
pub(crate) struct AdmissionResult {
    pub(crate) kind: Option<Kind>,
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) findings: Vec<Finding>,
    /// The version as it is served, or `None` if it is withheld.
    pub(crate) contents: Option<Arc<ResolvedPackage>>,
    /// Whether the version is withheld only because a dependency has not been vendored.
    pub(crate) is_waiting: bool,
    /// Whether the version is withheld only until the registry has settings, and perhaps `vendor`.
    pub(crate) needs_settings: bool,
    /// The dependencies, at any depth, that have to be vendored.
    pub(crate) unvendored: Vec<Dependency>,
    /// Whether the archive has files from outside the version's folder, through a symlink or a
    /// `file://` path.
    pub(crate) reads_outside: bool,
    /// The original archive, if the version was imported.
    pub(crate) imported: Option<ImportedArchive>,
}

impl Validator<'_> {
    /// Reads the version, and pins and embeds its dependencies.
    pub(crate) fn validate(&self, committed: &CommittedVersion) -> AdmissionResult {
        self.validate_at(committed, self.placed(committed))
    }

    /// Works like [`Self::validate`], as if the version's folder were `placed`.
    pub(crate) fn validate_at(
        &self,
        committed: &CommittedVersion,
        placed: PlacedFolder,
    ) -> AdmissionResult {
        let (package, outside) = self.read_placed(&committed.id, &placed);
        let Package {
            kind,
            mut metadata,
            mut files,
            mut requirements,
            mut findings,
            imported,
        } = package;
        findings.extend(
            self.timeline
                .gap_before(committed)
                .map(|error| *error.finding("")),
        );
        let (mut unvendored, mut undecided) = (Vec::new(), 0);
        let dependent = DependentVersion::committed(committed);
        let mut source = HistorySource::new(self, dependent, ChartLocation::Version(placed));
        let (mut embeds, mut reads_outside) = (outside.versions.clone(), outside.has_files);
        for requirement in
            (requirements.iter_mut()).filter(|requirement| requirement.needs_embedding())
        {
            match source.embed(&mut files, requirement) {
                Ok(subchart) => {
                    let dependency = &mut requirement.dependency;
                    PinnedDependency::new(&dependency.name, &subchart).record_in(dependency);
                    embeds.extend(subchart.versions.iter().cloned());
                    reads_outside |= subchart.source == DependencySource::Bundled;
                }
                Err(error) => {
                    if let Some(pinned) = error.chain.first() {
                        pinned.record_in(&mut requirement.dependency);
                    }
                    unvendored.extend(error.unvendored().cloned());
                    undecided += usize::from(error.needs_settings());
                    let Finding {
                        rule,
                        message,
                        help,
                        ..
                    } = error.into_finding(&committed.id);
                    findings.push(requirement.finding(rule, message, help));
                    if rule == Rule::TooLarge {
                        break;
                    }
                }
            }
        }
        if !findings.iter().any(Finding::withholds)
            && let Err(limit) = check_archive_limits(&files)
        {
            findings.push(limit.into_finding());
        }
        // A published version is removed with the version whose files it has. A withheld one has no
        // archive to remove, but its record could quote those files.
        if findings.iter().any(Finding::withholds)
            && let Some(removed) = self.check_not_removed(&outside)
        {
            (findings, unvendored, undecided) = (vec![removed], Vec::new(), 0);
            (metadata, requirements) = Default::default();
            files.clear();
        }
        embeds.remove(&committed.id);
        let metadata = Arc::new(metadata);
        let dependencies = distinct_dependencies(requirements);
        let locate = |finding: Finding| {
            finding
                .with_path_prefix(&committed.origin.folder)
                .for_version(&committed.id)
        };
        let error_count = findings
            .iter()
            .filter(|finding| finding.withholds())
            .count();
        AdmissionResult {
            is_waiting: error_count > 0 && error_count == unvendored.len(),
            needs_settings: undecided > 0 && error_count == undecided + unvendored.len(),
            contents: kind.filter(|_| error_count == 0).map(|kind| {
                Arc::new(ResolvedPackage {
                    id: committed.id.clone(),
                    kind,
                    metadata: metadata.clone(),
                    files: Arc::new(files),
                    dependencies: dependencies.clone(),
                    embeds,
                    path: None,
                })
            }),
            kind,
            metadata,
            dependencies,
            unvendored,
            reads_outside,
            imported,
            findings: findings.into_iter().map(locate).collect(),
        }
    }
}

/// Returns the dependencies without duplicates. Two aliases of one chart count as one dependency.
pub(crate) fn distinct_dependencies(requirements: Vec<Requirement>) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for Requirement { dependency, .. } in requirements {
        if !dependencies.contains(&dependency) {
            dependencies.push(dependency);
        }
    }
    // The list stays in memory for as long as the version is served.
    dependencies.shrink_to_fit();
    dependencies
}
