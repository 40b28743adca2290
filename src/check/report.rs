//! The outcome of a check. Its JSON is a promise.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::{Proposal, Rendered};
use crate::{
    diff::{Bump, Change},
    domain::{Blob, Class, Finding, Kind, Level, Name, ObjectId, Range, Version, limits},
    syntax::patch::Patch,
};

/// Paths are told from the top of the repository, where CI systems look for them.
#[derive(Debug, Serialize)]
pub(crate) struct Report {
    /// Whether no finding is an error.
    pub(crate) ok: bool,
    /// Errors first.
    pub(crate) findings: Vec<Finding>,
    /// `None` if the head is judged against an empty registry.
    pub(crate) base: Option<ObjectId>,
    /// `None` if the work tree differs from its commit.
    pub(crate) head: Option<ObjectId>,
    /// The published branch, if anything says which it is.
    pub(crate) branch: Option<String>,
    /// False if the change goes to a branch that is not published.
    pub(crate) publishes: bool,
    /// What a reader has to know about that branch.
    pub(crate) notes: Vec<String>,
    /// How many versions were judged.
    pub(crate) checked: usize,
    pub(crate) versions: Vec<NewVersion>,
    pub(crate) dependents: Vec<Dependent>,
    /// What `--render` compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rendered: Vec<Rendered>,
    /// The files that findings with a line point into.
    #[serde(skip)]
    pub(crate) sources: BTreeMap<String, Blob>,
}

/// A version that is new in the change.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NewVersion {
    pub(crate) name: Name,
    pub(crate) version: Version,
    pub(crate) kind: Option<Kind>,
    pub(crate) path: String,
    /// The nearest lower release that is not yanked.
    pub(crate) previous: Option<Version>,
    /// `None` if it was not compared with `previous`.
    pub(crate) required_bump: Option<Bump>,
    /// Since `previous`, the gravest first.
    pub(crate) changes: Vec<Change>,
    /// From `previous` to this version, if they were asked for.
    #[serde(skip)]
    pub(crate) patches: Vec<Patch>,
}

/// A type whose highest version depends on one that the change affects.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Dependent {
    pub(crate) name: Name,
    pub(crate) version: Version,
    pub(crate) on: String,
    pub(crate) range: Range,
    /// The new versions that `range` takes.
    pub(crate) in_range: Vec<Version>,
}

impl Report {
    pub(super) fn new(proposal: &Proposal, findings: impl Iterator<Item = Finding>) -> Self {
        let mut findings: Vec<Finding> = findings.collect();
        findings.sort_by_cached_key(|it| {
            (
                Reverse(it.level),
                it.name.clone(),
                it.version.clone(),
                it.path.clone(),
                it.line,
                it.column,
                it.rule,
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
            rendered: Vec::new(),
            sources: BTreeMap::new(),
        }
    }

    pub(super) fn told_from_the_top(mut self, proposal: &Proposal) -> Self {
        let root = proposal.after.root();
        for finding in &mut self.findings {
            let source = finding.line.and_then(|_| source_of(proposal, finding));
            *finding = finding.clone().within(root);
            self.sources
                .extend(source.map(|source| (finding.path.clone(), source)));
        }
        for version in self.versions.iter_mut().filter(|_| !root.is_empty()) {
            version.path = format!("{root}/{}", version.path);
        }
        self
    }
}

/// The file that `finding` points into, unless it is too large to show.
fn source_of(proposal: &Proposal, finding: &Finding) -> Option<Blob> {
    let Proposal { objects, after, .. } = proposal;
    // A version is judged as it landed, which need not be what its folder holds now.
    let landed =
        (after.landing_of(finding)).filter(|_| finding.rule.class() != Class::Immutability);
    let inside = landed.and_then(|it| {
        let path = finding.path.strip_prefix(&it.origin.folder)?;
        Some((Some(it.node), path.strip_prefix('/')?))
    });
    let (top, path) = inside.unwrap_or((after.root_node(), &finding.path));
    // A finding about a file that can't be read is shown without its line.
    let node = proposal.find(top, path).ok()??;
    if !node.mode.is_file() || objects.size(node.id).ok()? > limits::FILE_BYTES {
        return None;
    }
    objects.blob(node.id).ok()
}
