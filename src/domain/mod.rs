//! Plain values that every stage speaks in. Nothing here does I/O.

/// Makes a type with `Display` and `FromStr` a string in JSON and in the OpenAPI document.
macro_rules! string_form {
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
pub(crate) mod files;
mod finding;
pub(crate) mod limits;
mod metadata;
mod name;
mod range;
mod reference;
mod rule;
pub(crate) mod selection;
pub(crate) mod suggest;
mod time;
mod version;

pub(crate) use dependency::{Dependency, DependencySource, Identity, comparable_url};
pub(crate) use digest::{Digest, ObjectId};
pub(crate) use files::{Blob, Files};
pub(crate) use finding::{Finding, Position};
pub(crate) use metadata::{ChartDependency, Kind, Maintainer, Metadata};
pub(crate) use name::Name;
pub(crate) use range::Range;
pub(crate) use reference::Reference;
pub(crate) use rule::{Class, Level, Rule};
pub(crate) use selection::State;
pub(crate) use time::Timestamp;
pub(crate) use version::{Version, VersionId};

/// Text that is not the name, version, range or reference that it was meant to be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {help}")]
pub(crate) struct Invalid {
    pub(crate) message: String,
    pub(crate) help: String,
}

impl Invalid {
    fn new(text: &str, what: &str, help: impl Into<String>) -> Self {
        Self {
            message: format!("`{}` is not {what}", shorten(text, 80)),
            help: help.into(),
        }
    }

    fn too_long(text: &str, what: &str, most: usize) -> Self {
        Self::new(text, what, format!("keep it within {most} characters"))
    }
}

/// `text`, cut to `most` characters so that it can be quoted in a message.
pub(crate) fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
