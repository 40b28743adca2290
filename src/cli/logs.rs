//! Sets up logging to standard error.

use std::{
    fmt,
    io::{self, IsTerminal},
};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    EnvFilter,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

use crate::sys::log::{self, LineFormat};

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
    // The HTTP library logs an error for each client that tries TLS on a plain port, as many do.
    const DEFAULT_FILTER: &str = "warn,charthouse=info,actix_http::h1::dispatcher=off";
    let filter =
        EnvFilter::try_from_env("CHARTHOUSE_LOG").unwrap_or_else(|_| DEFAULT_FILTER.into());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(|| log::Writer)
        .with_target(false);
    if let Some(format) = server_format {
        log::start_buffering(match format {
            Format::Text => LineFormat::Text,
            Format::Json => LineFormat::Json,
        });
    }
    let has_colour = io::stderr().is_terminal();
    // This fails only if a program that embeds this library has already set up logging.
    drop(match server_format {
        Some(Format::Json) => (logs.json().flatten_event(true).with_span_list(false)).try_init(),
        Some(Format::Text) => logs.with_ansi(has_colour).try_init(),
        None => logs
            .with_ansi(has_colour)
            .event_format(CommandFormat)
            .try_init(),
    });
}

/// Formats an event like the messages that commands print themselves, such as `warning: ...`.
struct CommandFormat;

impl<S, N> FormatEvent<S, N> for CommandFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        writer.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            Level::INFO => "note: ",
            _ => "debug: ",
        })?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
