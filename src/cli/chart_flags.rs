//! The flags of `render` that only apply to a chart. They mean what they mean to `helm template`.

use charthouse_gotemplate::{Capabilities, InvalidKubeVersion, KubeVersion};

use crate::analysis::render::ChartSettings;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Helm charts")]
pub(super) struct ChartFlags {
    /// The namespace of the release [default: default]
    #[arg(short, long)]
    namespace: Option<String>,

    /// The version of Kubernetes that templates see, and that the chart's `kubeVersion` must allow
    #[arg(long, value_name = "VERSION", default_value_t, value_parser = kube_version)]
    kube_version: KubeVersion,

    /// Add these to `.Capabilities.APIVersions`, such as monitoring.coreos.com/v1
    #[arg(short, long, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,

    /// Print the files in crds/ first
    #[arg(long)]
    include_crds: bool,

    /// Leave out hooks, including tests
    #[arg(long)]
    no_hooks: bool,

    /// Set `.Release.IsUpgrade` instead of `.Release.IsInstall`
    #[arg(long)]
    is_upgrade: bool,

    /// Print only the documents from the files that match, such as templates/service.yaml
    #[arg(short, long, value_name = "GLOB")]
    show_only: Vec<String>,

    /// Show which template line wrote each line of output, and the calls that led there
    #[arg(long)]
    source_map: bool,
}

/// An empty value, as from an unset variable in a script, means the default.
fn kube_version(text: &str) -> Result<KubeVersion, InvalidKubeVersion> {
    match text {
        "" => Ok(KubeVersion::default()),
        _ => text.parse(),
    }
}

impl ChartFlags {
    pub(super) fn settings(self) -> ChartSettings {
        let defaults = ChartSettings::default();
        let namespace = self.namespace.filter(|namespace| !namespace.is_empty());
        ChartSettings {
            namespace: namespace.unwrap_or(defaults.namespace),
            capabilities: Capabilities {
                kube_version: self.kube_version,
                api_versions: (self.api_versions.into_iter().filter(|api| !api.is_empty()))
                    .collect(),
            },
            is_upgrade: self.is_upgrade,
            include_crds: self.include_crds,
            hooks: !self.no_hooks,
            show_only: self.show_only,
            source_map: self.source_map,
            ..defaults
        }
    }
}
