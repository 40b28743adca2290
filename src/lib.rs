//! Charthouse turns a git repository into a registry for Helm charts, Deployment Manager templates
//! and KCL modules.
//!
//! Its interfaces are the command line and the HTTP API. The library offers the command line, for
//! programs that want to embed it. `docs/architecture.md` is the map of the modules.

// In the order in which data flows. Each module imports only from those above it.
mod sys;

mod package;

mod analysis;

mod registry;

mod api;

mod authoring;

mod web;

mod client;

mod cli;

use std::{ffi::OsString, process::ExitCode};

use charthouse_core::limits::STACK_BYTES;
use charthouse_syntax::jinja::worker;

/// Runs the command line. The first of `arguments` is the program's name.
///
/// To expand Jinja, it starts the running program again with the one argument `--jinja-worker`,
/// which that program has to pass on to this function.
///
/// ```
/// let status = charthouse::run(["charthouse", "--version"]);
/// assert_eq!(status, std::process::ExitCode::SUCCESS);
/// ```
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    if matches!(&arguments[..], [_, only] if only == worker::ARGUMENT) {
        return worker::serve();
    }
    let thread = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(|| cli::run(arguments));
    thread
        .ok()
        .and_then(|thread| thread.join().ok())
        .unwrap_or(ExitCode::from(2))
}
