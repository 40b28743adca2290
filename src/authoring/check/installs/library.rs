//! Reviews a library chart, which has no output, through the charts that use it.

use std::collections::HashSet;

use anyhow::Result;
use charthouse_core::{Finding, Level, VersionId};
use rayon::prelude::*;

use super::review::InstallReview;
use crate::{
    analysis::{
        diff::{self, Change, Diff, Impact},
        faults::{self, Fault},
        install::{Budget, Cluster, Coverage, LoadedChart, Threads},
        render::Place,
        scenarios::Exploration,
    },
    authoring::{
        cases::{Runner, Suite},
        check::upgraded_dependent::UpgradableDependent,
    },
    package::{HelmVersion, ResolvedPackage},
    registry::{admission::LazyRegistry, history::CommittedVersion},
};

/// What a new version of the library does to one chart.
#[derive(Default)]
struct Consequences {
    findings: Vec<Finding>,
    changes: Vec<Change>,
    coverage: Coverage,
}

pub(super) fn review(
    registry: &LazyRegistry<'_>,
    committed: &CommittedVersion,
    suite: &Suite,
    cluster: &Cluster,
    runner: Runner<'_>,
) -> Result<InstallReview> {
    let library = &*suite.renderer.version;
    let previous = (registry.predecessor(&committed.id))
        .and_then(|previous| registry.admission_result(previous).contents.clone());
    let mut dependents = UpgradableDependent::all(registry, committed);
    dependents.retain(|dependent| !dependent.package.is_library());
    dependents.dedup_by_key(|dependent| &dependent.committed.id);
    let results: Vec<_> = (dependents.par_iter())
        .map(|dependent| {
            let written =
                Suite::for_version(registry, dependent.committed).map(|suite| suite.scenarios());
            let trial = Trial {
                id: &dependent.committed.id,
                library,
                cluster,
                written: written.unwrap_or_default(),
                parts: dependents.len(),
            };
            // Earlier versions of the library have had their own checks.
            let before = previous
                .as_deref()
                .filter(|previous| previous.id.version > dependent.pinned);
            let before = before.and_then(|previous| dependent.with(previous).ok());
            match dependent.with(library) {
                Ok(after) => trial
                    .run(before.as_ref().unwrap_or(&dependent.package), &after)
                    .unwrap_or_default(),
                Err(finding) => Consequences {
                    findings: vec![*finding],
                    ..Consequences::default()
                },
            }
        })
        .collect();
    let mut review = InstallReview {
        findings: suite.failed_assertions(runner)?,
        ..InstallReview::default()
    };
    let (mut changes, mut places) = (Vec::new(), HashSet::new());
    let may_break = previous
        .as_ref()
        .is_some_and(|previous| library.id.version.may_break(&previous.id.version));
    for mut result in results {
        // A fault in the library shows in every chart, and is reported for the first.
        result.findings.retain(|finding| {
            places.insert((finding.rule, finding.location(), finding.help.clone()))
        });
        review
            .findings
            .extend(result.findings.into_iter().map(|finding| Finding {
                level: if may_break {
                    finding.level.min(Level::Warning)
                } else {
                    finding.level
                },
                ..finding
            }));
        changes.extend(result.changes);
        review.coverage.merge(result.coverage);
    }
    if dependents.is_empty() {
        review.coverage =
            Coverage::nothing("the output, because no published chart would pick up this library");
    }
    review.diff = previous.map(|previous| {
        changes.extend(diff::compare_interfaces(&previous, library).changes);
        Diff::new(changes, review.coverage.scenarios)
    });
    Ok(review)
}

struct Trial<'a> {
    id: &'a VersionId,
    library: &'a ResolvedPackage,
    cluster: &'a Cluster,
    written: Vec<crate::analysis::scenarios::WrittenScenario>,
    /// The number of charts that share the limit on work.
    parts: usize,
}

impl Trial<'_> {
    fn run(&self, before: &ResolvedPackage, after: &ResolvedPackage) -> Option<Consequences> {
        let loaded = [before, after].map(|package| LoadedChart::new(package, HelmVersion::Four));
        let (old, new) = (
            loaded[0].simulator(self.cluster).ok()?,
            loaded[1].simulator(self.cluster).ok()?,
        );
        let budget = || Budget::share(Threads::One, self.parts);
        let [old, new] =
            [&old, &new].map(|chart| Exploration::new(chart, &self.written, &budget()));
        let known = faults::keys(&old, &budget());
        let mut found = faults::find(&new, &budget());
        found.retain(|fault| !fault.keys.iter().all(|key| known.contains(key)));
        let mut changes = diff::compare_output(&old, &new, &budget());
        changes.retain(|change| change.impact == Impact::Breaking);
        for change in &mut changes {
            change.message = format!("in {}, {}", self.id, change.message);
            change.model = None;
            change.chain = change
                .chain
                .iter()
                .filter_map(|place| self.in_library(place))
                .collect();
        }
        Some(Consequences {
            findings: found.into_iter().map(|fault| self.finding(fault)).collect(),
            changes,
            coverage: new.coverage(),
        })
    }

    /// Returns `place` relative to the library, if it is in one of the library's files.
    fn in_library(&self, place: &Place) -> Option<Place> {
        let (folder, path) = place
            .path
            .as_ref()?
            .strip_prefix("charts/")?
            .split_once('/')?;
        (folder.starts_with(self.library.id.name.as_str()) && self.library.files.contains_key(path))
            .then(|| Place {
                path: Some(path.to_owned()),
                ..place.clone()
            })
    }

    fn finding(&self, Fault { finding, chain, .. }: Fault) -> Finding {
        let place = chain.iter().find_map(|place| self.in_library(place));
        let caller = if finding.path.is_empty() {
            String::new()
        } else {
            format!(" ({})", finding.location())
        };
        let message = format!("in {}{caller}, {}", self.id, finding.message);
        let path = place
            .as_ref()
            .and_then(|place| place.path.clone())
            .unwrap_or_default();
        Finding {
            message,
            path,
            ..finding
        }
        .at(place.map(|place| place.position()))
    }
}
