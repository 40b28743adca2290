//! The result of running one test case.

use serde::Serialize;

use crate::domain::Finding;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    Failed,
    Skipped,
}

/// The result of one test case.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Outcome {
    pub(crate) case: String,
    pub(crate) status: Status,
    /// The reason why the case was skipped.
    pub(crate) reason: Option<String>,
    pub(crate) findings: Vec<Finding>,
    /// The rendered output, if rendering succeeded.
    #[serde(skip)]
    pub(crate) output: Option<String>,
}

impl Outcome {
    pub(crate) fn of(case: &str, findings: Vec<Finding>) -> Self {
        Self {
            case: case.to_owned(),
            status: if findings.is_empty() {
                Status::Passed
            } else {
                Status::Failed
            },
            reason: None,
            findings,
            output: None,
        }
    }

    pub(super) fn skipped(case: &str, reason: String) -> Self {
        Self {
            status: Status::Skipped,
            reason: Some(reason),
            ..Self::of(case, Vec::new())
        }
    }
}
