//! Renders the versions of a change, to see that they install and that users can upgrade to them.

mod chart;
mod library;
mod review;
mod templates;

use std::collections::BTreeMap;

use anyhow::Result;
use charthouse_core::{Dependency, Kind, Level, Name, State, VersionId};
use rayon::prelude::*;
pub(super) use review::InstallReview;

use super::{CheckOptions, proposal::Proposal};
use crate::{
    analysis::install::{Cluster, Coverage},
    authoring::cases::{self, Runner, Suite},
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// The number of versions of one type that are rendered. A change with more is an import of history.
const MAX_VERSIONS: usize = 20;

/// Renders the `authored` versions, or for `--all` the highest published version of each type as
/// well. Also returns how many versions a limit left out.
pub(super) fn review_all<'a>(
    proposal: &Proposal,
    after: &LazyRegistry<'a>,
    authored: &[&'a CommittedVersion],
    options: &CheckOptions,
) -> Result<(BTreeMap<&'a VersionId, InstallReview>, usize)> {
    let is_in_change = |committed: &&CommittedVersion| {
        !options.all || (proposal.base.is_some() && !proposal.is_in_base_history(committed))
    };
    let mut chosen = highest(authored.iter().copied().filter(is_in_change), MAX_VERSIONS);
    let mut wanted = authored.len();
    if options.all {
        let published = Vec::from_iter(
            after
                .timeline
                .versions()
                .filter(|committed| after.state(committed) == State::Published),
        );
        wanted = published.len();
        chosen.extend(highest(published.into_iter(), 1));
        chosen.sort_by_key(|committed| &committed.id);
        chosen.dedup_by_key(|committed| &committed.id);
    }
    let cluster = Cluster {
        versions: proposal.settings().kube_versions(),
        ..Cluster::default()
    };
    let reviews = chosen.par_iter().filter_map(|committed| {
        let review = review(after, committed, &cluster, options).transpose()?;
        Some(review.map(|review| (&committed.id, review)))
    });
    Ok((
        reviews.collect::<Result<_>>()?,
        wanted.saturating_sub(chosen.len()),
    ))
}

/// Returns the highest `per_type` of `versions` of each type.
fn highest<'a>(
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
fn review(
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
