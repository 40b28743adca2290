//! Runs the quality rules on an admitted version.

mod images;
mod references;

use charthouse_core::{Dependency, Finding};

use super::CheckOptions;
use crate::registry::{
    admission::{AdmissionResult, LazyRegistry},
    history::CommittedVersion,
};

/// Returns the quality findings for an admitted version. Admission findings are not included.
pub(super) fn findings(
    registry: &LazyRegistry<'_>,
    committed: &CommittedVersion,
    admission: &AdmissionResult,
    options: &CheckOptions,
) -> Vec<Finding> {
    let Some(package) = &admission.contents else {
        return Vec::new();
    };
    let format = package.format();
    let owners = &registry.timeline.types[&committed.id.name].config.owners;
    let resolve = |dependency: &Dependency| {
        let target = registry.resolve_dependency(dependency).ok()??;
        Some((target.id.clone(), registry.folder(target).files))
    };
    let mut findings = format.review(package, !owners.is_empty());
    findings.extend(format.check_dependency_values(
        package,
        &registry.folder(committed).files,
        &resolve,
    ));
    findings.extend(references::findings(registry, committed, admission));
    if options.online {
        findings.extend(images::findings(format.images(package)));
    }
    let locate = |finding: Finding| {
        finding
            .with_path_prefix(&committed.origin.folder)
            .for_version(&committed.id)
    };
    findings.into_iter().map(locate).collect()
}
