//! Picks the checks for an object by its `apiVersion` and `kind`.

use serde_json::Value;

use crate::apis::{self, Api, is_built_in_group};
use crate::custom::CustomResources;
use crate::node::Node;
use crate::problem::{Problem, ProblemKind};
use crate::release::Release;
use crate::report::{Report, closest};
use crate::types::Struct;
use crate::{rules, structure};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Validation {
    /// No schema is known: a custom resource without its CRD, or an old API that an old release
    /// serves.
    Unchecked,
    /// The release doesn't serve this built-in `apiVersion`, though another release does, or it is
    /// off by default.
    NotServed {
        /// This is `None` if the API is newer than the release, or off by default.
        removed_in: Option<Release>,
        /// Another `apiVersion` for the same kind.
        replacement: Option<&'static str>,
    },
    /// The problems, of which there are at most 100.
    Checked(Vec<Problem>),
}

/// Says what the API server of `release` would answer if Helm installed `object`. A release without
/// schemas uses the nearest one that has them.
pub fn validate(object: &Value, release: Release, custom: &CustomResources) -> Validation {
    let mut report = Report::new(object, release);
    let object = Node::new(object);
    if !object.value().is_object() {
        report.wrong_type(object, "a map");
        return Validation::Checked(report.into_problems());
    }
    let [api_version, kind] = ["apiVersion", "kind"].map(|name| {
        let node = object.get(name);
        if node.text().is_none() {
            report.wrong_type(node, "a string");
        }
        node.text()
    });
    let (Some(api_version), Some(kind)) = (api_version, kind) else {
        return Validation::Checked(report.into_problems());
    };
    let group = apis::group_of(api_version);
    if let Some(api) = apis::find(api_version, kind) {
        if !api.is_served_by(release) {
            let last = api
                .served
                .and_then(|span| span.last)
                .filter(|last| *last < release);
            return Validation::NotServed {
                removed_in: last.map(|last| Release(last.0 + 1)),
                replacement: api.replacement(release),
            };
        }
        let Some(schema) = api.type_name.and_then(Struct::named) else {
            return Validation::Unchecked;
        };
        structure::check(
            &mut report,
            object,
            schema,
            &rules::unchecked_parts(object, api, release),
        );
        // The rules would take a value of the wrong type for an absent one.
        if !report.has(ProblemKind::WrongType) {
            rules::check(&mut report, object, api);
        }
    } else if let Some(definition) = custom.find(group, kind) {
        definition.check(&mut report, object);
        if !report.has(ProblemKind::WrongType) {
            rules::check_custom_metadata(&mut report, object, definition.is_namespaced());
        }
    } else if is_built_in_group(group)
        || !group.contains('.')
        || is_misspelled(group, kind, release)
    {
        // The group of a custom resource always has a dot.
        report_unknown_api(&mut report, object, api_version, kind);
    } else {
        // Whatever its schema is, the metadata has to be decoded.
        if let Some(schema) = Struct::named("meta.v1.ObjectMeta") {
            structure::check_decodable(&mut report, object.get("metadata"), schema);
        }
        if report.is_empty() {
            return Validation::Unchecked;
        }
    }
    Validation::Checked(report.into_problems())
}

/// Returns whether `group` is at most two letters from the built-in group that has `kind`.
fn is_misspelled(group: &str, kind: &str, release: Release) -> bool {
    let served = apis::with_kind(kind).filter(|api| api.is_served_by(release));
    served.map(Api::group).any(|known| {
        known.len().abs_diff(group.len()) <= 2 && strsim::osa_distance(known, group) <= 2
    })
}

fn report_unknown_api(report: &mut Report, object: Node, api_version: &str, kind: &str) {
    let release = report.release;
    let group = apis::group_of(api_version);
    let rank = |api: &&Api| {
        (
            api.is_served_by(release),
            api.group() == group,
            api.api_version,
        )
    };
    if let Some(api) = apis::with_kind(kind).max_by_key(rank) {
        let help = format!("did you mean `{}`?", api.api_version);
        return report.invalid(
            object.get("apiVersion"),
            format_args!("which has no {kind}"),
            help,
        );
    }
    let kinds = apis::all()
        .filter(|api| api.group() == group)
        .map(|api| api.kind);
    let help = match closest(kind, kinds) {
        Some(kind) => format!("did you mean `{kind}`?"),
        None => "check the spelling of `kind` and `apiVersion`".to_owned(),
    };
    report.invalid(
        object.get("kind"),
        "which this `apiVersion` doesn't have",
        help,
    );
}
