//! Sets up logging to standard error.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// Human-readable lines
    #[default]
    Text,
    /// One JSON object per line
    Json,
}

/// Starts logging. `server_format` is `None` for commands other than `serve`, which log without
/// timestamps.
pub(super) fn start(server_format: Option<Format>) {
    let filter =
        EnvFilter::try_from_env("CHARTHOUSE_LOG").unwrap_or_else(|_| "warn,charthouse=info".into());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_target(false)
        // A failure to write the log, as on a full disk, must not make requests fail.
        .log_internal_errors(false);
    let has_colour = io::stderr().is_terminal();
    // This fails only if a program that embeds this library has already set up logging.
    drop(match server_format {
        Some(Format::Json) => (logs.json().flatten_event(true).with_span_list(false)).try_init(),
        Some(Format::Text) => logs.with_ansi(has_colour).try_init(),
        None => logs.with_ansi(has_colour).without_time().try_init(),
    });
}
