//! Editing a registry's work tree. A command gathers [`changes::Changes`] from a [`Workspace`],
//! writes them all or none, and tells what it did in an [`Outcome`].

mod add;
mod changes;
mod content;
mod dependents;
mod edit;
mod import;
mod init;
mod lock;
mod manifest;
mod new;
mod numbers;
mod signed;
mod skeleton;
mod vendor;
mod working;
mod workspace;
mod yank;

pub(crate) use add::{Add, read_archive, template_name};
pub(crate) use import::Import;
pub(crate) use init::Init;
pub(crate) use new::New;
use serde::Serialize;
pub(crate) use vendor::{Downloads, Vendoring};
pub(crate) use workspace::Workspace;
pub(crate) use yank::Yank;

use crate::domain::{Finding, VersionId};

/// What a command did. Paths are told from the current folder, if they are below it.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Outcome {
    pub(crate) written: Vec<changes::Written>,
    /// The versions that it made.
    pub(crate) versions: Vec<VersionId>,
    /// The versions that embed the one that it yanked.
    pub(crate) embedders: Vec<VersionId>,
    /// What would withhold a version that it made.
    pub(crate) findings: Vec<Finding>,
    /// What it decided, and why.
    pub(crate) notes: Vec<String>,
    pub(crate) next: String,
}
