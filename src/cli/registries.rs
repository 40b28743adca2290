//! `registry`: names for the registries that a user asks.

use std::{fs, io};

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::{
    Answer, Context,
    output::{Format, say},
};
use crate::{
    client::{Config, Location, Named},
    domain::Name,
    history::redact,
};

/// Name the registries that you use, and keep their tokens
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
    /// Name a registry, or replace the one of that name
    #[command(after_help = "\
Examples:
  charthouse registry add work https://charts.example.com --token-stdin --default
  charthouse registry add platform git@example.com:platform/charts.git")]
    Add(Add),

    /// Forget a registry and its token
    #[command(after_help = "\
Examples:
  charthouse registry remove work")]
    Remove {
        /// The registry to forget
        name: String,
    },

    /// List the named registries
    #[command(after_help = "\
Examples:
  charthouse registry list
  charthouse registry list --format json")]
    List,

    /// Print the registry that is asked outside any other, or set it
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
    /// What --registry and the prefix of a reference will call it
    name: Name,
    /// A server's URL, a git URL, github.com/OWNER/REPOSITORY, a path or a bundle
    location: String,
    /// The server's token. Other users of this machine can see arguments
    #[arg(long, group = "secret")]
    token: Option<String>,
    /// Read the token from standard input
    #[arg(long, group = "secret")]
    token_stdin: bool,
    /// Read the token from this variable at each use
    #[arg(long, group = "secret", value_name = "VAR")]
    token_env: Option<String>,
    /// Make it the default
    #[arg(long)]
    default: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    location: String,
    default: bool,
    /// Where the token is, and never what.
    token: Option<String>,
}

impl Registries {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        match self.action {
            Action::Add(add) => add.run()?,
            Action::Remove { name } => Config::edit(|config| {
                config.named(&name)?;
                config.registries.remove(&name);
                config.default.take_if(|it| *it == name);
                Ok(())
            })?,
            Action::List => return list(context),
            Action::Default { name } => return default(context, name),
        }
        // An edit has nothing to tell a person, but a program is owed a document.
        match context.out.format {
            Format::Json => list(context),
            _ => Ok(Answer::Yes),
        }
    }
}

fn default(context: &Context, wanted: Option<String>) -> Result<Answer> {
    if let Some(name) = &wanted {
        Config::edit(|config| {
            config.named(name)?;
            config.default = Some(name.clone());
            Ok(())
        })?;
        context.out.print_json(&json!({ "default": name }))?;
        return Ok(Answer::Yes);
    }
    let name = Config::read()?.default;
    context.out.print(&json!({ "default": name }), |text| {
        name.iter().for_each(|it| text.line(it));
    })?;
    if name.is_none() {
        say("there is no default; set one with `charthouse registry default NAME`");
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
                .all(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic())),
            "the token is empty, or holds more than printable ASCII; give it alone, on one line"
        );
        let parsed = Location::parse(&self.location)?;
        ensure!(
            matches!(parsed, Location::Server(_)) || (token.is_none() && self.token_env.is_none()),
            "only a server takes a token; git uses its own credential helpers and SSH keys"
        );
        let location = match parsed {
            Location::Path(path) => (fs::canonicalize(path).ok())
                .and_then(|it| it.into_os_string().into_string().ok())
                .with_context(|| format!("there is no {}; check the path", path.display()))?,
            _ => self.location,
        };
        Config::edit(|config| {
            let named = Named {
                location,
                token,
                token_env: self.token_env,
            };
            if config
                .registries
                .insert(self.name.to_string(), named)
                .is_some()
            {
                say(format_args!(
                    "note: this replaces the earlier {}",
                    self.name
                ));
            }
            if self.default {
                config.default = Some(self.name.to_string());
            }
            Ok(())
        })
    }
}

fn list(context: &Context) -> Result<Answer> {
    let config = Config::read()?;
    let rows: Vec<_> = (config.registries.iter())
        .map(|(name, it)| Row {
            name,
            location: redact(&it.location),
            default: config.default.as_ref() == Some(name),
            token: (it.token.as_ref().map(|_| "stored".to_owned()))
                .or_else(|| Some(format!("${}", it.token_env.as_ref()?))),
        })
        .collect();
    let cells = rows.iter().map(|it| {
        let default = if it.default { "yes" } else { "" };
        [
            it.name,
            &it.location,
            it.token.as_deref().unwrap_or_default(),
            default,
        ]
        .map(str::to_owned)
    });
    let titles = ["NAME", "LOCATION", "TOKEN", "DEFAULT"].map(str::to_owned);
    let answer = json!({ "registries": rows });
    context.out.print(&answer, |text| {
        text.table("", [titles].into_iter().chain(cells))
    })?;
    Ok(Answer::Yes)
}
