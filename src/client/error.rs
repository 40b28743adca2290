//! The error that a request to a registry fails with.

use std::fmt;

use crate::api::Problem;

/// Why a registry gave no answer.
///
/// This does not implement [`std::error::Error`], so `?` can't turn it into an [`anyhow::Error`]
/// and lose the problem that decides a command's exit status.
#[derive(Debug)]
pub(crate) enum ClientError {
    /// The registry rejected the request.
    Rejected(Problem),
    /// Resolving a dependency failed. `chain` leads from the requested version to the dependency.
    InDependency { chain: String, error: Box<Self> },
    /// The registry could not be asked, or its answer could not be used.
    Failed(anyhow::Error),
}

pub(crate) type ClientResult<T> = Result<T, ClientError>;

impl ClientError {
    /// Returns the registry's reason, if it rejected the request.
    pub(crate) fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Rejected(problem) => Some(problem),
            Self::InDependency { error, .. } => error.problem(),
            Self::Failed(_) => None,
        }
    }

    /// Keeps only the message, for a caller that treats a rejection like any other failure.
    pub(crate) fn into_message(self) -> anyhow::Error {
        anyhow::anyhow!("{self}")
    }
}

/// Writes the message together with all of its causes.
impl fmt::Display for ClientError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rejected(problem) => problem.fmt(f),
            Self::InDependency { chain, error } => write!(f, "{chain}: {error}"),
            Self::Failed(error) => write!(f, "{error:#}"),
        }
    }
}

impl From<Problem> for ClientError {
    fn from(problem: Problem) -> Self {
        Self::Rejected(problem)
    }
}

impl<E: Into<anyhow::Error>> From<E> for ClientError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
