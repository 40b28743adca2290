//! What every command receives, and what it returns.

use std::rc::Rc;

use anyhow::Result;
use charthouse_core::Reference;

use super::output::Output;
use crate::client::{Registry, RegistrySelector};

/// The result of a command that was able to run. `Failure` is a negative result, such as a failed
/// check, and exits with status 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CommandStatus {
    Success,
    Failure,
}

impl From<bool> for CommandStatus {
    fn from(is_success: bool) -> Self {
        if is_success {
            Self::Success
        } else {
            Self::Failure
        }
    }
}

/// The global flags, and the output and registries that they select.
pub(super) struct CommandContext {
    pub(super) out: Output,
    pub(super) registries: RegistrySelector,
    /// The value of `--registry` or of its environment variable.
    pub(super) registry: Option<String>,
    /// Whether `registry` came from the command line and not from the environment.
    pub(super) has_registry_flag: bool,
    pub(super) is_offline: bool,
}

impl CommandContext {
    pub(super) fn registry(&self) -> Result<Rc<dyn Registry>> {
        self.registries.selected()
    }

    /// Returns the registry that the prefix of `reference` names, or else the selected registry,
    /// together with the reference without its prefix.
    pub(super) fn registry_for(
        &self,
        reference: &Reference,
    ) -> Result<(Rc<dyn Registry>, Reference)> {
        self.registries.for_reference(reference)
    }
}
