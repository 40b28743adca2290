//! What changed between two versions, and the bump that it needs. The JSON is a promise.

mod change;

pub(crate) use change::{Bump, Certainty, Change, ChangeRule, Diff, Impact};
