//! Decides whether a version can be published, and pins and embeds its dependencies.

mod error;
mod lazy_registry;
mod pin;
mod subcharts;
mod working;

use std::{collections::BTreeSet, sync::Arc};

use charthouse_core::{Blob, Dependency, Finding, Kind, Metadata, Rule, VersionId, files, limits};
pub(crate) use lazy_registry::LazyRegistry;
pub(crate) use subcharts::WorkspaceSource;

use self::{error::PinnedDependency, pin::Dependent, subcharts::HistorySource};
use crate::{
    package::{
        self, FindingCache, ImportedArchive, Package, Requirement, ResolvedPackage,
        check_archive_limits, embed::Subchart,
    },
    registry::history::{
        CommittedVersion, ObjectReadError, Objects, Timeline, VendoredChart, read_folder,
    },
    sys::cache::{SizedCache, sized_cache},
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
    /// The original archive, if the version was imported.
    pub(crate) imported: Option<ImportedArchive>,
}

/// Looks up the contents of a version that is already published. They take precedence over git.
pub(crate) type PublishedLookup<'a> = &'a (dyn Fn(&VersionId) -> Option<ResolvedPackage> + Sync);

fn cached_size<K>(_: &K, contents: &Arc<Subchart>) -> usize {
    files::total_bytes(&contents.files) + 1
}

/// Validates the versions of one timeline. The results don't depend on the order or the thread.
pub(crate) struct Validator<'a> {
    objects: &'a Objects,
    timeline: &'a Timeline,
    published: PublishedLookup<'a>,
    parse_cache: FindingCache,
    embedded_cache: SizedCache<VersionId, Arc<Subchart>>,
    /// Vendored charts by path. Only charts that need nothing more embedded are cached, because
    /// those pins would depend on the version that uses the chart.
    vendored_cache: SizedCache<String, Arc<Subchart>>,
}

impl<'a> Validator<'a> {
    pub(crate) fn new(
        objects: &'a Objects,
        timeline: &'a Timeline,
        published: PublishedLookup<'a>,
    ) -> Self {
        Self {
            objects,
            timeline,
            published,
            parse_cache: FindingCache::default(),
            embedded_cache: sized_cache(256, 32 << 20, cached_size),
            vendored_cache: sized_cache(64, 32 << 20, cached_size),
        }
    }

    /// Reads the version's own package, without embedding its dependencies.
    pub(crate) fn read_package(&self, committed: &CommittedVersion) -> Package {
        package::read(
            &committed.id,
            read_folder(self.objects, committed.node),
            &self.parse_cache,
        )
    }

    pub(crate) fn validate(&self, committed: &CommittedVersion) -> AdmissionResult {
        let Package {
            kind,
            metadata,
            mut files,
            mut requirements,
            mut findings,
            imported,
        } = self.read_package(committed);
        findings.extend(
            self.timeline
                .gap_before(committed)
                .map(|error| *error.finding("")),
        );
        let mut source = HistorySource::new(self, Dependent::committed(committed));
        let mut embeds = BTreeSet::new();
        let mut unvendored_count = 0;
        for requirement in
            (requirements.iter_mut()).filter(|requirement| requirement.needs_embedding())
        {
            match source.embed(&mut files, requirement) {
                Ok(subchart) => {
                    let dependency = &mut requirement.dependency;
                    PinnedDependency::new(&dependency.name, &subchart).record_in(dependency);
                    embeds.extend(subchart.versions.iter().cloned());
                }
                Err(error) => {
                    if let Some(pinned) = error.chain.first() {
                        pinned.record_in(&mut requirement.dependency);
                    }
                    unvendored_count += usize::from(error.needs_vendoring());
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
            is_waiting: error_count > 0 && error_count == unvendored_count,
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
            imported,
            findings: findings.into_iter().map(locate).collect(),
        }
    }

    /// Reads a vendored archive, without embedding its dependencies.
    pub(crate) fn read_vendored(&self, chart: &VendoredChart) -> Package {
        match self.vendored_archive(chart) {
            Ok(archive) => Package {
                kind: Some(Kind::Helm),
                ..package::read_vendored(&archive, &chart.name, &chart.version, &self.parse_cache)
            },
            Err(finding) => Package {
                findings: vec![*finding],
                ..Package::default()
            },
        }
    }

    fn vendored_archive(&self, chart: &VendoredChart) -> Result<Blob, Box<Finding>> {
        let unreadable = |error: ObjectReadError| error.finding("");
        let size = self.objects.size(chart.node.id).map_err(unreadable)?;
        if size > limits::FILE_BYTES || !chart.node.mode.is_file() {
            let limit = limits::format_size(limits::FILE_BYTES);
            let message = format!("this is not a regular file within the limit of {limit}");
            return Err(Finding::new(Rule::TooLarge, "", message, "replace it").into());
        }
        self.objects.blob(chart.node.id).map_err(unreadable)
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
