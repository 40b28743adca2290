//! The rules that decide a version's state, and which version a range or a dependency resolves to.
//!
//! They are pure functions. A server applies them to its stored records, and `check` applies them
//! to the versions that it validates on demand, so the two give the same answers.

mod removals;
mod resolution;
mod status;

pub(crate) use removals::Removals;
pub(crate) use resolution::{
    ResolveError, ensure_no_newer_major_is_waiting, resolve, resolve_dependency, skipped,
};
pub(crate) use status::{Outcome, Status};
