//! Loads the version that an argument names, which may be a reference, a folder or a `.tgz`.

use std::{path::Path, rc::Rc, sync::Arc};

use anyhow::{Result, anyhow, bail};
use charthouse_core::{Dependency, Reference, Version};

use super::CommandContext;
use crate::{
    authoring::author::Workspace,
    client::{self, ClientError, ClientResult, MissingDependency, Purpose, Registry},
    package::{Requirement, ResolvedPackage},
    registry::history,
};

pub(super) enum VersionSource<'a> {
    Disk(&'a Path),
    Registry(Reference),
}

impl<'a> VersionSource<'a> {
    /// Interprets an argument. An existing path takes priority. A reference whose prefix is the
    /// path of a registry, such as `./registry/redis:1.0`, is not treated as a missing file. If
    /// `previous` is a reference, `text` may be just a version of the same type.
    pub(super) fn parse(text: &'a str, previous: Option<&Self>) -> Result<Self> {
        let path = Path::new(text);
        if path.exists() {
            return Ok(Self::Disk(path));
        }
        let reference = text.parse::<Reference>();
        let prefix = reference
            .as_ref()
            .ok()
            .and_then(|reference| reference.registry.as_deref());
        let is_in_registry = prefix
            .filter(|prefix| *prefix != ".")
            .map(Path::new)
            .is_some_and(|root| {
                root.is_file()
                    || history::looks_like_registry_root(root)
                    || root.join("HEAD").is_file()
            });
        if (text.starts_with(['.', '/']) && !is_in_registry)
            || text.ends_with('/')
            || text.ends_with(".tgz")
        {
            bail!("there is no folder or file {text}; check the path");
        }
        if let Some(Self::Registry(previous)) = previous
            && (reference.is_err() || text == "latest" || Version::parse_loosely(text).is_ok())
            && let Ok(spec) = text.parse()
            && !text.trim().is_empty()
        {
            return Ok(Self::Registry(Reference {
                spec,
                ..previous.clone()
            }));
        }
        Ok(Self::Registry(reference?))
    }
}

/// Loads versions, and opens the registry only when it is first needed.
pub(super) struct VersionLoader<'a> {
    context: &'a CommandContext,
    registry: Option<Rc<dyn Registry>>,
    /// Whether the prefix of a reference has selected the registry.
    is_named_by_reference: bool,
    purpose: Purpose,
}

impl<'a> VersionLoader<'a> {
    pub(super) fn new(context: &'a CommandContext) -> Self {
        Self {
            context,
            registry: None,
            is_named_by_reference: false,
            purpose: Purpose::Inspecting,
        }
    }

    pub(super) fn for_rendering(context: &'a CommandContext) -> Self {
        Self {
            purpose: Purpose::Rendering,
            ..Self::new(context)
        }
    }

    pub(super) fn registry(&mut self) -> Result<&dyn Registry> {
        let registry = self
            .registry
            .take()
            .map_or_else(|| self.context.registry(), Ok)?;
        Ok(&**self.registry.insert(registry))
    }

    /// Embeds the dependencies that a folder or an archive is missing, if a registry is selected.
    fn embed_missing(
        &mut self,
        chart: &mut ResolvedPackage,
        requirements: Vec<Requirement>,
    ) -> ClientResult<Vec<MissingDependency>> {
        let choice = self.context.registries.selected_location()?;
        let root = choice
            .as_deref()
            .filter(|location| history::looks_like_registry_root(Path::new(location)));
        match root {
            Some(root) if !self.is_named_by_reference => {
                let workspace = Workspace::open(Some(root))?;
                client::embed_from_workspace(chart, requirements, workspace.registry().validator())
            }
            _ if self.registry.is_some() || choice.is_some() => {
                client::embed_from_registry(chart, requirements, self.registry()?)
            }
            _ => Ok(requirements
                .into_iter()
                .map(MissingDependency::not_found)
                .collect()),
        }
    }

    /// Loads a dependency that a package declares. Its repository never selects a registry, so a
    /// package can't make the client contact another host.
    pub(super) fn load_declared(
        &mut self,
        dependency: &Dependency,
    ) -> Result<Arc<ResolvedPackage>> {
        let reference = client::reference_to(dependency, &dependency.range.to_string())?;
        let found = client::fetch_package(self.registry()?, &reference);
        found.map(Arc::new).map_err(ClientError::into_message)
    }

    /// Loads a version, and fails if a dependency is missing, since values can't be validated or
    /// rendered without it.
    pub(super) fn load(&mut self, source: &VersionSource<'_>) -> ClientResult<ResolvedPackage> {
        let (package, missing) = self.load_incomplete(source)?;
        match missing.first() {
            Some(MissingDependency { name, reason }) => {
                Err(anyhow!("the dependency {name} is not available; {reason}").into())
            }
            None => Ok(package),
        }
    }

    /// Loads a version, and also returns the dependencies that could not be embedded in it.
    pub(super) fn load_incomplete(
        &mut self,
        source: &VersionSource<'_>,
    ) -> ClientResult<(ResolvedPackage, Vec<MissingDependency>)> {
        match source {
            VersionSource::Disk(path) => {
                let (mut package, requirements) = client::read_package(path, self.purpose)?;
                let missing = match requirements.is_empty() {
                    true => Vec::new(),
                    false => self.embed_missing(&mut package, requirements)?,
                };
                Ok((package, missing))
            }
            VersionSource::Registry(reference) => {
                self.is_named_by_reference |= reference.registry.is_some();
                let (registry, reference) = self.context.registry_for(reference)?;
                self.registry.get_or_insert_with(|| registry.clone());
                Ok((client::fetch_package(&*registry, &reference)?, Vec::new()))
            }
        }
    }
}
