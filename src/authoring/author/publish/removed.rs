//! Refuses a chart that would bring a removed version back as one of its subcharts.

use anyhow::{Result, ensure};
use charthouse_core::{Files, Name, State, VersionId};

use super::target::Target;
use crate::{authoring::author::Workspace, package::declared_subcharts};

pub(super) fn is_removed(workspace: &Workspace, id: &VersionId) -> bool {
    let registry = workspace.registry();
    (workspace.history(&id.name)).is_some_and(|history| history.removed.contains_key(&id.version))
        || (workspace.timeline.version(id))
            .is_some_and(|committed| registry.state(committed) == State::Removed)
}

/// Fails if `files` has a copy of a version that the target or the published branch has removed.
/// Another publisher's chart may have the same name and number.
pub(super) fn refuse_removed_subcharts(files: &Files, target: &Target<'_>) -> Result<()> {
    for subchart in declared_subcharts(files) {
        let Ok(name) = Name::for_imported(&subchart.name) else {
            continue;
        };
        let (id, repository) = (
            VersionId::new(&name, &subchart.version),
            &subchart.repository,
        );
        let registries = [Some(&target.workspace), target.published_elsewhere()?];
        for workspace in registries.into_iter().flatten() {
            let is_own = repository.starts_with("file://")
                || workspace.timeline.identity.matches_repository(repository);
            ensure!(
                !(is_own && is_removed(workspace, &id)),
                "it embeds {id}, which was removed from the registry; delete what caused the removal from {name}, and give it a new version"
            );
        }
    }
    Ok(())
}
