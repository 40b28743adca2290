//! Bringing records up to this build. What a record says of a version's manifest depends on the
//! build that read it, while its archive never changes.

use anyhow::Result;

use crate::{
    admission::distinct_dependencies,
    domain::{Files, Kind},
    history::Folder,
    package::{self, Memo},
    store::{Record, Store},
};

/// Reads again how each version spells its number, and what each KCL module depends on. A chart's
/// dependencies are left as they are, since they were pinned for good.
pub(super) fn reread(store: &mut Store) -> Result<()> {
    store.fill_in_spellings()?;
    let memo = Memo::default();
    let reread = |record: &Record, files: Files| {
        let faults = Vec::new();
        let package = package::read(&record.id, Folder { files, faults }, &memo);
        let dependencies = distinct_dependencies(package.requirements);
        let folder = &record.origin.as_ref()?.folder;
        let findings = package.findings.into_iter();
        (dependencies != record.dependencies).then(|| Record {
            dependencies,
            findings: (findings.map(|it| it.within(folder).about(&record.id))).collect(),
            ..record.clone()
        })
    };
    let has_dependencies = |it: &Record| it.kind == Some(Kind::Kcl) && !it.dependencies.is_empty();
    store.amend(has_dependencies, reread)
}
