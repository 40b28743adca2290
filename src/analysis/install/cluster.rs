//! The clusters that objects are checked for.

use charthouse_core::{Range, Version};
use charthouse_gotemplate::KubeVersion;
use charthouse_kube::Release;

use crate::analysis::render::RenderSettings;

/// Where a chart is installed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cluster {
    pub(crate) versions: KubeVersions,
    /// These give the name and the namespace of the release, and the cluster's additional APIs.
    pub(crate) settings: RenderSettings,
}

impl Cluster {
    /// Describes a user's cluster and release. Whatever is not given has its default.
    pub(crate) fn new(
        release: Option<String>,
        namespace: Option<String>,
        version: Option<KubeVersion>,
        mut api_versions: Vec<String>,
    ) -> Self {
        let mut settings = RenderSettings::default();
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        settings.release = given(release).unwrap_or(settings.release);
        settings.chart.namespace = given(namespace).unwrap_or(settings.chart.namespace);
        api_versions.retain(|api| !api.is_empty());
        settings.chart.capabilities.api_versions = api_versions;
        settings.chart.capabilities.kube_version = version.clone().unwrap_or_default();
        Self {
            versions: version.map_or(KubeVersions::Supported, KubeVersions::Only),
            settings,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) enum KubeVersions {
    /// Those that have schemas. A chart that allows none of them is checked for older ones.
    #[default]
    Supported,
    /// All whose APIs are known.
    Known,
    /// Those that a registry's settings name.
    Within(Range),
    /// The version of a user's cluster.
    Only(KubeVersion),
}

impl KubeVersions {
    /// Returns each release that matters and that `allows` accepts, oldest first, with the version
    /// that templates see for it.
    pub(crate) fn select(
        &self,
        allows: impl Fn(&KubeVersion) -> bool,
    ) -> Vec<(Release, KubeVersion)> {
        // A range may start or end between the patch versions of a release.
        const PATCHES: [u16; 2] = [0, 99];
        let pick = |release: Release| {
            let is_wanted = |version: &KubeVersion| match self {
                Self::Within(range) => Version::parse_loosely(&version.normalized())
                    .is_ok_and(|version| range.matches(&version)),
                _ => true,
            };
            let mut versions = PATCHES
                .into_iter()
                .map(|patch| KubeVersion::new(release.0, patch));
            Some((
                release,
                versions.find(|version| is_wanted(version) && allows(version))?,
            ))
        };
        match self {
            Self::Only(version) => {
                let minor = u16::try_from(version.minor()).unwrap_or(u16::MAX);
                Vec::from_iter(allows(version).then(|| (Release(minor), version.clone())))
            }
            Self::Known | Self::Within(_) => Release::known().filter_map(pick).collect(),
            Self::Supported => match Vec::from_iter(Release::with_schemas().filter_map(pick)) {
                none if none.is_empty() => Release::known().filter_map(pick).collect(),
                supported => supported,
            },
        }
    }
}

/// Describes sorted releases, as in "Kubernetes 1.31 to 1.33".
pub(crate) fn describe_releases(releases: &[Release]) -> String {
    let runs = releases
        .chunk_by(|a, b| a.0 + 1 == b.0)
        .map(|run| match run {
            [first, .., last] => format!("{first} to {last}"),
            _ => run[0].to_string(),
        });
    format!("Kubernetes {}", Vec::from_iter(runs).join(" and "))
}
