//! Says what rendering checked, and what it did not.

use std::{collections::BTreeSet, fmt, sync::Arc};

use charthouse_core::{selection::abbreviate_list, shorten};
use charthouse_kube::Release;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{cluster::describe_releases, object::Object, problems::Problems};

/// What was rendered and checked.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Coverage {
    /// The number of sets of values that rendered.
    pub(crate) scenarios: usize,
    /// The number of generated sets of values that the package refuses, which is no fault.
    pub(crate) refused_scenarios: usize,
    /// The number of different objects that were checked.
    pub(crate) objects: usize,
    /// The versions of Kubernetes that they were checked for, such as `1.34`.
    pub(crate) kube_versions: Vec<String>,
    /// The kinds whose objects were not checked, because no schema is known for them.
    pub(crate) unchecked_kinds: BTreeSet<String>,
    /// What else was not checked, and why.
    pub(crate) not_checked: Vec<String>,
    #[serde(skip)]
    releases: Vec<Release>,
    #[serde(skip)]
    seen: BTreeSet<(String, String)>,
}

impl Coverage {
    pub(crate) fn nothing(reason: impl fmt::Display) -> Self {
        Self {
            not_checked: vec![reason.to_string()],
            ..Self::default()
        }
    }

    /// Counts one scenario.
    pub(crate) fn add(&mut self, objects: &[&Arc<Object>], releases: &[Release]) {
        self.scenarios += 1;
        if self.releases.is_empty() {
            self.releases = releases.to_vec();
            self.kube_versions = releases.iter().map(Release::to_string).collect();
        }
        let unchecked = Problems::in_any(objects, releases).unchecked;
        // A kind is checked if any scenario has its CRD.
        let is_checked = |kind: &String| self.seen.iter().any(|(_, seen)| seen == kind);
        self.unchecked_kinds
            .extend(unchecked.iter().filter(|kind| !is_checked(kind)).cloned());
        for object in objects
            .iter()
            .filter(|object| !unchecked.contains(object.kind()))
        {
            self.unchecked_kinds.remove(object.kind());
            // One template writes an object under several names, depending on the values.
            let is_new = self
                .seen
                .insert((object.template.clone(), object.kind().to_owned()));
            self.objects += usize::from(is_new || self.scenarios == 1);
        }
    }

    /// Adds what was checked in another chart.
    pub(crate) fn merge(&mut self, other: Self) {
        self.scenarios += other.scenarios;
        self.objects += other.objects;
        self.unchecked_kinds.extend(other.unchecked_kinds);
        self.refused_scenarios += other.refused_scenarios;
        self.not_checked.extend(other.not_checked);
        self.not_checked.sort();
        self.not_checked.dedup();
        if other.releases.len() > self.releases.len() {
            (self.releases, self.kube_versions) = (other.releases, other.kube_versions);
        }
    }

    /// Returns what was checked, unless nothing was.
    pub(crate) fn checked(&self) -> Option<String> {
        let plural = |count| if count == 1 { "" } else { "s" };
        let (scenarios, objects) = (self.scenarios, self.objects);
        let source = match scenarios {
            0 => return None,
            1 => String::new(),
            _ => format!(" in {scenarios} scenarios"),
        };
        Some(format!(
            "{objects} object{}{source}, for {}",
            plural(objects),
            describe_releases(&self.releases)
        ))
    }

    /// Returns what was not checked, unless everything was.
    pub(crate) fn unchecked(&self) -> Option<String> {
        let kinds = (!self.unchecked_kinds.is_empty()).then(|| {
            format!(
                "{} (no schema)",
                abbreviate_list(self.unchecked_kinds.iter().map(|kind| shorten(kind, 60)))
            )
        });
        let refused = match self.refused_scenarios {
            0 => None,
            1 => Some("1 generated scenario that is refused".to_owned()),
            count => Some(format!("{count} generated scenarios that are refused")),
        };
        let parts = Vec::from_iter(
            kinds
                .into_iter()
                .chain(refused)
                .chain(self.not_checked.iter().cloned()),
        );
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
