//! The result of a comparison: the changes, their classification, and the version bump they imply.

use std::collections::BTreeSet;

use charthouse_schema_diff::{Certainty, ChangeKind, Impact, SchemaChange};
use charthouse_syntax::schema::{Violation, ViolationKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    analysis::{install::ValuePath, render::Place},
    package::model::PARAMETERS_MODEL_ID,
};

/// The differences between two versions.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Diff {
    /// The smallest version bump that covers all the changes.
    pub(crate) required_bump: Bump,
    /// The changes, with the most severe first.
    pub(crate) changes: Vec<Change>,
    /// The number of sets of values for which both versions were rendered. Only charts are rendered.
    #[serde(default)]
    pub(crate) scenarios: usize,
}

/// The part of a semantic version number that a release increments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Bump {
    Patch,
    Minor,
    Major,
}

/// One difference between two versions that can affect their users.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Change {
    pub(crate) rule: ChangeRule,
    /// The id of the model that changed, if the change belongs to a model.
    pub(crate) model: Option<String>,
    /// The path of the parameter in its model, or the name of whatever else changed.
    pub(crate) path: String,
    pub(crate) impact: Impact,
    pub(crate) certainty: Certainty,
    pub(crate) message: String,
    /// Values that show the change, confirmed against both versions.
    pub(crate) witness: Option<Value>,
    /// The new path of a renamed parameter, if rendering has proven it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) replacement: Option<String>,
    /// What to do about it. It is only given in a comparison for a user's values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) help: Option<String>,
    /// Where the new version's templates cause it, followed by the calls that lead there.
    #[serde(skip)]
    pub(crate) chain: Vec<Place>,
    /// Whether it is a fault of the new version, which a higher number would not make right.
    #[serde(skip)]
    pub(crate) is_fault: bool,
    #[serde(skip)]
    pub(crate) exception: Option<Exception>,
}

/// Why the usual advice for a change's rule would be wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Exception {
    /// An ignored value is still read, so it may work together with other values.
    StillRead,
    /// A removed CRD was in `crds/`, and Helm never deletes those.
    LeftInCluster,
}

/// The kind of a change. These ids are stable, and `docs/reference/check.md` describes each one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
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
    ImmutableFieldChanged,
    RenderRefused,
    ResourceRefused,
    ResourceRemoved,
    ParameterIgnored,
    RenderUndecided,
}

impl Diff {
    /// Sorts and deduplicates `changes`, and computes the bump that they require. Of equally severe
    /// changes, those that most users will meet come first.
    pub(crate) fn new(mut changes: Vec<Change>, scenarios: usize) -> Self {
        changes.sort_by_cached_key(|change| {
            (
                change.impact,
                change.certainty,
                change.rarity(),
                change.model.clone(),
                change.path.clone(),
                change.rule,
            )
        });
        let mut seen = BTreeSet::new();
        changes.retain(|change| {
            seen.insert((
                change.model.clone(),
                change.path.clone(),
                change.rule,
                change.message.clone(),
            ))
        });
        Self {
            required_bump: changes
                .iter()
                .map(Change::required_bump)
                .max()
                .unwrap_or(Bump::Patch),
            changes,
            scenarios,
        }
    }

    /// Returns the position of the change that `other`, which was found for one user's values, is
    /// a case of.
    pub(crate) fn position_of(&self, other: &Change) -> Option<usize> {
        let candidates = self.changes.iter().enumerate().filter(|(_, change)| {
            let is_same = change.rule == other.rule && change.path == other.path;
            let covers = change.impact == Impact::Breaking
                && change.model.is_some()
                && !change.path.is_empty()
                && is_within(&other.path, &change.path);
            change.model == other.model && (is_same || covers)
        });
        let closest =
            candidates.max_by_key(|(_, change)| (change.path.len(), change.rule == other.rule));
        closest.map(|(position, _)| position)
    }
}

impl Change {
    /// Creates a proven change that belongs to no model. Its message is the path followed by
    /// `description`.
    pub(super) fn new(rule: ChangeRule, path: &str, impact: Impact, description: String) -> Self {
        Self {
            rule,
            model: None,
            path: path.to_owned(),
            impact,
            certainty: Certainty::Proven,
            message: match path {
                "" => description,
                _ => format!("`{path}` {description}"),
            },
            witness: None,
            replacement: None,
            help: None,
            chain: Vec::new(),
            is_fault: false,
            exception: None,
        }
    }

    /// Creates the change that stands for whatever could not be rendered.
    pub(super) fn undecided(reason: impl std::fmt::Display) -> Self {
        let message = format!("the output could not be fully compared, because {reason}");
        Self::new(ChangeRule::RenderUndecided, "", Impact::Unknown, message).likely()
    }

