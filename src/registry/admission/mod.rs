//! Decides whether a version can be published, and pins and embeds its dependencies.

mod embed;
mod error;
mod external;
mod lazy_registry;
mod pin;
mod working;

use std::{collections::BTreeSet, sync::Arc};

use charthouse_core::{
    Blob, Dependency, Files, Finding, Kind, Metadata, Rule, VersionId, files, limits,
};
pub(crate) use lazy_registry::LazyRegistry;

use self::error::EmbedError;
use crate::{
    package::{self, FindingCache, ImportedArchive, Package, Requirement},
    registry::history::{
        CommittedVersion, ObjectReadError, Objects, Timeline, VendoredChart, read_folder,
    },
    sys::cache::{SizedCache, sized_cache},
};

/// A version with all the files that go into its archive.
#[derive(Debug)]
pub(crate) struct Contents {
    pub(crate) kind: Kind,
    pub(crate) files: Files,
    /// The versions of this registry that are embedded in the files, at any depth.
    pub(crate) embeds: BTreeSet<VersionId>,
}

/// The result of validating one version. The findings' paths are relative to the registry's root.
#[derive(Debug)]
pub(crate) struct AdmissionResult {
    pub(crate) kind: Option<Kind>,
    pub(crate) metadata: Metadata,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) findings: Vec<Finding>,
    /// The archive's contents, or `None` if the version is withheld.
    pub(crate) contents: Option<Arc<Contents>>,
    /// Whether the version is withheld only because a dependency has not been vendored.
    pub(crate) is_waiting: bool,
    /// The original archive, if the version was imported.
    pub(crate) imported: Option<ImportedArchive>,
}

/// Looks up the contents of a version that is already published. They take precedence over git.
pub(crate) type PublishedLookup<'a> = &'a (dyn Fn(&VersionId) -> Option<Contents> + Sync);

fn cached_size<K>(_: &K, contents: &Arc<Contents>) -> usize {
    files::total_bytes(&contents.files) + 1
}

/// Validates the versions of one timeline. The results don't depend on the order or the thread.
pub(crate) struct Validator<'a> {
    objects: &'a Objects,
    timeline: &'a Timeline,
    published: PublishedLookup<'a>,
    parse_cache: FindingCache,
    embedded_cache: SizedCache<VersionId, Arc<Contents>>,
    /// Vendored charts by path. Only charts that need nothing more embedded are cached, because
    /// those pins would depend on the version that uses the chart.
    vendored_cache: SizedCache<String, Arc<Contents>>,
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
            files,
            mut requirements,
            mut findings,
            imported,
        } = self.read_package(committed);
        findings.extend(
            self.timeline
                .gap_before(committed)
                .map(|error| *error.finding("")),
        );
        let mut contents = kind.map(|kind| Contents {
            kind,
            files,
            embeds: BTreeSet::new(),
        });
        let mut unvendored_count = 0;
        if let Some(contents) = &mut contents {
            for requirement in &mut requirements {
                let mut ancestors = vec![committed.id.clone()];
                if let Err(error) = self.embed(committed, requirement, contents, &mut ancestors) {
                    let EmbedError {
                        rule,
                        path,
                        reason,
                        help,
                        needs_vendoring,
                    } = *error;
                    unvendored_count += usize::from(needs_vendoring);
                    let message = format!("{} → {}: {reason}", committed.id, path.join(" → "));
                    findings.push(requirement.finding(rule, message, help));
                    if rule == Rule::TooLarge {
                        break;
                    }
                }
            }
            if !findings.iter().any(Finding::withholds) {
                findings.extend(check_archive_limits(&contents.files));
            }
        }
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
            contents: contents
                .filter(|_| !findings.iter().any(Finding::withholds))
                .map(Arc::new),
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

/// Returns a finding if `files` can't be packed into one archive.
fn check_archive_limits(files: &Files) -> Option<Finding> {
    let too_large = |limit: String| {
        let message = format!("with its subcharts, the version is over the limit of {limit}");
        Finding::new(Rule::TooLarge, "", message, "split it")
    };
    if files.len() > limits::VERSION_FILES {
        return Some(too_large(format!("{} files", limits::VERSION_FILES)));
    }
    if files::total_bytes(files) > limits::VERSION_BYTES {
        return Some(too_large(limits::format_size(limits::VERSION_BYTES)));
    }
    None
}
