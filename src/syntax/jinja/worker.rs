//! The process that runs Jinja templates, and the lines of JSON that it exchanges with its parent.
//!
//! Fuel bounds the steps and most data, but not what one step may do: format a number to a width
//! of gigabytes, compare lists that share their halves, or print a namespace that holds itself.
//! None of that can be stopped inside a process, so this one is made to be lost.

use std::{
    io::{self, BufRead, Write},
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use minijinja::{Error, ErrorKind};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::domain::{limits, shorten};

/// The one argument that makes the program a worker.
pub(crate) const ARGUMENT: &str = "--jinja-worker";

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) context: Value,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    /// Asks for the [`Source`] of a template.
    Load(String),
    Done(Result<Expansion, Failure>),
}

/// A template's text or why it can't be read, if there is one of that name.
pub(crate) type Source = Option<Result<String, String>>;

/// What a template wrote.
#[derive(Serialize, Deserialize)]
pub(crate) struct Expansion {
    pub(crate) text: String,
    /// Whether it printed something undefined, which comes out as nothing.
    pub(crate) has_gaps: bool,
}

/// Each starts with the file, and the line if that is known.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Template(String),
    /// It went over a limit, or the worker failed. That worker is not to be used again.
    #[error("{0}")]
    Stopped(String),
}

pub(crate) fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)?;
    to.flush()
}

pub(crate) fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

/// Answers requests until standard input is closed.
pub(crate) fn serve() -> ExitCode {
    lower(Resource::Core, 0);
    lower(Resource::Data, limits::EXPANSION_MEMORY_BYTES as u64);
    let (requests, pending) = mpsc::channel();
    let (finished, outcomes) = mpsc::channel();
    let work = move || (pending.iter()).try_for_each(|it| finished.send(expand(&it)));
    let runner = thread::Builder::new().stack_size(limits::STACK_BYTES);
    let ending = runner.spawn(work).and_then(|_| -> io::Result<()> {
        loop {
            let request: Request = receive(&mut io::stdin().lock())?;
            let (path, seconds) = (request.path.clone(), limits::EXPANSION_SECONDS);
            requests.send(request).map_err(io::Error::other)?;
            let outcome = match outcomes.recv_timeout(Duration::from_secs(seconds)) {
                Err(RecvTimeoutError::Timeout) => Err(Failure::Stopped(format!(
                    "{path}: it runs over the limit of {seconds} seconds"
                ))),
                other => other.map_err(io::Error::other)?,
            };
            send(&mut io::stdout().lock(), &Reply::Done(outcome))?;
        }
    });
    if let Err(error) = ending {
        writeln!(io::stderr(), "{error}").ok();
    }
    ExitCode::from(2)
}

/// Only Linux counts mapped memory as data, and other systems may refuse. Time is limited on all.
fn lower(resource: Resource, most: u64) {
    let most = Some(getrlimit(resource).current.map_or(most, |it| it.min(most)));
    let limit = Rlimit {
        current: most,
        maximum: most,
    };
    setrlimit(resource, limit).ok();
}

fn expand(Request { path, context }: &Request) -> Result<Expansion, Failure> {
    let mut environment = super::environment();
    environment.set_fuel(Some(limits::EXPANSION_STEPS));
    environment.set_loader(load);
    let has_gaps = Arc::new(AtomicBool::new(false));
    let noted = has_gaps.clone();
    environment.set_formatter(move |out, state, value| {
        noted.fetch_or(value.is_undefined(), Ordering::Relaxed);
        minijinja::escape_formatter(out, state, value)
    });
    let mut output = Bounded(Vec::new());
    (environment.get_template(path))
        .and_then(|template| template.render_captured_to(convert(context), &mut output))
        .map_err(|error| explain(path, &error))?;
    Ok(Expansion {
        text: String::from_utf8_lossy(&output.0).into_owned(),
        has_gaps: has_gaps.load(Ordering::Relaxed),
    })
}

fn load(name: &str) -> Result<Option<String>, Error> {
    let asked = send(&mut io::stdout().lock(), &Reply::Load(name.to_owned()));
    let source: Source = (asked.and_then(|()| receive(&mut io::stdin().lock())))
        .unwrap_or_else(|error| Some(Err(error.to_string())));
    (source.transpose()).map_err(|message| Error::new(ErrorKind::SyntaxError, message))
}

fn explain(path: &str, mut error: &Error) -> Failure {
    let mut cause = String::new();
    while let Some(inner) = std::error::Error::source(error) {
        let Some(inner) = inner.downcast_ref() else {
            cause = format!(": {inner}");
            break;
        };
        error = inner;
    }
    let line = error.line().map(|it| format!(":{it}")).unwrap_or_default();
    let place = format!("{}{line}", error.name().unwrap_or(path));
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => Failure::Stopped(format!(
            "{place}: it runs over the limit of {} steps",
            limits::EXPANSION_STEPS
        )),
        (ErrorKind::WriteFailure, _) => Failure::Stopped(format!(
            "{place}: its output is over the limit of {}",
            limits::size(limits::EXPANSION_BYTES)
        )),
        (kind, Some(detail)) => {
            Failure::Template(format!("{place}: {kind}: {}{cause}", shorten(detail, 1000)))
        }
        (kind, None) => Failure::Template(format!("{place}: {kind}{cause}")),
    }
}

fn convert(value: &Value) -> minijinja::Value {
    match value {
        Value::Null => ().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number
            .as_i128()
            .map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(convert).collect(),
        Value::Object(keys) => {
            minijinja::Value::from_pairs(keys.iter().map(|(key, it)| (key.as_str(), convert(it))))
        }
    }
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > limits::EXPANSION_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
