//! The log, which goes to standard error.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// A line for people
    #[default]
    Text,
    /// One object on each line
    Json,
}

/// `of_server` is `None` for every other command, whose lines need no time.
pub(super) fn start(of_server: Option<Format>) {
    let filter =
        EnvFilter::try_from_env("CHARTHOUSE_LOG").unwrap_or_else(|_| "warn,charthouse=info".into());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_target(false)
        // A log on a full disk must not take requests down with it.
        .log_internal_errors(false);
    let has_colour = io::stderr().is_terminal();
    // It fails only if the program that embeds us has logs of its own.
    drop(match of_server {
        Some(Format::Json) => (logs.json().flatten_event(true).with_span_list(false)).try_init(),
        Some(Format::Text) => logs.with_ansi(has_colour).try_init(),
        None => logs.with_ansi(has_colour).without_time().try_init(),
    });
}
