//! The built-in kinds, and the releases that serve them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use crate::release::{Release, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Namespaced,
    Cluster,
    /// A kind such as `Scale`, which the server lists but which no manifest can create.
    Subresource,
}

/// One kind in one `apiVersion`.
pub(crate) struct Api {
    pub(crate) api_version: &'static str,
    pub(crate) kind: &'static str,
    /// This is `None` if the API is off by default in every release.
    pub(crate) served: Option<Span>,
    pub(crate) scope: Scope,
    pub(crate) type_name: Option<&'static str>,
}

impl Api {
    fn parse(line: &'static str) -> Option<Self> {
        let mut words = line.split(' ');
        Some(Self {
            api_version: words.next()?,
            kind: words.next()?,
            served: Span::parse(words.next()?),
            scope: match words.next()? {
                "namespaced" => Scope::Namespaced,
                "cluster" => Scope::Cluster,
                _ => Scope::Subresource,
            },
            type_name: words.next(),
        })
    }

    pub(crate) fn group(&self) -> &'static str {
        group_of(self.api_version)
    }

    pub(crate) fn is_served_by(&self, release: Release) -> bool {
        self.served.is_some_and(|span| span.contains(release))
    }

    /// The best other `apiVersion` for this kind, preferably one that `release` serves.
    pub(crate) fn replacement(&self, release: Release) -> Option<&'static str> {
        let group = current_group(self.group(), self.kind);
        let is_current = |api: &Api| api.served.is_some_and(|span| span.last.is_none());
        let has_a_future = |api: &Api| {
            api.served
                .is_some_and(|span| span.last.is_none_or(|last| release <= last))
        };
        with_kind(self.kind)
            .filter(|api| current_group(api.group(), api.kind) == group)
            .filter(|api| api.api_version != self.api_version && has_a_future(api))
            .max_by_key(|api| {
                let first = api.served.and_then(|span| span.first);
                (
                    api.is_served_by(release),
                    is_current(api),
                    first,
                    api.api_version,
                )
            })
            .map(|api| api.api_version)
    }
}

static APIS: LazyLock<Vec<Api>> = LazyLock::new(|| {
    include_str!("../data/apis.txt")
        .lines()
        .filter_map(Api::parse)
        .collect()
});

static BY_KIND: LazyLock<HashMap<&str, Vec<&Api>>> = LazyLock::new(|| {
    let mut by_kind: HashMap<_, Vec<_>> = HashMap::new();
    for api in all() {
        by_kind.entry(api.kind).or_default().push(api);
    }
    by_kind
});

/// Every API that a manifest can use in some release.
pub(crate) fn all() -> impl Iterator<Item = &'static Api> {
    APIS.iter().filter(|api| api.scope != Scope::Subresource)
}

pub(crate) fn with_kind(kind: &str) -> impl Iterator<Item = &'static Api> + use<> {
    BY_KIND.get(kind).into_iter().flatten().copied()
}

pub(crate) fn find(api_version: &str, kind: &str) -> Option<&'static Api> {
    with_kind(kind).find(|api| api.api_version == api_version)
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Returns `group`, or for `extensions` the group that `kind` moved to.
pub(crate) fn current_group<'a>(group: &'a str, kind: &str) -> &'a str {
    match (group, kind) {
        ("extensions", "DaemonSet" | "Deployment" | "ReplicaSet") => "apps",
        ("extensions", "Ingress" | "NetworkPolicy") => "networking.k8s.io",
        ("extensions", "PodSecurityPolicy") => "policy",
        _ => group,
    }
}

/// Whether `group` is part of Kubernetes itself. The core group is `""`.
pub fn is_built_in_group(group: &str) -> bool {
    static GROUPS: LazyLock<HashSet<&str>> = LazyLock::new(|| all().map(Api::group).collect());
    GROUPS.contains(group)
}

impl Release {
    /// What Helm's `.Capabilities.APIVersions` holds on a default cluster, such as `apps/v1` and
    /// `apps/v1/Deployment`.
    pub fn api_versions(self) -> Vec<String> {
        let served = APIS.iter().filter(|api| api.is_served_by(self));
        let versions: BTreeSet<_> = served.clone().map(|api| api.api_version).collect();
        let kinds = served.map(|api| format!("{}/{}", api.api_version, api.kind));
        versions
            .into_iter()
            .map(str::to_owned)
            .chain(kinds)
            .collect()
    }
}
