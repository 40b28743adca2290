//! Predicts what installing a chart does: the objects that it creates, and those that Kubernetes
//! would refuse.

mod budget;
mod cluster;
mod coverage;
mod hints;
mod installation;
mod listing;
mod object;
mod problems;
mod simulator;
mod value_path;

pub(crate) use budget::{Budget, Threads};
pub(crate) use cluster::{Cluster, KubeVersions, describe_releases};
pub(crate) use coverage::Coverage;
pub(crate) use installation::{Installation, Outcome, Refusal};
pub(crate) use listing::{ListedDocument, ListedLine, Listing};
pub(crate) use object::{Object, ObjectRole, ObjectSummary, field_of};
pub(crate) use problems::{ObjectProblem, ProblemKey, Problems};
pub(crate) use simulator::{LoadedChart, Simulator, Unsimulated, Variant};
pub(crate) use value_path::{ValuePath, helm_flags};
