//! The pull request check, which reports what merging a head into a base would do to the registry.

mod admitted;
mod branch;
mod bump;
mod ci;
mod config;
mod immutability;
mod installs;
mod merge_simulation;
mod missing_fixes;
mod options;
mod path_cache;
mod proposal;
mod quality;
mod rendered;
mod replacements;
mod report;
mod reverts;
mod revisions;
mod shared_files;
mod upgraded_dependent;
mod vendor;
mod working_folders;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result};
pub(crate) use bump::BumpAssessment;
use charthouse_core::{Finding, Kind, Level, Name, Rule, State, Version, VersionId};
use charthouse_syntax::patch;
use indicatif::ProgressBar;
pub(crate) use options::{CheckOptions, RenderOptions};
use rayon::prelude::*;
pub(crate) use rendered::OutputComparison;
pub(crate) use report::{DependentType, NewVersion, Report, VersionCoverage};

use self::{bump::BumpReview, proposal::Proposal};
use crate::{
    package,
    registry::{
        admission::LazyRegistry,
        history::{CommittedVersion, Repository, settings::Settings},
    },
};

/// The rules that name a cause for which rendering fails, without rendering.
const CAUSE_RULES: [Rule; 6] = [
    Rule::FunctionUnknown,
    Rule::DefaultsInvalid,
    Rule::DependencyValuesInvalid,
    Rule::ImportMissing,
    Rule::ReferenceMissing,
    Rule::ReferenceYanked,
];
/// The rules for which a version's output is at fault, whatever its number is.
const FAULT_RULES: [Rule; 3] = [Rule::RenderFailed, Rule::ResourceInvalid, Rule::ApiRemoved];

/// Checks the proposed change to the registry at `path`.
pub(crate) fn run(path: &Path, options: &CheckOptions) -> Result<Report> {
    let repository = Repository::discover(path)?.with_context(|| {
        format!(
            "{} is not in a git repository; run `git init`, or check the path",
            path.display()
        )
    })?;
    run_in(&repository, path, options)
}

