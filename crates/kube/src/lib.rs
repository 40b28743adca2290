//! Says whether a Kubernetes API server would accept an object or an update, without a cluster.
//!
//! The reference is what Helm 4 gets from a default cluster, which is server-side apply with strict
//! fields. Whatever depends on a cluster's settings or on its other objects is accepted.

mod apis;
mod custom;
mod id;
mod images;
mod immutable;
mod node;
mod problem;
mod quantity;
mod release;
mod report;
mod rules;
mod structure;
mod syntax;
mod types;
mod validate;

pub use apis::is_built_in_group;
pub use custom::CustomResources;
pub use id::ObjectId;
pub use images::images;
pub use immutable::{ImmutableChange, immutable_changes};
pub use problem::{Problem, ProblemKind};
pub use release::Release;
pub use validate::{Validation, validate};
