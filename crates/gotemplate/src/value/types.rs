//! The names of a value's type, for templates and for messages.

use super::data::{IntType, ListType, MapType, Value};

impl Value<'_> {
    /// Returns what `printf "%T"` prints.
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_, IntType::Int) => "int",
            Self::Int(_, IntType::Int64) => "int64",
            Self::Int(_, IntType::Uint8) => "uint8",
            Self::Int(_, IntType::Uint64) => "uint64",
            Self::Int(_, IntType::Duration) => "time.Duration",
            Self::Int(_, IntType::Month) => "time.Month",
            Self::Int(_, IntType::Weekday) => "time.Weekday",
            Self::Float(_) => "float64",
            Self::Str(_) => "string",
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => match list.list_type {
                ListType::Any => "[]interface {}",
                ListType::Strings => "[]string",
                ListType::Ints => "[]int",
                ListType::Lists => "[][]interface {}",
                ListType::Maps => "[]map[string]interface {}",
                ListType::ApiVersions => "common.VersionSet",
            },
            Self::Map(map) => match map.map_type {
                MapType::Any => "map[string]interface {}",
                MapType::Strings => "map[string]string",
                MapType::Values => "common.Values",
                MapType::Files => "engine.files",
            },
            Self::Struct(structure) => structure.type_name,
            Self::Time(_) => "time.Time",
            Self::Version(version) if version.is_pointer => "*semver.Version",
            Self::Version(_) => "semver.Version",
        }
    }

    /// Returns what `kindOf` returns.
    pub(crate) fn kind_name(self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "invalid",
            Self::Int(_, IntType::Duration) => "int64",
            Self::Int(_, IntType::Month | IntType::Weekday) => "int",
            Self::Bool(_) | Self::Int(..) | Self::Float(_) | Self::Str(_) => self.type_name(),
            Self::Bytes(_) | Self::List(_) => "slice",
            Self::Map(_) => "map",
            _ if self.type_name().starts_with('*') => "ptr",
            Self::Struct(_) | Self::Time(_) | Self::Version(_) => "struct",
        }
    }

    /// Describes the type for a message, as in "needs a string, but got a list".
    pub(crate) fn description(self) -> String {
        match self {
            Self::Missing | Self::Nil => "nil".to_owned(),
            Self::Int(_, IntType::Int | IntType::Int64) => format!("an {}", self.type_name()),
            Self::Bool(_) | Self::Float(_) | Self::Str(_) => format!("a {}", self.type_name()),
            Self::List(list) if list.list_type == ListType::Any => "a list".to_owned(),
            Self::Map(map) if map.map_type == MapType::Any => "a map".to_owned(),
            _ => format!("a `{}`", self.type_name()),
        }
    }
}
