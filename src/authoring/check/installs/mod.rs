//! Renders the versions of a change, to see that they install and that users can upgrade to them.

mod chart;
mod library;
mod review;
mod templates;

use std::collections::BTreeMap;

use anyhow::Result;
use charthouse_core::{Dependency, Kind, Level, Name};
pub(super) use review::InstallReview;

use super::CheckOptions;
use crate::{
    analysis::install::{Cluster, Coverage},
    authoring::cases::{self, Runner, Suite},
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// The number of versions of one type that are rendered. A change with more is an import of history.
pub(super) const MAX_VERSIONS: usize = 20;

/// Returns the highest `per_type` of `versions` of each type.
pub(super) fn highest<'a>(
    versions: impl Iterator<Item = &'a CommittedVersion>,
    per_type: usize,
) -> Vec<&'a CommittedVersion> {
    let mut by_type = BTreeMap::<&Name, Vec<&CommittedVersion>>::new();
    versions.for_each(|committed| {
        by_type
            .entry(&committed.id.name)
            .or_default()
            .push(committed)
    });
    let kept = by_type.into_values().flat_map(|mut versions| {
        versions.sort_by_key(|committed| &committed.id.version);
        versions.split_off(versions.len().saturating_sub(per_type))
    });
    kept.collect()
}

/// Returns `None` for a withheld version, whose admission findings already say what is wrong.
pub(super) fn review(
    registry: &LazyRegistry<'_>,
    committed: &CommittedVersion,
    cluster: &Cluster,
    options: &CheckOptions,
) -> Result<Option<InstallReview>> {
    let Some(package) = registry.admission_result(committed).contents.clone() else {
        return Ok(None);
    };
    let resolve = |dependency: &Dependency| cases::resolve(registry, dependency);
    let runner = Runner {
        resolve: &resolve,
        options: options
            .render
            .as_ref()
            .map_or(&cluster.settings, |render| &render.options),
    };
    let previous = registry.predecessor(&committed.id);
    let suite = |committed| Suite::for_version(registry, committed);
    let needs_program = package.kind == Kind::Kcl
        || package
            .files
            .keys()
            .any(|path| package.kind == Kind::Dm && path.ends_with(".py"));
    let mut review = match (package.kind, suite(committed)) {
        (_, None) => return Ok(None),
        (Kind::Helm, Some(suite)) if package.is_library() => {
            library::review(registry, committed, &suite, cluster, runner)?
        }
        (Kind::Helm, Some(own)) => {
            chart::review(&own, previous.and_then(suite).as_ref(), cluster, runner)?
        }
        _ if needs_program && options.render.is_none() => InstallReview {
            coverage: Coverage::nothing(
                "the output, which needs another program and so `--render`",
            ),
            ..InstallReview::default()
        },
        (_, Some(own)) => templates::review(
            &own,
            || previous.and_then(suite),
            cluster,
            runner,
            options.render.is_some(),
        )?,
    };
    // The author of the change can't edit a chart that was packaged elsewhere.
    let is_imported = registry
        .folder(committed)
        .files
        .contains_key(crate::package::IMPORT_METADATA_FILE);
    for finding in &mut review.findings {
        *finding = finding
            .clone()
            .with_path_prefix(&committed.origin.folder)
            .for_version(&committed.id);
        if is_imported {
            finding.level = finding.level.min(Level::Warning);
        }
    }
    Ok(Some(review))
}
