//! The test harness provides git repositories, servers, commands and external tools, all isolated
//! from the user's own settings.

mod archive;
mod browser;
mod command;
mod fault_injection;
mod git_host;
mod html;
mod http;
pub(crate) mod imports;
mod issuer;
mod nginx;
mod proxy;
mod repo;
mod server;
mod signing;
mod snapshot;
mod tools;
mod waiting;

pub(crate) use archive::*;
pub(crate) use browser::*;
pub(crate) use command::*;
pub(crate) use fault_injection::*;
pub(crate) use git_host::*;
pub(crate) use html::*;
pub(crate) use http::*;
pub(crate) use issuer::*;
pub(crate) use nginx::*;
pub(crate) use proxy::*;
pub(crate) use repo::*;
use serde_json::Value;
pub(crate) use server::*;
pub(crate) use signing::*;
pub(crate) use snapshot::*;
pub(crate) use tools::*;
pub(crate) use waiting::*;

/// Returns the value under `key` in each item of a JSON array, as text. Null becomes `null`.
#[track_caller]
pub(crate) fn column(items: &Value, key: &str) -> Vec<String> {
    let Some(items) = items.as_array() else {
        panic!("not an array: {items}")
    };
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    items.iter().map(|item| text(&item[key])).collect()
}

/// Returns the first item of a JSON array that has `value` under `key`.
#[track_caller]
pub(crate) fn find<'a>(items: &'a Value, key: &str, value: &str) -> &'a Value {
    match column(items, key).iter().position(|item| item == value) {
        Some(index) => &items[index],
        None => panic!("no {key} is {value} in {items:#}"),
    }
}

/// Asserts that `text`, which may be a JSON value, contains each of `parts`. Use it for facts such
/// as rule ids and paths, and a [`Snapshot`] for the wording of messages.
#[track_caller]
pub(crate) fn assert_contains(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

pub(crate) fn temp_dir() -> tempfile::TempDir {
    tempfile::TempDir::with_prefix("charthouse-test-").unwrap()
}

/// Converts a path to a command argument.
pub(crate) fn arg(path: &std::path::Path) -> &str {
    path.to_str().unwrap()
}
