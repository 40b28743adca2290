//! Finds what changed between two versions, and the version bump that those changes require.
//!
//! The JSON form of [`Diff`] is a stable interface.

mod analyzed;
mod change;
mod compare;
mod defaults;
mod manifest;
mod models;
mod renames;
#[cfg(test)]
mod schema_tests;
mod severity;

pub(crate) use change::{Bump, Change, ChangeRule, Diff, is_within};
pub(crate) use charthouse_schema_diff::{Certainty, Impact};
pub(crate) use compare::compare;
pub(crate) use severity::Severity;
