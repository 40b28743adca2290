//! The names of `kcl.mod` and its lock file, and how to parse them.

use charthouse_core::Files;
use charthouse_syntax::{text, toml::Table};

pub(super) const MANIFEST: &str = "kcl.mod";
pub(super) const LOCK: &str = "kcl.mod.lock";

/// Parses the manifest or lock file at `path`. Returns `None` if it is missing or is not valid
/// TOML.
pub(super) fn read_table<'a>(files: &'a Files, path: &str) -> Option<Table<'a>> {
    Table::parse(text::decode(files.get(path)?.bytes()).ok()?).ok()
}
