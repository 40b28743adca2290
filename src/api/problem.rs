//! Errors, as RFC 9457 problem documents.

use std::fmt;

use charthouse_core::{Finding, limits, suggest};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::registry::{catalog::ResolveError, snapshot::FilesError, store::DamagedArchiveError};

macro_rules! codes {
    ($($variant:ident = $id:literal, $status:literal, $title:literal;)*) => {
        /// The ways in which a request can fail. Their ids are stable.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum ProblemCode {
            $(#[serde(rename = $id)] $variant,)*
            /// A code that a newer server sent.
            #[serde(untagged)]
            Unknown(Box<str>),
        }

        impl ProblemCode {
            /// Returns the code's id, HTTP status and title.
            fn definition(&self) -> (&str, u16, &'static str) {
                match self {
                    $(Self::$variant => ($id, $status, $title),)*
                    Self::Unknown(id) => (id, 500, "The server failed"),
                }
            }
        }
    };
}

codes! {
    InvalidRequest = "invalid-request", 400, "The request is malformed";
    InvalidReference = "invalid-reference", 400, "The reference is malformed";
    ForeignRegistry = "foreign-registry", 400, "The reference names another registry";
    Unauthorized = "unauthorized", 401, "The request needs a token or the webhook secret";
    NotFound = "not-found", 404, "There is no such route";
    TypeNotFound = "type-not-found", 404, "There is no such type";
    VersionNotFound = "version-not-found", 404, "There is no such version";
    FileNotFound = "file-not-found", 404, "There is no such file";
    ModelNotFound = "model-not-found", 404, "There is no such model";
    NoMatch = "no-match", 404, "No version matches";
    VersionWithheld = "version-withheld", 404, "The version is withheld";
    MethodNotAllowed = "method-not-allowed", 405, "The route does not allow this method";
    TooSlow = "too-slow", 408, "The request took too long to send";
    VersionRemoved = "version-removed", 410, "The version was removed";
    BodyTooLarge = "body-too-large", 413, "The body is too large";
    UrlTooLong = "url-too-long", 414, "The URL is too long";
    InvalidRange = "invalid-range", 416, "The byte range is past the end";
    DependencyMissing = "dependency-missing", 422, "A dependency does not resolve";
    DependencyCycle = "dependency-cycle", 422, "Dependencies form a cycle";
    LockMismatch = "lock-mismatch", 422, "The lock file does not match the registry";
    NotVerified = "not-verified", 422, "No pinned key has signed the version";
    Internal = "internal", 500, "The server failed";
    NotReady = "not-ready", 503, "The registry is not ready";
    Busy = "busy", 503, "The server is too busy";
    ArchiveDamaged = "archive-damaged", 503, "The stored archive is damaged";
    SourceUnavailable = "source-unavailable", 503, "The version's files can't be read from git";
}

impl fmt::Display for ProblemCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.definition().0)
    }
}

/// The broad meaning of a problem, which is known even if its code is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProblemClass {
    /// The request is malformed, or is meant for another registry.
    Invalid,
    Missing,
    Removed,
    /// What was requested exists, but its dependencies or a lock file can't be satisfied.
    Unsatisfiable,
    /// The request was rejected for how it was sent, such as without a token.
    NotAccepted,
    /// The server is at fault, so the same request may succeed later.
    ServerFault,
}

// This does not implement `Error`, so that `?` can't hide it inside an `anyhow::Error`.
/// An error response, as an RFC 9457 problem document.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Problem {
    /// The error code, as a URN.
    #[serde(rename = "type")]
    kind: Box<str>,
    pub(crate) title: Box<str>,
    pub(crate) status: u16,
    /// A stable error code for programs to check.
    #[schema(value_type = String)]
    pub(crate) code: ProblemCode,
    /// A message for people, which says what happened and what to do.
    pub(crate) detail: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) findings: Vec<Finding>,
}

impl Problem {
    pub(crate) fn new(code: ProblemCode, detail: impl ToString) -> Self {
        let (id, status, title) = code.definition();
        Self {
            kind: format!("urn:charthouse:problem:{id}").into(),
            title: title.into(),
            status,
            code,
            detail: detail.to_string(),
            findings: Vec::new(),
        }
    }

    /// Reports that the dependency `last`, which is reached through `path`, can't be used.
    pub(super) fn in_dependency(
        code: ProblemCode,
        path: &[String],
        last: &str,
        reason: impl fmt::Display,
    ) -> Self {
        Self::new(code, format!("{} → {last}: {reason}", path.join(" → ")))
    }

    pub(crate) fn dependency_cycle(path: &[String], last: &str) -> Self {
        Self::in_dependency(ProblemCode::DependencyCycle, path, last, "this is a cycle")
    }

    pub(crate) fn dependency_too_deep(path: &[String], last: &str) -> Self {
        let reason = format!("this chain is over the limit of {}", limits::PATH_DEPTH);
        Self::in_dependency(ProblemCode::DependencyMissing, path, last, reason)
    }

    pub(crate) fn with_findings(self, findings: Vec<Finding>) -> Self {
        Self { findings, ..self }
    }

    pub(crate) fn class(&self) -> ProblemClass {
        match self.status {
            400 => ProblemClass::Invalid,
            404 => ProblemClass::Missing,
            410 => ProblemClass::Removed,
            422 => ProblemClass::Unsatisfiable,
            500.. => ProblemClass::ServerFault,
            _ => ProblemClass::NotAccepted,
        }
    }

    /// Returns whether the request was valid but has a negative answer, such as a missing version.
    /// A missing route is not an answer: it means that the registry's URL is wrong.
    pub(crate) fn is_negative_answer(&self) -> bool {
        use ProblemClass::{Missing, Removed, Unsatisfiable};
        matches!(self.class(), Missing | Removed | Unsatisfiable)
            && self.code != ProblemCode::NotFound
    }

    /// Returns whether the type has no version, in any state, that matches the reference.
    pub(crate) fn is_no_match(&self) -> bool {
        self.code == ProblemCode::NoMatch
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl From<&ResolveError> for Problem {
    fn from(unresolved: &ResolveError) -> Self {
        let code = match unresolved {
            ResolveError::NoType { .. } => ProblemCode::TypeNotFound,
            ResolveError::NoVersion { .. } => ProblemCode::NoMatch,
            ResolveError::Waiting { .. } => ProblemCode::VersionWithheld,
        };
        Self::new(code, unresolved)
    }
}

impl From<DamagedArchiveError> for Problem {
    fn from(damaged: DamagedArchiveError) -> Self {
        Self::new(
            ProblemCode::ArchiveDamaged,
            format!("{damaged}; it is being rebuilt from git, so try again"),
        )
    }
}

impl From<FilesError> for Problem {
    fn from(error: FilesError) -> Self {
        match error {
            FilesError::Damaged(damaged) => damaged.into(),
            FilesError::SourceNotReached(_) | FilesError::Unreadable(..) => Self::new(
                ProblemCode::SourceUnavailable,
                format!("{error}; try again after the next sync"),
            ),
        }
    }
}

/// Returns a suggestion to append to a message, or an empty string if nothing is close to `word`.
pub(super) fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    suggest::nearest(word, known)
        .map_or_else(String::new, |nearest| format!("; did you mean {nearest}?"))
}
