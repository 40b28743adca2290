//! Finds the dependencies that the target branch can't supply: on the registry's published branch,
//! or at their publishers.

use std::collections::{HashMap, hash_map::Entry};

use anyhow::Result;
use charthouse_core::{Blob, Dependency, Finding, Rule, Version, VersionId};

use super::{
    subcharts::{RemoteCharts, pack},
    target::Target,
};
use crate::{
    authoring::{
        author::{VendorOptions, Workspace},
        upstream::Upstream,
    },
    package::{Requirement, embed::SubchartSource},
    registry::admission::WorkspaceSource,
};

/// Downloads other publishers' charts. Each is downloaded once, however often the push is tried.
pub(super) struct Downloads<'a> {
    options: &'a VendorOptions,
    upstreams: HashMap<String, Upstream>,
    /// The archives by repository, name, and the version or range that was asked for.
    archives: HashMap<[String; 3], (Version, Blob)>,
}

impl<'a> Downloads<'a> {
    pub(super) fn new(options: &'a VendorOptions) -> Self {
        Self {
            options,
            upstreams: HashMap::new(),
            archives: HashMap::new(),
        }
    }

    /// `workspace` is the registry whose `mirrors` apply.
    fn get(&mut self, requirement: &Requirement, workspace: &Workspace) -> Result<(Version, Blob)> {
        let Dependency {
            name,
            range,
            repository,
            ..
        } = &requirement.dependency;
        let exact = requirement.locked.as_ref().or(range.exact());
        let wanted = exact.map_or_else(|| range.to_string(), Version::to_string);
        let vacant = match self
            .archives
            .entry([repository.clone(), name.clone(), wanted])
        {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(vacant) => vacant,
        };
        let upstream = match self.upstreams.entry(repository.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                let options = self.options;
                let access = workspace.with_mirrors(&options.access, &options.mirrors)?;
                let url = options.address_of(&requirement.dependency, workspace, &access)?;
                vacant.insert(Upstream::open(&url, access)?)
            }
        };
        let version = match exact {
            Some(version) => version.clone(),
            None => upstream.select(name, range, None)?,
        };
        let archive = upstream.archive(name, &version)?;
        Ok(vacant.insert((version, archive)).clone())
    }
}

/// Supplies what one branch of the registry is missing.
pub(super) struct MissingCharts<'a, 'b> {
    pub(super) id: &'a VersionId,
    pub(super) target: &'a Target<'a>,
    pub(super) downloads: &'a mut Downloads<'b>,
    /// A finding for each `file://` dependency that is neither on this machine nor in the registry.
    pub(super) absent_folders: &'a mut Vec<Finding>,
}

impl RemoteCharts for MissingCharts<'_, '_> {
    fn find(&mut self, requirement: &Requirement) -> Result<Option<(Version, Blob)>> {
        let find_in = |workspace: &Workspace| {
            let registry = workspace.registry();
            let mut source = WorkspaceSource {
                validator: registry.validator(),
                id: self.id,
            };
            source.find(requirement).ok()
        };
        if find_in(&self.target.workspace).is_some() {
            return Ok(None);
        }
        let published = self.target.published_elsewhere()?;
        if let Some(subchart) = published.and_then(find_in) {
            let archive = pack(&self.id.name, &subchart.files)?;
            return Ok(Some((subchart.version.clone(), archive)));
        }
        // The registry's own server has nothing that its git history lacks, and the check explains
        // what is missing there.
        let repository = &requirement.dependency.repository;
        let is_own = [Some(&self.target.workspace), published]
            .into_iter()
            .flatten()
            .any(|workspace| {
                workspace
                    .timeline
                    .own_repository_since(repository)
                    .is_some()
            });
        if repository.starts_with("file://") {
            let name = &requirement.dependency.name;
            self.absent_folders.push(requirement.finding(
                Rule::DependencyMissing,
                format!("the chart's folder {repository} was not found, and the registry has no {name} to use instead"),
                "correct the path, or check that folder out before you publish",
            ));
            return Ok(None);
        }
        if is_own {
            return Ok(None);
        }
        self.downloads
            .get(requirement, published.unwrap_or(&self.target.workspace))
            .map(Some)
    }
}
