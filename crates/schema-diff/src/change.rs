//! The changes that a comparison reports.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// One difference in the values that two sets of schemas accept.
#[derive(Clone, Debug, PartialEq)]
pub struct SchemaChange {
    pub kind: ChangeKind,
    /// The path of the parameter, which is empty for the top level.
    pub path: String,
    pub impact: Impact,
    pub certainty: Certainty,
    /// What happened, worded to follow the parameter's path: "is now required".
    pub description: String,
    /// Values that the old side accepts and the new one rejects, confirmed against both.
    pub witness: Option<Value>,
}

/// What changed about a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    ParameterRemoved,
    ParameterAdded,
    TypeChanged,
    RequirementAdded,
    EnumNarrowed,
    BoundTightened,
    PatternChanged,
    ObjectClosed,
    ConstraintAdded,
    ConstraintRelaxed,
    SchemaUndecided,
}

/// How a change affects users of the old version, from most to least severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    Breaking,
    /// It can't be determined whether the change is breaking.
    Unknown,
    Feature,
    Fix,
}

/// Whether the impact of a change is proven or only likely.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    Proven,
    Likely,
}
