//! What changed between two versions, and the bump that it needs. The JSON is a promise.

mod change;
mod compare;
mod defaults;
mod gravity;
mod manifest;
mod models;
mod renames;
mod schema;

pub(crate) use change::{Bump, Certainty, Change, ChangeRule, Diff, Impact};
pub(crate) use compare::{Side, compare, is_within};
pub(crate) use gravity::Gravity;
