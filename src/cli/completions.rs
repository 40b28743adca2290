//! The `completions` command.

use anyhow::Result;
use clap_complete::Shell;

use super::{CommandStatus, output};

/// Print a shell completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse completions bash > ~/.local/share/bash-completion/completions/charthouse
  charthouse completions zsh > ~/.zfunc/_charthouse
  charthouse completions fish > ~/.config/fish/completions/charthouse.fish")]
pub(super) struct Completions {
    /// The shell to generate the script for
    shell: Shell,
}

impl Completions {
    /// Prints the completion script for `program`, the top-level command.
    pub(super) fn run(self, mut program: clap::Command) -> Result<CommandStatus> {
        // The generator panics if a write fails, as in a pipe to `head`, so it writes to a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "charthouse", &mut script);
        output::write(&script)?;
        Ok(CommandStatus::Success)
    }
}
