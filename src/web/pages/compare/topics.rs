//! The headings under which the upgrade guide lists like changes.

use charthouse_core::Kind;

use crate::analysis::diff::{Change, ChangeRule, Exception, Impact};

/// What like changes have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Topic {
    pub(super) title: &'static str,
    /// What to do about each of them, as a sentence.
    pub(super) advice: Option<String>,
    /// How many of them show before the reader asks for the rest.
    pub(super) visible: usize,
}

impl Topic {
    pub(super) fn of(change: &Change, kind: Option<Kind>) -> Self {
        use ChangeRule::*;
        let is_chart = kind == Some(Kind::Helm);
        let is_in_crd = is_chart && change.is_in_named_model();
        let title = match change.rule {
            CrdVersionRemoved | ModelRemoved if is_chart => "CRDs that are gone",
            CrdVersionRemoved | ModelRemoved => "Schemas that are gone",
            ModelAdded if is_chart => "New CRDs",
            ModelAdded => "New schemas",
            _ if is_in_crd => "Changes to CRDs",
            ParameterRenamed => "Values that have moved",
            _ if change.exception == Some(Exception::StillRead) => {
                "Values that now depend on others"
            }
            ParameterIgnored | ParameterUnread => "Values that no longer have an effect",
            ParameterRemoved => "Values that are gone",
            ParameterAdded => "New values",
            RequirementAdded => "Values that are now required",
            TypeChanged => "Values that have another type",
            EnumNarrowed | BoundTightened | PatternChanged | ConstraintAdded => "Stricter rules",
            ObjectClosed => "Unknown keys that are now refused",
            ConstraintRelaxed => "Looser rules",
            DefaultChanged => "Changed defaults",
            SchemaUndecided | RenderUndecided => "What could not be compared",
            HelperRemoved => "Helpers that are gone",
            HelperAdded => "New helpers",
            DependencyMajorBump => "Dependencies with a new major version",
            KubeVersionNarrowed => "Kubernetes versions",
            KindChanged => "The kind of package",
            ImmutableFieldChanged => "Objects that Kubernetes can't update",
            RenderRefused => "Values that no longer render",
            ResourceRefused => "Objects that Kubernetes refuses",
            ResourceRemoved => "Objects that the chart no longer has",
        };
        let for_all_users = match change.rule {
            _ if is_in_crd || change.impact == Impact::Feature || change.exception.is_some() => {
                None
            }
            DefaultChanged => Some("if you rely on an old default, set it yourself"),
            ParameterIgnored | ParameterUnread | ParameterRemoved
                if change.impact != Impact::Fix =>
            {
                Some(
                    "remove it, and look among the moved values and in the notes for what replaces it",
                )
            }
            _ => None,
        };
        let advice = (change.help.as_deref())
            .or(for_all_users)
            .or(change.advice());
        Self {
            title,
            advice: advice.map(as_sentence),
            visible: match change.rule {
                _ if is_in_crd => 2,
                ParameterRenamed | DefaultChanged => 20,
                _ if change.impact == Impact::Feature => 5,
                _ => 8,
            },
        }
    }
}

fn as_sentence(advice: &str) -> String {
    let mut characters = advice.trim_end_matches(['.', '?']).chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    let end = if advice.ends_with('?') { '?' } else { '.' };
    first.chain(characters).chain([end]).collect()
}
