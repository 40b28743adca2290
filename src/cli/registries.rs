//! The `registry` command, which manages the user's named registries.

use std::{fs, io, path::PathBuf};

use anyhow::{Context as _, Result, ensure};
use charthouse_core::{Digest, Name, redact};
use serde::Serialize;
use serde_json::json;

use super::{
    CommandContext, CommandStatus,
    key_flags::read_public_keys,
    output::{Format, print_stderr},
};
use crate::client::{Config, Location, RegistryConfig};

/// Manage named registries and their tokens
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse registry add work https://charts.example.com --token-env WORK_TOKEN --default
  charthouse registry add platform github.com/example/platform/registry
  charthouse resolve platform/redis:v1")]
pub(super) struct Registries {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a named registry, or replace the one with that name
    #[command(after_help = "\
Examples:
  charthouse registry add work https://charts.example.com --token-stdin --default
  charthouse registry add platform git@example.com:platform/charts.git")]
    Add(Add),

    /// Remove a named registry and its token
    #[command(after_help = "\
Examples:
  charthouse registry remove work")]
    Remove {
        /// The name of the registry to remove
        name: String,
    },

    /// List the named registries
    #[command(after_help = "\
Examples:
  charthouse registry list
  charthouse registry list --format json")]
    List,

    /// Show or set the default registry, which is used when the current folder is not in a registry
    #[command(after_help = "\
Examples:
  charthouse registry default
  charthouse registry default work")]
    Default {
        /// The registry to make the default
        name: Option<String>,
    },
}

#[derive(clap::Args)]
struct Add {
    /// The name to use with --registry and as the prefix of a reference
    name: Name,
    /// A server URL, a git URL, github.com/OWNER/REPOSITORY, a path or a bundle
    location: String,
    /// The server's token. Other users of this machine can see command-line arguments, so prefer
    /// --token-stdin or --token-env
    #[arg(long, group = "secret")]
    token: Option<String>,
    /// Read the token from standard input
    #[arg(long, group = "secret")]
    token_stdin: bool,
    /// Read the token from this environment variable each time it is needed
    #[arg(long, group = "secret", value_name = "VAR")]
    token_env: Option<String>,
    /// Pin the public keys in this PEM file, so that `fetch` requires a signature by one of them
    #[arg(long = "key", value_name = "FILE")]
    key_files: Vec<PathBuf>,
    /// Make this the default registry
    #[arg(long)]
    default: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    location: String,
    default: bool,
    /// Where the token is kept. The token itself is never printed.
    token: Option<String>,
    /// The fingerprints of the pinned keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    keys: Vec<Digest>,
}

impl Registries {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        let confirmation = match self.action {
            Action::Add(add) => {
                let suffix = if add.default { ", as the default" } else { "" };
                let confirmation = format!("Added the registry {}{suffix}.", add.name);
                add.run()?;
                confirmation
            }
            Action::Remove { name } => {
                Config::edit(|config| {
                    config.named(&name)?;
                    config.registries.remove(&name);
                    config.default.take_if(|default| *default == name);
                    Ok(())
                })?;
                format!("Removed the registry {name}.")
            }
            Action::List => return list(context),
            Action::Default { name } => return default(context, name),
        };
        // The JSON output of an edit is the resulting list of registries.
        if context.out.format == Format::Json {
            return list(context);
        }
        context.out.print(&(), |text| text.line(confirmation))?;
        Ok(CommandStatus::Success)
    }
}

fn default(context: &CommandContext, wanted: Option<String>) -> Result<CommandStatus> {
    if let Some(name) = &wanted {
        Config::edit(|config| {
            config.named(name)?;
            config.default = Some(name.clone());
            Ok(())
        })?;
        context.out.print(&json!({ "default": name }), |text| {
            text.line(format_args!("The default registry is now {name}."));
        })?;
        return Ok(CommandStatus::Success);
    }
    let name = Config::read()?.default;
    context.out.print(&json!({ "default": name }), |text| {
        name.iter().for_each(|name| text.line(name));
    })?;
    if name.is_none() {
        print_stderr(
            "there is no default registry; set one with `charthouse registry default NAME`",
        );
    }
    Ok(name.is_some().into())
}

impl Add {
    fn run(self) -> Result<()> {
        let token = match self.token_stdin {
            true => Some(io::read_to_string(io::stdin())?.trim().to_owned()),
            false => self.token,
        };
        ensure!(
            token
                .iter()
                .all(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())),
            "the token is empty, or contains characters other than printable ASCII; give it alone, on one line"
        );
        let parsed = Location::parse(&self.location)?;
        ensure!(
            matches!(parsed, Location::Server(_)) || (token.is_none() && self.token_env.is_none()),
            "only a server takes a token; git uses its own credential helpers and SSH keys"
        );
        let keys = read_public_keys(&self.key_files)?;
        ensure!(
            matches!(parsed, Location::Server(_)) || keys.is_empty(),
            "only a server signs its versions; drop --key, or give the server's URL"
        );
        let location = match parsed {
            Location::Path(path) => (fs::canonicalize(path).ok())
                .and_then(|path| path.into_os_string().into_string().ok())
                .with_context(|| {
                    format!(
                        "there is no folder or file {}; check the path",
                        path.display()
                    )
                })?,
            _ => self.location,
        };
        let has_keys = !keys.is_empty();
        Config::edit(|config| {
            let named = RegistryConfig {
                location,
                token,
                token_env: self.token_env,
                keys,
            };
            if let Some(replaced) = config.registries.insert(self.name.to_string(), named) {
                print_stderr(format_args!(
                    "note: replaced the existing registry named {}",
                    self.name
                ));
                if !has_keys && !replaced.keys.is_empty() {
                    tracing::warn!(
                        "{} no longer has a pinned key; to keep verifying, add it again with --key",
                        self.name
                    );
                }
            }
            if self.default {
                config.default = Some(self.name.to_string());
            }
            Ok(())
        })
    }
}

fn list(context: &CommandContext) -> Result<CommandStatus> {
    let config = Config::read()?;
    let rows: Vec<_> = (config.registries.iter())
        .map(|(name, entry)| Row {
            name,
            location: redact(&entry.location),
            default: config.default.as_ref() == Some(name),
            token: (entry.token.as_ref().map(|_| "stored".to_owned()))
                .or_else(|| Some(format!("${}", entry.token_env.as_ref()?))),
            keys: entry.keys.iter().map(|key| key.fingerprint()).collect(),
        })
        .collect();
    let cells = rows.iter().map(|row| {
        let default = if row.default { "yes" } else { "" };
        [
            row.name,
            &row.location,
            row.token.as_deref().unwrap_or_default(),
            default,
        ]
        .map(str::to_owned)
    });
    let titles = ["NAME", "LOCATION", "TOKEN", "DEFAULT"].map(str::to_owned);
    let result = json!({ "registries": rows });
    context.out.print(&result, |text| {
        text.table("", [titles].into_iter().chain(cells));
        for Row { name, keys, .. } in &rows {
            (keys.iter())
                .for_each(|key| text.line(format_args!("{name} has the pinned key {key}")));
        }
    })?;
    Ok(CommandStatus::Success)
}
