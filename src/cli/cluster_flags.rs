//! The flags that say where a chart is installed. They mean what they mean to `helm template`.

use charthouse_gotemplate::{InvalidKubeVersion, KubeVersion};

use crate::analysis::install::Cluster;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Helm charts")]
pub(super) struct ClusterFlags {
    /// The namespace of the release [default: default]
    #[arg(short, long)]
    namespace: Option<String>,

    /// The cluster's version of Kubernetes, which templates see and the chart's `kubeVersion` must allow
    #[arg(long, value_name = "VERSION", value_parser = kube_version)]
    kube_version: Option<GivenVersion>,

    /// Add these to `.Capabilities.APIVersions`, such as monitoring.coreos.com/v1
    #[arg(short, long, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,
}

#[derive(clap::Args, Default, PartialEq)]
pub(super) struct ReleaseFlags {
    /// The name of the release [default: release]
    #[arg(long, help_heading = "Helm charts")]
    name: Option<String>,

    #[command(flatten)]
    cluster: ClusterFlags,
}

/// An empty value, as from an unset variable in a script, means the default.
#[derive(Clone, PartialEq)]
struct GivenVersion(Option<KubeVersion>);

fn kube_version(text: &str) -> Result<GivenVersion, InvalidKubeVersion> {
    (!text.is_empty())
        .then(|| text.parse())
        .transpose()
        .map(GivenVersion)
}

impl ClusterFlags {
    pub(super) fn cluster(self, release: Option<String>) -> Cluster {
        let version = self.kube_version.and_then(|given| given.0);
        Cluster::new(release, self.namespace, version, self.api_versions)
    }
}

impl ReleaseFlags {
    pub(super) fn cluster(self) -> Cluster {
        self.cluster.cluster(self.name)
    }
}
