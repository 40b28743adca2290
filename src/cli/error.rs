//! The error that a command fails with, which decides its exit status.

use std::fmt;

use crate::{api::Problem, client::ClientError};

/// Why a command stopped early. Like [`ClientError`], it can't be turned into an [`anyhow::Error`]
/// by accident.
#[derive(Debug)]
pub(super) enum CommandError {
    /// The request was valid, and the answer is no. The exit status is 1, and the problem is the
    /// command's JSON output.
    Negative {
        message: String,
        problem: Box<Problem>,
    },
    /// The command could not run. The exit status is 2.
    CouldNotRun(anyhow::Error),
}

pub(super) type CommandResult<T> = Result<T, CommandError>;

/// Writes the message together with all of its causes.
impl fmt::Display for CommandError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Negative { message, .. } => f.write_str(message),
            Self::CouldNotRun(error) => write!(f, "{error:#}"),
        }
    }
}

impl From<ClientError> for CommandError {
    fn from(error: ClientError) -> Self {
        match error.problem() {
            Some(problem) if problem.is_negative_answer() => Self::Negative {
                message: error.to_string(),
                problem: Box::new(problem.clone()),
            },
            _ => Self::CouldNotRun(error.into_message()),
        }
    }
}

impl From<Problem> for CommandError {
    fn from(problem: Problem) -> Self {
        ClientError::from(problem).into()
    }
}

impl<E: Into<anyhow::Error>> From<E> for CommandError {
    fn from(error: E) -> Self {
        Self::CouldNotRun(error.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::ProblemCode;

    #[test]
    fn a_missing_dependency_is_a_negative_answer_that_names_its_chain() {
        let error = ClientError::InDependency {
            chain: "a:1.0.0 → b:~1".to_owned(),
            error: Box::new(Problem::new(ProblemCode::VersionRemoved, "it was removed").into()),
        };
        let CommandError::Negative { message, problem } = error.into() else {
            panic!("the exit status is not 1");
        };
        assert_eq!(message, "a:1.0.0 → b:~1: it was removed");
        assert_eq!(problem.detail, "it was removed");
    }

    #[test]
    fn a_code_from_a_newer_server_is_kept_and_judged_by_its_status() {
        for (status, is_negative) in [(404, true), (422, true), (400, false), (503, false)] {
            let sent =
                json!({"type": "t", "title": "T", "status": status, "code": "new", "detail": "d"});
            let problem: Problem = serde_json::from_value(sent.clone()).unwrap();
            assert_eq!(serde_json::to_value(&problem).unwrap(), sent);
            let error = CommandError::from(problem);
            assert_eq!(matches!(error, CommandError::Negative { .. }), is_negative);
        }
    }
}
