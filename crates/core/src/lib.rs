//! The basic value types that every other module uses. Nothing here does I/O.

/// Represents a type as a string in JSON, in the OpenAPI document and in `Debug` output. The type
/// must implement `Display` and `FromStr`.
macro_rules! impl_as_string {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(deserializer)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }

        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                <String as utoipa::PartialSchema>::schema()
            }
        }

        impl utoipa::ToSchema for $type {}

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

mod dependency;
mod digest;
pub mod files;
mod finding;
mod folder;
pub mod limits;
mod metadata;
mod name;
mod path;
mod range;
mod redaction;
mod reference;
mod rule;
pub mod selection;
pub mod suggest;
mod time;
mod version;

pub use dependency::{
    Dependency, DependencySource, RegistryIdentity, normalize_url, repository_alias,
};
pub use digest::{Digest, ObjectId};
pub use files::{Blob, Files};
pub use finding::{Finding, Position};
pub use folder::Folder;
pub use metadata::{ChartDependency, Kind, Maintainer, Metadata};
pub use name::Name;
pub use path::{PackagePath, PathError};
pub use range::Range;
pub use redaction::{has_credentials, redact, redact_all};
pub use reference::Reference;
pub use rule::{Level, Rule, RuleClass};
pub use selection::State;
pub use time::Timestamp;
pub use version::{Version, VersionId};

/// The error for text that is not a valid name, version, range, reference or similar value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {help}")]
pub struct ParseError {
    pub message: String,
    pub help: String,
}

impl ParseError {
    fn new(text: &str, expected: &str, help: impl Into<String>) -> Self {
        Self {
            message: format!("`{}` is not {expected}", shorten(text, 80)),
            help: help.into(),
        }
    }

    fn too_long(text: &str, expected: &str, max_chars: usize) -> Self {
        Self::new(
            text,
            expected,
            format!("use at most {max_chars} characters"),
        )
    }
}

/// Truncates `text` to `max_chars` characters and an ellipsis, for quoting in a message.
pub fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
