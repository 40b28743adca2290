//! The result of validating values.

use charthouse_core::{Finding, Level};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    analysis::{
        install::{Coverage, Listing},
        render::ChartError,
    },
    package::HelmVersion,
};

/// A [`Validation`], with what only a page shows.
pub(crate) struct Trial {
    pub(crate) validation: Validation,
    /// The version of Helm that refuses the values, if the findings have nothing against the other.
    pub(crate) refused_only_by: Option<HelmVersion>,
    /// What a chart rendered, if that was asked for.
    pub(crate) listing: Option<Result<Listing, ChartError>>,
}

impl From<Validation> for Trial {
    fn from(validation: Validation) -> Self {
        Self {
            validation,
            refused_only_by: None,
            listing: None,
        }
    }
}

/// The result of validating values.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Validation {
    /// True if no finding is an error.
    pub(crate) ok: bool,
    /// The findings, sorted by file and line.
    pub(crate) findings: Vec<ValueFinding>,
    /// What was checked in the output. It is absent if the values were refused before rendering.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) coverage: Option<Coverage>,
}

/// A finding about the supplied values.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Objection)]
pub(crate) struct ValueFinding {
    #[serde(flatten)]
    pub(crate) finding: Finding,
    /// The path of the value that the finding is about, or empty for the values as a whole.
    pub(crate) parameter: String,
}

impl Validation {
    pub(super) fn of(mut findings: Vec<ValueFinding>) -> Self {
        findings.sort_by_cached_key(|entry| (entry.finding.path.clone(), entry.finding.line));
        Self {
            ok: findings
                .iter()
                .all(|entry| entry.finding.level != Level::Error),
            findings,
            coverage: None,
        }
    }

    pub(super) fn with_coverage(self, coverage: Coverage) -> Self {
        Self {
            coverage: Some(coverage),
            ..self
        }
    }
}
