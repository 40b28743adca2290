//! The functions that a Helm template may call, and the methods of its values.

mod access;
mod capabilities;
mod collections;
mod compare;
mod control;
mod convert;
mod crypto;
mod files;
mod formats;
mod numbers;
mod printing;
mod semver;
mod text;
mod time;
mod values;

use std::sync::LazyLock;

pub use capabilities::{Capabilities, InvalidKubeVersion, KubeVersion};
use foldhash::HashMap;

use crate::{
    call::Function,
    value::{ListType, MapType, Value},
};

const GROUPS: &[&[&[Function]]] = &[
    &[
        access::FUNCTIONS,
        compare::FUNCTIONS,
        control::FUNCTIONS,
        printing::FUNCTIONS,
        semver::FUNCTIONS,
    ],
    collections::GROUPS,
    crypto::GROUPS,
    formats::GROUPS,
    numbers::GROUPS,
    text::GROUPS,
    time::GROUPS,
];

fn all() -> impl Iterator<Item = &'static Function> {
    GROUPS.iter().copied().flatten().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<HashMap<&str, &Function>> =
        LazyLock::new(|| all().map(|function| (function.name, function)).collect());
    BY_NAME.get(name).copied()
}

/// Returns the name of every function.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|function| function.name)
}

pub(crate) fn methods(receiver: Value<'_>) -> &'static [Function] {
    match receiver {
        Value::List(list) if list.list_type == ListType::ApiVersions => {
            capabilities::API_VERSIONS_METHODS
        }
        Value::Map(map) if map.map_type == MapType::Values => values::METHODS,
        Value::Map(map) if map.map_type == MapType::Files => files::METHODS,
        Value::Int(..) | Value::Time(_) => time::methods(receiver),
        Value::Version(_) => semver::METHODS,
        Value::Struct(structure) => capabilities::struct_methods(structure),
        _ => &[],
    }
}
