//! Reads a chart's folder that another chart names as a `file://` dependency.

use charthouse_core::{Finding, Folder, Kind, Version};

use super::{
    chart::ChartReader,
    manifest::{self, CHART, Manifest, Role},
};
use crate::package::{FindingCache, Package};

/// Returns whether [`identify_chart`] needs the file at `path`.
pub(crate) fn is_chart_manifest(path: &str) -> bool {
    manifest::FILES.contains(&path)
}

/// Returns the name and the version of the chart in `folder`, or `None` if it is not a chart.
pub(crate) fn identify_chart(folder: &Folder) -> Result<Option<(String, Version)>, Box<Finding>> {
    let unread = (folder.findings.iter()).filter(|finding| ["", CHART].contains(&&*finding.path));
    let mut findings = unread.cloned().collect();
    match Manifest::read(&folder.files, Role::Subchart, &mut findings) {
        Some(manifest) => Ok(Some((manifest.name, manifest.version))),
        None => (findings.into_iter().next()).map_or(Ok(None), |finding| Err(finding.into())),
    }
}

/// Reads the files that `helm dependency update` would package from `folder`.
pub(crate) fn read_dependency_folder(folder: &Folder, cache: &FindingCache) -> Package {
    Package {
        kind: Some(Kind::Helm),
        ..ChartReader::new(folder, cache).read_folder(Role::Subchart)
    }
}
