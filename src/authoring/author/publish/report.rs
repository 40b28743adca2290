//! The result of `publish`. Its JSON form is a stable interface.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use charthouse_core::{Finding, ObjectId, VersionId};
use serde::Serialize;

use super::subcharts::EmbeddedChart;
use crate::authoring::check::Report;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PublishOutcome {
    /// The commit was pushed to the target branch.
    Published,
    /// The commit is on a branch of its own, for review.
    Proposed,
    /// The target branch already has this version, with the same content.
    Unchanged,
    /// The check passed, and nothing was pushed because this is a dry run.
    Checked,
    /// The check failed, so nothing was pushed.
    Failed,
}

impl fmt::Display for PublishOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PublishReport {
    pub(crate) outcome: PublishOutcome,
    #[serde(flatten)]
    pub(crate) id: VersionId,
    /// The branch that has the version, or that it is meant for.
    pub(crate) branch: String,
    /// The branch for review, with `--propose`.
    pub(crate) proposal: Option<String>,
    /// The commit on the remote that adds the version.
    pub(crate) commit: Option<ObjectId>,
    /// The number of pushes that were tried.
    pub(crate) pushes: usize,
    /// The direct dependencies that were added to the chart because the registry lacks them.
    pub(crate) embedded: Vec<EmbeddedChart>,
    /// Explanations of the decisions that the command made.
    pub(crate) notes: Vec<String>,
    pub(crate) check: Report,
}

/// Gives the wording of each of `better` to the findings that have its rule and its place.
pub(super) fn reword_findings(report: &mut Report, better: &[Finding]) {
    for finding in &mut report.findings {
        let is_same = |other: &&Finding| {
            (other.rule, other.line, other.column) == (finding.rule, finding.line, finding.column)
                && finding.path.ends_with(&other.path)
        };
        if let Some(other) = better.iter().find(is_same) {
            (finding.message, finding.help) = (other.message.clone(), other.help.clone());
        }
    }
}

/// Makes the findings about the files of `id` point into `folder`, where the user can edit them,
/// and not into a commit that the user has never seen.
pub(super) fn point_findings_at(report: &mut Report, id: &VersionId, folder: &Path) {
    let mut versions = report.versions.iter();
    let Some(new) = versions.find(|new| new.name == id.name && new.version == id.version) else {
        return;
    };
    let folder = folder.strip_prefix(".").unwrap_or(folder);
    for finding in &mut report.findings {
        let Ok(inside) = Path::new(&finding.path).strip_prefix(&new.path) else {
            continue;
        };
        let local: PathBuf = folder.join(inside).components().collect();
        let local = local.display().to_string();
        if let Some(source) = report.sources.get(&finding.path).cloned() {
            report.sources.insert(local.clone(), source);
        }
        finding.path = local;
    }
}