/// Works like [`run`], in a repository that is already open.
pub(crate) fn run_in(
    repository: &Repository,
    path: &Path,
    options: &CheckOptions,
) -> Result<Report> {
    let proposal = Proposal::new(repository, options)?;
    crate::registry::history::log_assumed_sources(
        (proposal.after.detected_sources(&proposal.objects))
            .map(|sources| sources.patterns)
            .as_ref(),
    );
    let before = LazyRegistry::new(&proposal.objects, &proposal.before);
    let after = LazyRegistry::new(&proposal.objects, &proposal.after);

    let mut findings = proposal.findings.clone();
    findings.extend(immutability::findings(&before, &after, options.all)?);
    findings.extend(working_folders::findings(&proposal, &after, options.all)?);
    findings.extend(vendor::invalid_archives(&proposal, &after, options.all));
    findings.extend(vendor::misplaced(&proposal, &after));
    if options.head.is_none() {
        findings.extend(vendor::ignored_archives(path, &proposal, &after));
    }
    findings.extend(config::findings(&proposal, &before, &after, options.all)?);
    findings.extend(reverts::findings(&before, &after, options.all));
    findings.extend(shared_files::findings(&proposal, &after, options.all));
    findings.extend(replacements::findings(&proposal, &before, &after));

    let hidden = ProgressBar::hidden();
    let (admitted, availability) = admitted::review(
        &before,
        &after,
        options.progress.as_ref().unwrap_or(&hidden),
    )
    .unzip();
    let admitted = admitted.unwrap_or_default();
    let is_replaced = |committed: &CommittedVersion| {
        committed.replaced_by_import().is_some() && !proposal.is_in_base_history(committed)
    };
    let is_new = |committed: &&CommittedVersion| {
        let removed = &after.timeline.types[&committed.id.name].removed;
        (before.timeline.version(&committed.id).is_none()
            || admitted.contains(&committed.id)
            || is_replaced(committed))
            && !removed.contains_key(&committed.id.version)
    };
    let new: Vec<&CommittedVersion> = after.timeline.versions().filter(is_new).collect();
    let checked = after
        .timeline
        .versions()
        .filter(|committed| options.all || is_new(committed) || proposal.is_recommitted(committed));
    let checked: Vec<&CommittedVersion> = checked.collect();
    findings.par_extend(
        checked
            .par_iter()
            .flat_map_iter(|committed| check_version(&proposal, &after, committed, options)),
    );

    let settings = proposal.settings();
    let is_authored =
        |committed: &&CommittedVersion| options.all || !proposal.is_released_earlier(committed);
    let authored: Vec<&CommittedVersion> = new.iter().copied().filter(is_authored).collect();
    let (mut installs, unrendered) = installs::review_all(&proposal, &after, &authored, options)?;
    let failing = |findings: &[Finding], rules: &[Rule]| -> BTreeSet<VersionId> {
        let matching = findings
            .iter()
            .filter(|finding| rules.contains(&finding.rule));
        (matching.filter_map(|finding| apply_levels(settings, &after, finding.clone())))
            .filter(|finding| finding.level == Level::Error)
            .filter_map(|finding| finding.version_id())
            .collect()
    };
    let mut faulty = failing(&findings, &CAUSE_RULES);
    for (id, review) in &mut installs {
        let is_repeated =
            |finding: &Finding| finding.rule == Rule::RenderFailed && faulty.contains(id);
        findings.extend(
            review
                .findings
                .drain(..)
                .filter(|finding| !is_repeated(finding)),
        );
    }
    faulty.extend(failing(&findings, &FAULT_RULES));
    // If this rule is waived, the function exists where the chart is used.
    let unknown_functions = findings
        .iter()
        .filter(|finding| finding.rule == Rule::FunctionUnknown);
    faulty.extend(unknown_functions.filter_map(Finding::version_id));

    // Earlier releases are skipped because this pull request did not choose their numbers. Old
    // versions that are not published are skipped because yanking is the remedy for an old break.
    let compared = checked
        .par_iter()
        .filter(|committed| match is_new(committed) {
            true => is_authored(committed),
            false => after.state(committed) == State::Published,
        });
    let compared = compared.filter_map(|committed| {
        let rendered = installs
            .get(&committed.id)
            .and_then(|review| review.diff.clone());
        Some((
            *committed,
            bump::review(&after, committed, rendered, faulty.contains(&committed.id))?,
        ))
    });
    let mut reviews = BTreeMap::new();
    for (committed, (review, found)) in compared.collect::<Vec<_>>() {
        findings.extend(found);
        reviews.insert(&committed.id, review);
    }

    let mut rendered = Vec::new();
    if let Some(render_options) = &options.render {
        let found;
        (found, rendered) = rendered::run(&after, &authored, render_options)?;
        findings.extend(found);
    }

    let mut report = Report::new(
        &proposal,
        findings
            .into_iter()
            .filter_map(|finding| apply_levels(settings, &after, finding)),
    );
    report.rendered = rendered;
    report.coverage = (installs.into_iter())
        .map(|(id, review)| VersionCoverage {
            id: id.clone(),
            coverage: review.coverage,
        })
        .collect();
    report.unrendered = unrendered;
    report.checked = checked.len();
    report.versions = new
        .par_iter()
        .map(|committed| {
            let review = reviews.get(&committed.id);
            match is_authored(committed) {
                true => {
                    describe_version(&after, committed, review, &report.findings, options.patches)
                }
                false => describe_earlier_release(&after, committed),
            }
        })
        .collect();
    report.dependents = dependents(&before, &after, &authored);
    report.availability = availability;
    proposal.objects.ensure_fetched()?;
    Ok(report.with_repository_paths(&proposal))
}

/// Returns the admission and quality findings for one version.
fn check_version(
    proposal: &Proposal,
    after: &LazyRegistry<'_>,
    committed: &CommittedVersion,
    options: &CheckOptions,
) -> Vec<Finding> {
    let history = &after.timeline.types[&committed.id.name];
    let is_old = proposal.before.version(&committed.id).is_some();
    let is_deleted = history.current_contents(committed).is_none();
    if (is_old && is_deleted) || history.removed.contains_key(&committed.id.version) {
        return Vec::new();
    }
    let is_adopted = proposal.is_released_earlier(committed) && (is_deleted || !options.all);
    // The report sums up the old versions that stay withheld.
    let is_import = is_adopted && proposal.is_import(committed);
    if is_adopted && !is_import && (is_deleted || after.state(committed) != State::Withheld) {
        return Vec::new();
    }
    let admission = after.admission_result(committed);
    let mut findings = admission.findings.clone();
    if is_import {
        // The files beside the archive can still be corrected.
        findings.retain(|finding| {
            finding.withholds() || [Rule::FileIgnored, Rule::KeyIgnored].contains(&finding.rule)
        });
    } else if is_adopted {
        // The pull request did not write this version, so its author only needs a warning that it
        // won't be served.
        findings.retain(Finding::withholds);
        (findings.iter_mut()).for_each(|finding| finding.level = Level::Warning);
    } else if admission.contents.is_some() {
        findings.extend(quality::findings(after, committed, &admission, options));
        findings.extend(missing_fixes::finding(proposal, after, committed).filter(|_| !is_old));
    }
    findings
}

