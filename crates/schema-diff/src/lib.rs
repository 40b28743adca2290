//! Compares the values that two sets of JSON Schemas accept.
//!
//! `read` converts the schemas of both sides into one `graph`. `walk` finds each assertion that
//! only the new side makes, and `solve` searches for a witness to it: values that the old side
//! accepts and the new side rejects. The same steps with the sides swapped find what was relaxed.

mod accepted;
mod change;
mod compare;
mod constraint;
mod containers;
mod graph;
mod patterns;
mod position;
mod read;
mod scalars;
mod solve;
#[cfg(test)]
mod tests;
mod walk;
mod witness;

pub use accepted::accepted_values;
pub use change::{Certainty, ChangeKind, Impact, SchemaChange};
pub use compare::compare;
