//! The fields with which a form for a chart's values describes the user's release and cluster.

use askama::Template;
use charthouse_core::{Name, shorten};

use super::Site;
use crate::{
    analysis::install::Cluster,
    api::{ClusterQuery, Problem},
};

/// The name, the label and the placeholder of each field.
const FIELDS: [[&str; 3]; 4] = [
    ["release", "Release name", "release"],
    ["namespace", "Namespace", "default"],
    ["kube", "Kubernetes version", "all recent ones"],
    [
        "apis",
        "Additional APIs, with commas",
        "monitoring.coreos.com/v1",
    ],
];
const MAX_FIELD_CHARS: usize = 2000;

#[derive(Template)]
#[template(path = "cluster_fields.html")]
pub(super) struct ClusterFields<'a> {
    pub(super) site: Site<'a>,
    /// The browser keeps what was entered for each type.
    pub(super) type_name: &'a Name,
}

impl ClusterFields<'_> {
    fn is_filled_in(&self) -> bool {
        (FIELDS.iter()).any(|[name, ..]| self.site.field(name).is_some())
    }
}

/// Returns the cluster that the request's fields describe.
pub(super) fn requested_cluster(site: Site<'_>) -> Result<Cluster, Problem> {
    let field = |name| Some(site.field(name)?.replace(char::is_whitespace, ""));
    let [release, namespace, kube, apis] = FIELDS.map(|[name, ..]| field(name));
    let query = ClusterQuery {
        release,
        namespace,
        kube,
        apis,
    };
    query.cluster()
}
