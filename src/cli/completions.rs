//! `charthouse completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Answer, Arguments, output};

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse completions bash > ~/.local/share/bash-completion/completions/charthouse
  charthouse completions zsh > ~/.zfunc/_charthouse
  charthouse completions fish > ~/.config/fish/completions/charthouse.fish")]
pub(super) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<Answer> {
        // The generator panics if it can't write, as when its reader is `head`.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut Arguments::command(),
            "charthouse",
            &mut script,
        );
        output::write(&script)?;
        Ok(Answer::Yes)
    }
}
