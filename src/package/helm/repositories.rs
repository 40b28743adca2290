//! Reads the `repository` of each dependency, in a chart and in all its subcharts.

use charthouse_core::{Files, Finding, Rule, Version, has_credentials, redact, shorten};

use super::{
    dependency_files::load,
    layout::strip_subchart_prefix,
    manifest::{self, CHART, REQUIREMENTS},
};
use crate::package::builtin_schemas;

/// Reports each address in a manifest or a lock file that has credentials in it.
pub(super) fn check_credentials(files: &Files) -> Vec<Finding> {
    const HELP: &str = "remove them, and log in with `helm repo add`, `helm registry login`, or CHARTHOUSE_UPSTREAM_HOST, _USERNAME and _PASSWORD; if they were pushed, revoke them";
    let mut findings = Vec::new();
    let lists =
        (files.keys()).filter(|path| manifest::FILES.contains(&strip_subchart_prefix(path)));
    for path in lists.map(|path| path.as_str()) {
        let Some(file) = load(files, path, &builtin_schemas::REQUIREMENTS) else {
            continue;
        };
        for (index, dependency) in manifest::dependencies(&file.value).iter().enumerate() {
            if has_credentials(&dependency.repository) {
                let message = format!(
                    "the address {} has credentials in it, which everyone who gets the chart can read",
                    shorten(&redact(&dependency.repository), 200)
                );
                let at = file.position(&format!("/dependencies/{index}/repository"));
                findings
                    .push(Finding::new(Rule::DependencyCredentials, path, message, HELP).at(at));
            }
        }
    }
    findings
}

/// A subchart that its parent lists as a dependency.
pub(crate) struct DeclaredSubchart {
    pub(crate) name: String,
    pub(crate) version: Version,
    pub(crate) repository: String,
}

/// Returns the declared subcharts in a chart's unpacked `files`, at any depth.
pub(crate) fn declared_subcharts(files: &Files) -> Vec<DeclaredSubchart> {
    let read = |path: &str| load(files, path, &builtin_schemas::REQUIREMENTS);
    let subchart = |path: &str| {
        let (charts, _) = path
            .strip_suffix(CHART)?
            .strip_suffix('/')?
            .rsplit_once('/')?;
        let (parent, own) = (charts.strip_suffix("charts")?, read(path)?.value);
        let name = manifest::text(&own["name"]);
        let declared = [REQUIREMENTS, CHART]
            .into_iter()
            .filter_map(|file| read(&format!("{parent}{file}")))
            .flat_map(|file| manifest::dependencies(&file.value))
            .find(|dependency| dependency.name == name)?;
        Some(DeclaredSubchart {
            name,
            version: Version::parse_loosely(&manifest::text(&own["version"])).ok()?,
            repository: declared.repository,
        })
    };
    let manifests = (files.keys()).filter(|path| strip_subchart_prefix(path) == CHART);
    manifests.filter_map(|path| subchart(path)).collect()
}
