//! Updates stored records for this build. A version's archive never changes, but what its record
//! says about the manifest depends on the build that read it.

use anyhow::Result;
use charthouse_core::{Files, Folder, Kind};

use crate::{
    package::{self, FindingCache},
    registry::{
        admission::distinct_dependencies,
        store::{Record, Store},
    },
};

/// Reads each version's short number and each KCL module's dependencies again. A chart's
/// dependencies are left unchanged, because their pins are permanent.
pub(super) fn reread(store: &mut Store) -> Result<()> {
    store.fill_in_short_versions()?;
    let parse_cache = FindingCache::default();
    let reread = |record: &Record, files: Files| {
        let findings = Vec::new();
        let package = package::read(&record.id, Folder { files, findings }, &parse_cache);
        let dependencies = distinct_dependencies(package.requirements);
        let folder = &record.origin.as_ref()?.folder;
        let findings = package.findings.into_iter();
        (dependencies != record.dependencies).then(|| Record {
            dependencies,
            findings: (findings
                .map(|finding| finding.with_path_prefix(folder).for_version(&record.id)))
            .collect(),
            ..record.clone()
        })
    };
    let has_dependencies =
        |record: &Record| record.kind == Some(Kind::Kcl) && !record.dependencies.is_empty();
    store.amend(has_dependencies, reread)
}
