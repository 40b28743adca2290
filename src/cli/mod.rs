//! The command line. Results go to standard output, and all else to standard error.

mod adopt;
mod author;
mod check;
mod completions;
mod data_folder;
mod deploy;
mod diff;
mod export;
mod fetch;
mod followed;
mod loader;
mod logs;
mod lookup;
mod output;
mod parameters;
mod parse;
mod registries;
mod render;
mod serve;
mod snippets;
mod test;
#[cfg(test)]
mod tests;
mod validate;
mod values;
mod verify;

use std::{ffi::OsString, process::ExitCode, rc::Rc};

use anyhow::Result;
use clap::{
    ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind,
    parser::ValueSource,
};

use self::output::{Format, Output};
use crate::{api::Problem, client::Registry, domain::Reference};

/// A registry for Helm charts, Deployment Manager templates and KCL modules, kept in git.
#[derive(Parser)]
#[command(
    name = "charthouse",
    version,
    after_help = "\
Examples:
  charthouse serve --demo
  charthouse resolve 'redis:~1.0' --registry http://127.0.0.1:8080

Exit status: 0 fine; 1 the answer is no; 2 could not run."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,

    /// The registry to ask: a name, a server's URL, a git URL, a path or a bundle [default: the current folder's, or else the default one]
    #[arg(
        long,
        short,
        global = true,
        env = "CHARTHOUSE_REGISTRY",
        hide_env_values = true
    )]
    registry: Option<String>,

    /// Answer from the cache, and contact no registry
    #[arg(long, global = true, env = "CHARTHOUSE_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,

    #[arg(skip)]
    is_registry_typed: bool,
}

impl Arguments {
    /// As clap parses them, but a global flag is refused where it would be ignored.
    fn read(
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let matches = Self::command().try_get_matches_from(words)?;
        let mut arguments = Self::from_arg_matches(&matches)?;
        arguments.is_registry_typed = is_typed(&matches, "registry");
        let refusal = match &arguments.command {
            Command::Check(_) => None,
            Command::Serve(_) if is_typed(&matches, "format") => {
                Some("`serve` prints no result; for its log, use --log-format")
            }
            Command::Serve(_) if arguments.is_registry_typed => {
                Some("`serve` takes no --registry; give what to serve as SOURCE")
            }
            Command::Serve(_) if is_typed(&matches, "offline") => {
                Some("`serve` has no cache to answer from; drop --offline")
            }
            Command::Completions(_) if arguments.format != Format::Text => {
                Some("`completions` prints only a script; drop --format")
            }
            _ if arguments.format.is_only_for_check() => {
                Some("only `check` has that format; use `--format text` or `--format json`")
            }
            _ => None,
        };
        match refusal {
            Some(why) => Err(Self::command().error(ErrorKind::ArgumentConflict, why)),
            None => Ok(arguments),
        }
    }
}

/// Whether the flag is on the command line. A variable may be meant for other commands.
fn is_typed(matches: &ArgMatches, flag: &str) -> bool {
    matches.value_source(flag) == Some(ValueSource::CommandLine)
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Serve>),
    Check(check::Check),
    Test(test::Test),
    Diff(diff::Diff),
    #[command(flatten)]
    Author(author::Author),
    #[command(flatten)]
    Adopt(adopt::Adopt),
    Validate(validate::Validate),
    Render(render::Render),
    Resolve(lookup::Resolve),
    Search(lookup::Search),
    List(lookup::List),
    Show(lookup::Show),
    Registry(registries::Registries),
    Fetch(fetch::Fetch),
    Bundle(fetch::Bundle),
    Export(export::Export),
    Verify(verify::Verify),
    Completions(completions::Completions),
}

/// How a command that could run ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Yes,
    No,
}

impl From<bool> for Answer {
    fn from(is_fine: bool) -> Self {
        if is_fine { Self::Yes } else { Self::No }
    }
}

/// What every command is given.
struct Context {
    out: Output,
    registries: crate::client::Registries,
    registry: Option<String>,
    /// Whether `registry` comes from the flag, and not from its variable.
    is_registry_typed: bool,
    is_offline: bool,
}

impl Context {
    fn registry(&self) -> Result<Rc<dyn Registry>> {
        self.registries.chosen()
    }

    /// The registry that the prefix names, or else the chosen one, and the reference without its prefix.
    fn registry_for(&self, reference: &Reference) -> Result<(Rc<dyn Registry>, Reference)> {
        self.registries.of(reference)
    }
}

pub(crate) fn run(arguments: Vec<OsString>) -> ExitCode {
    let Arguments {
        command,
        format,
        registry,
        offline,
        is_registry_typed,
    } = match Arguments::read(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            drop(error.print());
            return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
        }
    };
    let server_logs = match &command {
        Command::Serve(serve) => Some(serve.log_format),
        _ => None,
    };
    logs::start(server_logs);
    if offline {
        crate::history::stay_offline();
    }
    let context = Context {
        out: Output::new(format),
        registries: crate::client::Registries::new(registry.clone(), offline),
        registry,
        is_registry_typed,
        is_offline: offline,
    };
    let answer = match command {
        Command::Check(command) => command.run(&context),
        Command::Serve(command) => command.run(),
        Command::Test(command) => command.run(&context),
        Command::Diff(command) => command.run(&context),
        Command::Adopt(command) => command.run(&context),
        Command::Author(command) => command.run(&context),
        Command::Validate(command) => command.run(&context),
        Command::Render(command) => command.run(&context),
        Command::Resolve(command) => command.run(&context),
        Command::Search(command) => command.run(&context),
        Command::List(command) => command.run(&context),
        Command::Show(command) => command.run(&context),
        Command::Registry(command) => command.run(&context),
        Command::Fetch(command) => command.run(&context),
        Command::Bundle(command) => command.run(&context),
        Command::Export(command) => command.run(&context),
        Command::Verify(command) => command.run(&context),
        Command::Completions(command) => command.run(),
    };
    ExitCode::from(match answer {
        Ok(Answer::Yes) => 0,
        Ok(Answer::No) => 1,
        Err(error) if server_logs == Some(logs::Format::Json) => {
            tracing::error!("{error:#}");
            2
        }
        Err(error) => {
            output::say(format_args!("error: {error:#}"));
            let no = error
                .downcast_ref::<Problem>()
                .filter(|problem| problem.is_a_no());
            no.map_or(2, |problem| {
                context.out.print_json(problem).map_or(2, |()| 1)
            })
        }
    })
}
