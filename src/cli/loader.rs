//! Loads the version that an argument names, which may be a reference, a folder or a `.tgz`.

use std::{path::Path, rc::Rc};

use anyhow::{Result, bail};
use charthouse_core::{Reference, Version};

use super::CommandContext;
use crate::{
    authoring::author::Workspace,
    client::{ClientResult, Operand, Registry},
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
}

impl<'a> VersionLoader<'a> {
    pub(super) fn new(context: &'a CommandContext) -> Self {
        Self {
            context,
            registry: None,
            is_named_by_reference: false,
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
    fn embed_missing(&mut self, operand: &mut Operand) -> ClientResult<()> {
        let choice = self.context.registries.selected_location()?;
        let root = choice
            .as_deref()
            .filter(|location| history::looks_like_registry_root(Path::new(location)));
        match root {
            Some(root) if !self.is_named_by_reference => {
                operand.embed_from_workspace(Workspace::open(Some(root))?.registry().validator());
                Ok(())
            }
            _ if self.registry.is_some() || choice.is_some() => {
                operand.embed_from_registry(self.registry()?)
            }
            _ => Ok(()),
        }
    }

    /// Loads a dependency that a package declares. The reference's prefix never selects a registry,
    /// so a package can't make the client contact another host.
    pub(super) fn load_declared(&mut self, reference: &Reference) -> ClientResult<Operand> {
        Operand::fetch(self.registry()?, reference)
    }

    pub(super) fn load(&mut self, source: &VersionSource<'_>) -> ClientResult<Operand> {
        let mut operand = match source {
            VersionSource::Disk(path) => Operand::read(path)?,
            VersionSource::Registry(reference) => {
                self.is_named_by_reference |= reference.registry.is_some();
                let (registry, reference) = self.context.registry_for(reference)?;
                self.registry.get_or_insert_with(|| registry.clone());
                Operand::fetch(&*registry, &reference)?
            }
        };
        if !operand.missing.is_empty() {
            self.embed_missing(&mut operand)?;
        }
        Ok(operand)
    }
}
