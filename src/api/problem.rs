//! Refusals, as RFC 9457 problem documents.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{domain::Finding, store::Damaged};

macro_rules! codes {
    ($($variant:ident = $id:literal, $status:literal, $title:literal;)*) => {
        /// Each way in which a request can fail. Ids are stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Code { $($variant,)* }

        impl Code {
            fn row(self) -> (&'static str, u16, &'static str) {
                match self { $(Self::$variant => ($id, $status, $title),)* }
            }
        }
    };
}

codes! {
    InvalidRequest = "invalid-request", 400, "The request is malformed";
    InvalidReference = "invalid-reference", 400, "The reference is malformed";
    ForeignRegistry = "foreign-registry", 400, "The reference names another registry";
    Unauthorized = "unauthorized", 401, "The request needs a token or the secret";
    NotFound = "not-found", 404, "There is no such route";
    TypeNotFound = "type-not-found", 404, "There is no such type";
    VersionNotFound = "version-not-found", 404, "There is no such version";
    FileNotFound = "file-not-found", 404, "There is no such file";
    ModelNotFound = "model-not-found", 404, "There is no such model";
    NoMatch = "no-match", 404, "No version matches";
    VersionWithheld = "version-withheld", 404, "The version failed admission";
    MethodNotAllowed = "method-not-allowed", 405, "The route does not take this method";
    TooSlow = "too-slow", 408, "The request took too long to send";
    VersionRemoved = "version-removed", 410, "The version was removed";
    BodyTooLarge = "body-too-large", 413, "The body is too large";
    UrlTooLong = "url-too-long", 414, "The URL is too long";
    InvalidRange = "invalid-range", 416, "The byte range is past the end";
    DependencyMissing = "dependency-missing", 422, "A dependency does not resolve";
    DependencyCycle = "dependency-cycle", 422, "Dependencies form a cycle";
    LockMismatch = "lock-mismatch", 422, "The lock and the registry differ";
    Internal = "internal", 500, "The server failed";
    NotReady = "not-ready", 503, "The registry is still being indexed";
    Busy = "busy", 503, "The server has too much of this work";
    ArchiveDamaged = "archive-damaged", 503, "The stored archive is damaged";
}

/// Why there is no answer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct Problem {
    /// The code, as a URN.
    #[serde(rename = "type")]
    kind: Box<str>,
    title: Box<str>,
    pub(crate) status: u16,
    /// Stable, for programs.
    pub(crate) code: Box<str>,
    /// What happened and what to do, for people.
    pub(crate) detail: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) findings: Vec<Finding>,
}

impl Problem {
    pub(crate) fn new(code: Code, detail: impl ToString) -> Self {
        let (id, status, title) = code.row();
        Self {
            kind: format!("urn:charthouse:problem:{id}").into(),
            title: title.into(),
            status,
            code: id.into(),
            detail: detail.to_string(),
            findings: Vec::new(),
        }
    }

    pub(crate) fn with(self, findings: Vec<Finding>) -> Self {
        Self { findings, ..self }
    }

    /// Whether the question was understood, and the answer is no.
    pub(crate) fn is_a_no(&self) -> bool {
        matches!(self.status, 404 | 410 | 422) && !self.is(Code::NotFound)
    }

    /// Whether a type has no version that the reference could mean, in any state.
    pub(crate) fn is_no_match(&self) -> bool {
        self.is(Code::NoMatch)
    }

    fn is(&self, code: Code) -> bool {
        *self.code == *code.row().0
    }
}

impl From<Damaged> for Problem {
    fn from(damaged: Damaged) -> Self {
        Self::new(
            Code::ArchiveDamaged,
            format!("{damaged}; it is being built again from git, so try again"),
        )
    }
}
