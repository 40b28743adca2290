//! The result of running one test case.

use charthouse_core::Finding;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CaseStatus {
    Passed,
    Failed,
    Skipped,
}

/// The result of one test case.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct CaseResult {
    pub(crate) case: String,
    pub(crate) status: CaseStatus,
    /// The reason why the case was skipped.
    pub(crate) reason: Option<String>,
    pub(crate) findings: Vec<Finding>,
    /// The rendered output, if rendering succeeded.
    #[serde(skip)]
    pub(crate) output: Option<String>,
    /// The error that the findings report, if the case failed because rendering did.
    #[serde(skip)]
    pub(crate) render_error: Option<String>,
}

impl CaseResult {
    pub(crate) fn from_findings(case: &str, findings: Vec<Finding>) -> Self {
        Self {
            case: case.to_owned(),
            status: if findings.is_empty() {
                CaseStatus::Passed
            } else {
                CaseStatus::Failed
            },
            reason: None,
            findings,
            output: None,
            render_error: None,
        }
    }

    pub(super) fn skipped(case: &str, reason: String) -> Self {
        Self {
            status: CaseStatus::Skipped,
            reason: Some(reason),
            ..Self::from_findings(case, Vec::new())
        }
    }
}
