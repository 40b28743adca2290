//! The flags of `render` that only apply to a chart. They mean what they mean to `helm template`.

use super::cluster_flags::ClusterFlags;
use crate::analysis::render::ChartSettings;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Helm charts")]
pub(super) struct ChartFlags {
    #[command(flatten)]
    cluster: ClusterFlags,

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

impl ChartFlags {
    pub(super) fn settings(self) -> ChartSettings {
        ChartSettings {
            is_upgrade: self.is_upgrade,
            include_crds: self.include_crds,
            hooks: !self.no_hooks,
            show_only: self.show_only,
            source_map: self.source_map,
            ..self.cluster.cluster(None).settings.chart
        }
    }
}