    /// Creates the change for a user's value at `path` that the new schema rejects.
    pub(super) fn of_violation(path: &str, violation: &Violation) -> Self {
        let rule = match violation.kind {
            ViolationKind::Missing => ChangeRule::RequirementAdded,
            ViolationKind::Unknown => ChangeRule::ParameterRemoved,
            ViolationKind::Type => ChangeRule::TypeChanged,
            ViolationKind::Other => ChangeRule::ConstraintAdded,
        };
        Self {
            path: path.to_owned(),
            help: Some(violation.help.clone()),
            ..Self::new(rule, "", Impact::Breaking, violation.message.clone()).in_parameters()
        }
    }

    pub(super) fn with_witness(self, witness: Value) -> Self {
        Self {
            witness: Some(witness),
            ..self
        }
    }

    /// Returns whether it concerns the package's own parameters.
    pub(crate) fn is_about_parameters(&self) -> bool {
        self.model.as_deref() == Some(PARAMETERS_MODEL_ID)
    }

    /// Returns whether it concerns a CRD or a KCL schema.
    pub(crate) fn is_in_named_model(&self) -> bool {
        self.model.is_some() && !self.is_about_parameters()
    }

    pub(super) fn in_parameters(self) -> Self {
        self.in_model(PARAMETERS_MODEL_ID)
    }

    pub(super) fn likely(self) -> Self {
        Self {
            certainty: Certainty::Likely,
            ..self
        }
    }

    pub(super) fn in_model(self, model: &str) -> Self {
        Self {
            model: Some(model.to_owned()),
            ..self
        }
    }

    /// Ranks the change by how few users it is likely to affect.
    fn rarity(&self) -> (u8, usize) {
        use ChangeRule::*;
        let needed = self
            .witness
            .as_ref()
            .map(|witness| ValuePath::leaves(witness).len());
        let class = match self.rule {
            _ if self.is_in_named_model() => return (6, 0),
            _ if self.exception == Some(Exception::StillRead) => return (3, 1),
            _ if needed == Some(0) => 0,
            KindChanged | RequirementAdded => 0,
            ImmutableFieldChanged | ResourceRemoved | ResourceRefused | RenderRefused => 1,
            ParameterIgnored | ParameterRenamed => return (2, 0),
            ParameterRemoved | ParameterUnread => return (3, 0),
            ObjectClosed => return (5, 0),
            _ => return (4, 0),
        };
        (class, needed.unwrap_or(0))
    }

    /// Returns the smallest version bump that covers this change.
    pub(crate) fn required_bump(&self) -> Bump {
        match (self.impact, self.certainty) {
            (Impact::Breaking, Certainty::Proven) => Bump::Major,
            (Impact::Fix, _) => Bump::Patch,
            _ => Bump::Minor,
        }
    }

    /// Returns the message, prefixed with the model's id unless the model is the package's own
    /// parameters or the message already names it.
    pub(crate) fn summary(&self) -> String {
        match self.model.as_deref() {
            Some(id) if id != PARAMETERS_MODEL_ID && id != self.path => {
                format!("in {id}, {}", self.message)
            }
            _ => self.message.clone(),
        }
    }
}

impl From<SchemaChange> for Change {
    fn from(change: SchemaChange) -> Self {
        let rule = match change.kind {
            ChangeKind::ParameterRemoved => ChangeRule::ParameterRemoved,
            ChangeKind::ParameterAdded => ChangeRule::ParameterAdded,
            ChangeKind::TypeChanged => ChangeRule::TypeChanged,
            ChangeKind::RequirementAdded => ChangeRule::RequirementAdded,
            ChangeKind::EnumNarrowed => ChangeRule::EnumNarrowed,
            ChangeKind::BoundTightened => ChangeRule::BoundTightened,
            ChangeKind::PatternChanged => ChangeRule::PatternChanged,
            ChangeKind::ObjectClosed => ChangeRule::ObjectClosed,
            ChangeKind::ConstraintAdded => ChangeRule::ConstraintAdded,
            ChangeKind::ConstraintRelaxed => ChangeRule::ConstraintRelaxed,
            ChangeKind::SchemaUndecided => ChangeRule::SchemaUndecided,
        };
        let description = match change.path.is_empty() {
            true => format!("the top level {}", change.description),
            false => change.description,
        };
        Self {
            certainty: change.certainty,
            witness: change.witness,
            ..Self::new(rule, &change.path, change.impact, description)
        }
    }
}

impl std::fmt::Display for Bump {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Patch => "patch",
            Self::Minor => "minor",
            Self::Major => "major",
        })
    }
}

/// Returns whether the parameter `path` is `ancestor` or one of its descendants.
pub(crate) fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor)
        .is_some_and(|rest| ancestor.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']))
}
