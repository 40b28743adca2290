//! The commands that edit a registry's work tree.
//!
//! A command plans its [`changes::Changes`] from a [`Workspace`], writes either all or none of
//! them, and returns an [`EditReport`].

mod add;
mod changes;
mod dependents;
mod downloads;
mod edit;
mod file_tree;
mod import;
mod init;
mod lock;
mod manifest;
mod new;
mod numbers;
mod outcome;
mod paths;
mod publish;
mod signed;
mod skeleton;
mod vendor;
mod working_folders;
mod workspace;
mod yank;

pub(crate) use add::{AddOptions, read_archive};
pub(crate) use dependents::update_dependents;
pub(crate) use downloads::DownloadReport;
pub(crate) use import::ImportOptions;
pub(crate) use init::{CiSystem, InitOptions, InitReport};
pub(crate) use new::{NewOptions, VersionChoice};
pub(crate) use outcome::{EditReport, WriteAction, WrittenPath};
pub(crate) use publish::{PublishOptions, PublishOutcome, PublishReport};
pub(crate) use vendor::VendorOptions;
pub(crate) use workspace::Workspace;
pub(crate) use yank::YankOptions;
