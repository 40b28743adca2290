//! One difference that matters to users, and the table of its kinds.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// All that differs between two versions.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Diff {
    pub(crate) required_bump: Bump,
    /// The gravest first.
    pub(crate) changes: Vec<Change>,
}

/// A part of a version number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Bump {
    Patch,
    Minor,
    Major,
}

/// One difference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Change {
    pub(crate) rule: ChangeRule,
    /// The id of the model concerned, if one is.
    pub(crate) model: Option<String>,
    /// The parameter's path in its model, or the name of whatever else changed.
    pub(crate) path: String,
    pub(crate) impact: Impact,
    pub(crate) certainty: Certainty,
    pub(crate) message: String,
    /// Values that the old version accepts and the new one rejects, confirmed against both.
    pub(crate) witness: Option<Value>,
}

/// What a change does to those who use the old version. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Impact {
    Breaking,
    /// It can't be decided whether it breaks.
    Unknown,
    Feature,
    Fix,
}

/// How sure the impact is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Certainty {
    Proven,
    Likely,
}

/// The kinds of change. Ids are stable, and `docs/diff.md` lists each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ChangeRule {
    ParameterRemoved,
    ParameterRenamed,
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
    DefaultChanged,
    ParameterUnread,
    ModelRemoved,
    ModelAdded,
    CrdVersionRemoved,
    HelperRemoved,
    HelperAdded,
    DependencyMajorBump,
    KubeVersionNarrowed,
    KindChanged,
}
