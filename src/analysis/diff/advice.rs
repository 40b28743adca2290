//! What a user has to do about a change.

use super::{Change, ChangeRule, Exception, Impact};

impl Change {
    /// Returns what a user whom the change affects has to do, or `None` if there is nothing.
    pub(crate) fn advice(&self) -> Option<&'static str> {
        use ChangeRule::*;
        Some(match self.rule {
            _ if self.exception == Some(Exception::LeftInCluster) => {
                "Helm leaves it in your cluster; in a new one, install it yourself"
            }
            _ if matches!(self.impact, Impact::Fix | Impact::Feature) => return None,
            _ if self.exception == Some(Exception::StillRead) => {
                "keep it, and look up which other values it now depends on"
            }
            CrdVersionRemoved | ModelRemoved => "migrate your own objects that use it first",
            _ if self.is_in_named_model() => {
                "check your own objects of this kind against the new schema"
            }
            ParameterRenamed => "move the value to its new key",
            ParameterIgnored | ParameterUnread | ParameterRemoved => {
                "nothing was found that has the same effect; see the new version's documentation"
            }
            RequirementAdded => "set it",
            TypeChanged => "rewrite the value in its new form",
            EnumNarrowed | BoundTightened | PatternChanged | ConstraintAdded => {
                "change the value if it breaks the new rule"
            }
            ObjectClosed => "remove or correct any key there that the new version doesn't document",
            SchemaUndecided => "validate your values against the new version",
            ImmutableFieldChanged => {
                "delete the object before you upgrade; `kubectl delete --cascade=orphan` keeps its pods running"
            }
            ResourceRemoved => {
                "move its data and its clients first, or keep it with the annotation `helm.sh/resource-policy: keep`"
            }
            RenderRefused | ResourceRefused => {
                "change your values as the message says, or stay on the old version"
            }
            KubeVersionNarrowed => "check the version of your cluster",
            DependencyMajorBump => "read the dependency's own upgrade notes",
            HelperRemoved => "stop calling it from your templates",
            KindChanged => "install it as a new package, since it is used in another way",
            ParameterAdded | ConstraintRelaxed | DefaultChanged | ModelAdded | HelperAdded
            | RenderUndecided => return None,
        })
    }
}
