//! The command line. Results go to standard output, and everything else goes to standard error.

mod author;
mod availability;
mod chart_flags;
mod check;
mod cluster_flags;
mod completions;
mod context;
mod data_folder;
mod deploy;
mod diff;
mod diff_report;
mod error;
mod export;
mod fetch;
mod images;
mod init;
mod key_flags;
mod loader;
mod logs;
mod lookup;
mod output;
mod parameters;
mod parse;
mod peer_flags;
mod progress;
mod publish;
mod registries;
mod render;
mod render_report;
mod schema;
mod serve;
mod server_config;
mod snippets;
mod source_flags;
mod terminal;
mod test;
#[cfg(test)]
mod tests;
mod upstream;
mod validate;
mod values;
mod verify;
mod version_list;

use std::{ffi::OsString, process::ExitCode};

use clap::{
    Arg, ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind,
    parser::ValueSource,
};

use self::{
    context::{CommandContext, CommandStatus},
    error::{CommandError, CommandResult},
    output::{Format, Output},
};
use crate::client::RegistrySelector;

/// A git-backed registry for Helm charts, Deployment Manager templates and KCL modules
#[derive(Parser)]
#[command(
    name = "charthouse",
    version,
    after_help = "\
Examples:
  charthouse serve --demo
  charthouse resolve 'redis:~1.0' --registry http://127.0.0.1:8080

Exit status:
  0  success
  1  a negative result, such as a failed check or no matching version
  2  the command could not run"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// The output format
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,

    /// The registry to use: a name from `charthouse registry add`, a server URL, a git URL, a path
    /// or a bundle [default: the registry that contains the current folder, or else the default
    /// registry]
    #[arg(
        long,
        short,
        global = true,
        env = "CHARTHOUSE_REGISTRY",
        hide_env_values = true
    )]
    registry: Option<String>,

    /// Use only cached data, and don't contact any registry
    #[arg(long, global = true, env = "CHARTHOUSE_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,

    #[arg(skip)]
    has_registry_flag: bool,
}

/// The global flags that a command would ignore: the command, the flag and the error.
const REJECTED_FLAGS: [(&str, &str, &str); 4] = [
    (
        "publish",
        "registry",
        "`publish` takes no --registry; pass the registry's git URL with --to",
    ),
    (
        "serve",
        "format",
        "`serve` prints no result; to set the format of its log, use --log-format",
    ),
    (
        "serve",
        "registry",
        "`serve` takes no --registry; pass the repository or bundle to serve as SOURCE",
    ),
    (
        "serve",
        "offline",
        "`serve` does not use the cache; remove --offline",
    ),
];

impl Arguments {
    /// Returns the command tree, in which no command's help lists a flag that it rejects.
    fn program() -> clap::Command {
        let program = Self::command();
        let globals = Vec::from_iter(program.get_arguments().cloned());
        program.mut_subcommands(|command| {
            let is_rejected = |arg: &&Arg| {
                (REJECTED_FLAGS.iter())
                    .any(|(name, flag, _)| *name == command.get_name() && arg.get_id() == flag)
            };
            let hidden = globals.iter().filter(is_rejected);
            let hidden = Vec::from_iter(hidden.map(|arg| arg.clone().hide(true)));
            command.args(hidden)
        })
    }

    /// Parses the arguments, and rejects a global flag that the command would ignore.
    fn read(
        command_line: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let matches = Self::program().try_get_matches_from(command_line)?;
        let mut arguments = Self::from_arg_matches(&matches)?;
        arguments.has_registry_flag = is_on_command_line(&matches, "registry");
        let rejected = REJECTED_FLAGS.into_iter().find(|(command, flag, _)| {
            matches.subcommand_name() == Some(command) && is_on_command_line(&matches, flag)
        });
        let wrong_format = match &arguments.command {
            Command::Check(_) | Command::Publish(_) => None,
            Command::Completions(_) if arguments.format != Format::Text => {
                Some("`completions` prints only a script; remove --format")
            }
            _ if arguments.format.is_only_for_check_reports() => Some(
                "only `check` and `publish` support that format; use `--format text` or `--format json`",
            ),
            _ => None,
        };
        match rejected.map(|(_, _, message)| message).or(wrong_format) {
            Some(message) => Err(Self::command().error(ErrorKind::ArgumentConflict, message)),
            None => Ok(arguments),
        }
    }
}

/// Returns whether `flag` was given on the command line. A value from an environment variable does
/// not count, since it may be meant for other commands.
fn is_on_command_line(matches: &ArgMatches, flag: &str) -> bool {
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
    Upstream(upstream::Upstream),
    Publish(publish::Publish),
    Validate(validate::Validate),
    Render(render::Render),
    Images(images::Images),
    Schema(schema::Schema),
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

impl Command {
    fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        Ok(match self {
            Self::Check(command) => command.run(context)?,
            Self::Serve(command) => command.run()?,
            Self::Test(command) => command.run(context)?,
            Self::Diff(command) => command.run(context)?,
            Self::Upstream(command) => command.run(context)?,
            Self::Author(command) => command.run(context)?,
            Self::Publish(command) => command.run(context)?,
            Self::Validate(command) => command.run(context)?,
            Self::Render(command) => command.run(context)?,
            Self::Images(command) => command.run(context)?,
            Self::Schema(command) => command.run(context)?,
            Self::Resolve(command) => command.run(context)?,
            Self::Search(command) => command.run(context)?,
            Self::List(command) => command.run(context)?,
            Self::Show(command) => command.run(context)?,
            Self::Registry(command) => command.run(context)?,
            Self::Fetch(command) => command.run(context)?,
            Self::Bundle(command) => command.run(context)?,
            Self::Export(command) => command.run(context)?,
            Self::Verify(command) => command.run(context)?,
            Self::Completions(command) => command.run(Arguments::program())?,
        })
    }
}

pub(crate) fn run(arguments: Vec<OsString>) -> ExitCode {
    let Arguments {
        command,
        format,
        registry,
        offline,
        has_registry_flag,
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
    start_thread_pool(&command);
    if offline {
        crate::registry::history::disable_partial_clone_fetches();
    }
    let context = CommandContext {
        out: Output::new(format),
        registries: RegistrySelector::new(registry.clone(), offline),
        registry,
        has_registry_flag,
        is_offline: offline,
    };
    let result = command.run(&context);
    crate::sys::log::flush();
    ExitCode::from(match result {
        Ok(CommandStatus::Success) => 0,
        Ok(CommandStatus::Failure) => 1,
        Err(error) if server_logs == Some(logs::Format::Json) => {
            tracing::error!("{error}");
            2
        }
        Err(error) => {
            output::print_stderr(format_args!("error: {error}"));
            match error {
                CommandError::Negative { problem, .. } => {
                    context.out.print_json(&problem).map_or(2, |()| 1)
                }
                CommandError::CouldNotRun(_) => 2,
            }
        }
    })
}

fn start_thread_pool(command: &Command) {
    let mut pool = rayon::ThreadPoolBuilder::new().stack_size(crate::STACK_BYTES);
    // Rendering one folder or archive needs no other threads, whose stacks count towards a limit
    // on the address space.
    if matches!(command, Command::Render(render) if render.is_for_path()) {
        pool = pool.num_threads(1).use_current_thread();
    }
    // It fails only if there is a pool already.
    drop(pool.build_global());
}
