//! Arguments that may be a reference, a folder or a `.tgz`.

use std::{path::Path, rc::Rc};

use anyhow::{Result, bail};

use super::Context;
use crate::{
    author::Workspace,
    client::{Operand, Registry},
    domain::{Reference, Version},
    history,
};

pub(super) enum Source<'a> {
    Disk(&'a Path),
    Registry(Reference),
}

impl<'a> Source<'a> {
    /// A path wins, but a registry's own `redis:1.0` is never one.
    pub(super) fn of(text: &'a str, before: Option<&Self>) -> Result<Self> {
        let path = Path::new(text);
        if path.exists() {
            return Ok(Self::Disk(path));
        }
        let reference = text.parse::<Reference>();
        let prefix = reference
            .as_ref()
            .ok()
            .and_then(|it| it.registry.as_deref());
        let is_in_registry = prefix
            .filter(|it| *it != ".")
            .map(Path::new)
            .is_some_and(|it| {
                it.is_file() || history::looks_like_root(it) || it.join("HEAD").is_file()
            });
        if (text.starts_with(['.', '/']) && !is_in_registry)
            || text.ends_with('/')
            || text.ends_with(".tgz")
        {
            bail!("there is no folder or file {text}; check the path");
        }
        if let Some(Self::Registry(before)) = before
            && (reference.is_err() || text == "latest" || Version::parse_loosely(text).is_ok())
            && let Ok(spec) = text.parse()
            && !text.trim().is_empty()
        {
            return Ok(Self::Registry(Reference {
                spec,
                ..before.clone()
            }));
        }
        Ok(Self::Registry(reference?))
    }
}

/// Opens the registry when it is first needed.
pub(super) struct Loader<'a> {
    context: &'a Context,
    registry: Option<Rc<dyn Registry>>,
    /// Whether the prefix of a reference has said which registry is meant.
    is_named_by_reference: bool,
}

impl<'a> Loader<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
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

    /// Embeds the dependencies that a folder or an archive lacks, if a registry is chosen.
    fn complete(&mut self, operand: &mut Operand) -> Result<()> {
        let choice = self.context.registries.choice()?;
        let root = choice
            .as_deref()
            .filter(|it| history::looks_like_root(Path::new(it)));
        match root {
            Some(root) if !self.is_named_by_reference => {
                operand.complete_from_files(Workspace::open(Some(root))?.survey().judge());
                Ok(())
            }
            _ if self.registry.is_some() || choice.is_some() => operand.complete(self.registry()?),
            _ => Ok(()),
        }
    }

    /// What a package refers to. Its prefix is never followed, so a package can't choose a host.
    pub(super) fn load_declared(&mut self, reference: &Reference) -> Result<Operand> {
        Operand::fetch(self.registry()?, reference)
    }

    pub(super) fn load(&mut self, source: &Source<'_>) -> Result<Operand> {
        let mut operand = match source {
            Source::Disk(path) => Operand::read(path)?,
            Source::Registry(reference) => {
                self.is_named_by_reference |= reference.registry.is_some();
                let (registry, reference) = self.context.registry_for(reference)?;
                self.registry.get_or_insert_with(|| registry.clone());
                Operand::fetch(&*registry, &reference)?
            }
        };
        if !operand.lacks.is_empty() {
            self.complete(&mut operand)?;
        }
        Ok(operand)
    }
}
