//! The options of `init`.

use std::path::PathBuf;

use super::ci::CiSystem;
use crate::{
    authoring::author::{ImportOptions, VendorOptions},
    registry::history::settings::MergeMode,
};

/// The options of `init`. Most are the values of the new settings.
pub(crate) struct InitOptions {
    /// The registry's root, which does not have to exist yet.
    pub(crate) root: PathBuf,
    pub(crate) name: Option<String>,
    pub(crate) urls: Vec<String>,
    /// The patterns for working folders, in addition to those that are detected.
    pub(crate) sources: Vec<String>,
    pub(crate) branch: Option<String>,
    pub(crate) merges: Option<MergeMode>,
    /// The CI system, or `None` to detect it.
    pub(crate) ci: Option<CiSystem>,
    /// Whether history starts at the next commit even if no version has ever changed.
    pub(crate) adopt: bool,
    /// How to import the archives that were released before, and to vendor what is then missing.
    pub(crate) migration: Option<(ImportOptions, VendorOptions)>,
}
