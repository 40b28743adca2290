//! The pull request gate: what merging a head into a base would do to the registry.

mod arrival;
mod branch;
mod bump;
mod ci;
mod ends;
mod fixes;
mod immutability;
mod notes;
mod paths;
mod proposal;
mod quality;
mod rendered;
mod report;
mod reverts;
mod start;
mod working;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result};
use rayon::prelude::*;
pub(crate) use rendered::{Rendered, Rendering};
pub(crate) use report::{Dependent, NewVersion, Report};

use self::proposal::Proposal;
use crate::{
    admission::Survey,
    diff::Diff,
    domain::{Finding, Level, Name, State, Version, VersionId},
    history::{Landing, Repository, settings::Settings},
    syntax::patch,
};

/// What to check.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) base: Option<String>,
    /// `None` is the work tree.
    pub(crate) head: Option<String>,
    /// The published branch.
    pub(crate) branch: Option<String>,
    /// The head replaces the base as it is, and is not merged into it.
    pub(crate) push: bool,
    /// Every version, and not only the new ones.
    pub(crate) all: bool,
    /// Whether rules may ask other servers.
    pub(crate) online: bool,
    /// Whether the report should say how each new version differs from the one before.
    pub(crate) patches: bool,
    /// Whether and how to expand the new versions.
    pub(crate) render: Option<Rendering>,
}

pub(crate) fn run(path: &Path, request: &Request) -> Result<Report> {
    let repository = Repository::discover(path)?.with_context(|| {
        format!(
            "{} is not in a git repository; run `git init`, or check the path",
            path.display()
        )
    })?;
    let proposal = Proposal::new(&repository, request)?;
    crate::history::say_assumed(proposal.after.assumed().as_ref());
    let before = Survey::new(&proposal.objects, &proposal.before);
    let after = Survey::new(&proposal.objects, &proposal.after);

    let mut findings = proposal.findings.clone();
    findings.extend(immutability::findings(&before, &after, request.all)?);
    findings.extend(working::findings(&proposal, &after, request.all)?);
    findings.extend(working::vendored(&proposal, &after, request.all));
    if request.head.is_none() {
        findings.extend(working::ignored(path, &proposal, &after));
    }
    findings.extend(notes::findings(&proposal, &before, &after, request.all)?);
    findings.extend(reverts::findings(&before, &after, request.all));
    findings.extend(start::findings(&proposal, &before, &after));

    let admitted = admitted_at_last(&before, &after);
    let is_new = |landing: &&Landing| {
        let removed = &after.timeline.types[&landing.id.name].removed;
        (before.timeline.landing(&landing.id).is_none() || admitted.contains(&landing.id))
            && !removed.contains_key(&landing.id.version)
    };
    let new: Vec<&Landing> = after.timeline.landings().filter(is_new).collect();
    let judged = after
        .timeline
        .landings()
        .filter(|it| request.all || is_new(it) || proposal.relands(it));
    let judged: Vec<&Landing> = judged.collect();
    findings.par_extend(
        judged
            .par_iter()
            .flat_map_iter(|landing| judge(&proposal, &after, landing, request)),
    );

    // An adopted version was not numbered by this pull request, and a yank answers an old break.
    let compared = judged.par_iter().filter(|it| match is_new(it) {
        true => request.all || !proposal.is_adopted_as_it_is(it),
        false => after.state(it) == State::Published,
    });
    let compared = compared.filter_map(|it| Some((*it, bump::judge(&after, it)?)));
    let mut diffs = BTreeMap::new();
    for (landing, (diff, found)) in compared.collect::<Vec<_>>() {
        findings.extend(found);
        diffs.insert(&landing.id, diff);
    }

    let mut rendered = Vec::new();
    if let Some(rendering) = &request.render {
        let is_written = |it: &&Landing| {
            request.all || !(proposal.is_working_history(it) || proposal.is_adopted_as_it_is(it))
        };
        let written: Vec<&Landing> = new.iter().copied().filter(is_written).collect();
        let found;
        (found, rendered) = rendered::run(&after, &written, rendering)?;
        findings.extend(found);
    }

    let settings = proposal.settings();
    let mut report = Report::new(
        &proposal,
        findings
            .into_iter()
            .filter_map(|it| weigh(settings, &after, it)),
    );
    report.rendered = rendered;
    report.checked = judged.len();
    report.versions = new
        .par_iter()
        .map(|landing| describe(&after, landing, diffs.get(&landing.id), request.patches))
        .collect();
    report.dependents = dependents(&before, &after, &new);
    proposal.objects.ensure_fetched()?;
    Ok(report.told_from_the_top(&proposal))
}

