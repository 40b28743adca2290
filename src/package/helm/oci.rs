//! Describes a chart as the OCI artifact that Helm expects. These bytes must never change.

use charthouse_core::{Metadata, Name, Version, VersionId};
use serde::Serialize;

use crate::package::kind::OciArtifact;

const CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
pub(super) const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChartConfig<'a> {
    name: &'a Name,
    version: &'a Version,
    #[serde(skip_serializing_if = "str::is_empty")]
    api_version: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    #[serde(rename = "type", skip_serializing_if = "str::is_empty")]
    chart_type: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    app_version: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    kube_version: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    home: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    sources: &'a [String],
}

pub(super) fn artifact(id: &VersionId, metadata: &Metadata) -> OciArtifact {
    let config = serde_json::to_vec(&ChartConfig {
        name: &id.name,
        version: &id.version,
        api_version: &metadata.api_version,
        description: &metadata.description,
        chart_type: &metadata.chart_type,
        app_version: &metadata.app_version,
        kube_version: &metadata.kube_version,
        home: &metadata.home,
        sources: &metadata.sources,
    });
    OciArtifact {
        config_type: CONFIG,
        config: config.expect("strings are always JSON").into(),
        layer_type: CHART,
        ..OciArtifact::standard(id, metadata)
    }
}
