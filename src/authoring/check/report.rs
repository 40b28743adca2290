//! The result of a check. Its JSON form is a stable interface.

use std::{cmp::Reverse, collections::BTreeMap};

use charthouse_core::{
    Blob, Finding, Kind, Level, Name, ObjectId, Range, RuleClass, Version, VersionId, limits,
};
use charthouse_syntax::patch::FilePatch;
use serde::Serialize;

use super::{BumpAssessment, OutputComparison, Proposal};
use crate::{
    analysis::{
        diff::{Bump, Change, Severity},
        install::Coverage,
    },
    authoring::availability::Availability,
};

/// The result of a check. Paths are relative to the repository's root, as CI systems expect.
#[derive(Serialize)]
pub(crate) struct Report {
    /// Whether the check passed, which means that no finding is an error.
    pub(crate) ok: bool,
    /// The findings, with errors first.
    pub(crate) findings: Vec<Finding>,
    /// The base commit, or `None` if the head is checked against an empty registry.
    pub(crate) base: Option<ObjectId>,
    /// The head commit, or `None` if the work tree has uncommitted changes.
    pub(crate) head: Option<ObjectId>,
    /// The published branch, if it is known.
    pub(crate) branch: Option<String>,
    /// False if the change targets a branch that is not published.
    pub(crate) publishes: bool,
    /// Explanations about the target branch and the published branch.
    pub(crate) notes: Vec<String>,
    /// The number of versions that were checked.
    pub(crate) checked: usize,
    pub(crate) versions: Vec<NewVersion>,
    pub(crate) dependents: Vec<DependentType>,
    /// What the registry would serve, if the change may affect the versions in its history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) availability: Option<Availability>,
    /// What rendering checked in each version.
    pub(crate) coverage: Vec<VersionCoverage>,
    /// The number of checked versions that were not rendered, because higher ones were.
    pub(crate) unrendered: usize,
    /// The comparisons that `--render` made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rendered: Vec<OutputComparison>,
    /// The content of each file in which a finding points to a line.
    #[serde(skip)]
    pub(crate) sources: BTreeMap<String, Blob>,
}

#[derive(Serialize)]
pub(crate) struct VersionCoverage {
    #[serde(flatten)]
    pub(crate) id: VersionId,
    #[serde(flatten)]
    pub(crate) coverage: Coverage,
}

/// A version that the change adds.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NewVersion {
    pub(crate) name: Name,
    pub(crate) version: Version,
    pub(crate) kind: Option<Kind>,
    pub(crate) path: String,
    /// The nearest lower release that is not yanked.
    pub(crate) previous: Option<Version>,
    /// The bump that `charthouse diff` reports, or `None` if there was no comparison with
    /// `previous`.
    pub(crate) required_bump: Option<Bump>,
    /// Whether the version number suits the changes. The text formats show this instead of
    /// `required_bump`, which takes no account of version numbers or waivers.
    #[serde(skip)]
    pub(crate) bump: Option<BumpAssessment>,
    /// The changes since `previous`, most severe first.
    pub(crate) changes: Vec<Change>,
    /// The severities of the changes that findings already describe.
    #[serde(skip)]
    pub(crate) reported: Vec<Severity>,
    /// The file diffs from `previous` to this version, if they were requested.
    #[serde(skip)]
    pub(crate) patches: Vec<FilePatch>,
    /// Whether the version comes from history or from an import. It is not compared or rendered.
    #[serde(skip)]
    pub(crate) is_earlier_release: bool,
}

/// A type whose highest version depends on a type that the change affects.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DependentType {
    pub(crate) name: Name,
    pub(crate) version: Version,
    pub(crate) on: String,
    pub(crate) range: Range,
    /// The new versions that satisfy `range`.
    pub(crate) in_range: Vec<Version>,
}

impl Report {
    pub(super) fn new(proposal: &Proposal, findings: impl Iterator<Item = Finding>) -> Self {
        let mut findings: Vec<Finding> = findings.collect();
        findings.sort_by_cached_key(|finding| {
            (
                Reverse(finding.level),
                finding.name.clone(),
                finding.version.clone(),
                finding.path.clone(),
                finding.line,
                finding.column,
                finding.rule,
            )
        });
        findings.dedup();
        Self {
            ok: findings.iter().all(|finding| finding.level != Level::Error),
            findings,
            base: proposal.base,
            head: proposal.head,
            branch: proposal.destination.published().map(str::to_owned),
            publishes: proposal.destination.publishes(),
            notes: Vec::from_iter(proposal.destination.note()),
            checked: 0,
            versions: Vec::new(),
            dependents: Vec::new(),
            availability: None,
            coverage: Vec::new(),
            unrendered: 0,
            rendered: Vec::new(),
            sources: BTreeMap::new(),
        }
    }

    pub(super) fn with_repository_paths(mut self, proposal: &Proposal) -> Self {
        let root = proposal.after.root();
        for finding in &mut self.findings {
            let source = finding.line.and_then(|_| source_of(proposal, finding));
            *finding = finding.clone().with_path_prefix(root);
            self.sources
                .extend(source.map(|source| (finding.path.clone(), source)));
        }
        for version in self.versions.iter_mut().filter(|_| !root.is_empty()) {
            version.path = format!("{root}/{}", version.path);
        }
        self
    }
}

/// Returns the file that `finding` points to, unless it is too large to show.
fn source_of(proposal: &Proposal, finding: &Finding) -> Option<Blob> {
    let Proposal { objects, after, .. } = proposal;
    // A version is checked as it was first committed, and its folder may have changed since.
    let version = (after.version_for_finding(finding))
        .filter(|_| finding.rule.class() != RuleClass::Immutability);
    let inside = version.and_then(|committed| {
        let path = finding.path.strip_prefix(&committed.origin.folder)?;
        Some((Some(committed.node), path.strip_prefix('/')?))
    });
    let (top, path) = inside.unwrap_or((after.root_node(), &finding.path));
    // If the file can't be read, the finding is shown without a source line.
    let node = proposal.find(top, path).ok()??;
    if !node.mode.is_file() || objects.size(node.id).ok()? > limits::FILE_BYTES {
        return None;
    }
    objects.blob(node.id).ok()
}