/// Applies rule levels and waivers to `finding`, and returns `None` if it is switched off or
/// waived.
///
/// Levels come from the base. Waivers come from the head, because a waiver is added together with
/// the version that it applies to.
fn apply_levels(
    settings: &Settings,
    after: &LazyRegistry<'_>,
    finding: Finding,
) -> Option<Finding> {
    let history = finding
        .name
        .as_ref()
        .and_then(|name| after.timeline.types.get(name));
    settings.apply_rule_config(
        &history
            .map(|history| history.config.clone())
            .unwrap_or_default(),
        finding,
    )
}

fn describe_version(
    after: &LazyRegistry<'_>,
    committed: &CommittedVersion,
    review: Option<&BumpReview>,
    findings: &[Finding],
    with_patches: bool,
) -> NewVersion {
    let previous = after.predecessor(&committed.id);
    let patches = previous.filter(|_| with_patches).map(|previous| {
        patch::diff_files(
            &after.folder(previous).files,
            &after.folder(committed).files,
        )
    });
    NewVersion {
        name: committed.id.name.clone(),
        version: committed.id.version.clone(),
        kind: after.admission_result(committed).kind,
        path: committed.origin.folder.clone(),
        previous: previous.map(|previous| previous.id.version.clone()),
        required_bump: review.map(|review| review.diff.required_bump),
        bump: review.map(|review| review.assess(&committed.id, findings)),
        changes: review
            .map(|review| review.diff.changes.clone())
            .unwrap_or_default(),
        reported: review
            .map(|review| review.reported(&committed.id, findings))
            .unwrap_or_default(),
        patches: patches.unwrap_or_default(),
        is_earlier_release: false,
    }
}

fn describe_earlier_release(after: &LazyRegistry<'_>, committed: &CommittedVersion) -> NewVersion {
    let id = &committed.id;
    let tree = after
        .objects
        .tree(committed.node.as_tree())
        .unwrap_or_default();
    let detected = package::detect(&id.name, |file| tree.get(file).is_some());
    let imported = committed.is_imported(after.objects).then_some(Kind::Helm);
    NewVersion {
        name: id.name.clone(),
        version: id.version.clone(),
        kind: detected.map(|(format, _)| format.kind()).or(imported),
        path: committed.origin.folder.clone(),
        previous: (after.predecessor(id)).map(|previous| previous.id.version.clone()),
        required_bump: None,
        bump: None,
        changes: Vec::new(),
        reported: Vec::new(),
        patches: Vec::new(),
        is_earlier_release: true,
    }
}

/// Returns the types that depend on a type which gains or loses a version.
fn dependents(
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
    new: &[&CommittedVersion],
) -> Vec<DependentType> {
    let mut names: BTreeSet<&Name> = new.iter().map(|committed| &committed.id.name).collect();
    names.extend(after.timeline.types.iter().filter_map(|(name, current)| {
        let old = before
            .timeline
            .types
            .get(name)
            .filter(|old| !Arc::ptr_eq(old, current))?;
        (old.config.yanked != current.config.yanked || old.removed.len() != current.removed.len())
            .then_some(name)
    }));
    if names.is_empty() {
        return Vec::new();
    }
    let mut gained = BTreeMap::<&str, Vec<&Version>>::new();
    for CommittedVersion { id, .. } in new {
        gained
            .entry(id.name.as_str())
            .or_default()
            .push(&id.version);
    }
    let found = after
        .dependents(&names)
        .into_iter()
        .map(|(committed, requirement)| {
            let (on, range) = (requirement.dependency.name, requirement.dependency.range);
            let versions = gained.get(on.as_str()).into_iter().flatten().copied();
            let in_range = versions
                .filter(|version| range.matches(version))
                .cloned()
                .collect();
            DependentType {
                name: committed.id.name.clone(),
                version: committed.id.version.clone(),
                on,
                range,
                in_range,
            }
        });
    found.collect()
}
