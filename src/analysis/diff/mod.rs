//! Finds what changed between two versions, and the version bump that those changes require.
//!
//! The JSON form of [`Diff`] is a stable interface.

mod advice;
mod analyzed;
mod change;
mod compare;
mod defaults;
mod for_values;
mod groups;
mod manifest;
mod missing_subcharts;
mod models;
mod origin;
mod renames;
mod rendered;
#[cfg(test)]
mod schema_tests;
mod secrets;
mod severity;

pub(crate) use change::{Bump, Change, ChangeRule, Diff, Exception, is_within};
pub(crate) use charthouse_schema_diff::{Certainty, Impact};
pub(crate) use compare::{
    compare, compare_explored, compare_interfaces, compare_output, compare_parameters,
    compare_unrendered,
};
pub(crate) use for_values::{ValuesDiff, compare_with_values};
pub(crate) use groups::{ChangeGroup, group_changes};
pub(crate) use origin::ProbedVersion;
pub(crate) use rendered::{
    FieldDifference, ObjectDifference, ObjectStatus, group_fields, is_version_label,
};
pub(crate) use severity::Severity;
