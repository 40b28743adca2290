//! The worker process that runs Jinja templates, and the JSON lines that it exchanges with its
//! parent.
//!
//! MiniJinja's fuel limits the number of steps and most data, but not the cost of a single step.
//! One step can format a number to a width of gigabytes, compare lists with exponentially shared
//! elements, or print a namespace that contains itself. None of these can be interrupted within a
//! process, so templates run in a separate process that can be killed.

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

use charthouse_core::{limits, shorten};
use minijinja::{Error, ErrorKind};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

/// The command-line argument that starts the program as a worker.
pub const ARGUMENT: &str = "--jinja-worker";

/// A request from the parent to expand the template at `path`.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub path: String,
    pub context: Value,
}

/// A message from the worker to its parent.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The worker asks for the [`LoadResult`] of a template.
    Load(String),
    Done(Result<Expansion, ExpansionError>),
}

/// A template's text or the reason why it can't be read. It is `None` if there is no such template.
pub type LoadResult = Option<Result<String, String>>;

/// The output of a template.
#[derive(Serialize, Deserialize)]
pub struct Expansion {
    pub text: String,
    /// Whether the template printed an undefined value, which renders as an empty string.
    pub printed_undefined: bool,
}

/// The reason why expansion failed. Each message starts with the file, and the line if it is known.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum ExpansionError {
    #[error("{0}")]
    Template(String),
    /// The template exceeded a limit, or the worker failed. The worker must not be used again.
    #[error("{0}")]
    Stopped(String),
}

pub fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)?;
    to.flush()
}

pub fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

/// Answers requests until standard input is closed.
pub fn serve() -> ExitCode {
    lower_limit(Resource::Core, 0);
    lower_limit(Resource::Data, limits::EXPANSION_MEMORY_BYTES as u64);
    let (requests, pending) = mpsc::channel();
    let (finished, outcomes) = mpsc::channel();
    let work = move || (pending.iter()).try_for_each(|request| finished.send(expand(&request)));
    let runner = thread::Builder::new().stack_size(limits::STACK_BYTES);
    let result = runner.spawn(work).and_then(|_| -> io::Result<()> {
        loop {
            let request: Request = receive(&mut io::stdin().lock())?;
            let (path, seconds) = (request.path.clone(), limits::EXPANSION_SECONDS);
            requests.send(request).map_err(io::Error::other)?;
            let outcome = match outcomes.recv_timeout(Duration::from_secs(seconds)) {
                Err(RecvTimeoutError::Timeout) => Err(ExpansionError::Stopped(format!(
                    "{path}: the template runs longer than the limit of {seconds} seconds"
                ))),
                other => other.map_err(io::Error::other)?,
            };
            send(&mut io::stdout().lock(), &Reply::Done(outcome))?;
        }
    });
    if let Err(error) = result {
        writeln!(io::stderr(), "{error}").ok();
    }
    ExitCode::from(2)
}

/// Lowers a resource limit where possible. Only Linux counts mapped memory as data, and other
/// systems may reject the call. The time limit applies on every system.
fn lower_limit(resource: Resource, max: u64) {
    let max = Some(
        getrlimit(resource)
            .current
            .map_or(max, |current| current.min(max)),
    );
    let limit = Rlimit {
        current: max,
        maximum: max,
    };
    setrlimit(resource, limit).ok();
}

fn expand(Request { path, context }: &Request) -> Result<Expansion, ExpansionError> {
    let mut environment = super::environment();
    environment.set_fuel(Some(limits::EXPANSION_STEPS));
    environment.set_loader(load);
    let has_gaps = Arc::new(AtomicBool::new(false));
    let flag = has_gaps.clone();
    environment.set_formatter(move |out, state, value| {
        flag.fetch_or(value.is_undefined(), Ordering::Relaxed);
        minijinja::escape_formatter(out, state, value)
    });
    let mut output = LimitedWriter(Vec::new());
    (environment.get_template(path))
        .and_then(|template| template.render_captured_to(to_jinja_value(context), &mut output))
        .map_err(|error| explain(path, &error))?;
    Ok(Expansion {
        text: String::from_utf8(output.0)
            .map_err(|_| ExpansionError::Template(format!("{path}: the output is not UTF-8")))?,
        printed_undefined: has_gaps.load(Ordering::Relaxed),
    })
}

fn load(name: &str) -> Result<Option<String>, Error> {
    let sent = send(&mut io::stdout().lock(), &Reply::Load(name.to_owned()));
    let source: LoadResult = (sent.and_then(|()| receive(&mut io::stdin().lock())))
        .unwrap_or_else(|error| Some(Err(error.to_string())));
    (source.transpose()).map_err(|message| Error::new(ErrorKind::SyntaxError, message))
}

fn explain(path: &str, mut error: &Error) -> ExpansionError {
    let mut cause = String::new();
    while let Some(inner) = std::error::Error::source(error) {
        let Some(inner) = inner.downcast_ref() else {
            cause = format!(": {inner}");
            break;
        };
        error = inner;
    }
    let line = error
        .line()
        .map(|line| format!(":{line}"))
        .unwrap_or_default();
    let location = format!("{}{line}", error.name().unwrap_or(path));
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => ExpansionError::Stopped(format!(
            "{location}: the template takes more than the limit of {} steps",
            limits::EXPANSION_STEPS
        )),
        (ErrorKind::WriteFailure, _) => ExpansionError::Stopped(format!(
            "{location}: the output is over the limit of {}",
            limits::format_size(limits::EXPANSION_BYTES)
        )),
        (kind, Some(detail)) => ExpansionError::Template(format!(
            "{location}: {kind}: {}{cause}",
            shorten(detail, 1000)
        )),
        (kind, None) => ExpansionError::Template(format!("{location}: {kind}{cause}")),
    }
}

fn to_jinja_value(value: &Value) -> minijinja::Value {
    match value {
        Value::Null => ().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number
            .as_i128()
            .map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_jinja_value).collect(),
        Value::Object(keys) => minijinja::Value::from_pairs(
            keys.iter()
                .map(|(key, value)| (key.as_str(), to_jinja_value(value))),
        ),
    }
}

struct LimitedWriter(Vec<u8>);

impl Write for LimitedWriter {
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