/// The withheld versions that new settings or vendored charts would publish.
fn admitted_at_last(before: &Survey<'_>, after: &Survey<'_>) -> BTreeSet<VersionId> {
    let (was, is) = (before.timeline, after.timeline);
    if (was.identity == is.identity && was.epoch() == is.epoch()) || was.start != is.start {
        return BTreeSet::new();
    }
    let landings: Vec<&Landing> = was.landings().collect();
    (landings.into_par_iter())
        .filter(|it| !before.requirements(it).is_empty() && before.state(it) == State::Withheld)
        .filter(|it| matches!(after.state(it), State::Published | State::Yanked))
        .map(|it| it.id.clone())
        .collect()
}

/// All that there is to say about one version.
fn judge(
    proposal: &Proposal,
    after: &Survey<'_>,
    landing: &Landing,
    request: &Request,
) -> Vec<Finding> {
    let history = &after.timeline.types[&landing.id.name];
    let is_old = proposal.before.landing(&landing.id).is_some();
    let is_gone = history.present(landing).is_none();
    if (is_old && is_gone) || history.removed.contains_key(&landing.id.version) {
        return Vec::new();
    }
    let verdict = after.verdict(landing);
    let mut findings = verdict.findings.clone();
    if (proposal.is_working_history(landing) && (is_gone || !request.all))
        || (proposal.is_adopted_as_it_is(landing) && !request.all)
    {
        // The pull request did not write it, so it only has to know what won't be served.
        findings.retain(Finding::withholds);
        findings
            .iter_mut()
            .for_each(|finding| finding.level = Level::Warning);
    } else if verdict.contents.is_some() {
        findings.extend(quality::findings(after, landing, &verdict, request));
        findings.extend(fixes::missing(proposal, after, landing).filter(|_| !is_old));
    }
    findings
}

/// Levels are the base's. Waivers are the head's, since they arrive with the version that they waive.
fn weigh(settings: &Settings, after: &Survey<'_>, finding: Finding) -> Option<Finding> {
    let history = finding
        .name
        .as_ref()
        .and_then(|name| after.timeline.types.get(name));
    settings.weigh(
        &history
            .map(|history| history.notes.clone())
            .unwrap_or_default(),
        finding,
    )
}

fn describe(
    after: &Survey<'_>,
    landing: &Landing,
    diff: Option<&Diff>,
    with_patches: bool,
) -> NewVersion {
    let previous = after.predecessor(&landing.id);
    let patches = previous.filter(|_| with_patches).map(|previous| {
        patch::between(&after.folder(previous).files, &after.folder(landing).files)
    });
    NewVersion {
        name: landing.id.name.clone(),
        version: landing.id.version.clone(),
        kind: after.verdict(landing).kind,
        path: landing.origin.folder.clone(),
        previous: previous.map(|previous| previous.id.version.clone()),
        required_bump: diff.map(|it| it.required_bump),
        changes: diff.map(|it| it.changes.clone()).unwrap_or_default(),
        patches: patches.unwrap_or_default(),
    }
}

/// Who depends on a type that gains or loses a version.
fn dependents(before: &Survey<'_>, after: &Survey<'_>, new: &[&Landing]) -> Vec<Dependent> {
    let mut names: BTreeSet<&Name> = new.iter().map(|landing| &landing.id.name).collect();
    names.extend(after.timeline.types.iter().filter_map(|(name, is)| {
        let was = before
            .timeline
            .types
            .get(name)
            .filter(|was| !Arc::ptr_eq(was, is))?;
        (was.notes.yanked != is.notes.yanked || was.removed.len() != is.removed.len())
            .then_some(name)
    }));
    if names.is_empty() {
        return Vec::new();
    }
    let mut gained = BTreeMap::<&str, Vec<&Version>>::new();
    for Landing { id, .. } in new {
        gained
            .entry(id.name.as_str())
            .or_default()
            .push(&id.version);
    }
    let found = after
        .dependents(&names)
        .into_iter()
        .map(|(landing, requirement)| {
            let (on, range) = (requirement.dependency.name, requirement.dependency.range);
            let versions = gained.get(on.as_str()).into_iter().flatten().copied();
            let in_range = versions.filter(|it| range.matches(it)).cloned().collect();
            Dependent {
                name: landing.id.name.clone(),
                version: landing.id.version.clone(),
                on,
                range,
                in_range,
            }
        });
    found.collect()
}
