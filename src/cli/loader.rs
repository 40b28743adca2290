//! Arguments that may be a reference, a folder or a `.tgz`.

use std::{env, path::Path};

use anyhow::{Result, bail};

use super::Context;
use crate::{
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
        if text.starts_with(['.', '/']) || text.ends_with('/') || text.ends_with(".tgz") {
            bail!("there is no folder or file {text}; check the path");
        }
        let reference = text.parse::<Reference>();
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
    registry: Option<Box<dyn Registry>>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self {
            context,
            registry: None,
        }
    }

    pub(super) fn registry(&mut self) -> Result<&dyn Registry> {
        let registry = self
            .registry
            .take()
            .map_or_else(|| self.context.registry(), Ok)?;
        Ok(&**self.registry.insert(registry))
    }

    fn has_registry(&mut self) -> bool {
        self.context.registry.is_some()
            || (env::current_dir().is_ok_and(|here| here.ancestors().any(history::looks_like_root))
                && self.registry().is_ok())
    }

    pub(super) fn load(&mut self, source: &Source<'_>) -> Result<Operand> {
        let mut operand = match source {
            Source::Disk(path) => Operand::read(path)?,
            Source::Registry(reference) => Operand::fetch(self.registry()?, reference)?,
        };
        if !operand.lacks.is_empty() && self.has_registry() {
            operand.complete(self.registry()?)?;
        }
        Ok(operand)
    }
}
